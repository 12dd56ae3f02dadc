"""Reading and writing text files for an agent, which lets claw refuse a write that it was not asked about.

claw does this outside the agent's sandbox, so it applies the policy itself. It judges a file's real path, and
then opens that without following any link, so a link that is swapped in meanwhile leads nowhere.

A failure is returned as the error to send, and the model gets to read its message.
"""

import errno
import os
from collections.abc import Callable
from pathlib import Path

import trio

from claw.agents.acp.wire import INTERNAL_ERROR, NOT_FOUND
from claw.agents.attached import text_of
from claw.agents.rpc import RpcError
from claw.core.access import SandboxPolicy
from claw.system.sandbox.disk import open_regular

MAX_FILE = 8 * 2**20  # bytes; far above source files, and the whole text has to fit into one line of JSON

Policy = SandboxPolicy | None


async def read(path: Path, policy: Policy = None) -> str | RpcError:
    """A file's exact text. One that is not UTF-8 is refused, since an edit would then corrupt it."""
    return await _reading(_read, path, policy)


async def read_attached(path: Path, policy: Policy = None) -> str | RpcError:
    """An attached file's text. It is not there to be edited, so it may be in any of the usual encodings."""
    return await _reading(_read_attached, path, policy)


async def read_plan(path: Path, policy: Policy = None) -> str | RpcError:
    """A missing plan is empty, since Kimi Code takes any error for a failure of its plan mode."""
    text = await read(path, policy)
    return "" if isinstance(text, RpcError) and text.code == NOT_FOUND else text


async def _reading(reader: Callable[[Path, Policy], str], path: Path, policy: Policy) -> str | RpcError:
    try:
        return await trio.to_thread.run_sync(reader, path, policy)
    except FileNotFoundError:
        return RpcError(NOT_FOUND, "There is no such file.")
    except (OSError, ValueError) as error:
        return RpcError(INTERNAL_ERROR, str(error))


async def write(real: Path, text: str, policy: Policy = None) -> RpcError | None:
    """Write in place, so that the file keeps its permissions and its links. The path has no symlink in it."""
    try:
        await trio.to_thread.run_sync(_write, real, text, policy)
    except (OSError, ValueError) as error:
        return RpcError(INTERNAL_ERROR, str(error))
    return None


def _read(path: Path, policy: Policy) -> str:
    return _content_of(path, policy).decode()


def _read_attached(path: Path, policy: Policy) -> str:
    if (text := text_of(_content_of(path, policy))) is None:
        raise ValueError("This file is not text.")
    return text


def _content_of(path: Path, policy: Policy) -> bytes:
    real = Path(os.path.realpath(path))
    _check_readable(real, policy)
    with open_regular(real, os.O_RDONLY) as file:
        content = file.read(MAX_FILE + 1)
    if len(content) > MAX_FILE:
        raise ValueError(f"Only a file of up to {MAX_FILE // 2**20} MiB can be read.")
    return content


def _write(real: Path, text: str, policy: Policy) -> None:
    _check_readable(real, policy)
    missing = [folder for folder in real.parents if not os.path.lexists(folder)]
    if policy and not all(map(policy.may_write, (real, *missing))):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(real))
    content = text.encode()
    with open_regular(real, os.O_WRONLY | os.O_CREAT) as file:
        file.truncate()
        file.write(content)


def _check_readable(real: Path, policy: Policy) -> None:
    # claw's /proc shows every process, and their environments hold the secrets that are kept from agents.
    if real.is_relative_to("/proc"):
        raise ValueError("This tool does not reach files under /proc.")
    has_own_dev = policy is not None and not policy.only_hides and not policy.may_write(real)
    if (policy and not policy.may_read(real)) or (has_own_dev and real.is_relative_to("/dev")):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(real))
