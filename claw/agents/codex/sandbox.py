"""Plain commands in Codex's sandbox, with no model and no sign-in, and whether that sandbox works here."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import trio

from claw.agents.codex.permissions import (
    distrusting,
    new_profile_name,
    prepare_profile,
    profile_table,
    settings_beside,
)
from claw.agents.codex.probe import find_codex
from claw.agents.launch import open_agent_process
from claw.core.access import Obstacle, SandboxPolicy
from claw.core.turns import AgentError, Workspace
from claw.system.process import CLOSE_WAIT

MAX_OUTPUT = 2**16  # bytes; the last ones are kept
TRIAL_WAIT = 20.0  # seconds
# What Codex's sandbox says on Linux and on macOS when the system will not make one.
_REFUSED = ("bwrap", "bubblewrap", "namespace", "landlock", "sandbox-exec", "sandbox_apply")


async def run_in_codex_sandbox(
    binary: Path | None,
    environ: Mapping[str, str],
    policy: SandboxPolicy,
    workspace: Workspace,
    argv: Sequence[str],
) -> tuple[int, str]:
    """Run a command in the workspace, under the profile that a turn with this policy would have.

    Return its exit status, and the end of its output and errors together. If the sandbox cannot be made, the
    command never runs and the status is not 0. Raises `AgentError` if Codex is missing or cannot start.
    """
    program, name, output = find_codex(binary, environ), new_profile_name(), bytearray()
    profile = await trio.to_thread.run_sync(prepare_profile, policy, workspace, program, environ)
    settings = {
        "permissions": {name: profile_table(profile)},
        "default_permissions": name,
        **settings_beside(profile),
        **({} if profile.only_hides else distrusting(profile.folder)),
    }
    options = [part for key, value in settings.items() for part in ("-c", f"{key}={_toml(value)}")]
    command = [str(program), "sandbox", *options, "-P", name, "-C", str(profile.folder), "--", *argv]

    async def collect(stream: trio.abc.ReceiveStream) -> None:
        async for chunk in stream:
            output.extend(chunk)
            del output[:-MAX_OUTPUT]

    async with (
        open_agent_process(command, environ, cwd="/", server=False, pipe_stdin=False) as child,
        trio.open_nursery() as nursery,
    ):
        nursery.start_soon(collect, child.stdout)
        nursery.start_soon(collect, child.stderr)
        status = await child.wait()
        child.kill()
        nursery.cancel_scope.relative_deadline = CLOSE_WAIT
    return status, output.decode(errors="replace")


async def find_codex_obstacle(binary: Path | None, environ: Mapping[str, str]) -> Obstacle | None:
    """Why this system does not let Codex make a sandbox, if it does not.

    Any other trouble, such as a missing Codex or a bad config.toml, is None. The turn then keeps its policy,
    and fails with the real cause.
    """
    with tempfile.TemporaryDirectory(prefix="claw-") as scratch, trio.move_on_after(TRIAL_WAIT):
        decoy = Path(scratch).resolve() / "decoy"
        decoy.touch()
        policy, workspace = SandboxPolicy(hidden=(decoy,)), Workspace(decoy.parent, "read-only")
        try:
            status, said = await run_in_codex_sandbox(
                binary, environ, policy, workspace, ["/bin/sh", "-c", ":"]
            )
        except AgentError:
            return None
        if status and any(word in said.lower() for word in _REFUSED):
            return Obstacle.NO_NAMESPACES
    return None


def _toml(value: object) -> str:
    """On one line. JSON writes strings and booleans as TOML does."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
