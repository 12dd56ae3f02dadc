"""What an agent may do: the access levels, and the one sandbox policy that every kind of agent is held to."""

import re
from collections.abc import Iterable, Mapping
from enum import StrEnum, auto
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct

AccessLevel = Literal["read", "edit", "develop", "full"]
LEVELS: tuple[AccessLevel, ...] = get_args(AccessLevel)  # the narrowest first


def is_wider(level: AccessLevel, than: AccessLevel) -> bool:
    return LEVELS.index(level) > LEVELS.index(than)


def narrowest(*levels: AccessLevel) -> AccessLevel:
    return min(levels, key=LEVELS.index)


class SandboxPolicy(Struct, frozen=True, kw_only=True):
    """What one turn may read, write and reach. Codex gets it as a permission profile, the rest as mounts.

    Each path is absolute, has no symlink in it, and stands for all that is under it. Where two apply to a
    file, the longer decides. Only `absent` lists paths that did not exist when the policy was made.
    """

    hidden: tuple[Path, ...] = ()  # neither readable nor writable
    # None means that the policy only hides: writes, the network and Unix sockets are then left to the
    # `sandbox`, `network` and `allow` settings. Otherwise the host's Unix sockets are out of reach too.
    writable: tuple[Path, ...] | None = None
    # Although they lie in a writable or a hidden folder. A policy that only hides merely uncovers these.
    read_only: tuple[Path, ...] = ()
    # Settings files that a turn must not create. No mount can prevent that without leaving a placeholder in
    # the project, so claw moves any that appear out of the way.
    absent: tuple[Path, ...] = ()
    private: tuple[Path, ...] = ()  # folders of the agent's own, which each sandbox gets new and empty
    hosts: tuple[str, ...] | None = None  # patterns for `lists_host`; None is the whole network
    variables: Mapping[str, str] = {}  # for commands: where their package caches are
    # Only for a plain command: each path appears at the second place too, over whatever is there.
    shown_at: tuple[tuple[Path, Path], ...] = ()

    @property
    def only_hides(self) -> bool:
        return self.writable is None

    def hiding(self) -> "SandboxPolicy":
        """The policy of a command that a person has let out of the sandbox. What is hidden stays so."""
        masks, named = SandboxPolicy(hidden=self.hidden), (*self.read_only, *(self.writable or ()))
        return SandboxPolicy(hidden=self.hidden, read_only=tuple(p for p in named if not masks.may_read(p)))

    def may_read(self, real: Path) -> bool:
        masked = _depth(real, self.hidden)
        return not masked or masked < _depth(real, (*self.read_only, *(self.writable or ())))

    def may_write(self, real: Path) -> bool:
        if self.writable is None:
            return self.may_read(real)
        return _depth(real, self.writable) > _depth(real, (*self.hidden, *self.read_only, *self.absent))


def _depth(path: Path, folders: Iterable[Path]) -> int:
    """The length of the longest of these that holds the path, or 0."""
    holding = (each.parts for each in folders if path.parts[: len(each.parts)] == each.parts)
    return max(map(len, holding), default=0)


def lists_host(patterns: Iterable[str], host: str) -> bool:
    """Whether `allowHosts` has this host. `*.example.com` stands for the names under it, at any depth."""
    host = host.lower().rstrip(".")
    return any(host.endswith(each[1:]) if each.startswith("*.") else host == each for each in patterns)


def lists_tool(patterns: Iterable[str], server: str, tool: str) -> bool:
    """Whether `allowTools` has this MCP tool. A pattern is `SERVER/TOOL`, where `*` matches any text."""
    parts = (pattern.partition("/") for pattern in patterns)
    return any(_matches(server, left) and _matches(tool, right) for left, _, right in parts)


def _matches(name: str, pattern: str) -> bool:
    """Agents turn punctuation in a name into `_`, each in its own way, so all of it counts as alike."""
    name, pattern = (re.sub(r"[^\w*]", "_", text.lower()) for text in (name, pattern))
    return fnmatchcase(name, pattern)


class Obstacle(StrEnum):
    """Why claw cannot sandbox an agent. `claw.texts` has a phrase of the same name, with the cure."""

    NO_BUBBLEWRAP = auto()
    NO_NAMESPACES = auto()  # the system does not let this user make a sandbox
    UNSUPPORTED_SYSTEM = auto()  # not Linux on x86-64 or ARM64
    SANDBOX_OFF = auto()  # by the profile's `sandbox`, which is off by default for a `cli` profile
    RUNS_ELSEWHERE = auto()  # its command is one such as docker or ssh
    FOREIGN_AGENT = auto()  # a program has given claw an agent of its own
