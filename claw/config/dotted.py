"""Settings by their dotted names, such as `projects.shop.check`: finding one, and editing it in the file.

Nothing here does I/O. An edit returns a copy, in which every other key keeps its place and its spelling.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches

from msgspec import Struct

from claw.config import keys, values
from claw.config.accounts import account_names, path_of
from claw.config.channels import ChannelFormat
from claw.config.file import folded, normalized_key
from claw.config.keys import ASSISTANT, PROJECTS, TRANSCRIPTION
from claw.config.reader import Key
from claw.config.settings import DEFAULT_PROJECT, WEB
from claw.core.errors import ConfigError

Document = Mapping[str, object]

_TOP_LEVEL = (*keys.TOP_LEVEL_KEYS, *keys.ACCOUNT_KEYS)
_SECRETS = ("token", "accountId", "credential", "machineCredential", "webToken", "apiKey")


class Setting(Struct, frozen=True):
    """A place in the config file: one key, or a whole object such as `assistant`."""

    section: tuple[str, ...]  # the names that lead to the object; none for the top level
    key: Key | None = None

    @property
    def path(self) -> tuple[str, ...]:
        return (*self.section, self.key.name) if self.key else self.section

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def is_secret(self) -> bool:
        return bool(self.key and (self.key.name in _SECRETS or self.key.field.startswith("credentials.")))

    def variable_in(self, environ: Mapping[str, str]) -> str | None:
        """The variable that is set, and so overrides the file."""
        variable = self.key and self.key.variable
        return variable if variable and values.is_set(environ.get(variable)) else None

    def holds(self, other: "Setting") -> bool:
        return tuple(map(folded, other.path[: len(self.path)])) == tuple(map(folded, self.path))

    def matches(self, typed: str) -> bool:
        """Whether a name in the object above means this setting."""
        return self.key.matches(typed) if self.key else folded(typed) == folded(self.path[-1])


def top_level(name: str) -> Setting:
    return Setting((), next(key for key in _TOP_LEVEL if key.name == name))


def of_project(project: str, name: str) -> Setting:
    """One of a project's keys. The default project, whose name is empty, has them at the top level."""
    if not project:
        return top_level("codexDir" if name == "folder" else name)
    return Setting((PROJECTS, project), next(key for key in keys.PROJECT_KEYS if key.name == name))


def of_account(account: str, name: str, kinds: Sequence[ChannelFormat]) -> Setting:
    """One of an account's keys. ClawMessenger has them at the top level."""
    section = path_of(account)
    return Setting(section, next(key for key in _keys_of(section, kinds) or () if key.name == name))


def all_settings(document: Document, kinds: Sequence[ChannelFormat]) -> Iterator[Setting]:
    """Every key that can be set, with those of the projects and the accounts that the file has."""
    projects = [(PROJECTS, name) for name in _object_at(document, (PROJECTS,))]
    accounts = map(path_of, (WEB, *account_names(document, kinds)))
    for section in ((), (ASSISTANT,), (TRANSCRIPTION,), *projects, *accounts):
        yield from (Setting(section, key) for key in _keys_of(section, kinds) or ())


def find_setting(typed: str, document: Document, kinds: Sequence[ChannelFormat]) -> Setting:
    """The setting that a dotted name means. Raises `ConfigError`, which suggests the nearest name.

    A value may be stuck to the name, or stand in its place, so the error repeats only what can be no secret.
    """
    if found := _setting_called(typed, document, kinds):
        return found
    for gap in re.finditer(r"[.:：。＝\s]", typed[:500]):
        if (found := _setting_called(typed[: gap.start()], document, kinds)) and found.key:
            raise ConfigError(f"{found.name} is the whole name. Give its value as the next word, or after =.")
    nearest = _nearest(typed, document, kinds)
    advice = f"Did you mean {nearest}?" if nearest else "`claw config get` lists them."
    may_be_secret = re.search(r"[\d:：\s]|[^.]{28}", typed := typed.strip())
    raise ConfigError(f"{'That' if may_be_secret else repr(typed)} is not a setting of claw's. {advice}")


def _setting_called(typed: str, document: Document, kinds: Sequence[ChannelFormat]) -> Setting | None:
    parts = _parts(typed, document)
    if parts and (inner := _keys_of(parts, kinds)) is not None:
        # As in channels.telegram.token, where the account's name is missing.
        skips_name = parts[0] == keys.CHANNELS and any(key.matches(parts[-1]) for key in inner)
        if not skips_name or is_in(document, Setting(parts)):
            return Setting(parts)
    section, last = parts[:-1], _plain(parts[-1]) if parts else ""
    if section == (PROJECTS, DEFAULT_PROJECT) and last in (_plain(key.name) for key in keys.PROJECT_KEYS):
        section, last = (), "codexdir" if last == "folder" else last
    for key in _keys_of(section, kinds) or ():
        if last in map(_plain, (key.name, *key.aliases)):
            return Setting(section, key)
    return None


def find_entry(typed: str, document: Document, kinds: Sequence[ChannelFormat]) -> Setting:
    """Like `find_setting`, but a key that the file has is found even if claw does not know it."""
    if (parts := _parts(typed, document)) and is_in(document, Setting(parts)):
        as_written = Setting(parts)
    else:
        return find_setting(typed, document, kinds)
    try:
        known = find_setting(typed, document, kinds)
    except ConfigError:
        return as_written
    return known if known.matches(parts[-1]) else as_written


def raw_value(document: Document, setting: Setting) -> object:
    """What the file holds there, or None."""
    entries = _object_at(document, setting.path[:-1]).items()
    return next((raw for name, raw in entries if setting.matches(name)), None)


def is_in(document: Document, setting: Setting) -> bool:
    return any(map(setting.matches, _object_at(document, setting.path[:-1])))


def with_value(document: Document, setting: Setting, value: object) -> dict[str, object]:
    """Set it, in place of each spelling of it. The objects that lead there are made if they are missing."""
    section, name = setting.path[:-1], setting.path[-1]
    old = _object_at(document, section)
    if [raw for typed, raw in old.items() if setting.matches(typed)] == [value]:
        return dict(document)
    new = {name if setting.matches(typed) else typed: raw for typed, raw in old.items()}
    return _with_object(document, section, new | {name: value})


def without(document: Document, setting: Setting) -> dict[str, object]:
    if not is_in(document, setting):
        return dict(document)
    section = setting.path[:-1]
    kept = {name: raw for name, raw in _object_at(document, section).items() if not setting.matches(name)}
    return _with_object(document, section, kept)


def _keys_of(section: Sequence[str], kinds: Sequence[ChannelFormat]) -> Sequence[Key] | None:
    """The keys of an object, or None if claw knows no object there."""
    by_name = {kind.name: kind for kind in kinds}
    match tuple(map(folded, section)):
        case ():
            return _TOP_LEVEL
        case (keys.ASSISTANT,):
            return keys.ASSISTANT_KEYS
        case (keys.TRANSCRIPTION,):
            return keys.TRANSCRIPTION_KEYS
        case (keys.PROJECTS, _):
            return keys.PROJECT_KEYS
        case (keys.PROJECTS,) | (keys.CHANNELS,):
            return ()
        case (keys.CHANNELS, kind) if kind == WEB or kind in by_name:
            return keys.ACCOUNT_KEYS if kind == WEB else ()
        case (keys.CHANNELS, kind, _) if kind in by_name:
            return (*by_name[kind].keys, *keys.ACCOUNT_KEYS)
    return None


def _parts(typed: str, document: Document) -> tuple[str, ...]:
    """The names in a dotted one. Only a project's keeps its letter case, and only it may have dots."""
    parts = [part.strip() for part in re.split("[.:。]", unicodedata.normalize("NFKC", typed))]
    if not all(parts):
        return ()
    if folded(parts[0]) != PROJECTS or len(parts) == 1:
        return tuple(map(folded, parts))
    whole = ".".join(parts[1:])
    if len(parts) == 2 or is_in(document, Setting((PROJECTS, whole))):
        return (PROJECTS, whole)
    return (PROJECTS, ".".join(parts[1:-1]), parts[-1])


def _nearest(typed: str, document: Document, kinds: Sequence[ChannelFormat]) -> str | None:
    names: dict[str, str] = {}
    settings = [(each, each.key) for each in all_settings(document, kinds) if each.key]
    for setting, key in settings:
        for spelling in filter(None, (key.name, key.variable, *key.misnomers)):
            names.setdefault(_plain(".".join((*setting.section, spelling))), setting.name)
    for setting, key in settings:  # for someone who left out the object that it is in
        names.setdefault(_plain(key.name), setting.name)
    return next((names[each] for each in get_close_matches(_plain(typed), names, n=1, cutoff=0.7)), None)


def _plain(name: str) -> str:
    return normalized_key(name).replace("-", "")


def _object_at(document: Document, section: Sequence[str]) -> Document:
    """Empty if it is missing. A project that is given as its folder alone is spelt out."""
    found: object = document
    for name in section:
        entries = found.items() if isinstance(found, Mapping) else ()
        found = next((raw for typed, raw in entries if folded(typed) == folded(name)), None)
    if isinstance(found, str) and len(section) == 2 and section[0] == PROJECTS:
        return {"folder": found}
    return found if isinstance(found, Mapping) else {}


def _with_object(document: Document, section: Sequence[str], content: Document) -> dict[str, object]:
    if not section:
        return dict(content)
    outer = _object_at(document, section[:-1])
    name = next((typed for typed in outer if folded(typed) == folded(section[-1])), section[-1])
    return _with_object(document, section[:-1], {**outer, name: dict(content)})
