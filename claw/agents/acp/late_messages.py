"""What ACP sessions say between turns. ACP marks no end to a message, so a pause stands for one."""

from collections.abc import Callable
from typing import NoReturn

import trio
from msgspec import Struct

from claw.agents.acp.turn import MAX_ANSWER
from claw.agents.acp.wire import TextContent, Update
from claw.core.recent import Recent
from claw.core.supervision import Wakeup

PAUSE = 2.0  # seconds
MAX_SESSIONS = 1024  # past it, the longest idle is no longer listened to

Listener = Callable[[str], None]


class _Unfinished(Struct, frozen=True):
    """A message that may still grow."""

    listener: Listener
    text: str
    due: float  # when it is delivered, unless more comes


class LateMessageJoiner:
    """Joins the pieces of text that idle sessions send, and delivers each whole message."""

    def __init__(self) -> None:
        self._listeners = Recent[str, Listener](MAX_SESSIONS)
        self._unfinished: dict[str, _Unfinished] = {}  # by session, in the order that they are due
        self._received = Wakeup()

    def listen(self, session: str, listener: Listener | None) -> None:
        if listener:
            self._listeners[session] = listener

    def mute(self, session: str) -> None:
        """Stop listening. Call it before a session is opened again, which may replay its history."""
        self._deliver(session)
        self._listeners.pop(session, None)

    def receive(self, session: str, update: Update) -> None:
        listener = self._listeners.get(session)
        match update:
            case Update(session_update="agent_message_chunk", content=TextContent(text)) if listener:
                if before := self._unfinished.pop(session, None):
                    text = before.text + text
                due = trio.current_time() + PAUSE
                self._unfinished[session] = _Unfinished(listener, text[-MAX_ANSWER:], due)
                self._received.ring()

    async def serve(self) -> NoReturn:
        """Deliver each message after its pause, and all that are left when cancelled."""
        try:
            while True:
                await self._received.wait()
                while self._unfinished:
                    session, message = next(iter(self._unfinished.items()))
                    if trio.current_time() >= message.due:
                        self._deliver(session)
                    await trio.sleep_until(message.due)
        finally:
            for session in list(self._unfinished):
                self._deliver(session)

    def _deliver(self, session: str) -> None:
        if (message := self._unfinished.pop(session, None)) and message.text.strip():
            message.listener(message.text)
