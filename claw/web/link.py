"""The web chat as a `Link`: its connection is the HTTP server, and sending adds to the transcript."""

import socket
from functools import partial
from pathlib import Path
from typing import NoReturn

import trio
from msgspec.structs import replace
from starlette.routing import Router

from claw.attachments.file_store import read_chunks
from claw.core.files import Download
from claw.core.inbound import Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import Abilities, Port, SendRefused
from claw.core.outbound import Ended, File, Outbound, Progress, Question, Settled, Text, Typing
from claw.web.context import WebContext
from claw.web.forwarder import message_of
from claw.web.guard import Guard
from claw.web.routes import ROUTES
from claw.web.server import serve_http


class WebLink:
    """The web chat's `Link`. While the store fails a send waits, since the store is where it goes."""

    abilities = Abilities(
        preview_every=0.03,
        shows_place=True,
        buttons=True,
        takes_any_length=True,
        shows_columns=True,
        groups_replies=True,
    )

    def __init__(self, context: WebContext, listener: socket.socket | None) -> None:
        """Without a listener nobody can open the page, but what is sent is stored for it."""
        self._context = context
        self._listener = listener  # outlives each server, so that a restart cannot lose the port
        self._on_this_listener = trio.CancelScope()
        self.download: Download = context.files.download

    async def serve(self, port: Port) -> NoReturn:
        context = self._context
        async with trio.open_nursery() as nursery:
            nursery.start_soon(context.forwarder.serve, port)
            nursery.start_soon(context.files.sweep_hourly)
            nursery.start_soon(context.highlighter.serve)
            nursery.start_soon(context.shown_patches.forget_when_idle)
            nursery.start_soon(context.transcript.turns.saver.serve)
            await nursery.start(context.setup.serve)
            port.connected()
            while True:
                with trio.CancelScope() as self._on_this_listener:
                    if self._listener is None:
                        await trio.sleep_forever()
                    await serve_http(Guard(context, Router(ROUTES, redirect_slashes=False)), self._listener)

    def move_to(self, listener: socket.socket) -> None:
        """Serve on this one from now on, and drop the connections of the last."""
        self._listener = listener
        self._on_this_listener.cancel()

    def split(self, markdown: str) -> list[str]:
        return [markdown]

    async def send(self, chat: ChatKey, item: Outbound) -> None:
        transcript, retry = self._context.transcript, self._context.store.retry
        match item:
            case Text():
                await transcript.add_text(chat, item)
            case File():
                await self._send_file(chat, item)
            case Question():
                await transcript.add_question(chat, item)
            case Settled():
                await retry(partial(transcript.questions.settle, chat, item))
            case Progress():
                await transcript.turns.show_progress(chat, item)
            case Typing():
                await retry(partial(transcript.turns.show_slow_presses, chat))
            case Ended():
                await transcript.turns.end(chat, item)
        if not isinstance(item, Progress):
            await retry(partial(transcript.edits.close_failed, chat))
            await retry(partial(transcript.turns.close_ended_presses, chat))
            await retry(transcript.turns.follow_triggered)
            scene = item.scene if isinstance(item, Text) else None
            await retry(partial(transcript.turns.speakers.item_sent, chat, scene))

    async def fetch_copy(self, chat: ChatKey, ref: MessageRef, source: str) -> Message | None:
        """The transcript is this link's copy, as `KeepsCopies` means it."""
        await trio.lowlevel.checkpoint()
        entry = self._context.transcript.entries.latest_version(chat, source)
        return replace(message_of(entry), ref=ref) if entry else None

    async def _send_file(self, chat: ChatKey, item: File) -> None:
        context = self._context
        try:
            async with read_chunks(Path(item.path)) as chunks:
                file = await context.files.add(chat.peer, item.name, chunks)
        except OSError as error:  # waiting for room would hold up every reply behind it
            raise SendRefused(error.errno or 0) from error
        is_shown = False
        try:
            is_shown = await context.transcript.add_file(chat, item, file)
        finally:
            if not is_shown:
                await context.files.delete(chat.peer, file.id)
