"""One ACP turn, as a pure machine: updates in, `TurnEvent`s and an answer out."""

import io
from typing import Literal

from msgspec.structs import replace

from claw.agents.acp.plans import todos_in, writes_todos
from claw.agents.acp.quirks import Quirks
from claw.agents.acp.wire import PromptReply, TextContent, Update, Usage, failure_from
from claw.agents.labels import command_label
from claw.agents.reporting import MAX_TOOL_TEXT, EventQueue, FinishedMessages, fit_for_chat, message_in
from claw.agents.steps import with_diff, with_output
from claw.core.recent import Recent
from claw.core.turns import (
    AgentError,
    Failure,
    Retrying,
    TextDropped,
    TokenUsage,
    ToolActivity,
    TurnEvent,
)

MAX_EVENTS = 1024  # unread events, and open tool calls; past it, the oldest is dropped
MAX_ANSWER = 2**22  # characters of one message; the end is kept
MAX_PATCHES = 32  # of edits that were asked about, and have not ended

_KINDS: dict[str | None, Literal["command", "file", "search"]] = {
    "execute": "command",
    "edit": "file",
    "delete": "file",
    "move": "file",
    "search": "search",
    "fetch": "search",
}
_ENDS: dict[str | None, Literal["done", "failed"]] = {"completed": "done", "failed": "failed"}


class TurnMachine:
    """The state of one turn: its latest message, which is the answer, and its tool calls."""

    def __init__(self, quirks: Quirks) -> None:
        self._quirks = quirks
        self._events = EventQueue(MAX_EVENTS)
        self._calls = Recent[str, Update](MAX_EVENTS)  # the tool calls that still run
        # By call, what only claw knows of it.
        self._reasons = Recent[str, Literal["denied", "interrupted"]](MAX_EVENTS)
        self._patches = Recent[str, str](MAX_PATCHES)
        self._breaks = 0  # where an agent gives its messages no ids, each start and end of a call parts two
        self._messages = FinishedMessages(self._events.append)
        self._item, self._text = "", io.StringIO()  # the latest message
        self._refused: str | None = None  # the last refused call, unless the agent has spoken since
        self._is_refusal_reported = False
        self._is_retrying = False  # a call to the model has failed, and no tool has run since
        self._error: str | None = None  # the latest piece of text, if that reads as the agent's own error
        self._spoke_last = False  # whether any text has come since the last tool call began
        self._is_unanswered = False  # a request for approval has timed out
        self._plan: str | None = None  # one that the agent has put up for approval
        self._tokens = TokenUsage(0, 0)
        self._has_called_tool = False  # and so has called the model again, with the result
        self._counts_each_call = False  # of the model, so that a prompt's total would count them twice

    def receive(self, update: Update) -> None:
        if todos := todos_in(update, self.known_call(update.tool_call_id)):
            self._events.append(todos)
        if update.meta and update.meta.usage:
            self._counts_each_call = True
            self._count(update.meta.usage)
        match update:
            case _ if self._quirks.is_aside(update):
                self._events.note_working()
            case Update(content=TextContent(text)) if retry := self._quirks.retry.fullmatch(text):
                self._drop_message()
                self._is_retrying = True
                self._events.append(Retrying(fit_for_chat(retry["cause"])))
            case Update(session_update="agent_message_chunk", content=TextContent(text)) if text:
                self._add_text(update.message_id or f"message-{self._breaks}", text)
            case Update(session_update="tool_call" | "tool_call_update"):
                self._track_tool(update)
            case _:
                self._breaks += update.session_update == self._quirks.ends_message
                self._events.note_working()

    @property
    def is_speechless(self) -> bool:
        """Whether the model has said nothing since its last tool call, or nothing at all."""
        return not self._spoke_last and self._refused is None and self._plan is None

    @property
    def has_ended_at_refusal(self) -> bool:
        """Whether a call was refused, and the model has said nothing since."""
        return self._refused is not None

    @property
    def has_plan(self) -> bool:
        return self._plan is not None

    def known_call(self, name: str) -> Update:
        return self._calls.get(name, Update())

    def note_request(self, asked: Update) -> None:
        """Qwen names a command only when it asks for permission, so the step gets its label from there."""
        known = self.known_call(asked.tool_call_id)
        if known.kind == "execute" and asked.raw_input and not known.raw_input:
            self._track_tool(Update(tool_call_id=asked.tool_call_id, raw_input=asked.raw_input))

    def command_without_shell(self, update: Update) -> str:
        """What the model tried to run, if this update, not yet received, says that it has no shell tool."""
        if update.status not in _ENDS or not isinstance(update.content, list) or not update.content:
            return ""
        if not (missing := self._quirks.missing_tool.match(update.content[0].content.text)):
            return ""
        if (call := self.known_call(update.tool_call_id)).kind == "execute" and update.status == "failed":
            return _command_in(call)
        return "bash" if missing[1] == "bash" and call.kind == "other" else ""  # the command is left out

    def note_refusal(self, title: str, *, is_reported: bool = False) -> None:
        """`is_reported` says that a `Blocked` tells the chat what it was, and how to permit it."""
        self._refused, self._is_refusal_reported = title[:100], is_reported

    def note_denial(self, name: str) -> None:
        """The call ends here, since not every agent reports the end of one that it may not make."""
        self._reasons[name] = "denied"
        if name in self._calls:
            self._events.append(self._step(name, self._calls[name]))

    def note_patch(self, name: str, patch: str) -> None:
        """A request for permission has the whole file, where the call's updates may have only a piece."""
        self._patches[name] = patch[: MAX_TOOL_TEXT + 1]  # one more shows that there was more

    def note(self, event: TurnEvent) -> None:
        self._events.append(event)

    def note_unanswered(self) -> None:
        self._is_unanswered = True

    def note_plan(self, plan: str) -> None:
        """The turn is to end here, with the plan as its answer, or with its last message if that is empty."""
        self._plan = plan[-MAX_ANSWER:]

    def go_on_after(self, ending: PromptReply | AgentError) -> None:
        """claw has ended a prompt in order to tell the model something, and the turn goes on with another."""
        self._count_prompt(ending)
        for call in list(self._calls.values()):
            self._reasons.setdefault(call.tool_call_id, "interrupted")
            self._track_tool(Update(tool_call_id=call.tool_call_id, status="failed"))
        self._breaks += 1
        self._refused, self._error, self._spoke_last = None, None, False

    def take_events(self) -> list[TurnEvent]:
        return self._events.take()

    def conclude(self, ending: PromptReply | AgentError) -> str | AgentError:
        """The turn's answer, or why there is none."""
        self._count_prompt(ending)
        if self._plan is not None:
            last = self._finish_message()
            self._messages.add(self._plan)
            return self._plan.strip() or last
        if isinstance(ending, AgentError):
            return self._fail(ending)
        if self._error is not None:
            self._drop_message()
            return self._fail(failure_from(self._error))
        if self._refused is not None:  # several agents end the turn there, as if all were well
            if self._is_refusal_reported:
                return self._fail(AgentError(Failure.STEP_REFUSED))
            cause = 'not permitted by the profile\'s "allow" or the sandbox setting'
            cause = "nobody answered the request for approval" if self._is_unanswered else cause
            return self._fail(AgentError(Failure.COMMAND_FAILED, f"{cause}: {self._refused}"))
        answer = self._finish_message()
        if ending.stop_reason == "cancelled" or (ending.stop_reason != "end_turn" and not answer):
            return self._fail(
                AgentError(Failure.MODEL_ERROR, f"the agent stopped: {ending.stop_reason[:40]}")
            )
        return answer

    def _count_prompt(self, ending: PromptReply | AgentError) -> None:
        if isinstance(ending, PromptReply) and ending.usage and not self._counts_each_call:
            self._count(ending.usage)
        elif self._omits_calls:  # it reports nothing of a prompt that fails, though its earlier calls count
            self._count(Usage())

    @property
    def _omits_calls(self) -> bool:
        return self._quirks.counts_last_call and self._has_called_tool

    def _count(self, usage: Usage) -> None:
        usage, before = usage.whole, self._tokens
        self._tokens = TokenUsage(
            before.input + usage.input_tokens,
            before.output + usage.output_tokens,
            is_partial=self._omits_calls,
        )
        self._events.append(self._tokens)

    def _fail(self, error: AgentError) -> AgentError:
        """There is no answer, so all that the model has said is commentary."""
        self._finish_message()
        self._messages.release()
        return error

    def _add_text(self, item: str, text: str) -> None:
        # In the middle of a message, the same words would be the model's.
        error = (self._is_retrying or not self._spoke_last) and self._quirks.error.fullmatch(text)
        self._error, self._spoke_last = error["cause"] if error else None, True
        if item != self._item:
            self._finish_message()
        self._text.write(text)
        if self._text.tell() > 2 * MAX_ANSWER:  # seldom, since cutting copies it
            kept, self._text = self._text.getvalue()[-MAX_ANSWER:], io.StringIO()
            self._text.write(kept)
        self._item, self._refused = item, None
        self._events.add_text(item, text)

    def _finish_message(self) -> str:
        """End the latest message, and return the last one that says anything."""
        self._messages.add(self._text.getvalue()[-MAX_ANSWER:])
        self._text = io.StringIO()
        return self._messages.latest

    def _drop_message(self) -> None:
        """Take back the message that is being written. One that a tool call has followed is whole."""
        if self._spoke_last and self._text.tell():
            self._events.append(TextDropped(self._item))
            self._text = io.StringIO()

    def _track_tool(self, update: Update) -> None:
        name = update.tool_call_id
        is_todo_list = writes_todos(self._calls.get(name, update))  # its title changes when it ends
        if name not in self._calls:
            self._breaks += 1
            self._has_called_tool = True
            self._spoke_last, self._is_retrying, self._error = False, False, None
        changes = {
            field: getattr(update, field)
            for field in ("kind", "title", "status", "locations", "content", "raw_input")
        }
        call = replace(self._calls.pop(name, update), **{k: v for k, v in changes.items() if v is not None})
        if call.status not in _ENDS:
            self._calls[name] = call
        else:
            self._breaks += 1  # what Copilot said during the call was a sub-agent's report
        if is_todo_list and call.status != "failed":  # the list itself is shown
            self._events.note_working()
            return
        has_bare_error = call.status == "failed" and update.content is None  # as Copilot's failures have
        self._events.append(self._step(name, call, message_in(update.raw_output) if has_bare_error else ""))
        if call.status in _ENDS:
            self._reasons.pop(name, None)
            self._patches.pop(name, None)

    def _step(self, name: str, call: Update, error: str = "") -> ToolActivity:
        kind = _KINDS.get(call.kind) or "tool"
        label = command_label(_command_in(call)) if kind == "command" else (call.title or "")[:MAX_TOOL_TEXT]
        step = ToolActivity(name, kind, label, _ENDS.get(call.status) or "running")
        if reason := self._reasons.get(name):
            step = replace(step, status="failed", reason=reason)
        if step.status != "failed" and (patch := self._patches.get(name)):
            return with_diff(step, patch)
        outputs = call.content if isinstance(call.content, list) else []
        return with_output(step, error or "\n".join(each.content.text or each.new_text for each in outputs))


def _command_in(call: Update) -> str:
    """Some agents' titles add their own words to the command, or only describe it."""
    command = call.raw_input.get("command") if isinstance(call.raw_input, dict) else None
    return command if command and isinstance(command, str) else call.title or ""
