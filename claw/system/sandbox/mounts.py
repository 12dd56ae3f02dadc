"""A policy's paths as bubblewrap's mounts. It reads the disk, but changes nothing.

A mount on a file is lost when the file is replaced, which is how most programs save one. So where it can, a
sandbox gets a copy of the folder's listing that leaves the hidden files out. Elsewhere `masked_inodes` tells
when a sandbox no longer holds.
"""

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from claw.core.access import SandboxPolicy
from claw.system.sandbox.disk import is_ours, is_placeholder, real
from claw.system.sandbox.git import is_in_linked_worktree

MAX_REBUILT = 400  # entries of one folder; each is a mount, and bubblewrap takes 9,000 arguments

_STATX_SIZE, _STATX_BIRTH_MASK, _STATX_BIRTH = 256, 0x800, slice(80, 92)  # see statx(2)

Mounts = dict[Path, tuple[str, ...]]  # by target, its options


def mount_options(policy: SandboxPolicy) -> list[str]:
    """Outer paths are mounted before inner ones, so the longer path decides."""
    rebuilt = _rebuilt_folders(policy)
    mounts: Mounts = {entry: options for folder in rebuilt for entry, options in _copy_of(folder)}
    mounts |= {folder: ("--tmpfs", str(folder)) for folder in rebuilt}
    mounts |= {path: _bind("--bind", path) for path in (*_pinned(policy), *(policy.writable or ()))}
    # A policy that only hides leaves it to the agent's rules whether an uncovered folder may be written.
    keeping = "--bind" if policy.only_hides else "--ro-bind"
    mounts |= {path: _bind(keeping, path) for path in policy.read_only if path not in rebuilt}
    mounts |= {folder: ("--tmpfs", str(folder)) for folder in policy.private}
    emptied = list(rebuilt)
    for path in _masked(policy):
        if path.is_dir():  # it cannot be listed, but what is uncovered inside it can be reached
            mounts[path] = ("--perms", "0111", "--tmpfs", str(path))
            emptied.append(path)
        elif path.parent in rebuilt:
            mounts.pop(path, None)
        else:
            mounts[path] = ("--ro-bind", os.devnull, str(path))
    root = ["--dev-bind", "/", "/"] if policy.only_hides else ["--ro-bind", "/", "/", "--dev", "/dev"]
    in_order = sorted(mounts, key=lambda path: (len(path.parts), path))
    return [
        *root,
        *(option for path in in_order for option in mounts[path]),
        *(option for source, target in policy.shown_at for option in _shown_at(policy, source, target)),
        *(option for folder in emptied for option in ("--remount-ro", str(folder))),
    ]


def masked_inodes(policy: SandboxPolicy) -> tuple[int, ...]:
    """What the mounts that protect something lie on. If it changes, a running sandbox is out of date."""
    rebuilt = _rebuilt_folders(policy)
    covered = [path for path in _masked(policy) if path.parent not in rebuilt or path.is_dir()]
    return tuple(_inode(path) for path in (*covered, *policy.read_only))


def _masked(policy: SandboxPolicy) -> list[Path]:
    """The hidden paths that need a mount, since the folder around them is readable."""
    exposed = (path for path in policy.hidden if policy.may_read(path.parent))
    return [path for path in exposed if os.access(path, os.F_OK) and not is_placeholder(path)]


def _rebuilt_folders(policy: SandboxPolicy) -> list[Path]:
    """The read-only folders with a hidden file in them. A socket is never replaced by renaming.

    Worktrees are left out. A project may have many, and their listings would take seconds to mount.
    """
    folders = sorted({path.parent for path in _masked(policy) if path.is_file()} - {Path("/")})
    read_only = (folder for folder in folders if not policy.may_write(folder))
    return [folder for folder in read_only if _is_small(folder) and not is_in_linked_worktree(folder)]


def _is_small(folder: Path) -> bool:
    with suppress(OSError):
        return len(list(folder.iterdir())) <= MAX_REBUILT
    return False


def _copy_of(folder: Path) -> Iterator[tuple[Path, tuple[str, ...]]]:
    for entry in folder.iterdir():
        with suppress(FileNotFoundError):
            is_link = entry.is_symlink()
            yield (
                entry,
                ("--symlink", str(entry.readlink()), str(entry)) if is_link else _bind("--ro-bind", entry),
            )


def _pinned(policy: SandboxPolicy) -> set[Path]:
    """The folders that could be renamed, to free a protected path or swap a writable one in the next turn.

    A mount point cannot be renamed, so each is mounted on itself.
    """
    inside = (*policy.hidden, *policy.read_only, *(policy.writable or ()))
    around = {folder for parent in {path.parent for path in inside} for folder in (parent, *parent.parents)}
    return {
        folder
        for folder in around - {Path("/")}
        if policy.may_write(folder)
        and policy.may_write(folder.parent)
        and (os.access(folder.parent, os.W_OK) or is_ours(folder.parent))
    }


def _shown_at(policy: SandboxPolicy, source: Path, target: Path) -> tuple[str, ...]:
    """The second mount would have none of the masks, so what is or holds a hidden file gets none."""
    source = real(source)
    if not policy.may_read(source) or any(each.is_relative_to(source) for each in policy.hidden):
        return ()
    return ("--bind" if source in (policy.writable or ()) else "--ro-bind-try", str(source), str(target))


def _bind(option: str, path: Path) -> tuple[str, ...]:
    return (f"{option}-try", str(path), str(path))  # it may have gone since it was listed


def _inode(path: Path) -> int:
    """Its inode's number and time of birth in one, since a new file may get the number of a removed one."""
    with suppress(OSError):
        return _birth(path) << 64 | path.stat().st_ino
    return 0


def _birth(path: Path) -> int:
    """A number that stands for when the file was made, or 0 where the system does not say."""
    answer, statx = ctypes.create_string_buffer(_STATX_SIZE), _statx()
    if statx is None or statx(-1, bytes(path), 0, _STATX_BIRTH_MASK, answer) != 0:
        return 0
    return int.from_bytes(answer.raw[_STATX_BIRTH])


@cache
def _statx() -> Callable[..., int] | None:
    return getattr(ctypes.CDLL(None), "statx", None)
