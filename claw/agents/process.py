"""An agent's process: started without claw's secrets, and stopped with all that it started (POSIX)."""

import errno
import os
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from subprocess import DEVNULL, PIPE

import psutil
import trio

from claw.core.errors import ungrouped
from claw.core.turns import AgentError, Failure

GRACE = 0.6  # seconds for each of the three steps of a stop
WITHHELD_PREFIXES = ("CLAW_", "WATCHDOG_")
WITHHELD = ("DM_APP_KEY", "NOTIFY_SOCKET")


def without_secrets(environ: Mapping[str, str]) -> dict[str, str]:
    """An agent hands its environment on to the commands that it runs."""
    return {k: v for k, v in environ.items() if not k.startswith(WITHHELD_PREFIXES) and k not in WITHHELD}


class Child:
    """A running process that leads a session of its own."""

    def __init__(self, process: trio.Process) -> None:
        assert process.stdout and process.stderr
        self._process = process
        self._descendants: set[psutil.Process] = set()
        self.stdout = process.stdout
        self.stderr = process.stderr

    @property
    def stdin(self) -> trio.abc.SendStream:
        assert self._process.stdin
        return self._process.stdin

    async def wait(self) -> int:
        return await self._process.wait()

    def kill(self) -> None:
        """Force it to end, with every descendant that is known."""
        self._note_descendants()
        self._signal_group(signal.SIGKILL)
        for descendant in self._descendants:
            with suppress(psutil.Error):
                descendant.kill()

    async def _drain_stderr(self) -> None:
        """An unread pipe would freeze the agent. What it says may quote a prompt, so none of it is kept."""
        async for _ in self.stderr:
            pass

    async def _stop(self, *, heeds_eof: bool) -> None:
        """Ask before forcing: only the agent knows all of its commands."""
        self._note_descendants()
        if self._process.stdin:
            await self.stdin.aclose()
        if not (heeds_eof and await self._exits_in_time()):
            self._note_descendants()
            self._signal_group(signal.SIGTERM)
            await self._exits_in_time()
        self.kill()  # even after a clean exit, since children may outlast their parent
        await self._exits_in_time()
        await self.stdout.aclose()
        await self.stderr.aclose()

    async def _exits_in_time(self) -> bool:
        with trio.move_on_after(GRACE):
            await self.wait()
        return self._process.returncode is not None

    def _note_descendants(self) -> None:
        """Commands run outside the agent's group, and nothing leads to them once the agent is dead."""
        if self._process.returncode is None:
            with suppress(psutil.Error):
                self._descendants.update(psutil.Process(self._process.pid).children(recursive=True))

    def _signal_group(self, signum: signal.Signals) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signum)


@asynccontextmanager
async def open_child(
    argv: Sequence[str], environ: Mapping[str, str], *, cwd: str, resident: bool = True, fed: bool = True
) -> AsyncIterator[Child]:
    """Run `argv`, or raise `AgentError`. However the block ends, the process is gone two seconds later.

    A `resident` is first asked to stop by the end of its stdin, and its stderr is discarded; of any other,
    the caller must read stderr. Unless it is `fed`, its stdin is the null device.
    """
    env, stdin = without_secrets(environ), PIPE if fed else DEVNULL
    try:
        process = await trio.lowlevel.open_process(
            argv, stdin=stdin, stdout=PIPE, stderr=PIPE, env=env, cwd=cwd, start_new_session=True
        )
    except OSError as error:
        if error.errno == errno.E2BIG:
            raise AgentError(Failure.ARGUMENT_TOO_LONG, "stdin_template") from error
        raise AgentError(Failure.CANNOT_START, error.strerror or "") from error
    except ValueError as error:
        raise AgentError(Failure.CANNOT_START, "args or env holds a character that is not allowed") from error
    child = Child(process)
    try:
        with ungrouped(AgentError):
            async with trio.open_nursery() as nursery:
                if resident:
                    nursery.start_soon(child._drain_stderr)
                yield child
                nursery.cancel_scope.cancel()
    finally:
        with trio.CancelScope(shield=True):
            await child._stop(heeds_eof=resident)
