"""Where each chat works within a project: its branch, its threads' folders, and what it has just undone."""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from claw.core.keys import ChatKey
from claw.store.database import Database

MAX_REVERTED = 50  # names that an agent is told of


class Branch(NamedTuple):
    """The branch that a chat has gone to with `/branch`."""

    name: str
    folder: Path  # where the chat works, in that branch's worktree


class ChatFolders:
    """One row for each chat and project at most, which goes when the chat does."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def branch(self, chat: ChatKey, project: str) -> Branch | None:
        sql = "SELECT branch, folder FROM chat_folders WHERE chat = ? AND project = ? AND branch IS NOT NULL"
        return next((Branch(name, Path(folder)) for name, folder in self._db.read(sql, chat, project)), None)

    def set_branch(self, chat: ChatKey, project: str, branch: Branch | None) -> None:
        self._set(chat, project, branch=branch and branch.name, folder=branch and str(branch.folder))

    def others_in(self, folder: Path, chat: ChatKey) -> int:
        """How many other chats work in a worktree's folder."""
        sql = "SELECT count(*) FROM chat_folders WHERE folder = ? AND chat != ?"
        return int(self._db.scalar(sql, str(folder), chat))

    def reverted(self, chat: ChatKey, project: str) -> list[str]:
        """The files that `/undo` or `/redo` has changed since the chat's agent last heard."""
        sql = "SELECT reverted FROM chat_folders WHERE chat = ? AND project = ?"
        return list(json.loads(self._db.scalar(sql, chat, project) or "[]"))

    def set_reverted(self, chat: ChatKey, project: str, names: Sequence[str]) -> None:
        self._set(chat, project, reverted=json.dumps(list(dict.fromkeys(names))[:MAX_REVERTED]))

    def of_thread(self, chat: ChatKey, thread: str) -> Path | None:
        """The folder of a thread's last turn, unless that was the project's own."""
        folder = self._db.scalar("SELECT folder FROM threads WHERE chat = ? AND id = ?", chat, thread)
        return Path(folder) if folder else None

    def summary_of(self, chat: ChatKey, thread: str) -> str:
        """What a race's winner did in that folder, until the thread's next turn."""
        return self._db.scalar("SELECT summary FROM threads WHERE chat = ? AND id = ?", chat, thread) or ""

    def move_thread(self, chat: ChatKey, thread: str, folder: Path | None, summary: str = "") -> None:
        sql = "UPDATE threads SET folder = ?, summary = ? WHERE chat = ? AND id = ?"
        self._db.write(sql, str(folder) if folder else None, summary or None, chat, thread)

    def _set(self, chat: ChatKey, project: str, **columns: str | None) -> None:
        updates = ", ".join(f"{name} = excluded.{name}" for name in columns)
        with self._db.transaction():
            self._db.write("INSERT OR IGNORE INTO chats (chat, used_at) VALUES (?, ?)", chat, time.time())
            self._db.write(
                f"INSERT INTO chat_folders (chat, project, {', '.join(columns)}) "
                f"VALUES (?, ?{', ?' * len(columns)}) ON CONFLICT DO UPDATE SET {updates}",
                *(chat, project, *columns.values()),
            )
