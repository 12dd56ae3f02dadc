"""The warning that an agent could change claw's own files, and so widen its own access."""

import os
import tempfile
from pathlib import Path

from claw.config.settings import DEFAULT_HIDDEN, Project, Settings
from claw.core.turns import Workspace

_RISK = "A prompt could then let strangers in or lift the sandbox."


def exposure_warning(settings: Settings) -> str | None:
    """A line for each project whose agent can write to claw's files, with how to fix it; or None."""
    warnings = (_exposure(project, settings) for project in settings.all_projects)
    return "\n".join(dict.fromkeys(filter(None, warnings))) or None


def _exposure(project: Project, settings: Settings) -> str | None:
    workspace, paths = project.workspace, settings.paths
    where = f" in the project {project.name}" if project.name else ""
    narrow_it = (
        "give that project a narrower folder" if project.name else "set CLAW_CODEX_DIR to a project's folder"
    )
    if project.ceiling == "read":
        return None
    if project.ceiling == "full":
        return _full_access(project, where, paths.config)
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
        # Hiding a folder covers all that is ever in it, unless the project itself lies in there.
        covering = [each for each in _listed(settings, workspace) if not _real(folder).is_relative_to(each)]
        exposed = (path for path in own_files if not any(map(path.is_relative_to, covering)))
        if not any(path.is_relative_to(_real(folder)) for path in exposed):
            continue
        cure = f"Move them out of that folder and pass --config{other_fix}."
        if DEFAULT_HIDDEN in settings.hide:
            return (
                f"WARNING: claw's own files ({paths.config} and those beside it) are in {folder}, {role}, "
                "where the agent may write. The sandbox hides them, but not one that is missing, or that is "
                f"saved anew during a task. {_RISK} {cure}"
            )
        return (
            f"WARNING: the agent can edit claw's own files ({paths.config} and those beside it), because it "
            f'may write in {folder}, {role}, and hide lacks "default". {_RISK} {cure}'
        )
    return None


def _full_access(project: Project, where: str, config: Path) -> str:
    workspace = project.workspace
    if workspace.level != "full":
        cause, cure = "after /access full", "set maxAccess to develop"
    elif workspace.access:
        cause, cure = "with access full", "set access to develop"
    else:
        cause, cure = "with danger-full-access", 'replace sandbox with "access": "develop"'
    return (
        f"WARNING: {cause}{where} the agent can edit any file of yours, {config} included. "
        f"A prompt could then let strangers in. To prevent it, {cure}, which still lets it install and test."
    )


def _listed(settings: Settings, workspace: Workspace) -> list[Path]:
    """The paths that `hide` names. Wildcards are not expanded, which at worst leaves a needless warning."""
    entries = (entry for entry in settings.hide if entry != DEFAULT_HIDDEN)
    return [_real(workspace.folder / Path(entry).expanduser()) for entry in entries]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
