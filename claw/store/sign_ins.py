"""The web chat's one-time codes and the secrets that they are traded for. Only hashes are kept."""

import hashlib
import secrets
import time
from typing import Literal

from claw.store.database import Database

CODE_LIFETIME = 3600
SECRET_LIFETIME = 90 * 86400
MAX_OF_A_KIND = 100  # a fresh one displaces the oldest


class SignIns:
    def __init__(self, database: Database) -> None:
        self._db = database

    def issue_code(self) -> str:
        return self._issue("code", CODE_LIFETIME)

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
                *(kind, MAX_OF_A_KIND),
            )
        return key


def _hash(key: str) -> str:
    """The keys are long and random, so a quick hash with no salt is enough."""
    return hashlib.sha256(key.encode()).hexdigest()
