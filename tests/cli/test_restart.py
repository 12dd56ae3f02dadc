import sys

import pytest
from click.testing import CliRunner

from claw.cli import main, start
from claw.config.paths import Paths
from claw.service import stopping
from claw.service.systemd import UserService
from claw.service.unit import HEADER
from tests.service.test_stopping import DEAF, spawned


@pytest.fixture
def paths(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return Paths(tmp_path / "claw.json")


@pytest.fixture
def calls(monkeypatch):
    calls = []
    monkeypatch.setattr(stopping, "systemctl", lambda *args: calls.append(args))
    monkeypatch.setattr(start, "_detach", lambda *_: calls.append("daemon"))
    return calls


def restart(paths):
    return CliRunner().invoke(main, ["restart", "--config", str(paths.config)])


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
