"""What a restart must know: which messages were seen and how they ended, and which questions are open."""

import time
from collections.abc import Sequence
from typing import Literal, NamedTuple

from claw.core.inbound import Event, Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.outbound import Ending
from claw.store.chats import HERE
from claw.store.database import Database, StaleRows, parse_chat

_OPEN = "state IN ('queued', 'running')"  # spelled as in the partial index, or SQLite would not use it
_BY_TASK = "messages INDEXED BY messages_parts"  # or SQLite would read all of the account's messages

State = Literal["queued", "running"] | Ending
Offer = Literal["run", "run_without_refused"]  # what `/retry` would do with a message that has ended


class Recorded(NamedTuple):
    """What the store knows of one message."""

    chat: ChatKey
    ref: MessageRef
    state: State
    part_of: str | None  # the id of the message whose task it joined
    offer: Offer | None


class Part(NamedTuple):
    """One of a task's messages, without its words."""

    ref: MessageRef
    source: str
    room_left: int | None  # None unless a longer paste may go on


class Failed(NamedTuple):
    """What a retry has to know of a task that failed."""

    project: str | None = None  # the only one in which it may run again
    resets_at: float | None = None  # when the limit that it met is lifted


class Target(NamedTuple):
    """Where an agent's command was run. Anywhere else, a retry of it would mean something else."""

    agent: str
    thread: str | None  # None if any will do


class Unfinished(NamedTuple):
    """A message that is queued or running."""

    chat: ChatKey
    ref: MessageRef
    started: bool


def first_task(unfinished: Sequence[Unfinished]) -> Unfinished | None:
    """The one that runs, or else the first that waits."""
    return min(unfinished, key=lambda task: not task.started, default=None)


class Messages:
    """The id and state of every inbound message, which is what keeps a message from running twice.

    Messages that were sent together are one task. The first stands for it, and the others are its parts.
    """

    def __init__(self, database: Database) -> None:
        self._db = database

    def record(self, event: Event) -> bool:
        """Note the event as queued. False if it has been seen before.

        An id that was ignored stays free for another sender, so that a stranger cannot use it up.
        """
        chat, ref = event.chat, event.ref
        source, room_left = None, None
        if isinstance(event, Message):
            source, room_left = event.source or None, event.room_left if event.may_be_cut else None
        row = (chat.account, ref.id, chat, ref.sender, ref.sent_at, time.time(), source, room_left)
        sql = (
            "INSERT INTO messages (account, id, chat, sender, sent_at, seen_at, source, room_left, state) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'queued') ON CONFLICT DO UPDATE "
            "SET chat = excluded.chat, sender = excluded.sender, sent_at = excluded.sent_at, "
            "seen_at = excluded.seen_at, source = excluded.source, state = 'queued', turned_away = NULL "
            "WHERE state = 'ignored' AND sender != excluded.sender"
        )
        return bool(self._db.write(sql, *row))

    def knows(self, event: Event) -> bool:
        sql = "SELECT 1 FROM messages WHERE account = ? AND id = ? AND (state != 'ignored' OR sender = ?)"
        return bool(self._db.scalar(sql, event.chat.account, event.ref.id, event.ref.sender))

    def find(self, account: str, message_id: str) -> Recorded | None:
        sql = "SELECT chat, sender, sent_at, state, part_of, offer FROM messages WHERE account = ? AND id = ?"
        for chat, sender, sent_at, *rest in self._db.read(sql, account, message_id):
            return Recorded(parse_chat(chat), MessageRef(message_id, sender, sent_at), *rest)
        return None

    def mark(self, chat: ChatKey, ref: MessageRef, state: State) -> bool:
        """Move an open message on. False if it has already ended: a message ends once."""
        sql = f"UPDATE messages SET state = ? WHERE account = ? AND id = ? AND {_OPEN}"
        return bool(self._db.write(sql, state, chat.account, ref.id))

    def join(self, chat: ChatKey, part: MessageRef, task: str) -> None:
        """Make an open message a part of another's task. If that has ended, so has the part."""
        self._db.write(
            "UPDATE messages SET part_of = ?3, "
            "state = coalesce((SELECT state FROM messages WHERE account = ?1 AND id = ?3), state) "
            f"WHERE account = ?1 AND id = ?2 AND {_OPEN}",
            *(chat.account, part.id, task),
        )

    def adopt(self, chat: ChatKey, ignored: MessageRef, task: MessageRef) -> None:
        """Open a message that was ignored again, as a part of a task that came just after it."""
        self._db.write(
            "UPDATE messages SET part_of = ?, state = 'queued', turned_away = NULL "
            "WHERE account = ? AND id = ? AND state = 'ignored'",
            *(task.id, chat.account, ignored.id),
        )

    def reopen(self, message: Message) -> bool:
        """Queue a sender's message again that was ignored for want of a mention. False for any other."""
        return bool(
            self._db.write(
                "UPDATE messages SET chat = ?, source = ?, state = 'queued', turned_away = NULL "
                "WHERE account = ? AND id = ? AND sender = ? AND turned_away = 'unaddressed' "
                "AND state = 'ignored'",
                *(message.chat, message.source or None),
                *(message.chat.account, message.ref.id, message.ref.sender),
            )
        )

    def add_ended_part(self, chat: ChatKey, part: str, task: MessageRef) -> None:
        """Make a message that has ended a part of a later task, which was given its files or forwards."""
        sql = "UPDATE messages SET part_of = ? WHERE account = ? AND id = ?"
        self._db.write(sql, task.id, chat.account, part)

    def with_pending(self, chat: ChatKey) -> list[str]:
        """The ids of the messages whose files or forwards wait for the chat's next prompt."""
        sql = f"SELECT message FROM held WHERE {HERE} UNION SELECT message FROM forwards WHERE {HERE}"
        return [message for (message,) in self._db.read(sql, chat) if message]

    def forget_source(self, chat: ChatKey, message_id: str) -> None:
        """`/retry` then never reads this message from the service."""
        sql = "UPDATE messages SET source = NULL WHERE account = ? AND id = ?"
        self._db.write(sql, chat.account, message_id)

    def end_parts(self, chat: ChatKey, task: MessageRef, ending: Ending) -> None:
        sql = f"UPDATE {_BY_TASK} SET state = ? WHERE account = ? AND part_of = ? AND {_OPEN}"
        self._db.write(sql, ending, chat.account, task.id)

    def set_notice(self, chat: ChatKey, ref: MessageRef, notice: str) -> bool:
        """Note what the chat is told of a message's wait. False if it was told before, or that is over."""
        sql = "UPDATE messages SET notice = ? WHERE account = ? AND id = ?"
        return bool(
            self._db.write(f"{sql} AND state = 'queued' AND notice IS NULL", notice, chat.account, ref.id)
        )

    def take_notice(self, chat: ChatKey, ref: MessageRef) -> str | None:
        """What `set_notice` noted, which is then forgotten."""
        row = (chat.account, ref.id)
        notice: str | None = self._db.scalar("SELECT notice FROM messages WHERE account = ? AND id = ?", *row)
        if notice is not None:
            self._db.write("UPDATE messages SET notice = NULL WHERE account = ? AND id = ?", *row)
        return notice

    def set_offer(self, chat: ChatKey, task: MessageRef, offer: Offer | None) -> None:
        self._db.write(
            "UPDATE messages SET offer = ? WHERE account = ? AND id = ?", offer, chat.account, task.id
        )

    def set_failed(self, chat: ChatKey, task: MessageRef, failed: Failed) -> None:
        sql = "UPDATE messages SET failed_in = ?, resets_at = ? WHERE account = ? AND id = ?"
        self._db.write(sql, *failed, chat.account, task.id)

    def failed(self, chat: ChatKey, task: MessageRef) -> Failed:
        sql = "SELECT failed_in, resets_at FROM messages WHERE account = ? AND id = ?"
        return next((Failed(*row) for row in self._db.read(sql, chat.account, task.id)), Failed())

    def set_target(self, chat: ChatKey, task: MessageRef, target: Target) -> None:
        sql = "UPDATE messages SET for_agent = ?, for_thread = ? WHERE account = ? AND id = ?"
        self._db.write(sql, *target, chat.account, task.id)

    def target(self, chat: ChatKey, task: MessageRef) -> Target | None:
        sql = "SELECT for_agent, for_thread FROM messages WHERE account = ? AND id = ?"
        return next((Target(*row) for row in self._db.read(sql, chat.account, task.id) if row[0]), None)

    def set_only_plans(self, chat: ChatKey, task: MessageRef) -> None:
        """Note that a message belongs to planning, which its words may not show. It then never writes."""
        sql = "UPDATE messages SET only_plans = 1 WHERE account = ? AND id = ?"
        self._db.write(sql, chat.account, task.id)

    def set_has_checkpoint(self, chat: ChatKey, task: MessageRef) -> None:
        """Note that the chat will be told what this task has changed, however it ends."""
        sql = "UPDATE messages SET has_checkpoint = 1 WHERE account = ? AND id = ?"
        self._db.write(sql, chat.account, task.id)

    def has_checkpoint(self, chat: ChatKey, task: MessageRef) -> bool:
        sql = "SELECT has_checkpoint FROM messages WHERE account = ? AND id = ?"
        return bool(self._db.scalar(sql, chat.account, task.id))

    def only_plans(self, chat: ChatKey, task: str) -> bool:
        sql = "SELECT only_plans FROM messages WHERE account = ? AND id = ?"
        return bool(self._db.scalar(sql, chat.account, task))

    def pass_on_only_plans(self, chat: ChatKey, task: str, to: MessageRef) -> None:
        """If a task only plans, so does a message that goes on from it or stands for it."""
        if self.only_plans(chat, task):
            self.set_only_plans(chat, to)

    def offers(self, chat: ChatKey, limit: int) -> dict[MessageRef, Offer]:
        """The chat's tasks that `/retry` can run, newest first."""
        sql = "SELECT id, sender, sent_at, offer FROM messages WHERE chat = ? AND offer IS NOT NULL"
        rows = self._db.read(f"{sql} ORDER BY seen_at DESC LIMIT ?", chat, limit)
        return {MessageRef(*ref): offer for *ref, offer in rows}

    def latest_offers(self, account: str, limit: int) -> list[tuple[ChatKey, MessageRef]]:
        """The account's newest tasks that `/retry` can run, oldest first."""
        rows = self._db.read(
            "SELECT chat, id, sender, sent_at FROM messages INDEXED BY messages_offered "
            "WHERE offer IS NOT NULL AND account = ? ORDER BY seen_at DESC LIMIT ?",
            *(account, limit),
        )
        return [(parse_chat(chat), MessageRef(*ref)) for chat, *ref in reversed(rows)]

    def parts(self, chat: ChatKey, task: MessageRef) -> list[Part]:
        """All of a task's messages, in the order in which they came."""
        select = "SELECT id, sender, sent_at, source, room_left, seen_at FROM"
        sql = (
            f"{select} messages WHERE account = ?1 AND id = ?2 UNION ALL "
            f"{select} {_BY_TASK} WHERE account = ?1 AND part_of = ?2 ORDER BY seen_at"
        )
        return [
            Part(MessageRef(*ref), source or "", room_left)
            for *ref, source, room_left, _ in self._db.read(sql, chat.account, task.id)
        ]

    def hand_over(self, chat: ChatKey, task: MessageRef, to: MessageRef) -> None:
        """Let a `/retry` stand for an ended task from now on, so that it can be offered again in its turn."""
        self.forget_source(chat, to.id)
        self.pass_on_only_plans(chat, task.id, to)
        if target := self.target(chat, task):
            self.set_target(chat, to, target)
        for column in ("part_of", "id"):
            sql = f"UPDATE messages SET part_of = ?, offer = NULL WHERE account = ? AND {column} = ?"
            self._db.write(sql, to.id, chat.account, task.id)

    def unfinished(self, chat: ChatKey | None = None) -> list[Unfinished]:
        """The open messages of one chat or of all, oldest first, without those that are parts of another."""
        sql = f"SELECT chat, id, sender, sent_at, state FROM messages WHERE {_OPEN} AND part_of IS NULL"
        rows = self._db.read(sql) if chat is None else self._db.read(f"{sql} AND chat = ?", chat)
        found = (
            Unfinished(parse_chat(key), MessageRef(*ref), state == "running") for key, *ref, state in rows
        )
        return sorted(found, key=lambda message: message.ref.sent_at)

    def count_queued(self) -> int:
        sql = f"SELECT count(*) FROM messages WHERE {_OPEN} AND state = 'queued' AND part_of IS NULL"
        return int(self._db.scalar(sql))

    def stale_rows(self, keep_seconds: float) -> list[StaleRows]:
        """A task that is to run later stays, since a weekly limit can outlast its id."""
        is_due = "(account, coalesce(part_of, id)) IN (SELECT account, task FROM due_retries)"
        return [
            StaleRows(
                f"SELECT account, id FROM messages WHERE seen_at < ? AND NOT {_OPEN} AND NOT {is_due}",
                (time.time() - keep_seconds,),
                f"DELETE FROM messages WHERE account = ? AND id = ? AND NOT {_OPEN} AND NOT {is_due}",
            )
        ]


class QuestionIds:
    """The ids of the open questions, without their text, so that a restart can take their buttons away."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, chat: ChatKey, question: str) -> None:
        self._db.write("INSERT OR REPLACE INTO questions VALUES (?, ?)", question, chat)

    def remove(self, question: str) -> None:
        self._db.write("DELETE FROM questions WHERE id = ?", question)

    def all(self) -> list[tuple[ChatKey, str]]:
        rows = self._db.read("SELECT chat, id FROM questions")
        return [(parse_chat(chat), question) for chat, question in rows]
