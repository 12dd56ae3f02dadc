"""Small values that an account's link keeps for itself, such as cursors. The link bounds them."""

from claw.store.database import Database


class Notes:
    def __init__(self, database: Database) -> None:
        self._db = database

    def get(self, account: str, name: str) -> str | None:
        sql = "SELECT value FROM notes WHERE account = ? AND name = ?"
        value: str | None = self._db.scalar(sql, account, name)
        return value

    def put(self, account: str, name: str, value: str) -> None:
        self._db.write("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", account, name, value)
