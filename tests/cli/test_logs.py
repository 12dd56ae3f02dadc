import signal
import subprocess
import sys

import pytest

from claw.service import logs
from tests.cli.rig import claw
from tests.service.test_logfile import numbers, write


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "MAX_FILE_BYTES", 1000)
    return tmp_path / "claw.log"


def show(path, *args):
    return claw("logs", "--config", path.with_suffix(".json"), *args)


def test_the_last_lines_reach_into_rotated_files(path):
    write(path, range(25))
    assert len(path.read_text().splitlines()) < 20
    assert numbers(show(path, "-n", "20", "--json").stdout.splitlines()) == list(range(5, 25))
    assert show(path, "-n", "1").stdout[19:] == " INFO  event number=24\n"
    assert show(path, "-n", "0").output == ""
    assert show(path, "-n", "-1").exit_code == 2


def test_foreign_lines_are_shown_without_their_control_characters(path):
    path.write_bytes('\ufeff旧的\r\n{"a":1}\n[1]\n\x1b[2J'.encode() + b"\xff\n")
    assert show(path).stdout == '旧的\n{"a":1}\n[1]\n\ufffd[2J\ufffd\n'


def test_a_missing_or_unreadable_log_is_explained(path):
    assert "no log at" in show(path).stderr
    path.mkdir()
    assert (show(path).exit_code, "Is a directory" in show(path).stderr) == (1, True)


def test_follow_prints_at_once_and_ends_quietly_on_ctrl_c(path):
    write(path, [0])
    command = [sys.executable, "-m", "claw", "--config", path.with_suffix(".json"), "logs", "-f", "--json"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        try:
            assert numbers([process.stdout.readline()]) == [0]
            write(path, range(1, 15))
            assert numbers(process.stdout.readline() for _ in range(14)) == list(range(1, 15))
            process.send_signal(signal.SIGINT)
            assert (process.communicate(), process.returncode) == ((b"", b""), 0)
        finally:
            process.kill()
