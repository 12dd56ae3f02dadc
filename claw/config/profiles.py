"""Coding-agent profiles, in CountBot's format, and the file that holds them."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from claw.config.file import FORMAT_VERSION, MAX_BYTES, folded, json_bytes, read_object, save_file, spelling
from claw.core.errors import ClawError, ConfigError
from claw.core.turns import ASSISTANT, BUILTIN

TYPES = ("cli", "codex", "claude", "acp")
RESERVED = ("default", BUILTIN, ASSISTANT)
MAX_PROFILES = 200


class Profile(Struct, frozen=True, kw_only=True):
    name: str
    aliases: tuple[str, ...] = ()
    type: str = "cli"  # one of TYPES, if it is enabled
    icon_svg: str = ""
    enabled: bool = False
    description: str = ""
    command: str = ""
    args: tuple[str, ...] = ()
    working_dir: str = ""
    stdin_template: str | None = None
    env: dict[str, str] = {}
    inherit_env: tuple[str, ...] = ()
    session_mode: Literal["stateless", "history", "native"] = "history"
    history_message_count: Annotated[int, Meta(ge=1, le=50)] = 10
    timeout: Annotated[int, Meta(gt=0, le=10**12)] | None = None
    success_exit_codes: tuple[int, ...] = (0,)
    # The rest is claw's own.
    delegate: bool = True
    allow: tuple[Literal["edit", "shell"], ...] = ("edit",)  # what a live agent is granted without asking

    def __repr__(self) -> str:
        return f"Profile({self.name!r}, ...)"  # `env` may hold keys

    @property
    def resumes_natively(self) -> bool:
        """Whether a `cli` profile uses the tool's own sessions. Otherwise `native` means `history`."""
        names = (self.name.lower(), Path(self.command).name.lower())
        return self.type == "cli" and self.session_mode == "native" and "claude" in names

    @property
    def falls_back_to_history(self) -> bool:
        return self.type == "cli" and self.session_mode == "native" and not self.resumes_natively

    def as_json(self) -> dict[str, Any]:
        """CountBot's sixteen keys, and claw's own only where they differ from the default."""
        fields: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        for own in msgspec.structs.fields(self)[16:]:
            if getattr(self, own.name) == own.default:
                del fields[own.name]
        return fields


class ProfileError(ConfigError):
    """`profile` is a name, or a place such as "#2", or empty for the document as a whole."""

    def __init__(self, profile: str, field: str, problem: str) -> None:
        super().__init__(f'Profile "{profile}": {field} {problem}.' if profile else f"{field} {problem}.")
        self.profile = profile
        self.field = field


class NoSuchProfile(ClawError):
    def __init__(self, name: str, profiles: Sequence[Profile], *, disabled: bool) -> None:
        known = ", ".join(profile.name for profile in profiles) or "none"
        super().__init__(
            f'The profile "{name}" is disabled. Enable it with `claw agents enable {name}`.'
            if disabled
            else f'There is no profile "{name}". The profiles are: {known}.'
        )
        self.name = name
        self.disabled = disabled


_TEXTS = 'must be a list of texts, such as ["a", "b"]'
_FLAG = "must be true or false, without quotes"
_RULES = {
    "aliases": _TEXTS,
    "args": _TEXTS,
    "inherit_env": _TEXTS,
    "enabled": _FLAG,
    "delegate": _FLAG,
    "env": 'must be an object of texts, such as {"NAME": "value"}',
    "session_mode": "must be stateless, history or native",
    "history_message_count": "must be a whole number from 1 to 50, without quotes",
    "timeout": "must be a whole number of seconds above 0, without quotes, or null",
    "success_exit_codes": "must be a list of whole numbers, such as [0]",
    "allow": 'must be a list that holds "edit", "shell", both or neither',
}
_NEVER_NULL = ("enabled", "history_message_count", "success_exit_codes", "delegate", "allow")
_KEYWORDS = ("type", "session_mode")
_TRIMMED = ("name", "command", "working_dir", *_KEYWORDS)


def default_profiles() -> tuple[Profile, ...]:
    openai, anthropic = "OPENAI_API_KEY", "ANTHROPIC_API_KEY"

    def tool(name: str, alias: str, *keys: str, **fields: Any) -> Profile:
        return Profile(name=name, aliases=(alias,), command=name, inherit_env=keys, timeout=900, **fields)

    codex = ("exec", "--skip-git-repo-check", "--cd", "{working_dir}", "-")
    return (
        tool("claude", "claude-code", anthropic, args=("-p", "{prompt}"), session_mode="native"),
        tool("codex", "openai-codex", openai, args=codex, stdin_template="{prompt}"),
        tool("opencode", "open-code", openai, anthropic, args=("run", "{prompt}")),
    )


def parse_profiles(document: object, *, strict: bool = True) -> tuple[Profile, ...]:
    """Raises `ProfileError`. Without `strict`, it also takes the unusable profiles that CountBot loads."""
    if not isinstance(document, Mapping):
        raise ProfileError("", "profiles", 'must be in an object: {"version": 1, "profiles": [...]}')
    keys = {folded(key): value for key, value in document.items()}
    entries = keys.get("profiles", [] if keys.keys() <= {"version"} else None)
    if not isinstance(entries, list) or len(entries) > MAX_PROFILES:
        raise ProfileError("", "profiles", f"must be a list of at most {MAX_PROFILES} profiles")
    profiles = tuple(parse_profile(entry, place) for place, entry in enumerate(entries, 1))
    owners: dict[str, str] = {}
    for profile in profiles:
        if profile.type not in TYPES and (strict or profile.enabled):
            raise ProfileError(profile.name, "type", "must be cli, codex, claude or acp")
        if strict and not profile.command:
            raise ProfileError(profile.name, "command", "must name the program to run")
        for field, name in (("name", profile.name), *(("aliases", alias) for alias in profile.aliases)):
            if folded(name) in RESERVED:
                raise ProfileError(profile.name, field, f'cannot be "{name}", which is reserved')
            if owner := owners.get(folded(name)):
                raise ProfileError(profile.name, field, f'repeats "{name}", which "{owner}" already has')
            owners[folded(name)] = profile.name
    return profiles


def parse_profile(entry: object, place: int = 1) -> Profile:
    """One profile on its own, whose command may be empty and whose type unknown. Raises `ProfileError`."""
    label = f"#{place}"
    if not isinstance(entry, Mapping):
        raise ProfileError(label, "profiles", 'must hold objects, such as {"name": "x", "command": "x"}')
    found: dict[str, Any] = {}
    for field in msgspec.structs.fields(Profile):
        given = [value for key, value in entry.items() if spelling(key) == spelling(field.name)]
        try:
            if any(other != given[0] for other in given[1:]):
                raise ValueError("is given twice, with different values; keep one")
            if given and (value := _value(field.name, field.type, given[0])) is not None:
                found[field.name] = value
            if not found.get("name", "").isprintable() or "name" not in found:
                raise ValueError("must be given, as one line with no tab or invisible character")
        except ValueError as error:
            raise ProfileError(label, field.name, str(error)) from None
        label = found["name"]
    return Profile(**found)


def _value(field: str, kind: object, raw: object) -> object:
    """The clean value, or None for the default. Raises `ValueError`."""
    if field in _TRIMMED and isinstance(raw, str):
        raw = (folded(raw) if field in _KEYWORDS else raw.strip()) or None
    if (raw is None and field not in _NEVER_NULL) or (field == "stdin_template" and not isinstance(raw, str)):
        return None
    try:
        value: Any = msgspec.convert(raw, kind)
        msgspec.json.encode(value)
    except msgspec.ValidationError:
        raise ValueError(_RULES.get(field, "must be text in double quotes")) from None
    except UnicodeError:
        raise ValueError("holds half of a character; type it again") from None
    if field in ("aliases", "inherit_env"):
        value = tuple(filter(None, map(str.strip, value)))
    if field == "env" and not all(re.fullmatch(r"[^=\0]+", name) for name in value):
        raise ValueError("has a name that is empty or holds =")
    texts = value.values() if field == "env" else value if field == "args" else [value]
    if any(isinstance(text, str) and "\0" in text for text in texts):
        raise ValueError("cannot hold a NUL character")
    return None if field == "success_exit_codes" and not value else value


def find_profile(profiles: Sequence[Profile], name: str, *, disabled_too: bool = False) -> Profile:
    """By name or alias, in any letter case. Raises `NoSuchProfile`."""
    for profile in profiles:
        if folded(name) in map(folded, (profile.name, *profile.aliases)):
            if profile.enabled or disabled_too:
                return profile
            raise NoSuchProfile(profile.name, profiles, disabled=True)
    raise NoSuchProfile(name.strip(), profiles, disabled=False)


def enabled_profile(profiles: Sequence[Profile], name: str) -> Profile | None:
    try:
        return find_profile(profiles, name)
    except NoSuchProfile:
        return None


class ProfileFile:
    """Every lookup costs one `stat`. While the file is broken, its last good version stays in force."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._seen: tuple[int, ...] | None = None
        self._profiles: tuple[Profile, ...] = ()
        self._trouble: str | None = None

    @property
    def trouble(self) -> str | None:
        self._refresh()
        return self._trouble

    def all(self) -> tuple[Profile, ...]:
        self._refresh()
        return self._profiles

    def enabled(self) -> tuple[Profile, ...]:
        return tuple(profile for profile in self.all() if profile.enabled)

    def create(self) -> None:
        """Write the defaults, if there is no file. Raises `ClawError`."""
        if not os.path.exists(self.path):  # noqa: PTH110 (`Path.exists` raises in a closed folder)
            self.save(default_profiles())

    def save(self, profiles: Sequence[Profile]) -> None:
        """Replace the file in one step. Raises `ProfileError`, or `ClawError` if it cannot be written."""
        document = {"version": FORMAT_VERSION, "profiles": [profile.as_json() for profile in profiles]}
        parse_profiles(document, strict=False)
        if len(data := json_bytes(document)) > MAX_BYTES:
            raise ProfileError("", "profiles", "take up over 1 MiB; shorten the longest icon_svg")
        save_file(self.path, data)
        self._seen = None

    def _refresh(self) -> None:
        try:
            status = self.path.stat()
            stamp: tuple[int, ...] = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        except FileNotFoundError:
            stamp = ()
        except OSError as error:
            stamp = (error.errno or 0,)
        if stamp == self._seen:
            return
        self._seen = stamp
        try:
            self._profiles, self._trouble = self._read() if stamp else default_profiles(), None
        except ProfileError as error:
            self._trouble = f"{self.path}: {error}"
        except ConfigError as error:
            self._trouble = str(error)

    def _read(self) -> tuple[Profile, ...]:
        document = read_object(self.path, named_by="profilesFile", example='{"profiles": []}')
        if document is None:  # as an editor leaves it for a moment while saving
            raise ConfigError(f"{self.path} is empty. Fill it in, or delete it to get the defaults.")
        return parse_profiles(document, strict=False)
