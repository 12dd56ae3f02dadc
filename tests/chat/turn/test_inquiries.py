import pytest
import trio
import trio.testing

from claw.chat.turn.inquiries import MAX_IN_TURN
from claw.core.files import Attachment
from claw.core.inbound import Quote
from claw.core.inquiries import Option, Response
from claw.core.keys import ChatKey
from claw.core.outbound import MAX_QUESTION_BYTES, Question, Settled, Typing
from claw.core.turns import UNANSWERED
from claw.texts import Say
from tests.chat.rig import ANSWER_TIMEOUT, CuriousAgent, never_answers, offers, read_only, says, sent
from tests.fakes.world import FakeLink, memory_store, open_world


def curious(*, buttons=True, agent=None, sends_apart=False, **options):
    link = FakeLink(buttons=buttons, sends_apart=sends_apart)
    return open_world(link=link, agent=agent or CuriousAgent(), question_timeout=ANSWER_TIMEOUT, **options)


def results(world):
    return [result for _, result in world.agent.heard]


def outcomes(world):
    return [item.outcome for item in sent(world, Settled)]


async def press(world, place, back=0, **fields):
    return await world.ask(sent(world, Question)[-1 - back].buttons[place].command, pressed=True, **fields)


async def test_a_press_answers_once_and_needs_no_approvals_setting(autojump_clock):
    async with curious() as world:
        await world.ask("ask Which colour?")
        [question] = sent(world, Question)
        assert question.markdown == "Codex asks:\n\nWhich colour?\n\nYou can also reply in your own words."
        assert [button.label for button in question.buttons] == ["Red", "Blue", "Skip"]
        assert await press(world, 1) == ["done"]
        assert await press(world, 0) == [Say.NO_OPEN_QUESTION.english]
    assert (results(world), outcomes(world)) == ([Response("Blue", (1,))], ["Answered: Blue"])


@pytest.mark.parametrize(
    ("typed", "result"),
    [
        ("2", Response("Blue", (1,))),
        ("\u3000２。", Response("Blue", (1,))),
        ("red", Response("Red", (0,))),
        ("/answer 1", Response("Red", (0,))),
        ("7", Response("7")),
        ("a dark green, please", Response("a dark green, please")),
        ("/srv/theme.css", Response("/srv/theme.css")),
        ("/tmp", Response("/tmp")),
        ("跳过", "skipped"),
    ],
)
async def test_without_buttons_the_options_are_numbered_and_a_reply_answers(autojump_clock, typed, result):
    async with curious(buttons=False) as world:
        assert "1. **Red**\n2. **Blue**" in await says(world, "ask Which colour?")
        assert (await world.ask(typed))[-1] == "done"
        assert set(world.states().values()) == {"answered"}
    assert (results(world), world.agent.prompts) == ([result], [])


@pytest.mark.parametrize(
    ("fields", "wrong", "right", "result"),
    [
        ({"expects": "option"}, "green", "blue", Response("Blue", (1,))),
        ({"expects": "option"}, "1 2", "1", Response("Red", (0,))),
        ({"expects": "option", "takes_several": True}, "1 3", "2，1", Response("Blue, Red", (1, 0))),
        ({"expects": "integer", "options": ()}, "1.5", "－３", Response("-3")),
        ({"expects": "number", "options": ()}, "nan", "1.5", Response("1.5")),
        ({"expects": "yes_or_no", "options": ()}, "maybe", "好的", Response("yes")),
        ({"expects": "yes_or_no", "options": ()}, "3", "2", Response("no")),
        ({"options": (Option("2"), Option("4"))}, "2", "#1", Response("2", (0,))),
    ],
)
async def test_a_reply_that_does_not_fit_leaves_the_question_open(
    autojump_clock, fields, wrong, right, result
):
    async with curious(agent=CuriousAgent(**fields)) as world:
        await world.ask("ask Which?")
        assert len(await world.ask(wrong)) == 1
        assert results(world) == []
        await world.ask(right)
    assert (results(world), world.agent.prompts) == ([result], [])


async def test_only_the_sender_answers_and_others_messages_stay_tasks(autojump_clock):
    async with curious() as world:
        await world.ask("ask Which colour?", sender="bob", group="g")
        assert await press(world, 0, group="g") == [Say.NOT_YOUR_QUESTION.english]
        await press(world, 0, group="g", sender="eve")
        await press(world, 0, sender="bob")  # in another chat
        await world.ask("my own task", group="g")
        assert results(world) == []
        await world.ask("2", sender="bob", group="g")
    assert results(world) == [Response("Blue", (1,))]
    assert world.agent.prompts == ["my own task"]


async def test_what_was_sent_before_the_question_or_with_files_is_no_answer(autojump_clock, files):
    async with curious(files=files) as world:
        await world.tell("sleep 5")
        await world.tell("ask Which colour?")
        await world.ask("early", wait=7)
        assert Say.QUESTION_STILL_OPEN.english in await world.ask("slow", age=30)
        assert Say.QUESTION_STILL_OPEN.english in await world.ask("see", attachments=(Attachment("a.txt"),))
        await world.ask("1")
    assert results(world) == [Response("Red", (0,))]
    assert [prompt.split()[0] for prompt in world.agent.prompts] == ["sleep", "early", "slow", "see"]


async def test_a_voice_note_and_a_long_paste_are_answers(autojump_clock):
    async with curious(sends_apart=True) as world:
        await world.ask("ask Which colour?;And why?", wait=3)
        await world.ask("", attachments=(Attachment("", is_voice=True, transcript="Blue."),), wait=3)
        await world.tell("a" * 30, room_left=0, at=100)
        await world.ask("b" * 10, room_left=20, at=100)
        assert set(world.states().values()) == {"answered"}
    assert results(world) == [Response("Blue", (1,)), Response("a" * 30 + "b" * 10)]


async def test_a_timeout_is_no_refusal_and_questions_behind_it_do_not_wait_again(autojump_clock):
    async with curious(approvals="ask") as world:
        assert await world.ask("ask one&two&!three", wait=ANSWER_TIMEOUT - 1) == []
        await trio.sleep(2)
    heard = dict(world.agent.heard)
    assert (heard["one"], heard["two"]) == ("timed_out", "timed_out")
    assert heard["!three"] is UNANSWERED
    assert heard["!three"] == "deny"  # to an agent that was written for the release
    assert sorted(outcomes(world)) == sorted([Say.QUESTION_TIMED_OUT.english, Say.OUTCOME_TIMED_OUT.english])


async def test_a_reply_to_a_question_that_timed_out_does_not_answer_the_next(autojump_clock):
    async with curious() as world:
        await world.ask("ask Delete the *old* table?;Add an index?", wait=ANSWER_TIMEOUT + 5)
        old, new = (
            Quote("bot", f"Codex asks: {t}", is_ours=True) for t in ("Delete the old table?", "Add an index?")
        )
        assert await world.ask("yes", quote=old) == [Say.NO_OPEN_QUESTION.english]
        await world.ask("no", quote=new)
    assert results(world) == ["timed_out", Response("no")]


async def test_allow_answers_no_question_and_words_answer_no_approval(autojump_clock):
    async with curious(approvals="ask") as world:
        await world.ask("ask Which colour?;!ls")
        for command in ("/allow", "/deny", f"/allow {sent(world, Question)[0].id}"):
            assert await world.ask(command) == [Say.ANSWER_NOT_OPEN.english]
        await world.ask("1")
        await world.ask("yes")
        await world.ask(f"/answer {sent(world, Question)[1].id} 1")
        assert results(world) == [Response("Red", (0,))]
        await world.ask("/allow")
    assert results(world)[1:] == ["once"]


async def test_a_secret_is_never_asked_for(autojump_clock):
    async with curious(agent=CuriousAgent(is_secret=True)) as world:
        assert await world.ask("ask Password?;Token?") == [Say.SECRET_REFUSED.english, "done"]
    assert (results(world), sent(world, Question)) == (["secret", "secret"], [])


async def test_status_says_what_the_turn_waits_for_and_the_bot_does_not_seem_to_type(autojump_clock):
    async with curious(approvals="ask", silence_timeout=20) as world:
        await world.ask("ask Which colour?;!make deploy", wait=100)
        assert "Waiting for: an answer to `Which colour?`, until " in await says(world, "/status")
        await world.ask("1")
        assert "Waiting for: approval of `!make deploy`, until " in await says(world, "/status")
        await world.ask("/allow")
        assert "Waiting for" not in await says(world, "/status")
    assert sent(world, Typing) == []


async def test_a_huge_question_still_fits_and_its_labels_stay_text(autojump_clock):
    options = tuple(Option(f"[{number}](http://x) " + "长" * 500, "d" * 999) for number in range(12))
    async with curious(agent=CuriousAgent(options=options)) as world:
        shown = await says(world, "ask ```\n" + "q" * 50_000)
        [question] = sent(world, Question)
        assert len(question.markdown.encode()) <= MAX_QUESTION_BYTES
        assert [button.label for button in question.buttons] == ["Skip"]
        assert "````\n\n1. **\\[0\\](http://x)" in shown
        await world.ask("12")
    assert results(world)[0].chosen == (11,)


async def test_an_agent_cannot_ask_for_ever(autojump_clock):
    async with curious() as world:
        await world.ask("ask " + ";".join("q" * (MAX_IN_TURN + 1)))
        for _ in range(MAX_IN_TURN):
            await world.ask("1", wait=0.1)
    assert results(world)[-2:] == [Response("Red", (0,)), "nobody"]


async def test_an_answer_counts_once_when_the_store_fails_meanwhile(autojump_clock):
    async with curious() as world, trio.open_nursery() as nursery:
        await world.ask("ask one;two")
        read_only(world.store)
        nursery.start_soon(world.tell, "2")
        await trio.sleep(10)
        read_only(world.store, False)
        await trio.sleep(20)
        assert results(world) == [Response("Blue", (1,))]


async def test_a_question_that_a_crash_left_open_is_closed_at_the_next_start(autojump_clock):
    store = memory_store()
    store.questions.add(ChatKey("im", "private", "alice"), "q0123abcd")
    async with curious(store=store) as world:
        assert (await world.ask("/answer q0123abcd #1"))[-1] == Say.NO_OPEN_QUESTION.english
    assert outcomes(world) == [Say.QUESTION_RESTARTED.english]
    store.database.close()


async def test_an_answer_does_not_wait_for_lookups_that_were_sent_before_it(autojump_clock):
    async with curious() as world:
        world.agent.own_commands = never_answers
        await world.ask("ask Which colour?", sender="bob", group="g")
        for _ in range(8):
            await world.tell("/fix-test login", group="g")
        await world.ask("2", sender="bob", group="g")
        assert results(world) == [Response("Blue", (1,))]


async def test_an_answer_that_was_not_heard_is_not_offered_as_a_task(autojump_clock, files):
    async with curious(files=files) as world:
        await world.ask("ask Which colour?")
        said = await says(world, "", attachments=(Attachment("", is_voice=True, url="too_large"),))
        assert offers(world) == []
        assert Say.ANSWER_AGAIN.english in said
