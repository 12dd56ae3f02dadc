"""What an agent reports to a chat, kept small and safe: a turn's events, and the details of an error."""

import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import msgspec

from claw.agents.jsonlines import UNREADABLE
from claw.core.turns import (
    Commentary,
    Planned,
    Remark,
    Retrying,
    TextDelta,
    TextDropped,
    Todo,
    ToolActivity,
    TurnEvent,
    TurnStarted,
    Working,
)

MAX_TOOL_TEXT = 4000  # characters of a tool's label, output or diff
MAX_DETAIL = 160  # characters of an error's detail
MAX_ERROR = 8000  # characters of an error that are searched for its cause, which is near the start
MAX_TODOS, MAX_TODO_TEXT = 100, 200  # items of a to-do list, and characters of each
MAX_DELTA = 2**16  # characters that are joined into one event
MAX_RETRYING = 1024  # sub-agents whose retries are remembered; an agent runs a few dozen at most
# The commentary of one turn. A model that works all day says a few thousand sentences.
MAX_COMMENTS = 10_000  # messages
MAX_COMMENTARY = 2**21  # characters
OMITTED = "[… further comments omitted / 其余说明已省略]"

_PRIVATE = re.compile(
    r"""
      (?:,\ url:\ )? [a-z]+://\S+           # an address
    | (?:bearer\ |(?:key|token|secret|password)(?:\ provided)?["']?\ ?[:=]\ ?) \S+
    | \bsk-[\w*.-]+
    | (?P<path> (?<![\w+=/-]) ~? (?:/(?![a-z0-9]{28})[\w.@-]+){2,}+ (?![*+=]) )  # a file, which is kept
    | [\w*+/=-]{28,}                        # as long as a key
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


def todo_of(text: str, status: object) -> Todo:
    """An item of a to-do list, from the status as any of the agents spells it."""
    if status in ("in_progress", "inProgress"):
        return Todo(text[:MAX_TODO_TEXT], "running")
    return Todo(text[:MAX_TODO_TEXT], "done" if status == "completed" else "pending")


class EventQueue:
    """The events of a turn that its caller has yet to read.

    When it is full, the oldest is dropped, unless that is the turn's start or a whole message.
    """

    def __init__(self, limit: int) -> None:
        self._events: deque[TurnEvent] = deque(maxlen=limit)
        self._spared: list[TurnEvent] = []  # older than all of `_events`
        self.streaming: str | None = None  # the message that is being written
        self._retrying: set[str] = set()  # those of the agent and its sub-agents whose last model call failed

    def append(self, event: TurnEvent) -> None:
        if len(self._events) == self._events.maxlen and len(self._spared) <= MAX_COMMENTS:
            oldest = self._events.popleft()
            if isinstance(oldest, TurnStarted | Remark | Commentary | Planned):
                self._spared.append(oldest)
        self._events.append(event)

    def add_text(self, item: str, text: str) -> None:
        """Join the text to the last event, if that is a short piece of the same message."""
        match self._events[-1] if self._events else None:
            case TextDelta() as last if last.item == item and len(last.text) < MAX_DELTA:
                self._events[-1] = TextDelta(item, last.text + text)
            case _:
                self.append(TextDelta(item, text))

    def drop_unfinished(self) -> None:
        """Take back the message that is being written, if there is one."""
        if self.streaming is not None:
            self.append(TextDropped(self.streaming))
            self.streaming = None

    def update_tool(self, activity: ToolActivity) -> None:
        """Replace the last event, if that is an earlier state of the same tool call."""
        match self._events[-1] if self._events else None:
            case ToolActivity() as last if last.item == activity.item:
                self._events[-1] = activity
            case _:
                self.append(activity)

    def note_retry(self, worker: str, retry: Retrying) -> None:
        """The agent, or the sub-agent of that name, shows no sign of life from now until `note_recovery`."""
        if len(self._retrying) < MAX_RETRYING:
            self._retrying.add(worker)
        self.append(retry)

    def note_recovery(self, worker: str) -> None:
        self._retrying.discard(worker)

    def is_retrying(self, worker: str) -> bool:
        return worker in self._retrying

    def note_working(self) -> None:
        """Show that the agent is alive, unless another event already does."""
        if not self._events or isinstance(self._events[-1], Retrying):
            self._events.append(Working())

    def take(self) -> list[TurnEvent]:
        events = [*self._spared, *self._events]
        self._spared.clear()
        self._events.clear()
        return events


class FinishedMessages:
    """What the model has said in a turn. Each message is held until it cannot be the answer any more."""

    def __init__(self, report: Callable[[Commentary], None]) -> None:
        self._report = report
        self._held: deque[str] = deque(maxlen=MAX_COMMENTS)
        self._reported = self._characters = 0
        self._is_full = False

    @property
    def latest(self) -> str:
        return self._held[-1] if self._held else ""

    def add(self, text: str, *, supersedes: bool = True) -> None:
        """Hold a message. Unless `supersedes` is false, no earlier one can be the answer any more."""
        if text.strip():
            if supersedes:
                self.release(but=text)
            self._held.append(text)

    def release(self, *, but: str = "") -> None:
        """Report the held messages as commentary, except one that the text `but` says again."""
        while self._held:
            text = self._held.popleft()
            if not (self._is_full or but.lstrip().startswith(text.strip())):
                self._reported += 1
                self._characters += len(text)
                self._is_full = self._reported >= MAX_COMMENTS or self._characters > MAX_COMMENTARY
                self._report(Commentary(OMITTED if self._is_full else text))


def message_in(data: object, depth: int = 4) -> str:
    """The words in an error's data. Agents wrap a model's error in objects, and in JSON inside strings."""
    if isinstance(data, str):
        with suppress(*UNREADABLE):
            return message_in(msgspec.json.decode(data[:MAX_ERROR], type=dict), depth) or data
        return data
    if isinstance(data, dict) and depth:
        keys = ("details", "message", "error", "reason", "detail")
        found = (message_in(data.get(key), depth - 1) for key in keys)
        return next(filter(None, found), "")
    return ""


def _without_json(message: str) -> str:
    """A service's reply, which may stand in the middle of an agent's own words, is cut to its message."""
    start, end = message.find("{"), message.rfind("}") + 1
    return message[:start] + message_in(message[start:end]) + message[end:] if 0 <= start < end else message


def fit_for_chat(message: str) -> str:
    """An agent's error message on one short line, without JSON, addresses or keys."""
    message = _without_json(message[:MAX_ERROR])
    text = _PRIVATE.sub(lambda found: found["path"] or "…", " ".join(message[:2000].split()))
    return text if len(text) <= MAX_DETAIL else text[: MAX_DETAIL - 1] + "…"
