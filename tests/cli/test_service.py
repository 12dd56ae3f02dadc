import os
import shutil
import subprocess
from pathlib import Path

import pytest

from claw.config.paths import Paths
from claw.service.lifecycle import own
from tests.cli.rig import claw, environment_file
from tests.fakes.systemd import launch_of

pytestmark = pytest.mark.usefixtures("systemd")

ANALYZE = shutil.which("systemd-analyze")


def units():
    return sorted(Path.home().glob(".config/systemd/user/*"))


def test_install_keeps_keys_out_of_the_unit_and_uninstall_removes_both(systemd):
    (Path.cwd() / "codex").mkdir()
    Path("codex/config.toml").write_text('[model_providers.own]\nenv_key = "OWN"')
    carried = {"https_proxy": 'http://u:secret$"\\`%@p', "OPENAI_API_KEY": "secret", "OWN": "1", "MORE": "2"}
    done = claw("service", "install", "--env", "MORE", **carried, CODEX_HOME="codex", UNRELATED="3")
    [unit] = units()
    assert (done.exit_code, "loginctl enable-linger" in done.stdout) == (0, True)
    assert systemd.calls[:3] == [
        f"systemctl --user {call}"
        for call in ("daemon-reload", "enable claw.service", "restart claw.service")
    ]
    assert "secret" not in unit.read_text() + done.output
    assert unit.read_text() == claw("service", "print").stdout
    assert environment_file().stat().st_mode & 0o777 == 0o600
    assert launch_of(unit)[2] == {
        **{name: value for name, value in os.environ.items() if not name.startswith("PYTEST")},
        **carried,
        "PATH": str(systemd.folder),
        "CODEX_HOME": str(Path.cwd() / "codex"),
        "CLAW_UNIT": "claw.service",
    }

    (systemd.folder / "linger").touch()
    again = claw("service", "install")
    assert "no longer gets CODEX_HOME, MORE, OPENAI_API_KEY" in again.stderr
    assert "Lingering is on" in again.stdout

    assert "Removed" in claw("service", "uninstall").stdout
    assert systemd.calls[-2] == "systemctl --user disable --now claw.service"
    assert (units(), environment_file().exists()) == ([], False)
    assert "no unit" in claw("service", "uninstall").stdout


@pytest.mark.skipif(not ANALYZE, reason="systemd-analyze is not installed")
def test_systemd_reads_awkward_paths_as_they_were_meant(tmp_path):
    claw("service", "install")
    environ = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path), "LANG": "C.UTF-8"}
    command = [ANALYZE, "--user", "--man=no", "--generators=no", "verify", shutil.copy(units()[0], tmp_path)]
    plain = subprocess.run(command, env=environ, capture_output=True, text=True)
    assert (plain.returncode, "claw.service" in plain.stdout + plain.stderr) == (0, False), plain
    environ["SYSTEMD_LOG_LEVEL"] = "debug"  # prints the unit as it was understood
    parsed = subprocess.run(command, env=environ, capture_output=True, text=True).stdout
    for line in (f"WorkingDirectory: {Path.cwd()}", f"Environment: HOME={Path.home()}", "Type: notify"):
        assert f"{line}\n" in parsed


def test_each_config_has_one_unit_wherever_the_option_stands():
    claw("--config", "../a/工作.json", "service", "install")
    claw("service", "--config", str(Path.home() / "a/工作.json"), "install")
    [unit] = units()
    assert launch_of(unit)[0][-1] == str(Path.home() / "a/工作.json")
    claw("service", "install", "--config", "../b/工作.json")
    assert len(units()) == 2
    claw("service", "uninstall", "--config", "../b/工作.json")
    assert units() == [unit]


@pytest.mark.parametrize(
    ("args", "env", "words"),
    [
        ((), {"CLAW_LANG": "x"}, "CLAW_LANG"),
        ((), {"OPENAI_API_KEY": "a\nB=c"}, "OPENAI_API_KEY holds a control character"),
        (("--config", "a\nb.json"), {}, "control character"),
        (("--env", "UNSET"), {}, "Export UNSET"),
    ],
)
def test_a_refused_install_changes_nothing(systemd, args, env, words):
    done = claw("service", "install", *args, **env)
    assert (done.exit_code, words in done.stderr) == (2, True)
    assert (units(), systemd.calls, environment_file().exists()) == ([], [], False)


def test_install_replaces_its_own_running_claw_but_no_other(monkeypatch):
    with own(Paths.beside()):
        assert ("claw stop" in claw("service", "install").stderr, units()) == (True, [])
    monkeypatch.setenv("CLAW_UNIT", "claw.service")
    with own(Paths.beside()):
        assert claw("service", "install").exit_code == 0


def test_a_file_of_the_users_own_is_neither_replaced_nor_removed():
    environment_file().parent.mkdir(parents=True)
    environment_file().write_text("MINE=1")
    assert "claw did not write it" in claw("service", "install").stderr
    claw("service", "uninstall")
    assert environment_file().read_text() == "MINE=1"


def test_failures_of_systemd_come_with_their_cures(systemd):
    (systemd.folder / "fail-restart").touch()
    done = claw("service", "install")
    assert (done.exit_code, "refused by the fake" in done.stderr, "journalctl" in done.stderr) == (
        1,
        True,
        True,
    )
    (systemd.folder / "systemctl").unlink()
    assert "claw start --daemon" in claw("service", "install").stderr
    assert "claw stop" in claw("service", "uninstall").stderr
    assert (units(), environment_file().exists()) == ([], False)


def test_the_unit_has_no_option_that_would_keep_bubblewrap_from_making_a_sandbox():
    options = [line.partition("=")[0] for line in claw("service", "print").stdout.splitlines()]
    limiting = (
        "Restrict",
        "Protect",
        "Private",
        "SystemCall",
        "Capability",
        "NoNewPrivileges",
        "Proc",
        "Root",
    )
    assert "ExecStart" in options and [option for option in options if option.startswith(limiting)] == []
