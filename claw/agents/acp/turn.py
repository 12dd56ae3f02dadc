"""One ACP turn, as a pure machine: updates in, `TurnEvent`s and an answer out."""

from collections import deque
from typing import Literal

from msgspec.structs import replace

from claw.agents.acp.wire import Ending, Text, Update
from claw.core.turns import AgentError, Failure, TextDelta, TokenUsage, ToolActivity, TurnEvent, Working

MAX_EVENTS = 1024  # unread events, and open tool calls; past it, the oldest gives way
MAX_DETAIL = 4000  # characters of a tool's label or output
MAX_ANSWER = 2**22  # characters; the end is kept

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
    def __init__(self) -> None:
        self._events: deque[TurnEvent] = deque(maxlen=MAX_EVENTS)
        self._calls: dict[str, Update] = {}
        self._tools_begun = 0
        self._item = self._text = ""  # the latest message
        self._refused: str | None = None  # a call that the agent has said nothing since

    def receive(self, update: Update) -> None:
        match update:
            case Update(session_update="agent_message_chunk", content=Text(text)) if text:
                self._add_text(update.message_id or f"message-{self._tools_begun}", text)
            case Update(session_update="tool_call" | "tool_call_update"):
                self._track_tool(update)
            case _ if not self._events:
                self._events.append(Working())

    def known_call(self, name: str) -> Update:
        return self._calls.get(name, Update())

    def note_refusal(self, call: Update) -> None:
        self._refused = (call.title or call.kind or "")[:100]

    def take_events(self) -> list[TurnEvent]:
        events = list(self._events)
        self._events.clear()
        return events

    def conclude(self, ending: Ending) -> str | AgentError:
        if ending.usage:
            self._events.append(TokenUsage(ending.usage.input_tokens, ending.usage.output_tokens))
        if self._refused is not None:  # OpenCode ends the turn there, as if all were well
            cause = f'not permitted by the profile\'s "allow" or the sandbox setting: {self._refused}'
            return AgentError(Failure.COMMAND_FAILED, cause)
        if ending.stop_reason == "cancelled" or (ending.stop_reason != "end_turn" and not self._text):
            return AgentError(Failure.MODEL_ERROR, f"the agent stopped: {ending.stop_reason[:40]}")
        return self._text

    def _add_text(self, item: str, text: str) -> None:
        self._text = (self._text + text if item == self._item else text)[-MAX_ANSWER:]
        self._item, self._refused = item, None
        match self._events[-1] if self._events else None:
            case TextDelta() as last if last.item == item and len(last.text) < MAX_ANSWER:
                self._events[-1] = TextDelta(item, last.text + text)
            case _:
                self._events.append(TextDelta(item, text))

    def _track_tool(self, update: Update) -> None:
        name = update.tool_call_id
        self._tools_begun += name not in self._calls
        news = {
            field: getattr(update, field)
            for field in ("kind", "title", "status", "locations", "content", "raw_input")
        }
        call = replace(self._calls.pop(name, update), **{k: v for k, v in news.items() if v is not None})
        if call.status not in _ENDS:
            self._calls[name] = call
            if len(self._calls) > MAX_EVENTS:
                del self._calls[next(iter(self._calls))]
        outputs = call.content if isinstance(call.content, list) else []
        detail = "\n".join(output.content.text or output.new_text for output in outputs)[-MAX_DETAIL:]
        kind, label = _KINDS.get(call.kind) or "tool", (call.title or "")[:MAX_DETAIL]
        self._events.append(ToolActivity(name, kind, label, _ENDS.get(call.status) or "running", detail))
