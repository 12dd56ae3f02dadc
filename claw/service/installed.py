"""Which claw is installed, so that a command can tell whether the running one is still the same."""

import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import claw
from claw.config.paths import Paths
from claw.service.status import read_record

_PACKAGE = Path(claw.__file__).parent
_CODE_SUFFIXES = (".py", ".js", ".css", ".html")


class Build(NamedTuple):
    """One state of claw's code. Installs from git share a version, so the checksum tells them apart."""

    release: str
    checksum: str


def installed_build(package: Path = _PACKAGE) -> Build:
    """It goes by the files' content, so installing the same code again changes nothing."""
    checksum = 0
    for folder, subfolders, names in os.walk(package):
        subfolders[:] = sorted(name for name in subfolders if name != "__pycache__")
        for name in sorted(name for name in names if name.endswith(_CODE_SUFFIXES)):
            with suppress(OSError):  # an upgrade may be going on
                checksum = zlib.crc32(os.fsencode(name) + Path(folder, name).read_bytes(), checksum)
    return Build(claw.__version__, f"{checksum:08x}")


def running_build(paths: Paths) -> Build | None:
    """What the running claw recorded in its pid file. None for an older claw, which recorded nothing."""
    record = read_record(paths.pid)
    found = [record.get(name) for name in Build._fields]
    return Build(*map(str, found)) if all(found) else None
