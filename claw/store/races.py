"""Each chat's race, from its start until a result is picked."""

from typing import NamedTuple

from claw.core.keys import ChatKey
from claw.store.database import Database, parse_chat


class OpenRace(NamedTuple):
    """A race whose worktrees are needed. `claw.chat.race.upkeep` bounds their number and age."""

    id: str
    since: float  # when it began, or its results were last shown or picked from
    saved: bytes = b""  # its results, which the store does not read; empty while it runs
    question: str = ""  # the id of the one that has its buttons


class OpenRaces:
    """One row for each chat at most."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def of(self, chat: ChatKey) -> OpenRace | None:
        rows = self._db.read("SELECT id, since, saved, question FROM races WHERE chat = ?", chat)
        return OpenRace(*rows[0]) if rows else None

    def all(self) -> dict[ChatKey, OpenRace]:
        """Without their results."""
        rows = self._db.read("SELECT chat, id, since, question FROM races")
        return {parse_chat(row[0]): OpenRace(row[1], row[2], question=row[3]) for row in rows}

    def put(self, chat: ChatKey, race: OpenRace) -> None:
        self._db.write("INSERT OR REPLACE INTO races VALUES (?, ?, ?, ?, ?)", chat, *race)

    def erase(self, chat: ChatKey) -> None:
        self._db.write("DELETE FROM races WHERE chat = ?", chat)
