"""Running a project's own code in the chat's sandbox: `check`, `setup`, and Git's hooks and filters."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import trio
from msgspec import Struct
from msgspec.structs import replace

from claw.config.profiles import Profile
from claw.config.settings import Settings
from claw.core.access import Obstacle, SandboxPolicy
from claw.core.errors import ungrouped
from claw.core.files import FileRefused
from claw.core.turns import Workspace
from claw.system.process import StartError, without_secrets
from claw.system.sandbox.bubblewrap import find_obstacle
from claw.system.sandbox.command import run_command
from claw.system.sandbox.disk import real
from claw.system.sandbox.hidden import TooManyHidden
from claw.system.sandbox.policy import Subject, has_policy, policy_for
from claw.system.sandbox.protected import UnmountedPaths
from claw.texts import Say
from claw.workspace.actor import Workspaces
from claw.workspace.git import Declined, without_passwords
from claw.workspace.screen import Rules, Screen

MAX_MINUTES = 30  # for one command
KEPT_START, KEPT_END = 64 * 1024, 192 * 1024  # bytes of its output
TELLING_LINES, LAST_LINES, LINE_LENGTH = 14, 4, 200

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_TELLING = re.compile(
    r"^E {2,}|^not ok |^\s*[●✗✘×✕] |^\s*(?:expected|received)\b|\bpanic|\bFAIL|\bfail(?:ed|ure)\b|错误|失败"
    r"|\b(?:error|fatal)\b[:\[ ]|[a-z](?:Error|Exception)\b|^[\w./-]+\.\w+:\d+:",
    re.IGNORECASE,
)


class NoSandbox(Declined):
    """The project's code was not run, since this machine cannot confine it."""

    def __init__(self, obstacle: Obstacle) -> None:
        super().__init__(Say.NEEDS_A_SANDBOX)
        self.cure = Say[obstacle.name]


class ChatFolder(Struct, frozen=True):
    """Where a chat works, with all that decides its sandbox, and the handle of the folder's actor."""

    settings: Settings
    workspace: Workspace
    profiles: Sequence[Profile]
    workspaces: Workspaces

    @property
    def folder(self) -> Path:
        return real(self.workspace.folder)

    @property
    def has_sandbox(self) -> bool:
        return has_policy(self.settings, self.workspace, None)

    @property
    def environ(self) -> dict[str, str]:
        """claw's variables, without its secrets, or any that would point git at another repository."""
        left_out = (
            *self.settings.key_variables,
            "GIT_DIR",
            "GIT_WORK_TREE",
            "GIT_INDEX_FILE",
            "GIT_COMMON_DIR",
        )
        return {name: value for name, value in without_secrets(os.environ).items() if name not in left_out}

    def moved_to(self, folder: Path) -> "ChatFolder":
        return replace(self, workspace=replace(self.workspace, folder=folder))

    def screen(self) -> Screen:
        """It blocks."""
        try:
            return Screen(self.settings.paths, self.workspace, Rules(self.settings, self.profiles))
        except FileRefused:
            raise Declined(Say.SANDBOX_NOT_PREPARED, output="hide matches too many paths") from None


class Ran(NamedTuple):
    """How a command went."""

    status: int | None  # None if it ran out of time
    output: str  # both streams, without colours; the middle of a long one is left out
    seconds: float
    blocked_hosts: tuple[str, ...]


async def run_line(place: ChatFolder, line: str) -> Ran:
    """Run a line of shell from claw's config file."""
    return await run_sandboxed(place, ["/bin/sh", "-c", line], place.folder, {"CI": "1", "NO_COLOR": "1"})


async def run_sandboxed(
    place: ChatFolder,
    argv: Sequence[str],
    cwd: Path,
    variables: Mapping[str, str],
    *,
    writable: Sequence[Path] = (),
    mounts: Sequence[tuple[Path, Path]] = (),
    feed: bytes = b"",
) -> Ran:
    """Run a command with the chat's rights, and those folders too. Raises `Declined`."""
    if (policy := await trio.to_thread.run_sync(_policy, place, writable, mounts)) and (
        why := await find_obstacle()
    ):
        raise NoSandbox(why)
    output, hosts, began, status = _Output(), list[str](), trio.current_time(), None
    environ, pieces = {**place.environ, **variables, "PWD": str(cwd)}, [b"", feed]

    async def read_input() -> bytes:
        await trio.lowlevel.checkpoint()
        return pieces.pop()

    unmounted = UnmountedPaths(policy.absent if policy else ())
    try:
        with trio.move_on_after(MAX_MINUTES * 60), ungrouped(StartError):
            status = await run_command(
                policy, argv, environ, cwd, output.add, output.add, hosts.append, read_input=read_input
            )
    except StartError as error:
        raise Declined(Say.SANDBOX_NOT_PREPARED, output=error.reason) from None
    finally:
        unmounted.restore()
    return Ran(status, output.text(), trio.current_time() - began, tuple(hosts))


def _policy(
    place: ChatFolder, writable: Sequence[Path], mounts: Sequence[tuple[Path, Path]]
) -> SandboxPolicy | None:
    environ, profiles = place.environ, [profile for profile in place.profiles if profile.enabled]
    try:
        policy = policy_for(place.settings, place.workspace, Subject(None, environ), environ, profiles)
    except (TooManyHidden, OSError) as error:
        raise Declined(Say.SANDBOX_NOT_PREPARED, output=str(error)) from None
    return policy and replace(policy, writable=(*(policy.writable or ()), *writable), shown_at=tuple(mounts))


class _Output:
    """The start and the end of what a command prints."""

    def __init__(self) -> None:
        self._start = b""
        self._end = bytearray()
        self._is_cut = False

    def add(self, chunk: bytes) -> None:
        room = KEPT_START - len(self._start)
        self._start += chunk[:room]
        self._end += chunk[room:]
        self._is_cut |= len(self._end) > KEPT_END
        del self._end[:-KEPT_END]

    def text(self) -> str:
        whole = (self._start + b"\n[...]\n" * self._is_cut + self._end).decode(errors="replace")
        lines = _ESCAPES.sub("", without_passwords(whole)).split("\n")
        return "\n".join(line.rstrip().rpartition("\r")[2] for line in lines)  # as a progress bar ends up


def telling_lines(output: str, *, has_failed: bool = True) -> str:
    """What fits a phone's screen: the first lines that name a fault, and the last ones, which sum up."""
    lines = [line[:LINE_LENGTH] for line in output.split("\n") if line.strip()]
    if not has_failed:
        return "\n".join(_without_rules(lines[-2:]))
    if len(lines) <= TELLING_LINES + LAST_LINES:
        return "\n".join(_without_rules(lines))
    earlier, last = lines[:-LAST_LINES], lines[-LAST_LINES:]
    telling = [line for line in dict.fromkeys(earlier) if _TELLING.search(line) and line not in last]
    shown = [*telling[:TELLING_LINES], "…"] if telling else ["…", *earlier[-TELLING_LINES:]]
    return "\n".join(_without_rules([*shown, *last]))


def _without_rules(lines: Sequence[str]) -> list[str]:
    """Test runners pad their headings to a terminal's width."""
    return [re.sub(r"([=_ -])\1{7,}", r"\1" * 4, line) for line in lines]
