"""The offered tasks that someone has asked to run later, such as when a rate limit resets."""

import time
from typing import NamedTuple

from claw.core.keys import ChatKey, MessageRef
from claw.core.supervision import Wakeup
from claw.store.database import Database, StaleRows, parse_chat

MAX_DUE = 100  # that wait, in all chats; the words of each stay in memory
KEEP_OVERDUE = 7 * 86400.0  # seconds; as long as an offer lasts


class DueRetry(NamedTuple):
    """One task that is to run later."""

    chat: ChatKey
    task: MessageRef
    press: MessageRef  # the message that asked for it, with the time at which it is due as its `sent_at`
    is_sent: bool = False  # its time has come, and its chat has been given the message that runs it

    @property
    def due_at(self) -> float:
        return self.press.sent_at


class DueRetries:
    """Ids and times, and no words. A row counts only while its task is on offer."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self.added = Wakeup()

    def add(self, due: DueRetry) -> None:
        self._db.write(
            "INSERT OR REPLACE INTO due_retries VALUES (?, ?, ?, ?, ?, 0)",
            *(due.chat.account, due.task.id, due.press.id, due.press.sender, due.due_at),
        )
        self.added.ring()

    def all(self) -> list[DueRetry]:
        """The earliest first."""
        rows = self._db.read(
            "SELECT chat, task, messages.sender, sent_at, press, due.sender, due_at, is_sent "
            "FROM due_retries AS due CROSS JOIN messages ON messages.account = due.account AND id = task "
            "WHERE offer IS NOT NULL ORDER BY due_at"  # CROSS, so that SQLite reads the small table first
        )
        return [
            DueRetry(parse_chat(row[0]), MessageRef(*row[1:4]), MessageRef(*row[4:7]), bool(row[7]))
            for row in rows
        ]

    def in_chat(self, chat: ChatKey) -> dict[MessageRef, DueRetry]:
        """By task."""
        return {due.task: due for due in self.all() if due.chat == chat}

    def mark_sent(self, due: DueRetry) -> None:
        sql = "UPDATE due_retries SET is_sent = 1 WHERE account = ? AND task = ? AND press = ?"
        self._db.write(sql, due.chat.account, due.task.id, due.press.id)

    def remove(self, due: DueRetry) -> None:
        sql = "DELETE FROM due_retries WHERE account = ? AND task = ?"
        self._db.write(sql, due.chat.account, due.task.id)

    def stale_rows(self) -> list[StaleRows]:
        """Those that never ran, as when their account was removed."""
        return [
            StaleRows(
                "SELECT account, task, press FROM due_retries WHERE due_at < ?",
                (time.time() - KEEP_OVERDUE,),
                "DELETE FROM due_retries WHERE account = ? AND task = ? AND press = ?",
            )
        ]
