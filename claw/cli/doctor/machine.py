"""Checks of this machine: claw's files, the disk, the store, Codex, git, the web port and the running claw.

They only read, so a missing store stays missing.
"""

import glob
import os
import re
import shlex
import shutil
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from claw.agents.codex.probe import find_codex, probe
from claw.cli.common import config_flag
from claw.cli.doctor.findings import Finding, Installation, Skipped, failure, ok, warning
from claw.config.accounts import is_direct
from claw.config.paths import Paths
from claw.config.routing import Routings
from claw.config.settings import WEB
from claw.core.errors import ClawError
from claw.service.installed import installed_build, running_build
from claw.service.status import is_running, read_status
from claw.store.schema import MIGRATIONS
from claw.web.startup import listen
from claw.workspace.git import Declined, agents_folders, bare_git, trusted_path

_MIB = 1024 * 1024
MIN_FREE_BYTES = _MIB
OLDEST_GIT = (2, 32)  # that can be told to leave the user's config file unread


async def check_modes(installation: Installation) -> list[Finding]:
    paths = installation.paths
    findings = [*_open_folder(paths.config.parent)]
    with suppress(Skipped):
        paths = installation.settings.paths  # which know of a moved profiles file
    for path in [*_own_files(paths), paths.profiles]:
        if path.is_file() and (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
            verdict = failure if path in (paths.config, paths.environment) else warning  # these hold secrets
            command = f"chmod 600 {shlex.quote(str(path))}"
            findings.append(verdict(f"{path} is open to other users (mode {mode:04o}). Run: {command}"))
    return findings or [ok("claw's files are closed to other users.")]


def _open_folder(folder: Path) -> Iterator[Finding]:
    if folder.is_dir() and folder.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        yield warning(
            f"Other users may write in {folder}, and so plant files that claw would trust. "
            f"Move the config file to a folder of your own, or run: chmod go-w {shlex.quote(str(folder))}"
        )


def _own_files(paths: Paths) -> list[Path]:
    side_files = [Path(f"{paths.store}{suffix}") for suffix in ("-wal", "-shm")]
    side_files += sorted(paths.store.parent.glob(f"{glob.escape(paths.store.name)}.v*.backup"))
    return [paths.config, paths.environment, paths.store, *side_files, paths.log, paths.pid, paths.status]


async def check_git(installation: Installation) -> list[Finding]:
    git = bare_git(Path("/"), trusted_path(agents_folders(installation.settings)))
    cure = f"Install git {'.'.join(map(str, OLDEST_GIT))} or later, for /undo, /diff, /branch and /commit."
    try:
        version = re.findall(r"\d+", await git.line("version"))[:3]
    except Declined:
        return [warning(f"There is no git that works. {cure}")]
    found = f"git {'.'.join(version)}"
    return [
        ok(f"{found}.") if tuple(map(int, version)) >= OLDEST_GIT else warning(f"{found} is too old. {cure}")
    ]


async def check_disk(installation: Installation) -> list[Finding]:
    folder = next(folder for folder in installation.paths.store.parents if folder.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        return [
            failure(f"claw cannot write in {folder}. Make it a writable folder, or use another --config.")
        ]
    if (free := shutil.disk_usage(folder).free) < MIN_FREE_BYTES:
        return [failure(f"The disk of {folder} is full, so claw cannot record work. Make room on it.")]
    return [ok(f"{folder} is writable, with {free // _MIB:,} MiB free.")]


async def check_store(installation: Installation) -> list[Finding]:
    path = installation.paths.store
    if not path.exists():
        return [ok(f"There is no {path} yet. claw makes it when it starts.")]
    if not path.is_file() or not os.access(path, os.R_OK | os.W_OK):
        return [failure(f"{path} is not a file that you may read and write. Change its owner or mode.")]
    try:
        version, verdict = _inspect(path)
    except sqlite3.OperationalError as error:
        return [failure(f"{path} cannot be read: {error}. Check its disk, and what else uses it.")]
    except sqlite3.DatabaseError:
        version, verdict = 0, "damaged"
    if version > len(MIGRATIONS):
        return [failure(f"{path} was written by a newer claw. Upgrade claw to use it.")]
    if verdict != "ok":
        return [
            failure(
                f"{path} is damaged. Stop claw, then restore it from a backup, or move it aside with its "
                "-wal and -shm files. A new store has no pairings and no lists of threads."
            )
        ]
    return [ok(f"{path} is sound.")]


def _inspect(path: Path) -> tuple[int, str]:
    """The format's version, and SQLite's verdict on the pages."""
    path = path.resolve()
    # Even a read-only connection makes side files. With no WAL nobody has the store open, so none are needed.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "mode=ro&immutable=1"
    with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as connection:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    return version, verdict


async def check_codex(installation: Installation) -> list[Finding]:
    if installation.settings.assistant:
        raise Skipped("The assistant is the main agent, so Codex is not needed.")
    settings, binary = installation.settings, installation.settings.codex_bin
    try:
        version = await probe(binary, installation.environ)
    except ClawError as error:
        if all(is_direct(settings, account) for account in Routings(settings).all()):
            raise Skipped(f"Every account uses another agent, so Codex is not needed. {error}") from None
        raise
    return [ok(f"Codex {version} at {find_codex(binary, installation.environ)} is ready.")]


async def check_service(installation: Installation) -> list[Finding]:
    status = read_status(installation.paths)
    if status["state"] == "stopped":
        return [ok("claw is not running. `claw start --daemon` starts it.")]
    if status["state"] == "running":
        return [ok("claw is running.")]
    problems = status["problems"] or ["`claw status` and `claw logs` say more."]
    return [warning(f"claw's state is {status['state']}. {problem}") for problem in problems]


async def check_version(installation: Installation) -> list[Finding]:
    if not is_running(installation.paths):
        return []
    running, installed = running_build(installation.paths), installed_build()
    if running == installed:
        return [ok(f"The running claw is the installed one, {installed.release}.")]
    if running is None:
        difference = f"The running claw is older than the installed one, {installed.release}."
    elif running.release != installed.release:
        difference = f"claw {running.release} is running, but {installed.release} is installed."
    else:
        difference = (
            f"The running claw's code differs from the installed one's, though both are {running.release}."
        )
    return [warning(f"{difference} Run: claw restart --when-idle{config_flag(installation.paths)}")]


async def check_port(installation: Installation) -> list[Finding]:
    settings = installation.settings
    if WEB in read_status(installation.paths)["links"]:
        return [ok("The web chat is served. `claw web` prints a link.")]
    if not settings.web.port:
        raise Skipped("The web chat takes any free port.")
    try:
        listen(settings.web.port).close()
    except ClawError as error:
        if settings.starts_with_web:
            raise
        return [warning(str(error))]
    return [ok(f"The web chat's port {settings.web.port} is free.")]
