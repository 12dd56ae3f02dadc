"""The files and forwards that came without words, and wait for their chat's next prompt."""

import time
from pathlib import Path

from claw.core.files import MAX_FILES, SavedFile
from claw.core.inbound import Forward
from claw.core.keys import ChatKey
from claw.store.chats import HERE, PROJECT
from claw.store.database import Database, StaleRows

MAX_PENDING_FILES = 100_000  # in all chats; the files of older rows have long been swept away
KEEP_FORWARDS = 7 * 86400.0  # seconds: as long as a received file


class PendingFiles:
    """What waits for each chat's next prompt, in the project that the chat was in.

    A file's row without a path stands for one that was refused. `message` is the id of the message that
    brought something.
    """

    def __init__(self, database: Database) -> None:
        self._db = database

    def files(self, chat: ChatKey) -> list[SavedFile]:
        return self._files(HERE, chat)

    def refused(self, chat: ChatKey) -> list[str]:
        sql = f"SELECT name FROM held WHERE {HERE} AND path IS NULL ORDER BY number"
        return [name for (name,) in self._db.read(sql, chat)]

    def forwards(self, chat: ChatKey) -> list[Forward]:
        """Their words alone. Their files are among the others."""
        sql = f"SELECT author, text FROM forwards WHERE {HERE} ORDER BY number"
        return [Forward(author, text) for author, text in self._db.read(sql, chat)]

    def add(self, chat: ChatKey, file: SavedFile, message: str | None = None) -> None:
        self._db.write(f"DELETE FROM held WHERE {HERE} AND name = ?2 AND path IS NULL", chat, file.name)
        self._db.write(
            f"INSERT INTO held VALUES (NULL, ?1, ?2, ?3, ?4, {PROJECT}, ?5, ?6)",
            *(chat, file.name, str(file.path), file.is_image),
            *(str(file.picture) if file.picture else None, message),
        )

    def add_refused(self, chat: ChatKey, name: str) -> None:
        if len(self.refused(chat)) < MAX_FILES:
            self._db.write(
                f"INSERT INTO held VALUES (NULL, ?1, ?2, NULL, 0, {PROJECT}, NULL, NULL)", chat, name
            )

    def add_forward(self, chat: ChatKey, forward: Forward, message: str) -> None:
        sql = f"INSERT INTO forwards VALUES (NULL, ?1, {PROJECT}, ?2, ?3, ?4, ?5)"
        self._db.write(sql, chat, time.time(), message, forward.author, forward.text)

    def remove(self, chat: ChatKey, file: SavedFile) -> None:
        self._db.write("DELETE FROM held WHERE chat = ? AND path = ?", chat, str(file.path))

    def remove_message(self, chat: ChatKey, message: str) -> list[SavedFile] | None:
        """Forget what one message brought, and return its files. None if nothing of it was waiting."""
        its_own = "chat = ?1 AND message = ?2"
        files = self._files(its_own, chat, message)
        self._db.write(f"DELETE FROM held WHERE {its_own}", chat, message)
        forwards = self._db.write(f"DELETE FROM forwards WHERE {its_own}", chat, message)
        return files if files or forwards else None

    def clear(self, chat: ChatKey) -> None:
        with self._db.transaction():
            self._db.write(f"DELETE FROM held WHERE {HERE}", chat)
            self._db.write(f"DELETE FROM forwards WHERE {HERE}", chat)

    def stale_rows(self) -> list[StaleRows]:
        return [
            StaleRows(
                "SELECT number, chat, name FROM held ORDER BY number DESC LIMIT -1 OFFSET ?",
                (MAX_PENDING_FILES,),
                "DELETE FROM held WHERE number = ? AND chat = ? AND name = ?",
            ),
            StaleRows(
                "SELECT number, since FROM forwards WHERE since < ?",
                (time.time() - KEEP_FORWARDS,),
                "DELETE FROM forwards WHERE number = ? AND since = ?",
            ),
        ]

    def _files(self, condition: str, *values: ChatKey | str) -> list[SavedFile]:
        sql = f"SELECT name, path, is_image, picture FROM held WHERE {condition} AND path IS NOT NULL"
        return [
            SavedFile(name, Path(path), bool(is_image), Path(picture) if picture else None)
            for name, path, is_image, picture in self._db.read(f"{sql} ORDER BY number", *values)
        ]
