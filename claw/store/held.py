"""Files that came without words, and wait for their chat's next prompt."""

from pathlib import Path

from claw.core.files import MAX_FILES, SavedFile
from claw.core.keys import ChatKey
from claw.store.database import Database

MAX_ROWS = 100_000  # in all chats; the files of older rows have long been swept away


class Held:
    """A row without a path stands for a file that was refused."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def files(self, chat: ChatKey) -> list[SavedFile]:
        sql = "SELECT name, path, is_image FROM held WHERE chat = ? AND path IS NOT NULL ORDER BY number"
        return [SavedFile(name, Path(path), bool(image)) for name, path, image in self._db.read(sql, chat)]

    def refused(self, chat: ChatKey) -> list[str]:
        sql = "SELECT name FROM held WHERE chat = ? AND path IS NULL ORDER BY number"
        return [name for (name,) in self._db.read(sql, chat)]

    def add(self, chat: ChatKey, file: SavedFile) -> None:
        self._db.write("DELETE FROM held WHERE chat = ? AND name = ? AND path IS NULL", chat, file.name)
        sql = "INSERT INTO held VALUES (NULL, ?, ?, ?, ?)"
        self._db.write(sql, chat, file.name, str(file.path), file.is_image)

    def add_refused(self, chat: ChatKey, name: str) -> None:
        if len(self.refused(chat)) < MAX_FILES:
            self._db.write("INSERT INTO held VALUES (NULL, ?, ?, NULL, 0)", chat, name)

    def remove(self, chat: ChatKey, file: SavedFile) -> None:
        self._db.write("DELETE FROM held WHERE chat = ? AND path = ?", chat, str(file.path))

    def clear(self, chat: ChatKey) -> None:
        self._db.write("DELETE FROM held WHERE chat = ?", chat)

    def prune(self) -> None:
        sql = "DELETE FROM held WHERE number IN (SELECT number FROM held ORDER BY 1 DESC LIMIT -1 OFFSET ?)"
        self._db.write(sql, MAX_ROWS)
