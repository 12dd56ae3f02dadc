"""Keys of the config file that claw does not read: typing slips, and those of the Node tool."""

from collections.abc import Mapping
from difflib import get_close_matches

from claw.config.file import folded
from claw.config.table import TABLE


def unknown_keys(document: Mapping[str, object]) -> list[str]:
    known = {"version"}.union(*(row.spellings for row in TABLE))
    return [key for key in document if folded(key) not in known]


def likely_meant(key: str) -> str | None:
    """The setting whose key or variable `key` resembles."""
    keys = {_letters(name): row.key for row in TABLE for name in (row.key, row.variable) if name}
    close = get_close_matches(_letters(key), keys, n=1, cutoff=0.85)
    return keys[close[0]] if close else None


def _letters(name: str) -> str:
    return folded(name).replace("_", "").replace("-", "").removeprefix("claw")
