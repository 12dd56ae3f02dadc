import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from claw.config.paths import Paths
from claw.core.errors import ClawError
from claw.service import lifecycle
from claw.service.lifecycle import own, stop_service
from claw.service.status import Instance, read_status, write_record
from claw.system.signals import MARK_VARIABLE

IDLE = ["sh", "-c", "echo; read line"]
DEAF = """
import pathlib, signal, sys, time
from claw.config.paths import Paths
from claw.service.lifecycle import own
signal.signal(signal.SIGTERM, signal.SIG_IGN)
with own(Paths(pathlib.Path(sys.argv[1]))):
    print(flush=True)
    time.sleep(60)
"""


@pytest.fixture
def paths(tmp_path):
    return Paths(tmp_path / "claw.json")


@contextmanager
def spawned(*command, **env):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env={"PATH": os.defpath, **env}, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def idle(**env):
    """Just after its start a process may show no command line or environment, so wait until it prints."""
    with spawned(*IDLE, **env) as process:
        process.stdout.readline()
        yield process


@pytest.mark.parametrize(
    ("command", "token", "why"),
    [(["claw", "run"], "t", "command line"), (IDLE, "other", "token"), (IDLE, "t", "does not hold")],
)
def test_a_reused_pid_is_left_alone(paths, command, token, why):
    with idle() as bystander:
        write_record(paths.pid, Instance(bystander.pid, "t", command, "m", "/", "")._asdict())
        write_record(paths.status, {"token": token})
        with pytest.raises(ClawError, match=why):
            stop_service(paths, 0)
        with own(paths):
            assert bystander.poll() is None


def test_a_start_removes_the_status_that_a_killed_run_left_half_written(paths):
    (draft := paths.status.with_name(f".{paths.status.name}.1")).touch()
    with own(paths):
        assert not draft.exists()


def test_a_start_ends_only_the_orphans_of_the_crashed_run(paths):
    mark = os.urandom(8).hex()
    with (
        idle(**{MARK_VARIABLE: mark}) as orphan,
        idle(**{MARK_VARIABLE: "another run"}) as other,
    ):
        write_record(paths.pid, Instance(other.pid, "t", [], mark, "/", "")._asdict())
        assert read_status(paths)["state"] == "stale"
        with own(paths):
            assert (orphan.wait(10), other.poll()) == (-9, None)


def test_a_refused_stop_still_ends_the_orphans(paths):
    mark = os.urandom(8).hex()
    with idle(**{MARK_VARIABLE: mark}) as orphan, idle() as bystander:
        write_record(paths.pid, Instance(bystander.pid, "t", ["claw"], mark, "/", "")._asdict())
        with pytest.raises(ClawError, match="reused"):
            stop_service(paths, 0)
        assert (orphan.wait(10), bystander.poll()) == (-9, None)


def test_a_deaf_claw_is_killed(paths):
    with spawned(sys.executable, "-c", DEAF, paths.config) as deaf:
        deaf.stdout.readline()
        assert "killed" in stop_service(paths, 0.05)
        assert (deaf.wait(), read_status(paths)["state"]) == (-9, "stopped")


def test_under_systemd_the_killing_is_left_to_it(paths, monkeypatch):
    calls = []
    with spawned(sys.executable, "-c", DEAF, paths.config, CLAW_UNIT="claw.service") as deaf:
        deaf.stdout.readline()
        monkeypatch.setattr(lifecycle, "systemctl", lambda *args: (calls.append(args), deaf.kill()))
        stop_service(paths, 0.05)
    assert calls == [("stop", "claw.service")]
    assert "not running" in stop_service(paths) and len(calls) == 2  # a pending restart is called off
