"""Taking one change out of a folder, or bringing another folder's in, while keeping all other edits.

It is a three-way merge for each file. The whole of it is worked out first, so a conflict changes nothing.
Doing it a second time changes nothing either, so one that a crash cut short can simply be repeated.
"""

import os
import stat
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import trio
from msgspec import Struct

from claw.core.files import MAX_FILE_BYTES
from claw.texts import Say
from claw.workspace import files
from claw.workspace.git import Declined, Git
from claw.workspace.objects import Entry, Objects, Snapshot, blob_id, names_in
from claw.workspace.snapshots import Snapshots


class Step(NamedTuple):
    """What happens to one file. None stands for no file."""

    now: Entry | None
    wanted: Entry | None


class Reversal(Struct, frozen=True):
    """All that has to be done to a folder."""

    saved: Snapshot  # the folder before it
    steps: Mapping[str, Step]
    kept: tuple[str, ...]  # new files that stay, since each may be an unsaved file under another name


async def plan_reversal(snapshots: Snapshots, start: Snapshot, end: Snapshot, began_at: float) -> Reversal:
    """How to take out what happened between two snapshots. Raises `Declined` for a conflict."""
    objects = snapshots.objects
    names = names_in(await objects.changes(start, end))
    saved = await snapshots.take(also=names)
    old, new, now = [await objects.entries(each, names) for each in (start, end, saved)]
    kept = await trio.to_thread.run_sync(_renamed_unsaved, objects, start, end, old, now, began_at)
    names = [name for name in names if name not in kept]
    return Reversal(saved, await _steps(objects, names, now, base=new, target=old), kept)


async def plan_transfer(
    snapshots: Snapshots, source: Objects, start: Snapshot, end: Snapshot, names: Sequence[str]
) -> dict[str, Step]:
    """How to repeat what happened to these files in another folder. Raises `Declined` for a conflict."""
    objects = snapshots.objects
    before, after = [await source.entries(each, names) for each in (start, end)]
    await trio.to_thread.run_sync(objects.copy_from, source, [*before.values(), *after.values()])
    now = await objects.entries(await snapshots.take(also=names), names)
    return await _steps(objects, names, now, base=before, target=after)


async def plan_mirror(snapshots: Snapshots, source: Objects, wanted: Snapshot) -> dict[str, Step]:
    """How to give the folder another one's files. Those that either has not saved are left as they are."""
    objects, saved = snapshots.objects, await snapshots.take()
    now, theirs = await objects.entries(saved), await source.entries(wanted)

    def plan() -> dict[str, Step]:
        ours, others = objects.extras(saved.extras), source.extras(wanted.extras)
        steps = {
            name: Step(now.get(name), theirs.get(name))
            for name in {*now, *theirs}
            if now.get(name) != theirs.get(name) and not (ours.has_skipped(name) or others.has_skipped(name))
        }
        objects.copy_from(source, (step.wanted for step in steps.values()))
        return steps

    return await trio.to_thread.run_sync(plan)


async def _steps(
    objects: Objects,
    names: Sequence[str],
    now: Mapping[str, Entry],
    *,
    base: Mapping[str, Entry],
    target: Mapping[str, Entry],
) -> dict[str, Step]:
    """What gives the files that are there `now` the change that leads from `base` to `target`."""
    steps, conflicts = {}, []
    for name in names:
        if now.get(name) == target.get(name):
            continue
        if now.get(name) == base.get(name):
            steps[name] = Step(now.get(name), target.get(name))
        elif (merged := await _merged(objects, now.get(name), base.get(name), target.get(name))) is None:
            conflicts.append(name)
        elif merged != now[name]:
            steps[name] = Step(now[name], merged)
    conflicts += await trio.to_thread.run_sync(_obstructed, objects.git.folder, steps)
    if conflicts:
        raise Declined(Say.REVERT_CONFLICT, files=sorted(set(conflicts)))
    return steps


def apply_reversal(objects: Objects, steps: Mapping[str, Step]) -> None:
    """It blocks. Raises `Declined` if a file has changed since the plan, or else `OSError`."""
    folder = objects.git.folder
    if moved_on := _obstructed(folder, steps):
        raise Declined(Say.REVERT_CONFLICT, files=moved_on)
    wanted = {name: step.wanted for name, step in steps.items() if step.wanted}
    for entry in wanted.values():
        objects.get(entry.blob)  # a damaged checkpoint must show before anything is touched
    for name in steps.keys() - wanted.keys():
        files.remove(folder, name)
    for name, entry in wanted.items():
        if (status := files.status_in(folder, name)) and stat.S_ISDIR(status.st_mode):
            for inner, _, _ in os.walk(folder / name, topdown=False):
                files.remove_folder(folder, str(Path(inner).relative_to(folder)))
        files.write(folder, name, objects.content(entry))


async def merge_texts(git: Git, scratch: Path, ours: bytes, base: bytes, theirs: bytes) -> bytes | None:
    """`ours`, with the changes that lead from `base` to `theirs`. None if they clash, or are not text."""
    names = [scratch / f"merge-{side}" for side in ("ours", "base", "theirs")]
    for name, data in zip(names, (ours, base, theirs), strict=True):
        await trio.Path(name).write_bytes(data)
    status, merged, _ = await git.attempt("merge-file", "--stdout", "--quiet", *map(str, names))
    for name in names:
        await trio.Path(name).unlink()
    return None if status else merged


async def _merged(objects: Objects, now: Entry | None, new: Entry | None, old: Entry | None) -> Entry | None:
    """A file that has been edited since, without the change from `old` to `new`. None for a conflict."""
    if not (now and new and old and all(stat.S_ISREG(each.mode) for each in (now, new, old))):
        return None
    mode = old.mode if now.mode == new.mode else now.mode
    if now.blob in (new.blob, old.blob) or new.blob == old.blob:
        return Entry(mode, old.blob if now.blob == new.blob else now.blob)
    texts = [await trio.to_thread.run_sync(objects.get, each.blob) for each in (now, new, old)]
    if (merged := await merge_texts(objects.git, objects.home, *texts)) is None:
        return None
    return Entry(mode, await trio.to_thread.run_sync(objects.put, merged))


def _renamed_unsaved(
    objects: Objects,
    start: Snapshot,
    end: Snapshot,
    old: Mapping[str, Entry],
    now: Mapping[str, Entry],
    began_at: float,
) -> tuple[str, ...]:
    """After `mv .env settings`, deleting the new file would delete the only copy of one that was skipped.

    A renamed file keeps its time, so it is older than the turn, and its content is no saved file's.
    """
    folder = objects.git.folder
    if not set(objects.extras(start.extras).skipped).difference(objects.extras(end.extras).skipped):
        return ()
    known = {entry.blob for entry in old.values()}
    new = (name for name, entry in now.items() if name not in old and entry.blob not in known)
    return tuple(name for name in new if (each := files.status_in(folder, name)) and each.st_mtime < began_at)


def _obstructed(folder: Path, steps: Mapping[str, Step]) -> list[str]:
    """The files whose step would replace something that is not saved, or pass through a link."""
    deleted = {name for name, step in steps.items() if step.wanted is None}
    found = []
    for name, step in steps.items():
        try:
            is_clear = _is_as_expected(folder, name, step.now, deleted) and _has_way(folder, name, deleted)
        except OSError:
            is_clear = False
        found += [] if is_clear else [name]
    return found


def _is_as_expected(folder: Path, name: str, expected: Entry | None, deleted: Collection[str]) -> bool:
    status = files.status_in(folder, name)
    if expected:
        mode, data = files.read(folder, name, MAX_FILE_BYTES)
        return Entry(mode, blob_id(data)) == expected
    if status is None or not stat.S_ISDIR(status.st_mode):
        return status is None
    for above, folders, others in os.walk(folder / name):  # it gives way only if nothing will be left in it
        inside = [*others, *(each for each in folders if Path(above, each).is_symlink())]
        if any(str(Path(above, each).relative_to(folder)) not in deleted for each in inside):
            return False
    return True


def _has_way(folder: Path, name: str, deleted: Collection[str]) -> bool:
    nearest = folder
    for above in files.parents_of(name):
        if (status := files.status_in(folder, above)) is None or above in deleted:
            break
        if not stat.S_ISDIR(status.st_mode):
            return False
        nearest = folder / above
    return os.access(nearest, os.W_OK)
