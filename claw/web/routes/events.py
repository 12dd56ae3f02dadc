"""The socket that keeps a page up to date, and claw's health."""

from contextlib import suppress
from itertools import count
from typing import get_args

import trio
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from claw.chat.commands.registry import COMMANDS
from claw.store.database import StoreError
from claw.texts import Language, Phrase
from claw.texts.help import COMMAND_HELP
from claw.web.context import WebContext, context_of, json_response
from claw.web.hosts import why_no_page
from claw.web.live import MAX_PAGES, OpenPage, encode_event
from claw.web.server import EncodedText

CHECK_EVERY = 2.0  # seconds between checks of claw's health, and of whether the secret still holds
CHECKS_PER_PING = 10  # the page reconnects after a long silence
_LANGUAGES: tuple[Language, ...] = get_args(Language)


async def _health(request: Request) -> Response:
    return json_response(context_of(request).health())


async def _events(socket: WebSocket) -> None:
    context = context_of(socket)
    if context.transcript.pages.is_full:
        raise HTTPException(429, f"{MAX_PAGES} pages are open, which is the limit. Close one.")
    context.transcript.turns.follow_triggered()  # so that the end of one that `hello` shows is told too
    with context.transcript.pages.connect() as page:
        health = context.health()
        page.add_event(_hello(context, health))  # no checkpoint since connecting, so no event is missed
        await socket.accept("claw" if "claw" in socket.scope["subprotocols"] else None)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(_send_events, page, socket)
            nursery.start_soon(_watch, page, socket, health)
            while (await socket.receive())["type"] != "websocket.disconnect":
                pass  # the socket is one-way, so a message is dropped
            nursery.cancel_scope.cancel()


def _may_stay(socket: WebSocket) -> bool:
    """Its secret may have been revoked, or its name taken out of `webHosts`."""
    context = context_of(socket)
    return context.is_signed_in(socket) and not why_no_page(socket.headers, context.settings.web)


async def _send_events(page: OpenPage, socket: WebSocket) -> None:
    with suppress(WebSocketDisconnect):
        while True:
            event = await page.next_event()
            if not _may_stay(socket):
                break
            await socket.send_text(EncodedText(event))
    page.disconnect()


async def _watch(page: OpenPage, socket: WebSocket, last_health: object) -> None:
    context = context_of(socket)
    for check in count(1):
        await trio.sleep(CHECK_EVERY)
        with suppress(StoreError):
            context.transcript.turns.follow_triggered()  # one that stays quiet ends without a sign
        if not _may_stay(socket):
            page.disconnect()
        elif (health := context.health()) != last_health:
            page.add_event(encode_event("health", health=(last_health := health)))
        if check % CHECKS_PER_PING == 0:
            page.add_event(encode_event("ping"))


def _hello(context: WebContext, health: object) -> bytes:
    """The first event, with all that a page needs to draw itself."""
    commands = [
        {
            "name": each.name,
            "argument": each.argument and _in_both(each.argument),
            "about": _in_both(each.about),
        }
        for each in COMMAND_HELP.values()
        if each.name in COMMANDS  # the page has no use for /pair
    ]
    return encode_event(
        "hello",
        chats=context.transcript.entries.chats(),
        live=list(context.transcript.turns.live.values()),
        floors=list(context.transcript.turns.speakers.speeches.values()),
        health=health,
        commands=commands,
        lang=context.settings.lang,
        banner=context.settings.web.banner or None,
    )


def _in_both(phrase: Phrase) -> dict[Language, str]:
    return {language: phrase.text(language) for language in _LANGUAGES}


ROUTES: list[BaseRoute] = [Route("/api/health", _health), WebSocketRoute("/api/events", _events)]
