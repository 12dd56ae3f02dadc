"""Making a received picture fit for a model.

A model's service rejects a request with a picture that it cannot take, and then every later request of that
thread too. So each picture is decoded first. That happens in a process of its own, `picture_worker.py`,
because a decoder can crash, hang or take gigabytes.
"""

import os
import secrets
import sys
from pathlib import Path
from subprocess import DEVNULL

import trio

from claw.core.log import log
from claw.system.process import without_secrets

DEADLINE = 60  # seconds for one picture
WORKER = Path(__file__).with_name("picture_worker.py")
_ANSWERS = {b"fine": "", b"png": "png", b"jpg": "jpg"}


async def picture_for_model(path: Path) -> Path | None:
    """The file itself if a model can take it, else a copy beside it. None if it cannot be decoded.

    If the call is cancelled, the process is gone when it returns, and the caller must delete the folder.
    """
    stem = f"{path.stem}.{secrets.token_hex(3)}"
    if (name := await _run_worker(path, stem)) is not None:
        return path.with_name(f"{stem}.{name}") if name else path
    await trio.to_thread.run_sync(_delete_copies, path.parent, stem)
    return None


async def _run_worker(path: Path, stem: str) -> str | None:
    """The extension of the copy, which is empty if none is needed, or None after a failure."""
    argv = [sys.executable, "-P", str(WORKER), str(path), stem, str(DEADLINE)]
    # Each thread's arena would count against the limit on memory.
    environ = without_secrets(os.environ) | {"MALLOC_ARENA_MAX": "1"}
    status = None
    try:
        with trio.move_on_after(DEADLINE):
            done = await trio.run_process(
                argv, capture_stdout=True, stderr=DEVNULL, check=False, deliver_cancel=_kill, env=environ
            )
            if (status := done.returncode) == 0 and (answer := done.stdout.strip()) in _ANSWERS:
                return _ANSWERS[answer]
    except OSError as error:
        status = error.errno
    log.warning("a picture could not be decoded", code=status)
    return None


async def _kill(process: trio.Process) -> None:
    process.kill()


def _delete_copies(folder: Path, stem: str) -> None:
    for path in folder.iterdir():
        if path.name.startswith(f"{stem}."):
            path.unlink()
