import subprocess
import sys

RUNTIME = {"trio", "httpx", "loguru", "sqlite3", "claw.app"}


def test_status_imports_none_of_the_runtime(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "claw", "status"]
    done = subprocess.run(command, env={"HOME": str(tmp_path)}, capture_output=True, text=True, timeout=30)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout == "claw is stopped.\n" and "claw.service.status" in loaded
    assert not RUNTIME & loaded
