"""The parts of the config file that are objects of their own: the assistant, and each account's routing."""

from collections.abc import Mapping, Sequence
from typing import Any

from claw.config import values
from claw.config.file import spelling
from claw.config.kinds import KINDS
from claw.config.settings import CLAWMESSENGER, WEB, AssistantSettings, Routing
from claw.core.turns import ASSISTANT

CHANNELS = "channels"
MODE_KEY = "routingMode"
PROFILE_KEY = "externalCodingProfile"
ALLOW_PROJECTS = "allowProjects"

Problems = dict[str, str]  # by key, the end of a sentence that starts with it
Fields = Mapping[str, tuple[str, values.Parser]]  # by key, the field that it fills and its parser

ROUTING: Fields = {MODE_KEY: ("mode", values.one_of("ai", "direct")), PROFILE_KEY: ("profile", values.text)}
_ASSISTANT: Fields = {
    "baseUrl": ("base_url", values.service_url),
    "model": ("model", values.text),
    "apiKey": ("api_key", values.api_key),
    "apiKeyEnv": ("api_key_env", values.variable_name),
}


def place_of(account: str) -> tuple[str, ...]:
    """The keys that lead to an account's object. "telegram:work" is at channels.telegram.work."""
    return () if account == CLAWMESSENGER else (CHANNELS, *account.split(":", 1))


def edited(section: object, place: Sequence[str], changes: Mapping[str, object]) -> dict[str, object]:
    """A copy with `changes` made in the object at `place`, however its keys are spelled."""
    kept = dict(section) if isinstance(section, dict) else {}
    if place:
        key = next((key for key in kept if spelling(key) == spelling(place[0])), place[0])
        return kept | {key: edited(kept.get(key), place[1:], changes)}
    respelled = {spelling(key): key for key in changes}
    return {respelled.get(spelling(key), key): value for key, value in kept.items()} | dict(changes)


def read_routing(section: Mapping[str, object], problems: Problems, prefix: str = "") -> Routing:
    return Routing(**read_keys(section, ROUTING, problems, prefix))


def account_section(
    document: Mapping[str, object], account: str, problems: Problems
) -> tuple[Mapping[str, object], str]:
    """An account's object, and what goes before its keys in a message."""
    section, prefix = document, ""
    for key in place_of(account):
        section, prefix = section_of(section, key, problems, prefix), f"{prefix}{key}."
    return section, prefix


def read_routings(
    document: Mapping[str, object], channels: Sequence[str], problems: Problems
) -> dict[str, Routing]:
    routings = {}
    for account in (CLAWMESSENGER, WEB, *channels):
        section, prefix = account_section(document, account, problems)
        if (routing := read_routing(section, problems, prefix)) != Routing():
            routings[account] = routing
    return routings


def read_assistant(
    document: Mapping[str, object], environ: Mapping[str, str], problems: Problems
) -> AssistantSettings | None:
    if not (section := section_of(document, ASSISTANT, problems)):
        return None
    prefix = f"{ASSISTANT}."
    found = read_keys(section, _ASSISTANT, problems, prefix)
    for key in ("baseUrl", "model"):
        if _ASSISTANT[key][0] not in found:
            problems.setdefault(prefix + key, "is missing; an assistant needs baseUrl and model")
    if variable := found.get("api_key_env"):
        if "api_key" in found:
            problems[f"{prefix}apiKey"] = "is given beside apiKeyEnv; keep one of them"
        try:
            if not values.is_set(environ.get(variable)):
                raise values.Unfit("is not set; export it, or remove apiKeyEnv")
            found["api_key"] = values.api_key(environ[variable])
        except values.Unfit as unfit:
            problems[f"{prefix}apiKeyEnv"] = f"names a variable whose value {unfit}"
    return None if problems else AssistantSettings(**found)


def unknown_in_sections(document: Mapping[str, object]) -> list[str]:
    """The dotted names of the keys in these sections that nothing reads."""
    channels = section_of(document, CHANNELS, {})
    return [
        f"{prefix}.{key}"
        for prefix, section, known in (
            (ASSISTANT, section_of(document, ASSISTANT, {}), _ASSISTANT),
            (CHANNELS, channels, (WEB, *KINDS)),
            (f"{CHANNELS}.{WEB}", section_of(channels, WEB, {}), (*ROUTING, ALLOW_PROJECTS)),
        )
        for key in section
        if spelling(key) not in map(spelling, known)
    ]


def section_of(
    parent: Mapping[str, object], key: str, problems: Problems, prefix: str = ""
) -> Mapping[str, object]:
    section: Mapping[str, object] = read_keys(parent, {key: (key, _object)}, problems, prefix).get(key, {})
    return section


def _object(raw: object) -> object:
    if not isinstance(raw, dict):
        raise values.Unfit("must be an object, in {braces}")
    return raw


def read_keys(
    section: Mapping[str, object], fields: Fields, problems: Problems, prefix: str
) -> dict[str, Any]:
    found = {}
    for key, (field, parse) in fields.items():
        given = [
            raw for name, raw in section.items() if spelling(name) == spelling(key) and values.is_set(raw)
        ]
        try:
            if any(other != given[0] for other in given[1:]):
                raise values.Unfit("is given twice, with different values; keep one of them")
            if given:
                found[field] = parse(given[0])
        except values.Unfit as unfit:
            problems[prefix + key] = str(unfit)
    return found
