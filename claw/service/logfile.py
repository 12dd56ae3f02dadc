"""What the log's writer and its readers share: the names of its files, and its lines' readable form."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

ID = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,63}")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def rotated_files(path: Path) -> list[Path]:
    """The log's older files, oldest first. NAME.other.log is not one: it is the log of another config."""
    rotated = re.compile(rf"{re.escape(path.stem)}\.\d{{4}}-\d\d-\d\d_[\d_.-]+{re.escape(path.suffix)}")
    old = [file for file in path.parent.iterdir() if rotated.fullmatch(file.name)]
    return sorted(old, key=lambda file: (file.stat().st_mtime_ns, file))


def for_people(stored: bytes) -> str:
    """A line that is not claw's, such as one of the Node tool's, is shown as it is."""
    text = stored.decode("utf-8-sig", errors="replace")
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        text = readable(msgspec.json.decode(text))
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


def readable(line: dict[str, Any]) -> str:
    """One line of the file, for people. Its errors follow on lines of their own."""
    time = line["time"][:19].replace("T", " ")
    fields = "".join(f" {name}={_shown(value)}" for name, value in line["fields"].items())
    rows = [f"{time} {line['level'].upper():5} {line['event']}{fields}"]
    for error in line.get("errors", ()):
        rows.append(f"  {error['role']} {error['type']}")
        rows += (f"    at {place}" for place in error["at"])
    return "\n".join(rows)


def _shown(value: object) -> str:
    return value if isinstance(value, str) and ID.fullmatch(value) else msgspec.json.encode(value).decode()
