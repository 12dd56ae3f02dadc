"""Changing profiles from a form or a whole new list: hidden values, other people's edits, and renames.

A form sends each field that it changes twice, as it was shown and as it is wanted. So a change can be laid
over the profile as it is by then, and is refused only if someone else has changed that very field.
"""

import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from claw.config.profiles import Profile, ProfileError, parse_profile
from claw.texts.profiles import Rules

MAX_FORMER_NAMES = 20  # of each profile; the oldest go
MIN_SECRET_LENGTH = 6  # a shorter value would also match ordinary words
DOTS = "••"  # a form shows a hidden value as a row of these

Fields = Mapping[str, Any]

# Lists in which the order means nothing, so that two people's changes can be joined.
_SETS = ("aliases", "inherit_env", "models", "hosts", "state_dirs", "former_names")
_SECRET_NAME = re.compile(
    r"KEY|TOKEN(?!S)|SECRET|PASS|PWD|CRED|AUTH(?!OR_)|COOKIE|HEADER|PRIVATE|\bPAT\b|_PAT\b"
)
_SECRET_VALUE = re.compile(
    r"""
      ://[^/\s]{1,500}@                                  # a password in an address
    | \bsk- | \bbearer\ | (key|token|secret|password)["']?\ ?[:=]
    | [a-z0-9]{20} | [0-9a-f]{8}(-[0-9a-f]{4}){3}-        # as long as a key, or a UUID
    | ^\s | \s$ | [\r\n] | ••                            # a line of a form could not hold it unchanged
    """,
    re.VERBOSE | re.IGNORECASE,
)


class Conflict(Struct, frozen=True):
    """A field, or one variable of `env`, that someone else has changed. `value` is what it is now."""

    field: str
    value: object
    variable: str | None = None


class Conflicts(Exception):
    """A change that would undo someone else's."""

    def __init__(self, conflicts: Sequence[Conflict]) -> None:
        self.conflicts = conflicts


def shown(profile: Profile) -> dict[str, Any]:
    """All its fields. A value of `env` that may be a secret is `{"hidden": TAG}`, which changes with it."""
    return _fields(profile) | {"env": {name: _shown_value(name, text) for name, text in profile.env.items()}}


def without_secrets(text: str, profile: Profile, environ: Mapping[str, str]) -> str:
    """A program's output, with dots in place of each secret that the profile gives it."""
    inherited = {name: environ[name] for name in profile.inherit_env if name in environ}
    for name, value in (inherited | profile.env).items():
        if len(secret := value.strip()) >= MIN_SECRET_LENGTH and _shown_value(name, value) != value:
            text = text.replace(secret, DOTS * 4)
    return text


def edited(profile: Profile | None, before: Fields, after: Fields) -> Profile:
    """The profile with the fields of `after`, or a new one. Raises `Conflicts` or `ProfileError`.

    `before` has the fields as `shown` gave them. One that is only there must not have changed either.
    """
    if profile is None:
        return parse_profile({**after, "env": _variables({}, {}, after.get("env", {}), [])})
    fields, conflicts = _fields(profile), list[Conflict]()
    for field in [each for each in fields if each in before or each in after]:
        now = fields[field]
        old = before.get(field, shown(profile)["env"] if field == "env" else now)
        new = after.get(field, old)
        if field == "env":
            fields[field] = _variables(profile.env, old, new, conflicts)
        elif now in (old, new):
            fields[field] = new
        elif field in _SETS and isinstance(old, list) and isinstance(new, list):
            kept = [each for each in now if each in new or each not in old]
            fields[field] = kept + [each for each in new if each not in old and each not in kept]
        else:
            conflicts.append(Conflict(field, now))
    result = parse_profile(fields)
    if conflicts:
        raise Conflicts(conflicts)
    return _as_successor(result, profile.name)


def with_renames(before: Sequence[Profile], after: Sequence[Profile]) -> tuple[Profile, ...]:
    """A new list, with the former names that its sender, who may not know of them, has left out.

    If one name has gone and one has come with the very same way to run, that is a rename. If anything else
    differs it may be another agent, which must not get the old one's chats.
    """
    known, names = {each.name: each for each in before}, {each.name for each in after}
    gone = [each for each in before if each.name not in names]
    come = [each for each in after if each.name not in known]

    def with_past(profile: Profile) -> Profile:
        if (past := known.get(profile.name)) is None:
            earlier = [each for each in gone if _runs_alike(each, profile)]
            if len(earlier) != 1 or sum(_runs_alike(each, profile) for each in come) != 1:
                return profile
            past = earlier[0]
        former_names = tuple(dict.fromkeys((*past.former_names, *profile.former_names)))
        return _as_successor(replace(profile, former_names=former_names), past.name)

    return tuple(map(with_past, after))


def _runs_alike(one: Profile, other: Profile) -> bool:
    labels = ("name", "aliases", "former_names", "description", "icon_svg")
    return replace(one, **{field: getattr(other, field) for field in labels}) == other


def _as_successor(profile: Profile, old_name: str) -> Profile:
    if profile.name == old_name:
        return profile
    earlier = (name for name in profile.former_names if name != old_name)
    return replace(profile, former_names=(*earlier, old_name)[-MAX_FORMER_NAMES:])


def _fields(profile: Profile) -> dict[str, Any]:
    return msgspec.json.decode(msgspec.json.encode(profile), type=dict[str, Any])


def _shown_value(name: str, text: str) -> object:
    if text and (_SECRET_NAME.search(name.upper()) or _SECRET_VALUE.search(text)):
        return {"hidden": hashlib.sha256(f"{name}={text}".encode()).hexdigest()[:6]}
    return text


def _variables(saved: Mapping[str, str], old: object, new: object, conflicts: list[Conflict]) -> object:
    """`saved` with the changes from `old` to `new`. A value that is still hidden stays as it is."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        raise ProfileError("", "env", Rules.VARIABLES)
    variables: dict[str, object] = dict(saved)
    for name in old | new:
        if (name in old, old.get(name)) == (name in new, new.get(name)):
            continue
        wanted, now = new.get(name), _shown_value(name, saved[name]) if name in saved else None
        if isinstance(wanted, dict) and name in saved:
            continue
        if isinstance(wanted, dict) or (isinstance(wanted, str) and DOTS in wanted):
            raise ProfileError("", "env", Rules.HIDDEN_VALUE, name=name)
        if now != old.get(name) and saved.get(name) != wanted:
            conflicts.append(Conflict("env", now, name))
        elif name in new:
            variables[name] = wanted
        else:
            variables.pop(name, None)
    return variables
