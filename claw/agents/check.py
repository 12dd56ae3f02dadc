"""Whether a profile would start: its command and variables, and for a saved one a real start."""

import os
from collections.abc import Mapping

import trio
from msgspec import Struct
from msgspec.structs import replace

from claw.agents.confinement import Confinement
from claw.agents.kinds import KINDS
from claw.agents.launch import environment_for, folder_for, resolve_command
from claw.config.profiles import Profile
from claw.core.turns import AgentError, Failure, TurnRequest, Workspace
from claw.system.process import StartError, open_child
from claw.texts import failure_text

VERSION_DEADLINE = 10.0  # seconds
KEPT_BYTES = 4096  # of each output stream


class CheckResult(Struct, frozen=True):
    """What a check found, as the settings API reports it. Missing variables never count against `success`."""

    success: bool
    message: str
    resolved_command: str | None
    missing_env: tuple[str, ...]


async def check_profile(
    profile: Profile,
    environ: Mapping[str, str],
    *,
    saved: bool,
    workspace: Workspace | None = None,
    confinement: Confinement | None = None,
) -> CheckResult:
    """Check a profile. Only a `saved` one is started, since a check must not be a way to run any command.

    Given a `workspace`, it is also started there as a task would start it, with all of its arguments,
    and given a `confinement`, in the sandbox that a task would have.
    """
    missing = tuple(name for name in profile.inherit_env if not (environ.get(name) or profile.env.get(name)))
    try:
        program = str(resolve_command(profile, environ))
    except (AgentError, ValueError):
        return CheckResult(False, _not_found(profile), None, missing)
    starts, notes = True, [f"Found {program}."]
    if saved:
        starts, note = await _ask_version(program, environment_for(profile, environ))
        notes.append(note)
        if starts and workspace:
            starts, note = await _try_start(profile, environ, workspace, confinement)
            notes += filter(None, [note])
    if missing:
        notes.append(f"Not set in claw's environment: {', '.join(missing)}.")
    if starts and (kind := KINDS.get(profile.type)):  # a disabled profile may have any type
        notes += kind.warnings(profile)
    return CheckResult(starts, " ".join(notes), program, missing)


def _not_found(profile: Profile) -> str:
    if not profile.command:
        return "The command is empty. Name the program to run."
    advice = "Put its arguments in args." if " " in profile.command else "Install it, or give its full path."
    return f'"{profile.command}" is neither an executable file nor a program on claw\'s PATH. {advice}'


async def _try_start(
    profile: Profile, environ: Mapping[str, str], workspace: Workspace, confinement: Confinement | None
) -> tuple[bool, str]:
    """Whether the agent gets ready for a task, and anything to say about that. No model is called."""
    kind, request, refusal = KINDS.get(profile.type), TurnRequest("", workspace), None
    if not (kind and (kind.try_start or profile.sandbox)):
        return True, ""
    try:
        folder = folder_for(profile, request)
        if confinement:
            request, refusal = await confinement.prepare(profile, request)
        if kind.try_start:
            await kind.try_start(
                profile, environ, replace(request, workspace=replace(request.workspace, folder=folder))
            )
    except AgentError as error:
        if error.failure is not Failure.CANNOT_START:  # whose usual advice is to run this check
            return False, failure_text(error.failure, profile.name, "en", error.detail)
        cause, _, output = error.detail.partition("\n")
        advice = "Check its args and its own settings."
        if request.policy and kind.sandbox == "bubblewrap":
            advice += " It ran in the sandbox: if it needs a folder of its own, add that to state_dirs."
        return False, f"It does not start ({cause}). {advice} {output}".strip()
    if refusal:
        return True, f"Warning: it runs with no sandbox, not at {workspace.level}. `claw doctor` says why."
    return True, ""


async def _ask_version(program: str, environ: Mapping[str, str]) -> tuple[bool, str]:
    """Whether it starts, and what it said. Many working scripts do not know the option."""
    output, errors, status = bytearray(), bytearray(), None
    try:
        async with open_child(
            [program, "--version"], environ, cwd=os.sep, server=False, pipe_stdin=False
        ) as child:
            with trio.move_on_after(VERSION_DEADLINE):
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(_keep_start, child.stdout, output)
                    nursery.start_soon(_keep_start, child.stderr, errors)
                    status = await child.wait()
    except StartError as error:
        return False, f"It cannot be started ({error.reason}). Check its first line, or install it again."
    if status is None:
        return True, f"Warning: it did not answer --version within {VERSION_DEADLINE:g} s."
    if status == 0:
        return True, f"Version: {_first_line(output or errors)}."
    said = f"--version ended with status {status}: {_first_line(errors or output)}."
    # 126 and 127 are how `env` and shells report a missing interpreter or library.
    return (False, f"It cannot run: {said}") if status in (126, 127) else (True, f"Warning: {said}")


async def _keep_start(stream: trio.abc.ReceiveStream, kept: bytearray) -> None:
    async for chunk in stream:
        kept += chunk[: KEPT_BYTES - len(kept)]


def _first_line(output: bytearray) -> str:
    line = output.decode(errors="replace").strip().partition("\n")[0]
    return "".join(filter(str.isprintable, line))[:200].rstrip(".") or "no output"
