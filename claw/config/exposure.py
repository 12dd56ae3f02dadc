"""The warning that an agent could edit claw's own files, and so widen its own access."""

import os
import tempfile
from pathlib import Path

from claw.config.paths import Paths
from claw.config.settings import Project, Settings

_RISK = "A prompt could then let strangers in or lift the sandbox."


def exposure_warning(settings: Settings) -> str | None:
    """A line for each project whose agent can write to claw's files, with how to fix it; or None."""
    warnings = (_exposure(project, settings.paths) for project in settings.all_projects)
    return "\n".join(dict.fromkeys(filter(None, warnings))) or None


def _exposure(project: Project, paths: Paths) -> str | None:
    workspace = project.workspace
    where = f" in the project {project.name}" if project.name else ""
    narrow_it = (
        "give that project a narrower folder" if project.name else "set CLAW_CODEX_DIR to a project's folder"
    )
    if workspace.sandbox == "read-only":
        return None
    if workspace.sandbox == "danger-full-access":
        return (
            f"WARNING: with danger-full-access{where} the agent can edit any file of yours, "
            f"{paths.config} included. A prompt could then let strangers in. "
            "To prevent it, set sandbox to workspace-write."
        )
    # A symlink can be attacked at either end, so both count.
    own_files = [_real(path) for path in (paths.config.parent, paths.config, paths.store, paths.profiles)]
    writable = [
        (workspace.folder, f"its working folder{where}", f", or {narrow_it}"),
        *(
            (extra, f"an extra folder{where}", ", or take it out of additionalDirs")
            for extra in workspace.extra_folders
        ),
        *((Path(scratch), "a temporary folder", "") for scratch in ("/tmp", tempfile.gettempdir())),
    ]
    for folder, role, other_fix in writable:
        if any(path.is_relative_to(_real(folder)) for path in own_files):
            return (
                f"WARNING: the agent can edit claw's own files ({paths.config} and those beside it), "
                f"because it may write in {folder}, {role}. {_RISK} "
                f"Move them out of that folder and pass --config{other_fix}."
            )
    return None


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
