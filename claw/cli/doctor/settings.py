"""Checks of the settings: their values and keys, the projects' folders, the profiles and the models."""

import os
from collections.abc import Iterator
from pathlib import Path

from claw.agents.check import check_profile
from claw.cli.consequences import project_names
from claw.cli.doctor.findings import Finding, Installation, failure, ok, warning
from claw.config.exposure import exposure_warning
from claw.config.file import folded, read_config
from claw.config.load import unknown_key_warning, unknown_keys
from claw.config.paths import PROFILES_NAME
from claw.config.profiles import ProfileFile
from claw.config.routing import check_named_profiles
from claw.config.settings import Project, Settings
from claw.core.errors import ConfigError
from claw.discussion.models import MAX_ID_BYTES, MAX_MODELS, unpublished
from claw.links.kinds import CHANNEL_KINDS


async def check_values(installation: Installation) -> list[Finding]:
    if installation.problems:
        return [failure(problem, ConfigError.exit_status) for problem in installation.problems]
    path = installation.paths.config
    if not path.exists():
        return [ok(f"There is no {path}, so the environment and the defaults apply.")]
    if not read_config(path):
        return [
            warning(
                f"{path} is empty, so the environment and the defaults apply. "
                "If it held settings, restore them or run `claw setup`; otherwise delete it."
            )
        ]
    return [ok(f"Read {path}.")]


async def check_keys(installation: Installation) -> list[Finding]:
    try:
        document = read_config(installation.paths.config)
    except ConfigError:
        return []  # `check_values` reports it
    return [warning(unknown_key_warning(key, CHANNEL_KINDS)) for key in unknown_keys(document, CHANNEL_KINDS)]


async def check_approvals(installation: Installation) -> list[Finding]:
    if not installation.problems and installation.settings.approvals == "ask":
        return [ok("The owner is asked, and a command that they allow can leave the sandbox.")]
    if installation.environ.get("CLAW_APPROVALS"):
        return [
            warning(f'CLAW_APPROVALS has no effect. Put "approvals": "ask" in {installation.paths.config}.')
        ]
    return []


async def check_workspace(installation: Installation) -> list[Finding]:
    settings = installation.settings
    named = [project for project in settings.all_projects if not project.is_found]
    findings = [finding for project in named for finding in _folder_findings(project)]
    if settings.project_roots:
        roots, count = ", ".join(map(str, settings.project_roots)), len(settings.found_projects)
        findings.append(ok(f"Repositories under projectRoots ({roots}): {count:,}, with the default access."))
    findings += _unmatched_limits(settings)
    findings += _overlaps(settings)
    if exposed := exposure_warning(settings):
        findings += map(warning, exposed.splitlines())
    return findings


def _folder_findings(project: Project) -> list[Finding]:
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
    ] or [ok(f"{named}{workspace.folder}, {_access_of(project)}.")]


def _access_of(project: Project) -> str:
    workspace = project.workspace
    start = f"at the access level {workspace.level}"
    if workspace.access is None:
        start = f"with the sandbox {workspace.sandbox} (like the access level {workspace.level})"
    return (
        start
        if project.ceiling == workspace.level
        else f"{start}, which /access can raise to {project.ceiling}"
    )


def _unmatched_limits(settings: Settings) -> Iterator[Finding]:
    """With `projectRoots` these are no error at start, since a repository may come and go."""
    known = {folded(project.label) for project in settings.all_projects}
    for account, names in settings.project_limits.items():
        if unknown := [name for name in names if name not in known]:
            yield warning(
                f"{account}: allowProjects names {', '.join(unknown)}, which is no project or repository. "
                "`claw project list` shows the names."
            )


def _overlaps(settings: Settings) -> Iterator[Finding]:
    """Warn where an account can reach a forbidden project, because it is inside a folder that is allowed."""
    for account in settings.project_limits:
        allowed = settings.projects_of(account)
        places = {each.place for each in allowed}
        forbidden = [each for each in settings.all_projects if each.place not in places]
        around = {each.place: {each.own_folder, *each.own_folder.parents} for each in forbidden}
        for outer in allowed:
            reached = [each for each in forbidden if not around[each.place].isdisjoint(_folders(outer))]
            if reached:
                kind, its = ("project", "its") if len(reached) == 1 else ("projects", "their")
                yield warning(
                    f"{account} may not use the {kind} {project_names(reached)}, but reaches {its} files "
                    f"through {outer.label}. Move one folder out of the other."
                )


def _folders(project: Project) -> tuple[Path, ...]:
    return (project.workspace.folder, *project.workspace.extra_folders)


async def check_profiles(installation: Installation) -> list[Finding]:
    settings = installation.settings
    file = ProfileFile(settings.profiles_file)
    findings = []
    for stray in dict.fromkeys(project.workspace.folder / PROFILES_NAME for project in settings.all_projects):
        if os.access(stray, os.F_OK) and stray.resolve() != file.path.resolve():
            findings.append(warning(f"{stray} is in the workspace, and is not read. Move it to {file.path}."))
    if file.trouble:
        return [failure(file.trouble, ConfigError.exit_status), *findings]
    try:
        check_named_profiles(settings, file.all())
    except ConfigError as error:
        findings.append(failure(str(error), error.exit_status))
    for profile in file.enabled():
        result = await check_profile(profile, installation.environ, saved=False)
        findings.append((ok if result.success else failure)(f"{profile.name}: {result.message}"))
    return findings or [ok("No profile is enabled. `claw agents add` finds installed agents.")]


async def check_models(installation: Installation) -> list[Finding]:
    if not (left_out := unpublished(installation.settings.models)):
        return []
    return [
        warning(
            f"Discussions cannot publish {', '.join(map(repr, left_out))}. Correct CLAW_CODEX_MODELS: "
            f"it takes {MAX_MODELS} ids of at most {MAX_ID_BYTES} bytes, with no space or /."
        )
    ]
