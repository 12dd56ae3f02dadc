"""The accounts under `channels`: reading them, adding one and removing one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from claw.config import values
from claw.config.channels import Channel
from claw.config.file import folded, read_config, spelling, update_config
from claw.config.kinds import KINDS, Kind, bot_of
from claw.config.sections import (
    ALLOW_PROJECTS,
    CHANNELS,
    ROUTING,
    Fields,
    Problems,
    edited,
    place_of,
    read_keys,
    section_of,
)
from claw.core.errors import ConfigError

MAX_ACCOUNTS = 100


def account_name(raw: str) -> str:
    if not re.fullmatch(r"[\w-]{1,32}", name := folded(raw)):
        raise values.Unfit("must be 1 to 32 letters, digits, - or _")
    return name


def read_channels(document: Mapping[str, object], problems: Problems) -> tuple[Channel, ...]:
    """The accounts that have no problem."""
    channels: list[Channel] = []
    for kind, name, section in _entries(document, problems):
        if (channel := _read_channel(kind, name, section, problems)) is None:
            continue
        if clash := clash_of(channel, channels):
            problems[f"{CHANNELS}.{kind}.{channel.name}"] = clash
        else:
            channels.append(channel)
    return tuple(channels)


def clash_of(channel: Channel, others: Sequence[Channel]) -> str | None:
    """Why `channel` cannot stand beside the others, as the end of a sentence."""
    for other in others:
        if bot_of(other) == bot_of(channel):
            return (
                f"is the same bot as {other.account}, and the two would take each other's messages; "
                "keep one, or create another bot"
            )
        if spelling(other.account) == spelling(channel.account):
            return f"has the name of {other.account}, but for letter case or _; rename one of them"
    return f"is past the {MAX_ACCOUNTS} accounts allowed; remove one" if len(others) >= MAX_ACCOUNTS else None


def saved_channels(config: Path) -> tuple[Channel, ...]:
    """Whatever is wrong with other settings. Raises `ConfigError`."""
    problems: Problems = {}
    channels = read_channels(read_config(config), problems)
    if problems:
        raise ConfigError(*(f"{key} (in {config}) {problem}." for key, problem in problems.items()))
    return channels


def account_names(document: Mapping[str, object]) -> list[str]:
    """Of every account in the file, a broken one too."""
    return [f"{kind}:{folded(name)}" for kind, name, _ in _entries(document, {})]


def find_account(typed: str, accounts: Sequence[str]) -> str:
    """By its whole name, or by its kind or its own name alone if only one has that. Raises `ConfigError`."""
    wanted = re.sub(r"\s*:\s*", ":", folded(typed))
    found = [wanted] if wanted in accounts else [each for each in accounts if wanted in each.split(":")]
    if len(found) > 1:
        raise ConfigError(f"Several accounts fit. Name one of them: {', '.join(found)}.")
    if not found:
        known = f"The accounts are: {', '.join(accounts)}." if accounts else "`claw channel add` adds one."
        raise ConfigError(f"There is no such account. {known}")
    return found[0]


def save_channel(config: Path, channel: Channel) -> None:
    """Set its credentials and its address, and keep any other key that it has."""
    keys = {secret.key: getattr(channel, secret.field) for secret in KINDS[channel.kind].secrets}
    keys["apiUrl"] = channel.api_url
    update_config(config, {}, edited(read_config(config), place_of(channel.account), keys))


def remove_channel(config: Path, account: str) -> None:
    document = read_config(config)
    kind, name = account.split(":", 1)
    of_kind = section_of(section_of(document, CHANNELS, {}), kind, {})
    kept = {key: section for key, section in of_kind.items() if folded(key) != name}
    update_config(config, {}, edited(document, (CHANNELS,), {kind: kept}))


def unknown_in_accounts(document: Mapping[str, object]) -> list[str]:
    return [
        f"{CHANNELS}.{kind}.{name}.{key}"
        for kind, name, section in _entries(document, {})
        if isinstance(section, dict)
        for key in section
        if spelling(key) not in map(spelling, keys_of(kind))
    ]


def keys_of(kind: str) -> list[str]:
    return [*_fields(KINDS[kind]), *ROUTING, ALLOW_PROJECTS]


def _entries(document: Mapping[str, object], problems: Problems) -> Iterator[tuple[str, str, object]]:
    channels = section_of(document, CHANNELS, problems)
    for kind in KINDS:
        for name, section in section_of(channels, kind, problems, f"{CHANNELS}.").items():
            if values.is_set(section):
                yield kind, name, section


def _read_channel(kind: str, name: str, section: object, problems: Problems) -> Channel | None:
    place, secrets = f"{CHANNELS}.{kind}", KINDS[kind].secrets
    if not isinstance(section, dict):
        example = ", ".join(f'"{secret.key}": "..."' for secret in secrets)
        problems[place] = f'must hold each account under a name of your choice: {{"work": {{{example}}}}}'
        return None
    try:
        name = account_name(name)
    except values.Unfit as unfit:  # not repeated, since a token may stand in its place
        problems[place] = f"has an account whose name {unfit}"
        return None
    own: Problems = {}
    prefix = f"{place}.{name}."
    found = read_keys(section, _fields(KINDS[kind]), own, prefix)
    for secret in secrets:
        if secret.field not in found:
            own.setdefault(prefix + secret.key, f"is missing; give the {secret.label}, {secret.source}")
    problems.update(own)
    return None if own else Channel(kind, name, **{"api_url": KINDS[kind].api_url, **found})


def _fields(kind: Kind) -> Fields:
    return {
        **{secret.key: (secret.field, secret.parse) for secret in kind.secrets},
        "apiUrl": ("api_url", values.api_url),
        "allowFrom": ("allow_from", kind.user_ids),
    }
