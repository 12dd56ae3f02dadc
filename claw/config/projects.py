"""The named `projects` in the config file, and the accounts that are limited to some of them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from claw.config.access import settle_access
from claw.config.file import folded
from claw.config.keys import ALLOW_PROJECTS, PROJECT_KEYS, PROJECTS
from claw.config.reader import Section
from claw.config.settings import DEFAULT_PROJECT, Project, Workflow
from claw.core.turns import Workspace

MAX_PROJECTS = 200
NAME_PATTERN = r"\w([\w.-]{0,62}\w)?"
DEFAULT_NAMES = (DEFAULT_PROJECT, "默认")


def read_projects(
    top: Section, top_fields: Mapping[str, Any], *, allow_full_access: bool
) -> tuple[tuple[Project, ...], list[str]]:
    """The usable projects, and every name that `allowProjects` may hold.

    A project inherits what the default one's agent may do, and `undo`, but no folder or command.
    """
    section = top.child(PROJECTS)
    projects: dict[str, Project] = {}
    for typed_name, content in section.named_entries().items():
        name = unicodedata.normalize("NFKC", typed_name).strip()
        if not re.fullmatch(NAME_PATTERN, name):
            rule = "must be named with 1 to 64 letters or digits of any script, with only - _ . between them"
            section.reject(
                repr(typed_name), rule, "名称只能由 1 到 64 个汉字、字母或数字组成，中间只能夹 - _ ."
            )
        elif folded(name) in DEFAULT_NAMES:
            section.reject(
                name,
                "has the name of the default folder, which codexDir sets; rename it",
                "与默认项目重名，请改名",
            )
        elif same := projects.get(folded(name)):
            section.reject(
                name,
                f"has the name of {same.name}, apart from letter case or width; rename one",
                f"与 {same.name} 重名，请修改其中一个",
            )
        elif len(projects) >= MAX_PROJECTS:
            top.reject(
                PROJECTS,
                f"lists more than the {MAX_PROJECTS} projects allowed; remove some",
                f"最多只能有 {MAX_PROJECTS} 个，请先移除一些",
            )
        elif not isinstance(content, str | dict):
            section.reject(
                name,
                'must be a folder in quotes, or an object such as {"folder": "~/shop"}',
                '必须是带引号的文件夹，或 {"folder": "~/shop"} 这样的对象',
            )
        else:
            own = section.add_child(name, {"folder": content} if isinstance(content, str) else content)
            if project := _read_project(name, own, top_fields, allow_full_access=allow_full_access):
                projects[folded(name)] = project
    return tuple(projects.values()), [DEFAULT_PROJECT, *map(folded, section.named_entries())]


def _read_project(
    name: str, section: Section, top_fields: Mapping[str, Any], *, allow_full_access: bool
) -> Project | None:
    fields = section.read(PROJECT_KEYS)
    settle_access(section, fields, top_fields, allow_full_access=allow_full_access)
    workspace = fields.pop("workspace")
    inherited = {key: value for key, value in top_fields.get("workflow", {}).items() if key == "undo"}
    fields["workflow"] = Workflow(**inherited | fields.get("workflow", {}))
    allowed = ", ".join(key.name for key in PROJECT_KEYS)
    for unknown in section.unknown_keys:  # if it were ignored, a misspelt `sandbox` would widen the sandbox
        section.reject(
            unknown.name, f"is not a key of a project; use {allowed}", f"不是项目的设置项，可用的有 {allowed}"
        )
    return None if section.problems else Project(name, Workspace(**workspace), **fields)


def read_project_limit(account: Section, known: Sequence[str] | None) -> tuple[str, ...] | None:
    """The folded names of the only projects that an account may use, or None if it may use them all.

    With `projectRoots` no names are `known`: a repository that comes or goes must not break the file.
    """
    if (typed := account.read([ALLOW_PROJECTS]).get(ALLOW_PROJECTS.field)) is None:
        return None
    names = tuple(dict.fromkeys(map(folded, typed)))
    if not names:
        account.reject(
            ALLOW_PROJECTS.name,
            "is empty; name at least one project, or remove it to allow them all",
            "不能为空。请至少写一个项目，或删掉这一项以允许所有项目",
        )
    elif known and (unknown := [name for name in names if name not in known]):
        problem = f"names {', '.join(unknown)}, not in {PROJECTS}; use {', '.join(known)}"
        account.reject(
            ALLOW_PROJECTS.name, problem, f"没有项目 {'、'.join(unknown)}，可用的有 {'、'.join(known)}"
        )
    return names
