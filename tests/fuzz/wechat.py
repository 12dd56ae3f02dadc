"""The answer to a WeChat poll, through to its events and the decryption of their files."""

from contextlib import suppress

import msgspec
import trio

from claw.core.errors import ClawError
from claw.core.inbound import Message, Quote
from claw.links.encrypted_files import decrypted
from claw.links.quotable import QuotableMessages
from claw.links.rest import field
from claw.links.wechat import events
from claw.links.wechat.api import ApiError, _read
from claw.links.wechat.media import _key_of
from claw.net.errors import NetError
from claw.net.http import Response
from tests.fakes.wechat import WeChat
from tests.fuzz.checks import check_event
from tests.fuzz.mutation import lines

NOW = 1_700_000_000.0


async def _seeds():
    """What the fake delivers when people do each thing that they can, and its files."""
    wechat = WeChat()
    text, file = wechat.say("你好 😀 一二一二三二"), wechat.send_file("a.txt", b"a")
    polls = [
        [text, wechat.quote(text, "why", part="一二三二")],
        [file, wechat.quote(file, "this", by_id=True), wechat.quote(file, "that")],
        [wechat.send_image(b"png", key_in=where) for where in ("item", "media", "nowhere")],
        [wechat.send_voice(), wechat.send_voice(transcript="/stop"), wechat.send_video(b"mp4")],
        [wechat.send_unknown(), wechat.post(text.item | {"msg_id": "v1:7"}, file.item, message_id=0)],
    ]
    answers = [{"msgs": [said.wire for said in poll], "get_updates_buf": "YQ=="} for poll in polls]
    return list(map(lines, [*answers, {"errcode": -14, "errmsg": "session timeout"}])), wechat.blobs


SEEDS, _BLOBS = trio.run(_seeds)


def run(data):
    """Returns the events."""
    try:
        answer = _read(Response(200, data))
    except (ApiError, NetError):
        return []
    found, earlier = [], QuotableMessages()
    for wire in field(answer, "msgs", kind=list):
        if not (event := events.read_event(wire, "wechat:work", NOW, earlier)):
            continue
        check_event(event)
        assert event.chat.peer == event.ref.sender and event.ref.id
        if isinstance(event, Message):
            earlier.note(event.chat, event.ref.id, Quote(event.ref.sender, event.text, event.attachments))
            for file in filter(lambda each: each.handle, event.attachments):
                trio.run(_decrypt, msgspec.json.decode(file.handle, type=events.Media))
        found.append(event)
    return found


async def _decrypt(media):
    async def chunks():
        yield _BLOBS.get(media.parameter, media.url.encode())

    with suppress(ClawError):
        async for _ in decrypted(chunks(), lambda: _key_of(media)):
            pass
