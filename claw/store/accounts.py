"""What the store keeps for each account, and how it is erased when the account is removed or replaced."""

from collections.abc import Mapping
from contextlib import suppress

from claw.store.database import Database, StoreError

_BOT = "account.bot"  # the note that says whose message ids these are
_RETIRED = "account.retired"  # the note that marks an account for erasing
CUTOFFS = "account.cutoffs"  # the note that stands in for the deleted ids of strangers' messages


class Notes:
    """Small values that an account's link keeps for itself, such as cursors. The link bounds them."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._unsaved: dict[tuple[str, str], str] = {}

    def get(self, account: str, name: str) -> str | None:
        if (account, name) in self._unsaved:
            return self._unsaved[account, name]
        sql = "SELECT value FROM notes WHERE account = ? AND name = ?"
        value: str | None = self._db.scalar(sql, account, name)
        return value

    def put(self, account: str, name: str, value: str) -> None:
        """Never fails: a value that the store refuses waits in memory, and goes with the next `put`.

        Only the latest value matters, and losing it is harmless: an old cursor only fetches repeats.
        """
        self._unsaved[account, name] = value
        with suppress(StoreError):
            for key, unsaved in list(self._unsaved.items()):
                self.write(*key, unsaved)
                del self._unsaved[key]

    def write(self, account: str, name: str, value: str) -> None:
        """For a note that another process must see. Raises `StoreError`."""
        self._db.write("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", account, name, value)


class Accounts:
    """Keeps what one bot left in the store from the next account of the same name."""

    def __init__(self, database: Database, notes: Notes) -> None:
        self._db = database
        self._notes = notes

    def retire(self, account: str) -> None:
        """End its pairings now. A running claw may still write under the name, so `settle` does the rest."""
        with self._db.transaction():
            for table in ("pairings", "codes"):
                self._db.write(f"DELETE FROM {table} WHERE account = ?", account)
            self._notes.write(account, _RETIRED, "")

    def settle(self, bots: Mapping[str, str]) -> None:
        """While nothing is served: erase the retired accounts, and those of `bots` that changed their bot."""
        with self._db.transaction():
            for (account,) in self._db.read("SELECT account FROM notes WHERE name = ?", _RETIRED):
                self._erase(account)
            for account, bot in bots.items():
                self._settle_bot(account, bot)

    def settle_one(self, account: str, bot: str | None) -> None:
        """Like `settle`, for one account that no running claw serves. `bot` is None if it is gone."""
        with self._db.transaction():
            if self._notes.get(account, _RETIRED) is not None:
                self._erase(account)
            if bot:
                self._settle_bot(account, bot)

    def claim(self, account: str, bot: str) -> bool:
        """Let a bot use the account's data, without erasing any. False if `settle` would have to."""
        is_retired = self._notes.get(account, _RETIRED) is not None
        if is_retired or self._notes.get(account, _BOT) not in (None, bot):
            return False
        self._settle_bot(account, bot)
        return True

    def _settle_bot(self, account: str, bot: str) -> None:
        known = self._notes.get(account, _BOT)
        if known not in (None, bot):
            self._erase(account)
            self._db.write("DELETE FROM messages WHERE account = ?", account)
        if known != bot:
            self._notes.write(account, _BOT, bot)

    def _erase(self, account: str) -> None:
        """Message ids stay, so that the same bot runs nothing twice. So do the new account's codes."""
        its_chats = "json_extract(chat, '$[0]') = ?"
        for rows in (
            f"memories WHERE thread IN (SELECT id FROM threads WHERE {its_chats})",
            *(
                f"{table} WHERE {its_chats}"
                for table in ("chats", "held", "forwards", "questions", "roundtables", "minutes", "rations")
            ),
            *(
                f"{table} WHERE account = ?"
                for table in ("pairings", "strangers", "outbox", "schedules", "hooks", "script_requests")
            ),
            f"notes WHERE account = ? AND name NOT IN ('{_BOT}', '{CUTOFFS}')",
        ):
            self._db.write(f"DELETE FROM {rows}", account)
        self._db.write("UPDATE messages SET offer = NULL WHERE account = ? AND offer IS NOT NULL", account)
        self._db.write(
            "UPDATE messages SET state = 'unknown' WHERE account = ? AND state IN ('queued', 'running')",
            account,
        )
