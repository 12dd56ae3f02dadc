"""What sessions say between turns. ACP marks no end to a message, so a pause stands for one."""

from collections.abc import Callable
from typing import NoReturn

import trio

from claw.agents.acp.turn import MAX_ANSWER
from claw.agents.acp.wire import Text, Update
from claw.core.supervision import Wakeup

PAUSE = 2.0  # seconds
MAX_SESSIONS = 1024  # past it, the longest idle is no longer listened to


class Afterwords:
    def __init__(self) -> None:
        self._listeners: dict[str, Callable[[str], None]] = {}
        self._unsent: dict[str, tuple[str, float]] = {}  # by session: the text, and when it last grew
        self._heard = Wakeup()

    def listen(self, session: str, on_afterword: Callable[[str], None] | None) -> None:
        if on_afterword:
            self._listeners[session] = on_afterword
        if len(self._listeners) > MAX_SESSIONS:
            self.mute(next(iter(self._listeners)))

    def mute(self, session: str) -> None:
        """Call it before a session is opened again, which may replay its history."""
        self._deliver(session)
        self._listeners.pop(session, None)

    def receive(self, session: str, update: Update) -> None:
        match update:
            case Update(session_update="agent_message_chunk", content=Text(text)) if (
                session in self._listeners
            ):
                before, _ = self._unsent.pop(session, ("", 0))
                self._unsent[session] = (before + text)[-MAX_ANSWER:], trio.current_time()
                self._heard.ring()

    async def serve(self) -> NoReturn:
        try:
            while True:
                await self._heard.wait()
                while self._unsent:
                    session, (_, grew) = next(iter(self._unsent.items()))
                    if trio.current_time() >= grew + PAUSE:
                        self._deliver(session)
                    await trio.sleep_until(grew + PAUSE)
        finally:
            for session in list(self._unsent):
                self._deliver(session)

    def _deliver(self, session: str) -> None:
        text, _ = self._unsent.pop(session, ("", 0))
        if text.strip():
            self._listeners[session](text)
