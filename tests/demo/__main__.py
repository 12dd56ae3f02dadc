"""Runs claw in a scratch home until Ctrl+C. It needs none of the `dev` extra."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from tests.demo.project import CHECK, make_project
from tests.demo.script import DemoModel
from tests.fakes.model import ModelMock, codex_env

BANNER = "Demo with a scripted model. Send: The total is wrong · 演示，模型只是脚本。请发送：总价算错了"
INHERITED = ("PATH", "TERM", "CLAW_CODEX_BIN", "CLAW_LANG", "CLAW_WEB_PORT")


def main():
    if not shutil.which("git"):
        return "The demo needs git. Install it, and run `make demo` again."
    # Not in /tmp: the agent may write there, and claw's own files must be out of its reach.
    cache = user_cache_path("claw", ensure_exists=True)
    with TemporaryDirectory(prefix="demo-", dir=cache) as scratch:
        workspace, remote = Path(scratch, "workspace"), Path(scratch, "remote.git")
        workspace.mkdir()
        with ModelMock(DemoModel()) as model:
            env = {
                **codex_env(Path(scratch), model.url),
                "CLAW_WEB_BANNER": BANNER,
                "CLAW_WEB_PORT": "0",  # any free one, as a real claw may be running too
                **{name: os.environ[name] for name in INHERITED if name in os.environ},
            }
            make_project(Path(env["HOME"]), workspace, remote)
            write_config(Path(env["HOME"]))
            web = shlex.join([str(Path(sys.executable).with_name("claw")), "web"])
            print(f"{BANNER}\nCtrl+C ends the demo and deletes {scratch}.")
            print("Or let three agents compete for it: /race Fix the total · /race 修好总价")
            print(f"To see what you have pushed: git -C {shlex.quote(str(remote))} log --patch")
            print(f"For another link to the demo: env -i HOME={shlex.quote(env['HOME'])} {web}\n", flush=True)
            return run_claw(workspace, env)


def write_config(home):
    file = home / ".config/codex/clawmessenger.json"
    file.parent.mkdir(mode=0o700, parents=True)
    file.touch(mode=0o600)
    file.write_text(json.dumps({"check": CHECK}))


def run_claw(workspace, env):
    """Outlive claw however the demo is ended, so that nothing writes to a folder being deleted."""
    claw = subprocess.Popen([sys.executable, "-m", "claw", "run"], cwd=workspace, env=env, process_group=0)
    for signum in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(signum, lambda *_: claw.terminate())
    return claw.wait()


if __name__ == "__main__":
    sys.exit(main())
