"""The latest plan of each chat, so that it can be approved even after a restart. The agent has its words."""

from typing import NamedTuple

from msgspec import json

from claw.core.keys import ChatKey
from claw.store.database import Database


class SavedPlan(NamedTuple):
    """Where a plan was made, and how far it has come."""

    project: str  # its `place`
    agent: str
    thread: str
    code: str  # names it in its buttons
    is_approved: bool = False
    is_passed_over: bool = False  # another task has run on its thread, so its buttons no longer work
    revisers: tuple[str, ...] = ()  # the people whose next message revises it


class Plans:
    """One row for each chat at most, which goes when the chat does."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def of(self, chat: ChatKey) -> SavedPlan | None:
        rows = self._db.read(f"SELECT {', '.join(SavedPlan._fields)} FROM plans WHERE chat = ?", chat)
        for *fields, revisers in rows:
            return SavedPlan(*fields)._replace(revisers=tuple(json.decode(revisers)))
        return None

    def save(self, chat: ChatKey, plan: SavedPlan) -> None:
        sql = "INSERT OR REPLACE INTO plans VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        self._db.write(sql, chat, *plan[:-1], json.encode(plan.revisers))

    def drop_revisers(self, chat: ChatKey, *, unless_by: str | None = None) -> None:
        """The chat has chosen an agent, which gets the next message. A plan by that one is still revised."""
        sql = "UPDATE plans SET revisers = ? WHERE chat = ? AND agent IS NOT ?"
        self._db.write(sql, json.encode(()), chat, unless_by)

    def forget(self, chat: ChatKey) -> None:
        self._db.write("DELETE FROM plans WHERE chat = ?", chat)
