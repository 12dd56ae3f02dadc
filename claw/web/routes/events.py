"""The socket that keeps a page up to date, and claw's health."""

from contextlib import suppress
from itertools import count

import trio
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from claw.chat.commands.table import COMMANDS
from claw.web.audience import MAX_LISTENERS, Listener, encode_event
from claw.web.site import Site, json_response, site_of

LOOK_EVERY = 2.0  # seconds between looks at health, and at whether the secret still holds
LOOKS_PER_PING = 10


async def _health(request: Request) -> Response:
    return json_response(site_of(request).health())


async def _events(socket: WebSocket) -> None:
    site = site_of(socket)
    if site.transcript.audience.full:
        raise HTTPException(429, f"{MAX_LISTENERS} pages are open, which is the limit. Close one.")
    with site.transcript.audience.join() as listener:
        listener.offer(_hello(site))  # with no checkpoint since joining, so that no event is missed
        health = site.health()
        await socket.accept("claw" if "claw" in socket.scope["subprotocols"] else None)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(_forward, listener, socket)
            nursery.start_soon(_watch, listener, socket, health)
            while (await socket.receive())["type"] != "websocket.disconnect":
                pass
            nursery.cancel_scope.cancel()


async def _forward(listener: Listener, socket: WebSocket) -> None:
    with suppress(WebSocketDisconnect):
        while True:
            event = await listener.next_event()
            if not site_of(socket).admits(socket):
                break
            await socket.send_text(event)
    listener.scope.cancel()


async def _watch(listener: Listener, socket: WebSocket, told: object) -> None:
    site = site_of(socket)
    for look in count(1):
        await trio.sleep(LOOK_EVERY)
        if not site.admits(socket):
            listener.scope.cancel()
        elif (health := site.health()) != told:
            listener.offer(encode_event("health", health=(told := health)))
        if look % LOOKS_PER_PING == 0:
            listener.offer(encode_event("ping"))


def _hello(site: Site) -> str:
    commands = [
        {
            "name": name,
            "argument": row.argument and {"en": row.argument.text("en"), "zh": row.argument.text("zh")},
            "about": {"en": row.about.text("en"), "zh": row.about.text("zh")},
        }
        for name, row in COMMANDS.items()
    ]
    return encode_event(
        "hello",
        chats=site.transcript.chats(),
        live=list(site.transcript.live.values()),
        floors=list(site.transcript.floors.speeches.values()),
        health=site.health(),
        commands=commands,
        lang=site.settings.lang,
        banner=site.settings.web.banner or None,
    )


ROUTES: list[BaseRoute] = [Route("/api/health", _health), WebSocketRoute("/api/events", _events)]
