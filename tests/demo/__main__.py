"""Runs claw in a scratch home until Ctrl+C. It needs none of the `dev` extra."""

import os
import shlex
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from tests.demo.script import play
from tests.fakes.model import ModelMock, codex_env

BANNER = (
    "Demo: real Codex, scripted model. Send anything, or: /roundtable How should prices be kept?"
    " · 演示：Codex 是真的，模型只是脚本。随便发一句，或发送：/roundtable 价格该怎么存？"
)
INHERITED = ("PATH", "TERM", "CLAW_CODEX_BIN", "CLAW_LANG", "CLAW_WEB_PORT")


def main():
    # Not in /tmp: the agent may write there, and claw's own files must be out of its reach.
    cache = user_cache_path("claw", ensure_exists=True)
    with TemporaryDirectory(prefix="demo-", dir=cache) as scratch:
        workspace = Path(scratch, "workspace")
        workspace.mkdir()
        with ModelMock(partial(play, workspace)) as model:
            env = {
                **codex_env(Path(scratch), model.url),
                "CLAW_WEB_BANNER": BANNER,
                "CLAW_WEB_PORT": "0",  # any free one, as a real claw may be running too
                **{name: os.environ[name] for name in INHERITED if name in os.environ},
            }
            web = shlex.join([str(Path(sys.executable).with_name("claw")), "web"])
            print(f"{BANNER}\nCtrl+C ends the demo and deletes {scratch}.")
            print(f"For another link to the demo: env -i HOME={shlex.quote(env['HOME'])} {web}\n", flush=True)
            return run_claw(workspace, env)


def run_claw(workspace, env):
    """Outlive claw however the demo is ended, so that nothing writes to a folder being deleted."""
    claw = subprocess.Popen([sys.executable, "-m", "claw", "run"], cwd=workspace, env=env, process_group=0)
    for signum in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(signum, lambda *_: claw.terminate())
    return claw.wait()


if __name__ == "__main__":
    sys.exit(main())
