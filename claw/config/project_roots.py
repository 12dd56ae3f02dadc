"""The repositories under `projectRoots`, each of which the owner may pick as a project. It reads the disk."""

import os
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from claw.config.file import folded
from claw.config.settings import DEFAULT_PROJECT, Project, Settings, Workflow

MAX_DEPTH = 3  # enough for ~/code/github.com/someone/shop
MAX_FOLDERS = 5_000  # that are looked at in each root, the shallowest first
MAX_FOUND = 1_000
_NOT_SEARCHED = ("node_modules", "venv", "__pycache__")


def found_projects(settings: Settings) -> list[Project]:
    """They have the rights of the default project, but none of its folders or commands."""
    named = {project.workspace.folder for project in settings.projects}
    taken = {DEFAULT_PROJECT, "默认", *(folded(project.name) for project in settings.projects)}
    return [
        Project(
            name,
            replace(settings.workspace, folder=folder, extra_folders=()),
            max_access=settings.max_access,
            workflow=Workflow(undo=settings.workflow.undo),
            is_found=True,
        )
        for name, folder in _repositories(settings.project_roots, taken, named).items()
    ]


def _repositories(roots: Sequence[Path], taken: set[str], left_out: set[Path]) -> dict[str, Path]:
    """By name, their real folders. A name is the path from the root, or a longer one if that is taken."""
    root_of: dict[Path, Path] = {}
    for root in roots:
        for folder in _search(root):
            if folder not in left_out and len(root_of) < MAX_FOUND:
                root_of.setdefault(folder, root)
    short = {folder: str(folder.relative_to(root)) for folder, root in root_of.items()}
    uses = Counter([*taken, *map(folded, short.values())])
    names = {
        folder: name if uses[folded(name)] == 1 else f"{root_of[folder].name}/{name}"
        for folder, name in short.items()
    }
    uses = Counter(map(folded, names.values()))
    found = {name if uses[folded(name)] == 1 else str(folder): folder for folder, name in names.items()}
    return dict(sorted(found.items(), key=lambda item: folded(item[0])))


def _search(root: Path) -> Iterator[Path]:
    """It follows no link: one that stays under a root leads to a folder that is found anyway."""
    waiting, looked_at = deque([(root, 1)]), 0
    while waiting:
        parent, depth = waiting.popleft()
        for folder in _subfolders(parent):
            if (looked_at := looked_at + 1) > MAX_FOLDERS:
                return
            if os.access(folder / ".git", os.F_OK):
                yield folder
            elif depth < MAX_DEPTH:
                waiting.append((folder, depth + 1))


def _subfolders(parent: Path) -> list[Path]:
    """Without those whose names a chat could not show as they are."""
    with suppress(OSError), os.scandir(parent) as entries:
        names = (entry.name for entry in entries if entry.is_dir(follow_symlinks=False))
        return [
            parent / name
            for name in sorted(names)
            if name.isprintable() and "`" not in name and name[0] != "." and name not in _NOT_SEARCHED
        ]
    return []
