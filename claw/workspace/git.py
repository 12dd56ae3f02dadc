"""Running `git` and its helpers outside the sandbox, and the error that every operation here raises.

`PATH` often leads into a project, as with `.venv/bin`, where an agent could plant a program. So those entries
are left out, for git and for all that git starts.
"""

import os
import re
import shutil
import signal
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import IO, NamedTuple

import trio
from msgspec import Struct
from msgspec.structs import replace

from claw.config.settings import Settings
from claw.system.sandbox.agent_homes import expand
from claw.system.sandbox.disk import links_to, real
from claw.texts import Phrase, Say

MAX_OUTPUT = 64 * 2**20  # bytes; a list of about a million files
KEPT_ERRORS = 8192  # bytes at the end of stderr
GRACE = 1.0  # seconds for git to remove its lock files, once it is told to end

_PASSWORD = re.compile(r"(?<=://)[^/@\s]+@")


class Declined(Exception):
    """Something was not done. The phrase says why, and its values are anybody's text: never log them.

    A value is a name, a list of names or a number. `output` is what a program printed.
    """

    cure: Phrase | None = None  # a further sentence

    def __init__(self, phrase: Phrase, *, output: str = "", **values: str | int | Sequence[str]) -> None:
        super().__init__()
        self.phrase = phrase
        self.output = output
        self.values = values


class GitFailed(Declined):
    """A git command failed for a reason that only its own words explain."""

    def __init__(self, command: str, output: str) -> None:
        super().__init__(Say.GIT_COMMAND_FAILED, output=output, command=f"git {command}")


class TooMuchOutput(Declined):
    """A program printed more than its caller can take."""

    def __init__(self) -> None:
        super().__init__(Say.TOO_MUCH_FOR_GIT)


def as_declined(error: Declined | OSError) -> Declined:
    if isinstance(error, Declined):
        return error
    return Declined(
        Say.DISK_TROUBLE, output=": ".join(map(str, filter(None, (error.filename, error.strerror))))
    )


class Finished(NamedTuple):
    """What a program left when it ended."""

    status: int
    output: bytes
    errors: str  # without the passwords in addresses


class Git(Struct, frozen=True):
    """Runs git in one folder, with these variables and no others."""

    folder: Path
    variables: Mapping[str, str]
    options: tuple[str, ...] = ()  # before the command
    wrapper: tuple[str, ...] = ()  # a program that runs git in turn

    def with_variables(self, **variables: str | Path) -> "Git":
        added = {name: str(value) for name, value in variables.items()}
        return replace(self, variables={**self.variables, **added})

    def with_settings(self, settings: Mapping[str, str]) -> "Git":
        added = (word for key, value in settings.items() for word in ("-c", f"{key}={value}"))
        return replace(self, options=(*self.options, *added))

    def find(self, program: str) -> str | None:
        return shutil.which(program, path=self.variables["PATH"])

    def argv(self, *arguments: str) -> list[str]:
        if not (program := self.find("git")):
            raise Declined(Say.NO_GIT)
        return [*self.wrapper, program, "--no-pager", *self.options, *arguments]

    async def attempt(self, *arguments: str, feed: bytes = b"", limit: int = MAX_OUTPUT) -> Finished:
        return await run_program(self.argv(*arguments), self.folder, self.variables, feed, limit)

    async def __call__(
        self, *arguments: str, feed: bytes = b"", limit: int = MAX_OUTPUT, may_miss: bool = False
    ) -> bytes:
        """Its output. With `may_miss`, status 1 means that there is no such thing. Raises `Declined`."""
        status, output, errors = await self.attempt(*arguments, feed=feed, limit=limit)
        if status not in (0, int(may_miss)):
            raise GitFailed(arguments[0], errors)
        return output

    async def line(self, *arguments: str) -> str:
        return os.fsdecode(await self(*arguments, may_miss=True)).removesuffix("\n")

    async def names(self, *arguments: str, feed: bytes = b"") -> list[str]:
        return os.fsdecode(await self(*arguments, feed=feed)).split("\0")[:-1]

    async def run_to_end(self, script: str, *arguments: str, feed: bytes = b"") -> None:
        """Run several git commands as one line of shell, which neither `/stop` nor claw's death cuts short.

        The script gets no `options`.
        """
        argv = [*self.wrapper, "/bin/sh", "-c", script, "sh", *arguments]
        with trio.CancelScope(shield=True):
            status, _, errors = await run_program(argv, self.folder, self.variables, feed)
        if status:
            raise GitFailed(script.partition("git ")[2].split()[0], errors)


def bare_git(folder: Path, path: str) -> Git:
    """A git with none of the user's settings and no network. `path` is from `trusted_path`."""
    variables = {name: os.environ[name] for name in ("HOME", "XDG_CONFIG_HOME", "TZ") if name in os.environ}
    offline = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
    sealed = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
    return Git(folder, {**variables, **offline, **sealed, "PATH": path, "LC_ALL": "C"})


def with_users_config(git: Git) -> Git:
    """The same git, reading the system's and the user's config files."""
    names = ("GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM")
    variables = {name: value for name, value in git.variables.items() if name not in names}
    return replace(
        git, variables=variables | {name: os.environ[name] for name in names if name in os.environ}
    )


def agents_folders(settings: Settings) -> list[Path]:
    """Every folder in which a sandboxed agent may have written. It reads the disk."""
    spaces = [project.workspace for project in settings.all_projects]
    folders = [folder for each in spaces for folder in (each.folder, *each.extra_folders)]
    temporary = [Path(name) for name in ("/tmp", os.environ.get("TMPDIR", "")) if name.startswith("/")]
    caches = expand("$XDG_CACHE_HOME/claw/packages", os.environ)
    return [real(folder) for folder in (*folders, *temporary, settings.paths.worktrees, caches)]


def leads_into(path: Path, folders: Sequence[Path]) -> bool:
    """Whether the path ends in one of these folders, or follows a link that lies in one."""
    return any(each.is_relative_to(folder) for each in (real(path), *links_to(path)) for folder in folders)


def trusted_path(untrusted: Sequence[Path]) -> str:
    """claw's `PATH`, without what is relative or leads into these folders. It reads the disk."""
    entries = [
        each for each in os.get_exec_path() if each[:1] == "/" and not leads_into(Path(each), untrusted)
    ]
    return os.pathsep.join(dict.fromkeys([*entries, "/usr/bin", "/bin"]))


def nul_joined(names: Iterable[str]) -> bytes:
    """A list for git's `-z`."""
    return os.fsencode("".join(f"{name}\0" for name in names))


def without_passwords(text: str) -> str:
    return _PASSWORD.sub("", text)


async def run_program(
    argv: Sequence[str],
    folder: Path,
    variables: Mapping[str, str],
    feed: bytes = b"",
    limit: int = MAX_OUTPUT,
) -> Finished:
    """Run a trusted program, with no terminal to ask on. Raises `Declined`. Cancelling ends it."""
    # From a pipe, the program would take half of its input for all of it if claw were killed.
    source = await trio.to_thread.run_sync(_as_file, feed) if feed else None
    try:
        process = await trio.lowlevel.open_process(
            argv,
            stdin=source or DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
            cwd=folder,
            env=variables,
            start_new_session=True,
        )
    except OSError as error:
        raise Declined(Say.DISK_TROUBLE, output=f"{error.filename}: {error.strerror}") from None
    finally:
        if source:
            source.close()
    try:
        output, errors = await _collect(process, limit)
        if len(output) > limit:
            raise TooMuchOutput
        status = await process.wait()
    finally:
        with trio.CancelScope(shield=True):
            await _end(process)
    return Finished(status, output, without_passwords(errors.decode(errors="replace")))


def _as_file(content: bytes) -> IO[bytes]:
    file = tempfile.TemporaryFile()  # noqa: SIM115 - the caller closes it
    file.write(content)
    file.seek(0)
    return file


async def _collect(process: trio.Process, limit: int) -> tuple[bytes, bytes]:
    """It stops as soon as the output has passed the limit."""
    output, errors = bytearray(), bytearray()

    async def read_errors() -> None:
        assert process.stderr
        async for chunk in process.stderr:
            errors[:] = (errors + chunk)[-KEPT_ERRORS:]

    assert process.stdout
    async with trio.open_nursery() as nursery:
        nursery.start_soon(read_errors)
        async for chunk in process.stdout:
            output += chunk
            if len(output) > limit:
                nursery.cancel_scope.cancel()
        nursery.cancel_scope.relative_deadline = GRACE  # a helper that stays, as ssh's may, keeps stderr open
    return bytes(output), bytes(errors)


async def _end(process: trio.Process) -> None:
    for signum in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signum)
            with trio.move_on_after(GRACE):
                await process.wait()
    for pipe in filter(None, (process.stdout, process.stderr)):
        await pipe.aclose()
