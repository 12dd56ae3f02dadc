"""Who answers: each account's saved routing, and a chat's own choice."""

from collections.abc import Mapping
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from claw.chat.whereabouts import locate
from claw.config.file import spelling
from claw.config.profiles import enabled_profile
from claw.config.routing import Routing, RoutingError, check_routing, parse_routing
from claw.config.sections import MODE_KEY, PROFILE_KEY, ROUTING
from claw.config.settings import WEB
from claw.config.values import is_set
from claw.web.routes.chats import named_chat
from claw.web.site import Refusal, Site, json_response, read_json, site_of
from claw.web.transcript import key_of


def _own_name(site: Site, name: str) -> str:
    """The name behind an alias. One that finds no enabled profile stays as it is."""
    profile = enabled_profile(site.profiles.all(), name)
    return profile.name if profile else name


def _routing_of(site: Site, account: str) -> dict[str, str]:
    routing = site.routings.of(account)
    return {MODE_KEY: routing.mode, PROFILE_KEY: _own_name(site, routing.profile)}


def _named_account(request: Request) -> str:
    account: str = request.path_params["account"]
    if account not in (known := site_of(request).routings.all()):
        raise HTTPException(404, f"There is no such account. The accounts are: {', '.join(known)}.")
    return account


def _parse(site: Site, account: str, body: Mapping[str, object], *, whole: bool) -> Routing:
    """Unless it is `whole`, direct may leave the choice of a profile to the account."""
    for key in body:
        if spelling(key) not in map(spelling, ROUTING):  # ignored, a misspelt key would reset the routing
            raise Refusal(422, f"{key} is not a field. Send {MODE_KEY} and {PROFILE_KEY}.", field=key)
    try:
        routing = parse_routing(account, body)
        if whole or routing.profile:
            check_routing(account, routing, site.profiles.all())
    except RoutingError as error:
        raise Refusal(400, error, field=error.field) from error
    return Routing(mode=routing.mode, profile=_own_name(site, routing.profile))


async def _agents(request: Request) -> Response:
    site = site_of(request)
    names = [profile.name for profile in site.profiles.enabled()]
    usual = _routing_of(site, WEB)
    if "chat" in request.path_params:
        project = locate(key_of(named_chat(request).id), site.settings, site.store.chats)
        if project and project.profile:
            usual = {MODE_KEY: "direct", PROFILE_KEY: _own_name(site, project.profile)}
    return json_response({"main": site.main_agent, "profiles": names, "account": usual})


async def _accounts(request: Request) -> Response:
    site = site_of(request)
    links: Any = site.health()["links"]
    no_link = {"connected": False, "trouble": None}
    accounts = [
        {"name": name, **links.get(name, no_link), **_routing_of(site, name)} for name in site.routings.all()
    ]
    return json_response({"accounts": accounts})


async def _read_account(request: Request) -> Response:
    return json_response(_routing_of(site_of(request), _named_account(request)))


async def _set_account(request: Request) -> Response:
    body = await read_json(request, dict[str, object])
    site, account = site_of(request), _named_account(request)
    site.routings.set(account, _parse(site, account, body, whole=True))
    site.transcript.audience.tell("settings")
    return await _read_account(request)


async def _read_chat(request: Request) -> Response:
    own = site_of(request).store.chats.overrides(key_of(named_chat(request).id))
    return json_response({MODE_KEY: own.mode, PROFILE_KEY: own.coder})


async def _set_chat(request: Request) -> Response:
    body = await read_json(request, dict[str, object])
    site, chat = site_of(request), named_chat(request)
    routing = _parse(site, WEB, body, whole=False)
    has_mode = any(spelling(key) == spelling(MODE_KEY) and is_set(value) for key, value in body.items())
    site.store.chats.set_overrides(
        key_of(chat.id), routing.mode if has_mode else None, routing.profile or None
    )
    site.transcript.audience.tell("settings")
    return await _read_chat(request)


ROUTES: list[BaseRoute] = [
    Route("/api/agents", _agents),
    Route("/api/chats/{chat}/agents", _agents),
    Route("/api/settings/accounts", _accounts),
    Route("/api/settings/accounts/{account}/routing", _read_account),
    Route("/api/settings/accounts/{account}/routing", _set_account, methods=["PUT"]),
    Route("/api/chats/{chat}/routing", _read_chat),
    Route("/api/chats/{chat}/routing", _set_chat, methods=["PUT"]),
]
