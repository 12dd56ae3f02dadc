"""Keys of the config file that claw does not read: typing slips, and those of the Node tool."""

from collections.abc import Mapping
from difflib import get_close_matches

from claw.config.file import folded, spelling
from claw.config.sections import CHANNELS, ROUTING, unknown_in_sections
from claw.config.table import TABLE
from claw.core.turns import ASSISTANT

_NOT_IN_TABLE = (ASSISTANT, CHANNELS, *ROUTING)


def unknown_keys(document: Mapping[str, object]) -> list[str]:
    known = {"version"}.union(*(row.spellings for row in TABLE))
    others = set(map(spelling, _NOT_IN_TABLE))
    unknown = [key for key in document if folded(key) not in known and spelling(key) not in others]
    return unknown + unknown_in_sections(document)


def likely_meant(key: str) -> str | None:
    """The setting whose key or variable `key` resembles."""
    keys = {_letters(name): row.key for row in TABLE for name in (row.key, row.variable) if name}
    keys |= {_letters(key): key for key in _NOT_IN_TABLE}
    close = get_close_matches(_letters(key), keys, n=1, cutoff=0.85)
    return keys[close[0]] if close else None


def _letters(name: str) -> str:
    return folded(name).replace("_", "").replace("-", "").removeprefix("claw")
