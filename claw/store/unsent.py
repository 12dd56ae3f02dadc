"""The outbox's table: what has been said and not yet confirmed."""

from typing import NamedTuple

import msgspec

from claw.core.keys import ChatKey
from claw.core.outbound import Durable
from claw.store.database import Database, parse_chat


class Parcel(NamedTuple):
    number: int
    item: Durable


class Unsent:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._decoder: msgspec.json.Decoder[Durable] = msgspec.json.Decoder(Durable)

    def add(self, chat: ChatKey, item: Durable) -> None:
        self._db.write(
            "INSERT INTO outbox VALUES (NULL, ?, ?, ?)", chat.account, chat, msgspec.json.encode(item)
        )

    def oldest(self, chat: ChatKey) -> Parcel | None:
        rows = self._db.read("SELECT number, item FROM outbox WHERE chat = ? ORDER BY number LIMIT 1", chat)
        return Parcel(rows[0][0], self._decoder.decode(rows[0][1])) if rows else None

    def replace(self, parcel: Parcel, item: Durable) -> None:
        self._db.write(
            "UPDATE outbox SET item = ? WHERE number = ?", msgspec.json.encode(item), parcel.number
        )

    def remove(self, parcel: Parcel) -> None:
        self._db.write("DELETE FROM outbox WHERE number = ?", parcel.number)

    def chats(self, account: str) -> list[ChatKey]:
        """The chats that are owed something, longest waiting first."""
        sql = "SELECT chat FROM outbox WHERE account = ? GROUP BY chat ORDER BY min(number)"
        return [parse_chat(chat) for (chat,) in self._db.read(sql, account)]

    def count(self, account: str) -> int:
        return int(self._db.scalar("SELECT count(*) FROM outbox WHERE account = ?", account))
