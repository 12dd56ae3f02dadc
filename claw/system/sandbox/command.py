"""A plain command under a policy, with no model."""

import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from inspect import isawaitable
from pathlib import Path

import trio

from claw.core.access import SandboxPolicy
from claw.system.process import CLOSE_WAIT, Child, open_child
from claw.system.sandbox.bubblewrap import open_sandboxed, sandbox_of

Take = Callable[[bytes], Awaitable[None] | None]  # one that waits holds the command back


async def run_command(
    policy: SandboxPolicy | None,
    argv: Sequence[str],
    environ: Mapping[str, str],
    folder: Path,
    on_output: Take,
    on_errors: Take,
    on_blocked: Callable[[str], None] = lambda _: None,
    *,
    read_input: Callable[[], Awaitable[bytes]] | None = None,
) -> int:
    """Return its exit status, which is negative for a signal. Raises `StartError`.

    `argv` starts with a path. Its input is what `read_input` gives until that gives nothing. All that it
    started is ended when it exits or this is cancelled. `on_blocked` is told at the end, even after a
    cancellation, of each host that it was refused.
    """
    opening = await _opening(policy, argv, environ, str(folder), pipe_stdin=read_input is not None)
    async with opening as child:
        try:
            async with trio.open_nursery() as nursery:
                if read_input:
                    nursery.start_soon(_feed, child, read_input)
                status = await _pass_output_on(child, on_output, on_errors)
                nursery.cancel_scope.cancel()
        finally:
            for host in child.blocked_hosts:
                on_blocked(host)
    return status


async def _opening(
    policy: SandboxPolicy | None,
    argv: Sequence[str],
    environ: Mapping[str, str],
    cwd: str,
    *,
    pipe_stdin: bool,
) -> AbstractAsyncContextManager[Child]:
    if policy is None:
        return open_child(argv, environ, cwd=cwd, server=False, pipe_stdin=pipe_stdin)
    sandbox = await trio.to_thread.run_sync(sandbox_of, policy, None, environ, Path(cwd))
    return open_sandboxed(sandbox, argv, environ, cwd=cwd, server=False, pipe_stdin=pipe_stdin)


async def _feed(child: Child, read_input: Callable[[], Awaitable[bytes]]) -> None:
    with suppress(trio.BrokenResourceError):
        async with child.stdin:
            while chunk := await read_input():
                await child.stdin.send_all(chunk)


async def _pass_output_on(child: Child, on_output: Take, on_errors: Take) -> int:
    """Until the command has exited and its pipes have closed. Return its status."""
    patience, reads = math.inf, dict[trio.abc.ReceiveStream, trio.CancelScope]()

    async def pass_on(stream: trio.abc.ReceiveStream, take: Take) -> None:
        while True:
            chunk = b""
            # Only the read is timed, so a slow taker loses nothing.
            with trio.move_on_after(patience) as reads[stream]:
                chunk = bytes(await stream.receive_some())
            if not chunk:
                return
            if isawaitable(taking := take(chunk)):
                await taking

    async with trio.open_nursery() as nursery:
        nursery.start_soon(pass_on, child.stdout, on_output)
        nursery.start_soon(pass_on, child.stderr, on_errors)
        status = await child.wait()
        child.kill()
        patience = CLOSE_WAIT  # in case something that cannot be ended holds a pipe open
        for read in reads.values():
            read.deadline = trio.current_time() + patience
    return status
