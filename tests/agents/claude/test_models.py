"""Choosing the model and the effort of the real Claude Code."""

import json

import pytest

from claw.agents.claude.models import ModelChoice, choice_for
from claw.core.turns import AgentError, Failure
from tests.agents.claude.scripts import lookup, put
from tests.fakes.model import Fail


def used(rig):
    body = rig.model.requests[-1].body
    return body["model"].split("-")[1], body["output_config"]["effort"]


@pytest.mark.agent_binary
async def test_a_choice_changes_in_the_running_process_and_none_is_the_users_default(rig):
    put(rig.home / ".claude/settings.json", json.dumps({"model": "sonnet"}))
    async with rig.serving():
        offers = await rig.real_agent.list_models(await lookup(rig))
        assert [each.id for each in offers if each.is_default] == ["sonnet"]
        assert {each.id: each.efforts[0] for each in offers}["opus"] == "low"
        assert not rig.model.requests and not rig.processes()
        await rig.ask("Hi")
        default, thread, processes = used(rig), rig.thread, rig.processes()
        await rig.ask("Hi", thread, model="opus", effort="max")
        assert used(rig) == ("opus", "max")
        await rig.ask("Hi", thread)
        assert used(rig) == default and default[0] == "sonnet"
        await rig.ask("Hi", thread, model="opus", effort="low")
        assert rig.processes() == processes
        await rig.real_agent.hand_off(thread, rig.folder)  # a resumed thread remembers its last model
        await rig.ask("Hi", thread)
        assert used(rig) == default
        rig.model.script = lambda _: Fail(404, "not_found_error")
        with pytest.raises(AgentError) as caught:
            await rig.ask("Hi", thread, model="nonesuch")
        assert caught.value.failure is Failure.MODEL_NOT_FOUND


def test_a_profiles_arguments_are_its_default():
    args = ("--model", "opus", "--effort=high")
    assert choice_for(None, None, args) == ModelChoice("opus", "high")
    assert choice_for("haiku", None, args) == ModelChoice("haiku", "high")
