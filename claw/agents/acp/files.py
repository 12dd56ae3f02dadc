"""Reading and writing text files for an agent, which lets claw refuse a write that it was not asked about.

A failure is returned as the error to send, and the model gets to read its message.
"""

import os
from collections.abc import Callable
from pathlib import Path

import trio

from claw.agents.acp.wire import INTERNAL_ERROR, NOT_FOUND
from claw.agents.attached import text_of
from claw.agents.rpc import RpcError

MAX_FILE = 8 * 2**20  # bytes; far above source files, and the whole text has to fit into one line of JSON


async def read(path: Path) -> str | RpcError:
    """A file's exact text. One that is not UTF-8 is refused, since an edit would then corrupt it."""
    return await _reading(_read, path)


async def read_attached(path: Path) -> str | RpcError:
    """An attached file's text. It is not there to be edited, so it may be in any of the usual encodings."""
    return await _reading(_read_attached, path)


async def _reading(reader: Callable[[Path], str], path: Path) -> str | RpcError:
    try:
        return await trio.to_thread.run_sync(reader, path)
    except FileNotFoundError:
        return RpcError(NOT_FOUND, "There is no such file.")
    except (OSError, ValueError) as error:
        return RpcError(INTERNAL_ERROR, str(error))


async def write(path: Path, text: str) -> RpcError | None:
    """Write in place, so that the file keeps its permissions and its links."""
    try:
        await trio.to_thread.run_sync(_write, path, text)
    except (OSError, ValueError) as error:
        return RpcError(INTERNAL_ERROR, str(error))
    return None


def _read(path: Path) -> str:
    return _content_of(path).decode()


def _read_attached(path: Path) -> str:
    if (text := text_of(_content_of(path))) is None:
        raise ValueError("This file is not text.")
    return text


def _content_of(path: Path) -> bytes:
    # /proc/self is claw here, whose environment holds the secrets that are kept from agents.
    if Path(os.path.realpath(path)).is_relative_to(f"/proc/{os.getpid()}"):
        raise ValueError("A file under /proc/self cannot be read with this tool.")
    if path.stat().st_size > MAX_FILE or not path.is_file():  # a pipe might never end
        raise ValueError(f"Only a regular file of up to {MAX_FILE // 2**20} MiB can be read.")
    return path.read_bytes()


def _write(path: Path, text: str) -> None:
    if path.exists() and not path.is_file():
        raise ValueError("Only a regular file can be written.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
