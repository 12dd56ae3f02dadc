"""Who may use claw: the users who have paired in a chat, and the browsers that have signed in."""

import hashlib
import secrets
import time
from typing import Literal, NamedTuple

from claw.store.database import Database

# Strangers of one account who are counted in an hour. Further ones get no reply, and cannot pair: a guess
# that is not counted is not tried. So the second is far above any crowd, and a fresh code empties it.
MAX_STRANGERS = {"hint": 1_000, "guess": 20_000}
CODE_LIFETIME = 1800  # seconds for which a pairing code is good
MAX_CODES = 100  # live at once; a fresh one displaces the oldest
_HOUR = 3600

# The web chat's sign-ins.
SIGN_IN_LIFETIME = 3600
SECRET_LIFETIME = 90 * 86400
MAX_SIGN_INS = 100  # codes, and as many secrets; a fresh one displaces the oldest


class Pairing(NamedTuple):
    """A user who has paired with an account."""

    user: str
    paired_at: float


class Stranger(NamedTuple):
    """Someone without access who has written to an account in private."""

    user: str
    since: float


class Access:
    """Who has paired, the codes that let someone pair, and what strangers have tried."""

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

    def has_code(self, account: str) -> bool:
        sql = "SELECT 1 FROM codes WHERE account = ? AND expires_at > ?"
        return self._db.scalar(sql, account, time.time()) is not None

    def spend_code(self, account: str, code_hash: str) -> bool:
        sql = "DELETE FROM codes WHERE hash = ? AND account = ? AND expires_at > ?"
        return bool(self._db.write(sql, code_hash, account, time.time()))

    def turned_away(self, account: str, limit: int) -> list[Stranger]:
        """Those of the last hour, the latest first. Some may have been let in since."""
        sql = (
            "SELECT user, max(since) FROM strangers WHERE account = ? AND since > ? "
            "GROUP BY user ORDER BY 2 DESC LIMIT ?"
        )
        return [Stranger(*row) for row in self._db.read(sql, account, time.time() - _HOUR, limit)]

    def tally(self, account: str, user: str, act: Literal["guess", "hint"]) -> int | None:
        """Count one more act, and return this stranger's total for the hour. None when the table is full."""
        now, key = time.time(), (account, user, act)
        with self._db.transaction():
            expired = "DELETE FROM strangers WHERE account = ? AND act = ? AND since <= ?"
            self._db.write(expired, account, act, now - _HOUR)
            where = "WHERE account = ? AND user = ? AND act = ?"
            if self._db.write(f"UPDATE strangers SET times = times + 1 {where}", *key):
                return int(self._db.scalar(f"SELECT times FROM strangers {where}", *key))
            count = "SELECT count(*) FROM strangers WHERE account = ? AND act = ?"
            if self._db.scalar(count, account, act) >= MAX_STRANGERS[act]:
                return None
            self._db.write("INSERT INTO strangers VALUES (?, ?, ?, ?, 1)", *key, now)
            return 1


class SignIns:
    """The web chat's one-time codes, and the secrets that they are traded for. Only hashes are kept."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def issue_code(self) -> str:
        return self._issue("code", SIGN_IN_LIFETIME)

    def trade(self, code: str) -> str | None:
        """Spend a code, and return a secret. None if the code is wrong, used or expired."""
        with self._db.transaction():
            if not self._holds("code", code):
                return None
            self.revoke(code)
            return self._issue("secret", SECRET_LIFETIME)

    def knows(self, secret: str) -> bool:
        return self._holds("secret", secret)

    def revoke(self, secret: str) -> None:
        self._db.write("DELETE FROM web_keys WHERE hash = ?", _hash(secret))

    def revoke_all(self) -> None:
        self._db.write("DELETE FROM web_keys")

    def _holds(self, kind: Literal["code", "secret"], key: str) -> bool:
        sql = "SELECT 1 FROM web_keys WHERE hash = ? AND kind = ? AND expires_at > ?"
        return bool(self._db.scalar(sql, _hash(key), kind, time.time()))

    def _issue(self, kind: Literal["code", "secret"], lifetime: float) -> str:
        key = secrets.token_urlsafe(32)
        with self._db.transaction():
            self._db.write("INSERT INTO web_keys VALUES (?, ?, ?)", _hash(key), kind, time.time() + lifetime)
            self._db.write(
                "DELETE FROM web_keys WHERE hash IN "
                "(SELECT hash FROM web_keys WHERE kind = ? ORDER BY expires_at DESC LIMIT -1 OFFSET ?)",
                *(kind, MAX_SIGN_INS),
            )
        return key


def _hash(key: str) -> str:
    """The keys are long and random, so a quick hash with no salt is enough."""
    return hashlib.sha256(key.encode()).hexdigest()
