"""Running a command, or some tests, as an ordinary user when the suite itself runs as root.

Python or the checkout may lie in a folder that is closed to that user, such as /root. The command then gets
mounts of its own, in which that folder holds only what it needs. No permission is changed.

The command also gets its own /tmp. Codex makes mount points there, and removes them when no command of the
same user needs them. That would fail the commands of the tests that run beside it.
"""

import os
import shutil
import stat
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

UID = 65534
ROOT = Path(__file__).parents[1]
TMP = Path("/tmp")

only_as_root = pytest.mark.skipif(os.getuid() != 0, reason="the suite already runs as an ordinary user")

_DROP = f"""
import os, sys
os.setgroups([])
os.setgid({UID})
os.setuid({UID})
os.execvp(sys.argv[1], sys.argv[1:])
"""


def as_ordinary_user(argv, *, needs=()):
    """The command line that runs `argv` as that user, who can reach Python, the checkout and `needs`."""
    argv = list(map(str, argv))
    if os.getuid() != 0:
        return argv
    places = (sys.base_prefix, sys.prefix, ROOT, *needs)
    needed = sorted({Path(form(place)) for place in places for form in (os.path.abspath, os.path.realpath)})
    closed = {path: folder for path in needed if (folder := _outermost_closed(path))}
    mounts = ["--perms", "1777", "--tmpfs", TMP]
    mounts += [word for folder in sorted(set(closed.values()) - {TMP}) for word in ("--tmpfs", folder)]
    for path in closed:
        if not any(path.is_relative_to(outer) for outer in closed if outer != path):
            mounts += [word for folder in reversed(path.parents[:-1]) for word in ("--dir", folder)]
            mounts += ["--bind", path, path]
    dropping = [sys.executable, "-IS", "-c", _DROP, *argv]
    bubblewrap = shutil.which("bwrap", path=os.defpath) or pytest.skip("needs bubblewrap")
    return [bubblewrap, "--dev-bind", "/", "/", *map(str, mounts), "--", *dropping]


@contextmanager
def ordinary_folder():
    """A fresh folder that belongs to that user. It is not under /tmp, which a sandbox may write in."""
    with tempfile.TemporaryDirectory(prefix="claw-user-", dir="/var/tmp") as name:
        if os.getuid() == 0:
            os.chown(name, UID, UID)
        yield Path(name)


def pass_as_ordinary_user(*arguments, needs=(), environ=None):
    """Run pytest with these arguments as that user, in a home of their own, and fail if it does."""
    with ordinary_folder() as home:
        variables = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), "/usr/local/bin", os.defpath]),
            "HOME": str(home),
            "USER": "nobody",
            "PYTHONPATH": str(ROOT),
            "HYPOTHESIS_STORAGE_DIRECTORY": str(home / "hypothesis"),
        }
        pytest_line = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
        done = subprocess.run(
            as_ordinary_user([*pytest_line, *arguments], needs=needs),
            cwd=ROOT,
            env=variables | (environ or {}),
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stdout + done.stderr


def _outermost_closed(path):
    if path.is_relative_to(TMP):
        return TMP
    return next((each for each in reversed(path.parents) if not each.stat().st_mode & stat.S_IXOTH), None)
