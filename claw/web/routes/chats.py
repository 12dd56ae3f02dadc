"""The routes of chats: their transcripts, search, sending and changing a message, buttons, and files."""

import re
import secrets
from collections import deque
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from typing import Annotated

import trio
from msgspec import Meta, Raw, Struct, json
from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Route

from claw.core.files import MAX_FILE_BYTES, MAX_FILES
from claw.delivery.offload import resting_after
from claw.store.web_chats import MAX_CHATS, Entry, ShownFile, edit_id
from claw.texts import Language
from claw.texts.web import WebTexts
from claw.web.context import chat_of, context_of, json_response, read_json, refusal
from claw.web.entries import key_of, ref_of
from claw.web.files import ID_PATTERN
from claw.web.search import MAX_QUERY, Query
from claw.web.transcript import retried_code

MAX_ENTRIES = 100  # in one answer
MAX_ENTRY_BYTES = 4 * 2**20  # of them together; past it fewer come, and `more` says so
MIN_ENTRIES = 2  # however large they are: an answer, and the message that it answers
MAX_TITLE = 200  # characters
MAX_NAME = 255  # characters in a file's name

_Id = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]{1,40}\Z")]


class _Renaming(Struct):
    """The body that renames a chat."""

    title: str


class _Upload(Struct):
    """A file in a message, which was uploaded before it."""

    id: Annotated[str, Meta(pattern=ID_PATTERN)]
    name: Annotated[str, Meta(max_length=MAX_NAME)]
    voice: bool = False


class _NewMessage(Struct):
    """The body that sends a message. The sender makes the id, so that a retry is known as one."""

    id: _Id
    text: str = ""
    files: Annotated[tuple[_Upload, ...], Meta(max_length=MAX_FILES)] = ()
    lang: Language | None = None
    # Two conditions, for a message that may have waited in the sender. If one fails, it is refused.
    waited: float = 0  # seconds since it was written, which `maxMessageAge` limits
    task: str | None = None  # the chat's `task` must still be this one, or with "" none. It is for `/stop`


class _NewText(Struct):
    """The body that edits a message. The id is the edit's own."""

    id: _Id
    text: str


class _Press(Struct):
    """The body that presses a button of a question."""

    question: Annotated[str, Meta(max_length=200)]
    command: str


async def _list(request: Request) -> Response:
    return json_response({"chats": context_of(request).transcript.entries.chats()})


async def _create(request: Request) -> Response:
    context = context_of(request)
    empty = "reuse" in request.query_params and context.store.web_chats.reuse_empty()
    if (chat := empty or context.store.web_chats.create()) is None:
        raise refusal(request, 409, WebTexts.TOO_MANY_CHATS, limit=MAX_CHATS)
    return json_response(context.transcript.entries.publish_chat(chat))


async def _rename(request: Request) -> Response:
    body = await read_json(request, _Renaming)
    context, chat = context_of(request), chat_of(request)
    if len(body.title) > MAX_TITLE:
        raise refusal(request, 400, WebTexts.TITLE_TOO_LONG, limit=MAX_TITLE)
    context.store.web_chats.rename(chat.id, " ".join(body.title.split()))
    return json_response(context.transcript.entries.publish_chat(chat.id))


async def _delete(request: Request) -> Response:
    context, chat = context_of(request), chat_of(request)
    if not context.forwarder.can_take_deletion:
        raise refusal(request, 503, WebTexts.STILL_DELETING)
    context.transcript.delete_chat(chat.id)
    context.forwarder.chat_deleted(chat.id)
    await context.files.delete_chat(chat.id)
    return json_response({})


def _before(request: Request) -> int:
    before = request.query_params.get("before") or "9" * 18
    if not re.fullmatch("[0-9]{1,18}", before):
        raise HTTPException(400, "`before` must be the seq of an entry.")
    return int(before)


async def _search(request: Request) -> Response:
    web_chats, typed = context_of(request).store.web_chats, request.query_params.get("q", "")
    if not typed.strip():
        raise HTTPException(400, "Give the words to look for as `q`.")
    if len(typed) > MAX_QUERY:
        raise refusal(request, 400, WebTexts.QUERY_TOO_LONG, limit=MAX_QUERY)
    query = Query(typed)
    found = await query.in_messages(web_chats, _before(request))
    chats = query.in_titles(web_chats.chats())
    return json_response({"chats": chats, "messages": found.messages, "next": found.next})


async def _entries(request: Request) -> Response:
    seq, context, chat = _before(request), context_of(request), chat_of(request)
    entries: deque[Raw] = deque()
    room = MAX_ENTRY_BYTES
    while True:  # one at a time, since each may be megabytes long
        async with resting_after():
            older = context.store.web_chats.before(chat.id, seq, 1)
        if not older or len(entries) == MAX_ENTRIES:
            break
        async with resting_after():
            entry = Raw(json.encode(context.transcript.entries.current(older[0])))
        if (room := room - len(entry)) < 0 and len(entries) >= MIN_ENTRIES:
            break
        entries.appendleft(entry)
        seq = older[0].seq
        await trio.lowlevel.checkpoint()
    return json_response({"entries": list(entries), "more": bool(older)})


async def _send(request: Request) -> Response:
    body = await read_json(request, _NewMessage)
    context, chat = context_of(request), chat_of(request)
    if repeat := context.store.web_chats.entry(key_of(chat.id), body.id):
        return json_response(repeat)
    if not (body.text.strip() or body.files):
        raise HTTPException(400, "The message is empty. Give it `text` or `files`.")
    files = tuple([await _uploaded(request, chat.id, upload) for upload in body.files])
    # While the files were looked at, the chat may have changed, or a repeat may have got ahead.
    chat = chat_of(request)
    if body.task is not None and body.task != (context.transcript.entries.current_chat(chat).task or ""):
        context.transcript.entries.publish_chat(chat.id)  # so that the next press names the right one
        raise refusal(request, 409, WebTexts.STOP_IS_LATE)
    if body.task is None and body.waited > context.settings.max_message_age:
        raise refusal(request, 409, WebTexts.WAITED_TOO_LONG)
    context.forwarder.message_added()  # first, in case a step after the write fails; it runs only later
    async with resting_after():
        entry = context.transcript.add_message(chat, body.id, body.text, files, body.lang)
    return json_response(entry or context.store.web_chats.entry(key_of(chat.id), body.id))


def _message_of(request: Request) -> Entry:
    """The user's message that the request's path names."""
    key = key_of(chat_of(request).id)
    entry = context_of(request).store.web_chats.entry(key, request.path_params["message"])
    if entry is None or entry.role != "user" or entry.edits:
        raise HTTPException(404, "This chat has no such message. Give the `id` that it was sent with.")
    return entry


async def _edit(request: Request) -> Response:
    """Takes an edit however late it is, since only the chat knows whether the message still waits."""
    body = await read_json(request, _NewText)
    context, message = context_of(request), _message_of(request)
    if repeat := context.store.web_chats.entry(key_of(message.chat), edit_id(message.id or "", body.id)):
        return json_response(repeat)
    if not (body.text.strip() or message.files):
        raise HTTPException(400, "The new text is empty. To drop a waiting message, cancel it.")
    if message.about or message.quote or message.automatic:
        raise HTTPException(409, "A retry or a press has no text of its own. Cancel it, and send a message.")
    context.forwarder.message_added()
    async with resting_after():
        entry = context.transcript.edits.add(message, body.id, body.text)
    return json_response(entry)


async def _take_from_queue(action: str, request: Request) -> Response:
    """Presses what other links show under their "Queued" notice."""
    context, message = context_of(request), _message_of(request)
    live = context.transcript.turns.live.get((message.chat, message.id or ""))
    if message.state != "open" or (live and live.state == "running"):
        raise HTTPException(409, "That message no longer waits, so nothing was changed.")
    code = ref_of(message.chat, message.id or "", message.time).code
    context.forwarder.button_pressed(message.chat, f"/queue {action} {code}")
    return json_response({})


async def _press(request: Request) -> Response:
    body = await read_json(request, _Press)
    context, chat = context_of(request), chat_of(request)
    asked = context.store.web_chats.entry(key_of(chat.id), body.question)
    if asked is None or not asked.buttons:
        raise HTTPException(404, "This chat has no such question. Give the `id` of an entry with buttons.")
    if body.command not in (commands := [button.command for button in asked.buttons]):
        raise HTTPException(400, f"No button has that command. Give one of: {', '.join(commands)}.")
    if context.transcript.entries.current(asked).state != "asking":
        raise HTTPException(409, "That question is no longer open, so the press did nothing.")
    if code := retried_code(body.command):  # its entry says which message runs again, for a later retry
        prefix = f"retry.{code}."
        if not any(each.startswith(prefix) for each in context.store.web_chats.open_ids(chat.id)):
            context.forwarder.message_added()
            context.transcript.add_message(chat, prefix + secrets.token_hex(4), body.command, (), None)
    elif not context.transcript.turns.has_open_press(key_of(chat.id), body.command):
        offered = asked.buttons[commands.index(body.command)] if asked.optional else None
        context.forwarder.button_pressed(chat.id, body.command, offered)
    return json_response({})


async def _uploaded(request: Request, chat: str, upload: _Upload) -> ShownFile:
    try:
        file = await context_of(request).files.describe(chat, upload.id, upload.name)
        return replace(file, voice=True) if upload.voice else file
    except FileNotFoundError as error:
        raise refusal(request, 410, WebTexts.UPLOAD_EXPIRED, name=upload.name) from error


async def _upload(request: Request) -> Response:
    """Takes any file. The fetcher judges its name and content when a message uses it."""
    files, chat, name = context_of(request).files, chat_of(request), request.query_params.get("name", "")
    if len(name) > MAX_NAME:
        raise refusal(request, 400, WebTexts.NAME_TOO_LONG, limit=MAX_NAME)
    try:
        async with aclosing(_limited_body(request)) as body:
            file = await files.add(chat.id, name, body)
    except OSError as error:
        chat_of(request)  # deleting the chat takes the file from under the upload
        raise refusal(request, 507, WebTexts.FILE_NOT_SAVED, why=error.strerror) from error
    try:
        chat_of(request)
    except HTTPException:  # it was deleted just before the upload made its folder
        await files.delete_chat(chat.id)
        raise
    return json_response(file)


async def _limited_body(request: Request) -> AsyncGenerator[bytes]:
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        if size <= MAX_FILE_BYTES:  # the rest is read and dropped, or the sender might never see the refusal
            yield chunk
    if size > MAX_FILE_BYTES:
        raise refusal(request, 413, WebTexts.FILE_TOO_LARGE, limit=MAX_FILE_BYTES // 2**20)


async def _download(request: Request) -> Response:
    """Always as opaque bytes, so that no browser can take a file for a page."""
    file_id = request.path_params["file"]
    path = context_of(request).files.path(chat_of(request).id, file_id)
    if not (re.match(ID_PATTERN, file_id) and await trio.Path(path).is_file()):
        raise HTTPException(410, "The file has expired.")
    return FileResponse(path, media_type="application/octet-stream", filename=file_id)


ROUTES: list[BaseRoute] = [
    Route("/api/search", _search),
    Route("/api/chats", _list),
    Route("/api/chats", _create, methods=["POST"]),
    Route("/api/chats/{chat}", _rename, methods=["PATCH"]),
    Route("/api/chats/{chat}", _delete, methods=["DELETE"]),
    Route("/api/chats/{chat}/entries", _entries),
    Route("/api/chats/{chat}/messages", _send, methods=["POST"]),
    Route("/api/chats/{chat}/messages/{message}", _edit, methods=["PATCH"]),
    Route("/api/chats/{chat}/messages/{message}/add", partial(_take_from_queue, "add"), methods=["POST"]),
    Route(
        "/api/chats/{chat}/messages/{message}/cancel", partial(_take_from_queue, "cancel"), methods=["POST"]
    ),
    Route("/api/chats/{chat}/presses", _press, methods=["POST"]),
    Route("/api/chats/{chat}/files", _upload, methods=["POST"]),
    Route("/api/chats/{chat}/files/{file}", _download),
]
