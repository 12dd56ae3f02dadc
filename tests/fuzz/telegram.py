"""The answer to a poll, through to events. The clean refusals are `NetError` and `ApiError`."""

from types import SimpleNamespace

import trio

from claw.links.telegram import polling
from claw.links.telegram.albums import Albums, group_albums
from claw.links.telegram.api import ApiError, read_reply
from claw.links.telegram.events import UpdateReader, is_pairing, message_number
from claw.links.telegram.polling import Poller, Timing
from claw.links.telegram.wire import User
from claw.net.errors import NetError
from claw.net.http import Response
from tests.fuzz.checks import check_event
from tests.fuzz.mutation import lines

BOT, NOW = User(99, True, "claw_bot"), 1_700_000_000.0
_GROUP = {"id": -5, "type": "supergroup", "is_forum": True}


def post(**fields):
    return {
        "message_id": 1,
        "date": int(NOW),
        "chat": {"id": 7, "type": "private"},
        "from": {"id": 7},
    } | fields


def poll(*updates):
    return lines({"ok": True, "result": [{"update_id": n, **update} for n, update in enumerate(updates)]})


def _marked(text, *entities, **fields):
    marks = [{"type": kind, "offset": offset, "length": length} for kind, offset, length in entities]
    return {"message": post(text=text, entities=marks, **fields)}


_PHOTO = post(media_group_id="a", caption="看", photo=[{"file_id": "p", "width": 9, "height": 9}])
_BLOCKS = [
    {"type": "heading", "size": 1, "text": ["a", {"type": "url", "text": "b", "url": "c"}]},
    {"type": "list", "items": [{"label": "1.", "blocks": [{"type": "pre", "text": "d"}]}]},
    {"type": "table", "cells": [[{"text": "e"}]], "caption": "f"},
    {"type": "photo", "photo": [{"file_id": "p"}], "caption": {"text": "g", "credit": "h"}},
]
SEEDS = [
    poll(
        _marked(
            "@claw_bot 😀 code link", ("mention", 0, 9), ("pre", 13, 4), ("text_link", 18, 4), chat=_GROUP
        )
    ),
    poll(_marked("/pair@claw_bot 1", ("bot_command", 0, 14), is_topic_message=True, message_thread_id=4)),
    poll({"message": _PHOTO}, {"message": _PHOTO | {"message_id": 2}}),
    poll(
        {"message": post(text="why?", quote={"text": "q"}, reply_to_message=post(document={"file_id": "d"}))}
    ),
    poll({"message": post(text="fwd", forward_origin={"sender_user": {"id": 8}}, sender_chat=_GROUP)}),
    poll({"message": post(voice={"file_id": "v"})}, {"message": post(audio={"file_id": "a", "title": "t"})}),
    poll(
        {"message": post(poll={"question": "q", "options": [{"text": "a"}]}, forward_origin={"chat": _GROUP})}
    ),
    poll({"message": post(text="?", quote={"text": "q"}, external_reply={"origin": {}, "sticker": {}})}),
    poll(_marked("a😀 b\nc d", ("bold", 0, 5), ("italic", 1, 6), ("blockquote", 4, 5), ("code", 8, 1))),
    poll(_marked("x" * 4096, ("pre", 9, 4087)), _marked("/y z", ("pre", 0, 2), message_id=2)),
    poll(
        {"message": _PHOTO},
        {"message": _PHOTO | {"message_id": 2}},
        {"edited_message": _PHOTO | {"caption": "new", "edit_date": int(NOW)}},
    ),
    poll({"message": post(rich_message={"blocks": _BLOCKS})}),
    poll({"callback_query": {"id": "c", "from": {"id": 7}, "data": "/stop", "message": post()}}),
    lines({"ok": False, "error_code": 429, "description": "slow", "parameters": {"retry_after": 1}}),
]


class _Answered:
    def __init__(self, body):
        self._body = body

    async def call_patiently(self, _method, _fields, result, **_):
        return read_reply(Response(200, self._body), result)


def run(data):
    """Returns the events."""
    reader = UpdateReader("telegram", BOT)
    try:
        updates = trio.run(Poller(_Answered(data), reader, SimpleNamespace(allows=bool), Timing())._poll, 0)
    except (NetError, ApiError):
        return []
    groups = group_albums(updates)
    assert sum(map(len, groups)) == len(updates)
    albums = Albums(1, allows=bool)
    albums.sort(updates, is_cut=True, now=0, server_now=NOW)
    assert albums.sort(updates, is_cut=False, now=1, server_now=NOW).ready == groups, (
        "an album waits for ever"
    )
    for update in updates:
        assert len(polling.after_bookmark(updates, polling.bookmark(update))) < len(updates)
        assert update.update_id + 1 > update.update_id, "no offset could confirm it"
    events = [
        event
        for group in groups
        if (event := reader.read(group, NOW, reader.edits_to_apply(group, updates[:2])))
    ]
    for event in events:
        check_event(event)
        is_pairing(event)
        message_number(event.ref)
    return events
