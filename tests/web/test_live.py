import pytest
import trio

from claw.core.outbound import Progress, Scene
from claw.core.roundtable import Speaker
from claw.web import live
from claw.web.live import OpenPages
from claw.web.transcript import Transcript

FIRST, SECOND = (Scene("contribution", 1, (Speaker(name, "critic"),)) for name in ("codex", "claude"))


async def test_a_late_preview_or_text_does_not_change_the_current_speaker(store, press):
    transcript, key = Transcript(store), press.chat

    async def preview(scene):
        await transcript.turns.show_progress(
            key, Progress(press.ref, text="**heading**\n\nso far", scene=scene)
        )
        return [(speech.scene, speech.html) for speech in transcript.turns.speakers.speeches.values()]

    assert await preview(SECOND) == [(SECOND, "<p>so far</p>\n")]
    transcript.turns.speakers.item_sent(key, FIRST)
    assert await preview(FIRST) == [(SECOND, "<p>so far</p>\n")]
    transcript.turns.speakers.item_sent(key, SECOND)
    assert await preview(SECOND) == [(None, "")]
    assert transcript.entries.publish_chat(key.peer).busy

    store.messages.mark(key, press.ref, "stopped")
    transcript.turns.speakers.item_sent(key)
    assert await preview(FIRST) == []
    assert not transcript.entries.publish_chat(key.peer).busy


@pytest.mark.parametrize("bound", ["MAX_UNSENT_EVENTS", "MAX_UNSENT_BYTES"])
async def test_a_page_that_falls_behind_is_disconnected(monkeypatch, bound):
    monkeypatch.setattr(live, bound, 1)
    pages = OpenPages()
    with pages.connect():
        for _ in range(2):
            pages.broadcast("settings")
        await trio.lowlevel.checkpoint()
        pytest.fail("it is still connected")
