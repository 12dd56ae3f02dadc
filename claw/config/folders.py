"""What claw makes of a folder that is to be a project: whether it fits, its name, and its `check`."""

import json
import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from claw.config.file import folded
from claw.config.paths import Paths
from claw.config.settings import DEFAULT_PROJECT

MAX_READ = 256 * 1024  # bytes of each file that is looked into

# A file that shows how a project is built, and the command that then tests it. The first one found counts.
_CHECKS = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "gradlew": "./gradlew test",
    "mvnw": "./mvnw test",
    "pom.xml": "mvn test",
    "build.gradle": "gradle test",
    "build.gradle.kts": "gradle test",
    "mix.exs": "mix test",
    "deno.json": "deno test",
    "Package.swift": "swift test",
    ".rspec": "bundle exec rspec",
}
_NODE_RUNNERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun run", "bun.lockb": "bun run"}
_PYTHON_RUNNERS = {"uv.lock": "uv run ", "poetry.lock": "poetry run ", ".venv/bin/pytest": ".venv/bin/"}


def is_too_wide(folder: Path, paths: Paths) -> bool:
    """Whether it holds the home folder or claw's own files, so that nobody gets it without naming it."""
    return any(Path(os.path.realpath(each)).is_relative_to(folder) for each in (Path.home(), paths.config))


def name_for(folder: Path, taken: Iterable[str] = ()) -> str:
    """A project's name, from its folder's. It is none of those that are `taken`."""
    words = re.sub(r"[^\w.-]+", "-", unicodedata.normalize("NFKC", folder.name))
    base = words[:60].strip(".-") or "project"
    unfit = {DEFAULT_PROJECT, "默认", *map(folded, taken)}
    names = (base if number == 1 else f"{base}-{number}" for number in count(1))
    return next(name for name in names if folded(name) not in unfit)


def as_written(folder: Path) -> str:
    """With a `~` for the home folder."""
    home = Path.home().resolve()
    return str("~" / folder.relative_to(home) if folder.is_relative_to(home) and home.name else folder)


def suggested_check(folder: Path) -> str:
    """The usual command for this kind of project, or nothing. No word of it is taken from the files."""
    finders: tuple[Callable[[Path], str], ...] = (_make_target, _node_tests, _by_build_file, _python_tests)
    return next(filter(None, (find(folder) for find in finders)), "")


def _make_target(folder: Path) -> str:
    """It comes first, since it says how this very project is tested."""
    for program, names in (("make", ("GNUmakefile", "makefile", "Makefile")), ("just", ("justfile",))):
        text = "\n".join(_read(folder / name) for name in names)
        for target in ("check", "test"):
            if re.search(rf"^{target}[ \t]*:(?!:?=)", text, re.MULTILINE):
                return f"{program} {target}"
    return ""


def _node_tests(folder: Path) -> str:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        if "no test specified" not in json.loads(_read(folder / "package.json"))["scripts"]["test"]:
            return f"{_first_found(folder, _NODE_RUNNERS) or 'npm'} test"
    return ""


def _by_build_file(folder: Path) -> str:
    return _first_found(folder, _CHECKS)


def _python_tests(folder: Path) -> str:
    settings = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt")
    signs = ("pytest.ini", "conftest.py", "test_*.py", "test*/conftest.py", "test*/test_*.py")
    if any("pytest" in _read(folder / name) for name in settings) or any(
        next(folder.glob(sign), None) for sign in signs
    ):
        return f"{_first_found(folder, _PYTHON_RUNNERS)}pytest -q"
    return ""


def _first_found(folder: Path, by_file: dict[str, str]) -> str:
    return next((text for name, text in by_file.items() if os.access(folder / name, os.F_OK)), "")


def _read(file: Path) -> str:
    with suppress(OSError):
        if file.is_file():  # a pipe would never open
            with file.open("rb") as opened:
                return opened.read(MAX_READ).decode("utf-8-sig", errors="replace")
    return ""
