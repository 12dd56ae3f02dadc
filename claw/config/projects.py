"""The named `projects`, and the accounts that are limited to some of them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from claw.config import values
from claw.config.file import folded, spelling
from claw.config.sections import ALLOW_PROJECTS, Fields, Problems, account_section, read_keys, section_of
from claw.config.settings import CLAWMESSENGER, DEFAULT_PROJECT, WEB, Project
from claw.core.turns import Sandbox, Workspace

PROJECTS = "projects"
MAX_PROJECTS = 200

_KEYS: Fields = {
    "folder": ("folder", values.folder),
    "sandbox": ("sandbox", values.one_of(*get_args(Sandbox))),
    "additionalDirs": ("extra_folders", values.folders),
    "model": ("model", values.word),
    "profile": ("profile", values.text),
}


def read_projects(
    document: Mapping[str, object], top: Mapping[str, Any], problems: Problems
) -> tuple[Project, ...]:
    """Those that have no problem. `top` holds the top-level settings, by key."""
    projects: dict[str, Project] = {}
    for raw, section in section_of(document, PROJECTS, problems).items():
        place, name = f"{PROJECTS}.{raw.strip()}", unicodedata.normalize("NFKC", raw).strip()
        if not re.fullmatch(r"\w([\w.-]{0,62}\w)?", name):
            problems[f"{PROJECTS}.{raw!r}"] = (
                "must be named with 1 to 64 letters or digits of any script, with only - _ . between them"
            )
        elif folded(name) in (DEFAULT_PROJECT, "默认"):
            problems[place] = "has the name of the default folder, which codexDir sets; rename it"
        elif twin := projects.get(folded(name)):
            problems[place] = f"has the name of {twin.name}, but for letter case or width; rename one of them"
        elif len(projects) >= MAX_PROJECTS:
            problems[PROJECTS] = f"lists more than the {MAX_PROJECTS} projects allowed; remove some"
        elif project := _read_project(name, section, top, problems):
            projects[folded(name)] = project
    return tuple(projects.values())


def _read_project(name: str, section: object, top: Mapping[str, Any], problems: Problems) -> Project | None:
    place = f"{PROJECTS}.{name}"
    if isinstance(section, str):
        section = {"folder": section}
    if not isinstance(section, dict):
        problems[place] = 'must be a folder in quotes, or an object such as {"folder": "~/shop"}'
        return None
    own: Problems = {}
    found = read_keys(section, _KEYS, own, f"{place}.")
    for key in section:
        if spelling(key) not in map(spelling, _KEYS):  # a slip in `sandbox` would silently widen it
            own[f"{place}.{key}"] = f"is not a key of a project; use {', '.join(_KEYS)}"
    if "folder" not in found:
        own.setdefault(f"{place}.folder", "is missing; name the project's folder, from / or ~")
    if found.get("sandbox") == "danger-full-access" and not top.get("allowDangerFullAccess"):
        own[f"{place}.sandbox"] = (
            "is danger-full-access, which lets a chat run anything as you. Choose workspace-write or "
            'read-only, or put "allowDangerFullAccess": true at the top level of the file'
        )
    problems.update(own)
    if own:
        return None
    model, profile = found.pop("model", None), found.pop("profile", "")
    inherited = {key: top[key] for key in ("sandbox", "network") if key in top}
    return Project(name, Workspace(**inherited | found), model, profile)


def read_limits(
    document: Mapping[str, object], channels: Sequence[str], problems: Problems
) -> dict[str, tuple[str, ...]]:
    """By account, the folded names of the only projects that it may use."""
    known = [DEFAULT_PROJECT, *map(folded, section_of(document, PROJECTS, {}))]

    def names(raw: object) -> tuple[str, ...]:
        if not (listed := tuple(dict.fromkeys(map(folded, values.words(raw))))):
            raise values.Unfit("is empty; name at least one project, or remove it to allow them all")
        if unknown := [name for name in listed if name not in known]:
            raise values.Unfit(f"names {', '.join(unknown)}, not in {PROJECTS}; use {', '.join(known)}")
        return listed

    limits = {}
    for account in (CLAWMESSENGER, WEB, *channels):
        section, prefix = account_section(document, account, {})
        if prefix and PROJECTS in map(spelling, section):
            problems[prefix + PROJECTS] = (
                f"belongs at the top level; to limit an account, use {ALLOW_PROJECTS}"
            )
        if found := read_keys(section, {ALLOW_PROJECTS: ("names", names)}, problems, prefix):
            limits[account] = found["names"]
    return limits
