"""What each thread and each chat's day have used, and what is known of each agent's rate limits.

The structs here are stored as JSON, so their fields are part of the store's format.
"""

import time
from collections.abc import Iterable, Mapping
from datetime import date

from msgspec import Struct, json

from claw.core.keys import ChatKey
from claw.core.usage import ContextUsage, RateWindow
from claw.store.database import Database, StaleRows

MAX_CURRENCIES = 3  # in one sum; an agent has no reason to use more than one
MAX_WINDOWS = 8  # of one agent; the longest unheard of go
KEEP_LIMITS = 35 * 86400  # seconds, which is longer than a monthly window


class Spent(Struct, frozen=True, omit_defaults=True):
    """A sum of tokens and costs. What no agent has reported is left empty."""

    input: int = 0
    output: int = 0
    costs: Mapping[str, float] = {}  # by currency

    def __bool__(self) -> bool:
        return bool(self.input or self.output or self.costs)

    def plus(self, other: "Spent", times: int = 1) -> "Spent":
        currencies = list({**self.costs, **other.costs})[:MAX_CURRENCIES]
        costs = {each: self.costs.get(each, 0) + times * other.costs.get(each, 0) for each in currencies}
        return Spent(self.input + times * other.input, self.output + times * other.output, costs)


class ThreadUsage(Struct, frozen=True, omit_defaults=True):
    """What a thread's turns in one chat have used."""

    spent: Spent = Spent()
    context: ContextUsage | None = None
    is_warned: bool = False  # that its context is nearly full


class SeenWindow(Struct, frozen=True):
    """A rate limit as its agent last reported it."""

    window: RateWindow
    seen_at: float  # Unix time


_THREAD, _SPENT, _WINDOWS = json.Decoder(ThreadUsage), json.Decoder(Spent), json.Decoder(list[SeenWindow])


class Usage:
    """The numbers behind `/usage`. A thread's go with the thread, and a day's are replaced by the next's."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def of_thread(self, chat: ChatKey, thread: str) -> ThreadUsage:
        stored = self._db.scalar("SELECT usage FROM threads WHERE chat = ? AND id = ?", chat, thread)
        return _THREAD.decode(stored) if stored else ThreadUsage()

    def set_thread(self, chat: ChatKey, thread: str, usage: ThreadUsage) -> bool:
        """False, with nothing kept, for a thread that the chat does not list."""
        sql = "UPDATE threads SET usage = ? WHERE chat = ? AND id = ?"
        return bool(self._db.write(sql, json.encode(usage), chat, thread))

    def today(self, chat: ChatKey) -> dict[str, Spent]:
        """By agent, since midnight in the machine's time zone."""
        rows = self._db.read("SELECT agent, spent FROM daily_usage WHERE chat = ? AND day = ?", chat, _day())
        return {agent: _SPENT.decode(spent) for agent, spent in rows}

    def add_today(self, chat: ChatKey, agent: str, spent: Spent) -> None:
        """Nothing is kept for a chat that has been forgotten."""
        total = self.today(chat).get(agent, Spent()).plus(spent)
        sql = "INSERT OR REPLACE INTO daily_usage SELECT chat, ?, ?, ? FROM chats WHERE chat = ?"
        self._db.write(sql, agent, _day(), json.encode(total), chat)

    def windows(self, agent: str) -> list[SeenWindow]:
        """They belong to the agent's account, so all chats share them."""
        stored = self._db.scalar("SELECT windows FROM rate_limits WHERE agent = ?", agent)
        return _WINDOWS.decode(stored) if stored else []

    def set_windows(self, agent: str, windows: Iterable[SeenWindow]) -> None:
        sql = "INSERT OR REPLACE INTO rate_limits VALUES (?, ?, ?)"
        self._db.write(sql, agent, time.time(), json.encode(latest_windows(windows)))

    def stale_rows(self) -> list[StaleRows]:
        return [
            StaleRows(
                "SELECT chat, agent, day FROM daily_usage WHERE day < ?",
                (_day(),),
                "DELETE FROM daily_usage WHERE chat = ? AND agent = ? AND day = ?",
            ),
            StaleRows(
                "SELECT agent, seen_at FROM rate_limits WHERE seen_at < ?",
                (time.time() - KEEP_LIMITS,),
                "DELETE FROM rate_limits WHERE agent = ? AND seen_at = ?",
            ),
        ]


def latest_windows(reports: Iterable[SeenWindow]) -> list[SeenWindow]:
    """The latest report of each window, for `MAX_WINDOWS` of them at most."""
    in_order = sorted(reports, key=lambda each: each.seen_at)
    latest = {(each.window.minutes, each.window.name): each for each in in_order}
    return sorted(latest.values(), key=lambda each: each.seen_at)[-MAX_WINDOWS:]


def _day() -> int:
    return date.fromtimestamp(time.time()).toordinal()
