"""Each chat's open roundtable, and the minutes that wait for its next prompt."""

import time
from typing import NamedTuple

from claw.core.keys import ChatKey
from claw.store.database import Database, StaleRows, parse_chat

# A chat has at most one row of each kind, and a roundtable's own limits bound its size.
KEEP_SECONDS = 30 * 86400.0
MAX_ROWS = 1_000  # of each kind; past it the oldest go


class OpenRoundtable(NamedTuple):
    """A roundtable that has begun and not yet ended."""

    project: str  # its `Project.place`
    since: float  # when it began, or reached its last checkpoint
    round: int = 0  # of that checkpoint
    may_continue: bool = True
    saved: bytes = b""  # its whole state, which the store does not read
    question: str = ""  # what the checkpoint's buttons carry; empty while the agents speak
    set_aside: bool = False  # it has waited so long that text is a prompt again


class WaitingMinutes(NamedTuple):
    """The minutes of a finished roundtable, until a prompt has carried them."""

    project: str  # the `Project.place` of the one that was discussed
    markdown: str


class OpenRoundtables:
    """The open roundtable and the waiting minutes of each chat."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def of(self, chat: ChatKey) -> OpenRoundtable | None:
        rows = self._db.read(
            f"SELECT {', '.join(OpenRoundtable._fields)} FROM roundtables WHERE chat = ?", chat
        )
        return OpenRoundtable(*rows[0]) if rows else None

    def at_checkpoints(self) -> list[ChatKey]:
        """The chats whose roundtable waits to hear whether it should go on."""
        rows = self._db.read("SELECT chat FROM roundtables WHERE question != '' AND NOT set_aside")
        return [parse_chat(chat) for (chat,) in rows]

    def put(self, chat: ChatKey, roundtable: OpenRoundtable) -> None:
        self._db.write(
            "INSERT OR REPLACE INTO roundtables VALUES (?, ?, ?, ?, ?, ?, ?, ?)", chat, *roundtable
        )

    def erase(self, chat: ChatKey) -> None:
        self._db.write("DELETE FROM roundtables WHERE chat = ?", chat)

    def minutes(self, chat: ChatKey) -> WaitingMinutes | None:
        rows = self._db.read("SELECT project, markdown FROM minutes WHERE chat = ?", chat)
        return WaitingMinutes(*rows[0]) if rows else None

    def keep_minutes(self, chat: ChatKey, project: str, markdown: str) -> None:
        sql = "INSERT OR REPLACE INTO minutes VALUES (?, ?, ?, ?)"
        self._db.write(sql, chat, project, time.time(), markdown)

    def erase_minutes(self, chat: ChatKey) -> None:
        self._db.write("DELETE FROM minutes WHERE chat = ?", chat)

    def stale_rows(self) -> list[StaleRows]:
        return [
            StaleRows(
                f"SELECT chat, since FROM {table} WHERE since < ? "
                f"OR chat IN (SELECT chat FROM {table} ORDER BY since DESC LIMIT -1 OFFSET ?)",
                (time.time() - KEEP_SECONDS, MAX_ROWS),
                f"DELETE FROM {table} WHERE chat = ? AND since = ?",
            )
            for table in ("roundtables", "minutes")
        ]
