"""Whether an agent could change claw's own files, and so widen its own access."""

import os
import tempfile
from pathlib import Path

from claw.config.settings import DEFAULT_HIDDEN, Project, Settings
from claw.core.turns import Workspace

MAX_LINKS = 40

_RISK = "A prompt could then let strangers in or lift the sandbox."


def exposure_warning(settings: Settings) -> str | None:
    """A line for each project whose agent can write to claw's files, with how to fix it; or None."""
    paths = settings.paths
    own = map(_real, (paths.config.parent, paths.config, paths.profiles))
    around = {folder for path in own for folder in (path, *path.parents)}
    # A repository under `projectRoots` has the default project's rights, so only its folder adds anything.
    projects = (each for each in settings.all_projects if not each.is_found or each.own_folder in around)
    warnings = (_exposure(project, settings) for project in projects)
    return "\n".join(dict.fromkeys(filter(None, warnings))) or None


def why_writable(settings: Settings) -> str | None:
    """Why an agent could write the config file, as the end of a sentence. None if none could.

    `hide` does not count, since it may not cover a file that is saved anew during a task.
    """
    config, projects = settings.paths.config, settings.all_projects
    if any(project.ceiling == "full" for project in projects):
        return "an agent with full access may write anywhere"
    workspaces = [project.workspace for project in projects if project.ceiling != "read"]
    writable = {folder for each in workspaces for folder in (each.folder, *each.extra_folders)}
    if writable:
        writable |= {_real(Path(name)) for name in ("/tmp", tempfile.gettempdir())}
    # Whoever can replace a link on the way to the file, or write in its folder, decides what is read.
    for place in (_real(config).parent, *(_real(link.parent) for link in _links_to(config))):
        if folder := next((each for each in (place, *place.parents) if each in writable), None):
            return f"an agent may write in {folder}"
    return None


def _links_to(path: Path) -> list[Path]:
    """The symlinks that opening the path follows. A loop of them ends where the system would give up."""
    links, waiting = list[Path](), [path]
    while waiting and len(links) < MAX_LINKS:
        path = waiting.pop()
        for link in filter(os.path.islink, (path, *path.parents)):
            if link not in links:
                links.append(link)
                waiting.append(link.parent / link.readlink())
    return links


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
