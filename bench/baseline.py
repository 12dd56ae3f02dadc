"""Where the Node stack may run. RongCloud's SDK knows its vendor's hosts, so it gets loopback alone."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from tests.fakes.sdk_checks.test_rongcloud import ENV, ISOLATED

SCRIPT = Path(__file__).with_name("baseline.cjs")
PACKAGES = Path(sys.prefix, "baseline", "node_modules")


def isolate():
    """Start this command again in a network namespace, if the machine allows one."""
    env = {**os.environ, "PATH": os.pathsep.join([*os.get_exec_path(), ENV["PATH"]])}
    if _is_isolated() or os.environ.get("CLAW_BENCH_ISOLATED"):
        return
    if subprocess.run(["env", *ISOLATED, "true"], env=env, capture_output=True).returncode == 0:
        command = [*ISOLATED, sys.executable, *sys.orig_argv[1:]]
        os.execvpe(command[0], command, {**env, "CLAW_BENCH_ISOLATED": "1"})


def obstacle():
    """Why the baseline cannot run, if it cannot."""
    if not (shutil.which("node") and PACKAGES.exists()):
        return "its packages are not installed. With node and npm on PATH, `make bench` installs them"
    if not _is_isolated():
        return "it runs only in a network namespace, which needs `unshare` and `ip`"
    return None


def _is_isolated():
    return [name for _, name in socket.if_nameindex()] == ["lo"]
