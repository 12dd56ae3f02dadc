"""Which questions are open, without their words, so that a restart can take their buttons away."""

from claw.core.keys import ChatKey
from claw.store.database import Database, parse_chat


class Questions:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, chat: ChatKey, question: str) -> None:
        self._db.write("INSERT OR REPLACE INTO questions VALUES (?, ?)", question, chat)

    def remove(self, question: str) -> None:
        self._db.write("DELETE FROM questions WHERE id = ?", question)

    def all(self) -> list[tuple[ChatKey, str]]:
        rows = self._db.read("SELECT chat, id FROM questions")
        return [(parse_chat(chat), question) for chat, question in rows]
