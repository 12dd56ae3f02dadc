"""From the words that someone types for a setting, to the JSON value that goes into the config file."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from claw.config import values
from claw.config.dotted import Setting
from claw.config.reader import Key
from claw.core.errors import ConfigError

_COMMAS = "[,，、]"


def value_from_words(setting: Setting, words: Sequence[str]) -> object:
    """A list takes an item from each word, and cuts at commas. Other keys take the words as one text."""
    assert setting.key
    line = " ".join(words).strip()
    if not line:
        raise ConfigError(f"{setting.name} needs a value. For its default: claw config unset {setting.name}")
    if not _takes_list(setting.key):
        is_object = setting.key.field.endswith("credential")
        return value_from_json(setting, json_in(line) if is_object else line)
    if isinstance(listed := json_in(line), list):
        return value_from_json(setting, listed)
    if line.startswith("[") and "]" not in line:
        raise ConfigError(f"The list for {setting.name} lacks its ]. Nothing was saved.")
    if line.startswith("[") and line.endswith("]"):  # with other quotes than JSON's, or the shell took them
        words = [item.strip(" '\"“”") for item in re.split(_COMMAS, line[1:-1])]
    return value_from_json(setting, [item for word in words for item in _items_in(setting.key, word)])


def value_from_json(setting: Setting, raw: object) -> object:
    """The value in its clean form. Raises `ConfigError` if the key does not take it."""
    assert setting.key
    parse = setting.key.parse
    try:
        if parse in (values.folder, values.file):
            raw = _anchored(raw)
        elif parse is values.folders:
            raw = [_anchored(each) for each in (raw if isinstance(raw, list) else [raw])]
        else:
            clean = msgspec.json.decode(msgspec.json.encode(parse(raw), enc_hook=str))
            return int(clean) if isinstance(clean, float) and clean.is_integer() else clean
        parse(raw)
    except values.InvalidValue as error:
        raise ConfigError(f"{setting.name} {error}. Nothing was saved.") from None
    return raw


def json_in(text: str) -> Any:
    """None if the text is not JSON."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None


def _takes_list(key: Key) -> bool:
    return values.parses_as(key.parse, [], ())


def _items_in(key: Key, word: str) -> list[str]:
    if key.parse is not values.folders:
        return re.split(_COMMAS, word)
    is_one_folder = os.path.isdir(os.path.expanduser(word))  # noqa: PTH111, PTH112 (these never raise)
    return [word] if is_one_folder else [each for each in re.split(f"{_COMMAS}|:", word) if each.strip()]


def _anchored(raw: object) -> str:
    """A path that means the same wherever claw runs. A `~` stays, as people write it in the file."""
    typed = re.sub("^～", "~", values.text(raw))
    try:
        return typed if typed.startswith(("/", "~")) else os.path.normpath(Path.cwd() / typed)
    except OSError:
        raise values.InvalidValue("is relative to the current folder, which is gone") from None
