"""Starting claw in the background, and waiting until it serves."""

import os
import subprocess
import sys
import time
from typing import Any

from claw.config.paths import Paths
from claw.core.errors import ClawError, ConfigError
from claw.service.status import read_status

START_WITHIN = 60.0  # seconds; the heartbeat leaves `starting` long before


def start_daemon(paths: Paths, folder: str | None = None) -> tuple[dict[str, Any], str]:
    """Return the first status that is `running` or `degraded`, and the warnings printed until then."""
    # -P: the current folder is often the workspace, and nothing that an agent wrote may be imported.
    command = [sys.executable, "-P", "-m", "claw", "run", "--detached", "--config", str(paths.config)]
    child = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        cwd=folder,
        env={name: value for name, value in os.environ.items() if name != "CLAW_UNIT"},
        start_new_session=True,
    )
    assert child.stderr
    os.set_blocking(child.stderr.fileno(), False)
    printed = b""
    deadline = time.monotonic() + START_WITHIN
    with child.stderr:
        while time.monotonic() < deadline:
            status, code = read_status(paths), child.poll()
            printed += child.stderr.read() or b""
            words = printed.decode(errors="replace").strip()
            if code is not None:
                failure = ConfigError if code == ConfigError.exit_status else ClawError
                raise failure(words or f"claw ended with status {code} as it started. See `claw logs`.")
            if status["pid"] == child.pid and status["state"] in ("running", "degraded"):
                return status, words
            time.sleep(0.05)
    child.kill()
    child.wait()
    raise ClawError(f"claw did not come up in {START_WITHIN:g} seconds, and was ended. See `claw logs`.")
