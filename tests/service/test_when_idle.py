"""The running claw's side of `claw restart --when-idle`, and the command's against an older claw."""

import signal
from unittest.mock import Mock

import pytest
import trio

from claw.cli import waiting
from claw.cli.doctor.findings import Installation
from claw.cli.doctor.machine import check_version
from claw.core.errors import ClawError
from claw.service.heartbeat import Heartbeat, Report
from claw.service.status import encode_record, read_record, write_record, write_status
from claw.service.when_idle import request_stop_when_idle

pytestmark = pytest.mark.usefixtures("no_threads")


def record_build(paths, instance, **build):
    paths.pid.write_bytes(encode_record(instance._asdict() | build))


async def test_claw_stops_only_when_it_is_idle_and_someone_still_waits(
    paths, instance, nursery, autojump_clock
):
    notifier, report = Mock(interval=None), Mock(return_value=Report({}, is_idle=False))
    nursery.start_soon(Heartbeat(paths, instance, notifier, report).serve)
    with request_stop_when_idle(paths, instance) as is_taken:
        await trio.sleep(60)
        request = read_record(paths.stop)
        assert not is_taken() and "token" not in request  # for which an older claw would stop at once

    write_record(paths.stop, request)  # as a killed command leaves it
    report.return_value = Report({})
    await trio.sleep(60)
    assert not notifier.stopping.called

    with request_stop_when_idle(paths, instance) as is_taken:
        await trio.sleep(2)
        assert is_taken() and notifier.stopping.called
    assert not paths.stop.exists()


def test_an_older_claw_is_watched_from_outside_and_gets_no_signal(paths, instance, monkeypatch):
    record_build(paths, instance)
    process, stops, left = Mock(), [], [0, 1]
    write_status(paths, instance, {"state": "running", "activeTasks": 2})

    def a_task_ends(_):
        write_status(paths, instance, {"state": "running", "activeTasks": left.pop()})

    monkeypatch.setattr(waiting, "time", Mock(sleep=a_task_ends))
    monkeypatch.setattr(waiting, "ends_within", lambda *_: False)
    monkeypatch.setattr(waiting, "stop_service", lambda _: stops.append(len(left)))
    monkeypatch.setattr(signal, "signal", Mock())
    waiting.stop_when_idle(paths, instance, process, Mock())
    assert stops == [0]
    with pytest.raises(ClawError, match="too old"):
        waiting.ask_to_restart_itself(paths, process)
    assert not process.send_signal.called


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({}, "is the installed one"),
        ({"release": "0.0.1"}, "claw 0.0.1 is running"),
        ({"checksum": "0"}, "code differs"),
        ({"release": None, "checksum": None}, "is older"),
    ],
)
async def test_doctor_compares_the_running_claw_with_the_installed_one(paths, instance, changes, said):
    record_build(paths, instance, **read_record(paths.pid) | changes)
    (finding,) = await check_version(Installation(paths, {}))
    assert said in finding.text and ("restart --when-idle" in finding.text) == bool(changes)
