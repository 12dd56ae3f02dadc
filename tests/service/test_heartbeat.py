import errno
import os
import socket
import threading
from unittest.mock import Mock

import pytest
import trio
import trio.testing

from claw.app.health import report
from claw.core.link import LinkStopped
from claw.service import heartbeat as module
from claw.service.heartbeat import Heartbeat, Notifier, Report
from claw.service.status import read_status, write_record
from tests.fakes.world import open_world


@pytest.mark.usefixtures("no_threads")
async def test_status_follows_the_actors(paths, instance, nursery, autojump_clock):
    async with open_world(max_concurrent=1) as world:
        nursery.start_soon(Heartbeat(paths, instance, Mock(interval=None), lambda: report(world.app)).serve)
        for sender in ("alice", "alice", "bob"):
            await world.ask("hang", sender=sender, wait=2)
        status = read_status(paths)
        assert (status["state"], status["activeTasks"], status["queuedTasks"]) == ("running", 1, 2)
        assert "token" not in status
        world.link.cut(LinkStopped("kicked"))
        await trio.sleep(2)
        status = read_status(paths)
        assert (status["state"], status["problems"]) == ("degraded", ["im: kicked"])


@pytest.mark.usefixtures("no_threads")
async def test_a_full_disk_stops_neither_beats_nor_stops(
    paths, instance, nursery, autojump_clock, monkeypatch
):
    monkeypatch.setattr(module, "write_status", Mock(side_effect=OSError(errno.ENOSPC, "full")))
    notifier = Mock(interval=None)
    heartbeat = Heartbeat(paths, instance, notifier, lambda: Report({}, settled=False))
    write_record(paths.stop, {"token": "an earlier run's"})
    nursery.start_soon(heartbeat.serve)
    await trio.sleep(10)
    assert notifier.beat.called and not notifier.ready.called
    await trio.sleep(10)
    assert (notifier.ready.call_count, notifier.stopping.call_count) == (1, 0)
    write_record(paths.stop, {"token": instance.token})
    await heartbeat.stop_requested()
    assert notifier.stopping.call_count == 1


async def test_a_stuck_disk_holds_up_no_beat_and_then_gets_the_latest_status(
    paths, instance, monkeypatch, mock_clock
):
    token, disk_works = trio.lowlevel.current_trio_token(), threading.Event()
    begun, writes = trio.open_memory_channel(10)

    def write_slowly(_paths, _instance, status):
        token.run_sync_soon(begun.send_nowait, status["state"])
        assert disk_works.wait(60)

    monkeypatch.setattr(module, "write_status", write_slowly)
    notifier = Mock(interval=None)
    heartbeat = Heartbeat(paths, instance, notifier, lambda: Report({}))
    async with trio.open_nursery() as nursery:
        nursery.start_soon(heartbeat.serve)
        assert await writes.receive() == "running"
        for _ in range(3):
            mock_clock.jump(module.BEAT_EVERY)
            await trio.testing.wait_all_tasks_blocked()
        beats = notifier.beat.call_count
        heartbeat.ask_to_stop()
        disk_works.set()
        assert (beats, await writes.receive()) == (4, "stopping")
        nursery.cancel_scope.cancel()


@pytest.mark.usefixtures("no_threads")
async def test_systemd_hears_ready_only_once_the_status_file_says_so(
    paths, instance, nursery, autojump_clock
):
    states = []
    notifier = Mock(interval=None, ready=lambda: states.append(read_status(paths)["state"]))
    nursery.start_soon(Heartbeat(paths, instance, notifier, lambda: Report({}, ("im: kicked",))).serve)
    await trio.sleep(30)
    assert states == ["degraded"]


@pytest.mark.parametrize("abstract", [False, True])
def test_each_state_reaches_the_socket_and_a_full_one_never_blocks(tmp_path, abstract):
    address = f"@claw-test-{os.getpid()}" if abstract else str(tmp_path / "s")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address.replace("@", "\0"))
        notifier = Notifier({"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "1000000"})
        notifier.ready()
        notifier.stopping()
        for _ in range(2000):
            notifier.beat()
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"STOPPING=1", b"WATCHDOG=1"]
    notifier.beat()  # nor does one that is gone fail


@pytest.mark.parametrize(
    ("changes", "interval"),
    [
        ({}, 20),
        ({"WATCHDOG_PID": str(os.getpid())}, 20),
        ({"WATCHDOG_PID": str(os.getpid() + 1)}, None),
        ({"WATCHDOG_USEC": "0"}, None),
        ({"WATCHDOG_USEC": "soon"}, None),
        ({"NOTIFY_SOCKET": ""}, None),
    ],
    ids=["any pid", "our pid", "another pid", "zero", "no number", "no systemd"],
)
def test_beats_are_due_only_for_a_watchdog_of_our_own(tmp_path, changes, interval):
    environ = {"NOTIFY_SOCKET": str(tmp_path / "s"), "WATCHDOG_USEC": "60000000", **changes}
    assert Notifier(environ).interval == interval
