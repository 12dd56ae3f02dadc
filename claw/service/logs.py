"""The log's sinks: JSON lines in a rotating file, and readable lines on the terminal.

No sink sees a raw record. `_line` builds each line from what `claw.core.log` allows, and drops the rest.
"""

import copy
import logging
import os
import re
import stat
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from claw.config.file import make_private_folder
from claw.core.errors import ClawError
from claw.core.log import NAME_FIELDS, Public, log
from claw.service.logfile import ID, readable, rotated_files

if TYPE_CHECKING:
    from loguru import Message, Record

FORMAT_VERSION = 1
MAX_FILE_BYTES = 5 * 1024 * 1024
OLD_FILES_KEPT = 3
MAX_TEXT = 500  # characters of a phrase or a `Public` field
MAX_ERRORS = 16  # of one exception's causes and members
MAX_FRAMES = 12  # the innermost of each traceback
REDACTED = "[redacted]"

_LEVELS = {"debug": "DEBUG", "info": "INFO", "warn": "WARNING", "error": "ERROR"}
_level_setters: list[Callable[[str], None]] = []  # of the open log, which is one for the whole process
_SHAPES = {
    "account": re.compile(rf"{ID.pattern}|[a-z]+:[\w-]{{1,32}}"),
    "msg": re.compile(rf"{ID.pattern}|[A-Za-z0-9+/]{{8,62}}={{0,2}}"),  # DingTalk's are base64
}
_URL = re.compile(r"://|\bwww\.|\w\.[a-z]{2,}(:\d+)?[/?]\S", re.IGNORECASE)


def set_log_level(level: str) -> None:
    for set_level in _level_setters:
        set_level(level)


@contextmanager
def open_logs(path: Path, level: str, *, terminal: bool) -> Iterator[None]:
    """Send all that the process logs to `path`, and to stderr if `terminal`. A failed write is skipped.

    An unexpected exception that leaves the block is logged, and becomes a `ClawError` without its text.
    """
    log.remove()  # loguru's own sink prints exception texts and variables
    with ExitStack() as stack:
        append = stack.enter_context(_open_file(path))

        def write(message: "Message") -> None:
            line = _line(message.record)
            with suppress(OSError, ValueError):
                append(msgspec.json.encode(line).decode() + "\n")
            if terminal:
                with suppress(OSError, ValueError):
                    sys.stderr.write(readable(line) + "\n")

        # With `catch`, loguru would print the raw record when a write fails.
        def add_sink(level: str) -> None:
            log.remove()
            log.add(write, level=_LEVELS[level], format="", backtrace=False, diagnose=False, catch=False)

        add_sink(level)
        _level_setters.append(add_sink)
        stack.callback(_level_setters.remove, add_sink)
        stack.callback(log.remove)
        stack.enter_context(_stdlib_routed())
        stack.enter_context(_uncaught_routed())
        try:
            yield
        except ClawError:
            raise
        except Exception as error:
            # Left to Python, its text would be printed once the hooks are gone.
            log.opt(exception=error).critical("claw crashed")
            raise ClawError(
                f"claw stopped on a bug. Please report it with the last line of {path}."
            ) from error


def _line(record: "Record") -> dict[str, Any]:
    severity = record["level"].no
    line = {
        "version": FORMAT_VERSION,
        "time": record["time"].isoformat(timespec="milliseconds"),
        "level": ("debug", "debug", "info", "warn", "error")[min(severity // 10, 4)],
        "event": _public(record["message"]),
        "fields": {name: _field(name, value) for name, value in record["extra"].items()},
    }
    if record["exception"] and record["exception"].value is not None:
        line["errors"] = _errors(record["exception"].value)
    return line


def _field(name: str, value: object) -> object:
    """The value if it cannot carry anyone's words, and otherwise `REDACTED`."""
    if value is None or type(value) in (bool, int, float):
        return value
    if isinstance(value, int):  # an IntEnum
        return int(value)
    if isinstance(value, Public):
        return _public(value)
    if isinstance(value, str) and name in NAME_FIELDS and _SHAPES.get(name, ID).fullmatch(value):
        return _public(value)
    return REDACTED


def _public(text: str) -> str:
    text = text[:MAX_TEXT].encode(errors="replace").decode()
    return REDACTED if _URL.search(text) else text


def _errors(first: BaseException) -> list[dict[str, object]]:
    """The types and places of an exception, its causes and its members, depth first."""
    described: dict[int, dict[str, object]] = {}
    pending = [("raised", first)]
    while pending and len(described) < MAX_ERRORS:
        role, error = pending.pop()
        if id(error) in described:
            continue
        described[id(error)] = {"role": role, "type": type(error).__name__, "at": _places(error)}
        if error.__cause__ is not None:
            pending.append(("cause", error.__cause__))
        elif error.__context__ is not None and not error.__suppress_context__:
            pending.append(("context", error.__context__))
        if isinstance(error, BaseExceptionGroup):
            pending += (("member", member) for member in reversed(error.exceptions))
    return list(described.values())


def _places(error: BaseException) -> list[str]:
    return [
        f"{frame.f_globals.get('__name__')}:{number} in {frame.f_code.co_name}"
        for frame, number in list(traceback.walk_tb(error.__traceback__))[-MAX_FRAMES:]
    ]


@contextmanager
def _open_file(path: Path) -> Iterator[Callable[[str], None]]:
    """A logger of its own rotates the file, so that it sees clean lines only and its errors come to us."""

    def prune(_: list[str]) -> None:  # loguru's own choice would take in the logs of other configs
        for file in rotated_files(path)[:-OLD_FILES_KEPT]:
            file.unlink()

    writer = copy.deepcopy(log)
    try:
        make_private_folder(path.parent)
        writer.add(
            str(path).replace("{", "{{").replace("}", "}}"),  # loguru reads a path as a template
            rotation=MAX_FILE_BYTES,
            retention=prune,
            watch=True,
            opener=_open_private,
            catch=False,
        )
    except OSError as error:
        raise ClawError(f"Cannot open the log {path}: {error.strerror}. Fix that, or use --config.") from None
    try:
        yield writer.opt(raw=True).info
    finally:
        with suppress(OSError):
            writer.remove()


def _open_private(name: str, flags: int) -> int:
    descriptor = os.open(name, flags, 0o600)
    with suppress(OSError):  # some file systems have no modes
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.fchmod(descriptor, 0o600)
    return descriptor


class _LibraryHandler(logging.Handler):
    """A handler for libraries' log records. It keeps where one logged, and nothing of what it said."""

    def emit(self, record: logging.LogRecord) -> None:
        level = "ERROR" if record.levelno >= logging.ERROR else "WARNING"
        place = Public(f"{record.name}:{record.lineno}")
        log.opt(exception=record.exc_info).log(level, "a library logged", place=place)


@contextmanager
def _stdlib_routed() -> Iterator[None]:
    """Log Python's warnings and libraries' own logs, from a warning up: lesser lines need their text."""

    def show(message: object, category: type[Warning], filename: str, lineno: int, *_: object) -> None:
        place = Public(f"{Path(filename).name}:{lineno}")
        log.warning("python warned", category=Public(category.__name__), place=place)

    handlers, logging.root.handlers = logging.root.handlers, [_LibraryHandler(logging.WARNING)]
    try:
        with warnings.catch_warnings():
            warnings.showwarning = show  # type: ignore[assignment]
            yield
    finally:
        logging.root.handlers = handlers


@contextmanager
def _uncaught_routed() -> Iterator[None]:
    """Log the exceptions that Python would print with their text."""

    def report(error: BaseException | None) -> None:
        with suppress(RuntimeError):  # loguru refuses a finalizer that runs in the middle of a log call
            log.opt(exception=error).error("uncaught exception")

    hooks = sys.excepthook, sys.unraisablehook, threading.excepthook
    sys.excepthook = lambda _type, error, _traceback: report(error)
    sys.unraisablehook = lambda details: report(details.exc_value)
    threading.excepthook = lambda details: report(details.exc_value)
    try:
        yield
    finally:
        sys.excepthook, sys.unraisablehook, threading.excepthook = hooks
