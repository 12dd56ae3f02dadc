"""The schedules, and the proposals that wait for a person. Each holds the text of its task."""

import time
from typing import Literal

import msgspec
from msgspec import Struct

from claw.config.settings import WEB
from claw.core.keys import ChatKey
from claw.core.supervision import Wakeup
from claw.store.database import Database, StaleRows, Value

PROPOSAL_LIFETIME = 86400.0  # seconds

Span = tuple[float, float]  # Unix times, both included


class Timing(Struct, frozen=True, omit_defaults=True):
    """When a schedule runs: by a cron expression, or once."""

    zone: str  # an IANA name
    cron: str = ""  # five fields
    at: float = 0.0  # without `cron`, the Unix time of its one run
    delay: float = 0.0  # the seconds that were asked for, if that is how `at` was given


class Run(Struct, frozen=True, omit_defaults=True):
    """A schedule's latest run, from the moment that it is decided until its ending has been counted."""

    message: str  # the id under which it passes the gate
    user: str  # whose rights it has
    due_at: float | None = None  # None if a person asked for it
    is_sent: bool = False  # the gate has recorded it


class Schedule(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A task, its times, and how far it has got."""

    id: str
    chat: ChatKey
    text: str
    timing: Timing
    project: str  # a `project_id`
    project_label: str
    agent: str
    creator: str = ""  # whose rights its runs have; nobody's while it is proposed
    origin: str = ""  # the id of the message that led to it
    state: Literal["proposed", "active", "paused"]
    question: str = ""  # while it is proposed, the text above its buttons
    started_at: float = 0.0  # when it was last made active
    since: float  # what the clock said when it was proposed, or when `next_at` was worked out
    next_at: float | None = None  # None if no time is left
    handled: tuple[Span, ...] = ()  # in order; no occurrence in these may run, whatever the clock says
    run: Run | None = None
    failures: int = 0  # in a row


class Schedules:
    """The schedules of all chats, oldest first. The columns beside `saved` only serve to find rows."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self.changed = Wakeup()  # for the scheduler

    def save(self, schedule: Schedule) -> None:
        self._db.write(
            "INSERT INTO schedules VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) "
            "ON CONFLICT DO UPDATE SET state = ?4, since = ?5, next_at = ?6, saved = ?7",
            *(schedule.id, schedule.chat.account, schedule.chat, schedule.state),
            *(schedule.since, schedule.next_at, msgspec.json.encode(schedule)),
        )
        self.changed.ring()

    def remove(self, schedule_id: str) -> None:
        self._db.write("DELETE FROM schedules WHERE id = ?", schedule_id)

    def find(self, schedule_id: str) -> Schedule | None:
        return next(iter(self._where("id = ?", schedule_id)), None)

    def confirmed(self, chat: ChatKey | None = None) -> list[Schedule]:
        """Those of one chat, or of all."""
        if chat is None:
            return self._where("state != 'proposed'")
        return self._where("state != 'proposed' AND chat = ?", chat)

    def proposed(self, chat: ChatKey) -> list[Schedule]:
        """Without those that have expired."""
        now = time.time()
        return self._where(
            "state = 'proposed' AND chat = ? AND abs(since - ?) < ?", chat, now, PROPOSAL_LIFETIME
        )

    def count(self, *, proposed: bool) -> int:
        return int(self._db.scalar("SELECT count(*) FROM schedules WHERE (state = 'proposed') = ?", proposed))

    def stale_rows(self) -> list[StaleRows]:
        """Proposals that have expired, and all that a deleted web chat has left."""
        expired = "state = 'proposed' AND abs(since - ?) >= ?"
        orphaned = f"account = '{WEB}' AND json_extract(chat, '$[2]') NOT IN (SELECT id FROM web_chats)"
        find = f"SELECT id, state FROM schedules WHERE ({expired}) OR ({orphaned})"
        delete = "DELETE FROM schedules WHERE id = ? AND state = ?"
        return [StaleRows(find, (time.time(), PROPOSAL_LIFETIME), delete)]

    def _where(self, condition: str, *values: Value) -> list[Schedule]:
        rows = self._db.read(f"SELECT saved FROM schedules WHERE {condition} ORDER BY rowid", *values)
        return [msgspec.json.decode(saved, type=Schedule) for (saved,) in rows]
