"""Small values that an account's link keeps for itself, such as cursors. The link bounds them."""

from contextlib import suppress

from claw.store.database import Database, StoreError


class Notes:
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
        """If the store fails, the value waits in memory for the next `put`. An old cursor only repeats."""
        self._unsaved[account, name] = value
        with suppress(StoreError):
            for key, unsaved in list(self._unsaved.items()):
                self.write(*key, unsaved)
                del self._unsaved[key]

    def write(self, account: str, name: str, value: str) -> None:
        """For a note that another process must see. Raises `StoreError`."""
        self._db.write("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", account, name, value)
