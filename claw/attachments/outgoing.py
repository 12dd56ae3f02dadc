"""Files that go out: which may be sent, and the copies that wait for the outbox.

What is sent is always a copy, staged out of the agent's reach, so a file cannot change after its check.
"""

import io
import math
import os
import secrets
import shutil
import stat
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

import trio
from msgspec.structs import replace

from claw.attachments.file_store import DAY, FileStore, Limits, open_private
from claw.attachments.policy import media_type
from claw.config.file import make_private_folder
from claw.config.paths import Paths
from claw.core.files import MAX_FILE_BYTES, FileRefused, Refusal
from claw.core.outbound import File
from claw.core.turns import Workspace
from claw.workspace.owner_only import KEY_SAMPLE, holds_private_key, is_owner_only
from claw.workspace.screen import OWN_FILES_ONLY, Rules, Screen, opened_path, status_of

# Any copy may still be owed to a chat, so a full store refuses new ones. A service whose monthly quota is
# used up may keep one waiting for a month. After that it is a leftover.
LIMITS = Limits(max_bytes=500 * 2**20, max_files=1000, max_age=35 * DAY, min_age=math.inf)
_CHUNK = 64 * 1024

# A script's copy is made by another process, which no lock keeps from claw's sweeps. So it is filled
# elsewhere and moved in whole, and is spared until its request has had time to reach the store.
_OF_SCRIPT = "script-"  # begins the name of its folder
SCRIPT_GRACE = 3600.0  # seconds


class StagedCopies:
    """The copies that wait to be sent, each in a folder of its own. The outbox deletes what it has sent."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._store = FileStore(paths.attachments / "out", LIMITS)
        self._copying = trio.Lock()  # one copy at a time, so that the limits hold

    async def add_file(self, path: str, workspace: Workspace, rules: Rules = OWN_FILES_ONLY) -> File:
        """`path` is absolute, or relative to the workspace. Raises `FileRefused`."""
        source, name, size = await trio.to_thread.run_sync(
            _open_checked, path.strip(), workspace, self._paths, rules
        )
        with source:
            return await self._add(source, name, size)

    async def add_bytes(self, name: str, content: bytes) -> File:
        """Raises `FileRefused`."""
        return await self._add(io.BytesIO(content), Path(name).name, len(content))

    async def delete(self, copy: File) -> None:
        await self._store.delete([Path(copy.path)])

    async def delete_all_but(self, unsent: Iterable[File]) -> None:
        """Delete the copies that a crash parted from their rows in the outbox.

        This is for claw's start only. Later it could take a copy whose row is about to be written.
        """
        owed = {Path(file.path).parent.name for file in unsent}
        others = [folder for folder in await self._store.folders() if folder.name not in owed]
        await self._store.delete(folder for folder in others if not _is_new_from_script(folder))

    async def _add(self, source: BinaryIO, name: str, size: int) -> File:
        if not 0 < size <= MAX_FILE_BYTES:
            raise FileRefused(Refusal.TOO_LARGE if size else Refusal.EMPTY_FILE, name)
        try:
            async with self._copying:
                if not await self._store.sweep(room_for=size):
                    raise FileRefused(Refusal.NO_ROOM, name)
                async with self._store.adding(secrets.token_hex(8)) as folder:
                    return await trio.to_thread.run_sync(_copy, source, folder / name, size)
        except OSError as error:
            raise FileRefused(Refusal.NO_ROOM, name, error.strerror or "") from None


def stage_for_script(paths: Paths, source: BinaryIO, name: str, size: int) -> File:
    """Copy a file that a script sends. Any will do: it has the user's own rights. Raises `FileRefused`.

    It blocks, and is safe in a process other than the running claw.
    """
    if not 0 < size <= MAX_FILE_BYTES:
        raise FileRefused(Refusal.TOO_LARGE if size else Refusal.EMPTY_FILE, name)
    root, drafts = paths.attachments / "out", paths.attachments / "out-drafts"
    draft = drafts / f"{_OF_SCRIPT}{secrets.token_hex(8)}"
    try:
        for left_by_crash in drafts.glob("*"):
            if not _is_new_from_script(left_by_crash):
                shutil.rmtree(left_by_crash, ignore_errors=True)
        sizes = _sizes_in(root)
        if len(sizes) >= LIMITS.max_files or sum(sizes) + size > LIMITS.max_bytes:
            raise FileRefused(Refusal.NO_ROOM, name)
        make_private_folder(root)
        make_private_folder(draft)
        copy = _copy(source, draft / name, size)
        return replace(copy, path=str(draft.rename(root / draft.name) / name))
    except OSError as error:
        raise FileRefused(Refusal.NO_ROOM, name, error.strerror or "") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _sizes_in(root: Path) -> list[int]:
    """Of the copies that may still be owed. The outbox deletes some meanwhile."""
    sizes, oldest = [], time.time() - LIMITS.max_age
    for folder in root.glob("*"):
        with suppress(OSError):
            sizes += [each.st_size for each in map(os.lstat, folder.iterdir()) if each.st_mtime > oldest]
    return sizes


def _is_new_from_script(folder: Path) -> bool:
    with suppress(OSError):
        return folder.name.startswith(_OF_SCRIPT) and time.time() - folder.stat().st_mtime < SCRIPT_GRACE
    return False


def check_by_name(path: str, workspace: Workspace, paths: Paths, rules: Rules) -> None:
    """Raise `FileRefused` if a path now leads to a file that is withheld. It blocks, and opens nothing."""
    with suppress(OSError, ValueError):  # whoever opens it will say what is wrong
        asked = _as_asked(path.strip(), workspace)
        real, screen = Path(os.path.realpath(asked)), Screen(paths, workspace, rules)
        _check_withheld(path, asked, screen.judge(real, status_of(real)), screen)


def _open_checked(path: str, workspace: Workspace, paths: Paths, rules: Rules) -> tuple[BinaryIO, str, int]:
    """Open a file that may be sent, and give its name and size too. Raises `FileRefused`."""
    try:
        asked = _as_asked(path, workspace)
        real = Path(os.path.realpath(asked))
        # Checked before opening too: closing a descriptor of the store would drop SQLite's locks.
        _check(path, asked, real, status_of(real), Screen(paths, workspace, rules))
        with ExitStack() as on_failure:
            source = on_failure.enter_context(open(real, "rb", opener=_open_without_waiting))
            # The check that counts is of what was opened, since the agent can swap a link in at any time.
            real, status = opened_path(source.fileno()), os.fstat(source.fileno())
            _check(path, asked, real, status, Screen(paths, workspace, rules))
            if not rules.for_owner and holds_private_key(os.pread(source.fileno(), KEY_SAMPLE, 0)):
                raise FileRefused(Refusal.OWNER_ONLY_FILE, path)
            on_failure.pop_all()
        return source, os.fsencode(asked.name).decode(errors="replace"), status.st_size
    except OSError as error:
        raise FileRefused(Refusal.NO_SUCH_FILE, path, error.strerror or "") from None
    except ValueError:
        raise FileRefused(Refusal.NO_SUCH_FILE, path) from None


def _as_asked(path: str, workspace: Workspace) -> Path:
    return workspace.folder / (Path(path).expanduser() if path.startswith("~/") else path)


def _open_without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK | os.O_NOCTTY)


def _check(path: str, asked: Path, real: Path, status: os.stat_result | None, screen: Screen) -> None:
    """`path` is as it was typed, and `real` is where it leads."""
    verdict = screen.judge(real, status)
    # The advice for a file outside is to copy it in, which would be wrong for these.
    if verdict not in (Refusal.HIDDEN_FILE, Refusal.OWN_FILE) and not screen.is_in_workspace(real):
        raise FileRefused(Refusal.OUTSIDE, path)
    _check_withheld(path, asked, verdict, screen)
    if status and not stat.S_ISREG(status.st_mode):
        raise FileRefused(Refusal.NOT_A_FILE, path)
    if status and not status.st_nlink:  # deleted since it was opened, so nothing says whose it was
        raise FileRefused(Refusal.NO_SUCH_FILE, path)


def _check_withheld(path: str, asked: Path, verdict: Refusal | None, screen: Screen) -> None:
    if verdict:
        raise FileRefused(verdict, path)
    if not screen.for_owner and is_owner_only([asked.name]):
        raise FileRefused(Refusal.OWNER_ONLY_FILE, path)


def _copy(source: BinaryIO, target: Path, size: int) -> File:
    """Takes the first `size` bytes, so that a file which still grows cannot pass the limit."""
    with open(target, "xb+", opener=open_private) as copy:
        while chunk := source.read(min(_CHUNK, size - copy.tell())):
            copy.write(chunk)
        size = copy.tell()
        copy.seek(0)
        os.fsync(copy)  # the outbox is about to promise it
        return File(str(target), target.name, media_type(target.name, copy.read(_CHUNK)), size)
