"""The web chat as a `Link`: its connection is the HTTP server."""

import socket
from pathlib import Path
from typing import NoReturn, cast

import trio
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.config import Config, Sockets
from hypercorn.trio.run import worker_serve
from hypercorn.typing import ASGIFramework
from starlette.routing import Router

from claw.core.files import Download
from claw.core.keys import ChatKey
from claw.core.link import Abilities, LinkDown, Port, SendLater, SendRefused
from claw.core.outbound import Ended, File, Outbound, Progress, Question, Settled, Text
from claw.store.database import StoreError
from claw.web.guard import Guard
from claw.web.one_way import bound_sockets
from claw.web.routes import ROUTES
from claw.web.shelf import reading
from claw.web.site import Site


class WebLink:
    abilities = Abilities(preview_every=0.03, shows_place=True, buttons=True)

    def __init__(self, site: Site, listener: socket.socket) -> None:
        self._site = site
        self._listener = listener  # outlives each server, so that a restart cannot lose the port
        self.download: Download = site.shelf.download

    async def serve(self, port: Port) -> NoReturn:
        config = Config()
        config.errorlog = None  # its lines could quote a request
        config.include_server_header = False
        config.graceful_timeout = 0
        config.websocket_max_message_size = 1024  # the page sends nothing that way
        bound_sockets()
        app = ASGIWrapper(cast(ASGIFramework, Guard(self._site, Router(ROUTES, redirect_slashes=False))))
        with self._listener.dup() as listener:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._site.intake.serve, port)
                nursery.start_soon(self._site.shelf.keep_tidy)
                port.connected()
                await worker_serve(app, config, sockets=Sockets([], [listener], []))
                nursery.cancel_scope.cancel()
        raise LinkDown("The web server ended.")

    def split(self, markdown: str) -> list[str]:
        return [markdown]

    async def send(self, chat: ChatKey, item: Outbound) -> None:
        transcript = self._site.transcript
        try:
            match item:
                case Text():
                    await transcript.add_text(chat, item)
                case File():
                    await self._send_file(chat, item)
                case Question():
                    await transcript.ask(chat, item)
                case Settled():
                    transcript.settle(chat, item)
                case Progress():
                    await transcript.show(chat, item)
                case Ended():
                    transcript.end(chat, item)
            if not isinstance(item, Progress):
                transcript.floors.note(chat, item.scene if isinstance(item, Text) else None)
        except StoreError as error:
            raise SendLater from error

    async def _send_file(self, chat: ChatKey, item: File) -> None:
        shelf, shown = self._site.shelf, False
        try:
            async with reading(Path(item.path)) as chunks:
                file = await shelf.put(chat.peer, item.name, chunks)
        except OSError as error:  # waiting for room would hold up every reply behind it
            raise SendRefused(error.errno or 0) from error
        try:
            shown = self._site.transcript.add_file(chat, item, file)
        finally:
            if not shown:
                shelf.path(chat.peer, file.id).unlink(missing_ok=True)
