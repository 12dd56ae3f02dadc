"""Child processes: started without claw's secrets, and stopped with all that they started (POSIX)."""

import errno
import marshal
import os
import select
import signal
import socket
import sys
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from subprocess import DEVNULL, PIPE

import trio

from claw.system import supervisor
from claw.system.process_tree import TREE_VARIABLE, ProcessTree, Scan, signal_branches

GRACE = 0.6  # seconds for a process to exit when its stdin ends, and again on SIGTERM
SUPERVISOR_WAIT = 0.6  # seconds for the supervisor to end the rest
CLOSE_WAIT = 2.0  # seconds that all of closing a child may take
SWEEPS = 5  # where claw must do that itself; a process may start another between being found and killed
SWEEP_EVERY = 0.02  # seconds
PYTHON_NEEDS = ("PYTHONHOME", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")  # the supervisor gets no other variable
KEPT_ERRORS = 4096  # bytes at the end of a server's stderr
KEPT_HOSTS = 16
WITHHELD_PREFIXES = ("CLAW_", "WATCHDOG_")
WITHHELD = ("DM_APP_KEY", "NOTIFY_SOCKET")


class StartError(Exception):
    """A process could not be started. `reason` is a short phrase that quotes no argument or variable."""

    def __init__(self, reason: str, *, too_long: bool = False) -> None:
        super().__init__(reason)
        self.reason = reason
        self.too_long = too_long  # the arguments and variables are more than the system takes


def without_secrets(environ: Mapping[str, str]) -> dict[str, str]:
    """Leave out claw's own variables. An agent hands its environment on to the commands that it runs."""
    return {k: v for k, v in environ.items() if not k.startswith(WITHHELD_PREFIXES) and k not in WITHHELD}


class _SupervisorSocket:
    """claw's end of the socket to a supervisor, whose module describes what is said on it."""

    def __init__(self, ours: socket.socket) -> None:
        self._socket = ours
        self._stream = trio.SocketStream(trio.socket.from_stdlib_socket(ours))
        self._waiting = trio.Lock()
        self._status: int | None = None
        self.is_lost = False  # the supervisor was killed first, so the program counts as killed, and must be

    async def start(self, environ: Mapping[str, str]) -> tuple[bool, int]:
        """Return whether it adopts orphans, and the program's pid. Raises `OSError` or `ValueError`."""
        encoded = {os.fsencode(name): os.fsencode(value) for name, value in environ.items()}
        with suppress(trio.BrokenResourceError):  # it has gone, which reading shows
            await self._stream.send_all(marshal.dumps(encoded))
        numbers: list[int] = []
        while len(numbers) < 2:
            await trio.lowlevel.wait_readable(self._socket)
            if (number := self._receive()) is None:
                raise OSError(0, "claw's supervisor process did not start")
            numbers.append(number)
        adopts, pid = numbers
        if pid == -errno.EINVAL:
            raise ValueError("not a valid environment")
        if pid < 0:
            raise OSError(-pid, os.strerror(-pid))
        return bool(adopts), pid

    @property
    def status(self) -> int | None:
        """The program's exit status, or None while it runs."""
        if self._status is None:
            with suppress(BlockingIOError):
                number = self._receive()
                self.is_lost = number is None
                self._status = -signal.SIGKILL if number is None else number
        return self._status

    async def wait(self) -> int:
        async with self._waiting:
            while (status := self.status) is None:
                await trio.lowlevel.wait_readable(self._socket)
        return status

    def end_all(self) -> None:
        """Have the supervisor end every process, and then exit."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def _receive(self) -> int | None:
        """The next number, or None if the supervisor has gone."""
        with suppress(ConnectionError):
            if data := self._socket.recv(supervisor.NUMBER_SIZE):
                return int.from_bytes(data, signed=True)
        return None


class Child:
    """A running program that leads a session of its own, under a supervisor that keeps its descendants."""

    def __init__(
        self, process: trio.Process, control: _SupervisorSocket, pid: int, tree: ProcessTree, *, server: bool
    ) -> None:
        assert process.stdout
        self._process = process  # the supervisor, whose pipes the program has taken over
        self._control = control
        self._pid = pid
        self._errors = b""
        self._reading_errors = trio.Lock()
        self.stdout = process.stdout
        self.tree = tree
        self._is_server = server
        self._is_under_bubblewrap = False
        self._has_died: bool | None = None  # settled when it is closed
        self.on_closed: Callable[[Scan, Scan], None] | None = None  # gets the scans from before and after
        self.blocked_hosts = deque[str](maxlen=KEPT_HOSTS)  # that its sandbox's proxy refused
        self.is_closing = False
        self.closed = trio.Event()

    @property
    def has_died(self) -> bool:
        """Whether it ended before claw closed it: a server in any way, and another program by a signal."""
        if self._has_died is not None:
            return self._has_died
        status = self._control.status
        return status is not None and (self._is_server or self._of_program(status) < 0)

    def note_bubblewrap(self, *, has_init: bool) -> None:
        """The program runs under bubblewrap, and with `has_init` in a process namespace of its own."""
        self._is_under_bubblewrap, self.tree.has_init = True, has_init

    def _of_program(self, status: int) -> int:
        """Like a shell, bubblewrap reports a signal as its number plus 128."""
        return 128 - status if self._is_under_bubblewrap and 128 < status < 128 + signal.NSIG else status

    @property
    def stdin(self) -> trio.abc.SendStream:
        assert self._process.stdin
        return self._process.stdin

    @property
    def stderr(self) -> trio.abc.ReceiveStream:
        assert self._process.stderr
        return self._process.stderr

    async def wait(self) -> int:
        """Wait for the program itself. What it started may run on until the child is closed."""
        return self._of_program(await self._control.wait())

    async def drain_output(self) -> None:
        """Read stdout until it closes, and keep none of it."""
        async for _ in self.stdout:
            pass

    async def drain_errors(self) -> None:
        """Read stderr until it closes, and keep only its end."""
        async with self._reading_errors:
            async for chunk in self.stderr:
                self._errors = (self._errors + chunk)[-KEPT_ERRORS:]

    async def last_errors(self) -> str:
        """The end of stderr, for a process that is exiting. It may quote a prompt, so never log it."""
        with trio.move_on_after(GRACE):
            await self.drain_errors()
        return self._errors.decode(errors="replace")

    def kill(self) -> None:
        """Force it to end, with all its descendants."""
        self._signal_group(signal.SIGKILL)
        self._control.end_all()

    async def _stop(self) -> None:
        """Ask before forcing, so that an agent can save its threads."""
        self.is_closing = True
        before = await self.tree.scan() if self.on_closed else Scan()
        self._has_died = self.has_died or (self._is_server and self._has_closed_stdout())
        if self._process.stdin:
            await self.stdin.aclose()
        if not (self._is_server and await self._exits_in_time()):
            self._signal_group(signal.SIGTERM)
            await self._exits_in_time()
        self.kill()  # even after a clean exit, since children may outlast their parent
        with trio.move_on_after(SUPERVISOR_WAIT):
            await self._process.wait()
        after = await self._sweep()
        if self.on_closed:
            self.on_closed(before, after)
        self.closed.set()

    def _has_closed_stdout(self) -> bool:
        """A dying process closes its pipes a moment before it is seen to exit."""
        assert isinstance(self.stdout, trio.lowlevel.FdStream)
        pipe = select.poll()
        pipe.register(self.stdout.fileno(), select.POLLIN)
        return any(events & select.POLLHUP for _, events in pipe.poll(0))

    async def _sweep(self) -> Scan:
        """Kill what is left by a supervisor that could not adopt, or was killed. Return what survives."""
        scan = await self.tree.scan()
        for _ in range(SWEEPS):
            if not scan.branches:
                break
            await signal_branches(scan.branches, signal.SIGKILL)
            await trio.sleep(SWEEP_EVERY)
            scan = await self.tree.scan()
        return scan

    async def _exits_in_time(self) -> bool:
        with trio.move_on_after(GRACE):
            await self.wait()
        return self._control.status is not None

    def _signal_group(self, signum: signal.Signals) -> None:
        if self._control.status is None or self._control.is_lost:  # or its pid may be another's by now
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._pid, signum)


@asynccontextmanager
async def open_child(
    argv: Sequence[str],
    environ: Mapping[str, str],
    *,
    cwd: str,
    server: bool = True,
    pipe_stdin: bool = True,
    pass_fds: Sequence[int] = (),
) -> AsyncIterator[Child]:
    """Run `argv`, whose program is a path, or raise `StartError`.

    However the block ends, the process and all that it started are gone two seconds later.
    A `server` reads requests until its stdin ends, so that is how it is first asked to stop. The caller must
    read or drain stderr, or a full pipe will freeze the process.
    Without `pipe_stdin`, stdin is the null device. The program also inherits `pass_fds`.
    """
    async with AsyncExitStack() as stack:
        try:
            child = await _start(stack, argv, environ, cwd, pass_fds, server=server, pipe_stdin=pipe_stdin)
        except OSError as error:
            raise StartError(error.strerror or "", too_long=error.errno == errno.E2BIG) from error
        except ValueError as error:
            raise StartError("args or env holds a character that is not allowed") from error
        try:
            yield child
        finally:
            with trio.CancelScope(shield=True):
                await child._stop()


async def _start(
    stack: AsyncExitStack,
    argv: Sequence[str],
    environ: Mapping[str, str],
    cwd: str,
    pass_fds: Sequence[int],
    *,
    server: bool,
    pipe_stdin: bool,
) -> Child:
    """Start a supervisor, and the program under it. Closing the stack closes the supervisor."""
    ours, theirs = socket.socketpair()
    stack.enter_context(ours)
    with theirs:
        process = await trio.lowlevel.open_process(
            [sys.executable, "-SPXutf8", supervisor.__file__, str(theirs.fileno()), *argv],
            stdin=PIPE if pipe_stdin else DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
            pass_fds=[theirs.fileno(), *pass_fds],
            env={name: os.environ[name] for name in PYTHON_NEEDS if name in os.environ},
            cwd=cwd,
            start_new_session=True,
        )
    control, mark = _SupervisorSocket(ours), os.urandom(16).hex()
    stack.push_async_callback(_close, process, control)
    adopts, pid = await control.start(without_secrets(environ) | {TREE_VARIABLE: mark})
    assert isinstance(process.stdout, trio.lowlevel.FdStream)
    output = f"pipe:[{os.fstat(process.stdout.fileno()).st_ino}]"
    tree = ProcessTree(process, pid, mark=mark, adopts=adopts, output=output)
    return Child(process, control, pid, tree, server=server)


async def _close(process: trio.Process, control: _SupervisorSocket) -> None:
    """Let go of a supervisor. It is killed only if it is stuck, since it may still be ending processes."""
    with trio.CancelScope(shield=True):
        control.end_all()
        with trio.move_on_after(SUPERVISOR_WAIT):
            await process.wait()
        process.kill()
        await control.wait()  # so that nobody reads the socket once it is closed
        await process.wait()
        for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
            await pipe.aclose()
