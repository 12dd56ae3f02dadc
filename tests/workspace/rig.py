"""A project with a real repository and a bare remote, in a scratch home."""

import os
import subprocess
from pathlib import Path

import pytest

from claw.config.paths import Paths
from claw.config.profiles import ProfileFile
from claw.config.settings import Settings
from claw.core.keys import ChatKey
from claw.core.turns import Workspace
from claw.workspace.checkpoints import Checkpoints
from tests.outside_tmp import folder_outside_tmp

CHAT = ChatKey("im", "private", "alice")
GITCONFIG = "[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n"
LINES = "".join(f"line {number}\n" for number in range(1, 21))


def sh(folder, script):
    """Run a script as the person at the machine would, and return what it prints."""
    env = {name: os.environ[name] for name in ("HOME", "PATH")}
    done = subprocess.run(["sh", "-ec", script], cwd=folder, env=env, capture_output=True)
    assert done.returncode == 0, done.stderr
    return os.fsdecode(done.stdout).rstrip("\n")


def settings_for(folder, **fields):
    return Settings(paths=Paths(Path.home() / "claw/claw.json"), workspace=Workspace(folder), **fields)


def open_checkpoints(folder, **fields):
    settings = settings_for(folder, **fields)
    return Checkpoints(folder, settings, ProfileFile(settings.profiles_file))


@pytest.fixture
def home(monkeypatch):
    """It is outside /tmp, so no sandbox can write in it."""
    with folder_outside_tmp() as folder:
        for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HOME", str(folder))
        monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        (folder / ".gitconfig").write_text(GITCONFIG)
        yield folder


@pytest.fixture
def shop(home):
    """On `main`, with one commit that `origin` has too."""
    (folder := home / "shop").mkdir()
    for name in ("a.txt", "b.txt"):
        (folder / name).write_text(LINES)
    sh(folder, "git init -q --bare ~/remote.git; git init -q; git remote add origin ~/remote.git")
    sh(folder, "echo '*.log' >.gitignore; git add -A; git commit -qm Start; git push -qu origin main")
    return folder
