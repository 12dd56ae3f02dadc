"""Starting an agent: which program, in which folder, with which environment and which task."""

import os
import re
import shutil
import signal
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import trio

from claw.agents.reporting import fit_for_chat
from claw.config.profiles import Profile
from claw.core.turns import AgentError, Brief, Failure, TurnRequest
from claw.system.process import CLOSE_WAIT, Child, StartError, open_child, without_secrets
from claw.system.signals import MARK_VARIABLE

if TYPE_CHECKING:
    from claw.system.sandbox.bubblewrap import ProcessSandbox

ALWAYS_INHERITED = (
    *("PATH", "HOME", "USER", "USERNAME", "LOGNAME", "SHELL", "TMPDIR", "TMP", "TEMP", "LANG", "LC_ALL"),
    *("TERM", "APPDATA", "LOCALAPPDATA", "PROGRAMDATA", "SYSTEMROOT", "COMSPEC", "PATHEXT", "USERPROFILE"),
    *("HOMEDRIVE", "HOMEPATH"),
    MARK_VARIABLE,  # how the next claw finds what a crashed one left running
)
ERROR_LINES = 6  # at the end of stderr, which a failed start shows
_COLOUR_OR_STACK_FRAME = re.compile(r"\x1b\[[0-9;]*m|^ +at .*", re.MULTILINE)


@asynccontextmanager
async def open_agent_process(
    argv: Sequence[str],
    environ: Mapping[str, str],
    *,
    cwd: str,
    server: bool = True,
    pipe_stdin: bool = True,
    sandbox: "ProcessSandbox | None" = None,
) -> AsyncIterator[Child]:
    """Like `open_child`, in the sandbox if there is one. A failure to start is an `AgentError`."""
    start: Callable[..., AbstractAsyncContextManager[Child]] = open_child
    if sandbox:
        from claw.system.sandbox.bubblewrap import open_sandboxed  # Codex alone never needs it

        start = partial(open_sandboxed, sandbox)
    try:
        async with start(argv, environ, cwd=cwd, server=server, pipe_stdin=pipe_stdin) as child:
            yield child
    except StartError as error:
        if error.too_long:  # the detail names the profile's field that avoids this
            raise AgentError(Failure.ARGUMENT_TOO_LONG, "stdin_template") from error
        raise AgentError(Failure.CANNOT_START, error.reason) from error


async def sandbox_for(
    request: TurnRequest, profile: Profile, environ: Mapping[str, str]
) -> "ProcessSandbox | None":
    """The sandbox in which a profile's agent must run this turn, if any. `environ` is claw's."""
    if request.policy is None:
        return None
    from claw.system.sandbox.bubblewrap import sandbox_of

    theirs, folder = environment_for(profile, environ), request.workspace.folder
    return await trio.to_thread.run_sync(sandbox_of, request.policy, profile, theirs, folder)


def grants_for(request: TurnRequest, profile: Profile) -> tuple[str, ...]:
    """What the agent may do unasked: all at the levels that say so, and otherwise its profile's `allow`."""
    return ("edit", "shell") if request.workspace.access in ("develop", "full") else profile.allow


async def failed_start(child: Child, cause: str) -> AgentError:
    """The error for a process that never got ready, with its own words. It has seen no prompt to quote."""
    errors = _COLOUR_OR_STACK_FRAME.sub("", await child.last_errors())
    lines = [fit_for_chat(line) for line in errors.splitlines() if line.strip()]
    return AgentError(Failure.CANNOT_START, "\n".join([cause, *lines[-ERROR_LINES:]]))


@asynccontextmanager
async def explaining_death(child: Child) -> AsyncIterator[None]:
    """Make an `AGENT_DIED` wait until the agent's commands have ended too, and say how the agent ended."""
    try:
        yield
    except AgentError as error:
        if error.failure is Failure.AGENT_DIED and not error.detail:
            with trio.move_on_after(CLOSE_WAIT):
                await child.closed.wait()
            if child.has_died:
                error.detail = describe_exit(await child.wait())
        raise


def describe_exit(status: int) -> str:
    """Such as "exit 1", or "signal 9, SIGKILL" for a negative status."""
    if status >= 0:
        return f"exit {status}"
    with suppress(ValueError):
        return f"signal {-status}, {signal.Signals(-status).name}"
    return f"signal {-status}"


def find_program(name: str | Path, environ: Mapping[str, str]) -> str | None:
    """Where a shell with this environment would find the program."""
    return shutil.which(name, path=environ.get("PATH", os.defpath))


def resolve_command(profile: Profile, environ: Mapping[str, str]) -> Path:
    """The program's absolute path, or `AgentError`. It searches claw's PATH, not the profile's."""
    command = os.path.expanduser(profile.command)  # noqa: PTH111 - a Path would turn ./tool into tool
    if found := find_program(command, environ):
        return Path(found).absolute()
    raise AgentError(Failure.NOT_INSTALLED, profile.command)


def program_of(profile: Profile) -> str:
    """The bare name of the profile's command, by which some well-known agents are recognised."""
    return Path(profile.command).stem.lower()


def option_in(args: Sequence[str], name: str) -> str | None:
    """The last value that a profile's arguments give an option, as `--name VALUE` or `--name=VALUE`."""
    value = None
    for arg, following in zip(args, [*args[1:], None], strict=False):
        if arg == name:
            value = following
        elif arg.startswith(f"{name}="):
            value = arg.partition("=")[2]
    return value


def as_typed(program: Path, environ: Mapping[str, str]) -> str:
    """What to type in a terminal to run the program: its bare name if that finds it, else its path."""
    return program.name if find_program(program.name, environ) == str(program) else str(program)


def home_variables(variable: str, environ: Mapping[str, str]) -> dict[str, str]:
    """The variables that a terminal must set to find the threads of an agent that runs in `environ`."""
    if environ.get(variable):
        return {variable: environ[variable]}
    home = environ.get("HOME")
    return {"HOME": home} if home and home != os.environ.get("HOME") else {}


def environment_for(profile: Profile, environ: Mapping[str, str]) -> dict[str, str]:
    """A few basics, then `inherit_env`, then `env`. Listing one of claw's own secrets has no effect."""
    inherited = {name: environ[name] for name in (*ALWAYS_INHERITED, *profile.inherit_env) if name in environ}
    return without_secrets({"PATH": os.defpath, **inherited, **profile.env})


def folder_for(profile: Profile, request: TurnRequest) -> Path:
    """The brief's folder, else the profile's, else the workspace. Raises `AgentError`."""
    named = (request.brief and request.brief.working_dir.strip()) or profile.working_dir
    return folder_within(request.workspace.folder, named)


def folder_within(workspace: Path, named: str) -> Path:
    """The named folder, which must exist inside the workspace. Raises `AgentError`."""
    if not workspace.is_dir():
        raise AgentError(Failure.FOLDER_GONE)
    try:
        folder = (workspace / Path(named).expanduser()).resolve()
        if not folder.is_relative_to(workspace.resolve()):
            problem = "is outside the workspace"
        elif folder.is_dir():
            return folder
        else:
            problem = "is not a folder" if folder.exists() else "does not exist"
    except (OSError, RuntimeError, ValueError):
        problem = "is not a usable path"
    raise AgentError(Failure.BAD_FOLDER, f"{named[:200]} {problem}")


def prompt_with_brief(request: TurnRequest) -> str:
    """The prompt, with whatever the main agent added to it."""
    brief = request.brief or Brief()
    mode = [] if brief.mode == "run" else [f"Mode: {brief.mode}"]
    return "\n\n".join([*mode, request.prompt, *brief_paragraphs(brief)])


def brief_paragraphs(brief: Brief) -> list[str]:
    """The paragraphs that a brief adds after the task."""
    paragraphs = []
    if brief.context_files:
        paragraphs.append("\n- ".join(["Relevant files:", *brief.context_files]))
    if brief.extra_instructions.strip():
        paragraphs.append(f"Extra instructions:\n{brief.extra_instructions}")
    return paragraphs
