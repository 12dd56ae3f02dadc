"""Reading and saving the JSON files that people also edit by hand: the config file and the profiles.

A save is atomic and keeps the keys that claw does not know. A file that cannot be read is never overwritten.
"""

import fcntl
import json
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from claw.config.errors import WordedConfigError, WordedError
from claw.core.width import ordinary_width
from claw.texts.config_files import ConfigFileTexts

FORMAT_VERSION = 1
MAX_BYTES = 1024 * 1024
LOCK_TIMEOUT = 30.0  # seconds to wait for another process's save, which takes milliseconds

# Saves run in worker threads, and some network file systems cannot lock a folder.
_editing = threading.Lock()


def read_config(path: Path) -> dict[str, object]:
    """The file's object, empty if there is no file. Raises `ConfigError`, which never quotes the file."""
    document = read_object(path, named_by="--config", example='{"lang": "en"}') or {}
    version = document.get("version", 1)
    if type(version) is not int or version < 1:
        raise WordedConfigError(ConfigFileTexts.BAD_VERSION, path=path, version=FORMAT_VERSION)
    if version > FORMAT_VERSION:
        raise WordedConfigError(ConfigFileTexts.TOO_NEW, path=path, found=version, version=FORMAT_VERSION)
    return document


def read_object(path: Path, *, named_by: str, example: str) -> dict[str, object] | None:
    """A JSON file's object, or None if it is missing or blank. `named_by` is the option for its path."""
    if not (text := _read_text(path, named_by)).strip():
        return None
    if not isinstance(document := _parse(path, text, named_by), dict):
        raise WordedConfigError(ConfigFileTexts.NO_OBJECT, path=path, example=example)
    return document


def edit_config(path: Path, edit: Callable[[dict[str, object]], dict[str, object]]) -> None:
    """Save what `edit` makes of the file's content. It waits for the disk. Raises `ClawError`."""
    with locked(path):
        save_config(path, edit(read_config(path)))


def save_config(path: Path, document: Mapping[str, object]) -> None:
    """Replace the file's content. Hold `locked` from the reading to here. Raises `ClawError`."""
    if len(data := json_bytes({**document, "version": FORMAT_VERSION})) > MAX_BYTES:
        raise WordedConfigError(ConfigFileTexts.WOULD_BE_TOO_LARGE, path=path)
    save_file(path, data)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other threads and processes from editing the file, or one save could undo another.

    The lock is on the file's folder, since each save replaces the file. Raises `ClawError`.
    """
    folder = Path(os.path.realpath(path)).parent
    with _editing:
        with _explaining_save(path):
            make_private_folder(folder)
            descriptor = os.open(folder, os.O_RDONLY)
        try:
            _wait_for_lock(descriptor, path)
            yield
        finally:
            os.close(descriptor)


def _wait_for_lock(descriptor: int, path: Path) -> None:
    deadline = time.monotonic() + LOCK_TIMEOUT
    while time.monotonic() < deadline:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.01)
        except OSError:  # this file system has no such locks
            return
        else:
            return
    raise WordedError(ConfigFileTexts.LOCKED, path=path)


def update_config(path: Path, changes: Mapping[str, object]) -> None:
    """Set some top-level keys, and keep the rest of the file. Raises `ClawError`."""
    edit_config(path, lambda document: with_keys(document, changes, folded))


def folded(text: str) -> str:
    """A name in the form that is compared: in lower case, without full-width forms or stray spaces."""
    return ordinary_width(text).strip().lower()


def normalized_key(key: str) -> str:
    """Like `folded`, and also the same for a key's camelCase and snake_case forms."""
    return folded(key).replace("_", "")


def with_keys(
    content: Mapping[str, object], changes: Mapping[str, object], normalize: Callable[[str], str]
) -> dict[str, object]:
    """A copy with some keys set. Each takes the place of any key that `normalize` finds equal to it."""
    respelled = {normalize(key): key for key in changes}
    return {respelled.get(normalize(key), key): value for key, value in content.items()} | dict(changes)


def with_keys_at(content: object, path: Sequence[str], changes: Mapping[str, object]) -> dict[str, object]:
    """A copy with some keys set in the object at `path`, which is made if it is missing."""
    outer = content if isinstance(content, dict) else {}
    if not path:
        return with_keys(outer, changes, normalized_key)
    key = next((key for key in outer if normalized_key(key) == normalized_key(path[0])), path[0])
    return outer | {key: with_keys_at(outer.get(key), path[1:], changes)}


def json_bytes(document: object) -> bytes:
    text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    return text.encode(errors="backslashreplace")  # a lone surrogate becomes its JSON escape


def save_file(path: Path, data: bytes) -> None:
    """Save a private file, through any symlink. Raises `ClawError`."""
    with _explaining_save(path):
        target = Path(os.path.realpath(path))  # replacing a symlink would cut it from its target
        make_private_folder(target.parent)
        replace_file(target, data)


@contextmanager
def _explaining_save(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WordedError(ConfigFileTexts.CANNOT_SAVE, path=path, cause=error.strerror) from error


def _read_text(path: Path, named_by: str) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise WordedConfigError(ConfigFileTexts.TOO_LARGE, path=path, named_by=named_by)
        return data.decode("utf-8-sig")
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise WordedConfigError(
            ConfigFileTexts.CANNOT_READ, path=path, cause=error.strerror, named_by=named_by
        ) from None
    except UnicodeDecodeError:
        raise WordedConfigError(ConfigFileTexts.NOT_UTF8, path=path) from None


def _parse(path: Path, text: str, named_by: str) -> object:
    try:
        return json.loads(text, object_pairs_hook=partial(_refuse_repeated_keys, path))
    except json.JSONDecodeError as error:
        raise WordedConfigError(
            ConfigFileTexts.NOT_JSON, path=path, line=error.lineno, column=error.colno, cause=error.msg
        ) from None
    except (RecursionError, ValueError):
        raise WordedConfigError(ConfigFileTexts.TOO_DEEP, path=path, named_by=named_by) from None


def _refuse_repeated_keys(path: Path, pairs: list[tuple[str, object]]) -> dict[str, object]:
    """JSON lets the last of two equal keys win, which would silently undo an edit made above it."""
    found: dict[str, object] = {}
    for key, value in pairs:
        if key in found and found[key] != value:
            raise WordedConfigError(ConfigFileTexts.KEY_TWICE, path=path, key=key)
        found[key] = value
    return found


def make_private_folder(folder: Path) -> None:
    """Make a folder and its missing parents, so that only their owner can open them."""
    for each in (*reversed(folder.parents), folder):  # `parents=True` would give the mode to the last alone
        each.mkdir(mode=0o700, exist_ok=True)


def replace_file(target: Path, data: bytes) -> None:
    """Write a file that only its owner can read. A crash leaves either the old file or the new one."""
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")  # mode 0600
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
