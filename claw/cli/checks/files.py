"""Checks of who can read claw's files, and where the agent can write."""

import os
import shlex
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from claw.cli.checks.finding import Finding, Skipped, Subject, failure, ok, warning
from claw.config.exposure import exposure_warning
from claw.config.paths import Paths


async def check_modes(subject: Subject) -> list[Finding]:
    paths = subject.paths
    findings = [*_open_folder(paths.config.parent)]
    with suppress(Skipped):
        paths = subject.settings.paths  # which know of a moved profiles file
    for path in [*_own_files(paths), paths.profiles]:
        if path.is_file() and (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
            verdict = failure if path in (paths.config, paths.environment) else warning  # these hold secrets
            cure = f"chmod 600 {shlex.quote(str(path))}"
            findings.append(verdict(f"{path} is open to other users (mode {mode:04o}). Run: {cure}"))
    return findings or [ok("claw's files are closed to other users.")]


async def check_workspace(subject: Subject) -> list[Finding]:
    workspace = subject.settings.workspace
    writes = workspace.sandbox != "read-only"
    findings = [
        failure(
            f"You may not {'read and write' if writes else 'read'} in {folder}. Change its owner or mode, "
            "or name another folder (CLAW_CODEX_DIR, CLAW_CODEX_ADDITIONAL_DIRS)."
        )
        for folder in (workspace.folder, *workspace.extra_folders)
        if not os.access(folder, os.R_OK | os.X_OK | (os.W_OK if writes else 0))
    ] or [ok(f"{workspace.folder}, with the sandbox {workspace.sandbox}.")]
    if exposed := exposure_warning(subject.settings):
        findings.append(warning(exposed))
    return findings


def _open_folder(folder: Path) -> Iterator[Finding]:
    if folder.is_dir() and folder.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        yield warning(
            f"Other users may write in {folder}, and so plant files that claw would trust. "
            f"Move the config file to a folder of your own, or run: chmod go-w {shlex.quote(str(folder))}"
        )


def _own_files(paths: Paths) -> list[Path]:
    side_files = [Path(f"{paths.store}{suffix}") for suffix in ("-wal", "-shm")]
    return [paths.config, paths.environment, paths.store, *side_files, paths.log, paths.pid, paths.status]
