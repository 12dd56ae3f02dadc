"""A Git repository of real source, made at run time from the packages that are installed beside claw."""

import os
import subprocess
import sysconfig
from pathlib import Path

from bench.in_process import check

PACKAGES = Path(sysconfig.get_path("purelib"))
FILLER = "lark_oapi"  # thousands of generated files, so it only makes up the number
GITIGNORE = "__pycache__/\n*.py[cod]\n*.log\n/build/\n"
IGNORED_SHARE = 10  # one file in so many is also in the ignored `build/`

_GIT = ("git", "-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0")


def sources(count):
    """The names of so many `.py` and `.pyi` files in `PACKAGES`."""
    found = (path for path in PACKAGES.rglob("*.py*") if path.suffix in (".py", ".pyi") and path.is_file())
    names = (path.relative_to(PACKAGES) for path in found)
    chosen = sorted(names, key=lambda name: (name.parts[0] == FILLER, name))[:count]
    check("installed source files", len(chosen), count)
    return chosen


def build(folder, names, copies):
    """Commit that many copies of the files, each in a subfolder. Returns the bytes of source.

    Each copy's files end in a comment of their own, or a store would keep all the copies as one.
    """
    size = 0
    for number, name in enumerate(names):
        source = (PACKAGES / name).read_bytes()
        for copy in range(copies):
            size += _write(folder / path_of(name, copy), source + b"\n# copy %d\n" % copy)
        if number % IGNORED_SHARE == 0:
            _write(folder / "build" / name, source)
    (folder / ".gitignore").write_text(GITIGNORE)
    git(folder, "init", "--quiet")
    git(folder, "-c", "core.compression=1", "add", "--all")
    git(folder, "commit", "--quiet", "--message", "Add the source")
    check("files in the commit", git(folder, "ls-files", "-z").count(b"\0"), len(names) * copies + 1)
    return size


def path_of(name, copy):
    return Path(f"copy{copy}", name)


def git(folder, *arguments):
    """With none of the settings or hooks of whoever runs the benchmark."""
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
    return subprocess.check_output([*_GIT, *arguments], cwd=folder, env=env)


def _write(file, data):
    file.parent.mkdir(parents=True, exist_ok=True)
    return file.write_bytes(data)
