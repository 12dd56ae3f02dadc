"""Keys of the config file that claw does not read: typing slips, and those of the Node tool."""

from collections.abc import Mapping
from difflib import get_close_matches

from claw.config.accounts import keys_of, unknown_in_accounts
from claw.config.file import folded, spelling
from claw.config.kinds import KINDS
from claw.config.projects import PROJECTS
from claw.config.sections import ALLOW_PROJECTS, CHANNELS, ROUTING, unknown_in_sections
from claw.config.table import TABLE
from claw.core.turns import ASSISTANT

_NOT_IN_TABLE = (ASSISTANT, CHANNELS, PROJECTS, ALLOW_PROJECTS, *ROUTING)


def unknown_keys(document: Mapping[str, object]) -> list[str]:
    known = {"version"}.union(*(row.spellings for row in TABLE))
    others = set(map(spelling, _NOT_IN_TABLE))
    unknown = [key for key in document if folded(key) not in known and spelling(key) not in others]
    return unknown + unknown_in_sections(document) + unknown_in_accounts(document)


def about_unknown(key: str) -> str:
    """The value is never shown: it may be a secret."""
    meant = likely_meant(key)
    cure = f"If it means {meant}, rename it." if meant else "Remove it if no other program needs it."
    if key.startswith(f"{CHANNELS}.") and key.count(".") == 1:
        return f"{key!r} is not a kind of account ({', '.join(KINDS)}), so it is not served. {cure}"
    return f"{key!r} is not a setting of claw's: it is kept, and has no effect. {cure}"


def channel_warnings(document: Mapping[str, object]) -> list[str]:
    """A slip here would leave a bot silent, so it is not left to `claw doctor` to tell."""
    return [about_unknown(key) for key in unknown_keys(document) if key.startswith(f"{CHANNELS}.")]


def likely_meant(key: str) -> str | None:
    """The setting whose key or variable `key` resembles."""
    keys = {_letters(name): row.key for row in TABLE for name in (row.key, row.variable) if name}
    keys |= {_letters(key): key for key in _NOT_IN_TABLE}
    match key.split("."):
        case ["channels", kind]:
            key, keys = kind, {each: each for each in KINDS} | {"lark": "feishu", "飞书": "feishu"}
        case ["channels", kind, _, own] if kind in KINDS:
            key, keys = own, {_letters(each): each for each in keys_of(kind)}
    close = get_close_matches(_letters(key), keys, n=1, cutoff=0.85)
    return keys[close[0]] if close else None


def _letters(name: str) -> str:
    return folded(name).replace("_", "").replace("-", "").removeprefix("claw")
