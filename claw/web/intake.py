"""Hands what the user wrote to the router.

The history is the queue: an entry is stored first, and handed on until it has ended. The router ignores an id
that it knows, so a crash between the two writes neither loses a message nor doubles it.
"""

import secrets
import time
from collections import deque
from functools import partial
from typing import NoReturn

from msgspec.structs import replace

from claw.config.settings import WEB
from claw.core.files import Attachment
from claw.core.inbound import Message
from claw.core.link import Port
from claw.core.supervision import Wakeup
from claw.store.database import persist
from claw.store.web_chats import ShownFile, WebChats
from claw.web.shelf import handle_of
from claw.web.transcript import key_of, ref_of

MAX_DELETED = 1_000  # chats whose turns have yet to be stopped


class Intake:
    def __init__(self, history: WebChats) -> None:
        self._history = history
        self._deleted: deque[str] = deque()
        self._presses: dict[tuple[str, str], None] = {}  # chats and commands; one at most for each button
        self._work = Wakeup()

    @property
    def can_take_deletion(self) -> bool:
        return len(self._deleted) < MAX_DELETED

    def entry_added(self) -> None:
        self._work.ring()

    def chat_deleted(self, chat: str) -> None:
        self._deleted.append(chat)
        self._work.ring()

    def button_pressed(self, chat: str, command: str) -> None:
        """A press is not stored, because its question does not outlive claw either."""
        self._presses[chat, command] = None
        self._work.ring()

    async def serve(self, port: Port) -> NoReturn:
        await persist(partial(self._history.forget_deleted, WEB))
        handed = 0
        while True:
            if self._deleted:
                await port.hand_on(_message(self._deleted[0], "chat.deleted", "/stop", time.time()))
                self._deleted.popleft()
            elif entry := await persist(partial(self._history.next_open, handed)):
                await port.hand_on(_message(entry.chat, entry.id or "", entry.text, entry.time, entry.files))
                handed = entry.seq
            elif self._presses:  # last, so that no press overtakes a `/stop`
                chat, command = press = next(iter(self._presses))
                typed = _message(chat, f"press.{secrets.token_hex(8)}", command, time.time())
                await port.hand_on(replace(typed, pressed=True))
                del self._presses[press]
            else:
                await self._work.wait()


def _message(
    chat: str, message_id: str, text: str, sent_at: float, files: tuple[ShownFile, ...] = ()
) -> Message:
    age = max(time.time() - sent_at, 0)
    attachments = tuple(Attachment(f.name, handle=handle_of(chat, f.id), size=f.size) for f in files)
    ref = ref_of(chat, message_id, sent_at)
    return Message(chat=key_of(chat), ref=ref, text=text, age=age, attachments=attachments)
