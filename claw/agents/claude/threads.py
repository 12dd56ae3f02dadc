"""The threads that Claude Code has saved, whichever program began them. Its protocol cannot list them.

Each is a file of JSON lines, `projects/FOLDER/ID.jsonl`. A turn can write there, so no file is trusted to be
small or well formed. The functions that take `home`, Claude Code's own folder, read the disk.
"""

import itertools
import os
import re
import unicodedata
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct

from claw.agents.claude.wire import ModelMessage
from claw.agents.jsonlines import UNREADABLE
from claw.agents.labels import own_words
from claw.core.turns import THREAD_UUID, ThreadFacts
from claw.system.sandbox.disk import open_regular, real

ENOUGH = 50  # threads; more than a chat lists, so that one that was listed a while ago is still found
MAX_READ = 500  # files that are opened for one list
MAX_ENTRIES = 20_000  # of one folder
HEAD, TAIL = 2**20, 2**18  # bytes that are read at either end of a file
MAX_TITLE = 500  # characters
MAX_FOLDER_NAME = 200  # characters; Claude Code cuts a longer name, and adds a hash

_UNLISTED = "d15c0000"  # how the id of a discussion's thread begins, since Claude Code has no such mark
_COMMAND = re.compile(r"<command-name>([^<]*)</command-name>(?:\s*<command-args>([^<]*))?")
_NOT_TYPED = re.compile(r"<[a-z]+[-_][a-z_-]+>|\[Request interrupted")  # what Claude Code adds as the user


class _Record(Struct, frozen=True, rename="camel"):
    """One line of a thread's file."""

    type: str = ""
    cwd: str = ""
    timestamp: object = None
    is_sidechain: bool = False  # a sub-agent's
    is_meta: bool = False
    is_compact_summary: bool = False
    message: ModelMessage = ModelMessage()
    custom_title: str = ""
    ai_title: str = ""
    summary: str = ""
    last_prompt: str = ""


def new_thread_id(*, unlisted: bool = False) -> str:
    name = str(uuid.uuid4())
    return _UNLISTED + name[len(_UNLISTED) :] if unlisted else name


def is_thread_id(text: str) -> bool:
    return bool(THREAD_UUID.fullmatch(text))


def threads_in(home: Path, folder: Path) -> list[ThreadFacts]:
    """Those of one folder, last used first. Folders whose names differ only in Chinese share their files."""
    wanted = real(folder)
    files = [
        (_changed_at(file), file)
        for place in _places_for(_projects(home), str(wanted))
        for file in _entries(place)
        if file.suffix == ".jsonl" and is_thread_id(file.stem) and not file.stem.startswith(_UNLISTED)
    ]
    newest: list[ThreadFacts] = []
    for changed_at, file in sorted(files, reverse=True)[:MAX_READ]:
        if len(newest) == ENOUGH and changed_at <= newest[-1].used_at:
            break  # no thread was used after its file last changed
        if (thread := _read(file)) and real(thread.folder) == wanted:
            newest = sorted([*newest, thread], key=lambda each: each.used_at, reverse=True)[:ENOUGH]
    return newest


def find_threads(home: Path, threads: Sequence[str]) -> dict[str, ThreadFacts]:
    """Those that it has, by id, in whichever folder."""
    wanted, found = [name for name in threads[:MAX_READ] if is_thread_id(name)], {}
    for place in _entries(_projects(home)):
        for name in wanted:
            if name not in found and (facts := _read(place / f"{name}.jsonl")):
                found[name] = facts
    return found


def _projects(home: Path) -> Path:
    """Some people keep this folder elsewhere. No link inside it is followed."""
    return real(home / "projects")


def _places_for(projects: Path, folder: str) -> list[Path]:
    """Claude Code writes a dash for each UTF-16 unit of the path that is no ASCII letter or digit."""
    path = unicodedata.normalize("NFC", folder)
    name = re.sub(r"[^A-Za-z0-9]", lambda other: "--" if ord(other[0]) > 0xFFFF else "-", path)
    if len(name) <= MAX_FOLDER_NAME:
        return [projects / name]
    return [place for place in _entries(projects) if place.name.startswith(name[:MAX_FOLDER_NAME])]


def _entries(folder: Path) -> list[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        return [Path(entry.path) for entry in itertools.islice(entries, MAX_ENTRIES)]
    return []


def _changed_at(file: Path) -> float:
    with suppress(OSError):
        return file.lstat().st_mtime
    return 0.0


def _read(path: Path) -> ThreadFacts | None:
    """None for a sub-agent's thread, one without a message, a link, or what is no regular file."""
    with suppress(OSError, ValueError), open_regular(path, os.O_RDONLY) as file:
        status = os.fstat(file.fileno())
        opening, ending = list(_opening(file)), list(_ending(file, status.st_size))
        records = opening + ending
        first = next((record for record in records if record.cwd), None)
        if first and not first.is_sidechain and "\0" not in first.cwd:
            return ThreadFacts(path.stem, Path(first.cwd), _title(records), _used_at(ending, status.st_mtime))
    return None


def _opening(file: BinaryIO) -> Iterator[_Record]:
    """The records up to the first prompt."""
    for record in _records(iter(lambda: file.readline(HEAD - file.tell()), b"")):
        yield record
        if _typed(record):
            return


def _ending(file: BinaryIO, size: int) -> Iterator[_Record]:
    """The last records, among which Claude Code repeats the title."""
    file.seek(max(0, size - TAIL))
    return _records(file.read(TAIL).split(b"\n"))


def _records(lines: Iterable[bytes]) -> Iterator[_Record]:
    for line in lines:
        with suppress(*UNREADABLE):
            yield msgspec.json.decode(line, type=_Record)


def _used_at(ending: Sequence[_Record], changed_at: float) -> float:
    """When the last message was written. The file changes later too, as when an idle process closes."""
    for record in reversed(ending):
        if record.type in ("user", "assistant") and isinstance(record.timestamp, str):
            with suppress(ValueError, OverflowError, OSError):
                return min(max(datetime.fromisoformat(record.timestamp).timestamp(), 0.0), changed_at)
    return changed_at


def _title(records: Sequence[_Record]) -> str:
    """The user's name for the thread, or else Claude Code's, or else its first words."""
    newest_first = records[::-1]
    titles = itertools.chain(
        (record.custom_title for record in newest_first),
        (record.ai_title or record.summary for record in newest_first),
        (own_words(_typed(record)) for record in records),
        (own_words(record.last_prompt) for record in newest_first),
    )
    return next(filter(None, titles), "")[:MAX_TITLE]


def _typed(record: _Record) -> str:
    """What a person typed, if the record is a prompt."""
    if record.type != "user" or record.is_meta or record.is_compact_summary:
        return ""
    content = record.message.content
    for text in [content] if isinstance(content, str) else [block.text for block in content]:
        if not _NOT_TYPED.match(text := text.strip()):
            if text:
                return text
        elif command := _COMMAND.search(text):
            return " ".join(filter(None, command.groups()))
    return ""
