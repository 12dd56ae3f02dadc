"""Running a command that a person has let out of the sandbox.

Claude Code cannot leave a sandbox that it runs in. So claw runs the command, and has Claude Code run another
in its place, which prints the same output and exits in the same way.
"""

import os
import shlex
import shutil
from collections.abc import Mapping

import trio

from claw.core.turns import TurnRequest
from claw.system.process import StartError
from claw.system.sandbox.command import run_command

DEFAULT_TIMEOUT, MAX_TIMEOUT = 120.0, 600.0  # seconds, as for Claude Code's own commands
MAX_OUTPUT = 24_000  # bytes; the end is kept
_TIMED_OUT, _NOT_STARTED = 124, 126  # the statuses that `timeout` and shells use


async def run_outside(
    arguments: Mapping[str, object], request: TurnRequest, environ: Mapping[str, str]
) -> dict[str, object]:
    """Run the command of a call to the shell tool, and return the arguments of the call that stands in."""
    assert request.policy
    output, status = bytearray(), _TIMED_OUT

    def keep(chunk: bytes) -> None:
        output[:] = (output + chunk)[-MAX_OUTPUT:]

    asked = arguments.get("timeout")
    seconds = (
        min(asked / 1000, MAX_TIMEOUT) if isinstance(asked, int | float) and asked > 0 else DEFAULT_TIMEOUT
    )
    script = f"exec 2>&1; {arguments.get('command')}"  # one pipe keeps output and errors in order
    argv = [shutil.which("bash", path=os.defpath) or "/bin/sh", "-c", script]
    with trio.move_on_after(seconds) as waiting:
        try:
            status = await run_command(
                request.policy.hiding(), argv, environ, request.workspace.folder, keep, keep
            )
        except StartError as error:
            keep(error.reason.encode())
            status = _NOT_STARTED
    if waiting.cancelled_caught:
        keep(f"\nThe command was stopped after {seconds:g} s.".encode())
    text = output.decode(errors="replace").replace("\0", "")
    return {"command": f"printf %s {shlex.quote(text)}; (exit {status if status >= 0 else 128 - status})"}
