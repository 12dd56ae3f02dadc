"""Ways to run the `claw` command. In this process is much faster, so use that unless the process matters."""

import json
import sys
from functools import partial
from pathlib import Path

import trio
from click.testing import CliRunner

from claw.cli import main
from claw.config.paths import Paths

CLAW = Path(sys.executable).with_name("claw")


def claw(*words, typed=None, **environ):
    """Run a command in this process, with some more variables."""
    return CliRunner().invoke(main, list(map(str, words)), input=typed, env=environ, catch_exceptions=False)


async def claw_in_thread(*words, **options):
    """`claw`, for a test that has fake servers to keep running meanwhile."""
    return await trio.to_thread.run_sync(partial(claw, *words, **options))


async def installed_claw(environ, *words):
    """Run the installed command. Returns its exit status, its output and its errors."""
    done = await trio.run_process(
        [CLAW, *words], env=environ, capture_stdout=True, capture_stderr=True, check=False
    )
    assert b"Traceback" not in done.stderr
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def environment_file():
    return Path.home() / ".config/codex/clawmessenger.env"


def write_config(**content):
    """Write the default config file as a person would, and return its bytes."""
    file = Paths.beside().config
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(content))
    return file.read_bytes()


def saved():
    return json.loads(Paths.beside().config.read_bytes())
