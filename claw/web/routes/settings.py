"""The routes of settings: the agents' profiles, each account's routing, and a chat's own choice of agent.

The profiles have the routes and the JSON of CountBot, another program, whose profiles file has the same
format. Saving syncs the disk, so it runs in a thread.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import trio
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from claw.agents.check import check_profile
from claw.agents.confinement import Confinement
from claw.chat.choices import current_project
from claw.config.file import FORMAT_VERSION
from claw.config.keys import MODE_KEY, PROFILE_KEY, ROUTING_KEYS, ROUTING_MODE
from claw.config.profiles import Profile, ProfileError, enabled_profile, parse_profile, parse_profiles
from claw.config.routing import RoutingError, check_projects_keep_profiles, check_routing, parse_routing
from claw.config.settings import WEB, Routing
from claw.core.errors import ConfigError
from claw.store.chats import Overrides
from claw.web.context import (
    MAX_CHECKS,
    DetailedError,
    WebContext,
    chat_of,
    context_of,
    json_response,
    read_json,
)
from claw.web.entries import key_of

_PROFILES = "/api/settings/external-coding-tools"
# As in CountBot, a mistake in one of these fields of a profile is a 400, and in any other a 422.
_FIELDS_WITH_400 = ("name", "aliases", "type", "command", "session_mode", "timeout")


@contextmanager
def _naming_the_field() -> Iterator[None]:
    try:
        yield
    except ProfileError as error:
        status = 400 if error.field in _FIELDS_WITH_400 else 422
        raise DetailedError(status, error, field=error.field, profile=error.profile) from error


def _profiles_response(context: WebContext) -> Response:
    if trouble := context.profiles.trouble:  # to show the last good version would invite a save over the edit
        raise DetailedError(500, trouble, broken=True)
    profiles = [profile.as_json() for profile in context.profiles.all()]
    path = str(context.profiles.path.absolute())
    return json_response({"version": FORMAT_VERSION, "profiles": profiles, "config_path": path})


async def _read_profiles(request: Request) -> Response:
    context = context_of(request)
    async with context.saving_settings:
        await trio.to_thread.run_sync(context.profiles.create)
    return _profiles_response(context)


async def _replace_profiles(request: Request) -> Response:
    context, body = context_of(request), await read_json(request, object)
    async with context.saving_settings:
        with _naming_the_field():
            profiles = parse_profiles(body)
            _refuse_if_needed(context, profiles)
            await trio.to_thread.run_sync(context.profiles.save, profiles)
    context.transcript.pages.broadcast("settings")
    return _profiles_response(context)


def _refuse_if_needed(context: WebContext, profiles: Sequence[Profile]) -> None:
    """Refuse to take away a profile that an account or a project uses, unless it is missing already."""
    for account, routing in context.routings.all().items():
        works_now = enabled_profile(context.profiles.all(), routing.profile)
        if works_now and not enabled_profile(profiles, routing.profile):
            cause = (
                f'The account "{account}" has "{routing.profile}" as its externalCodingProfile, so that must '
                "stay in profiles, enabled. Change the account's routing first."
            )
            raise DetailedError(400, cause, field="profiles", profile=routing.profile, neededBy=account)
    try:
        check_projects_keep_profiles(context.settings, context.profiles.all(), profiles)
    except ConfigError as error:
        raise DetailedError(400, str(error), field="profiles") from None


async def _check_profile(request: Request) -> Response:
    context, body = context_of(request), await read_json(request, dict[str, object])
    if not isinstance(body.get("profile"), dict):
        cause = 'profile must be an object: {"profile": {"name": "x", ...}}.'
        raise DetailedError(422, cause, field="profile")
    with _naming_the_field():
        profile = parse_profile(body["profile"])
    if not context.profile_checks.available_tokens:
        raise HTTPException(429, f"{MAX_CHECKS} checks are running, which is the limit. Try again shortly.")
    async with context.profile_checks:
        is_saved = profile in context.profiles.all()  # only then is its command started
        workspace = context.settings.workspace
        confinement = Confinement(context.settings, context.profiles, context.environ)
        result = await check_profile(
            profile, context.environ, saved=is_saved, workspace=workspace, confinement=confinement
        )
        return json_response(result)


def _profile_name(context: WebContext, name: str) -> str:
    """The name behind an alias. One that finds no enabled profile stays as it is."""
    profile = enabled_profile(context.profiles.all(), name)
    return profile.name if profile else name


def _routing_of(context: WebContext, account: str) -> dict[str, str]:
    routing = context.routings.of(account)
    return {MODE_KEY: routing.mode, PROFILE_KEY: _profile_name(context, routing.profile)}


def _account_of(request: Request) -> str:
    account: str = request.path_params["account"]
    if account not in (known := context_of(request).routings.all()):
        raise HTTPException(404, f"There is no such account. The accounts are: {', '.join(known)}.")
    return account


def _checked_routing(
    context: WebContext, account: str, body: Mapping[str, object], *, needs_profile: bool
) -> Routing:
    """Without `needs_profile`, as for a chat, the mode `direct` may leave the profile to the account."""
    for key in body:
        # If a misspelt key were ignored, the request would reset the routing.
        if not any(known.matches(key) for known in ROUTING_KEYS):
            raise DetailedError(422, f"{key} is not a field. Send {MODE_KEY} and {PROFILE_KEY}.", field=key)
    try:
        routing = parse_routing(account, body)
        if needs_profile or routing.profile:
            check_routing(account, routing, context.profiles.all())
    except RoutingError as error:
        raise DetailedError(400, error, field=error.field) from error
    return Routing(mode=routing.mode, profile=_profile_name(context, routing.profile))


async def _agents(request: Request) -> Response:
    context = context_of(request)
    names = [profile.name for profile in context.profiles.enabled()]
    default = _routing_of(context, WEB)
    if "chat" in request.path_params:
        project = current_project(key_of(chat_of(request).id), context.settings, context.store.chats)
        if project and project.profile:
            default = {MODE_KEY: "direct", PROFILE_KEY: _profile_name(context, project.profile)}
    return json_response({"main": context.main_agent, "profiles": names, "account": default})


async def _accounts(request: Request) -> Response:
    context = context_of(request)
    links: Any = context.health()["links"]
    no_link = {"connected": False, "trouble": None}
    accounts = [
        {"name": name, **links.get(name, no_link), **_routing_of(context, name)}
        for name in context.routings.all()
    ]
    return json_response({"accounts": accounts})


async def _read_account(request: Request) -> Response:
    return json_response(_routing_of(context_of(request), _account_of(request)))


async def _set_account(request: Request) -> Response:
    body = await read_json(request, dict[str, object])
    context, account = context_of(request), _account_of(request)
    async with context.saving_settings:
        routing = _checked_routing(context, account, body, needs_profile=True)
        await trio.to_thread.run_sync(context.routings.set, account, routing)
    context.transcript.pages.broadcast("settings")
    return await _read_account(request)


async def _read_chat(request: Request) -> Response:
    own = context_of(request).store.chats.overrides(key_of(chat_of(request).id))
    return json_response({MODE_KEY: own.mode, PROFILE_KEY: own.coder})


async def _set_chat(request: Request) -> Response:
    body = await read_json(request, dict[str, object])
    context, chat = context_of(request), chat_of(request)
    routing = _checked_routing(context, WEB, body, needs_profile=False)
    has_mode = bool(ROUTING_MODE.entries_in(body))
    store, key = context.store, key_of(chat.id)
    chosen = Overrides(routing.mode if has_mode else None, routing.profile or None)
    if chosen != store.chats.overrides(key):
        store.chats.set_overrides(key, chosen.mode, chosen.coder)
        store.plans.drop_revisers(key)
    context.transcript.pages.broadcast("settings")
    return await _read_chat(request)


ROUTES: list[BaseRoute] = [
    Route(_PROFILES, _read_profiles),
    Route(_PROFILES, _replace_profiles, methods=["PUT"]),
    Route(f"{_PROFILES}/check", _check_profile, methods=["POST"]),
    Route("/api/agents", _agents),
    Route("/api/chats/{chat}/agents", _agents),
    Route("/api/settings/accounts", _accounts),
    Route("/api/settings/accounts/{account}/routing", _read_account),
    Route("/api/settings/accounts/{account}/routing", _set_account, methods=["PUT"]),
    Route("/api/chats/{chat}/routing", _read_chat),
    Route("/api/chats/{chat}/routing", _set_chat, methods=["PUT"]),
]
