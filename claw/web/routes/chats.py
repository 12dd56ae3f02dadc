"""Chats, their history, and sending a message."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from claw.core.files import MAX_FILES
from claw.store.web_chats import MAX_CHATS, ChatSummary, ShownFile
from claw.web.shelf import ID_PATTERN, Shelf
from claw.web.site import json_response, read_json, site_of
from claw.web.transcript import key_of

PAGE = 100  # entries
MAX_NAME = 255  # characters in a file's name


class _Renaming(Struct):
    title: Annotated[str, Meta(max_length=200)]


class _Upload(Struct):
    id: Annotated[str, Meta(pattern=ID_PATTERN)]
    name: Annotated[str, Meta(max_length=MAX_NAME)]


class _Message(Struct):
    id: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]{1,40}\Z")]
    text: str = ""
    files: Annotated[tuple[_Upload, ...], Meta(max_length=MAX_FILES)] = ()
    lang: Literal["en", "zh"] | None = None


class _Press(Struct):
    question: Annotated[str, Meta(max_length=200)]
    command: str


def named_chat(request: Request) -> ChatSummary:
    if chat := site_of(request).store.web_chats.chat(request.path_params["chat"]):
        return chat
    raise HTTPException(404, "There is no such chat. It may have been deleted.")


async def _list(request: Request) -> Response:
    return json_response({"chats": site_of(request).transcript.chats()})


async def _create(request: Request) -> Response:
    site = site_of(request)
    if (chat := site.store.web_chats.create()) is None:
        raise HTTPException(409, f"There are {MAX_CHATS} chats, which is the limit. Delete one first.")
    return json_response(site.transcript.announce(chat))


async def _rename(request: Request) -> Response:
    body = await read_json(request, _Renaming)
    site, chat = site_of(request), named_chat(request)
    site.store.web_chats.rename(chat.id, " ".join(body.title.split()))
    return json_response(site.transcript.announce(chat.id))


async def _delete(request: Request) -> Response:
    site, chat = site_of(request), named_chat(request)
    if not site.intake.can_take_deletion:
        raise HTTPException(503, "Too many deleted chats are still being stopped. Try again in a moment.")
    site.transcript.delete(chat.id)
    site.intake.chat_deleted(chat.id)
    site.shelf.erase(chat.id)
    return json_response({})


async def _entries(request: Request) -> Response:
    before = request.query_params.get("before") or "9" * 18
    if not re.fullmatch("[0-9]{1,18}", before):
        raise HTTPException(400, "`before` must be the seq of an entry.")
    site = site_of(request)
    entries = site.store.web_chats.before(named_chat(request).id, int(before), PAGE + 1)
    shown = [site.transcript.current(entry) for entry in entries[-PAGE:]]
    return json_response({"entries": shown, "more": len(entries) > PAGE})


async def _send(request: Request) -> Response:
    body = await read_json(request, _Message)
    site, chat = site_of(request), named_chat(request)
    if repeat := site.store.web_chats.entry(key_of(chat.id), body.id):
        return json_response(repeat)
    if not (body.text.strip() or body.files):
        raise HTTPException(400, "The message is empty. Give it `text` or `files`.")
    files = tuple(_uploaded(site.shelf, chat.id, upload) for upload in body.files)
    site.intake.entry_added()  # it looks only once this handler is done
    return json_response(site.transcript.add_message(chat, body.id, body.text, files, body.lang))


async def _press(request: Request) -> Response:
    body = await read_json(request, _Press)
    site, chat = site_of(request), named_chat(request)
    asked = site.store.web_chats.entry(key_of(chat.id), body.question)
    if asked is None or not asked.buttons:
        raise HTTPException(404, "This chat has no such question. Give the `id` of an entry with buttons.")
    if body.command not in (commands := [button.command for button in asked.buttons]):
        raise HTTPException(400, f"No button has that command. Give one of: {', '.join(commands)}.")
    if site.transcript.current(asked).state != "asking":
        raise HTTPException(409, "That question is no longer open, so the press did nothing.")
    site.intake.button_pressed(chat.id, body.command)
    return json_response({})


def _uploaded(shelf: Shelf, chat: str, upload: _Upload) -> ShownFile:
    try:
        return shelf.describe(chat, upload.id, upload.name)
    except FileNotFoundError as error:
        raise HTTPException(410, f"The upload of {upload.name} has expired. Attach it again.") from error


ROUTES: list[BaseRoute] = [
    Route("/api/chats", _list),
    Route("/api/chats", _create, methods=["POST"]),
    Route("/api/chats/{chat}", _rename, methods=["PATCH"]),
    Route("/api/chats/{chat}", _delete, methods=["DELETE"]),
    Route("/api/chats/{chat}/entries", _entries),
    Route("/api/chats/{chat}/messages", _send, methods=["POST"]),
    Route("/api/chats/{chat}/presses", _press, methods=["POST"]),
]
