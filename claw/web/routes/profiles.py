"""The routes of the agents' profiles.

Those for the whole file have the paths and the JSON of CountBot, another program, whose profiles file has the
same format. The page uses those for one profile, which show no secret and lose nobody's edit.
Saving syncs the disk, so it runs in a thread.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
import trio
from msgspec import Struct
from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from claw.agents.check import CheckResult, check_profile
from claw.agents.confinement import Confinement
from claw.config.file import FORMAT_VERSION, folded
from claw.config.profile_edits import edited, shown, with_renames
from claw.config.profiles import (
    Profile,
    ProfileError,
    check_names,
    check_usable,
    parse_profile,
    parse_profiles,
    profile_called,
    without_taken_names,
)
from claw.config.routing import current_name, is_taken_away, project_needs, rename_in_config
from claw.core.errors import ClawError
from claw.texts.profiles import ProfileTexts, Rules
from claw.web.context import MAX_CHECKS, WebContext, context_of, json_response, language_of, read_json
from claw.web.refusals import explaining, form_refusal, require_version, versioned_response

_FILE = "/api/settings/external-coding-tools"
_ONE = "/api/settings/profiles"


class _Change(Struct, forbid_unknown_fields=True):
    """A form's request, as `edited` takes it. `name` is the profile's when it was shown."""

    name: str | None = None  # None for a new profile
    before: dict[str, Any] = {}
    after: dict[str, Any] = {}


def _current(request: Request) -> tuple[Profile, ...]:
    """To use the last good version of a broken file would invite a save over someone's edit."""
    file = context_of(request).profiles
    if trouble := file.trouble_in(language_of(request)):
        raise form_refusal(request, 500, trouble, broken=True, hasGoodVersion=file.has_good_version)
    return file.all()


def _file_content(request: Request) -> dict[str, object]:
    profiles, path = _current(request), str(context_of(request).profiles.path.absolute())
    return {"version": FORMAT_VERSION, "profiles": [each.as_json() for each in profiles], "config_path": path}


async def _create_file(request: Request) -> None:
    context = context_of(request)
    async with context.saving_settings:
        with explaining(request):
            await trio.to_thread.run_sync(context.profiles.create)


async def _read_file(request: Request) -> Response:
    await _create_file(request)
    return versioned_response(_file_content(request))


async def _replace_file(request: Request) -> Response:
    context, body = context_of(request), await read_json(request, object)
    async with context.saving_settings:
        is_checked = require_version(request, lambda: _file_content(request))
        with explaining(request):
            before = context.profiles.all()
            await _save(request, before, with_renames(before, parse_profiles(body)), is_checked=is_checked)
    return versioned_response(_file_content(request))


async def _list(request: Request) -> Response:
    await _create_file(request)
    profiles, path = _current(request), str(context_of(request).profiles.path.absolute())
    return json_response({"profiles": [shown(each) for each in profiles], "config_path": path})


async def _change(request: Request) -> Response:
    """Add a profile, or change one. Only that one is judged, so that no other's mistake is blamed on it."""
    context, change = context_of(request), await read_json(request, _Change)
    async with context.saving_settings:
        with explaining(request):
            before = _current(request)
            old = _find(request, before, change.name)
            new = edited(old, change.before, change.after)
            check_usable(new, strict=change.after != {"enabled": False})
            check_names([*(each for each in before if each is not old), new])
            after = [new if each is old else each for each in before] if old else [*before, new]
            await _save(request, before, after)
    return json_response({"profile": shown(new)})


async def _remove(request: Request) -> Response:
    async with context_of(request).saving_settings:
        with explaining(request):
            before = _current(request)
            old = _find(request, before, request.query_params.get("name", ""))
            await _save(request, before, [each for each in before if each is not old])
    return json_response({})


def _find(request: Request, profiles: Sequence[Profile], name: str | None) -> Profile | None:
    """The profile that had this name, even if it has been renamed since. None for no name."""
    if name is None:
        return None
    for profile in profiles:
        if name in (profile.name, *profile.former_names):
            return profile
    raise form_refusal(request, 404, ProfileTexts.GONE.text(language_of(request), name=name), gone=True)


async def _save(
    request: Request, before: Sequence[Profile], after: Sequence[Profile], *, is_checked: bool = True
) -> None:
    """Save the profiles, and let all that names one follow a rename. Hold `saving_settings`."""
    context, after = context_of(request), without_taken_names(after)
    await _follow_renames(context)  # earlier ones, before their former names can go
    _refuse_if_held(context, before, after)
    _refuse_if_needed(request, before, after)
    replacing = before if is_checked else None
    await trio.to_thread.run_sync(partial(context.profiles.save, after, replacing=replacing))
    with suppress(ClawError):  # it is saved, and the former name works until a later try succeeds
        await _follow_renames(context)
    context.transcript.pages.broadcast("settings")


async def _follow_renames(context: WebContext) -> None:
    """Put the current names in the store, in the config file and in the settings that are in force."""
    context.services.renames.follow()
    rename = partial(current_name, context.profiles.all())
    named = [routing.profile for routing in context.routings.all().values()]
    named += [project.profile for project in context.settings.projects]
    if all(rename(name) == name for name in named):
        return
    with suppress(ClawError):  # the file may be read-only, and then the former names stay in use
        await trio.to_thread.run_sync(rename_in_config, context.settings.paths.config, rename)
        context.routings.rename_profiles(rename)
        projects = tuple(replace(each, profile=rename(each.profile)) for each in context.settings.projects)
        context.services.settings = replace(context.settings, projects=projects)


def _refuse_if_held(context: WebContext, before: Sequence[Profile], after: Sequence[Profile]) -> None:
    """A task that was sent under a former name must not lose its agent, or reach another."""
    for profile in before:
        for name in filter(context.services.renames.is_held, profile.former_names):
            heir = profile_called(after, name) or profile_called(after, profile.name)
            if heir and not (heir.is_called(profile.name) and name in (heir.name, *heir.former_names)):
                is_alias = folded(name) in map(folded, heir.aliases)
                field = "aliases" if is_alias else "name" if heir.is_called(name) else "former_names"
                raise ProfileError(heir.name, field, Rules.STILL_IN_USE, name=name, owner=profile.name)


def _refuse_if_needed(request: Request, before: Sequence[Profile], after: Sequence[Profile]) -> None:
    """Refuse to take away a profile that an account or a project uses, unless it is missing already."""
    context, language = context_of(request), language_of(request)
    for account, routing in context.routings.all().items():
        if is_taken_away(name := routing.profile, before, after):
            reason = ProfileTexts.ACCOUNT_NEEDS.text(language, account=account, name=name)
            cause = (
                f'The account "{account}" has "{name}" as its externalCodingProfile, so that must '
                "stay in profiles, enabled. Change the account's routing first."
            )
            raise form_refusal(request, 400, reason, cause, field="profiles", profile=name, neededBy=account)
    for project in context.settings.projects:
        if is_taken_away(project.profile, before, after):
            reason = ProfileTexts.PROJECT_NEEDS.text(language, project=project.name, name=project.profile)
            raise form_refusal(
                request, 400, reason, project_needs(project, context.settings), field="profiles"
            )


async def _check_whole(request: Request) -> Response:
    body = await read_json(request, dict[str, object])
    if not isinstance(body.get("profile"), dict):
        raise form_refusal(
            request, 422, ProfileTexts.NO_PROFILE_SENT.text(language_of(request)), field="profile"
        )
    with explaining(request):
        profile = parse_profile(body["profile"])
    result = msgspec.structs.asdict(await _check(request, profile))
    del result["has_warnings"]  # CountBot's answer lacks it
    return json_response(result)


async def _check_change(request: Request) -> Response:
    """Check a profile as a change would leave it."""
    change = await read_json(request, _Change)
    with explaining(request):
        profile = edited(_find(request, _current(request), change.name), change.before, change.after)
    is_saved = _is_saved(context_of(request), profile)
    return json_response(msgspec.structs.asdict(await _check(request, profile)) | {"saved": is_saved})


def _is_saved(context: WebContext, profile: Profile) -> bool:
    return any(replace(profile, former_names=each.former_names) == each for each in context.profiles.all())


async def _check(request: Request, profile: Profile) -> CheckResult:
    context, language = context_of(request), language_of(request)
    if not context.profile_checks.available_tokens:
        raise form_refusal(request, 429, ProfileTexts.TOO_MANY_CHECKS.text(language, limit=MAX_CHECKS))
    async with context.profile_checks:
        return await check_profile(
            profile,
            context.environ,
            saved=_is_saved(context, profile),  # only then is its command started
            workspace=context.settings.workspace,
            projects=context.settings.projects,
            confinement=Confinement(context.settings, context.profiles, context.environ),
            language=language,
        )


ROUTES: list[BaseRoute] = [
    Route(_FILE, _read_file),
    Route(_FILE, _replace_file, methods=["PUT"]),
    Route(f"{_FILE}/check", _check_whole, methods=["POST"]),
    Route(_ONE, _list),
    Route(_ONE, _change, methods=["POST"]),
    Route(_ONE, _remove, methods=["DELETE"]),
    Route(f"{_ONE}/check", _check_change, methods=["POST"]),
]
