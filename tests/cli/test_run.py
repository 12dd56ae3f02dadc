"""`claw restart` with systemd. The other commands of the module need real processes: see `tests/e2e`."""

import sys

import pytest

from claw.cli import run
from claw.config.paths import Paths
from claw.service.systemd import HEADER, UserService
from tests.cli.rig import claw
from tests.service.test_lifecycle import DEAF, spawned


@pytest.fixture
def paths(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return Paths(tmp_path / "claw.json")


@pytest.fixture
def calls(monkeypatch):
    calls = []
    monkeypatch.setattr(run, "systemctl", lambda *args: calls.append(args))
    monkeypatch.setattr(run, "_start_daemon", lambda *_: calls.append("daemon"))
    return calls


def restart(paths):
    return claw("restart", "--config", paths.config)


def test_a_stopped_unit_is_restarted_through_systemd(paths, calls):
    unit = UserService(paths)
    unit.write(HEADER, {})
    assert (restart(paths).exit_code, calls) == (0, [("restart", unit.name)])


def test_a_wrong_setting_does_not_cost_the_running_unit(paths, calls):
    with spawned(sys.executable, "-c", DEAF, paths.config, CLAW_UNIT="claw.service") as running:
        running.stdout.readline()
        paths.config.write_text("{")
        assert (restart(paths).exit_code, calls) == (2, [])
        paths.config.write_text("{}")
        assert (restart(paths).exit_code, calls) == (0, [("restart", "claw.service")])
