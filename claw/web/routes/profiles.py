"""The coding-agent profiles, by CountBot's routes and in its JSON."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from claw.config.file import FORMAT_VERSION
from claw.config.profiles import Profile, ProfileError, enabled_profile, parse_profile, parse_profiles
from claw.config.routing import spare_projects
from claw.core.errors import ConfigError
from claw.web.site import MAX_CHECKS, Refusal, Site, json_response, read_json, site_of

_PATH = "/api/settings/external-coding-tools"
_JUDGED_BY_MEANING = ("name", "aliases", "type", "command", "session_mode", "timeout")  # 400; the rest, 422


@contextmanager
def _naming_the_field() -> Iterator[None]:
    try:
        yield
    except ProfileError as error:
        status = 400 if error.field in _JUDGED_BY_MEANING else 422
        raise Refusal(status, error, field=error.field, profile=error.profile) from error


def _document(site: Site) -> Response:
    if trouble := site.profiles.trouble:  # to show the last good version would invite a save over the edit
        raise Refusal(500, trouble, broken=True)
    profiles = [profile.as_json() for profile in site.profiles.all()]
    path = str(site.profiles.path.absolute())
    return json_response({"version": FORMAT_VERSION, "profiles": profiles, "config_path": path})


async def _read(request: Request) -> Response:
    site = site_of(request)
    site.profiles.create()
    return _document(site)


async def _replace(request: Request) -> Response:
    site, body = site_of(request), await read_json(request, object)
    with _naming_the_field():
        profiles = parse_profiles(body)
        _spare_dependents(site, profiles)
        site.profiles.save(profiles)
    site.transcript.audience.tell("settings")
    return _document(site)


def _spare_dependents(site: Site, profiles: Sequence[Profile]) -> None:
    """An account that an edit by hand has stranded already does not stand in the way of other changes."""
    for account, routing in site.routings.all().items():
        works_now = enabled_profile(site.profiles.all(), routing.profile)
        if works_now and not enabled_profile(profiles, routing.profile):
            cause = (
                f'The account "{account}" has "{routing.profile}" as its externalCodingProfile, so that must '
                "stay in profiles, enabled. Change the account's routing first."
            )
            raise Refusal(400, cause, field="profiles", profile=routing.profile, neededBy=account)
    try:
        spare_projects(site.settings, site.profiles.all(), profiles)
    except ConfigError as error:
        raise Refusal(400, str(error), field="profiles") from None


async def _check(request: Request) -> Response:
    from claw.agents.check import check_profile

    site, body = site_of(request), await read_json(request, dict[str, object])
    if not isinstance(body.get("profile"), dict):
        raise Refusal(422, 'profile must be an object: {"profile": {"name": "x", ...}}.', field="profile")
    with _naming_the_field():
        profile = parse_profile(body["profile"])
    if not site.checks.available_tokens:
        raise HTTPException(429, f"{MAX_CHECKS} checks are running, which is the limit. Try again shortly.")
    async with site.checks:
        return json_response(await check_profile(profile, site.environ, saved=profile in site.profiles.all()))


ROUTES: list[BaseRoute] = [
    Route(_PATH, _read),
    Route(_PATH, _replace, methods=["PUT"]),
    Route(f"{_PATH}/check", _check, methods=["POST"]),
]
