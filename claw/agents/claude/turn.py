"""One Claude Code turn, as a pure machine: lines in, `TurnEvent`s and one outcome out."""

from collections import deque
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from claw.agents.claude.commands import findings_text
from claw.agents.claude.permissions import EDIT_TOOLS, SHELL_TOOLS, edited_path
from claw.agents.claude.todos import TODO_TOOLS, TodoList
from claw.agents.claude.wire import ContentBlock, Line, StreamEvent, ToolOutcome
from claw.agents.diffs import patch_of
from claw.agents.labels import command_label
from claw.agents.model_errors import classify, error_for
from claw.agents.reporting import MAX_TOOL_TEXT, EventQueue, FinishedMessages, fit_for_chat
from claw.agents.steps import with_diff, with_output
from claw.agents.tools import MCP_SERVER
from claw.core.turns import (
    AgentError,
    Blocked,
    Failure,
    Planned,
    Remark,
    Retrying,
    Steer,
    TokenUsage,
    ToolActivity,
    TurnEvent,
    TurnStarted,
)

MAX_EVENTS = 4096  # in each of the machine's buffers; one read of the pipe brings far fewer
MAX_UNREAD = 64  # messages that were added to the turn, and that Claude Code has yet to take
SIGN_IN_RETRIES = 2  # Claude Code would retry a bad key for minutes; once is enough to renew a token

# The values of a message's `error` that say more than its HTTP status.
_ERRORS = {
    "authentication_failed": Failure.SIGNED_OUT,
    "billing_error": Failure.SPEND_LIMIT,
    "model_not_found": Failure.MODEL_NOT_FOUND,
    "overloaded": Failure.MODEL_BUSY,
}


class TurnMachine:
    """The state of one turn.

    Claude Code also starts turns by itself, when a background command ends. So nothing belongs to this turn
    until Claude Code has named its prompt.
    """

    def __init__(
        self,
        uuid: str,
        model: str,
        steer: Steer | None = None,
        on_late_message: Callable[[str], None] | None = None,
        todos: TodoList | None = None,
        folder: Path = Path(),
    ) -> None:
        """`todos` is the thread's, and outlasts the turn."""
        self._folder = folder
        self._steer = steer
        self._on_late_message = on_late_message
        self._unread = {uuid}  # the prompt and steering messages that Claude Code has yet to take
        self._read: set[str] = set()  # those that it has taken since the last result
        self._usage = TokenUsage(0, 0)
        self.uuid = uuid
        self.model = model
        self._events = EventQueue(MAX_EVENTS)
        self.has_started = False
        self._message = ""  # the id of the one that the model is writing
        self._unconfirmed: deque[str] = deque(maxlen=MAX_EVENTS)  # its texts, which a retry would take back
        self._messages = FinishedMessages(self._events.append)
        self._tools: dict[str, ToolActivity] = {}  # those that still run
        self._reports: dict[str, ContentBlock] = {}  # likewise, but these show as what they report
        self._todos = todos or TodoList()
        self._plan: str | None = None  # once the model has presented one
        self._is_plan_unasked = False
        self._compact_error: str | None = None
        self._error: object = None
        self.outcome: str | AgentError | None = None

    def expect(self, uuid: str) -> bool:
        """Hold the turn open until one more message is answered. False if it is too late for that."""
        if self.outcome is not None or len(self._unread) >= MAX_UNREAD:
            return False
        self._unread.add(uuid)
        return True

    def receive(self, message: Line) -> None:
        if self.outcome is not None:
            return
        if message.type == "command_lifecycle":
            if message.state == "started":
                self._mark_read([message.command_uuid])
            elif message.command_uuid in self._unread | self._read and message.state == "cancelled":
                self.outcome = AgentError(Failure.MODEL_ERROR, "Claude Code dropped the message")
            return
        if (message.type, message.subtype) == ("system", "init") and not message.parent_tool_use_id:
            self.model = message.model or self.model
            if "msg_lifecycle_v1" not in message.capabilities:
                self.outcome = AgentError(Failure.CANNOT_START, "this version is too old; run claude update")
                return
        self._mark_read(message.user_message_uuids or [])
        if self._read and not message.parent_tool_use_id:
            if message.session_id and not self.has_started:
                self._start(message.session_id)
            self._advance(message)
        elif self._on_late_message and (text := answer_in(message)):
            self._on_late_message(text)
        if isinstance(self.outcome, AgentError):
            self._messages.release()
        if self.has_started:
            self._report_life(message)

    def take_plan(self, text: str, *, is_unasked: bool) -> None:
        """claw is about to interrupt the model, whose plan is then the answer. Empty means its last words."""
        self._confirm_texts()
        self._events.streaming = None
        self._plan, self._is_plan_unasked = text, is_unasked

    def note_blocked(self, blocked: Blocked) -> None:
        self._events.append(blocked)

    def note_denial(self, call: str) -> None:
        """Claude Code will report this call as an error like any other."""
        if tool := self._tools.get(call):
            self._tools[call] = replace(tool, reason="denied")

    def take_events(self) -> list[TurnEvent]:
        return self._events.take()

    def _start(self, thread: str) -> None:
        self.has_started = True
        self._events.append(TurnStarted(thread, self.model, self._steer))
        if unfinished := self._todos.carry_over():
            self._events.append(unfinished)

    def _report_life(self, message: Line) -> None:
        worker = message.parent_tool_use_id or ""
        if message.subtype == "api_retry":
            self._events.note_retry(worker, _retry_after(message.error_status, message.error))
        elif retry := message.subagent_retry:
            self._events.note_retry(worker, _retry_after(retry.error_status, retry.error_category))
        elif message.type in ("stream_event", "assistant", "result"):
            self._events.note_recovery(worker)
        if not self._events.is_retrying(worker):
            self._events.note_working()

    def _mark_read(self, uuids: list[str]) -> None:
        self._read |= self._unread.intersection(uuids)
        self._unread -= self._read

    def _advance(self, message: Line) -> None:
        match message.type:
            case "stream_event":
                self._stream(message.event)
            case "assistant" if message.error:  # the error's text, which is no answer
                self._error = message.error
            case "assistant":
                self._take_texts(message)
                for call in (block for block in message.blocks if block.type == "tool_use"):
                    self._take_call(call)
            case "user":
                for output in (block for block in message.blocks if block.type == "tool_result"):
                    self._take_output(output, message.tool_use_result)
            case "system" if message.compact_error:
                self._compact_error = message.compact_error
            case "system" if message.subtype == "api_retry":
                self._drop_unfinished()
                if message.error_status == 401 and message.attempt >= SIGN_IN_RETRIES:
                    self.outcome = AgentError(Failure.SIGNED_OUT)
            case "result":
                self._take_result(message)

    def _take_result(self, result: Line) -> None:
        self._drop_unfinished()
        plan, self._plan = self._plan, None
        has_failed = result.is_error and plan is None
        if self._compact_error and result.result == self._compact_error:  # which it calls a success
            has_failed = True
            self._messages.release(but=self._compact_error)  # it also comes as a message
        answer = "" if has_failed else (plan or "").strip() or answer_in(result) or self._messages.latest
        self._messages.release(but=answer)
        self._read.clear()
        if usage := result.usage:
            before = self._usage
            self._usage = TokenUsage(
                before.input + usage.all_input, before.output + (usage.output_tokens or 0)
            )
            self._events.append(self._usage)
        if has_failed:
            self.outcome = failure_of(result, self._error)
        elif not self._unread:
            if plan is not None and self._is_plan_unasked and answer:
                self._events.append(Planned())
            self.outcome = answer
        elif answer:  # the steering message gets a result of its own
            self._events.append(Remark(answer))

    def _stream(self, event: StreamEvent) -> None:
        if event.type == "message_start":
            self._drop_unfinished()
            self._message = event.message.id
        elif event.delta.type == "text_delta":
            self._events.streaming = self._message
            self._events.add_text(self._message, event.delta.text)
        elif event.delta.stop_reason:  # a cut stream has none, though its blocks are closed
            self._events.streaming, self._message = None, ""
            self._confirm_texts()

    def _take_texts(self, message: Line) -> None:
        """Claude Code reports each block of a message as it closes. Its result has only the last one."""
        is_streamed = bool(self._message) and message.message_id == self._message
        if not is_streamed:  # after a cut stream it asks again, without streaming
            self._drop_unfinished()
        self._unconfirmed.extend(block.text for block in message.blocks if block.type == "text")
        if not is_streamed:
            self._confirm_texts()

    def _confirm_texts(self) -> None:
        while self._unconfirmed:
            self._messages.add(self._unconfirmed.popleft())

    def _drop_unfinished(self) -> None:
        self._events.drop_unfinished()
        self._unconfirmed.clear()

    def _take_call(self, call: ContentBlock) -> None:
        if len(self._tools) + len(self._reports) >= MAX_EVENTS:
            return
        if call.name in (*TODO_TOOLS, "ReportFindings", "ExitPlanMode"):
            self._reports[call.id] = call
        else:
            self._tools[call.id] = _describe(call)
            self._events.append(self._tools[call.id])

    def _take_output(self, block: ContentBlock, outcome: object) -> None:
        if tool := self._tools.pop(block.tool_use_id, None):
            if block.is_error or tool.kind == "command":
                tool = with_output(tool, _text_of(block.content))
            elif tool.kind == "file" and (patch := _patch(self._folder, tool.label, outcome)):
                tool = with_diff(tool, patch)
            self._events.append(replace(tool, status="failed" if block.is_error else "done"))
        elif (call := self._reports.pop(block.tool_use_id, None)) and not block.is_error:
            if call.name == "ReportFindings":  # the model is told not to repeat them in its answer
                self._confirm_texts()
                self._messages.add(findings_text(call.input))
            elif isinstance(outcome, ToolOutcome) and self._todos.apply(call, outcome):
                self._events.append(self._todos.event)


def answer_in(message: Line) -> str:
    """The text, if the message ends a turn with some."""
    said = message.result or ""
    return said if message.type == "result" and not message.is_error and said.strip() else ""


def failure_of(result: Line, error: object = None) -> AgentError:
    """The error of a result that has `is_error`. Its subtype tells nothing: it may be `success`."""
    said = result.result or " ".join(result.errors) or result.terminal_reason or ""
    status = result.api_error_status
    if result.terminal_reason in ("prompt_too_long", "blocking_limit"):
        failure = Failure.CONTEXT_FULL
    elif status == 403 and "/login" not in said:  # it calls a blocked region a failed sign-in too
        failure = Failure.MODEL_REFUSED
    else:
        failure = _ERRORS.get(str(error)) or classify(status, said)
    if failure is Failure.MODEL_ERROR and error == "rate_limit":
        failure = Failure.RATE_LIMITED
    return error_for(failure, said)


def _retry_after(status: int | None, error: object) -> Retrying:
    if status is None:
        return Retrying("no connection")
    cause = f"HTTP {status} {str(error or '').replace('_', ' ')}".removesuffix(" unknown")
    return Retrying(fit_for_chat(cause), is_rate_limit=status == 429)


def _describe(use: ContentBlock) -> ToolActivity:
    def argument(*names: str) -> str:
        return next((str(use.input[name])[:MAX_TOOL_TEXT] for name in names if use.input.get(name)), "")

    if use.name in SHELL_TOOLS:
        return ToolActivity(use.id, "command", command_label(str(use.input.get("command") or "")), "running")
    if use.name in EDIT_TOOLS:
        sides = (("-", argument("old_string")), ("+", argument("new_string", "content", "new_source")))
        diff = "\n".join(sign + line for sign, text in sides for line in text.splitlines())
        path = edited_path(use.input)[:MAX_TOOL_TEXT]
        return with_diff(ToolActivity(use.id, "file", path, "running"), diff)
    if use.name == "WebSearch":
        return ToolActivity(use.id, "search", argument("query"), "running")
    name = use.name.removeprefix(f"mcp__{MCP_SERVER}__")
    return ToolActivity(use.id, "tool", name, "running", argument("file_path", "pattern", "url"))


def _patch(folder: Path, path: str, outcome: object) -> str:
    """What an edit has done. Claude Code's own patch would not apply, since it has spaces for tabs."""
    match outcome:
        case ToolOutcome(type="create", content=str(new)):
            return patch_of(folder, path, None, new)
        case ToolOutcome(original_file=str(old), content=str(new)):
            return patch_of(folder, path, old, new)
        case ToolOutcome(original_file=str(old), old_string=str(before), new_string=str(after)):
            count = -1 if outcome.replace_all and before else 1
            return patch_of(folder, path, old, old.replace(before, after, count))
    return ""


def _text_of(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return str(content or "")
