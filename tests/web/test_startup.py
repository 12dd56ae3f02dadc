"""`claw run` and `claw web` as processes, with no Codex."""

import re
import socket
import subprocess
import sys

import httpx

CLAW = [sys.executable, "-m", "claw"]


def test_the_libraries_wait_until_the_page_is_on():
    script = "import sys, claw.app.run, claw.cli.run; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"starlette", "hypercorn", "pygments", "claw.web.link"} & set(loaded)


def test_a_taken_port_a_fresh_link_and_no_link_in_any_file(tmp_path):
    env = {"HOME": str(tmp_path), "CLAW_CODEX_BIN": str(tmp_path / "none"), "CLAW_WEB_PORT": "0"}

    def claw(command, **more):
        return subprocess.run([*CLAW, command], env=env | more, capture_output=True, text=True, timeout=30)

    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = claw("run", CLAW_WEB_PORT=str(taken.getsockname()[1]))
    assert refused.returncode == 1 and "is in use" in refused.stderr
    assert "not running" in claw("web").stderr

    with subprocess.Popen([*CLAW, "run"], env=env, stdout=subprocess.PIPE, text=True) as running:
        try:
            first = next(line for line in running.stdout if "#code=" in line)
            address, code = re.search(r"(http\S+)#code=(\S+)", claw("web").stdout).groups()
            assert address in first and code not in first
            secret = httpx.post(f"{address}api/sign-in", json={"code": code}, trust_env=False).json()[
                "secret"
            ]
        finally:
            running.terminate()
    assert running.returncode == 0
    kept = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert code.encode() not in kept and secret.encode() not in kept
