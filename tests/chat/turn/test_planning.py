from pathlib import Path

import pytest
import trio

from claw.chat.turn.planning import CARRY_OUT
from claw.chat.turn.prompt import PLAN_ONLY
from claw.config.settings import Project
from claw.core.access import Obstacle
from claw.core.features import OwnCommands
from claw.core.files import Attachment
from claw.core.outbound import Progress, Question, Settled
from claw.core.turns import AgentError, Blocked, Failure, Planned, Todo, Todos, Workspace
from claw.texts import Say
from tests.chat.rig import CuriousAgent, LinkWithCopies, edit, offers, press, says, sent
from tests.fakes.world import FakeAgent, FakeAgents, FakeLink, memory_store, open_world


class Planner(FakeAgent):
    failure = None

    async def own_commands(self, request):
        await trio.sleep(20)
        return OwnCommands()

    async def _act(self, prompt, emit):
        if self.failure:
            raise AgentError(self.failure)
        if prompt == "think first":
            emit(Planned())
        if prompt.startswith("write"):
            emit(Blocked("write", "/project/a"))
        if prompt == "tick off":
            for status in ("running", "done"):
                emit(Todos((Todo("Test it", status),)))
                await trio.sleep(2)
        return await super()._act(prompt, emit)

    @property
    def turns(self):
        return [(each.purpose, each.workspace.level, each.thread) for each in self.requests]


def planning(*, buttons=True, agent=None, **options):
    return open_world(link=FakeLink(buttons=buttons), agent=agent or Planner(), **options)


def outcomes(world):
    return [item.outcome for item in offers(world, Settled) if item.id.startswith("plan")]


async def test_a_plan_only_reads_and_is_carried_out_once_on_its_thread_at_the_chats_level(autojump_clock):
    async with planning() as world:
        assert await world.ask("/plan write a parser") == [f"echo: write a parser{PLAN_ONLY}"]
        [question] = offers(world)
        assert [button.label for button in question.buttons] == ["Approve", "Revise"]
        await world.ask("/new")
        await press(world, Say.APPROVE, question, wait=0)
        await press(world, Say.APPROVE, question)
        assert Say.PLAN_ALREADY_APPROVED.english in "".join(await press(world, Say.APPROVE, question))
        await world.ask("thanks")
    assert world.agent.turns == [("plan", "read", None), *[("task", "edit", "0a1-thread")] * 2]
    assert world.agent.requests[0].workspace.access == "read"
    assert (world.agent.prompts[1], outcomes(world)) == (CARRY_OUT, ["Approved."])


async def test_after_revise_the_next_message_makes_a_new_plan_and_the_old_button_is_dead(autojump_clock):
    async with planning() as world:
        await world.ask("/plan a parser", group="g")
        [first] = offers(world)
        await press(world, Say.REVISE, group="g")
        await world.ask("without regular expressions", group="g")
        assert Say.PLAN_NOT_OPEN.english in (await press(world, Say.APPROVE, first, group="g"))[0]
        await world.ask("/revise and with tests", group="g")
        await world.ask("what does it cost?", group="g")
    assert [level for _, level, _ in world.agent.turns] == ["read", "read", "read", "edit"]
    assert outcomes(world) == [Say.PLAN_REPLACED.english] * 2 + [Say.PLAN_PASSED_OVER.english]


async def test_approve_never_covers_a_plan_that_was_not_seen_yet(autojump_clock):
    async with planning() as world:
        await world.tell("/plan sleep 5")
        assert Say.NO_PLAN.english in await says(world, "/approve", wait=10)
        await world.tell("/revise sleep 5")
        assert Say.PLAN_NOT_OPEN.english in await says(world, "/approve", wait=10)
    assert [purpose for purpose, _, _ in world.agent.turns] == ["plan", "plan"]


async def test_an_approval_that_came_too_late_does_not_run_the_plan_a_second_time(autojump_clock):
    async with planning() as world:
        await world.ask("/plan a parser")
        [question] = offers(world)
        await world.ask(question.buttons[0].command, age=10_000)
        expired = offers(world)[-1]
        await press(world, Say.APPROVE, question)
        assert Say.PLAN_ALREADY_APPROVED.english in (await press(world, Say.RUN_NOW, expired))[0]
    assert len(world.agent.requests) == 2


async def test_a_plan_is_approved_by_typing_even_after_a_restart(autojump_clock):
    store, agent = memory_store(), Planner()
    async with planning(buttons=False, store=store, agent=agent) as world:
        assert (await world.ask("/plan a parser"))[-1] == (
            f"{Say.HOW_TO_APPROVE.english} {Say.OTHER_MESSAGES_ARE_TASKS.english}"
        )
    async with planning(buttons=False, store=store, agent=agent) as world:
        assert await world.ask("/approve but faster") == [Say.APPROVE_TAKES_NOTHING.english]
        assert await world.ask("／Approve") == [f"echo: {CARRY_OUT}"]
    assert agent.turns[-1] == ("task", "edit", "0a1-thread")
    store.database.close()


async def test_a_plan_stays_with_its_agent_and_its_project(autojump_clock, claude):
    projects = (Project("other", Workspace(Path("/other"))),)
    async with planning(projects=projects) as world:
        await world.ask("/plan use claude to add a parser")
        await world.ask("/project other")
        assert Say.PLAN_ELSEWHERE.english in await says(world, "/approve")
        await world.tell("/project default")
        await world.ask("/approve")
    assert world.agent.requests == []
    assert [each.thread for each in claude.requests] == [None, "0a50-thread"]


async def test_a_plan_that_the_agent_makes_by_itself_can_be_approved(autojump_clock):
    async with planning() as world:
        await world.ask("think first")
        assert await press(world, Say.APPROVE) == [f"echo: {CARRY_OUT}"]


async def test_a_plan_whose_thread_is_lost_is_not_carried_out_on_an_empty_one(autojump_clock):
    async with planning() as world:
        await world.ask("/plan a parser")
        world.agent.gone.add("0a1-thread")
        assert await press(world, Say.APPROVE) == [Say.THREAD_NEEDED.english]
    assert len(world.agent.requests) == 1


@pytest.mark.parametrize("command", ["/approve", "/revise shorter"])
async def test_a_failed_follow_up_is_retried_as_what_it_was(autojump_clock, command):
    async with planning() as world:
        await world.ask("/plan a parser")
        world.agent.failure = Failure.MODEL_ERROR
        await world.ask(command)
        world.agent.failure = None
        await world.ask(offers(world)[-1].buttons[0].command, pressed=True)
    _, failed, retried = world.agent.turns
    assert failed == retried


async def test_a_failed_revision_never_writes_whoever_retries_it(autojump_clock):
    async with planning() as world:
        await world.ask("/plan a parser", group="g")
        await press(world, Say.REVISE, group="g")
        world.agent.failure = Failure.MODEL_ERROR
        await world.ask("shorter", group="g")
        world.agent.failure = None
        await press(world, Say.RETRY, group="g", sender="bob")
    assert world.agent.turns[1:] == [("plan", "read", "0a1-thread")] * 2
    assert world.agent.prompts[-1] == f"shorter{PLAN_ONLY}"


@pytest.mark.parametrize("trouble", ["restart", "edit", "reread", "shutdown"])
async def test_a_retried_revision_still_only_plans(autojump_clock, trouble):
    store, agent, link = memory_store(), Planner(), LinkWithCopies(hides_edits=trouble == "reread")
    async with open_world(store=store, agent=agent, link=link) as world:
        await world.ask("/plan a parser")
        await press(world, Say.REVISE)
        agent.failure = None if trouble == "shutdown" else Failure.MODEL_ERROR
        revision = await link.tell(world, "sleep 5")
        await trio.sleep(1)
        agent.failure, retry = None, f"/retry {revision.ref.code}"
        if trouble == "edit":
            await edit(world, revision, "sleep 4")
        if trouble in ("edit", "reread"):
            await world.ask(retry, wait=9)
    if trouble in ("restart", "shutdown"):
        async with open_world(store=store, agent=agent, link=LinkWithCopies(link.copies)) as world:
            await world.ask("/revise shorter")
            await world.ask(retry, wait=9)
    assert agent.prompts[-1].startswith("sleep") and len(agent.turns) > 2
    assert set(agent.turns[1:]) == {("plan", "read", "0a1-thread")}
    store.database.close()


async def test_two_people_who_pressed_revise_both_revise(autojump_clock):
    async with planning() as world:
        await world.ask("/plan a parser", group="g")
        for sender in ("alice", "bob"):
            await press(world, Say.REVISE, group="g", sender=sender)
        for sender in ("alice", "bob", "alice"):
            await world.ask("shorter", group="g", sender=sender)
    assert [level for _, level, _ in world.agent.turns] == ["read", "read", "read", "edit"]


@pytest.mark.parametrize("first", ["/plan sleep 5 ", "/plan done at once "])
async def test_the_late_rest_of_a_long_plan_only_plans_too(autojump_clock, first):
    async with open_world(link=FakeLink(sends_apart=True), agent=Planner()) as world:
        await world.ask(first, room_left=0, at=1, wait=3)
        await world.tell("and drop ", room_left=0, at=1)
        await world.ask("the table", room_left=9, at=1, wait=9)
    assert world.agent.turns == [("plan", "read", None), ("plan", "read", "0a1-thread")]
    assert world.agent.prompts[1] == f"and drop the table{PLAN_ONLY}"


@pytest.mark.parametrize("attachments", [(), (Attachment("a.txt"),)])
async def test_words_that_a_running_plan_cannot_take_revise_it(autojump_clock, files, attachments):
    async with planning(files=files) as world:
        await world.ask("/plan sleep 5")
        await world.ask("/steer drop the table too", attachments=attachments, wait=9)
    assert world.agent.turns == [("plan", "read", None), ("plan", "read", "0a1-thread")]


@pytest.mark.parametrize("reply", [Attachment("a.png"), Attachment("v.ogg", is_voice=True, size=20)])
async def test_a_reply_that_cannot_answer_a_plans_question_revises_the_plan(autojump_clock, files, reply):
    class Transcriber:
        async def serve(self):
            await trio.sleep_forever()

        async def transcribe(self, *_):
            return "blue"

    options = {"files": files, "transcriber": Transcriber(), "question_timeout": 10}
    async with planning(agent=CuriousAgent(), **options) as world:
        await world.ask("/plan ask Which colour?")
        await world.ask("this one", attachments=(reply,), wait=30)
    assert [(each.purpose, each.thread) for each in world.agent.requests] == [("plan", "thread")]


async def test_a_slow_lookup_does_not_move_approve_to_a_later_plan(autojump_clock):
    async with planning() as world:
        await world.ask("/plan a parser")
        await world.ask("/revise sleep 5")
        await world.tell("/stauts")
        assert Say.PLAN_NOT_OPEN.english in await says(world, "/approve", wait=60)
    assert CARRY_OUT not in world.agent.prompts


async def test_a_typed_approve_that_had_to_wait_is_not_taken_for_edited(autojump_clock):
    async with open_world(link=(link := LinkWithCopies(hides_edits=True)), max_concurrent=1) as world:
        await world.ask("/plan a parser")
        await world.ask("sleep 5", sender="bob")
        await link.tell(world, "/approve")
        await trio.sleep(9)
    assert world.agent.prompts[-1] == CARRY_OUT


async def test_an_agent_that_cannot_be_kept_from_writing_does_not_plan(autojump_clock, monkeypatch):
    monkeypatch.setattr(FakeAgents, "reads_only", lambda *_: False)
    async with planning() as world:
        assert await world.ask("/plan") == [Say.PLAN_USAGE.english]
        assert Say[Obstacle.FOREIGN_AGENT.name].english in await says(world, "/plan a parser")
    assert world.agent.requests == []


async def test_the_preview_has_the_to_do_list_as_it_is_ticked_off(autojump_clock):
    async with open_world(link=FakeLink(preview_every=1), agent=Planner()) as world:
        await world.ask("tick off", wait=5)
    shown = [item.todos for _, item in world.link.sent if isinstance(item, Progress) and item.todos]
    assert list(dict.fromkeys(shown)) == [(Todo("Test it", "running"),), (Todo("Test it", "done"),)]


async def test_without_previews_the_progress_message_names_the_item_in_progress(autojump_clock):
    class Ticking(FakeAgent):
        async def _act(self, prompt, emit):
            emit(Todos((Todo("Write it", "done"), Todo("Test\n`it`", "running"), Todo("Ship it", "pending"))))
            return await super()._act(prompt, emit)

    async with open_world(agent=Ticking()) as world:
        assert (await world.ask("tick 70", wait=80))[0].endswith("\n\nTo-do 2 of 3: `Test  it`")


async def test_a_question_about_a_plan_kills_its_buttons_but_it_can_be_approved_by_typing(autojump_clock):
    async with planning() as world:
        await world.ask("/plan a parser")
        [question] = offers(world)
        assert Say.OTHER_MESSAGES_ARE_TASKS.english in question.markdown
        for text in ("what does step 1 mean?", "and step 2?"):
            await world.ask(text)
        for command in (*(button.command for button in question.buttons), "/approve"):
            assert Say.PLAN_PASSED_OVER.english in await says(world, command, pressed=True)
        assert Say.PLAN_PASSED_OVER.english in await says(world, question.buttons[0].command)
        assert await world.ask("/approve") == [f"echo: {CARRY_OUT}"]
        assert Say.PLAN_ALREADY_APPROVED.english in await says(world, "/approve")
    assert world.agent.turns[1:] == [("task", "edit", "0a1-thread")] * 3
    assert outcomes(world) == [Say.PLAN_PASSED_OVER.english]


@pytest.mark.parametrize("texts", [["/revise shorter"], ["/revise", "shorter"]])
async def test_a_plan_can_still_be_revised_after_a_question_about_it(autojump_clock, texts):
    async with planning() as world:
        for text in ("/plan a parser", "why?", *texts):
            await world.ask(text)
        assert await press(world, Say.APPROVE) == [f"echo: {CARRY_OUT}"]
    assert world.agent.turns[2] == ("plan", "read", "0a1-thread")


async def test_anothers_task_does_not_turn_a_promised_revision_into_a_task(autojump_clock):
    async with planning() as world:
        await world.ask("/plan a parser", group="g")
        await press(world, Say.REVISE, group="g")
        await world.ask("why?", group="g", sender="bob")
        await world.ask("shorter", group="g")
    assert [level for _, level, _ in world.agent.turns] == ["read", "edit", "read"]


@pytest.mark.parametrize(("group", "listens"), [(None, False), ("g", False), ("g", True)])
async def test_a_mention_is_asked_for_only_where_one_is_needed(autojump_clock, group, listens):
    async with planning(agent=CuriousAgent()) as world:
        planned = await world.tell("/plan a parser", group=group)
        await trio.sleep(1)
        world.store.chats.set_listens(planned.chat, listens)
        [after_revise] = await press(world, Say.REVISE, group=group)
        await world.ask("ask Which colour?", group=group)
        for hint in (after_revise, sent(world, Question)[-1].markdown):
            assert (Say.REPLY_IN_GROUP.english in hint) == (group is not None and not listens)


@pytest.mark.parametrize("choice", ["codex", "default"])
async def test_a_plan_is_carried_out_under_its_agents_name_once_the_chat_has_left_it(
    autojump_clock, claude, choice
):
    async with planning() as world:
        for text in ("/agent claude", "/plan a parser", f"/agent {choice}"):
            await world.ask(text)
        assert (await press(world, Say.APPROVE))[0].startswith("**`claude`**")


async def test_what_the_planner_writes_before_the_plan_is_there_revises_it(autojump_clock):
    async with planning() as world:
        await world.ask("/plan sleep 5")
        await world.ask("use redis for it")
        await world.ask("and add tests", wait=9)
        assert await press(world, Say.APPROVE) == [f"echo: {CARRY_OUT}"]
    assert world.agent.turns[1:] == [*[("plan", "read", "0a1-thread")] * 2, ("task", "edit", "0a1-thread")]


@pytest.mark.parametrize(
    ("sender", "texts"),
    [("alice", ["/new", "fix it"]), ("alice", ["use codex to fix it"]), ("bob", ["fix it"])],
)
async def test_a_task_of_its_own_can_wait_behind_a_plan(autojump_clock, sender, texts):
    async with planning() as world:
        await world.ask("/plan sleep 5", group="g", sender="alice")
        for text in texts:
            await world.ask(text, group="g", sender=sender)
        await trio.sleep(9)
    assert [turn[:2] for turn in world.agent.turns] == [("plan", "read"), ("task", "edit")]


@pytest.mark.parametrize("choice", [["/agent claude"], ["/coder claude", "/route direct"]])
async def test_choosing_another_agent_after_revise_gives_it_the_next_message(autojump_clock, claude, choice):
    async with planning() as world:
        await world.ask("/plan a parser")
        await press(world, Say.REVISE)
        for text in (*choice, "what time is it", "/approve"):
            await world.ask(text)
    assert (claude.prompts, world.agent.prompts[1:]) == (["what time is it"], [CARRY_OUT])


async def test_choosing_the_plans_own_agent_after_revise_still_revises(autojump_clock, claude):
    async with planning() as world:
        await world.ask("/plan a parser")
        await press(world, Say.REVISE)
        for text in ("/agent codex", "shorter"):
            await world.ask(text)
    assert world.agent.turns[1:] == [("plan", "read", "0a1-thread")]
