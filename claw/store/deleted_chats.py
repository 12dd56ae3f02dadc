"""What the store still has of deleted web chats, and erasing it."""

from claw.store.database import Database

_DELETED = "json_extract(chat, '$[0]') = ?1 AND json_extract(chat, '$[2]') NOT IN (SELECT id FROM web_chats)"
_BUSY = (
    "SELECT chat FROM messages WHERE state IN ('queued', 'running') "
    "UNION ALL SELECT chat FROM outbox WHERE lane != 'paused'"
)
# A row of `chats` takes the chat's threads, plan, models, usage and branches with it.
_TABLES = ("chats", "held", "forwards", "questions", "roundtables", "minutes", "schedules", "outbox")


class DeletedChats:
    """The chats of the web chat's `account` that are no longer in its list.

    Their messages' ids stay, so that nothing runs twice. So do webhooks, which bring their chat back.
    """

    def __init__(self, database: Database) -> None:
        self._db = database

    def is_any_busy(self, account: str) -> bool:
        """Whether one still has a turn to end or a reply to send, either of which may leave more behind."""
        return bool(self._db.scalar(f"SELECT 1 FROM ({_BUSY}) WHERE {_DELETED} LIMIT 1", account))

    def erase(self, account: str) -> None:
        """Erase those that are not busy."""
        gone = f"{_DELETED} AND chat NOT IN ({_BUSY})"
        offers = f"messages INDEXED BY messages_offered WHERE offer IS NOT NULL AND {gone}"
        with self._db.transaction():
            for statement in (
                # Another chat may have taken a thread up with `/switch`.
                f"DELETE FROM memories WHERE thread IN (SELECT id FROM threads WHERE {gone} "
                f"EXCEPT SELECT id FROM threads WHERE NOT ({gone}))",
                *(f"DELETE FROM {table} WHERE {gone}" for table in _TABLES),
                f"DELETE FROM due_retries WHERE account = ?1 AND task IN (SELECT id FROM {offers})",
                f"UPDATE messages SET offer = NULL WHERE account = ?1 AND id IN (SELECT id FROM {offers})",
                # Only its words go. Without its row, a race would lose the unmerged work in its worktrees.
                f"UPDATE races SET saved = CAST('{{}}' AS BLOB), question = '' WHERE {gone}",
            ):
                self._db.write(statement, account)
