"""A preview that comes again, for a link whose previews fade."""

import pytest
import trio

from claw.core.keys import ChatKey, MessageRef
from claw.core.link import SendRefused
from claw.core.outbound import Ended, Progress
from tests.fakes.world import FakeLink, open_world

CHAT, GROUP = ChatKey("im", "private", "alice"), ChatKey("im", "group", "team")
PREVIEW = Progress(MessageRef("m", "alice", 0), text="so far")


@pytest.mark.parametrize("end", ["ended", "forgotten", "refused"])
async def test_a_private_preview_repeats_across_a_reconnect_until_it_is_over(end, autojump_clock):
    link = FakeLink(preview_every=1, edits_previews=True, private_preview_repeat=10)
    async with open_world(link=link) as world:
        outbox = world.app.outboxes["im"]
        for chat in (CHAT, GROUP):
            outbox.show(chat, PREVIEW)
        await trio.sleep(15)
        link.cut()
        await trio.sleep(10)
        match end:
            case "ended":
                outbox.post(CHAT, Ended(PREVIEW.ref, "answered"))
            case "forgotten":
                outbox.forget(CHAT, PREVIEW)
            case "refused":
                link.faults.append(SendRefused(403))
        await trio.sleep(100)
        assert [link.sent.count((chat, PREVIEW)) for chat in (CHAT, GROUP)] == [3, 1]
