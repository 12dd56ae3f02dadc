"""What claw remembers of each chat: its language, routing, models, project, access level and threads."""

import time
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from msgspec import json

from claw.core.access import AccessLevel
from claw.core.keys import ChatKey
from claw.core.turns import BUILTIN
from claw.store.database import Database, StaleRows

# Past these, the least recently used are forgotten. The agent still has such a thread.
MAX_CHATS = 100_000
MAX_THREADS_PER_CHAT = 1_000
MAX_TOLD = 50  # topics for each thread
MAX_MODEL_PICKS = 250  # for each chat: more than it can have agents at one time
OPENING = 600  # characters of a thread's first message, which is plenty for a title

Mode = Literal["ai", "direct"]

# For statements whose first value is a chat: its project, and the rows that belong to both.
PROJECT = "coalesce((SELECT project FROM chats WHERE chat = ?1), '')"
HERE = f"chat = ?1 AND project = {PROJECT}"

# Each table and column that holds a project's `place`.
_PLACE_COLUMNS = (
    ("chats", "access_granted_in"),
    *((table, "project") for table in ("chats", "chat_folders", "threads", "held", "forwards")),
    *((table, "project") for table in ("plans", "roundtables", "minutes")),
)


class ThreadRow(NamedTuple):
    """One of a chat's threads with an agent."""

    id: str
    alias: str | None  # the id that an app was given, before the agent had named the thread
    model: str
    turns: int
    used_at: float
    agent: str
    is_current: bool  # its agent's next prompt in this chat goes on with it


class Overrides(NamedTuple):
    """What `/agent`, `/route` and `/coder` chose. None leaves it to the account."""

    mode: Mode | None = None
    coder: str | None = None


class ModelPick(NamedTuple):
    """What `/model` chose for one agent. None leaves it to the config, and then to the agent."""

    model: str | None = None
    is_unlisted: bool = False  # the owner took it from the agent's own list, and not from the config
    effort: str | None = None
    effort_for: str | None = None  # the model that was in force when the effort was chosen


class AccessChoice(NamedTuple):
    """What `/access` chose. `claw.chat.levels` says what it means in each project."""

    level: AccessLevel | None = None  # None leaves it to the config file
    granted_in: str | None = None  # the `place` of the project in which the owner last chose a level
    inherited: AccessLevel | None = None  # for a topic, the level of the chat that it is in
    inherited_in: str | None = None  # that chat's `granted_in`, if the topic shares its grant


class Rights(NamedTuple):
    """How much a workspace permits."""

    level: AccessLevel
    is_chosen: bool  # otherwise the level only resembles what `sandbox`, `network` and `allow` permit


class _Choices(NamedTuple):
    """The columns of a chat's row that commands set."""

    language: str | None = None
    mode: Mode | None = None
    coder: str | None = None
    model: str | None = None
    project: str | None = None
    listens: bool | None = None
    access: AccessLevel | None = None
    access_granted_in: str | None = None


class Chats:
    """Each chat's choices and threads. A thread belongs to the project that its chat was in."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def language(self, chat: ChatKey) -> str | None:
        return self._choices(chat).language

    def set_language(self, chat: ChatKey, language: str) -> None:
        if language != self.language(chat):
            self._set(chat, language=language)

    def overrides(self, chat: ChatKey) -> Overrides:
        choices = self._choices(chat)
        return Overrides(choices.mode, choices.coder)

    def set_overrides(self, chat: ChatKey, mode: Mode | None, coder: str | None) -> None:
        self._set(chat, mode=mode, coder=coder)

    def model(self, chat: ChatKey) -> str | None:
        return self._choices(chat).model

    def set_model(self, chat: ChatKey, model: str | None) -> None:
        self._set(chat, model=model)

    def model_pick(self, chat: ChatKey, agent: str) -> ModelPick:
        sql = f"SELECT {', '.join(ModelPick._fields)} FROM model_picks WHERE chat = ? AND agent = ?"
        rows = self._db.read(sql, chat, agent)
        pick = ModelPick(*rows[0]) if rows else ModelPick()
        return pick._replace(model=self.model(chat)) if agent == BUILTIN else pick

    def set_model_pick(self, chat: ChatKey, agent: str, pick: ModelPick) -> None:
        """The built-in Codex's model is kept in the chat's own row."""
        with self._db.transaction():
            if agent == BUILTIN:
                self.set_model(chat, pick.model)
                pick = pick._replace(model=None)
            else:
                self._set(chat)
            self._db.write(
                "INSERT OR REPLACE INTO model_picks VALUES (NULL, ?, ?, ?, ?, ?, ?)", chat, agent, *pick
            )
            self._db.write(
                "DELETE FROM model_picks WHERE number IN "
                "(SELECT number FROM model_picks WHERE chat = ? ORDER BY 1 DESC LIMIT -1 OFFSET ?)",
                *(chat, MAX_MODEL_PICKS),
            )

    def start_topic(self, topic: ChatKey) -> None:
        """Give a new topic the language, project, agent and models of the chat that it is in."""
        columns, picks = "language, mode, coder, model, project", ", ".join(("agent", *ModelPick._fields))
        with self._db.transaction():
            if self._db.write(
                f"INSERT OR IGNORE INTO chats (chat, used_at, {columns}) "
                f"SELECT ?, ?, {columns} FROM chats WHERE chat = ?",
                *(topic, time.time(), topic.whole),
            ):
                self._db.write(
                    f"INSERT INTO model_picks (chat, {picks}) "
                    f"SELECT ?, {picks} FROM model_picks WHERE chat = ?",
                    *(topic, topic.whole),
                )
                self._set(topic.whole)  # or a chat that is used only through its topics would be forgotten

    def access(self, chat: ChatKey, *, shares_grant: bool = False) -> AccessChoice:
        own, whole = self._choices(chat), self._choices(chat.whole) if chat.topic else _Choices()
        inherited_in = whole.access_granted_in if shares_grant else None
        return AccessChoice(own.access, own.access_granted_in, whole.access, inherited_in)

    def set_access(self, chat: ChatKey, choice: AccessChoice) -> None:
        self._set(chat, access=choice.level, access_granted_in=choice.granted_in)

    def listens(self, chat: ChatKey) -> bool:
        """Whether `/listen` is on. A topic follows its group, unless it has a choice of its own."""
        own = self._choices(chat).listens
        return self.listens(chat.whole) if own is None and chat.topic else bool(own)

    def set_listens(self, chat: ChatKey, listens: bool) -> None:
        self._set(chat, listens=listens)

    def place(self, chat: ChatKey) -> str | None:
        """Its project's `place`, or None if it has never moved."""
        return self._choices(chat).project

    def move(self, chat: ChatKey, place: str) -> None:
        """Threads and pending files stay behind, and are there again when the chat comes back."""
        if place != self.place(chat):
            self._set(chat, project=place, next_alias=None)

    def rename_places(self, new_by_old: Mapping[str, str]) -> None:
        """Give projects a new `place`. A current thread or a branch that is there already is kept."""
        names = json.encode(new_by_old).decode()
        with self._db.transaction():
            for table, column in _PLACE_COLUMNS:
                self._db.write(
                    f"UPDATE OR IGNORE {table} SET {column} = "
                    f"(SELECT value FROM json_each(?1) WHERE key = {column}) "
                    f"WHERE {column} IN (SELECT key FROM json_each(?1))",
                    names,
                )

    def has_past(self, chat: ChatKey) -> bool:
        """Whether it has a thread or a pending file, in any project."""
        sql = "SELECT 1 FROM threads WHERE chat = ?1 UNION ALL SELECT 1 FROM held WHERE chat = ?1 LIMIT 1"
        return bool(self._db.scalar(sql, chat))

    def has_used_other_than(self, chat: ChatKey, agent: str) -> bool:
        """Whether it has another agent's thread, in any project. Unlike `!=`, two ranges need no scan."""
        sql = (
            "SELECT 1 FROM threads WHERE chat = ?1 AND agent < ?2 "
            "UNION ALL SELECT 1 FROM threads WHERE chat = ?1 AND agent > ?2 LIMIT 1"
        )
        return bool(self._db.scalar(sql, chat, agent))

    def opening_words(self, thread: str) -> str:
        """The start of the oldest prompt that claw keeps for an agent which cannot remember. Else empty."""
        sql = (
            "SELECT substr(text, 1, ?) FROM memories WHERE thread = ? AND role = 'user' "
            "ORDER BY number LIMIT 1"
        )
        return self._db.scalar(sql, OPENING, thread) or ""

    def current_threads(self, chat: ChatKey) -> dict[str, str]:
        """By agent."""
        return dict(self._db.read(f"SELECT agent, id FROM threads WHERE {HERE} AND is_current", chat))

    def threads_everywhere(self, chat: ChatKey) -> list[tuple[str, str]]:
        """Each thread with its agent, in every project that the chat has been in. Last used first."""
        sql = "SELECT agent, id FROM threads WHERE chat = ? ORDER BY used_at DESC, number DESC"
        return [(agent, thread) for agent, thread in self._db.read(sql, chat)]

    def start_afresh(self, chat: ChatKey, *, next_alias: str | None = None) -> None:
        """Each agent's next prompt starts a thread. The first of them also answers to `next_alias`."""
        with self._db.transaction():
            self._set(chat, next_alias=next_alias)
            self._db.write(f"UPDATE threads SET is_current = 0 WHERE {HERE} AND is_current", chat)

    def switch(self, chat: ChatKey, thread: str, agent: str = BUILTIN) -> None:
        """Make a thread its agent's current one. If it began elsewhere, the chat adopts it."""
        with self._db.transaction():
            self._set(chat, next_alias=None)
            sql = f"UPDATE threads SET is_current = 0 WHERE {HERE} AND agent = ?2 AND is_current"
            self._db.write(sql, chat, agent)
            self._db.write(
                "INSERT INTO threads (chat, id, model, turns, used_at, agent, is_current, project) "
                f"VALUES (?1, ?2, '', 0, ?3, ?4, 1, {PROJECT}) "
                "ON CONFLICT (chat, id) DO UPDATE SET "
                "agent = excluded.agent, project = excluded.project, is_current = 1",
                *(chat, thread, time.time(), agent),
            )

    def next_alias(self, chat: ChatKey) -> str | None:
        alias: str | None = self._db.scalar("SELECT next_alias FROM chats WHERE chat = ?", chat)
        return alias

    def threads(self, chat: ChatKey) -> list[ThreadRow]:
        """Of all agents. Newest first, by when they began, so that using one does not renumber the list."""
        sql = f"SELECT {', '.join(ThreadRow._fields)} FROM threads WHERE {HERE} ORDER BY number DESC"
        return [ThreadRow(*row) for row in self._db.read(sql, chat)]

    def count_turn(
        self, chat: ChatKey, thread: str, model: str, agent: str = BUILTIN, rights: Rights | None = None
    ) -> None:
        """Note that a turn with these rights began on `thread`, which becomes its agent's current one."""
        if self._count_follow_up(chat, thread, model, agent, rights):
            return
        with self._db.transaction():
            alias = self.next_alias(chat)
            self.switch(chat, thread, agent)
            self._db.write(
                "UPDATE threads SET alias = coalesce(alias, ?), model = ?, turns = turns + 1, used_at = ?, "
                "level = ?, level_is_chosen = ? WHERE chat = ? AND id = ?",
                *(alias, model, time.time(), *_columns(rights), chat, thread),
            )

    def _count_follow_up(
        self, chat: ChatKey, thread: str, model: str, agent: str, rights: Rights | None
    ) -> bool:
        """The usual turn writes one row: its thread is current already, and no alias waits."""
        return bool(
            self._db.write(
                "UPDATE threads SET model = ?2, turns = turns + 1, used_at = ?3, level = ?6, "
                f"level_is_chosen = ?7 WHERE {HERE} AND id = ?4 AND agent = ?5 AND is_current "
                "AND (SELECT next_alias FROM chats WHERE chat = ?1) IS NULL",
                *(chat, model, time.time(), thread, agent, *_columns(rights)),
            )
        )

    def last_rights(self, chat: ChatKey) -> dict[str, tuple[str, Rights]]:
        """By thread, in every project: the project's `place`, and the rights of its last turn, if known."""
        sql = "SELECT id, project, level, level_is_chosen FROM threads WHERE chat = ? AND level IS NOT NULL"
        rows = self._db.read(sql, chat)
        return {thread: (place, Rights(level, bool(is_chosen))) for thread, place, level, is_chosen in rows}

    def turns_since_told(self, chat: ChatKey, thread: str) -> dict[str, int]:
        """By topic, how many of the thread's turns ago the chat had a notice about it."""
        turns, told = self._told(chat, thread)
        return {topic: turns - turn for topic, turn in told.items()}

    def note_told(self, chat: ChatKey, thread: str, topics: Iterable[str]) -> None:
        """Remember these for `turns_since_told`. Nothing is kept for a thread that the chat does not list."""
        turns, told = self._told(chat, thread)
        latest = sorted((told | dict.fromkeys(topics, turns)).items(), key=lambda item: item[1])[-MAX_TOLD:]
        sql = "UPDATE threads SET told = ? WHERE chat = ? AND id = ?"
        self._db.write(sql, json.encode(dict(latest)).decode(), chat, thread)

    def _told(self, chat: ChatKey, thread: str) -> tuple[int, dict[str, int]]:
        """The thread's number of turns, and by topic the turn in which it was told."""
        rows = self._db.read("SELECT turns, told FROM threads WHERE chat = ? AND id = ?", chat, thread)
        turns, told = rows[0] if rows else (0, "{}")
        return turns, json.decode(told, type=dict[str, int])

    def forget_thread(self, chat: ChatKey, thread: str) -> None:
        with self._db.transaction():
            self._db.write("DELETE FROM threads WHERE chat = ? AND id = ?", chat, thread)
            self._db.write("DELETE FROM memories WHERE thread = ?", thread)

    def stale_rows(self) -> list[StaleRows]:
        """Chats with no thread, chosen project or chosen level go first, then the least recently used."""
        chats = StaleRows(
            "SELECT chat, used_at, last_turn FROM chats LEFT JOIN "
            "(SELECT chat, max(used_at) AS last_turn FROM threads GROUP BY chat) USING (chat) "
            "ORDER BY access IS NOT NULL OR project IS NOT NULL OR last_turn IS NOT NULL DESC, "
            "max(used_at, coalesce(last_turn, 0)) DESC LIMIT -1 OFFSET ?",
            (MAX_CHATS,),
            "DELETE FROM chats WHERE chat = ?1 AND used_at = ?2 "
            "AND (SELECT max(used_at) FROM threads WHERE chat = ?1) IS ?3",
        )
        threads = StaleRows(
            "SELECT number, used_at, is_current FROM (SELECT *, row_number() "
            "OVER (PARTITION BY chat ORDER BY used_at DESC) AS place FROM threads) WHERE place > ?",
            (MAX_THREADS_PER_CHAT,),
            "DELETE FROM threads WHERE number = ? AND used_at = ? AND is_current = ?",
        )
        return [chats, threads]

    def _choices(self, chat: ChatKey) -> _Choices:
        rows = self._db.read(f"SELECT {', '.join(_Choices._fields)} FROM chats WHERE chat = ?", chat)
        return _Choices(*rows[0]) if rows else _Choices()

    def _set(self, chat: ChatKey, **columns: str | bool | None) -> None:
        values = {**columns, "used_at": time.time()}
        self._db.write(
            f"INSERT INTO chats (chat, {', '.join(values)}) VALUES (?{', ?' * len(values)}) "
            f"ON CONFLICT DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in values)}",
            chat,
            *values.values(),
        )


def _columns(rights: Rights | None) -> tuple[AccessLevel | None, bool | None]:
    return rights or (None, None)
