"""Counting what a turn uses, and warning its chat when the context is nearly full.

The numbers stay in memory until the turn has ended or `/usage` asks, so the answer is always saved first.
"""

import math
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from claw.chat.chat import Chat, Refused
from claw.chat.parsing import command_in
from claw.chat.questions import new_id
from claw.chat.services import Services
from claw.core.features import HasOwnCommands
from claw.core.inbound import Event
from claw.core.outbound import Button
from claw.core.turns import AgentError, TokenUsage, TurnEvent, TurnStarted
from claw.core.usage import ContextUsage, Cost, RateLimits, RateWindow
from claw.store.usage import SeenWindow, Spent, ThreadUsage, latest_windows
from claw.texts import Say, sentences

# Percent of the context. Agents compact by themselves soon after the first, so a higher one would rarely be
# reached. The gap keeps a context that hovers around it from causing a warning at every other turn.
NEARLY_FULL = 80
EMPTIED = 60

COMPACTED = ContextUsage(0)  # stored until the agent says how much is left

MAX_NAME = 40  # characters of a currency or a window's name
MAX_RESET = 400 * 86400  # seconds from now; a time further off is the agent's mistake


def percent_full(context: ContextUsage | None) -> int | None:
    """None if the context's size is not known."""
    return min(100 * context.used // context.size, 100) if context and context.size > 0 else None


def seen_now(windows: Iterable[RateWindow]) -> list[SeenWindow]:
    """An agent's report of its limits, without the values that could not be stored or shown."""
    now, seen = time.time(), []
    for window in windows:
        used, resets_at = window.used_percent, window.resets_at
        checked = RateWindow(
            min(used, 100) if used is not None and used >= 0 else None,
            max(int(window.minutes), 0),
            resets_at if resets_at and 0 < resets_at < now + MAX_RESET else None,
            _short(window.name),
        )
        if checked.used_percent is not None or checked.resets_at:
            seen.append(SeenWindow(checked, now))
    return seen


def _short(name: str) -> str:
    return "".join(filter(str.isprintable, name[:MAX_NAME]))


class UsageMeter:
    """Collects the usage that one agent reports in one turn. No method raises."""

    def __init__(self, services: Services, chat: Chat, event: Event, agent: str) -> None:
        self._services = services
        self._store = services.store
        self._chat = chat
        self._event = event
        self._agent = agent
        self._thread: str | None = None
        self._spent = self._saved = Spent()
        self._context: ContextUsage | None = None
        self._windows: list[SeenWindow] = []  # those that are not saved yet

    def take(self, event: TurnEvent) -> None:
        """Give it every event of the turn."""
        match event:
            case TurnStarted(thread):
                self._thread = thread
                return
            case TokenUsage():
                self._set_tokens(event)
            case Cost(amount, currency) if 0 <= amount < math.inf:
                self._spent = replace(self._spent, costs={_short(currency).upper(): amount})
            case ContextUsage(used, size) if used > 0 or (used == 0 and size > 0):
                self._context = ContextUsage(int(used), int(size))
            case RateLimits(windows):
                self._windows = latest_windows([*self._windows, *seen_now(windows)])
            case _:
                return
        self._services.unsaved_usage[self] = self._save

    def record(self, *, is_delegated: bool = False) -> None:
        """Call it once the turn's ending is saved, or it was stopped."""
        if self._services.unsaved_usage.pop(self, None):
            self._save(may_warn=not is_delegated)
        typed = command_in(self._event)
        if typed and typed.name == "compact" and self._context is None:
            self._store.save(self._chat.key, self._forget_context, optional=True)

    def recount(self, tokens: TokenUsage) -> None:
        """Correct the tokens of the ended turn. The context is left alone, since it may be a later turn's."""
        self._set_tokens(tokens)
        more, self._saved = self._spent.plus(self._saved, times=-1), self._spent
        self._store.save(self._chat.key, partial(self._write, more, None, [], may_warn=False), optional=True)

    def _set_tokens(self, tokens: TokenUsage) -> None:
        read, written = max(int(tokens.input), 0), max(int(tokens.output), 0)
        self._spent = replace(self._spent, input=read, output=written)

    def _forget_context(self) -> None:
        """Not every agent says how much is left after compacting, but the old number no longer holds."""
        usage, key = self._store.usage, self._chat.key
        if self._thread and self._state() == "answered":
            before = usage.of_thread(key, self._thread)
            usage.set_thread(key, self._thread, ThreadUsage(before.spent, before.context and COMPACTED))

    def _save(self, *, may_warn: bool = False) -> None:
        """Store what has been reported since the last call."""
        more = self._spent.plus(self._saved, times=-1)
        write = partial(self._write, more, self._context, self._windows, may_warn)
        self._saved, self._windows = self._spent, []
        self._store.save(self._chat.key, write, optional=True)

    def _write(
        self, more: Spent, context: ContextUsage | None, windows: list[SeenWindow], may_warn: bool
    ) -> None:
        usage, key = self._store.usage, self._chat.key
        if more:
            usage.add_today(key, self._agent, more)
        if windows:
            usage.set_windows(self._agent, [*usage.windows(self._agent), *windows])
        if self._thread is None or not (more or context):
            return
        before, full = usage.of_thread(key, self._thread), percent_full(context)
        is_warned = before.is_warned and (full is None or full >= EMPTIED)
        # A stopped turn still runs, since its notice is yet to come. It leaves the warning to the next.
        warns = may_warn and not is_warned and (full or 0) >= NEARLY_FULL and self._state() != "running"
        after = ThreadUsage(before.spent.plus(more), context or before.context, is_warned or warns)
        if usage.set_thread(key, self._thread, after) and warns:
            self._warn(full or 0)

    def _state(self) -> str | None:
        recorded = self._store.messages.find(self._chat.key.account, self._event.ref.id)
        return recorded.state if recorded else None

    def _warn(self, percent: int) -> None:
        chat, title = self._chat, self._services.pool.agents.traits(self._agent).title
        buttons, cure = [Button(chat.text(Say.START_NEW_THREAD), "/new")], Say.CONTEXT_CURE_NEW
        if self._can_compact():
            buttons.insert(0, Button(chat.text(Say.COMPACT_THREAD), "/compact"))
            cure = Say.CONTEXT_CURE_COMPACT
        text = sentences(chat.text(Say.CONTEXT_NEARLY_FULL, agent=title, percent=percent), chat.text(cure))
        chat.post(chat.offer(new_id(), text, buttons))

    def _can_compact(self) -> bool:
        """`/compact` goes to the chat's own agent, which is not this one after "use claude to …"."""
        with suppress(AgentError, Refused), self._services.pool.agents.using(self._agent) as agent:
            return (
                isinstance(agent, HasOwnCommands) and self._services.choices(self._chat).agent == self._agent
            )
        return False
