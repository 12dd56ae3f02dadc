"""Checks of the profiles, the routing that depends on them, and the models of discussions."""

import os

from claw.agents.check import check_profile
from claw.cli.checks.finding import Finding, Subject, failure, ok, warning
from claw.config.paths import PROFILES_NAME
from claw.config.profiles import ProfileFile
from claw.config.routing import Routings, check_projects
from claw.core.errors import ConfigError
from claw.discussion.models import MAX_ID_BYTES, MAX_MODELS, unpublished


async def check_profiles(subject: Subject) -> list[Finding]:
    settings = subject.settings
    file = ProfileFile(settings.profiles_file)
    findings = []
    for stray in dict.fromkeys(project.workspace.folder / PROFILES_NAME for project in settings.all_projects):
        if os.access(stray, os.F_OK) and stray.resolve() != file.path.resolve():
            findings.append(warning(f"{stray} is in the workspace, and is not read. Move it to {file.path}."))
    if file.trouble:
        return [failure(file.trouble, ConfigError.exit_status), *findings]
    try:
        Routings(settings).check(file.all())
        check_projects(settings, file.all())
    except ConfigError as error:
        findings.append(failure(str(error), error.exit_status))
    for profile in file.enabled():
        result = await check_profile(profile, subject.environ, saved=False)
        findings.append((ok if result.success else failure)(f"{profile.name}: {result.message}"))
    return findings or [ok("No profile is enabled. `claw agents add` finds installed agents.")]


async def check_models(subject: Subject) -> list[Finding]:
    if not (left_out := unpublished(subject.settings.models)):
        return []
    return [
        warning(
            f"Discussions cannot publish {', '.join(map(repr, left_out))}. Correct CLAW_CODEX_MODELS: "
            f"it takes {MAX_MODELS} ids of at most {MAX_ID_BYTES} bytes, with no space or /."
        )
    ]
