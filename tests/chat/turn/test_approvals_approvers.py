"""Approvals that others besides the owner may answer. Alice owns the bot, and Bob may only use it."""

from pathlib import Path

import pytest
import trio
from msgspec.structs import replace

from claw.chat.questions import MIX_UP_WITH_ANOTHER
from claw.core.inbound import Edit
from claw.core.outbound import Question, Settled
from claw.core.turns import Permission, Workspace
from claw.texts import Say
from tests.chat.rig import ANSWER_TIMEOUT, sent
from tests.chat.turn.test_approvals import asking, wall_clock_of_the_fake_im  # noqa: F401
from tests.fakes.world import FakeAgent, FakeLink, memory_store, open_world


def with_approvers(*approvers, **options):
    return asking(approvers={"im": approvers or ("carol",)}, **options)


def by_chat(world, kind):
    return {chat.peer: item for chat, item in world.link.sent if isinstance(item, kind)}


def outcomes(world):
    return {peer: item.outcome for peer, item in by_chat(world, Settled).items()}


async def press(world, shown_in, button=0, **fields):
    command = by_chat(world, Question)[shown_in].buttons[button].command
    return await world.ask(command, **{"pressed": True, "sender": shown_in, **fields})


@pytest.mark.parametrize("group", [None, "g"])
async def test_everyone_who_may_answer_is_asked_and_the_first_answer_stands(group, autojump_clock):
    async with with_approvers("carol", "dave", "alice") as world:
        assert await world.ask("ls", sender="bob", group=group) == [Say.WAITS_FOR_APPROVER.english]
        assert len(sent(world, Question)) == 3
        by_carol = "Allowed once. An approver, `Carol C`, answered."
        assert await press(world, "carol", sender_name="Carol C") == [by_carol, "done"]
        assert await press(world, "alice", 2) == [Say.ANSWER_NOT_OPEN.english]
        assert not world.store.questions.all()
    assert world.agent.ran == [("ls", "once")]
    assert outcomes(world) == {"alice": by_carol, "carol": "Allowed once.", "dave": by_carol}
    assert {item.id for item in sent(world, Settled)} == {item.id for item in sent(world, Question)}


async def test_an_approver_is_asked_where_there_is_no_owner(autojump_clock):
    async with with_approvers(allow=["*"]) as world:
        await world.ask("ls", sender="bob")
        assert list(by_chat(world, Question)) == ["carol"]
        await world.ask("/allow", sender="carol")
    assert world.agent.ran == [("ls", "once")]


@pytest.mark.parametrize(
    ("sender", "answerer", "by"), [("bob", "alice", "The owner"), ("alice", "bob", "An approver")]
)
async def test_whoever_may_answer_is_asked_only_where_they_sent_the_task(
    sender, answerer, by, autojump_clock
):
    async with with_approvers("bob", allow=("alice", "bob", "eve")) as world:
        await world.ask("ls", sender=sender, group="g")
        assert list(by_chat(world, Question)) == ["g"]
        assert await press(world, "g", sender="eve", group="g") == [Say.ANSWER_NOT_APPROVER.english]
        await press(world, "g", 2, sender=answerer, group="g")
    assert outcomes(world) == {"g": f"Denied. {by}, `{answerer}`, answered."}


@pytest.mark.parametrize("ending", ["stop", "timeout"])
async def test_every_copy_is_taken_down_when_nobody_answers(ending, autojump_clock):
    async with with_approvers() as world:
        await world.ask("ls", sender="bob")
        await trio.sleep(0 if ending == "stop" else ANSWER_TIMEOUT)
        await world.ask("/stop", sender="bob")
        outcome = Say.OUTCOME_WITHDRAWN if ending == "stop" else Say.OUTCOME_TIMED_OUT
        assert outcomes(world) == dict.fromkeys(["alice", "carol"], outcome.english)


async def test_every_copy_is_taken_down_after_a_crash(autojump_clock):
    after_crash = memory_store()
    async with with_approvers() as before:
        await before.ask("ls", sender="bob")
        for chat, question in before.store.questions.all():
            after_crash.questions.add(chat, question)
        await before.ask("/stop", sender="bob")
    async with with_approvers(store=after_crash) as world:
        await trio.sleep(1)
    asked = {peer: item.id for peer, item in by_chat(before, Question).items()}
    assert {peer: item.id for peer, item in by_chat(world, Settled).items()} == asked and len(asked) == 2


async def test_an_approver_who_is_not_allowed_can_do_nothing_but_answer(autojump_clock):
    async with with_approvers() as world:
        await world.ask("ls", sender="bob", group="g")
        assert await world.ask("hello", sender="carol") == [Say.ONLY_AN_APPROVER.text("en", account="im")]
        for text in ("rm", "/stop", "/get a", "/status", "/listen on"):
            assert await world.ask(text, sender="carol", group="g") == []
            assert await world.ask(text, sender="carol", pressed=True) == []
        answer = await world.tell("/allow 0", sender="carol")
        await world.push(world.event(Edit, sender="carol", message=replace(answer, text="rm")))
        await press(world, "carol")
    assert world.agent.ran == [("ls", "once")]
    assert len(sent(world, Question)) == 2


@pytest.mark.parametrize("button", [0, 2])
@pytest.mark.parametrize(
    "fields",
    [
        {"sender": "mallory"},
        {"sender": "system"},
        {"sender": "robot", "from_bot": True},
        {"sender": "allowed-robot", "from_bot": True},
        {"relayed_by": "system"},
        {"relayed_by": "mallory"},
        {"barred": True},
        {"age": 10**6},
    ],
)
async def test_no_answer_counts_that_an_approver_has_not_just_given_in_person(fields, button, autojump_clock):
    listed = ("carol", "robot", "allowed-robot", "system", "*")
    async with with_approvers(*listed, allow=("alice", "bob", "allowed-robot")) as world:
        await world.ask("ls", sender="bob")
        await press(world, "carol", button, **fields)
        assert not sent(world, Settled) and not {"system", "*"} & set(by_chat(world, Question))
        await world.ask("/stop", sender="bob")


async def test_an_approver_of_another_account_is_a_stranger_here(autojump_clock):
    async with asking(approvers={"other": ("carol",)}) as world:
        await world.ask("ls", sender="bob")
        await press(world, "alice", sender="carol")
        assert list(by_chat(world, Question)) == ["alice"] and not sent(world, Settled)
        await world.ask("/stop", sender="bob")


async def test_a_bare_allow_does_not_pass_to_the_next_request_when_another_was_quicker(autojump_clock):
    async with with_approvers(buttons=False) as world:
        await world.ask("a;b", sender="bob")
        await world.ask("/allow", wait=10)
        assert await world.ask("/allow", sender="carol") == [Say.ANSWER_UNCLEAR.english]
        await trio.sleep(MIX_UP_WITH_ANOTHER)
        await world.ask("/allow thread", sender="carol")
    assert world.agent.ran == [("a", "once"), ("b", "thread")]


async def test_each_copy_is_in_its_readers_language(autojump_clock):
    async with with_approvers() as world:
        await world.ask("你好", sender="carol")
        await world.ask("ls", sender="bob", sender_name="李雷", group="g", chat_title="后端")
        asked = by_chat(world, Question)
        assert asked["carol"].markdown.endswith("任务来自 `李雷`（不是所有者或审批人），发自群聊 `后端`。")
        assert asked["alice"].markdown.endswith("who is not the owner or an approver, in the group `后端`.")
        await world.ask("/stop", sender="bob", group="g")


PLAIN = Workspace(Path("/project"))


@pytest.mark.parametrize(
    ("in_sandbox", "workspace", "words"),
    [
        (True, PLAIN.at("develop"), "so it cannot commit."),
        (
            True,
            Workspace(PLAIN.folder, network=True, extra_folders=(PLAIN.folder / ".git",)),
            "in the sandbox.",
        ),
        (True, PLAIN.at("edit"), "so it has no network and cannot commit."),
        (True, Workspace(PLAIN.folder, network=True), "so it cannot commit."),
        (True, Workspace(PLAIN.folder, extra_folders=(PLAIN.folder / ".git",)), "so it has no network."),
        (False, PLAIN.at("edit"), "outside the sandbox."),
    ],
)
async def test_a_question_says_what_an_approved_command_can_do(in_sandbox, workspace, words, autojump_clock):
    class Agent(FakeAgent):
        async def _act(self, prompt, emit):
            return await self.requests[0].approve(Permission("command", prompt, in_sandbox=in_sandbox))

    async with open_world(
        agent=Agent(), link=FakeLink(buttons=True), approvals="ask", workspace=workspace
    ) as world:
        await world.ask("make")
        assert sent(world, Question)[0].markdown.splitlines()[0].endswith(words)
