"""The parts of the config file that are objects of their own: the assistant, and each account's routing."""

from collections.abc import Mapping
from typing import Any

from claw.config import values
from claw.config.file import spelling
from claw.config.settings import CLAWMESSENGER, WEB, AssistantSettings, Routing
from claw.core.turns import ASSISTANT

CHANNELS = "channels"
MODE_KEY = "routingMode"
PROFILE_KEY = "externalCodingProfile"

Problems = dict[str, str]  # by key, the end of a sentence that starts with it
_Fields = Mapping[str, tuple[str, values.Parser]]  # by key, the field that it fills and its parser

ROUTING: _Fields = {MODE_KEY: ("mode", values.one_of("ai", "direct")), PROFILE_KEY: ("profile", values.text)}
_ASSISTANT: _Fields = {
    "baseUrl": ("base_url", values.service_url),
    "model": ("model", values.text),
    "apiKey": ("api_key", values.api_key),
    "apiKeyEnv": ("api_key_env", values.variable_name),
}


def place_of(account: str) -> tuple[str, ...]:
    """The keys that lead to an account's object. "telegram:work" is at channels.telegram.work."""
    return () if account == CLAWMESSENGER else (CHANNELS, *account.split(":", 1))


def read_routing(section: Mapping[str, object], problems: Problems, prefix: str = "") -> Routing:
    return Routing(**_read(section, ROUTING, problems, prefix))


def read_routings(document: Mapping[str, object], problems: Problems) -> dict[str, Routing]:
    routings = {}
    for account in (CLAWMESSENGER, WEB):
        section, prefix = document, ""
        for key in place_of(account):
            section, prefix = _section(section, key, problems, prefix), f"{prefix}{key}."
        if (routing := read_routing(section, problems, prefix)) != Routing():
            routings[account] = routing
    return routings


def read_assistant(
    document: Mapping[str, object], environ: Mapping[str, str], problems: Problems
) -> AssistantSettings | None:
    if not (section := _section(document, ASSISTANT, problems)):
        return None
    prefix = f"{ASSISTANT}."
    found = _read(section, _ASSISTANT, problems, prefix)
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
    channels = _section(document, CHANNELS, {})
    return [
        f"{prefix}.{key}"
        for prefix, section, known in (
            (ASSISTANT, _section(document, ASSISTANT, {}), _ASSISTANT),
            (CHANNELS, channels, (WEB,)),
            (f"{CHANNELS}.{WEB}", _section(channels, WEB, {}), ROUTING),
        )
        for key in section
        if spelling(key) not in map(spelling, known)
    ]


def _section(
    parent: Mapping[str, object], key: str, problems: Problems, prefix: str = ""
) -> Mapping[str, object]:
    section: Mapping[str, object] = _read(parent, {key: (key, _object)}, problems, prefix).get(key, {})
    return section


def _object(raw: object) -> object:
    if not isinstance(raw, dict):
        raise values.Unfit("must be an object, in {braces}")
    return raw


def _read(section: Mapping[str, object], fields: _Fields, problems: Problems, prefix: str) -> dict[str, Any]:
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
