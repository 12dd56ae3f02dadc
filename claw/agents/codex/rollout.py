"""The file in which Codex records a thread, read for two things that the app-server does not report.

It sends no item for a command that the sandbox stopped at once, nor for a patch or an image that it refused.
And a request to approve a command does not say whether the command would leave the sandbox. The file's format
is Codex's own affair, so whatever cannot be read only means a missing hint, or one question more.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

import msgspec
import trio

from claw.agents.codex.blocked import explain, refused_hosts
from claw.agents.jsonlines import UNREADABLE
from claw.agents.reporting import MAX_TOOL_TEXT
from claw.core.recent import Recent
from claw.core.turns import Blocked, LevelRefused, ToolActivity, TurnRequest
from claw.system.sandbox.disk import real

MAX_READ = 2**21  # bytes, from the end
MAX_OPEN_CALLS = 256
WRITE_WAIT, WRITE_POLL = 2.0, 0.02  # seconds; Codex records a call while it already asks about it

_SANDBOXED_TOOLS = ("exec_command", "write_stdin", "apply_patch", "view_image", "exec", "wait")
_FAILED = re.compile(
    r'^(?:Process exited with code|Exit code:) -?[1-9]|"exit_code": ?-?[1-9]|^Script failed'
    r"|exec_command failed|patch rejected",
    re.MULTILINE,
)
_PATCHED = re.compile(r"\*\*\* (?:(?:Add|Update|Delete) File|Move to): ([^\n\\\0]+)")


class _Text(msgspec.Struct, frozen=True):
    """One part of a tool's output."""

    text: str = ""


class _Record(msgspec.Struct, frozen=True):
    """A tool call, or its output."""

    call_id: str
    name: str = ""
    arguments: str = ""
    input: str = ""
    output: str | tuple[_Text, ...] = ""


class _Line(msgspec.Struct, frozen=True):
    """One line of the file."""

    payload: _Record


class _Arguments(msgspec.Struct, frozen=True):
    """Those of `exec_command`."""

    cmd: str
    sandbox_permissions: str | None = None


class TurnRecord:
    """The part of a thread's file that one turn writes. Make it before the turn starts."""

    def __init__(self, path: Path, request: TurnRequest, home: Path) -> None:
        self._path, self._request, self._home = path, request, home
        self._start = 0
        with suppress(OSError):  # a new thread has no file yet
            self._start = path.stat().st_size
        self._searched = self._start  # how far `new_blocks` has read
        self._open_calls = Recent[str, str](MAX_OPEN_CALLS)  # the arguments of those with no output yet

    def new_blocks(self) -> list[Blocked | LevelRefused]:
        """What the sandbox has kept the turn from since the last look.

        It needs no thread, since it reads only what Codex has just written. And an answer must not wait for
        one, or a crash could lose it.
        """
        records, self._searched = self._read_from(self._searched)
        found = []
        for record in records:
            if record.name in _SANDBOXED_TOOLS:
                self._open_calls[record.call_id] = record.arguments or record.input
            elif (call := self._open_calls.pop(record.call_id, None)) is not None:
                parts = record.output
                output = parts if isinstance(parts, str) else "\n".join(part.text for part in parts)
                found += self._blocks_of(call, output)
        return found

    async def stays_in_sandbox(self, call: str) -> bool:
        """Whether the model has certainly not asked for this command to leave the sandbox."""
        policy = self._request.policy
        if policy is None or policy.may_write(real(self._path)):
            return False
        with trio.move_on_after(WRITE_WAIT):
            while not (found := await trio.to_thread.run_sync(self._calls_named, call)):  # noqa: ASYNC110
                await trio.sleep(WRITE_POLL)
            return all(map(_is_plain_command, found))
        return False

    def _calls_named(self, call: str) -> list[_Record]:
        records, _ = self._read_from(self._start)
        return [record for record in records if record.call_id == call and record.name]

    def _blocks_of(self, call: str, output: str) -> list[Blocked | LevelRefused]:
        has_failed, output = _FAILED.search(output), output[-MAX_TOOL_TEXT:]
        if "patch rejected: writing" in output:  # which names no file
            output = "\n".join(f"'{path}': Read-only file system" for path in self._refused_in(call))
        activity = ToolActivity("", "command", _command_in(call), "failed" if has_failed else "done", output)
        hosts = refused_hosts(output) if "exec_command failed" in output else []
        return [*hosts, *explain(activity, self._request, self._home)]

    def _refused_in(self, patch: str) -> list[Path]:
        """Those outside the project, if there are any, since the rest may be blameless."""
        folder = self._request.workspace.folder
        paths = [Path(os.path.normpath(folder / name.strip())) for name in _PATCHED.findall(patch)]
        return [path for path in paths if not path.is_relative_to(folder)] or paths

    def _read_from(self, offset: int) -> tuple[list[_Record], int]:
        """The calls and outputs in the whole lines from there on, and where those lines end."""
        content, records = b"", []
        with suppress(OSError), self._path.open("rb") as file:
            offset = file.seek(max(offset, file.seek(0, os.SEEK_END) - MAX_READ))
            content = file.read(MAX_READ)
        *lines, unfinished = content.split(b"\n")
        for line in lines:
            if b'"response_item"' in line and b'"call_id"' in line:
                with suppress(*UNREADABLE):
                    records.append(msgspec.json.decode(line, type=_Line).payload)
        return records, offset + len(content) - len(unfinished)


def _command_in(arguments: str) -> str:
    with suppress(*UNREADABLE):
        return msgspec.json.decode(arguments, type=_Arguments).cmd[:MAX_TOOL_TEXT]
    return ""


def _is_plain_command(call: _Record) -> bool:
    with suppress(*UNREADABLE):
        asked = msgspec.json.decode(call.arguments, type=_Arguments).sandbox_permissions
        return call.name == "exec_command" and asked in (None, "use_default")
    return False


def mentions(codex_home: Path, thread: str, text: str) -> bool:
    """Whether the thread's file has this text. It blocks."""
    wanted = text.encode()
    with suppress(OSError):
        for path in codex_home.glob("sessions/*/*/*/rollout-*"):
            if thread in path.name:
                with path.open("rb") as file:
                    return any(wanted in line for line in file)
    return False
