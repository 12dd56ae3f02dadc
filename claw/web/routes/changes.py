"""The routes of the Changes panel: a chat's changed files, their lines, the patch, and acting on them."""

import re
from typing import Annotated, Literal, cast, get_args

import trio
from msgspec import Meta, Struct
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from claw.chat.workflow.commit_messages import MAX_MESSAGE
from claw.core.outbound import Button
from claw.texts import Say
from claw.web.changes import Listing, Scope, list_changes
from claw.web.context import chat_of, context_of, json_response, language_of, read_json, refusal
from claw.web.diff_lines import page_of
from claw.web.entries import key_of
from claw.web.shown_patches import ShownPatch

MAX_SCOPE = 300  # characters


class _Action(Struct):
    """The body that presses one of the panel's buttons. It names what the panel showed."""

    action: Literal["undo", "redo", "check", "commit", "push"]
    turn: Annotated[str, Meta(pattern=r"\A([0-9a-f]{8})?\Z")] = ""
    state: Annotated[str, Meta(pattern=r"\A([0-9a-f]{10})?\Z")] = ""
    all: bool = False
    message: Annotated[str, Meta(max_length=MAX_MESSAGE)] = ""


async def _compare(request: Request) -> tuple[Listing, ShownPatch | None]:
    context, chat, asked = context_of(request), chat_of(request), request.query_params.get("scope") or "chat"
    scope, _, chosen = asked.partition(":")
    if scope not in get_args(Scope) or len(asked) > MAX_SCOPE or "\0" in asked:
        raise HTTPException(400, "`scope` must be chat, turn, turn:ID, branch or branch:BASE.")
    async with context.shown_patches.comparisons:
        listing, patch = await list_changes(
            context.services, chat.id, language_of(request), cast("Scope", scope), chosen
        )
    if patch:
        context.shown_patches.keep(chat.id, patch)
    return listing, patch


async def _list(request: Request) -> Response:
    listing, _ = await _compare(request)
    return json_response(listing)


async def _listed_patch(request: Request) -> ShownPatch | None:
    """The patch that the path names. If that is no longer kept, the one that the scope has now."""
    kept = context_of(request).shown_patches.find(chat_of(request).id, request.path_params["patch"])
    return kept or (await _compare(request))[1]


async def _patch(request: Request) -> Response:
    patch = await _listed_patch(request)
    if patch is None or patch.id != request.path_params["patch"]:
        raise refusal(request, 409, Say.CHANGED_SINCE_LISTED)
    return Response(await trio.to_thread.run_sync(patch.for_applying), media_type="application/octet-stream")


async def _lines(request: Request) -> Response:
    if not re.fullmatch("[0-9]{1,9}", start := request.query_params.get("from") or "0"):
        raise HTTPException(400, "`from` must be the number of lines to skip.")
    patch = await _listed_patch(request)
    if patch is None or (part := patch.parts.get(request.path_params["file"])) is None:
        raise refusal(request, 409, Say.CHANGED_SINCE_LISTED)
    return json_response(await page_of(part, int(start), context_of(request).highlighter))


def _command_for(body: _Action) -> str:
    if body.action in ("undo", "redo"):
        if not body.turn:
            raise HTTPException(400, "Give the `turn` to undo or redo.")
        return f"/{body.action} ~{body.turn}"
    if body.action != "commit":
        return f"/{body.action}"
    if not (body.all or body.state):
        raise HTTPException(400, "Give the `state` that the changes were listed with, or set `all`.")
    command = "/commit all" if body.all else f"/commit ~{body.state}"
    return f"{command} -- {body.message}" if body.message.strip() else command


async def _act(request: Request) -> Response:
    """It is a press like any other: it joins the chat's queue, and the chat gets the reply."""
    body = await read_json(request, _Action)
    context, chat, command = context_of(request), chat_of(request), _command_for(body)
    if not context.transcript.turns.has_open_press(key_of(chat.id), command):
        label = Say[body.action.upper()].text(language_of(request))
        context.forwarder.button_pressed(chat.id, command, Button(label, command))
    return json_response({})


ROUTES: list[BaseRoute] = [
    Route("/api/chats/{chat}/changes", _list),
    Route("/api/chats/{chat}/changes", _act, methods=["POST"]),
    Route("/api/chats/{chat}/changes/{patch}", _patch),
    Route("/api/chats/{chat}/changes/{patch}/{file}", _lines),
]
