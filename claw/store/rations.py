"""How much of its `Ration` each chat has used. Only the chats of a link that has one are here."""

import time

from msgspec import Struct, json

from claw.core.keys import ChatKey
from claw.store.database import Database, StaleRows

MAX_HELD = 200  # items of one chat; past this, no script, schedule or webhook adds to them
KEEP_RATIONS = 35 * 86400.0  # seconds after a chat's last message; every reply window is shorter

_HOLDING = "SELECT chat FROM rations WHERE is_holding"


class Used(Struct, frozen=True, omit_defaults=True):
    """What has happened in a chat since its latest message. This is a stored format."""

    heard_at: float = 0  # when that message was sent, by our own wall clock; 0 if there has been none
    sends: tuple[float, ...] = ()  # when each message began that has or may have arrived
    is_refused: bool = False  # the service has said that it takes no more
    is_warned: bool = False  # the chat has been told that its reply window is about to close
    is_invited: bool = False  # it has been asked to send any word, and no question or result has followed


class Rations:
    """Each chat's `Used`, and whether its unsent items are held."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def used(self, chat: ChatKey) -> Used:
        stored = self._db.scalar("SELECT used FROM rations WHERE chat = ?", chat)
        return json.decode(stored, type=Used) if stored else Used()

    def save(self, chat: ChatKey, used: Used) -> None:
        self._db.write(
            "INSERT INTO rations VALUES (?, ?, ?, ?, 0) "
            "ON CONFLICT DO UPDATE SET since = excluded.since, used = excluded.used",
            *(chat, chat.account, time.time(), json.encode(used)),
        )

    def set_holding(self, chat: ChatKey, is_holding: bool) -> bool:
        """It writes only a change, and returns whether there was one."""
        if is_holding == bool(self._db.scalar(f"{_HOLDING} AND chat = ?", chat)):
            return False
        with self._db.transaction():
            self.save(chat, self.used(chat))
            self._db.write("UPDATE rations SET is_holding = ? WHERE chat = ?", is_holding, chat)
        return True

    def held_in(self, chat: ChatKey) -> int:
        """How many of the chat's items wait for somebody to write there."""
        return self._count_held("chat", chat)

    def is_full(self, chat: ChatKey) -> bool:
        return self.held_in(chat) >= MAX_HELD

    def held_by(self, account: str) -> int:
        """The same, for all of an account's chats."""
        return self._count_held("account", account)

    def _count_held(self, column: str, value: ChatKey | str) -> int:
        sql = f"SELECT count(*) FROM outbox WHERE lane != 'paused' AND chat IN ({_HOLDING} AND {column} = ?)"
        return int(self._db.scalar(sql, value))

    def stale_rows(self) -> list[StaleRows]:
        return [
            StaleRows(
                "SELECT chat, since FROM rations WHERE since < ? AND chat NOT IN (SELECT chat FROM outbox)",
                (time.time() - KEEP_RATIONS,),
                "DELETE FROM rations WHERE chat = ? AND since = ?",
            )
        ]
