"""Profiles, which say how to run coding agents other than the main one, and the file that holds them.

The format is that of CountBot, another assistant program, so that a file from it works unchanged.
"""

import codecs
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from claw.config.file import FORMAT_VERSION, MAX_BYTES, folded, json_bytes, read_object, save_file
from claw.config.reader import Key, Section
from claw.config.values import InvalidValue, Parser, host_patterns
from claw.core.errors import ClawError, ConfigError
from claw.core.turns import ASSISTANT, BUILTIN

TYPES = ("cli", "codex", "claude", "acp")
RESERVED_NAMES = ("default", BUILTIN, ASSISTANT)
MAX_PROFILES = 200

SessionMode = Literal["stateless", "history", "native"]
HistoryCount = Annotated[int, Meta(ge=1, le=50)]
Timeout = Annotated[int, Meta(gt=0, le=10**12)]
Grants = tuple[Literal["edit", "shell"], ...]

# CountBot lacks these.
_OWN_FIELDS = ("delegate", "allow", "encoding", "sandbox", "state_dirs", "hosts", "models")


class Profile(Struct, frozen=True, kw_only=True):
    """How to run one coding agent. Each field has the name of its key in the file."""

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
    session_mode: SessionMode = "history"
    history_message_count: HistoryCount = 10
    timeout: Timeout | None = None  # seconds
    success_exit_codes: tuple[int, ...] = (0,)
    delegate: bool = True  # whether the main agent may hand it a task
    allow: Grants = ("edit",)  # what a live agent is granted without asking
    encoding: str = "utf-8"  # of a `cli` command's stdin, stdout and stderr
    # True always runs it in claw's sandbox, and False never. By default a `cli` profile runs outside it.
    sandbox: bool | None = None
    state_dirs: tuple[str, ...] = ()  # where it keeps its sign-in and threads, if claw does not know
    hosts: tuple[str, ...] = ()  # of its model's service, if claw cannot find them in its settings
    models: tuple[str, ...] = ()  # all that `/model` may choose, in place of the setting `models`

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

    def is_called(self, name: str) -> bool:
        """Whether this is its name or one of its aliases, in any letter case."""
        return folded(name) in map(folded, (self.name, *self.aliases))

    def as_json(self) -> dict[str, Any]:
        """CountBot's sixteen keys, and claw's own only where they differ from the default."""
        fields: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        for field in msgspec.structs.fields(self):
            if field.name in _OWN_FIELDS and getattr(self, field.name) == field.default:
                del fields[field.name]
        return fields


class ProfileError(ConfigError):
    """A wrong field. `profile` is a name, a position such as "#2", or empty for the file as a whole."""

    def __init__(self, profile: str, field: str, problem: str) -> None:
        super().__init__(f'Profile "{profile}": {field} {problem}.' if profile else f"{field} {problem}.")
        self.profile = profile
        self.field = field


class NoSuchProfile(ClawError):
    """A name that no profile has, or only a disabled one."""


# The parsers are stricter than those of the config file, because CountBot reads the same file: a number or
# a switch in quotes is refused. Each returns None to leave the default.


def _strictly(json_type: object, rule: str, *, may_be_null: bool = True) -> Callable[[object], Any]:
    """A parser that takes one JSON type, and otherwise states the rule."""

    def parse(raw: object) -> Any:
        if raw is None and may_be_null:
            return None
        try:
            value = msgspec.convert(raw, json_type)
            msgspec.json.encode(value)  # a lone surrogate could not be saved again
        except msgspec.ValidationError:
            raise InvalidValue(rule) from None
        except UnicodeError:
            raise InvalidValue("holds half of a character; type it again") from None
        return value

    return parse


_any_text = _strictly(str, "must be text in double quotes")
_texts = _strictly(tuple[str, ...], 'must be a list of texts, such as ["a", "b"]')
_texts_by_name = _strictly(dict[str, str], 'must be an object of texts, such as {"NAME": "value"}')
_flag = _strictly(bool, "must be true or false, without quotes", may_be_null=False)
_mode = _strictly(SessionMode, "must be stateless, history or native")
_count = _strictly(HistoryCount, "must be a whole number from 1 to 50, without quotes", may_be_null=False)
_timeout = _strictly(Timeout, "must be a whole number of seconds above 0, without quotes, or null")
_numbers = _strictly(tuple[int, ...], "must be a list of whole numbers, such as [0]", may_be_null=False)
_grants = _strictly(Grants, 'must be a list that holds "edit", "shell", both or neither', may_be_null=False)

# These cannot be decoded past a bad byte, or are escape syntaxes. Plain UTF-16 does not say its byte order.
_UNFIT_ENCODINGS = re.compile(r"utf-(7|16|32)|iso2022.*|hz|idna|punycode|.*unicode-escape")

_NAME_RULE = "must be given, as one line with no tab or invisible character"


def _refuse_nul(*texts: str) -> None:
    """No program can be started with a NUL in its arguments or environment."""
    if any("\0" in text for text in texts):
        raise InvalidValue("cannot hold a NUL character")


def _text(raw: object) -> str | None:
    text: str | None = _any_text(raw)
    _refuse_nul(text or "")
    return text


def _trimmed(raw: object) -> str | None:
    return _text(raw.strip() if isinstance(raw, str) else raw) or None


def _keyword(raw: object) -> object:
    return (folded(raw) or None) if isinstance(raw, str) else raw


def _name(raw: object) -> str | None:
    if (name := _trimmed(raw)) and not name.isprintable():
        raise InvalidValue(_NAME_RULE)
    return name


def _names(raw: object) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, _texts(raw) or ())))


def _arguments(raw: object) -> tuple[str, ...]:
    arguments: tuple[str, ...] = _texts(raw) or ()
    _refuse_nul(*arguments)
    return arguments


def _variables(raw: object) -> dict[str, str]:
    variables: dict[str, str] = _texts_by_name(raw) or {}
    if not all(re.fullmatch(r"[^=\0]+", name) for name in variables):
        raise InvalidValue("has a name that is empty or holds =")
    _refuse_nul(*variables.values())
    return variables


def _encoding(raw: object) -> str | None:
    if (name := _trimmed(raw)) is None:
        return None
    try:
        "".encode(name)  # this refuses a codec that is not for text, such as base64
        if not _UNFIT_ENCODINGS.fullmatch(codecs.lookup(name).name):
            return name
    except (LookupError, UnicodeError):
        pass
    raise InvalidValue('must name a text encoding, such as "utf-8", "gbk", "big5" or "utf-16-le"')


def _state_dirs(raw: object) -> tuple[str, ...]:
    _refuse_nul(*(folders := _names(raw)))
    if not all(folder.startswith(("/", "~/")) for folder in folders):
        raise InvalidValue('must list folders from / or ~, such as ["~/.mine"]')
    for folder in folders:  # they are writable at every level
        if ".." in Path(folder).parts or os.path.normpath(folder).rstrip("/") in ("", "~"):
            raise InvalidValue(
                f"cannot hold {folder}, which would open too much; name the agent's own folder"
            )
    return folders


def _models(raw: object) -> tuple[str, ...]:
    if not all(name.isprintable() for name in _names(raw)):
        raise InvalidValue("must list names with no line break, tab or invisible character")
    return _names(raw)


def _key(name: str, parse: Parser, if_missing: str = "") -> Key:
    return Key(name, name, parse, if_missing=if_missing, blank_is_unset=False)


PROFILE_KEYS = (
    _key("name", _name, if_missing=_NAME_RULE),
    _key("aliases", _names),
    _key("type", lambda raw: _text(_keyword(raw))),
    _key("icon_svg", _text),
    _key("enabled", _flag),
    _key("description", _text),
    _key("command", _trimmed),
    _key("args", _arguments),
    _key("working_dir", _trimmed),
    _key("stdin_template", lambda raw: _text(raw) if isinstance(raw, str) else None),
    _key("env", _variables),
    _key("inherit_env", _names),
    _key("session_mode", lambda raw: _mode(_keyword(raw))),
    _key("history_message_count", _count),
    _key("timeout", _timeout),
    _key("success_exit_codes", lambda raw: _numbers(raw) or None),
    _key("delegate", _flag),
    _key("allow", _grants),
    _key("encoding", _encoding),
    _key("sandbox", _strictly(bool, "must be true or false, without quotes")),
    _key("state_dirs", _state_dirs),
    _key("hosts", lambda raw: host_patterns(list(_names(raw)))),
    _key("models", _models),
)


def default_profiles() -> tuple[Profile, ...]:
    """What a new file holds: three well-known agents, all disabled."""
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
    """The profiles in a file's content. Raises `ProfileError`.

    Without `strict` it accepts what CountBot does: an empty command, and a disabled profile of unknown type.
    """
    if not isinstance(document, Mapping):
        raise ProfileError("", "profiles", 'must be in an object: {"version": 1, "profiles": [...]}')
    keys = {folded(key): value for key, value in document.items()}
    entries = keys.get("profiles", [] if keys.keys() <= {"version"} else None)
    if not isinstance(entries, list) or len(entries) > MAX_PROFILES:
        raise ProfileError("", "profiles", f"must be a list of at most {MAX_PROFILES} profiles")
    profiles = tuple(parse_profile(entry, position) for position, entry in enumerate(entries, 1))
    owners: dict[str, str] = {}
    for profile in profiles:
        if profile.type not in TYPES and (strict or profile.enabled):
            raise ProfileError(profile.name, "type", "must be cli, codex, claude or acp")
        if strict and not profile.command:
            raise ProfileError(profile.name, "command", "must name the program to run")
        for field, name in (("name", profile.name), *(("aliases", alias) for alias in profile.aliases)):
            if folded(name) in RESERVED_NAMES:
                raise ProfileError(profile.name, field, f'cannot be "{name}", which is reserved')
            if owner := owners.get(folded(name)):
                raise ProfileError(profile.name, field, f'repeats "{name}", which "{owner}" already has')
            owners[folded(name)] = profile.name
    return profiles


def parse_profile(entry: object, position: int = 1) -> Profile:
    """One profile on its own, whose command may be empty and whose type unknown. Raises `ProfileError`."""
    label = f"#{position}"
    if not isinstance(entry, Mapping):
        raise ProfileError(label, "profiles", 'must hold objects, such as {"name": "x", "command": "x"}')
    section = Section(entry)
    found = section.read(PROFILE_KEYS)
    for problem in section.problems:
        raise ProfileError(found.get("name", label), problem.key, problem.text)
    return Profile(**found)


def find_profile(profiles: Sequence[Profile], name: str, *, disabled_too: bool = False) -> Profile:
    """Like `named_profile`, but it raises `NoSuchProfile` with what to tell the user."""
    if (profile := named_profile(profiles, name)) is None:
        known = ", ".join(each.name for each in profiles) or "none"
        raise NoSuchProfile(f'There is no profile "{name.strip()}". The profiles are: {known}.')
    if not (profile.enabled or disabled_too):
        raise NoSuchProfile(
            f'The profile "{profile.name}" is disabled. Enable it with `claw agents enable {profile.name}`.'
        )
    return profile


def named_profile(profiles: Sequence[Profile], name: str) -> Profile | None:
    """The profile with this name or alias, even if it is disabled."""
    return next((each for each in profiles if each.is_called(name)), None)


def enabled_profile(profiles: Sequence[Profile], name: str) -> Profile | None:
    return named_profile([each for each in profiles if each.enabled], name)


class ProfileFile:
    """The profiles file, which is read again whenever it has changed. That costs one `stat` for each lookup.

    While the file is broken, its last good version stays in force. While it is missing, the defaults do.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamp: tuple[int, ...] | None = None  # identifies the version that was read last
        self._profiles: tuple[Profile, ...] = ()
        self._trouble: str | None = None

    @property
    def trouble(self) -> str | None:
        """What is wrong with the file now, in a sentence for the user."""
        self._refresh()
        return self._trouble

    def move_to(self, path: Path) -> None:
        """Use another file from now on."""
        if path != self.path:
            self.path, self._stamp = path, None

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
        self._stamp = None

    def _refresh(self) -> None:
        try:
            status = self.path.stat()
            stamp: tuple[int, ...] = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        except FileNotFoundError:
            stamp = ()
        except OSError as error:
            stamp = (error.errno or 0,)
        if stamp == self._stamp:
            return
        self._stamp = stamp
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
