"""What claw remembers of each chat: its language and its threads."""

import time
from typing import NamedTuple

from claw.core.keys import ChatKey
from claw.store.database import Database

# Past these, the least recently used are forgotten. The agent still has such a thread.
MAX_CHATS = 100_000
MAX_THREADS_PER_CHAT = 1_000


class Thread(NamedTuple):
    id: str
    alias: str | None  # the id that an app was given, before the agent had named the thread
    model: str
    turns: int
    used_at: float


class Chats:
    def __init__(self, database: Database) -> None:
        self._db = database

    def language(self, chat: ChatKey) -> str | None:
        language: str | None = self._db.scalar("SELECT language FROM chats WHERE chat = ?", chat)
        return language

    def set_language(self, chat: ChatKey, language: str) -> None:
        if language != self.language(chat):
            self._set(chat, language=language)

    def current_thread(self, chat: ChatKey) -> str | None:
        thread: str | None = self._db.scalar("SELECT thread FROM chats WHERE chat = ?", chat)
        return thread

    def switch(self, chat: ChatKey, thread: str | None, *, next_alias: str | None = None) -> None:
        """With no thread, the next prompt starts one, which also answers to `next_alias`."""
        self._set(chat, thread=thread, next_alias=next_alias)

    def next_alias(self, chat: ChatKey) -> str | None:
        alias: str | None = self._db.scalar("SELECT next_alias FROM chats WHERE chat = ?", chat)
        return alias

    def threads(self, chat: ChatKey) -> list[Thread]:
        """Newest first, by when they began, so that using a thread does not renumber the list."""
        sql = "SELECT id, alias, model, turns, used_at FROM threads WHERE chat = ? ORDER BY number DESC"
        return [Thread(*row) for row in self._db.read(sql, chat)]

    def count_turn(self, chat: ChatKey, thread: str, model: str) -> None:
        """Note that a turn began on `thread`, which becomes the chat's current one."""
        with self._db.transaction():
            alias = self.next_alias(chat)
            self.switch(chat, thread)
            self._db.write(
                "INSERT INTO threads VALUES (NULL, ?, ?, ?, ?, 1, ?) ON CONFLICT (chat, id) DO UPDATE "
                "SET model = excluded.model, turns = turns + 1, used_at = excluded.used_at",
                *(chat, thread, alias, model, time.time()),
            )

    def adopt(self, chat: ChatKey, thread: str) -> None:
        """Make a thread that began elsewhere the chat's current one."""
        with self._db.transaction():
            self.switch(chat, thread)
            sql = "INSERT OR IGNORE INTO threads VALUES (NULL, ?, ?, NULL, '', 0, ?)"
            self._db.write(sql, chat, thread, time.time())

    def forget_thread(self, chat: ChatKey, thread: str) -> None:
        with self._db.transaction():
            self._db.write("DELETE FROM threads WHERE chat = ? AND id = ?", chat, thread)
            self._db.write("UPDATE chats SET thread = NULL WHERE chat = ? AND thread = ?", chat, thread)

    def prune(self) -> None:
        self._db.write(
            "DELETE FROM chats WHERE chat IN "
            "(SELECT chat FROM chats ORDER BY thread IS NULL, used_at DESC LIMIT -1 OFFSET ?)",
            MAX_CHATS,
        )
        self._db.write(
            "DELETE FROM threads WHERE number IN (SELECT number FROM (SELECT number, row_number() "
            "OVER (PARTITION BY chat ORDER BY used_at DESC) AS place FROM threads) WHERE place > ?)",
            MAX_THREADS_PER_CHAT,
        )

    def _set(self, chat: ChatKey, **columns: str | None) -> None:
        values = {**columns, "used_at": time.time()}
        self._db.write(
            f"INSERT INTO chats (chat, {', '.join(values)}) VALUES (?{', ?' * len(values)}) "
            f"ON CONFLICT DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in values)}",
            chat,
            *values.values(),
        )
