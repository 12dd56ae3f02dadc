"""The `claw` command as a whole: its list of subcommands, and what it imports."""

import subprocess
import sys

import pytest

from claw.cli import COMMANDS
from tests.cli.rig import claw

RUNTIME = {"trio", "httpx", "loguru", "sqlite3", "claw.app"}


def output_and_imports(home, word):
    command = [sys.executable, "-X", "importtime", "-m", "claw", word]
    done = subprocess.run(command, env={"HOME": str(home)}, capture_output=True, text=True, timeout=30)
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize(("word", "said"), [("status", "claw is stopped."), ("stop", "claw is not running.")])
def test_status_and_stop_import_none_of_the_runtime(tmp_path, word, said):
    output, loaded = output_and_imports(tmp_path, word)
    assert output == f"{said}\n" and "claw.service.status" in loaded
    assert not RUNTIME & loaded


def test_the_help_lists_every_command_without_importing_the_runtime(tmp_path):
    output, loaded = output_and_imports(tmp_path, "--help")
    assert all(f"\n  {name} " in output for name in COMMANDS)
    assert "click" in loaded and not RUNTIME & loaded


@pytest.mark.parametrize("name", COMMANDS)
def test_every_listed_command_exists(name):
    assert f" {name} [OPTIONS]" in claw(name, "--help").output
