import pytest
import trio
from msgspec import json

from claw.core.inbound import Message
from claw.core.keys import MessageRef
from claw.core.outbound import Button, Ended, Progress, Question, Settled, Text
from claw.core.turns import TokenUsage
from claw.delivery.offload import HUGE_TEXT, REST
from claw.web.entries import key_of, ref_of
from claw.web.transcript import Transcript
from tests.web.test_live import FIRST

ASKED = Question("a1", "Run?\n\n```\necho <b>\n```", (Button("Look", "/status"), Button("No", "/deny a1")))
SETTLED = Settled("a1", ASKED.markdown, "Denied <b>")


async def test_a_reply_that_the_outbox_repeats_is_kept_once(store):
    key = key_of(store.web_chats.create())
    store.unsent.add(key, Text("done"))
    for _ in range(2):
        await Transcript(store).add_text(key, Text("done"))
    assert len(store.web_chats.before(key.peer, 100, 100)) == 1


async def test_a_late_message_names_its_own_message_and_answers_none(store):
    chat = store.web_chats.create()
    await Transcript(store).add_text(key_of(chat), Text("and another thing", ref_of(chat, "m1", 0)))
    (entry,) = store.web_chats.before(chat, 100, 100)
    assert (entry.about, entry.answers) == ("m1", None)


async def test_a_stopped_turn_keeps_what_it_had_streamed(store):
    transcript, chat = Transcript(store), store.web_chats.create()
    key, ref = key_of(chat), ref_of(chat, "m1", 0)
    transcript.add_message(store.web_chats.chat(chat), "m1", "go", (), None)
    await transcript.turns.show_progress(key, Progress(ref, text="So far"))
    await transcript.turns.end(key, Ended(ref, "stopped"))
    assert json.decode(store.web_chats.entry(key, "m1").html) == "<p>So far</p>\n"


async def test_the_loop_rests_before_a_huge_prompt_is_stored_again(store, autojump_clock):
    transcript, chat = Transcript(store), store.web_chats.create()
    transcript.add_message(store.web_chats.chat(chat), "m1", "x" * (HUGE_TEXT + 1), (), None)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(transcript.turns.end, key_of(chat), Ended(ref_of(chat, "m1", 0), "refused"))
        await trio.sleep(REST / 2)
        assert store.web_chats.is_open(key_of(chat), "m1")
    assert store.web_chats.entry(key_of(chat), "m1").state == "refused"


def states(store, transcript, chat):
    entries = map(transcript.entries.current, store.web_chats.before(chat, 100, 100))
    return [(entry.state, entry.outcome) for entry in entries if entry.buttons]


@pytest.mark.parametrize("closer", ["its turn's end", "a restart"])
async def test_a_question_left_open_is_closed_and_stays_so(store, closer):
    transcript, chat = Transcript(store), store.web_chats.create()
    key = key_of(chat)
    for message_id in "m1", "m2":
        transcript.add_message(store.web_chats.chat(chat), message_id, "go", (), None)
    await transcript.add_question(key, ASKED)
    await transcript.turns.end(key, Ended(ref_of(chat, "m2", 0), "refused"))
    assert states(store, transcript, chat) == [("asking", "")]

    if closer == "a restart":
        transcript = Transcript(store)
    else:
        await transcript.turns.end(key, Ended(ref_of(chat, "m1", 0), "failed"))
    await transcript.add_question(key, ASKED)  # the outbox may repeat it
    assert states(store, transcript, chat) == [("closed", "")]
    transcript.questions.settle(key, SETTLED)
    assert states(store, transcript, chat) == [("settled", "Denied <b>")]


def test_the_outcome_of_an_unknown_question_stands_alone_as_text(store):
    key = key_of(store.web_chats.create())
    store.unsent.add(key, SETTLED)
    for _ in range(2):
        Transcript(store).questions.settle(key, SETTLED)
    assert [json.decode(entry.html) for entry in store.web_chats.before(key.peer, 100, 100)] == [
        "<p>Denied &lt;b&gt;</p>"
    ]


async def test_a_contribution_is_kept_with_its_scene_and_shown_without_its_heading(store, press):
    await Transcript(store).add_text(press.chat, Text("**codex**\n\nNo.", scene=FIRST))
    (entry,) = store.web_chats.before(press.chat.peer, 100, 100)
    assert (entry.scene, entry.text, json.decode(entry.html)) == (FIRST, "**codex**\n\nNo.", "<p>No.</p>\n")


async def test_a_checkpoint_waits_past_its_turn_and_a_restart_until_it_is_settled(store, press):
    transcript, key = Transcript(store), press.chat
    transcript.add_message(store.web_chats.chat(key.peer), "m1", "/roundtable x", (), None)
    await transcript.add_question(key, Question("q1", "Go on?", (Button("Finish", "/finish q1"),)))
    await transcript.turns.end(key, Ended(ref_of(key.peer, "m1", 0), "answered"))
    assert transcript.entries.chats()[0].asking
    assert Transcript(store).entries.chats()[0].asking
    transcript.questions.settle(key, Settled("q1", "Go on?", "Done"))
    assert not transcript.entries.chats()[0].asking
    assert not Transcript(store).entries.chats()[0].asking


@pytest.mark.parametrize("has_preview", [True, False])
async def test_a_turn_that_claw_began_gets_an_entry_for_its_record(store, has_preview):
    transcript, chat = Transcript(store), store.web_chats.create()
    key, ref = key_of(chat), MessageRef("due:1", "user", 0)
    store.messages.record(Message(chat=key, ref=ref, text="private words"))
    await transcript.turns.show_progress(key, Progress(ref, place=1))
    assert not store.web_chats.before(chat, 100, 100)
    if has_preview:
        await transcript.turns.show_progress(key, Progress(ref, text="So far"))
        assert list(transcript.turns.live) == [(chat, "due:1")]
    await transcript.turns.end(key, Ended(ref, "failed", usage=TokenUsage(1, 2)))
    await transcript.turns.show_progress(key, Progress(ref, text="Stale"))
    (entry,) = store.web_chats.before(chat, 100, 100)
    assert (entry.automatic, entry.text, entry.state, entry.usage) == (True, "", "failed", TokenUsage(1, 2))
    assert not transcript.turns.live


async def test_a_press_that_answers_a_question_gets_no_entry(store, press):
    await Transcript(store).turns.show_progress(press.chat, Progress(press.ref))
    assert not store.web_chats.before(press.chat.peer, 100, 100)


@pytest.mark.parametrize(
    ("text", "reply", "answers"), [("blue", "", "question.a1"), ("blue", "Done", None), ("/get a", "", None)]
)
async def test_only_words_that_get_no_reply_count_as_a_questions_answer(store, text, reply, answers):
    transcript, chat = Transcript(store), store.web_chats.create()
    transcript.add_message(store.web_chats.chat(chat), "m1", "go", (), None)
    await transcript.add_question(key_of(chat), ASKED)
    transcript.add_message(store.web_chats.chat(chat), "m2", text, (), None)
    transcript.questions.settle(key_of(chat), SETTLED)
    await transcript.turns.end(key_of(chat), Ended(ref_of(chat, "m2", 0), "answered", reply))
    assert store.web_chats.entry(key_of(chat), "m2").answers == answers
