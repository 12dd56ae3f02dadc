"""Plan mode, to-do lists, models and efforts on the real Codex, which keeps them from turn to turn."""

import json
import re

import pytest

from claw.core.features import ModelOffer
from claw.core.turns import Commentary, TextDelta, Todo, Todos, TurnRequest, Workspace
from tests.fakes.model import MODEL, Say, codex_env

REASONER = "gpt-5.5"


def mode(rig):
    """The heading of the latest instructions on it."""
    return re.findall(r"<collaboration_mode># ([\w :]+)", rig.heard())[-1].strip()


def effort(rig):
    return rig.model.requests[-1].body["reasoning"].get("effort")


async def test_the_plan_is_the_answer_and_each_later_task_is_out_of_plan_mode(rig):
    chunks = ["I looked around.\n<proposed_plan>\n# 计", "划\n1. Fix it\n</proposed_plan>"]
    rig.model.script = lambda request: Say(chunks) if request.prompt == "plan" else None

    async def plan(thread):
        assert await rig.turn(agent, "plan", thread, purpose="plan") == "# 计划\n1. Fix it"
        assert mode(rig) == "Plan Mode"

    async def work(level=None):
        assert (
            await rig.turn(agent, "[[plan:x]]", rig.thread, level) == "<proposed_plan>\nx\n</proposed_plan>"
        )
        assert mode(rig) == "Collaboration Mode: Default"

    async with rig.serving() as agent:
        await plan(None)
        assert "# 计划\n1. Fix it" in "".join(delta.text for delta in rig.seen(TextDelta))
        assert [comment.text.strip() for comment in rig.seen(Commentary)] == ["I looked around."]
        await work("read")  # the thread stays loaded
        await plan(rig.thread)
        await agent.hand_off(rig.thread, rig.folder)
        await work()
        await plan(rig.thread)
    async with rig.serving() as agent:
        await work()
        assert await rig.turn(agent, "no tags", rig.thread, purpose="plan") == "echo: no tags"


async def test_the_to_do_list_is_reported_but_a_discussion_has_none(rig):
    steps = [{"step": status, "status": status} for status in ("completed", "in_progress", "pending")]
    async with rig.serving() as agent:
        await rig.turn(agent, f"[[tool:update_plan {json.dumps({'plan': steps})} ]]")
        items = (Todo("completed", "done"), Todo("in_progress", "running"), Todo("pending", "pending"))
        assert rig.seen(Todos) == [Todos(items)]
        await rig.turn(agent, "hi", level="read", unlisted=True, model=REASONER)
    assert "update_plan" not in rig.model.requests[-1].tools
    assert "<collaboration_mode>" not in rig.heard()


@pytest.mark.parametrize(
    ("setting", "default", "for_plans"),
    [
        ("", "medium", "medium"),
        ('model_reasoning_effort = "low"\nplan_mode_reasoning_effort = "xhigh"', "low", "xhigh"),
    ],
)
async def test_an_effort_lasts_only_while_it_is_chosen(rig, setting, default, for_plans):
    codex_env(rig.scratch, rig.model.url, extra=setting)

    async def used(thread, **fields):
        await rig.turn(agent, "hi", thread, model=REASONER, **fields)
        return effort(rig)

    async with rig.serving() as agent:
        assert await used(None, effort="high") == "high"
        assert await used(rig.thread) == default
        assert await used(rig.thread, purpose="plan") == for_plans
        assert await used(rig.thread, effort="high") == "high"
    async with rig.serving() as agent:
        assert await used(rig.thread) == default
        await used(rig.thread, effort="high")
        await rig.turn(agent, "hi", rig.thread)
    assert (rig.model.requests[-1].body["model"], effort(rig)) == (MODEL, default if setting else None)


async def test_the_models_are_codexs_own_and_the_one_in_its_config(rig):
    request, config = TurnRequest("", Workspace(rig.folder)), rig.config.read_text()
    async with rig.serving() as agent:
        first, *rest = await agent.list_models(request)
        assert first == ModelOffer(MODEL, is_default=True)
        assert ModelOffer(REASONER, "GPT-5.5", ("low", "medium", "high", "xhigh")) in rest
        for line, default in ((f'model = "{REASONER}"', REASONER), ("", rest[0].id)):
            rig.config.write_text(config.replace(f'model = "{MODEL}"', line))
            offers = await agent.list_models(request)
            assert [offer.id for offer in offers] == [offer.id for offer in rest]
            assert [offer.id for offer in offers if offer.is_default] == [default]
    assert not rig.model.requests
