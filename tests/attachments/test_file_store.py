import os
import shutil
import time

import pytest
from msgspec.structs import replace

from claw.attachments.file_store import DAY, FileStore, Limits, write_chunks
from tests.attachments.slow_disk import stalled

LIMITS = Limits(max_bytes=100, max_age=7 * DAY)


def plant(root, name, days=0, size=1):
    """A file at FOLDER/FILE. It and its folder are that many days old."""
    (path := root / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(size))
    for each in path, path.parent:
        os.utime(each, (time.time() - days * DAY,) * 2)
    return path


def names_in(root):
    return " ".join(sorted(str(path.relative_to(root)) for path in root.glob("*/*")))


@pytest.mark.parametrize(
    ("changes", "room_for", "fits", "kept"),
    [
        ({}, 70, True, "a/1 a/2 b/1"),
        ({}, 71, True, "b/1"),
        ({"expires_by_file": True}, 71, True, "a/2 b/1"),
        ({"max_age": 2.5 * DAY}, 0, True, "a/1 a/2 b/1"),
        ({"max_age": 2.5 * DAY, "expires_by_file": True}, 0, True, "a/2 b/1"),
        ({"max_files": 3}, 0, True, "a/1 a/2 b/1"),
        ({"max_files": 3}, 1, True, "b/1"),
        ({"min_file_bytes": 40}, 0, True, "b/1"),
        ({"min_age": DAY}, 91, False, "b/1"),
    ],
)
async def test_the_oldest_go_until_the_limits_hold(tmp_path, changes, room_for, fits, kept):
    for name, days in ("a/1", 3), ("a/2", 2), ("b/1", 0):
        plant(tmp_path, name, days, size=10)
    assert await FileStore(tmp_path, replace(LIMITS, **changes)).sweep(room_for) is fits
    assert names_in(tmp_path) == kept


async def test_a_sweep_takes_what_a_crash_left_but_not_what_is_being_added(tmp_path):
    store = FileStore(tmp_path, LIMITS)
    plant(tmp_path, "crash.part/1")
    (tmp_path / "empty").mkdir()
    async with store.adding("new.part") as folder:
        await store.sweep()
        assert await store.folders() == [folder]


async def test_a_new_file_is_private_and_a_failed_one_is_deleted(tmp_path):
    async def chunks():
        yield b"words"

    store = FileStore(tmp_path / "attachments/web", replace(LIMITS, expires_by_file=True))
    with pytest.raises(KeyError):
        async with store.adding("chat/1") as path:
            await write_chunks(path, chunks())
            assert sorted(each.stat().st_mode & 0o777 for each in tmp_path.rglob("*")) == [
                0o600,
                *[0o700] * 3,
            ]
            raise KeyError
    assert not path.exists()


async def test_nothing_outside_the_store_is_deleted(tmp_path):
    outside = plant(tmp_path, "other/a/1")
    await FileStore(tmp_path / "in", LIMITS).delete([outside, outside.parent, tmp_path / "other"])
    assert outside.exists()


@pytest.mark.parametrize(("module", "name"), [(os, "scandir"), (shutil, "rmtree")])
async def test_a_slow_sweep_blocks_nothing_else(tmp_path, module, name):
    store, old = FileStore(tmp_path, LIMITS), plant(tmp_path, "old/1", days=8)
    async with stalled(module, name, store.sweep), store.adding("new"):
        new = plant(tmp_path, "new/1")
        assert old.exists()
    assert new.exists() and not old.exists()
