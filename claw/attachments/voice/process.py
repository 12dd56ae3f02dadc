"""The actor that owns the speech worker: a child process that runs only while voice notes come.

The worker holds the model, which takes ten times claw's own memory, and it parses untrusted files. It runs
under a supervisor, which ends it if claw dies.
"""

import re
import sys
from collections.abc import Callable, Mapping
from typing import NoReturn

import msgspec
import trio
from msgspec import Struct

from claw.attachments.voice import models, wire
from claw.attachments.voice.failures import VoiceError
from claw.attachments.voice.install import install_command
from claw.attachments.voice.wire import Problem
from claw.core.files import Refusal
from claw.core.mailbox import Mailbox, MailboxClosed, Reply
from claw.system.process import Child, StartError, open_child
from claw.texts.voice import VoiceCauses

# All in seconds
IDLE_AFTER = 120.0
DECODE_TIMEOUT = 120.0  # with the worker's start
DOWNLOAD_TIMEOUT = 3600.0
LOAD_TIMEOUT = 600.0  # a model in a folder may have to be converted
LISTEN_TIMEOUT = 120.0  # and this much more for each second of sound:
LISTEN_FACTOR = 3.0

MAX_REPORT = 2**20  # bytes

# -P keeps the current folder, which is the agent's, out of its import path.
WORKER = (sys.executable, "-P", "-m", "claw.attachments.voice.worker")
# What Python and a download need. The worker gets none of claw's secrets, and no agent's key.
_INHERITED = re.compile(
    r"PATH|HOME|TMPDIR|LANG|LC_\w+|PYTHON\w+|(DY)?LD_LIBRARY_PATH|XDG_CACHE_HOME|OMP_NUM_THREADS"
    r"|HF_\w+|SSL_CERT_(FILE|DIR)|REQUESTS_CA_BUNDLE|(?i:(https?|all|no)_proxy)"
)
# Xet, the hub's own transfer protocol, bypasses mirrors. Plain HTTPS works everywhere.
_DEFAULTS = {"HF_HUB_DISABLE_XET": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}

_REPORTS: msgspec.json.Decoder[wire.Report] = msgspec.json.Decoder(wire.Report)


class _Note(Struct, frozen=True):
    """One request for the worker, and where its text goes."""

    request: wire.Request
    reply: Reply[str]


class WorkerProcess:
    """Passes requests to the worker, one at a time and in order. `serve` runs it."""

    def __init__(self, environ: Mapping[str, str], max_waiting: int) -> None:
        self._environ = _DEFAULTS | {name: environ[name] for name in environ if _INHERITED.fullmatch(name)}
        self._mailbox = Mailbox[_Note](max_waiting)
        self._is_downloading = False
        self._untold: dict[object, Callable[[], None]] = {}  # the callers who have not heard of a download

    async def ask(self, request: wire.Request, on_download: Callable[[], None]) -> str:
        """The worker's text, or `VoiceError`. Cancelling it kills the worker, if that is at this request."""
        self._untold[caller := object()] = on_download
        try:
            self._tell_of_download()
            return await self._mailbox.ask(lambda reply: _Note(request, reply))
        except MailboxClosed:
            raise VoiceError(VoiceCauses.CRASHED) from None
        finally:
            self._untold.pop(caller, None)

    async def serve(self) -> NoReturn:
        with self._mailbox:
            note: _Note | None = None
            while True:
                note = note or await self._next_note()
                note = await self._run_worker(note) if note.reply.is_open else None

    async def _next_note(self) -> _Note:
        return await anext(aiter(self._mailbox))

    async def _run_worker(self, first: _Note) -> _Note | None:
        """Run one worker until it is idle or unusable. Return a note that came too late for it."""
        try:
            async with (
                open_child(WORKER, self._environ, cwd="/") as child,
                trio.open_nursery() as nursery,
            ):
                nursery.start_soon(child.drain_errors)
                try:
                    return await self._serve_with(child, first)
                finally:
                    child.kill()  # it has nothing to save
                    nursery.cancel_scope.cancel()
        except StartError:
            first.reply.fail(VoiceError(VoiceCauses.CRASHED))
        return None

    async def _serve_with(self, child: Child, first: _Note) -> _Note | None:
        note = first
        try:
            while not note.reply.is_open or await self._answer(child, note):
                with trio.move_on_after(IDLE_AFTER) as idle:
                    note = await self._next_note()
                if idle.cancelled_caught:
                    break
        except trio.BrokenResourceError:  # it had gone before it got the note
            if note is not first:
                return note
            note.reply.fail(VoiceError(VoiceCauses.CRASHED))
        return None

    async def _answer(self, child: Child, note: _Note) -> bool:
        """Return whether the worker can take another note."""
        await child.stdin.send_all(msgspec.json.encode(note.request) + b"\n")  # it fits in the empty pipe
        with note.reply.while_wanted():
            try:
                outcome = await self._follow(child)
            except VoiceError as error:
                note.reply.fail(error)
                return False
            if isinstance(outcome, wire.Done):
                note.reply.send(outcome.text)
                return True
            note.reply.fail(await trio.to_thread.run_sync(_explained, outcome.problem))
            # After any other problem, only a new process sees what the user installs to cure it.
            return outcome.problem in (Problem.NOT_SOUND, Problem.TOO_LONG)
        return False

    async def _follow(self, child: Child) -> wire.Done | wire.Failed:
        """Read the worker's reports up to the last. Each step gets a time limit of its own."""
        received = bytearray()
        try:
            with trio.fail_after(DECODE_TIMEOUT) as limit:
                while isinstance(report := await _read(child, received), wire.Loading | wire.Listening):
                    limit.relative_deadline = _time_for(report)
                    self._is_downloading = report == wire.Loading(downloads=True)
                    self._tell_of_download()
                return report
        except trio.TooSlowError:
            cause = VoiceCauses.NO_DOWNLOAD if self._is_downloading else VoiceCauses.TOO_SLOW
            raise VoiceError(cause) from None
        except (msgspec.DecodeError, UnicodeError):
            raise VoiceError(VoiceCauses.CRASHED) from None
        finally:
            self._is_downloading = False

    def _tell_of_download(self) -> None:
        """The notes in the line wait for it too."""
        while self._is_downloading and self._untold:
            self._untold.popitem()[1]()


async def _read(child: Child, received: bytearray) -> wire.Report:
    while (end := received.find(b"\n")) < 0:
        if len(received) > MAX_REPORT or not (chunk := await child.stdout.receive_some()):
            raise VoiceError(VoiceCauses.CRASHED)
        received += chunk
    line, received[: end + 1] = received[:end], b""
    return _REPORTS.decode(line)


def _time_for(step: wire.Loading | wire.Listening) -> float:
    if isinstance(step, wire.Listening):
        return LISTEN_TIMEOUT + LISTEN_FACTOR * step.seconds
    return DOWNLOAD_TIMEOUT if step.downloads else LOAD_TIMEOUT


def _explained(problem: Problem) -> VoiceError:
    """It reads the disk to find the command."""
    cause = getattr(VoiceCauses, problem.name)
    match problem:
        case Problem.NOT_INSTALLED:
            return VoiceError(cause, Refusal.NO_TRANSCRIBER, command=install_command())
        case Problem.TOO_LONG:
            return VoiceError(cause, Refusal.VOICE_TOO_LONG, minutes=wire.MAX_MINUTES)
        case _:
            return VoiceError(cause, cache=models.cache_folder(), python=sys.executable)
