"""What was said in a thread, for the agents that cannot remember it themselves."""

import time
from typing import Literal, NamedTuple

from claw.store.database import Database

MAX_SAID = 200  # in each thread; the oldest go
MAX_TEXT = 100_000  # characters; the middle of a longer message is dropped
MAX_ROWS = 100_000  # in all threads
ORPHAN_LIFETIME = 86400  # seconds, for a thread that no chat lists

Role = Literal["user", "assistant"]


class Said(NamedTuple):
    role: Role
    text: str


class ThreadHistory:
    def __init__(self, database: Database) -> None:
        self._db = database

    def recent(self, thread: str, count: int) -> list[Said]:
        """Oldest first."""
        sql = "SELECT role, text FROM memories WHERE thread = ? ORDER BY number DESC LIMIT ?"
        return [Said(*row) for row in reversed(self._db.read(sql, thread, count))]

    def add(self, thread: str, role: Role, text: str) -> None:
        if len(text) > MAX_TEXT:
            text = f"{text[: MAX_TEXT // 2]}\n[…]\n{text[-MAX_TEXT // 2 :]}"
        with self._db.transaction():
            self._db.write("INSERT INTO memories VALUES (NULL, ?, ?, ?, ?)", thread, role, text, time.time())
            self._db.write(
                "DELETE FROM memories WHERE number IN "
                "(SELECT number FROM memories WHERE thread = ? ORDER BY 1 DESC LIMIT -1 OFFSET ?)",
                *(thread, MAX_SAID),
            )

    def forget(self, thread: str) -> None:
        self._db.write("DELETE FROM memories WHERE thread = ?", thread)

    def prune(self) -> None:
        sql = "DELETE FROM memories WHERE said_at < ? AND thread NOT IN (SELECT id FROM threads)"
        self._db.write(sql, time.time() - ORPHAN_LIFETIME)
        self._db.write(
            "DELETE FROM memories WHERE number IN "
            "(SELECT number FROM memories ORDER BY 1 DESC LIMIT -1 OFFSET ?)",
            MAX_ROWS,
        )
