"""The outbox's table: what has been said and not yet confirmed.

A row that cannot be decoded never fails a call, so it cannot hold up the rows around it.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import msgspec

from claw.core.keys import ChatKey
from claw.core.outbound import Durable, File, Text
from claw.store.database import Database, StoreError, parse_chat

_DECODING_ERRORS = (ValueError, TypeError, RecursionError)


class Unsplit(msgspec.Struct, frozen=True, tag="unsplit"):
    """A long text that has yet to be cut into messages."""

    text: Text


Stored = Durable | Unsplit


class UnsentItem(NamedTuple):
    """One row of the outbox."""

    number: int
    item: Stored | None  # None if it cannot be decoded


class Unsent:
    """What each chat is still owed, in the order in which it must be sent."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._decoder: msgspec.json.Decoder[Stored] = msgspec.json.Decoder(Stored)
        self._at_most: dict[str, int] = {}  # by account: its last count, plus all that was added since

    def add(self, chat: ChatKey, item: Stored) -> None:
        self._insert(chat, msgspec.json.encode(item))

    def oldest(self, chat: ChatKey) -> UnsentItem | None:
        rows = self._db.read("SELECT number, item FROM outbox WHERE chat = ? ORDER BY number LIMIT 1", chat)
        return UnsentItem(rows[0][0], self._decode(rows[0][1])) if rows else None

    def replace_oldest(self, chat: ChatKey, items: Iterable[Durable]) -> None:
        """Put `items` in its place. What waited behind it is numbered afresh, and so stays behind."""
        with self._db.transaction():
            _, *behind = self._db.read("SELECT item FROM outbox WHERE chat = ? ORDER BY number", chat)
            self._db.write("DELETE FROM outbox WHERE chat = ?", chat)
            for item in items:
                self.add(chat, item)
            for (encoded,) in behind:
                self._insert(chat, encoded)

    def remove(self, unsent: UnsentItem) -> None:
        self._db.write("DELETE FROM outbox WHERE number = ?", unsent.number)

    def chats(self, account: str) -> list[ChatKey]:
        """The chats that are owed something, longest waiting first."""
        sql = "SELECT chat FROM outbox WHERE account = ? GROUP BY chat ORDER BY min(number)"
        chats = []
        for (chat,) in self._db.read(sql, account):
            with suppress(*_DECODING_ERRORS):
                chats.append(parse_chat(chat))
        return chats

    def files(self) -> list[File]:
        """The unsent files of every account, configured or not."""
        items = (self._decode(encoded) for (encoded,) in self._db.read("SELECT item FROM outbox"))
        return [item for item in items if isinstance(item, File)]

    def has_fewer(self, account: str, *, than: int) -> bool:
        """Whether the account's outbox has room. Not for use inside a transaction.

        It is asked for every message, so it counts only when the limit may have been reached. If the store
        cannot be read it says yes, so that the message reaches the router, which holds it and says why.
        """
        if self._at_most.get(account, than) >= than:
            try:
                self._at_most[account] = self.count(account)
            except StoreError:
                return True
        return self._at_most[account] < than

    def count(self, account: str) -> int:
        return int(self._db.scalar("SELECT count(*) FROM outbox WHERE account = ?", account))

    def _insert(self, chat: ChatKey, encoded: bytes) -> None:
        if chat.account in self._at_most:
            self._at_most[chat.account] += 1
        self._db.write("INSERT INTO outbox VALUES (NULL, ?, ?, ?)", chat.account, chat, encoded)

    def _decode(self, encoded: bytes) -> Stored | None:
        try:
            return self._decoder.decode(encoded)
        except _DECODING_ERRORS:
            return None
