"""The markers reach a test through its fixtures, and no unmarked test starts an agent or a browser."""

import subprocess
import sys
import tempfile
from pathlib import Path

TESTS = """
import contextlib, subprocess, sys
import pytest

@pytest.fixture
def indirect(agent_binary): pass

def start(*command):
    with contextlib.suppress(OSError):
        subprocess.run(command)

def test_by_fixture(indirect): start("./codex")

@pytest.mark.browser
def test_by_hand(): start("./chromium")

def test_other_program(): start("true")

def test_stand_in(tmp_path):
    (tmp_path / "codex").touch(0o700)
    start(tmp_path / "codex")

def test_unmarked_agent(): start("./codex")

def test_unmarked_browser(indirect): start("./chromium")

def test_unmarked_in_a_child():
    start(sys.executable, "-c", "import claw, subprocess; subprocess.run('./codex')")
"""


def test_only_a_marked_test_may_start_a_real_program(pytestconfig):
    with tempfile.TemporaryDirectory() as folder:  # in `tmp_path`, the decoys would count as stand-ins
        Path(folder, "test_decoys.py").write_text(TESTS)
        for name in ("codex", "chromium"):
            Path(folder, name).write_text(f"#!/bin/sh\necho {name} >> started\n")
            Path(folder, name).chmod(0o700)
        env = {"PYTHONPATH": str(pytestconfig.rootpath), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        # Through `env`, or this test's own tripwire would refuse the decoys before the inner one could.
        command = ["env", sys.executable, "-m", "pytest", "-p", "tests.markers", "-rE"]
        report = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True).stdout
        assert Path(folder, "started").read_text().split() == ["codex", "chromium"]
    failed = [line.split()[1].partition("::")[2] for line in report.splitlines() if line.startswith("ERROR ")]
    assert failed == ["test_unmarked_agent", "test_unmarked_browser", "test_unmarked_in_a_child"]
    assert "needs @pytest.mark.agent_binary" in report and "needs @pytest.mark.browser" in report
