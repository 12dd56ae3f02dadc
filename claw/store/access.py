"""Who has paired, the codes that let someone pair, and what strangers have tried."""

import time
from typing import Literal, NamedTuple

from claw.store.database import Database

MAX_STRANGERS = 1_000  # for each account and kind of act, in an hour; further ones are not heard
MAX_CODES = 100  # live at once; a fresh one displaces the oldest
_HOUR = 3600


class Pairing(NamedTuple):
    user: str
    paired_at: float


class Access:
    def __init__(self, database: Database) -> None:
        self._db = database

    def pairings(self, account: str) -> list[Pairing]:
        """In the order in which they paired."""
        sql = "SELECT user, paired_at FROM pairings WHERE account = ? ORDER BY number"
        return [Pairing(*row) for row in self._db.read(sql, account)]

    def is_paired(self, account: str, user: str) -> bool:
        return bool(self._db.scalar("SELECT 1 FROM pairings WHERE account = ? AND user = ?", account, user))

    def pair(self, account: str, user: str) -> None:
        self._db.write("INSERT OR IGNORE INTO pairings VALUES (NULL, ?, ?, ?)", account, user, time.time())

    def revoke(self, account: str, user: str) -> bool:
        return bool(self._db.write("DELETE FROM pairings WHERE account = ? AND user = ?", account, user))

    def add_code(self, account: str, code_hash: str, lifetime: float) -> None:
        """Keep a fresh code. Whoever ran out of guesses may try again."""
        with self._db.transaction():
            self._db.write("INSERT INTO codes VALUES (?, ?, ?)", code_hash, account, time.time() + lifetime)
            self._db.write(
                "DELETE FROM codes WHERE hash IN "
                "(SELECT hash FROM codes ORDER BY expires_at DESC LIMIT -1 OFFSET ?)",
                MAX_CODES,
            )
            self._db.write("DELETE FROM strangers WHERE account = ? AND act = 'guess'", account)

    def spend_code(self, account: str, code_hash: str) -> bool:
        sql = "DELETE FROM codes WHERE hash = ? AND account = ? AND expires_at > ?"
        return bool(self._db.write(sql, code_hash, account, time.time()))

    def tally(self, account: str, user: str, act: Literal["guess", "hint"]) -> int | None:
        """Count one more act, and return this stranger's total for the hour. None when the table is full."""
        now, key = time.time(), (account, user, act)
        with self._db.transaction():
            self._db.write("DELETE FROM strangers WHERE since <= ?", now - _HOUR)
            where = "WHERE account = ? AND user = ? AND act = ?"
            if self._db.write(f"UPDATE strangers SET times = times + 1 {where}", *key):
                return int(self._db.scalar(f"SELECT times FROM strangers {where}", *key))
            count = "SELECT count(*) FROM strangers WHERE account = ? AND act = ?"
            if self._db.scalar(count, account, act) >= MAX_STRANGERS:
                return None
            self._db.write("INSERT INTO strangers VALUES (?, ?, ?, ?, 1)", *key, now)
            return 1
