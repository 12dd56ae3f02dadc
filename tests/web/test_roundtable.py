"""Who has the floor when previews and texts overtake each other, and how long a checkpoint stays open."""

import pytest

from claw.core.inbound import Message
from claw.core.outbound import Button, Ended, Progress, Question, Scene, Settled, Text
from claw.core.roundtable import Speaker
from claw.web.transcript import Transcript, key_of, ref_of

FIRST, SECOND = (Scene("contribution", 1, (Speaker(name, "critic"),)) for name in ("codex", "claude"))


@pytest.fixture
def press(store):
    chat = store.web_chats.create()
    pressed = Message(chat=key_of(chat), ref=ref_of(chat, "press.1", 0), text="/continue", pressed=True)
    store.messages.record(pressed)
    store.messages.mark(pressed.chat, pressed.ref, "running")
    return pressed


async def test_a_late_preview_or_text_leaves_the_floor_to_whoever_has_it(store, press):
    transcript, key = Transcript(store), press.chat

    async def preview(scene):
        await transcript.show(key, Progress(press.ref, text="**heading**\n\nso far", scene=scene))
        return [(speech.scene, speech.html) for speech in transcript.floors.speeches.values()]

    assert await preview(SECOND) == [(SECOND, "<p>so far</p>\n")]
    transcript.floors.note(key, FIRST)
    assert await preview(FIRST) == [(SECOND, "<p>so far</p>\n")]
    transcript.floors.note(key, SECOND)
    assert await preview(SECOND) == [(None, "")]
    assert transcript.announce(key.peer).busy

    store.messages.mark(key, press.ref, "stopped")
    transcript.floors.note(key)
    assert await preview(FIRST) == []
    assert not transcript.announce(key.peer).busy


async def test_a_contribution_is_kept_with_its_scene_and_shown_without_its_heading(store, press):
    await Transcript(store).add_text(press.chat, Text("**codex**\n\nNo.", scene=FIRST))
    (entry,) = store.web_chats.before(press.chat.peer, 100, 100)
    assert (entry.scene, entry.text, entry.html) == (FIRST, "**codex**\n\nNo.", "<p>No.</p>\n")


async def test_a_checkpoint_waits_past_its_turn_and_a_restart_until_it_is_settled(store, press):
    transcript, key = Transcript(store), press.chat
    transcript.add_message(store.web_chats.chat(key.peer), "m1", "/roundtable x", (), None)
    await transcript.ask(key, Question("q1", "Go on?", (Button("Finish", "/finish q1"),)))
    transcript.end(key, Ended(ref_of(key.peer, "m1", 0), "answered"))
    assert transcript.chats()[0].asking
    assert Transcript(store).chats()[0].asking
    transcript.settle(key, Settled("q1", "Go on?", "Done"))
    assert not transcript.chats()[0].asking
    assert not Transcript(store).chats()[0].asking
