"""Passing what the user wrote or pressed on to the router.

The stored transcript is the queue: a message is stored first, and passed on at each start until it has ended.
The router ignores an id that it knows, so a crash between the two writes neither loses nor doubles it.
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
from claw.store.store import Store
from claw.store.web_chats import ShownFile
from claw.web.files import handle_of
from claw.web.transcript import key_of, ref_of

MAX_DELETED = 1_000  # chats whose turns have yet to be stopped; past it a deletion is refused


class Forwarder:
    """The task that hands the page's messages, presses and deletions to the router, so no route waits."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._deleted: deque[str] = deque()
        self._presses: dict[tuple[str, str], None] = {}  # chats and commands; one at most for each button
        self._work = Wakeup()

    @property
    def can_take_deletion(self) -> bool:
        return len(self._deleted) < MAX_DELETED

    def message_added(self) -> None:
        self._work.ring()

    def chat_deleted(self, chat: str) -> None:
        """The chat's turn is stopped as if by `/stop`."""
        self._deleted.append(chat)
        self._work.ring()

    def button_pressed(self, chat: str, command: str) -> None:
        """A press is not stored, because its question does not outlive claw either."""
        self._presses[chat, command] = None
        self._work.ring()

    async def serve(self, port: Port) -> NoReturn:
        store = self._store
        await store.retry(partial(store.web_chats.forget_deleted, WEB))
        last_seq = 0
        while True:
            if self._deleted:
                await port.hand_on(_message(self._deleted[0], "chat.deleted", "/stop", time.time()))
                self._deleted.popleft()
            elif entry := await store.retry(partial(store.web_chats.next_open, last_seq)):
                await port.hand_on(_message(entry.chat, entry.id or "", entry.text, entry.time, entry.files))
                last_seq = entry.seq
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
