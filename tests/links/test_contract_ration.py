"""What every link with rationed replies promises, through the real tree and loopback sockets.

A rig joins by having `close_reply_window`. Its fake records any overspending or retry as a violation.
"""

import codecs

import pytest
import trio

from claw.core.outbound import Text
from claw.core.turns import Permission, Remark
from claw.store.unsent import Kind
from claw.texts import Say
from tests.links.contract import eventually, open_claw
from tests.links.rigs import FRIEND, RIGS, STRANGER
from tests.phrases import says

RATIONED = [kind for kind, rig in RIGS.items() if hasattr(rig, "close_reply_window")]
BOOK = "\n\n".join(f"第{number}段 " + "words and more words. " * 40 for number in range(200)) + "\n\nThe end."

rationed = pytest.mark.parametrize("kind", RATIONED)
counted = pytest.mark.parametrize("kind", ["wechat"])  # the others limit only the time


@pytest.fixture
async def claw(kind, tmp_path, monkeypatch):
    async with open_claw(kind, tmp_path) as claw:
        claw.hurry(monkeypatch)
        claw.configure(previews=False)
        yield claw


def held(claw):
    [account] = claw.app.outboxes
    return claw.store.rations.held_by(account)


async def outlive_the_window(claw, then, *queued):
    """Run a task that goes on with `then` once the window has closed, and wait until something is held."""
    usual = claw.agent._act

    async def act(prompt, emit):
        if prompt != "a slow task":
            return await usual(prompt, emit)
        await claw.agent.go_on.wait()
        return await then()

    async def all_are_queued(count):
        return sum("ahead in this chat" in text for text in await claw.rig.texts()) == count

    claw.agent._act = act
    said = await claw.rig.say("a slow task")
    await eventually(lambda: claw.agent.running)
    for count, prompt in enumerate(queued, 1):
        await claw.rig.say(prompt)
        await eventually(lambda count=count: all_are_queued(count))
    claw.rig.close_reply_window()
    claw.agent.go_on.set()
    await eventually(lambda: held(claw))
    return said


def answer_with(text):
    async def answer():
        return text

    return answer


@rationed
async def test_held_answers_outlast_a_restart_and_come_in_order_when_the_user_writes(claw, idle_clock):
    rig, answers = claw.rig, ["the first answer", "echo: task two", "echo: task three", "echo: task four"]
    async with claw.running():
        said = await outlive_the_window(claw, answer_with(answers[0]), "task two", "task three")
        await eventually(lambda: not claw.store.messages.unfinished())
        before = await rig.texts()
    async with claw.running():
        # None of these is a new message from the owner.
        await rig.redeliver(said)
        await rig.say("let me in", STRANGER)
        await claw.ask("another chat is not held", FRIEND)
        await trio.sleep(10)  # a retry would come by now
        assert held(claw) and await rig.texts() == before
        await rig.say("task four")
        await claw.shows(answers[-1])
        shown = "\n".join(await claw.settled())
        assert not held(claw)
    assert [line for line in shown.splitlines() if line in answers] == answers
    assert len(claw.agent.prompts) == 5


@rationed
async def test_a_single_word_only_collects_what_is_held(claw, idle_clock):
    async with claw.running():
        await outlive_the_window(claw, answer_with("the result"))
        await claw.rig.say("go")
        await claw.shows("only collected")
        result, notice = await claw.settled()
        assert result == "the result" and says(notice, Say.ONLY_COLLECTED)
        assert claw.agent.prompts == ["a slow task"]
        await claw.ask("go")  # with nothing held, it is a prompt like any other


@rationed
async def test_a_held_question_is_not_answered_by_the_message_that_collects_it(claw, idle_clock):
    async def ask():
        return f"consent was {await claw.agent.requests[0].approve(Permission('command', 'make clean'))}"

    async with claw.running():
        await outlive_the_window(claw, ask)
        await claw.rig.say("/allow")
        await claw.shows("make clean")
        await trio.sleep(1)
        assert claw.agent.running
        await claw.rig.say("/deny")
        await claw.shows("consent was deny")


@rationed
async def test_a_long_answer_is_held_and_comes_as_a_summary_and_one_file(claw, idle_clock):
    async with claw.running():
        await outlive_the_window(claw, answer_with(BOOK))
    async with claw.running():
        assert await claw.rig.arrived() == []
        await claw.rig.say("?")
        await claw.shows("only collected")
        await claw.settled()
        summary, file, _notice = await claw.rig.arrived()
    name, content = file.file
    assert says(summary.text, Say.WHOLE_IN_FILE, name=name) and summary.text.endswith("The end.")
    assert content == codecs.BOM_UTF8 + BOOK.encode()


@counted
async def test_remarks_leave_enough_for_a_question_and_none_is_lost(claw, idle_clock):
    async def act(prompt, emit):
        for number in range(15):
            emit(Remark(f"Step {number} is done."))
            await trio.sleep(2)
        await claw.agent.requests[0].approve(Permission("command", "make clean"))
        return BOOK

    async def files():
        return [each.file for each in await claw.rig.arrived() if each.file]

    claw.agent._act = act
    async with claw.running():
        await claw.rig.say("a chatty task")
        question = await claw.shows("make clean")
        await claw.allow(question)
        [(_, content)] = await eventually(files)
        assert content.endswith(b"The end.")
        shown = "\n".join(await claw.settled())
    assert [shown.count(f"Step {number} is") for number in range(15)] == [1] * 15


@counted
async def test_the_last_message_of_the_ration_asks_for_a_word_and_the_rest_follows_it(claw, idle_clock):
    rig, reports = claw.rig, [f"Report {number}: " + "word " * 300 + "end" for number in range(14)]
    async with claw.running():
        await claw.ask("hello")
        await claw.settled()
        [outbox], [chat] = claw.app.outboxes.values(), claw.app.router._live
        for report in reports:  # as a night's schedules would
            outbox.post(chat, Text(report), Kind.ANSWER)
        await eventually(lambda: held(claw))
        *_, last = texts = await rig.texts()
        assert len(texts) == claw.abilities.ration.messages and says(last, Say.WRITE_FOR_MORE)
        await rig.say("more")
        await claw.shows(reports[-1])
        assert [
            line for text in await claw.settled() for line in text.splitlines() if line in reports
        ] == reports
    assert claw.agent.prompts == ["hello"]


@counted
async def test_nothing_is_sent_for_a_message_whose_window_ended_while_claw_was_down(claw, idle_clock):
    async with claw.running():
        await claw.ask("hello", FRIEND)
    claw.rig.wechat.say("a task from yesterday", age=claw.rig.wechat.window + 60)
    async with claw.running():
        await eventually(lambda: held(claw))
        await claw.ask("are you there")
        too_old, _ = await claw.settled()
    assert "echo" not in too_old and claw.agent.prompts == ["hello", "are you there"]
