"""Keeps what one bot left in the store from the next account of the same name."""

from collections.abc import Mapping

from claw.store.chats import Chats
from claw.store.database import Database

_BOT = "account.bot"  # the note that says whose message ids these are
_RETIRED = "account.retired"  # the note that asks for an erasing


class Accounts:
    def __init__(self, database: Database, chats: Chats) -> None:
        self._db = database
        self._chats = chats

    def retire(self, account: str) -> None:
        """End its pairings now. A running claw may still write under the name, so `settle` does the rest."""
        with self._db.transaction():
            for table in ("pairings", "codes"):
                self._db.write(f"DELETE FROM {table} WHERE account = ?", account)
            self._note(account, _RETIRED, "")

    def settle(self, bots: Mapping[str, str]) -> None:
        """While nothing is served: erase the retired accounts, and those of `bots` that changed their bot."""
        with self._db.transaction():
            for (account,) in self._db.read("SELECT account FROM notes WHERE name = ?", _RETIRED):
                self._erase(account)
            for account, bot in bots.items():
                known = self._db.scalar(
                    "SELECT value FROM notes WHERE account = ? AND name = ?", account, _BOT
                )
                if known not in (None, bot):
                    self._erase(account)
                    self._db.write("DELETE FROM messages WHERE account = ?", account)
                if known != bot:
                    self._note(account, _BOT, bot)

    def _erase(self, account: str) -> None:
        """Message ids stay, so that the same bot runs nothing twice. So do the newcomer's codes."""
        self._chats.drop_cache()
        its_chats = "json_extract(chat, '$[0]') = ?"
        for rows in (
            f"memories WHERE thread IN (SELECT id FROM threads WHERE {its_chats})",
            *(
                f"{table} WHERE {its_chats}"
                for table in ("chats", "held", "questions", "roundtables", "minutes")
            ),
            *(f"{table} WHERE account = ?" for table in ("pairings", "strangers", "outbox")),
            f"notes WHERE account = ? AND name != '{_BOT}'",
        ):
            self._db.write(f"DELETE FROM {rows}", account)
        self._db.write(
            "UPDATE messages SET state = 'unknown' WHERE account = ? AND state IN ('queued', 'running')",
            account,
        )

    def _note(self, account: str, name: str, value: str) -> None:
        self._db.write("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", account, name, value)
