"""Checks of who can read claw's files, and where the agent can write."""

import os
import shlex
import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path

from claw.cli.checks.finding import Finding, Skipped, Subject, failure, ok, warning
from claw.config.exposure import exposure_warning
from claw.config.paths import Paths
from claw.config.settings import Project, Settings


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
    settings = subject.settings
    findings = [finding for project in settings.all_projects for finding in _usable(project)]
    findings += _overlaps(settings)
    if exposed := exposure_warning(settings):
        findings += map(warning, exposed.splitlines())
    return findings


def _usable(project: Project) -> list[Finding]:
    workspace = project.workspace
    writes = workspace.sandbox != "read-only"
    keys = f"projects.{project.name}" if project.name else "CLAW_CODEX_DIR, CLAW_CODEX_ADDITIONAL_DIRS"
    named = f"Project {project.name}: " if project.name else ""
    return [
        failure(
            f"You may not {'read and write' if writes else 'read'} in {folder}. Change its owner or mode, "
            f"or name another folder ({keys})."
        )
        for folder in _folders(project)
        if not os.access(folder, os.R_OK | os.X_OK | (os.W_OK if writes else 0))
    ] or [ok(f"{named}{workspace.folder}, with the sandbox {workspace.sandbox}.")]


def _overlaps(settings: Settings) -> Iterator[Finding]:
    """A limit means little if a project that it allows holds one that it does not."""
    for account in settings.project_limits:
        allowed = settings.projects_of(account)
        for outer, inner in product(allowed, (each for each in settings.all_projects if each not in allowed)):
            if any(inner.workspace.folder.is_relative_to(folder) for folder in _folders(outer)):
                yield warning(
                    f"{account} may not use the project {inner.label}, but reaches its files through "
                    f"{outer.label}. Give them folders that lie apart."
                )


def _folders(project: Project) -> tuple[Path, ...]:
    return (project.workspace.folder, *project.workspace.extra_folders)


def _open_folder(folder: Path) -> Iterator[Finding]:
    if folder.is_dir() and folder.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        yield warning(
            f"Other users may write in {folder}, and so plant files that claw would trust. "
            f"Move the config file to a folder of your own, or run: chmod go-w {shlex.quote(str(folder))}"
        )


def _own_files(paths: Paths) -> list[Path]:
    side_files = [Path(f"{paths.store}{suffix}") for suffix in ("-wal", "-shm")]
    return [paths.config, paths.environment, paths.store, *side_files, paths.log, paths.pid, paths.status]
