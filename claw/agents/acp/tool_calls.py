"""What a tool call would do, put together from all that the agent has said about it."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from claw.agents.acp.permissions import EDITS, HARMLESS
from claw.agents.acp.quirks import Quirks
from claw.agents.acp.wire import ToolOutput, Update
from claw.agents.approvals import tool_permission
from claw.agents.diffs import diff_of
from claw.agents.jsonlines import UNREADABLE
from claw.agents.line_buffer import is_cut
from claw.core.turns import Permission

_PATH_KEYS = ("path", "file_path", "filePath", "filepath", "fileName", "notebook_path")
# The arguments that change neither what a command does, nor where.
_COMMAND_DETAILS = {"description", "timeout", "commands", "is_background", "run_in_background"}
_FOLDER_KEYS = ("workdir", "directory", "cwd")  # of a command
MAX_TOOL_NAME = 200  # characters; models' services allow 64


class ToolCall(Struct, frozen=True):
    """A call that the agent asks permission for."""

    kind: str
    title: str
    locations: list[str] = []
    diffs: list[ToolOutput] = []
    arguments: Any = None
    texts: list[str] = []  # whatever else the agent shows with its request
    reason: str = ""  # in the model's words
    folder: str | None = ""  # where a command runs: empty for the session's folder, None if that is not known
    # Of an MCP tool, the server's and its own name. If the agent joins the two, each way to part them.
    mcp_names: tuple[tuple[str, str], ...] = ()
    opens_folder_for: str = ""  # the kind of the call, if this request is only about its folder
    id: str = ""

    @property
    def command(self) -> str | None:
        """The command, if no argument that claw does not know could change what it does."""
        match self.kind, self.arguments:
            case "execute", {"command": str(command), **rest} if set(rest) <= _COMMAND_DETAILS:
                return command
        return None

    @property
    def edited(self) -> list[str]:
        """The files that it would change, as far as it names them."""
        if self.opens_folder_for == "edit":
            return self.paths[:1]
        return self.paths if self.kind in EDITS else []

    @property
    def paths(self) -> list[str]:
        """Every file that the call names anywhere. It is empty if claw cannot be sure of them."""
        paths = [*self.locations, *(diff.path for diff in self.diffs)]
        # A move has two ends, and no common name for them.
        if isinstance(self.arguments, dict) and (self.locations or self.kind != "move"):
            paths += [self.arguments[key] for key in _PATH_KEYS if key in self.arguments]
        return paths if all(isinstance(path, str) for path in paths) else []

    def describe(self, folder: Path, *, in_sandbox: bool = False) -> Permission:
        """The call as a person is asked about it. A diff of large files is slow, so `offload` it."""
        match self.kind, self.arguments:
            case "edit", _ if self.diffs and not any(map(_is_shortened, self.diffs)):
                changes = (diff_of(diff.path, diff.old_text or "", diff.new_text) for diff in self.diffs)
                return Permission("file", "\n".join(changes))
            case "edit", {"path": str(path), "content": str(content), **rest} if not rest:
                return Permission("file", diff_of(path, "", content))
        if (command := self.command) is not None:
            return Permission("command", command, str(folder / (self.folder or "")), self.reason, in_sandbox)
        if len(self.mcp_names) == 1:  # Qwen's and Copilot's own titles leave the server out
            return tool_permission("/".join(self.mcp_names[0]), self.arguments or self.title)
        return tool_permission(self.title, self.arguments or self.locations or self.texts)


def read_call(asked: Update, known: Update, quirks: Quirks) -> ToolCall:
    """The call in a request for permission. `known` is what earlier updates said about it."""
    kind = asked.kind or known.kind or "other"
    if kind == "other" and known.kind in HARMLESS:  # how OpenCode asks to read outside its folder
        kind = "read"
    title, texts = asked.title or known.title or kind, _texts(asked)
    earlier = known.raw_input or _arguments_in(_texts(known))
    arguments = asked.raw_input or earlier
    if kind == "execute" and (shown := quirks.command_in_title.fullmatch("\n".join(texts))):
        arguments = {"command": title, "description": shown["reason"]}
    reasons = (each.get("description") for each in (arguments, earlier) if isinstance(each, dict))
    folder: str | None = ""
    if kind == "execute":
        arguments, folder = _without_folder(arguments)
        if quirks.opens_folders and not folder:  # its request leaves the folder out
            is_whole = isinstance(earlier, dict) and "command" in earlier
            folder = _without_folder(earlier)[1] if is_whole else None
    opens_folder = quirks.opens_folders and kind == "other" and known.kind in ("edit", "execute")
    return ToolCall(
        kind,
        title,
        [location.path for location in asked.locations or known.locations or []],
        _diffs(asked) or _diffs(known),
        arguments,
        texts,
        str(next(filter(None, reasons), "")),
        folder,
        _mcp_names(asked, known, quirks) if kind == "other" and known.kind in ("other", None) else (),
        known.kind or "" if opens_folder else "",
        asked.tool_call_id,
    )


def _without_folder(arguments: Any) -> tuple[Any, str]:
    """A command's other arguments, and the folder that they name."""
    if isinstance(arguments, dict):
        for key in _FOLDER_KEYS:
            if isinstance(folder := arguments.get(key), str):
                return {name: value for name, value in arguments.items() if name != key}, folder
    return arguments, ""


def _mcp_names(asked: Update, known: Update, quirks: Quirks) -> tuple[tuple[str, str], ...]:
    """ACP has no field for them. Only what the agent itself writes counts, and never the model's words."""
    match asked.meta and asked.meta.gemini, asked.meta and asked.meta.tool_name:
        case {"mcp": {"server_name": str(server), "tool_name": str(tool)}}, _:
            return ((server, tool),)
        case _, str(name) if name.startswith("mcp__"):
            return _partings(name.removeprefix("mcp__"), "__")
    title, first_title = asked.title or "", known.title or ""
    match quirks.mcp_title:
        case "mcp__server__tool" if title.startswith("mcp__"):
            return _partings(title.removeprefix("mcp__"), "__")
        case "server_tool" if title == first_title:
            return _partings(title, "_")
        case "server-tool" if first_title.endswith(f"-{title}"):
            # Copilot may take a call's title from its arguments.
            is_the_models = isinstance(known.raw_input, dict) and first_title in known.raw_input.values()
            return () if is_the_models else ((first_title.removesuffix(f"-{title}"), title),)
    return ()


def _partings(name: str, joint: str) -> tuple[tuple[str, str], ...]:
    if len(name) > MAX_TOOL_NAME or not re.fullmatch(r"[\w.-]+", name):
        return ()
    return tuple((name[: found.start()], name[found.end() :]) for found in re.finditer(joint, name))


def _is_shortened(diff: ToolOutput) -> bool:
    """Whether claw kept only part of a huge file. The call's arguments then show the change better."""
    return is_cut(diff.old_text or "") or is_cut(diff.new_text)


def _outputs(update: Update) -> list[ToolOutput]:
    return update.content if isinstance(update.content, list) else []


def _diffs(update: Update) -> list[ToolOutput]:
    return [output for output in _outputs(update) if output.path]


def _texts(update: Update) -> list[str]:
    return [output.content.text for output in _outputs(update) if output.content.text]


def _arguments_in(texts: list[str]) -> Any:
    """Until a call is permitted, Kimi shows its arguments only as a text that holds them as JSON."""
    with suppress(*UNREADABLE):
        return msgspec.json.decode("".join(texts), type=dict)
    return None
