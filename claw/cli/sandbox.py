"""`claw sandbox`: a plain command under a project's sandbox policy, or that policy in words."""

import os
import select
import shutil
import signal
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import click
import trio

from claw.cli.common import config_option, warn
from claw.cli.consequences import project_names
from claw.cli.obstacles import explain
from claw.config.load import load_settings
from claw.config.paths import Paths
from claw.config.profiles import ProfileFile
from claw.config.settings import Project, Settings
from claw.core.access import LEVELS, AccessLevel, SandboxPolicy, is_wider
from claw.core.errors import ClawError, ConfigError, ungrouped
from claw.core.turns import MOVED_SUFFIX, Workspace
from claw.links.kinds import CHANNEL_KINDS
from claw.system.process import StartError
from claw.system.sandbox.bubblewrap import try_bubblewrap
from claw.system.sandbox.command import run_command
from claw.system.sandbox.hidden import TooManyHidden
from claw.system.sandbox.policy import Subject, policy_for
from claw.system.sandbox.protected import UnmountedPaths
from claw.system.signals import stop_signals

CHUNK = 2**16  # bytes of input


class CannotRun(ClawError):
    """The command is not a program that can be started. The status is a shell's for that."""

    exit_status = 127


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--project", "name", metavar="NAME", help="The project.  [default: the default one]")
@click.option(
    "--access",
    "level",
    type=click.Choice(LEVELS, case_sensitive=False),
    help="The level.  [default: where the project's chats start]",
)
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
@config_option
def sandbox(paths: Paths, name: str | None, level: AccessLevel | None, command: tuple[str, ...]) -> None:
    """Run a command in a project's sandbox, with no model. Without a command, show what it allows.

    The command runs in the current folder if that is in the project, and otherwise in the project's folder.
    It takes piped input, but has no terminal. claw exits with the command's status.

    \b
    Examples:
      claw sandbox
      claw sandbox -- cat ~/.ssh/id_ed25519
      claw sandbox --project shop --access develop -- npm test
    """
    settings = load_settings(paths, os.environ, CHANNEL_KINDS)
    project = _project_named(settings, name)
    workspace = project.workspace.at(level) if level else project.workspace
    environ = {key: value for key, value in os.environ.items() if key not in settings.key_variables}
    policy = _policy(settings, workspace, environ)
    obstacle, error = trio.run(try_bubblewrap) if policy else (None, "")
    if not command:
        click.echo(os.fsencode("\n".join(_describe(project, workspace, policy))))
    if obstacle:
        raise ClawError(f"claw cannot make a sandbox here, so it runs no command. {explain(obstacle, error)}")
    if command:
        raise SystemExit(_run(policy, command, environ, workspace))


def _project_named(settings: Settings, name: str | None) -> Project:
    for project in settings.all_projects:
        if name is None or project.label.lower() == name.strip().lower():
            return project
    names = project_names(settings.all_projects)
    raise ConfigError(f'There is no project "{name}". Choose one of: {names}.')


def _policy(settings: Settings, workspace: Workspace, environ: Mapping[str, str]) -> SandboxPolicy | None:
    profiles = ProfileFile(settings.profiles_file).enabled()
    try:
        return policy_for(settings, workspace, Subject(None, environ), environ, profiles)
    except TooManyHidden as error:
        raise ConfigError(f"{error}.") from None
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}"
        raise ClawError(f"The sandbox could not be prepared ({cause}). Check its owner and mode.") from None


def _describe(project: Project, workspace: Workspace, policy: SandboxPolicy | None) -> Iterator[str]:
    yield f"Project {project.label}, in {workspace.folder}, at the access level {workspace.level}."
    if is_wider(workspace.level, project.ceiling):
        yield f"Its chats can go no further than {project.ceiling}, unless you raise maxAccess."
    if policy is None:
        yield "There is no sandbox: a command can read, write and reach all that you can."
        return
    if workspace.access is None:
        yield "No access is set, so agents other than Codex are only kept from the hidden paths."
    yield "Unlike this command, an agent can read its own folder, such as ~/.codex, with its saved threads."
    yield from _section("Hidden", policy.hidden)
    yield from _section("Writable", policy.writable or ())
    yield from _section("Read-only, like everything that is not listed", policy.read_only)
    if policy.absent:
        yield from _section("Moved aside if a command creates or replaces them", policy.absent)
    yield from _section("Hosts", ["the whole network"] if policy.hosts is None else policy.hosts)
    yield "\nUnix sockets, such as Docker's and ssh-agent's, are out of reach."


def _section(title: str, entries: Iterable[Path | str]) -> Iterator[str]:
    yield f"\n{title}:"
    yield from [f"  {_shown(each)}" for each in sorted(map(str, entries))] or ["  none"]


def _shown(text: str) -> str:
    """A turn can choose a file's name, which must not steer the terminal."""
    return "".join(each if each.isprintable() else "?" for each in text)


def _run(
    policy: SandboxPolicy | None, command: Sequence[str], environ: Mapping[str, str], workspace: Workspace
) -> int:
    """The exit status, as a shell would give it."""
    folder = _starting_folder(workspace)
    argv = [_find_program(command[0], folder, environ), *command[1:]]
    if policy is None:
        warn("At the access level full there is no sandbox.")
    blocked: list[str] = []
    unmounted = UnmountedPaths(policy.absent if policy else ())
    try:
        with ungrouped(StartError, OSError):
            status = trio.run(
                _run_until_stopped, policy, argv, {**environ, "PWD": str(folder)}, folder, blocked
            )
    except StartError as error:
        raise CannotRun(f"{command[0]} cannot be started: {error.reason}.") from None
    except BrokenPipeError:  # its reader has had enough, as `head` does
        status = -signal.SIGPIPE
    except OSError as error:
        raise ClawError(f"The command was ended by an error of the system: {error.strerror}.") from None
    finally:
        for path in unmounted.restore():
            warn(f"A command may not create {_shown(str(path))}, so it was renamed to end in {MOVED_SUFFIX}.")
    if blocked:
        cure = "Add what you trust to allowHosts." if workspace.network else "Use --access develop."
        warn(f"The sandbox refused these hosts: {', '.join(blocked)}. {cure}")
    return status if status >= 0 else 128 - status


def _starting_folder(workspace: Workspace) -> Path:
    with suppress(OSError):
        if (here := Path.cwd()).is_relative_to(workspace.folder.resolve()):
            return here
    return workspace.folder.resolve()


def _find_program(name: str, folder: Path, environ: Mapping[str, str]) -> str:
    """As a shell in that folder would."""
    path = os.pathsep.join(str(folder / each) for each in os.get_exec_path(environ))
    if found := shutil.which(folder / name if os.sep in name else name, path=path):
        return str(found)
    advice = "For a line of shell, use: claw sandbox -- sh -c 'LINE'" if " " in name else "Check its name."
    raise CannotRun(f'"{name}" is neither an executable file nor a program on PATH. {advice}')


async def _run_until_stopped(
    policy: SandboxPolicy | None,
    argv: Sequence[str],
    environ: Mapping[str, str],
    folder: Path,
    blocked: list[str],
) -> int:
    """The command has a session of its own, so Ctrl+C reaches only claw, which then ends it."""
    status = 0
    read_input = None if sys.stdin is None or os.isatty(0) else _read_input
    run = partial(run_command, policy, argv, environ, folder, partial(_write, 1), partial(_write, 2))

    async def stop_on_signal() -> None:
        nonlocal status
        status = -await anext(signals)
        nursery.cancel_scope.cancel()

    with trio.open_signal_receiver(*stop_signals()) as signals:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(stop_on_signal)
            status = await run(blocked.append, read_input=read_input)
            nursery.cancel_scope.cancel()
    return status


async def _read_input() -> bytes:
    """It is copied, since a command that held a file's descriptor could open that file again for writing."""
    with suppress(OSError):
        return await trio.to_thread.run_sync(os.read, 0, CHUNK, abandon_on_cancel=True)
    return b""


async def _write(descriptor: int, data: bytes) -> None:
    """In a thread, so that a paused reader, such as `less`, holds up neither Ctrl+C nor the proxy."""
    await trio.to_thread.run_sync(_write_all, descriptor, data, abandon_on_cancel=True)


def _write_all(descriptor: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(descriptor, data) :]
        except BlockingIOError:  # another program has made the shared pipe non-blocking
            select.select([], [descriptor], [])
