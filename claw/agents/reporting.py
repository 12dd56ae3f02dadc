"""What an agent reports to a chat, kept small and safe: a turn's events, and the details of an error."""

import re
from collections import deque

from claw.core.turns import TextDelta, TextDropped, ToolActivity, TurnEvent, Working

MAX_TOOL_TEXT = 4000  # characters of a tool's label, output or diff
MAX_DETAIL = 160  # characters of an error's detail

_PRIVATE = re.compile(
    r"""
      (?:,\ url:\ )? [a-z]+://\S+           # an address
    | (?:bearer\ |(?:key|token|secret|password)(?:\ provided)?["']?\ ?[:=]\ ?) \S+
    | \bsk-[\w*.-]+
    | [\w*+/=-]{28,}                        # as long as a key
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


class EventQueue:
    """The events of a turn that its caller has yet to read. When it is full, the oldest is dropped."""

    def __init__(self, limit: int) -> None:
        self._events: deque[TurnEvent] = deque(maxlen=limit)
        self.streaming: str | None = None  # the message that is being written

    def append(self, event: TurnEvent) -> None:
        self._events.append(event)

    def add_text(self, item: str, text: str, limit: int) -> None:
        """Join the text to the last event, if that is of the same message and shorter than `limit`."""
        match self._events[-1] if self._events else None:
            case TextDelta() as last if last.item == item and len(last.text) < limit:
                self._events[-1] = TextDelta(item, last.text + text)
            case _:
                self._events.append(TextDelta(item, text))

    def drop_unfinished(self) -> None:
        """Take back the message that is being written, if there is one."""
        if self.streaming is not None:
            self._events.append(TextDropped(self.streaming))
            self.streaming = None

    def update_tool(self, activity: ToolActivity) -> None:
        """Replace the last event, if that is an earlier state of the same tool call."""
        match self._events[-1] if self._events else None:
            case ToolActivity() as last if last.item == activity.item:
                self._events[-1] = activity
            case _:
                self._events.append(activity)

    def note_working(self) -> None:
        """Show that the agent is alive, unless another event already does."""
        if not self._events:
            self._events.append(Working())

    def take(self) -> list[TurnEvent]:
        events = list(self._events)
        self._events.clear()
        return events


def fit_for_chat(message: str) -> str:
    """An agent's error message on one short line, without addresses or keys."""
    text = _PRIVATE.sub("…", " ".join(message[:2000].split()))
    return text if len(text) <= MAX_DETAIL else text[: MAX_DETAIL - 1] + "…"
