"""Reading each field of a profile from JSON: its type, and the rules that it must keep."""

import codecs
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from claw.config.file import folded
from claw.config.reader import Key
from claw.config.values import MAX_PATTERNS, InvalidValue, Parser, host_patterns
from claw.texts.profiles import Rule, Rules

SessionMode = Literal["stateless", "history", "native"]
HistoryCount = Annotated[int, Meta(ge=1, le=50)]
Timeout = Annotated[int, Meta(gt=0, le=10**12)]
Grants = tuple[Literal["edit", "shell"], ...]

# The parsers are stricter than those of the config file, because CountBot reads the same file: a number or
# a switch in quotes is refused. Each returns None to leave the default.


class RuleBroken(Exception):
    """A value that a parser refuses."""

    def __init__(self, rule: Rule, **values: object) -> None:
        self.rule = rule
        self.values = values


def _strictly(json_type: object, rule: Rule, *, may_be_null: bool = True) -> Callable[[object], Any]:
    """A parser that takes one JSON type, and otherwise states the rule."""

    def parse(raw: object) -> Any:
        if raw is None and may_be_null:
            return None
        try:
            value = msgspec.convert(raw, json_type)
            msgspec.json.encode(value)  # a lone surrogate could not be saved again
        except msgspec.ValidationError:
            raise RuleBroken(rule) from None
        except UnicodeError:
            raise RuleBroken(Rules.HALF_CHARACTER) from None
        return value

    return parse


_any_text = _strictly(str, Rules.TEXT)
_texts = _strictly(tuple[str, ...], Rules.TEXTS)
_texts_by_name = _strictly(dict[str, str], Rules.VARIABLES)
_flag = _strictly(bool, Rules.FLAG, may_be_null=False)
_mode = _strictly(SessionMode, Rules.MODE)
_count = _strictly(HistoryCount, Rules.COUNT, may_be_null=False)
_timeout = _strictly(Timeout, Rules.TIMEOUT)
_numbers = _strictly(tuple[int, ...], Rules.NUMBERS, may_be_null=False)
_grants = _strictly(Grants, Rules.GRANTS, may_be_null=False)

# These cannot be decoded past a bad byte, or are escape syntaxes. Plain UTF-16 does not say its byte order.
_UNFIT_ENCODINGS = re.compile(r"utf-(7|16|32)|iso2022.*|hz|idna|punycode|.*unicode-escape")


def _refuse_nul(*texts: str) -> None:
    """No program can be started with a NUL in its arguments or environment."""
    if any("\0" in text for text in texts):
        raise RuleBroken(Rules.NUL)


def _text(raw: object) -> str | None:
    text: str | None = _any_text(raw)
    _refuse_nul(text or "")
    return text


def _trimmed(raw: object) -> str | None:
    return _text(raw.strip() if isinstance(raw, str) else raw) or None


def _keyword(raw: object) -> object:
    return (folded(raw) or None) if isinstance(raw, str) else raw


def _name(raw: object) -> str:
    if not ((name := _trimmed(raw)) and name.isprintable()):
        raise RuleBroken(Rules.NAME)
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
        raise RuleBroken(Rules.VARIABLE_NAME)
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
    raise RuleBroken(Rules.ENCODING)


def _state_dirs(raw: object) -> tuple[str, ...]:
    _refuse_nul(*(folders := _names(raw)))
    if not all(folder.startswith(("/", "~/")) for folder in folders):
        raise RuleBroken(Rules.STATE_DIRS)
    for folder in folders:  # they are writable at every level
        if ".." in Path(folder).parts or os.path.normpath(folder).rstrip("/") in ("", "~"):
            raise RuleBroken(Rules.WIDE_STATE_DIR, folder=folder)
    return folders


def _models(raw: object) -> tuple[str, ...]:
    if not all(name.isprintable() for name in _names(raw)):
        raise RuleBroken(Rules.MODELS)
    return _names(raw)


def _hosts(raw: object) -> tuple[str, ...]:
    try:
        return host_patterns(list(_names(raw)))
    except InvalidValue:
        raise RuleBroken(Rules.HOSTS, limit=MAX_PATTERNS) from None


def _key(name: str, parse: Parser) -> Key:
    return Key(name, name, parse, blank_is_unset=False)


PROFILE_KEYS = (
    _key("name", _name),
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
    _key("sandbox", _strictly(bool, Rules.FLAG)),
    _key("state_dirs", _state_dirs),
    _key("hosts", _hosts),
    _key("models", _models),
    _key("former_names", _names),
)


def value_of(key: Key, entry: Mapping[str, object]) -> object:
    """None leaves the default. Raises `RuleBroken`."""
    if not (spellings := key.entries_in(entry)):
        return None
    _, raw = spellings[0]
    if other := next((typed for typed, value in spellings[1:] if value != raw), None):
        raise RuleBroken(Rules.TWICE, other=other)
    return key.parse(raw)
