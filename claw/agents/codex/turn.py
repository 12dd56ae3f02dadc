"""The life of one turn, as a pure machine: notifications in, `TurnEvent`s and one outcome out."""

from collections import deque
from collections.abc import Callable
from typing import Literal

from msgspec.structs import replace

from claw.agents.codex import failures
from claw.agents.codex.wire import Item, Notice, Tokens, Turn, TurnError, Usage
from claw.core.turns import (
    AgentError,
    Failure,
    Remark,
    Steer,
    TextDelta,
    TextDropped,
    TokenUsage,
    ToolActivity,
    TurnEvent,
    TurnStarted,
    Working,
)

MAX_EVENTS = 1024  # in each of the machine's buffers; past it, the oldest gives way
MAX_DELTA = 2**16  # characters that coalesce into one event
MAX_DETAIL = 4000  # characters of a tool's label, output or diff


class TurnMachine:
    """Feed it all that a thread and its sub-agents report; it picks out what belongs to the turn."""

    def __init__(
        self,
        thread: str,
        model: str,
        steer: Steer | None = None,
        on_afterword: Callable[[str], None] | None = None,
    ) -> None:
        self._steer = steer
        self._on_afterword = on_afterword  # that of the turn before
        self._thread = thread
        self._model = model
        self._early: deque[tuple[str, Notice]] = deque(maxlen=MAX_EVENTS)
        self._events: deque[TurnEvent] = deque(maxlen=MAX_EVENTS)
        self._streaming: str | None = None  # the message that is being written
        self._commands: dict[str, ToolActivity] = {}  # those that still run
        self._parts: deque[str] = deque(maxlen=MAX_EVENTS)  # of an answer that comes in instalments
        self._final = self._commentary = ""
        self._tokens_before: Tokens | None = None
        self.id: str | None = None
        self.outcome: str | AgentError | None = None

    def accepted(self, turn: str) -> None:
        """Codex has named the turn. Only now can its notifications be told from those of earlier turns."""
        self.id = turn
        self._events.append(TurnStarted(self._thread, self._model, self._steer))
        while self._early:
            self.receive(*self._early.popleft())

    def receive(self, method: str, notice: Notice) -> None:
        if self.outcome is not None:
            return
        if self.id is None:
            self._early.append((method, notice))
            return
        turn = notice.turn.id if notice.turn else notice.turn_id
        if (notice.thread_id, turn) == (self._thread, self.id):
            self._advance(method, notice)
        elif (
            notice.thread_id == self._thread
            and self._on_afterword
            and (text := whole_message(method, notice))
        ):
            self._on_afterword(text)
        if not self._events:
            self._events.append(Working())

    def take_events(self) -> list[TurnEvent]:
        events = list(self._events)
        self._events.clear()
        return events

    def _advance(self, method: str, notice: Notice) -> None:
        match method, notice:
            case "item/started", Notice(item=Item(type="agentMessage") as item):
                if item.delivery != "async":
                    self._drop_unfinished()
                    self._streaming = item.id
            case "item/agentMessage/delta", _ if notice.item_id == self._streaming:
                self._add_text(notice.item_id, notice.delta)
            case "item/completed", Notice(item=Item(type="agentMessage") as item):
                self._finish_message(item)
            case "item/started", Notice(item=Item(type="userMessage")):
                self._make_way()
            case (("item/started" | "item/completed"), Notice(item=Item() as item)):
                self._track_tool(item, finished=method == "item/completed")
            case "item/commandExecution/outputDelta", _:
                self._add_output(notice.item_id, notice.delta)
            case "thread/tokenUsage/updated", Notice(token_usage=Usage() as usage):
                self._count(usage)
            case "error", _:  # never the end by itself; a retry streams again under a new id
                self._drop_unfinished()
            case "turn/completed", Notice(turn=Turn() as turn):
                self._drop_unfinished()
                self.outcome = self._conclude(turn)

    def _add_text(self, item: str, text: str) -> None:
        match self._events[-1] if self._events else None:
            case TextDelta() as last if last.item == item and len(last.text) < MAX_DELTA:
                self._events[-1] = TextDelta(item, last.text + text)
            case _:
                self._events.append(TextDelta(item, text))

    def _drop_unfinished(self) -> None:
        if self._streaming is not None:
            self._events.append(TextDropped(self._streaming))
            self._streaming = None

    def _finish_message(self, item: Item) -> None:
        if item.id == self._streaming:
            self._streaming = None
        if not item.text.strip():
            return
        if item.delivery == "async":
            self._events.append(Remark(item.text))
        elif item.phase == "commentary":
            self._commentary = item.text
        elif item.phase != "partial_answer":
            self._final = item.text
        elif item.text not in self._parts:  # a retry may say it again
            self._parts.append(item.text)

    def _make_way(self) -> None:
        """New words have joined the turn, and their answer would replace the one that is already there."""
        self._drop_unfinished()
        if answer := self._answer():
            self._events.append(Remark(answer))
        self._parts.clear()
        self._final = ""

    def _answer(self) -> str:
        return "\n\n".join(filter(None, [*self._parts, self._final]))

    def _track_tool(self, item: Item, *, finished: bool) -> None:
        if activity := _describe(item, finished):
            self._commands.pop(item.id, None)
            if activity.kind == "command" and not finished and len(self._commands) < MAX_EVENTS:
                self._commands[item.id] = activity
            self._show(activity)

    def _add_output(self, item: str, output: str) -> None:
        if command := self._commands.get(item):
            self._commands[item] = replace(command, detail=(command.detail + output)[-MAX_DETAIL:])
            self._show(self._commands[item])

    def _show(self, activity: ToolActivity) -> None:
        match self._events[-1] if self._events else None:
            case ToolActivity() as last if last.item == activity.item:
                self._events[-1] = activity
            case _:
                self._events.append(activity)

    def _count(self, usage: Usage) -> None:
        total, last = usage.total, usage.last
        before = self._tokens_before = self._tokens_before or Tokens(
            total.input_tokens - last.input_tokens, total.output_tokens - last.output_tokens
        )
        self._events.append(
            TokenUsage(total.input_tokens - before.input_tokens, total.output_tokens - before.output_tokens)
        )

    def _conclude(self, turn: Turn) -> str | AgentError:
        if turn.status == "completed":
            return self._answer() or self._commentary
        if turn.status == "interrupted" and turn.error is None:
            return AgentError(Failure.MODEL_ERROR, "Codex interrupted the turn")
        return failures.from_turn(turn.error or TurnError())


def whole_message(method: str, notice: Notice) -> str:
    """The text, if the notification completes a message that is meant for the user."""
    match method, notice.item:
        case "item/completed", Item(type="agentMessage", text=text, phase=phase) if phase != "commentary":
            return text if text.strip() else ""
    return ""


def _describe(item: Item, finished: bool) -> ToolActivity | None:
    kind: Literal["command", "file", "search", "tool"]
    match item.type:
        case "commandExecution":
            kind, label, detail = "command", item.command, (item.aggregated_output or "")[-MAX_DETAIL:]
        case "fileChange":
            paths, diffs = [change.path for change in item.changes], [change.diff for change in item.changes]
            kind, label, detail = "file", ", ".join(paths), "\n".join(diffs)[:MAX_DETAIL]
        case "webSearch":
            kind, label, detail = "search", item.query, ""
        case "mcpToolCall" | "dynamicToolCall" | "collabAgentToolCall" | "imageView" | "imageGeneration":
            kind, label, detail = "tool", item.tool or item.type, item.path
        case _:
            return None
    if not finished:
        return ToolActivity(item.id, kind, label[:MAX_DETAIL], "running", detail)
    failed = item.status in ("failed", "declined")
    return ToolActivity(item.id, kind, label[:MAX_DETAIL], "failed" if failed else "done", detail)
