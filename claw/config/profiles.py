"""Profiles, which say how to run coding agents other than the main one, and the file that holds them.

The format is that of CountBot, another assistant program, so that a file from it works unchanged.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from claw.config.errors import WordedConfigError, WordedError, reason_of
from claw.config.file import FORMAT_VERSION, MAX_BYTES, folded, json_bytes, locked, read_object, save_file
from claw.config.profile_fields import (
    PROFILE_KEYS,
    Grants,
    HistoryCount,
    RuleBroken,
    SessionMode,
    Timeout,
    value_of,
)
from claw.core.errors import ClawError, ConfigError
from claw.core.turns import ASSISTANT, BUILTIN
from claw.texts.phrase import Language
from claw.texts.profiles import ProfileTexts, Rule, Rules

TYPES = ("cli", "codex", "claude", "acp")
RESERVED_NAMES = ("default", BUILTIN, ASSISTANT)
MAX_PROFILES = 200
_STOCK_NAMES = ("claude", "codex", "opencode")

# CountBot lacks these.
_OWN_FIELDS = ("delegate", "allow", "encoding", "sandbox", "state_dirs", "hosts", "models", "former_names")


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
    former_names: tuple[str, ...] = ()  # oldest first; `claw.chat.renames` says what they are for

    def __repr__(self) -> str:
        return f"Profile({self.name!r}, ...)"  # `env` may hold keys

    @property
    def resumes_natively(self) -> bool:
        """Whether a `cli` profile uses the tool's own sessions. Otherwise `native` means `history`."""
        names = map(str.lower, (self.name, *self._fitting_former_names, Path(self.command).name))
        return self.type == "cli" and self.session_mode == "native" and "claude" in names

    @property
    def falls_back_to_history(self) -> bool:
        return self.type == "cli" and self.session_mode == "native" and not self.resumes_natively

    @property
    def _fitting_former_names(self) -> list[str]:
        """A stock profile that was made into another agent no longer stands for the stock one."""
        runs = f"{self.type} {Path(self.command).name}".lower()
        return [name for name in self.former_names if name not in _STOCK_NAMES or name in runs]

    def is_called(self, name: str) -> bool:
        """Whether this is its name, an alias or a former name, in any letter case."""
        return folded(name) in map(folded, (self.name, *self.aliases, *self.former_names))

    def is_meant_by(self, typed: str) -> bool:
        """Like `is_called`, for a name in a message and not in a setting."""
        return folded(typed) in map(folded, (self.name, *self.aliases, *self._fitting_former_names))

    def as_json(self) -> dict[str, Any]:
        """CountBot's sixteen keys, and claw's own only where they differ from the default."""
        fields: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        for field in msgspec.structs.fields(self):
            if field.name in _OWN_FIELDS and getattr(self, field.name) == field.default:
                del fields[field.name]
        return fields


class ProfileError(ConfigError):
    """A wrong field. `profile` is a name, a position such as "#2", or empty for the file as a whole."""

    def __init__(self, profile: str, field: str, rule: Rule, **values: object) -> None:
        self.profile = profile
        self.field = field
        self._rule = rule
        self._values = values
        super().__init__(self.for_file("en"))

    def for_file(self, language: Language) -> str:
        """The mistake, for someone who writes the JSON."""
        rule = self._rule.in_file.text(language, **self._values)
        problem = ProfileTexts.FIELD.text(language, field=self.field, rule=rule)
        in_profile = ProfileTexts.IN_PROFILE.text(language, profile=self.profile, problem=problem)
        return in_profile if self.profile else problem

    def for_form(self, language: Language) -> str:
        """The mistake, for someone who sees the field in a form."""
        return self._rule.for_form(language, self.field, **self._values)


class ChangedMeanwhile(WordedError):
    """The file is no longer the one that a change was made from."""


class NoSuchProfile(ClawError):
    """A name that no profile has, or only a disabled one."""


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
        raise ProfileError("", "profiles", Rules.DOCUMENT)
    keys = {folded(key): value for key, value in document.items()}
    entries = keys.get("profiles", [] if keys.keys() <= {"version"} else None)
    if not isinstance(entries, list) or len(entries) > MAX_PROFILES:
        raise ProfileError("", "profiles", Rules.LIST, limit=MAX_PROFILES)
    profiles = tuple(parse_profile(entry, position) for position, entry in enumerate(entries, 1))
    for profile in profiles:
        check_usable(profile, strict=strict)
    check_names(profiles)
    return without_taken_names(profiles)


def parse_profile(entry: object, position: int = 1) -> Profile:
    """One profile on its own, whose command may be empty and whose type unknown. Raises `ProfileError`."""
    label = f"#{position}"
    if not isinstance(entry, Mapping):
        raise ProfileError(label, "profiles", Rules.OBJECTS)
    found: dict[str, Any] = {}
    for key in PROFILE_KEYS:
        try:
            if (value := value_of(key, entry)) is not None:
                found[key.name] = value
        except RuleBroken as broken:
            raise ProfileError(found.get("name", label), key.name, broken.rule, **broken.values) from None
        if "name" not in found:  # the first key
            raise ProfileError(label, "name", Rules.NAME)
    return Profile(**found)


def check_usable(profile: Profile, *, strict: bool = True) -> None:
    """Raises `ProfileError` for a wrong type or no command. `strict` is as for `parse_profiles`."""
    if profile.type not in TYPES and (strict or profile.enabled):
        raise ProfileError(profile.name, "type", Rules.TYPE)
    if strict and not profile.command:
        raise ProfileError(profile.name, "command", Rules.COMMAND)


def check_names(profiles: Sequence[Profile]) -> None:
    """Raises `ProfileError` for a name that is reserved or taken. Of two profiles, it blames the later."""
    owners: dict[str, str] = {}
    for profile in profiles:
        for field, name in (("name", profile.name), *(("aliases", alias) for alias in profile.aliases)):
            if folded(name) in RESERVED_NAMES:
                raise ProfileError(profile.name, field, Rules.RESERVED, name=name)
            if owner := owners.get(folded(name)):
                raise ProfileError(profile.name, field, Rules.REPEATS, name=name, owner=owner)
            owners[folded(name)] = profile.name


def without_taken_names(profiles: Sequence[Profile]) -> tuple[Profile, ...]:
    """The profiles, each with only those former names that are not reserved and that no other goes by."""
    owners = dict.fromkeys(RESERVED_NAMES, "")
    owners |= {folded(name): each.name for each in profiles for name in (each.name, *each.aliases)}

    def is_free(name: str, profile: Profile) -> bool:
        return name != profile.name and owners.setdefault(folded(name), profile.name) == profile.name

    return tuple(
        replace(each, former_names=tuple(name for name in each.former_names if is_free(name, each)))
        for each in profiles
    )


def find_profile(profiles: Sequence[Profile], name: str, *, disabled_too: bool = False) -> Profile:
    """Like `profile_called`, but it raises `NoSuchProfile` with what to tell the user."""
    if (profile := profile_called(profiles, name)) is None:
        known = ", ".join(each.name for each in profiles) or "none"
        raise NoSuchProfile(f'There is no profile "{name.strip()}". The profiles are: {known}.')
    if not (profile.enabled or disabled_too):
        raise NoSuchProfile(
            f'The profile "{profile.name}" is disabled. Enable it with `claw agents enable {profile.name}`.'
        )
    return profile


def named_profile(profiles: Sequence[Profile], name: str) -> Profile | None:
    """The profile that someone means by this name in a message, even if it is disabled."""
    return next((each for each in profiles if each.is_meant_by(name)), None)


def profile_called(profiles: Sequence[Profile], name: str) -> Profile | None:
    """The profile with this name, alias or former name, even if it is disabled."""
    return next((each for each in profiles if each.is_called(name)), None)


def enabled_profile(profiles: Sequence[Profile], name: str) -> Profile | None:
    return profile_called([each for each in profiles if each.enabled], name)


class ProfileFile:
    """The profiles file, which is read again whenever it has changed. That costs one `stat` for each lookup.

    While the file is broken, its last good version stays in force. While it is missing, the defaults do.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamp: tuple[int, ...] | None = None  # identifies the version that was read last
        self._profiles: tuple[Profile, ...] = ()
        self._error: ConfigError | None = None
        self._has_good_version = False

    @property
    def trouble(self) -> str | None:
        """What is wrong with the file now, in a sentence for the user."""
        return self.trouble_in("en")

    def trouble_in(self, language: Language) -> str | None:
        self._refresh()
        if isinstance(self._error, ProfileError):
            return f"{self.path}: {self._error.for_file(language)}"
        return reason_of(self._error, language) if self._error else None

    @property
    def has_good_version(self) -> bool:
        """False if the file has been broken ever since claw started. No profile can be used then."""
        self._refresh()
        return self._has_good_version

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

    def save(self, profiles: Sequence[Profile], *, replacing: Sequence[Profile] | None = None) -> None:
        """Replace the file in one step. Raises `ProfileError`, or `ClawError` if it cannot be written.

        Given `replacing`, it raises `ChangedMeanwhile` unless the file still holds exactly those.
        """
        entries = [profile.as_json() for profile in without_taken_names(profiles)]
        parse_profiles(document := {"version": FORMAT_VERSION, "profiles": entries}, strict=False)
        if len(data := json_bytes(document)) > MAX_BYTES:
            raise ProfileError("", "profiles", Rules.SIZE)
        with locked(self.path):
            on_disk = ProfileFile(self.path)  # not `self`, since this may run in a thread
            if replacing is not None and (on_disk.trouble or on_disk.all() != tuple(replacing)):
                raise ChangedMeanwhile(ProfileTexts.CHANGED_MEANWHILE, path=self.path)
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
            self._profiles, self._error = self._read() if stamp else default_profiles(), None
            self._has_good_version = True
        except ConfigError as error:
            self._error = error

    def _read(self) -> tuple[Profile, ...]:
        document = read_object(self.path, named_by="profilesFile", example='{"profiles": []}')
        if document is None:  # as an editor leaves it for a moment while saving
            raise WordedConfigError(ProfileTexts.FILE_EMPTY, path=self.path)
        return parse_profiles(document, strict=False)
