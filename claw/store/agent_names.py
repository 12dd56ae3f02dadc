"""Every place in which the store names an agent, so that all of them can follow a rename."""

from collections.abc import Mapping

from msgspec import json

from claw.core.keys import ChatKey
from claw.store.database import Database, Value, parse_chat

# Each table and column that holds an agent's name. All of these tables have a column `chat`.
_COLUMNS = (
    ("chats", "coder"),
    *((table, "agent") for table in ("threads", "model_picks", "plans", "daily_usage")),
)
# The tables whose column `saved` is JSON in which each key "agent", at any depth, holds one.
_JSON_TABLES = ("schedules", "hooks", "roundtables", "races")

OpenMessage = tuple[ChatKey, str]  # with its id


def rename_agents(database: Database, new_by_old: Mapping[str, str], chat: ChatKey | None = None) -> None:
    """Give agents their new names in one chat, or else everywhere. Doing it twice changes nothing.

    What is stored under a new name already may be a removed profile's, so it gives way.
    """
    where = "chat = ?3" if chat else "1"
    chats: list[Value] = [chat] if chat else []
    with database.transaction():
        for old, new in new_by_old.items():
            database.write(
                f"UPDATE threads SET is_current = 0 WHERE agent = ?2 AND is_current AND {where} "
                "AND (chat, project) IN "
                f"(SELECT chat, project FROM threads WHERE agent = ?1 AND is_current AND {where})",
                *(old, new, *chats),
            )
            for table, column in _COLUMNS:
                sql = f"UPDATE OR REPLACE {table} SET {column} = ?2 WHERE {column} = ?1 AND {where}"
                database.write(sql, old, new, *chats)
            for table in _JSON_TABLES:
                database.write(
                    f"UPDATE {table} SET saved = CAST(replace(saved, ?1, ?2) AS BLOB) "
                    f"WHERE {where} AND instr(saved, ?1)",
                    *(_as_member(old), _as_member(new), *chats),
                )
            # Only a message that may yet run needs its agent. Each half can use an index.
            for may_run in ("state IN ('queued', 'running')", "offer IS NOT NULL"):
                sql = f"UPDATE messages SET for_agent = ?2 WHERE {may_run} AND for_agent = ?1 AND {where}"
                database.write(sql, old, new, *chats)
            database.write("UPDATE OR REPLACE rate_limits SET agent = ?2 WHERE agent = ?1", old, new)


def open_messages(database: Database) -> set[OpenMessage]:
    """Those that wait or run. Their jobs hold agents' names in memory."""
    rows = database.read("SELECT chat, id FROM messages WHERE state IN ('queued', 'running')")
    return {(parse_chat(chat), message) for chat, message in rows}


def _as_member(agent: str) -> bytes:
    """As JSON has it. No text in the JSON can look the same, since its quotes are escaped."""
    return b'"agent":' + json.encode(agent)
