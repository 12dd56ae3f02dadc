"""Kimi Code's own record of a session, which tells what ACP does not: that it is busy, or why it failed."""

import glob
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
import trio
from msgspec import Struct

from claw.agents.acp.plans import is_plan_file
from claw.agents.acp.wire import failure_from
from claw.agents.jsonlines import UNREADABLE
from claw.agents.reporting import message_in
from claw.core.turns import AgentError, Failure
from claw.system.sandbox.disk import open_regular, real

TAIL = 2**16  # bytes; only a few short lines follow the end of a turn
WAIT = 2.0  # seconds; the record is written a moment after what it tells
LOOK_AGAIN = 0.1
STALE = 600.0  # seconds without a step, after which a turn no longer counts as running

_RUNNING = ("turn.prompt", "context.append_loop_event")
_END = "turn.ended"
_MODE_SET = "plan_mode.cancel"  # written whenever the default mode is set


class _Entry(Struct, frozen=True):
    """One line of the record."""

    type: str
    time: float = 0  # milliseconds since the epoch
    error: object = None


async def catch_up(environ: Mapping[str, str], session: str, mode_set: float) -> None:
    """Wait until the record has all that came before the mode was set, at that time of day."""
    with trio.move_on_after(WAIT):
        while True:
            if await trio.to_thread.run_sync(_latest_entry, _home(environ), session, mode_set, (_MODE_SET,)):
                return
            await trio.sleep(LOOK_AGAIN)


async def is_busy(environ: Mapping[str, str], session: str, opened: float) -> bool:
    """Whether a turn runs, in a session that was opened at that time of day.

    Kimi starts one by itself when a background command ends. A prompt sent meanwhile would get an empty
    reply at once, and then run unseen.
    """
    since = max(opened, time.time() - STALE)
    entry = await trio.to_thread.run_sync(_latest_entry, _home(environ), session, since)
    return entry is not None and entry.type != _END


async def failure_of_turn(environ: Mapping[str, str], session: str, began: float) -> AgentError | None:
    """Why the turn that began at that time of day failed, or None if the model just had nothing to say."""
    home = _home(environ)
    with trio.move_on_after(WAIT):
        while True:
            entry = await trio.to_thread.run_sync(_latest_entry, home, session, began)
            if entry and entry.type == _END:
                return failure_from(message_in(entry.error)) if entry.error else None
            await trio.sleep(LOOK_AGAIN)
    return AgentError(Failure.MODEL_ERROR, f"Kimi Code gave no answer, and may still be at work; see {home}")


def is_own_plan(environ: Mapping[str, str], session: str, path: Path) -> bool:
    """Whether it is the file beside the record in which the session keeps its plan."""
    is_inside = path.is_relative_to(_home(environ) / "sessions") and ".." not in path.parts
    return is_inside and is_plan_file(str(path), session)


def _home(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("KIMI_CODE_HOME") or Path(environ.get("HOME") or Path.home(), ".kimi-code"))


def _latest_entry(
    home: Path, session: str, since: float, types: tuple[str, ...] = (_END, *_RUNNING)
) -> _Entry | None:
    """The last entry of one of those types, unless it is older than that time of day."""
    with suppress(OSError, ValueError):
        for path in home.glob(f"sessions/*/{glob.escape(session)}/agents/main/wire.jsonl"):
            with open_regular(real(path), os.O_RDONLY) as file:  # a turn can replace it
                file.seek(max(file.seek(0, os.SEEK_END) - TAIL, 0))
                lines = file.read(TAIL).splitlines()
            for line in reversed(lines):
                with suppress(*UNREADABLE):
                    entry = msgspec.json.decode(line, type=_Entry)
                    if entry.type in types:
                        return entry if entry.time >= int(since * 1000) else None
    return None
