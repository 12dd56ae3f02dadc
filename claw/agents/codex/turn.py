"""One Codex turn, as a pure machine: notifications in, `TurnEvent`s and one outcome out."""

import io
import re
from collections import deque
from collections.abc import Callable, MutableMapping
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from claw.agents.codex.blocked import blocks_of
from claw.agents.codex.failures import retry_after, turn_failure
from claw.agents.codex.wire import Change, Item, Notification, Tokens, TurnError, TurnState, Usage
from claw.agents.diffs import patch_header, patch_of
from claw.agents.labels import command_label
from claw.agents.reporting import (
    MAX_TODOS,
    MAX_TOOL_TEXT,
    EventQueue,
    FinishedMessages,
    todo_of,
)
from claw.agents.steps import MAX_RAW_OUTPUT, with_diff, with_output
from claw.core.turns import (
    AgentError,
    Failure,
    Purpose,
    Remark,
    Steer,
    TextDropped,
    Todos,
    TokenUsage,
    ToolActivity,
    TurnEvent,
    TurnStarted,
)
from claw.core.usage import ContextUsage

MAX_EVENTS = 1024  # in each of the machine's buffers; past it, the oldest is dropped
MAX_STREAMED = 2**22  # characters of a message that are kept in case Codex does not complete it

_DENIED_TOOL = re.compile(r"user (?:rejected|cancelled) MCP tool call|approval policy is never")


class TurnMachine:
    """The state of one turn. It gets all that a thread and its sub-agents report, and picks out its own."""

    def __init__(
        self,
        thread: str,
        model: str,
        steer: Steer | None = None,
        on_late_message: Callable[[str], None] | None = None,
        *,
        purpose: Purpose = "task",
        totals: MutableMapping[str, Tokens] | None = None,
        folder: Path = Path(),
    ) -> None:
        self._folder = folder
        self._purpose = purpose
        self._totals = {} if totals is None else totals  # the tokens of each thread, kept from turn to turn
        self._steer = steer
        self._on_late_message = on_late_message  # that of the turn before
        self._thread = thread
        self._model = model
        self._early: deque[tuple[str, Notification]] = deque(maxlen=MAX_EVENTS)  # before `accepted`
        self._events = EventQueue(MAX_EVENTS)
        self._commands: dict[str, tuple[ToolActivity, str]] = {}  # those that still run, with their output
        self._parts: deque[str] = deque(maxlen=MAX_EVENTS)  # of an answer that comes in several messages
        self._messages = FinishedMessages(self._events.append)  # all but those parts
        self._streamed = io.StringIO()  # the message that is being written
        self._final = ""  # the latest message that may be the answer
        self._planning: str | None = None  # the item under which a plan is shown
        self._plan = ""  # the latest whole one, which is then the answer
        self._tokens = TokenUsage(0, 0)
        self.model_calls = 0  # more than one means that a tool was called, whether or not Codex said so
        self.id: str | None = None
        self.error_message = ""  # uncut, and fit for neither a chat nor a log
        self.outcome: str | AgentError | None = None

    def accepted(self, turn: str) -> None:
        """Codex has named the turn. Only now can its notifications be told from those of earlier turns."""
        self.id = turn
        self._events.append(TurnStarted(self._thread, self._model, self._steer))
        while self._early:
            self.receive(*self._early.popleft())

    def receive(self, method: str, notification: Notification) -> None:
        if self.outcome is not None:
            return
        if self.id is None:
            self._early.append((method, notification))
            return
        turn = notification.turn.id if notification.turn else notification.turn_id
        worker = notification.thread_id
        if _shows_recovery(method, notification):
            self._events.note_recovery(worker)
        if usage := notification.token_usage:
            self._count(worker, usage, is_ours=worker != self._thread or turn == self.id)
            if (worker, turn) == (self._thread, self.id):
                self._note_model_call(usage)
        if (worker, turn) == (self._thread, self.id):
            self._advance(method, notification)
        elif (
            worker == self._thread and self._on_late_message and (text := whole_message(method, notification))
        ):
            self._on_late_message(text)
        if method == "error" and notification.will_retry:
            self._events.note_retry(worker, retry_after(notification.error or TurnError()))
        elif not self._events.is_retrying(worker):
            self._events.note_working()

    def take_events(self) -> list[TurnEvent]:
        return self._events.take()

    def _advance(self, method: str, notification: Notification) -> None:
        match method, notification:
            case "item/started", Notification(item=Item(type="agentMessage") as item):
                if item.delivery != "async":
                    self._events.drop_unfinished()
                    self._events.streaming, self._streamed = item.id, io.StringIO()
            case "item/agentMessage/delta", _ if notification.item_id == self._events.streaming:
                self._events.add_text(notification.item_id, notification.delta)
                if self._streamed.tell() < MAX_STREAMED:
                    self._streamed.write(notification.delta)
            case "item/completed", Notification(item=Item(type="agentMessage") as item):
                self._finish_message(item)
            case ("item/plan/delta" | "turn/plan/updated", _) | (_, Notification(item=Item(type="plan"))):
                self._advance_plan(method, notification)
            case "item/started", Notification(item=Item(type="userMessage")):
                self._keep_answer_so_far()
            case (("item/started" | "item/completed"), Notification(item=Item() as item)):
                self._track_tool(item, finished=method == "item/completed")
            case "item/commandExecution/outputDelta", _:
                self._add_output(notification.item_id, notification.delta)
            case "error", _:  # never the end by itself; a retry streams again under a new id
                self._events.drop_unfinished()
                self._drop_plan()
            case "turn/completed", Notification(turn=TurnState() as turn):
                # The answer waits for this, since until now Codex could add to it.
                self._conclude(turn)

    def _advance_plan(self, method: str, notification: Notification) -> None:
        """Codex uses the word for two things: the result of plan mode, and the to-do list."""
        match method, notification:
            case "item/started", Notification(item=Item() as item):
                self._drop_plan()  # each plan of a turn has the same id
                self._planning = item.id
            case "item/plan/delta", _ if notification.item_id == self._planning:
                self._events.add_text(notification.item_id, notification.delta)
            case "item/completed", Notification(item=Item() as item):
                self._plan = item.text.strip() or self._plan
            case "turn/plan/updated", Notification(plan=tuple(steps)):
                todos = (todo_of(each.step, each.status) for each in steps[:MAX_TODOS])
                self._events.append(Todos(tuple(todos)))

    def _finish_message(self, item: Item) -> None:
        if item.id == self._events.streaming:
            self._events.streaming = None
            item = replace(item, text=item.text or self._streamed.getvalue())
        if not item.text.strip():
            return
        if item.delivery == "async":
            self._events.append(Remark(item.text))
        elif item.phase == "commentary":
            self._messages.add(item.text, supersedes=not self._final)
        elif item.phase != "partial_answer":
            self._messages.add(item.text)
            self._final = item.text
        elif item.text not in self._parts:  # a retry may say it again
            self._parts.append(item.text)

    def _keep_answer_so_far(self) -> None:
        """A steering message has joined the turn, and its answer would replace the one so far.

        Codex breaks off the message that it was writing. The user has read that, so it is kept as commentary.
        """
        if answer := self._answer():
            self._messages.release(but=self._final)
            self._events.append(Remark(answer))
        if self._events.streaming is not None:
            self._events.streaming = None
            self._messages.add(self._streamed.getvalue())
        self._parts.clear()
        self._final = ""

    def _answer(self) -> str:
        return "\n\n".join(filter(None, [*self._parts, self._final]))

    def _track_tool(self, item: Item, *, finished: bool) -> None:
        if activity := _describe(item, finished, self._folder):
            if not finished and self._final == self._messages.latest:
                self._final = ""  # it led up to this call; many models give their messages no phase
            self._commands.pop(item.id, None)
            if activity.kind == "command" and not finished and len(self._commands) < MAX_EVENTS:
                self._commands[item.id] = activity, ""
            self._events.update_tool(activity)
            for blocked in blocks_of(item):
                self._events.append(blocked)

    def _add_output(self, item: str, output: str) -> None:
        if item in self._commands:
            command, earlier = self._commands[item]
            output = (earlier + output)[-MAX_RAW_OUTPUT - 1 :]  # one more shows that there was more
            self._commands[item] = command, output
            # During a retry, a server's log would pass for the model's progress.
            if not self._events.is_retrying(self._thread):
                self._events.update_tool(with_output(command, output))

    def _drop_plan(self) -> None:
        """Take back what is shown of a plan."""
        if self._planning is not None:
            self._events.append(TextDropped(self._planning))
            self._planning = None

    def _note_model_call(self, usage: Usage) -> None:
        self.model_calls += 1
        if used := usage.last.total_tokens:  # after a compaction, it is Codex's estimate of what is left
            self._events.append(ContextUsage(used, usage.model_context_window or 0))

    def _count(self, worker: str, usage: Usage, *, is_ours: bool) -> None:
        """Codex also repeats its last count, as when a call meets a limit. The total then stays the same."""
        is_new = self._totals.get(worker) != usage.total
        self._totals[worker] = usage.total
        if is_new and is_ours:
            last, so_far = usage.last, self._tokens
            self._tokens = TokenUsage(so_far.input + last.input_tokens, so_far.output + last.output_tokens)
            self._events.append(self._tokens)

    def _conclude(self, turn: TurnState) -> None:
        if turn.status == "completed":
            # Codex never completes a message that holds half an emoji, but it has passed on the other pieces.
            if self._events.streaming is not None:
                self._finish_message(Item("agentMessage", self._events.streaming))
            if not self._plan:
                self.outcome = self._answer() or self._messages.latest
                self._messages.release(but=self._final or self.outcome)
                return
        self._events.drop_unfinished()
        if self._purpose != "review":  # Codex would call a review that failed "interrupted"
            self._messages.add("\n\n".join(self._parts))
            self._messages.release()
        if turn.status == "completed":
            self.outcome = self._plan
            return
        self._drop_plan()
        self.error_message = turn.error.message if turn.error else ""
        if turn.status == "interrupted" and turn.error is None:
            self.outcome = AgentError(Failure.MODEL_ERROR, "Codex interrupted the turn")
        else:
            self.outcome = turn_failure(turn.error or TurnError())


def whole_message(method: str, notification: Notification) -> str:
    """The text, if the notification completes a message that is meant for the user."""
    match method, notification.item:
        case "item/completed", Item(type="agentMessage", text=text, phase=phase) if phase != "commentary":
            return text if text.strip() else ""
    return ""


def _shows_recovery(method: str, notification: Notification) -> bool:
    """Whether the model has begun to reply, or is no longer waited for."""
    is_reply = method == "item/started" and notification.item and notification.item.type != "userMessage"
    return bool(is_reply) or method == "turn/completed"


def _describe(item: Item, finished: bool, folder: Path) -> ToolActivity | None:
    def step(kind: Literal["command", "file", "search", "tool"], label: str) -> ToolActivity:
        running = ToolActivity(item.id, kind, label[:MAX_TOOL_TEXT], "running")
        if not finished:
            return running
        if _is_denied(item):
            return replace(running, status="failed", reason="denied")
        return replace(running, status="failed" if item.status == "failed" else "done")

    match item.type:
        case "commandExecution":
            return with_output(step("command", command_label(item.command)), item.aggregated_output or "")
        case "fileChange":
            paths = ", ".join(change.path for change in item.changes)
            return with_diff(step("file", paths), "".join(_patch(each, folder) for each in item.changes))
        case "webSearch":
            return step("search", item.query)
        case "mcpToolCall" | "dynamicToolCall" | "collabAgentToolCall" | "imageView" | "imageGeneration":
            return replace(step("tool", item.tool or item.type), detail=item.path)
    return None


def _is_denied(item: Item) -> bool:
    """An MCP tool's call has no status for it."""
    match item.error:
        case {"message": str(message)} if _DENIED_TOOL.search(message):
            return True
    return item.status == "declined"


def _patch(change: Change, folder: Path) -> str:
    """Codex gives an update's hunks without their header, and the bare content of a new or deleted file."""
    text, moved_to = change.diff[: 2 * MAX_TOOL_TEXT], change.kind.move_path  # more than a step shows
    if change.kind.type == "add":
        return patch_of(folder, change.path, None, text)
    if change.kind.type == "delete":
        return patch_of(folder, change.path, text, None)
    hunks = text.removesuffix(f"\n\nMoved to: {moved_to}")
    return patch_header(folder, change.path, moved_to or change.path) + hunks
