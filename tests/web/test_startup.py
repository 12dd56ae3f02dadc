"""`claw run` as a process with no Codex, and `claw web` beside it."""

import os
import re
import socket
import subprocess
import sys
from unittest.mock import patch

import httpx
import pytest
from click.testing import CliRunner

from claw.cli import main


@pytest.fixture
def env(tmp_path):
    return {"HOME": str(tmp_path), "CLAW_CODEX_BIN": str(tmp_path / "none"), "CLAW_WEB_PORT": "0"}


def claw_web(env):
    with patch.dict(os.environ, env, clear=True):
        return CliRunner().invoke(main, ["web"])


def test_a_taken_port_is_refused_and_the_libraries_wait_until_the_page_is_on(env):
    script = "import atexit, sys, claw.cli; atexit.register(lambda: print(*sys.modules)); claw.cli.main()"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        taken_env = env | {"CLAW_WEB_PORT": str(taken.getsockname()[1])}
        refused = subprocess.run(
            [sys.executable, "-c", script, "run"], env=taken_env, capture_output=True, text=True
        )
    assert refused.returncode == 1 and "is in use" in refused.stderr
    assert "not running" in claw_web(env).stderr
    loaded = set(refused.stdout.split())
    assert {"claw.app.run", "claw.cli.run", "claw.attachments.fetcher"} <= loaded
    assert not {"starlette", "hypercorn", "pygments", "claw.web.link", "httpx"} & loaded


def test_claw_web_prints_a_fresh_link_that_no_file_holds(env, tmp_path):
    command = [sys.executable, "-m", "claw", "run"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as running:
        try:
            first = next(line for line in running.stdout if "#code=" in line)
            address, code = re.search(r"(http\S+)#code=(\S+)", claw_web(env).stdout).groups()
            assert address in first and code not in first
            answer = httpx.post(f"{address}api/sign-in", json={"code": code}, trust_env=False, verify=False)
        finally:
            running.terminate()
    assert running.returncode == 0
    kept = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert code.encode() not in kept and answer.json()["secret"].encode() not in kept
