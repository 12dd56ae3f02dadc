"""Colouring the code in answers and diffs, in a worker process that runs only while it is needed.

Many of Pygments' regular expressions take minutes on some input, and hold the GIL meanwhile. So no thread
could run them without stopping every chat. Whatever goes wrong here, the code is shown without colours.
"""

import os
import re
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from html import escape, unescape
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import NoReturn

import msgspec
import trio
from msgspec import Struct

from claw.core.log import log
from claw.core.mailbox import Mailbox, MailboxClosed, Reply
from claw.system.process import without_secrets

MAX_CODE = 25_000  # characters of escaped code in one block; a longer one has no colours
MAX_COLOURED = 600_000  # characters of HTML for one answer, which is some 8,000 lines; later code has none
MAX_WAIT = 5.0  # seconds that one answer waits for its colours
MAX_REMEMBERED = 2_000_000  # characters; each preview asks for its finished blocks again
MAX_LANGUAGES = 24  # that one worker loads, since each takes memory
MAX_WAITING = 64  # blocks, one for each answer; further answers wait for a place
IDLE_AFTER = 30.0  # seconds
STUCK_AFTER = 20.0  # seconds without a reply, although the worker has a much shorter limit of its own

# -P keeps the worker's folder out of its import path.
WORKER = (sys.executable, "-P", str(Path(__file__).with_name("highlighter_worker.py")))
# The renderer escapes every `<` in an answer, so only its own tags can match.
_CODE = re.compile(rf'<pre><code class="language-([^"]{{1,40}}+)">([^<]{{1,{MAX_CODE}}}+)</code>')

Stretches = list[tuple[int, str]]  # of one line: how many characters have which of Pygments' classes


class _Request(Struct, frozen=True):
    """One block of code, still escaped. The reply is what `highlighter_worker` describes."""

    language: str
    code: str
    reply: Reply[str | None]


class Highlighter:
    """The actor that owns the worker. It takes one block at a time, so answers take turns."""

    def __init__(self) -> None:
        self._mailbox = Mailbox[_Request](MAX_WAITING)
        self._remembered: dict[tuple[str, str], str | None] = {}
        self._remembered_size = 0

    async def colour(self, blocks: list[str]) -> list[str]:
        """The blocks of `render_blocks`, with colours in as much of their code as the limits allow."""
        blocks, room = list(blocks), MAX_COLOURED
        with trio.move_on_after(MAX_WAIT), suppress(MailboxClosed):
            for index in [index for index, block in enumerate(blocks) if "language-" in block]:
                start = 0
                while found := _CODE.search(block := blocks[index], start):
                    html = await self._coloured(found[1], found[2])
                    if html is None or (room := room - len(html) - len(found[0])) < 0:
                        return blocks
                    if html:
                        blocks[index] = block[: found.start(2)] + html + block[found.end(2) :]
                    start = found.start(2)
        return blocks

    async def colour_lines(self, file_name: str, blocks: Sequence[Sequence[str]]) -> list[list[Stretches]]:
        """The colours of each line, in blocks from one file. A block that gets none has an empty list."""
        colours: list[list[Stretches]] = []
        with trio.move_on_after(MAX_WAIT), suppress(MailboxClosed):
            for lines in blocks:
                code = "".join(f"{line}\n" for line in lines)
                if (found := await self._coloured(escape(f"file {file_name}"), escape(code))) is None:
                    break
                colours.append(msgspec.json.decode(found or "[]", type=list[Stretches]))
        return colours + [[] for _ in blocks[len(colours) :]]

    async def _coloured(self, language: str, code: str) -> str | None:
        if (language, code) not in self._remembered:
            return await self._mailbox.ask(partial(_Request, language, code))
        await trio.lowlevel.checkpoint()
        return self._remembered.get((language, code), "")

    async def serve(self) -> NoReturn:
        with self._mailbox:
            while True:
                request = await anext(aiter(self._mailbox))
                try:
                    async with _open_worker() as worker:
                        await self._serve_with(worker, request)
                except OSError:
                    log.warning("highlighter could not start")
                    request.reply.send(None)

    async def _serve_with(self, worker: trio.Process, request: _Request) -> None:
        """Return when the worker is idle, broken or has loaded too much."""
        languages: set[str] = set()
        while True:
            try:
                html = await _ask(worker, request) if request.reply.is_open else None
            except (trio.BrokenResourceError, trio.TooSlowError, msgspec.DecodeError):
                log.warning("highlighter failed")
                request.reply.send(None)
                return
            if request.reply.send(html):
                self._remember(request, html)
            languages.add(request.language)
            if len(languages) == MAX_LANGUAGES:
                return
            with trio.move_on_after(IDLE_AFTER) as idle:
                request = await anext(aiter(self._mailbox))
            if idle.cancelled_caught:
                self._forget()
                return

    def _remember(self, request: _Request, html: str | None) -> None:
        if self._remembered_size > MAX_REMEMBERED:
            self._forget()
        self._remembered[request.language, request.code] = html
        self._remembered_size += len(request.code) + len(html or "") + 200  # an entry's own size

    def _forget(self) -> None:
        self._remembered.clear()
        self._remembered_size = 0


@asynccontextmanager
async def _open_worker() -> AsyncIterator[trio.Process]:
    """It starts no process, and exits when its input ends. So it can do without an agent's supervisor."""
    worker = await trio.lowlevel.open_process(
        WORKER,
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,
        env=without_secrets(os.environ),
        start_new_session=True,
    )
    assert worker.stdio
    try:
        yield worker
    finally:
        with trio.CancelScope(shield=True):
            worker.kill()
            await worker.wait()
            await worker.stdio.aclose()


async def _ask(worker: trio.Process, request: _Request) -> str | None:
    assert worker.stdin and worker.stdout
    line = bytearray()
    with trio.fail_after(STUCK_AFTER):
        question = msgspec.json.encode([unescape(request.language), unescape(request.code)])
        await worker.stdin.send_all(question + b"\n")
        while not line.endswith(b"\n") and (chunk := await worker.stdout.receive_some()):
            line += chunk
    html: str | None = msgspec.json.decode(line)
    return html
