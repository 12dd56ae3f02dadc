"""Questions as the link shows them, and presses as it hands them on."""

from contextlib import asynccontextmanager

import pytest
import trio

from claw.core.outbound import Button, Ended, Question, Settled
from claw.web.intake import Intake
from claw.web.transcript import Transcript, key_of, ref_of
from tests.web.rig import next_event, open_rig

ASKED = Question("a1", "Run?\n\n```\necho <b>\n```", (Button("Look", "/status"), Button("No", "/deny a1")))
SETTLED = Settled("a1", ASKED.markdown, "Denied <b>")


def is_question(entry):
    return bool(entry["buttons"])


def states(store, transcript, chat):
    entries = map(transcript.current, store.web_chats.before(chat, 100, 100))
    return [(entry.state, entry.outcome) for entry in entries if entry.buttons]


@asynccontextmanager
async def asked(store):
    """The question waits in the outbox when the page comes on."""
    chat = store.web_chats.create()
    store.unsent.add(key_of(chat), ASKED)
    store.unsent.add(key_of(chat), Question("a2", "Go on?", ASKED.buttons))
    store.unsent.add(key_of(chat), Settled("a2", "Go on?", "Done"))
    async with open_rig(store) as rig:
        with trio.fail_after(10):
            while [entry["state"] for entry in await rig.entries(chat)] != ["asking", "settled"]:
                await trio.lowlevel.checkpoint()
        yield rig, chat


async def press(rig, chat, question, command):
    return await rig.http.post(f"/api/chats/{chat}/presses", json={"question": question, "command": command})


async def test_a_press_runs_its_command_and_leaves_no_message_of_the_users(store):
    async with asked(store) as (rig, chat), rig.events() as page:
        question, _ = await rig.entries(chat)
        assert "echo &lt;b&gt;" in question["html"]
        assert (await press(rig, chat, question["id"], "/status")).status_code == 200
        await next_event(page, "entry", lambda entry: not is_question(entry))
        assert [entry["role"] for entry in await rig.entries(chat)] == ["bot"] * 3
        assert not store.web_chats.chat(chat).busy


async def test_only_a_button_of_an_open_question_in_that_chat_can_be_pressed(store):
    async with asked(store) as (rig, chat):
        open_one, settled = (entry["id"] for entry in await rig.entries(chat))
        tries = [
            (chat, open_one, "/allow a1"),
            (chat, "nothing", "/status"),
            (await rig.new_chat(), open_one, "/status"),
            (chat, settled, "/status"),
        ]
        assert [(await press(rig, *each)).status_code for each in tries] == [400, 404, 404, 409]
        del rig.http.headers["authorization"]
        assert (await press(rig, chat, open_one, "/status")).status_code == 401


@pytest.mark.parametrize("closer", ["its turn's end", "a restart"])
async def test_a_question_left_open_is_closed_and_stays_so(store, closer):
    transcript, chat = Transcript(store), store.web_chats.create()
    key = key_of(chat)
    for message_id in "m1", "m2":
        transcript.add_message(store.web_chats.chat(chat), message_id, "go", (), None)
    await transcript.ask(key, ASKED)
    transcript.end(key, Ended(ref_of(chat, "m2", 0), "refused"))
    assert states(store, transcript, chat) == [("asking", "")]

    if closer == "a restart":
        transcript = Transcript(store)
    else:
        transcript.end(key, Ended(ref_of(chat, "m1", 0), "failed"))
    await transcript.ask(key, ASKED)  # the outbox may repeat it
    assert states(store, transcript, chat) == [("closed", "")]
    transcript.settle(key, SETTLED)
    assert states(store, transcript, chat) == [("settled", "Denied <b>")]


def test_the_outcome_of_an_unknown_question_stands_alone_as_text(store):
    key = key_of(store.web_chats.create())
    store.unsent.add(key, SETTLED)
    for _ in range(2):
        Transcript(store).settle(key, SETTLED)
    assert [entry.html for entry in store.web_chats.before(key.peer, 100, 100)] == ["<p>Denied &lt;b&gt;</p>"]


async def test_a_press_never_overtakes_a_stop_and_a_double_one_counts_once(store, nursery):
    chat, handed = store.web_chats.create(), []

    class Port:
        async def hand_on(self, message):
            handed.append((message.text, message.pressed))

    intake = Intake(store.web_chats)
    Transcript(store).add_message(store.web_chats.chat(chat), "m1", "/stop", (), None)
    for _ in range(2):
        intake.button_pressed(chat, "/allow a1")
    nursery.start_soon(intake.serve, Port())
    await trio.testing.wait_all_tasks_blocked()
    assert handed == [("/stop", False), ("/allow a1", True)]
