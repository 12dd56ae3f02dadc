"""The projects in Settings: listing them, adding, changing and removing one, and help with a typed folder.

A form's fields are texts, and an empty one leaves its key out of the file. A change names only the fields
that it sets, so edits from elsewhere to the others are kept.
"""

import os
import re
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

import trio
from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response

from claw.config import dotted, values
from claw.config.dotted import Document, Setting
from claw.config.file import folded
from claw.config.folders import as_written, name_for, suggested_check
from claw.config.load import settings_from
from claw.config.profiles import enabled_profile
from claw.config.project_edits import OnlyAllowedProject, names_of_folder, saved_names, without_project
from claw.config.projects import DEFAULT_NAMES, NAME_PATTERN
from claw.config.settings import DEFAULT_PROJECT, Project, Settings
from claw.core.errors import ConfigError
from claw.links.kinds import CHANNEL_KINDS
from claw.triggers.standing_tasks import standing_tasks
from claw.web.context import DetailedError, json_response, read_json
from claw.web.setup import texts
from claw.web.setup.consequences import Consequences
from claw.web.setup.request import MAX_BODY, SetupRequest

MAX_LOOKED_AT = 5_000  # entries of a folder, to complete a path
MAX_COMPLETIONS = 8

_SHARED_FIELDS = ("folder", "access", "maxAccess", "check", "setup", "model")


class _NewProject(Struct, forbid_unknown_fields=True):
    """The body that adds a project. Without a name, it gets its folder's."""

    fields: dict[str, str]
    name: str = ""


class _Change(Struct, forbid_unknown_fields=True):
    """The body that changes a project. `seen` has what the form showed, for noticing another's edit."""

    fields: dict[str, str]
    seen: dict[str, str] = {}


class _TypedFolder(Struct):
    """The body that asks about a path, which may be half typed."""

    folder: str


def list_projects(asked: SetupRequest, document: Document | None) -> dict[str, object]:
    """The file's projects, so that a broken one can be mended. Without a file to read, those in force."""
    settings = asked.context.settings
    in_force = {each.name: each for each in settings.all_projects if not each.is_found}
    names = list(in_force) if document is None else ["", *saved_names(document)]
    return {
        "projects": [_describe(asked, document, name, in_force.get(name)) for name in names],
        "found": [
            {"name": each.name, "folder": as_written(each.own_folder)} for each in settings.found_projects
        ],
    }


def _describe(asked: SetupRequest, document: Document | None, name: str, project: Project | None) -> object:
    settings, environ = _settings_of(name), asked.config.environ
    overriding = {
        field: variable for field, each in settings.items() if (variable := each.variable_in(environ))
    }
    fields = {field: _shown(document or {}, each) for field, each in settings.items()}
    fields |= {field: environ[variable] for field, variable in overriding.items()}
    return {
        "name": name or DEFAULT_PROJECT,
        "isDefault": not name,
        "fields": None if document is None else fields,
        "overriddenBy": overriding,
        "inForce": project
        and {
            "folder": as_written(project.own_folder),
            "access": project.workspace.level,
            "maxAccess": project.ceiling,
        },
    }


async def add_project(request: Request) -> Response:
    asked, body = SetupRequest(request), await read_json(request, _NewProject, MAX_BODY)
    if not values.is_set(body.fields.get("folder")):
        raise asked.refusal(400, texts.NEEDS_FOLDER, field="folder")
    name = ""

    def edit(document: Document) -> Document:
        nonlocal name
        folder = asked.parsed("folder", values.folder, body.fields["folder"])
        name = _free_name(asked, document, body.name, folder)
        return _with_fields(asked, document, name, body.fields)

    await _save(asked, edit)
    return json_response({"name": name}, 201)


async def change_project(request: Request) -> Response:
    asked, body = SetupRequest(request), await read_json(request, _Change, MAX_BODY)

    def edit(document: Document) -> Document:
        name = _saved_name(asked, document, request.path_params["project"])
        changed = _with_fields(asked, document, name, body.fields)
        for field, setting in _settings_of(name).items():
            now = _shown(document, setting)
            if now not in (body.seen.get(field, now), _shown(changed, setting)):
                phrase = texts.CHANGED_ELSEWHERE if now else texts.CLEARED_ELSEWHERE
                raise DetailedError(409, asked.say(phrase, value=now), field=field, now=now)
        return changed

    await _save(asked, edit)
    return json_response({})


async def remove_project(request: Request) -> Response:
    asked = SetupRequest(request)

    def edit(document: Document) -> Document:
        if not (name := _saved_name(asked, document, request.path_params["project"])):
            raise asked.refusal(400, texts.DEFAULT_STAYS)
        try:
            return without_project(document, name, CHANNEL_KINDS)
        except OnlyAllowedProject as error:
            named = {"account": error.account, "setting": error.setting}
            raise DetailedError(409, asked.say(texts.ONLY_ALLOWED_PROJECT, **named)) from None

    await _save(asked, edit)
    return json_response({})


async def _save(asked: SetupRequest, edit: Callable[[Document], Document]) -> None:
    """Save the edit once its consequences have been confirmed."""
    in_force, tasks = asked.context.settings, standing_tasks(asked.context.store)

    def usable(document: Document) -> Settings | None:
        with suppress(ConfigError):
            return settings_from(in_force.paths, document, asked.config.environ, CHANNEL_KINDS)
        return None

    def confirmed_edit(document: Document) -> Document:
        if (edited := edit(document)) == document:
            return edited
        if after := usable(edited):
            asked.confirm(Consequences(usable(document) or in_force, after, asked.language).sentences(tasks))
        else:
            asked.confirm([asked.say(texts.STILL_BROKEN)])
        return edited

    await asked.save(confirmed_edit)


def _settings_of(name: str) -> dict[str, Setting]:
    """A project's fields. The default one's agent is each account's routing, so it has no `profile`."""
    shared = {field: dotted.of_project(name, field) for field in _SHARED_FIELDS}
    own = "profile" if name else "projectRoots"
    return shared | {own: dotted.of_project(name, own)}


def _shown(document: Document, setting: Setting) -> str:
    raw = dotted.raw_value(document, setting)
    if setting.name == "projectRoots" and raw:
        return "\n".join(map(str, raw if isinstance(raw, list) else str(raw).split(os.pathsep)))
    text = "" if raw is None else str(raw).strip()
    return folded(text) if setting.path[-1] in ("access", "maxAccess") else text


def _saved_name(asked: SetupRequest, document: Document, typed: str) -> str:
    """As the file spells it. The default project's is empty."""
    if folded(typed) == DEFAULT_PROJECT:
        return ""
    if name := next((each for each in saved_names(document) if folded(each) == folded(typed)), None):
        return name
    raise asked.refusal(404, texts.NO_SUCH_PROJECT)


def _free_name(asked: SetupRequest, document: Document, typed: str, folder: Path) -> str:
    saved = saved_names(document)
    if not (name := unicodedata.normalize("NFKC", typed).strip()):
        if same := names_of_folder(document, folder):
            raise asked.refusal(409, texts.FOLDER_TAKEN, field="folder", name=same[0])
        return name_for(folder, saved)
    if not re.fullmatch(NAME_PATTERN, name):
        raise asked.refusal(400, texts.BAD_PROJECT_NAME, field="name")
    if folded(name) in (*DEFAULT_NAMES, *map(folded, saved)):
        raise asked.refusal(409, texts.NAME_TAKEN, field="name", name=name)
    return name


def _with_fields(asked: SetupRequest, document: Document, name: str, fields: Mapping[str, str]) -> Document:
    settings, edited = _settings_of(name), document
    asked.refuse_other_fields(fields, settings)
    for field, typed in fields.items():
        setting = settings[field]
        asked.refuse_if_overridden(setting, field)
        if not values.is_set(typed):
            if name and field == "folder":
                raise asked.refusal(400, texts.NEEDS_FOLDER, field=field)
            edited = dotted.without(edited, setting)
            continue
        value = _value_of(asked, field, setting, typed)
        edited = dotted.with_value(edited, setting, value)
        if field == "access":  # it takes the place of these older keys, which would conflict with it
            for older in ("sandbox",) if name else ("sandbox", "network"):
                edited = dotted.without(edited, dotted.of_project(name, older))
        if field in ("access", "maxAccess") and value == "full":  # the confirmation says what that means
            edited = dotted.with_value(edited, dotted.top_level("allowDangerFullAccess"), True)
    asked.refuse_new_faults(document, edited, settings)
    return edited


def _value_of(asked: SetupRequest, field: str, setting: Setting, typed: str) -> object:
    assert setting.key
    if field == "folder":
        return as_written(asked.parsed(field, values.folder, typed))
    if field == "projectRoots":
        roots = asked.parsed(field, values.folders, typed.splitlines())
        return [as_written(root) for root in roots]
    if field == "profile":
        if profile := enabled_profile(asked.context.profiles.all(), typed):
            return profile.name
        raise asked.refusal(400, texts.NO_SUCH_AGENT, field=field)
    return asked.parsed(field, setting.key.parse, typed)


async def look_at_folder(request: Request) -> Response:
    """Paths are hard to type on a phone, so this offers the folders that the text may go on to."""
    body = await read_json(request, _TypedFolder, MAX_BODY)
    return json_response(await trio.to_thread.run_sync(_about_folder, body.folder, abandon_on_cancel=True))


def _about_folder(typed: str) -> dict[str, object]:
    check, typed = "", re.sub("^[~～]$", "~/", typed.strip() or "~")
    with suppress(values.InvalidValue):
        check = suggested_check(values.folder(typed))
    parent, slash, start = typed.rpartition("/")
    names: list[str] = []
    with suppress(values.InvalidValue, OSError), os.scandir(values.folder(parent + slash)) as entries:
        names = [entry.name for entry in islice(entries, MAX_LOOKED_AT) if entry.is_dir()]
    visible = (name for name in names if name.isprintable() and (name[0] != "." or start.startswith(".")))
    fitting = sorted((name for name in visible if folded(name).startswith(folded(start))), key=folded)
    return {"check": check, "folders": [f"{parent}/{name}/" for name in fitting[:MAX_COMPLETIONS]]}
