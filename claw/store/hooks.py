"""The webhooks, and what tells a repeated delivery from a new one. No payload is ever stored."""

import time
from collections.abc import Sequence

from msgspec import Struct, json

from claw.core.access import AccessLevel
from claw.core.keys import ChatKey
from claw.store.database import Database, Row, StaleRows, parse_chat

MAX_HOOKS = 100  # a further one is refused
KEEP_DELIVERIES = 365 * 86400.0  # seconds for which a repeat is known as one
MAX_DELIVERY_KEYS = 20_000  # of each hook, and a delivery has two at most; past this the oldest go
HAS_RUN = ""  # in place of a delivery's message id, which the store forgets much sooner


class HookTask(Struct, frozen=True, kw_only=True):
    """What a hook's deliveries run. This is a stored format."""

    prompt: str
    level: AccessLevel
    project: str  # a `project_id`
    project_label: str
    agent: str | None = None  # None is the chat's agent
    events: tuple[str, ...] = ()  # each as `EVENT` or `EVENT:RESULT`; none means all


class Hook(Struct, frozen=True, kw_only=True):
    """A webhook. The secret is kept as it is, since checking a signature needs it."""

    name: str
    chat: ChatKey
    since: float
    secret: str
    task: HookTask

    def __repr__(self) -> str:
        return f"Hook({self.name})"


class Hooks:
    """The webhooks, and the deliveries that each has had."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def all(self) -> list[Hook]:
        return [_hook(row) for row in self._db.read(f"{_SELECT} ORDER BY name")]

    def named(self, name: str) -> Hook | None:
        return next(map(_hook, self._db.read(f"{_SELECT} WHERE name = ?", name)), None)

    def add(self, hook: Hook) -> None:
        """The name must be free."""
        row = (hook.name, hook.chat.account, hook.chat, hook.since, hook.secret, json.encode(hook.task))
        self._db.write("INSERT INTO hooks VALUES (?, ?, ?, ?, ?, ?)", *row)

    def set_secret(self, name: str, secret: str) -> None:
        self._db.write("UPDATE hooks SET token = ? WHERE name = ?", secret, name)

    def remove(self, name: str) -> None:
        self._db.write("DELETE FROM hooks WHERE name = ?", name)

    def claimed_for(self, hook: str, keys: Sequence[str]) -> list[str]:
        """For each key that an earlier delivery had: the id of that one's message, or `HAS_RUN`."""
        sql = "SELECT message FROM hook_deliveries WHERE hook = ? AND key = ?"
        return [message for key in keys for (message,) in self._db.read(sql, hook, key)]

    def claim(self, hook: str, keys: Sequence[str], message: str) -> None:
        """Note which message stands for the delivery that has these keys."""
        sql = "INSERT OR REPLACE INTO hook_deliveries SELECT name, ?, ?, ? FROM hooks WHERE name = ?"
        with self._db.transaction():
            for key in keys:
                self._db.write(sql, key, message, time.time(), hook)

    def stale_rows(self) -> list[StaleRows]:
        return [
            StaleRows(
                "SELECT hook, key, since FROM (SELECT *, row_number() OVER "
                "(PARTITION BY hook ORDER BY since DESC) AS place FROM hook_deliveries) "
                "WHERE since < ? OR place > ?",
                (time.time() - KEEP_DELIVERIES, MAX_DELIVERY_KEYS),
                "DELETE FROM hook_deliveries WHERE hook = ? AND key = ? AND since = ?",
            )
        ]


_SELECT = "SELECT name, chat, since, token, saved FROM hooks"


def _hook(row: Row) -> Hook:
    name, chat, since, secret, saved = row
    task = json.decode(saved, type=HookTask)
    return Hook(name=name, chat=parse_chat(chat), since=since, secret=secret, task=task)
