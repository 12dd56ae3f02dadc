"""A plain command under a policy, with no model."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path

import trio

from claw.core.access import SandboxPolicy
from claw.system.process import CLOSE_WAIT, Child, open_child
from claw.system.sandbox.bubblewrap import open_sandboxed, sandbox_of


async def run_command(
    policy: SandboxPolicy | None,
    argv: Sequence[str],
    environ: Mapping[str, str],
    folder: Path,
    on_output: Callable[[bytes], None],
    on_errors: Callable[[bytes], None],
    on_blocked: Callable[[str], None] = lambda _: None,
) -> int:
    """Return its exit status, which is negative for a signal. Raises `StartError`.

    `argv` starts with a path. It has no input, and all that it started is ended when it exits or this is
    cancelled. `on_blocked` is told at the end of each host that it was refused.
    """

    async def pass_on(stream: trio.abc.ReceiveStream, take: Callable[[bytes], None]) -> None:
        async for chunk in stream:
            take(bytes(chunk))

    async with await _opening(policy, argv, environ, str(folder)) as child, trio.open_nursery() as nursery:
        nursery.start_soon(pass_on, child.stdout, on_output)
        nursery.start_soon(pass_on, child.stderr, on_errors)
        status = await child.wait()
        child.kill()
        nursery.cancel_scope.relative_deadline = CLOSE_WAIT
    for host in dict.fromkeys(child.blocked_hosts):
        on_blocked(host)
    return status


async def _opening(
    policy: SandboxPolicy | None, argv: Sequence[str], environ: Mapping[str, str], cwd: str
) -> AbstractAsyncContextManager[Child]:
    if policy is None:
        return open_child(argv, environ, cwd=cwd, server=False, pipe_stdin=False)
    sandbox = await trio.to_thread.run_sync(sandbox_of, policy, None, environ)
    return open_sandboxed(sandbox, argv, environ, cwd=cwd, server=False, pipe_stdin=False)
