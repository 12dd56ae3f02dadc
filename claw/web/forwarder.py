"""Passing what the user wrote, edited or pressed on to the router.

The stored transcript is the queue: a message is stored first, and passed on at each start until it has ended.
The router ignores an id that it knows, so a crash between the two writes neither loses nor doubles it.
"""

import secrets
import time
from collections import deque
from functools import partial
from math import inf
from typing import NoReturn

import trio
from msgspec.structs import replace

from claw.config.settings import WEB
from claw.core.inbound import Edit, Message
from claw.core.link import Port
from claw.core.outbound import Button
from claw.core.supervision import Wakeup
from claw.store.store import Store
from claw.store.web_chats import Entry
from claw.web.entries import key_of, ref_of
from claw.web.files import LOOK_AGAIN, attachment_of
from claw.web.transcript import Transcript
from claw.web.turns import PRESS

MAX_DELETED = 1_000  # chats whose turns have yet to be stopped; past it a deletion is refused


class Forwarder:
    """The task that hands the page's messages, presses and deletions to the router, so no route waits."""

    def __init__(self, store: Store, transcript: Transcript) -> None:
        self._store = store
        self._transcript = transcript
        self._deleted: deque[str] = deque()
        self._presses: dict[tuple[str, str], str] = {}  # ids by chat and command: one at most for each button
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

    def button_pressed(self, chat: str, command: str, offered: Button | None = None) -> None:
        """A press is not stored: after a crash, what it was about has ended, or can be pressed again.

        `offered` is the button, if it is an offer's.
        """
        self._presses.setdefault((chat, command), self._transcript.turns.new_press(offered))
        self._work.ring()

    async def serve(self, port: Port) -> NoReturn:
        store = self._store
        last_seq, has_leftovers = 0, True  # a crash may have cut a deletion short
        while True:
            if self._deleted:
                own_id = f"chat.deleted.{secrets.token_hex(4)}"  # a script or a webhook can bring a chat back
                await port.hand_on(_message(self._deleted[0], own_id, "/stop", time.time()))
                self._deleted.popleft()
                has_leftovers = True
            elif entry := await store.retry(partial(store.web_chats.next_open, last_seq)):
                if entry.edits:
                    await self._hand_on_edit(port, entry)
                elif not (entry.automatic or (entry.id or "").startswith(PRESS)):  # they only record a turn
                    await port.hand_on(message_of(entry))
                last_seq = entry.seq
            elif self._presses:  # last, so that no press overtakes a `/stop`
                chat, command = press = next(iter(self._presses))
                typed = _message(chat, self._presses[press], command, time.time())
                await port.hand_on(replace(typed, pressed=True))
                del self._presses[press]
            else:
                has_leftovers = has_leftovers and await store.retry(self._erase_deleted)
                with trio.move_on_after(LOOK_AGAIN if has_leftovers else inf):
                    await self._work.wait()

    def _erase_deleted(self) -> bool:
        """Erase what the store has of deleted chats. True if some of it has to wait."""
        if self._deleted:  # its `/stop` needs the chat's threads, to end their commands
            return True
        self._store.deleted_chats.erase(WEB)
        return self._store.deleted_chats.is_any_busy(WEB)

    async def _hand_on_edit(self, port: Port, edit: Entry) -> None:
        key, retry = key_of(edit.chat), self._store.retry
        edited = await retry(partial(self._store.web_chats.entry, key, edit.edits or ""))
        edited = edited or replace(edit, id=edit.edits)  # it was among the oldest, and has just gone
        own, message = message_of(edit), message_of(replace(edited, text=edit.text))
        await port.hand_on(Edit(chat=key, ref=own.ref, age=own.age, message=message))
        await retry(partial(self._transcript.edits.close_failed, key))  # the gate may end one in silence


def message_of(entry: Entry) -> Message:
    """A user's entry as the router takes it. Its id is all that is needed to read it again."""
    attachments = tuple(attachment_of(entry.chat, file) for file in entry.files)
    message = _message(entry.chat, entry.id or "", entry.text, entry.time)
    return replace(message, attachments=attachments, source=entry.id or "")


def _message(chat: str, message_id: str, text: str, sent_at: float) -> Message:
    age = max(time.time() - sent_at, 0)
    return Message(chat=key_of(chat), ref=ref_of(chat, message_id, sent_at), text=text, age=age)
