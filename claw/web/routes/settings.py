"""The routes of routing: which agent takes each account's messages, and a chat's own choice of agent."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import trio
from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from claw.chat.choices import current_project
from claw.config.file import read_config
from claw.config.keys import MODE_KEY, PROFILE_KEY, ROUTING_KEYS, ROUTING_MODE
from claw.config.profile_edits import Conflict, Conflicts
from claw.config.profiles import enabled_profile
from claw.config.routing import check_routing, current_name, parse_routing
from claw.config.settings import WEB, Routing
from claw.store.chats import Overrides
from claw.texts.config_files import ConfigFileTexts
from claw.texts.profiles import RoutingTexts
from claw.web.context import WebContext, chat_of, context_of, json_response, language_of, read_json
from claw.web.entries import key_of
from claw.web.refusals import explaining, form_refusal, require_version, versioned_response


class _Change(Struct, forbid_unknown_fields=True):
    """The fields of a routing that a form changes, as they were shown and as they are wanted."""

    before: dict[str, str]
    after: dict[str, str]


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
        reason = RoutingTexts.NO_SUCH_ACCOUNT.text(language_of(request), accounts=", ".join(known))
        raise form_refusal(request, 404, reason)
    return account


def _checked_routing(
    request: Request, account: str, body: Mapping[str, object], *, needs_profile: bool
) -> Routing:
    """Without `needs_profile`, as for a chat, the mode `direct` may leave the profile to the account."""
    context, language = context_of(request), language_of(request)
    for key in body:
        # If a misspelt key were ignored, the request would reset the routing.
        if not any(known.matches(key) for known in ROUTING_KEYS):
            reason = RoutingTexts.NOT_A_FIELD.text(language, key=key, mode=MODE_KEY, profile=PROFILE_KEY)
            raise form_refusal(request, 422, reason, field=key)
    with explaining(request):
        routing = parse_routing(account, body)
        if needs_profile or routing.profile:
            check_routing(account, routing, context.profiles.all())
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
    return versioned_response(_routing_of(context_of(request), _account_of(request)))


async def _set_account(request: Request) -> Response:
    body = await read_json(request, dict[str, object])
    context, account = context_of(request), _account_of(request)
    async with context.saving_settings:
        is_checked = require_version(request, partial(_routing_of, context, account))
        await _save_routing(request, account, body, is_checked=is_checked)
    return await _read_account(request)


async def _change_account(request: Request) -> Response:
    """Change some fields. It is refused only if someone else has changed one of those."""
    change = await read_json(request, _Change)
    context, account = context_of(request), _account_of(request)
    async with context.saving_settings:
        now, known = _routing_of(context, account), context.profiles.all()
        conflicts = []
        for field in change.after.keys() & change.before.keys() & now.keys():
            expected = [change.before[field], change.after[field]]
            if field == PROFILE_KEY:  # a rename is no change of the routing
                expected += [current_name(known, name) for name in expected]
            if now[field] not in expected:
                conflicts.append(Conflict(field, now[field]))
        if conflicts:
            with explaining(request):
                raise Conflicts(conflicts)
        await _save_routing(request, account, now | change.after, is_checked=True)
    return await _read_account(request)


async def _save_routing(
    request: Request, account: str, body: Mapping[str, object], *, is_checked: bool
) -> None:
    """It syncs the disk, so it runs in a thread. Hold `saving_settings`."""
    context = context_of(request)
    routing = _checked_routing(request, account, body, needs_profile=True)
    replacing = context.routings.of(account) if is_checked else None
    with explaining(request):
        await _refuse_if_file_is_gone(request)
        await trio.to_thread.run_sync(partial(context.routings.set, account, routing, replacing=replacing))
    context.transcript.pages.broadcast("settings")


async def _refuse_if_file_is_gone(request: Request) -> None:
    """A new file with nothing but a routing would apply, and so lift every limit that the old one set."""
    context = context_of(request)
    config, path = context.setup.config, context.settings.paths.config
    if config and config.file_problems and not await trio.to_thread.run_sync(read_config, path):
        raise form_refusal(request, 409, ConfigFileTexts.GONE.text(language_of(request), path=path))


async def _read_chat(request: Request) -> Response:
    own = context_of(request).store.chats.overrides(key_of(chat_of(request).id))
    return json_response({MODE_KEY: own.mode, PROFILE_KEY: own.coder})


async def _set_chat(request: Request) -> Response:
    body = await read_json(request, dict[str, object])
    context, chat = context_of(request), chat_of(request)
    routing = _checked_routing(request, WEB, body, needs_profile=False)
    has_mode = bool(ROUTING_MODE.entries_in(body))
    store, key = context.store, key_of(chat.id)
    chosen = Overrides(routing.mode if has_mode else None, routing.profile or None)
    if chosen != store.chats.overrides(key):
        store.chats.set_overrides(key, chosen.mode, chosen.coder)
        store.plans.drop_revisers(key)
    context.transcript.pages.broadcast("settings")
    return await _read_chat(request)


ROUTES: list[BaseRoute] = [
    Route("/api/agents", _agents),
    Route("/api/chats/{chat}/agents", _agents),
    Route("/api/settings/accounts", _accounts),
    Route("/api/settings/accounts/{account}/routing", _read_account),
    Route("/api/settings/accounts/{account}/routing", _set_account, methods=["PUT"]),
    Route("/api/settings/accounts/{account}/routing", _change_account, methods=["PATCH"]),
    Route("/api/chats/{chat}/routing", _read_chat),
    Route("/api/chats/{chat}/routing", _set_chat, methods=["PUT"]),
]
