"""Files that came without words, and wait for their chat's next prompt in the same project."""

from pathlib import Path

from claw.core.files import MAX_FILES, SavedFile
from claw.core.keys import ChatKey
from claw.store.chats import HERE, PLACE
from claw.store.database import Database

MAX_ROWS = 100_000  # in all chats; the files of older rows have long been swept away


class PendingFiles:
    """A row without a path stands for a file that was refused."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def has_any(self, chat: ChatKey) -> bool:
        """In any project. Nearly every prompt needs only this."""
        return bool(self._db.scalar("SELECT 1 FROM held WHERE chat = ? LIMIT 1", chat))

    def files(self, chat: ChatKey) -> list[SavedFile]:
        sql = f"SELECT name, path, is_image FROM held WHERE {HERE} AND path IS NOT NULL ORDER BY number"
        return [SavedFile(name, Path(path), bool(image)) for name, path, image in self._db.read(sql, chat)]

    def refused(self, chat: ChatKey) -> list[str]:
        sql = f"SELECT name FROM held WHERE {HERE} AND path IS NULL ORDER BY number"
        return [name for (name,) in self._db.read(sql, chat)]

    def add(self, chat: ChatKey, file: SavedFile) -> None:
        self._db.write(f"DELETE FROM held WHERE {HERE} AND name = ?2 AND path IS NULL", chat, file.name)
        sql = f"INSERT INTO held VALUES (NULL, ?1, ?2, ?3, ?4, {PLACE})"
        self._db.write(sql, chat, file.name, str(file.path), file.is_image)

    def add_refused(self, chat: ChatKey, name: str) -> None:
        if len(self.refused(chat)) < MAX_FILES:
            self._db.write(f"INSERT INTO held VALUES (NULL, ?1, ?2, NULL, 0, {PLACE})", chat, name)

    def remove(self, chat: ChatKey, file: SavedFile) -> None:
        self._db.write("DELETE FROM held WHERE chat = ? AND path = ?", chat, str(file.path))

    def clear(self, chat: ChatKey) -> None:
        self._db.write(f"DELETE FROM held WHERE {HERE}", chat)

    def prune(self) -> None:
        sql = "DELETE FROM held WHERE number IN (SELECT number FROM held ORDER BY 1 DESC LIMIT -1 OFFSET ?)"
        self._db.write(sql, MAX_ROWS)
