"""The fetcher through its handle alone. Its files come from a fake link; URLs are in `test_download`."""

import os
import shutil
import time
from contextlib import asynccontextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pytest
import trio
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from trio.testing import MockClock, wait_all_tasks_blocked

from claw.attachments import fetcher as module
from claw.attachments.fetcher import LIMITS, MAX_DOWNLOADS, Fetcher
from claw.config.paths import Paths
from claw.core.errors import ClawError
from claw.core.files import Attachment, FileRefused, Refusal
from claw.core.mailbox import MailboxClosed
from claw.core.turns import Workspace
from tests.attachments.samples import fetched as save
from tests.attachments.slow_disk import no_disk_work_on_the_loop, stalled


class Rig:
    """A fetcher, and a link whose handles say how each download goes: quick, stall, fail or bug."""

    def __init__(self, home):
        paths = Paths(Path(home, "claw.json"))
        self.root = paths.attachments
        self.fetcher = Fetcher(paths, {"im": self.download})
        self.stalled, self.released = trio.Event(), trio.Event()
        self.downloading = self.most_at_once = 0

    @asynccontextmanager
    async def download(self, handle):
        async def chunks():
            yield b"words"
            if handle == "stall":
                self.stalled.set()
                await self.released.wait()
            elif handle != "quick":
                raise {"fail": ClawError, "bug": ZeroDivisionError}[handle]

        self.downloading += 1
        self.most_at_once = max(self.most_at_once, self.downloading)
        try:
            yield chunks()
        finally:
            self.downloading -= 1

    async def fetch(self, *handles):
        return await self.fetcher.fetch("im", [Attachment("a.txt", handle=handle) for handle in handles])

    def release(self):
        self.released.set()
        self.released = trio.Event()

    def on_disk(self):
        return set(self.root.glob("*/*")) | set(self.root.glob("*/*/*"))

    async def free_slots(self):
        async with trio.open_nursery() as nursery:
            for _ in range(MAX_DOWNLOADS + 1):
                nursery.start_soon(self.fetch, "stall")
            await wait_all_tasks_blocked()
            nursery.cancel_scope.cancel()
            return self.downloading


@pytest.fixture
async def rig(tmp_path, nursery):
    rig = Rig(tmp_path)
    nursery.start_soon(rig.fetcher.serve)
    return rig


def without_threads():
    """Work for a thread runs in place, with the same checkpoints, so that Trio knows when all is at rest."""

    async def run_sync(function, *args, abandon_on_cancel=False):
        await trio.lowlevel.checkpoint()
        try:
            return function(*args)
        finally:
            await trio.lowlevel.cancel_shielded_checkpoint()

    return patch("trio.to_thread.run_sync", run_sync)


async def run_for(steps):
    for _ in range(steps):
        await trio.lowlevel.checkpoint()


def with_folders(paths):
    return {each for path in map(Path, paths) for each in (path, path.parent)}


HANDLES = st.lists(
    st.sampled_from(["quick", "quick", "stall", "stall", "fail", "bug"]), min_size=1, max_size=3
)
ACTIONS = st.one_of(
    st.tuples(st.just("fetch"), st.lists(HANDLES, min_size=1, max_size=5)),
    st.tuples(st.sampled_from(["cancel", "cancel", "discard", "stage", "release"]), st.integers(0, 9)),
)


@settings(max_examples=25, phases=[Phase.generate])  # the scripts are short, and shrinking takes minutes
@given(st.lists(st.tuples(ACTIONS, st.integers(0, 40)), min_size=3, max_size=10))
def test_the_disk_holds_just_what_callers_were_given_and_every_slot_comes_back(script):
    async def play(rig):
        callers, fetched, staged = [], [], []

        async def fetch(handles, scope):
            with scope, suppress(FileRefused, ZeroDivisionError):
                fetched.append(files := await rig.fetch(*handles))
                assert len(files) == len(handles) and set(handles) <= {"quick", "stall"}

        async def stage(scope):
            with scope:
                staged.append(await rig.fetcher.stage_bytes("a.txt", b"words"))

        async with trio.open_nursery() as tasks:
            for (action, argument), steps in script:
                if action == "fetch":
                    for handles in argument:
                        callers.append(trio.CancelScope())
                        tasks.start_soon(fetch, handles, callers[-1])
                elif action == "stage":
                    callers.append(trio.CancelScope())
                    tasks.start_soon(stage, callers[-1])
                elif action == "cancel" and callers:
                    callers.pop(argument % len(callers)).cancel()
                elif action == "discard" and fetched:
                    rig.fetcher.discard(fetched.pop(argument % len(fetched)))
                else:
                    rig.release()
                await run_for(steps)
            tasks.cancel_scope.cancel()
        await wait_all_tasks_blocked()
        assert trio.current_time() == 0  # nobody had to wait for a deadline
        assert rig.on_disk() == with_folders(file.path for files in (*fetched, staged) for file in files)
        assert await rig.free_slots() == rig.most_at_once == MAX_DOWNLOADS

    async def main(home):
        async with trio.open_nursery() as nursery:
            nursery.start_soon((rig := Rig(home)).fetcher.serve)
            await play(rig)
            nursery.cancel_scope.cancel()

    with TemporaryDirectory() as home, without_threads(), patch("os.fsync"):
        trio.run(main, home, clock=MockClock(autojump_threshold=0))


@pytest.mark.parametrize("request_kind", ["fetch", "stage"])
async def test_a_caller_cancelled_at_any_step_finds_nothing_left(tmp_path, nursery, request_kind):
    rig, given = Rig(tmp_path), []
    (tmp_path / "chart.txt").write_text("words")

    async def call():
        if request_kind == "fetch":
            given.extend(await rig.fetch("quick", "quick"))
        else:
            given.append(await rig.fetcher.stage("chart.txt", Workspace(tmp_path)))

    with without_threads(), patch("os.fsync"):
        nursery.start_soon(rig.fetcher.serve)
        for steps in count():
            async with trio.open_nursery() as caller:
                caller.start_soon(call)
                await run_for(steps)
                caller.cancel_scope.cancel()
            assert rig.on_disk() == with_folders(file.path for file in given)
            if given:
                break
        assert steps > 10
        assert await rig.free_slots() == MAX_DOWNLOADS


async def test_a_message_with_many_files_lets_others_in_between(tmp_path, nursery):
    rig = Rig(tmp_path)
    with without_threads():
        nursery.start_soon(rig.fetcher.serve)
        async with trio.open_nursery() as callers:
            for _ in range(MAX_DOWNLOADS):
                callers.start_soon(rig.fetch, "stall", "stall")
            await wait_all_tasks_blocked()
            callers.start_soon(rig.fetch, "quick")
            await wait_all_tasks_blocked()
            assert not list(rig.root.glob("in/" + "?" * 16))
            rig.release()
            await wait_all_tasks_blocked()
            assert len(list(rig.root.glob("in/" + "?" * 16))) == 1
            callers.cancel_scope.cancel()


async def test_cancelling_leaves_no_partial_file(rig):
    async with trio.open_nursery() as nursery:
        nursery.start_soon(rig.fetcher.fetch, "im", [Attachment("a.txt", handle="stall")])
        await rig.stalled.wait()
        await rig.fetcher.fetch("im", [Attachment("b.txt", handle="quick")])  # which sweeps
        assert len(list(rig.root.glob("in/*/*"))) == 2
        nursery.cancel_scope.cancel()
    assert [path.name for path in rig.root.glob("in/*/*")] == ["b.txt"]


async def test_a_download_has_a_deadline(rig, nursery, mock_clock):
    async def pass_time():
        await rig.stalled.wait()
        mock_clock.jump(181)

    nursery.start_soon(pass_time)
    with pytest.raises(FileRefused) as caught:
        await rig.fetcher.fetch("im", [Attachment("a.txt", handle="stall")])
    assert caught.value.refusal is Refusal.TOO_SLOW
    assert not list(rig.root.glob("in/*"))


async def test_the_folder_has_an_age_and_a_cap(rig):
    def plant(name, days, size=1):
        folder = rig.root / name
        folder.mkdir(parents=True)
        with (folder / "file").open("wb") as file:
            file.truncate(size)
        os.utime(folder, (time.time() - days * 86400,) * 2)
        return folder

    gone = [plant("in/old", 8), plant("in/crash.part", 0), plant("in/big", 3, LIMITS.max_bytes)]
    kept = [plant("in/recent", 2), plant("out/old", 30), plant("web/old", 30)]
    await rig.fetcher.fetch("im", [Attachment("a.txt", handle="quick")])
    assert [folder for folder in gone + kept if folder.exists()] == kept
    plant("in/young", 0, LIMITS.max_bytes)
    with pytest.raises(FileRefused) as caught:
        await rig.fetcher.fetch("im", [Attachment("a.txt", handle="quick")])
    assert caught.value.refusal is Refusal.NO_ROOM


async def test_a_shutdown_finishes_the_discards_and_leaves_no_caller_waiting(tmp_path):
    rig = Rig(tmp_path)

    async def wait_in_vain():
        with trio.CancelScope(shield=True), pytest.raises(MailboxClosed):
            await rig.fetch("stall")

    async with trio.open_nursery() as nursery:
        nursery.start_soon(rig.fetcher.serve)
        messages = [await rig.fetch("quick") for _ in range(3)]
        nursery.start_soon(wait_in_vain)
        await rig.stalled.wait()
        for files in messages:
            rig.fetcher.discard(files)
        nursery.cancel_scope.cancel()
    assert not rig.on_disk()
    rig.fetcher.discard(messages[0])
    await wait_in_vain()


async def test_it_serves_again_after_a_bug(tmp_path, nursery):
    rig = Rig(tmp_path)
    with patch.object(module.FileStore, "sweep", side_effect=KeyError), pytest.RaisesGroup(KeyError):
        await rig.fetcher.serve()
    nursery.start_soon(rig.fetcher.serve)
    assert await rig.fetch("quick")


async def test_a_slow_deletion_delays_neither_other_chats_nor_a_stop_for_long(rig, mock_clock):
    stopped = trio.Event()

    async def fetch_and_stop():
        async with trio.open_nursery() as caller:
            caller.start_soon(rig.fetch, "stall")
            await rig.stalled.wait()
            caller.cancel_scope.cancel()
        stopped.set()

    async with stalled(shutil, "rmtree", fetch_and_stop):
        assert await rig.fetch("quick")
        assert not stopped.is_set()
        mock_clock.jump(module.CLEAN_UP_WAIT)
        await stopped.wait()


async def test_no_request_works_on_the_disk_in_the_event_loop(tmp_path):
    rig = Rig(tmp_path)
    (rig.root / "in/crash.part").mkdir(parents=True)
    (rig.root / "out/empty").mkdir(parents=True)
    (tmp_path / "chart.txt").write_text("words")
    with no_disk_work_on_the_loop():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(rig.fetcher.serve)
            rig.fetcher.discard(await rig.fetch("quick"))
            with pytest.raises(FileRefused):
                await rig.fetch("quick", "fail")
            copy = await rig.fetcher.stage("chart.txt", Workspace(tmp_path))
            nursery.cancel_scope.cancel()
    assert rig.on_disk() == with_folders([copy.path])


@pytest.mark.parametrize(
    ("name", "content"),
    [("run.sh", b"#!/bin/sh\n"), ("__init__.py", b""), (".incoming", b"x"), ("a.part", b"\x1f\x8b\0")],
)
async def test_any_file_is_saved_unchanged_and_cannot_be_run(tmp_path, name, content):
    file = await save(tmp_path / "claw.json", name, content)
    assert (file.name, file.path.read_bytes(), file.is_image) == (name, content, False)
    assert list(file.path.parent.iterdir()) == [file.path]
    assert file.path.stat().st_mode & 0o777 == 0o600


async def test_safe_refuses_by_name_but_never_a_voice_note(tmp_path):
    with pytest.raises(FileRefused) as caught:
        await save(tmp_path / "claw.json", "a/b.sh", b"#!AMR\n", "safe")
    assert (caught.value.refusal, caught.value.name) == (Refusal.BAD_NAME, "a/b.sh")
    note = await save(tmp_path / "claw.json", "a/b.amr", b"#!AMR\n", "safe", is_voice=True)
    assert note.path.read_bytes() == b"#!AMR\n"
