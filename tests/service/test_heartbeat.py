import errno
from unittest.mock import Mock

import pytest
import trio

from claw.app.health import report
from claw.config.paths import Paths
from claw.core.link import LinkStopped
from claw.service import heartbeat as module
from claw.service.heartbeat import Heartbeat, Report
from claw.service.ownership import own
from claw.service.records import read_record, write_record
from claw.service.status import read_status
from tests.fakes.world import open_world


@pytest.fixture
def paths(tmp_path):
    return Paths(tmp_path / "claw.json")


@pytest.fixture
def owner(paths):
    with own(paths) as owner:
        yield owner


async def test_status_follows_the_actors(paths, owner, nursery, autojump_clock):
    async with open_world(max_concurrent=1) as world:
        nursery.start_soon(Heartbeat(paths, owner, Mock(interval=None), lambda: report(world.app)).serve)
        for sender in ("alice", "alice", "bob"):
            await world.ask("hang", sender=sender, wait=2)
        status = read_status(paths)
        assert (status["state"], status["activeTasks"], status["queuedTasks"]) == ("running", 1, 2)
        assert "token" not in status
        world.link.cut(LinkStopped("kicked"))
        await trio.sleep(2)
        status = read_status(paths)
        assert (status["state"], status["problems"]) == ("degraded", ["im: kicked"])


async def test_a_full_disk_stops_neither_beats_nor_stops(paths, owner, nursery, autojump_clock, monkeypatch):
    monkeypatch.setattr(module, "write_status", Mock(side_effect=OSError(errno.ENOSPC, "full")))
    notifier = Mock(interval=None)
    heartbeat = Heartbeat(paths, owner, notifier, lambda: Report({}, settled=False))
    write_record(paths.stop, {"token": "an earlier run's"})
    nursery.start_soon(heartbeat.serve)
    await trio.sleep(10)
    assert notifier.beat.called and not notifier.ready.called
    await trio.sleep(10)
    assert (notifier.ready.call_count, notifier.stopping.call_count) == (1, 0)
    write_record(paths.stop, {"token": owner.token})
    await heartbeat.stop_requested()
    assert notifier.stopping.call_count == 1


def test_an_old_heartbeat_is_stale(paths, owner):
    old = {"state": "running", "heartbeatAt": "2020-01-01T00:00:00+00:00"}
    write_record(paths.status, read_record(paths.status) | old)
    assert read_status(paths)["state"] == "stale"
