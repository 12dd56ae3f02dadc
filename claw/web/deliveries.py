"""Turning a webhook's delivery into a run, once, however often and however many at a time it comes.

A delivery first claims its keys for a new message id, and is then routed under that id. If claw dies in
between, the repeat finds the claim, and goes on with the same id, which the gate lets through only once.
"""

import math
import secrets
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, timedelta

import trio
from starlette.exceptions import HTTPException

from claw.chat.offers import project_with_id
from claw.chat.services import Services
from claw.config.settings import WEB
from claw.core.inbound import Message
from claw.core.keys import MessageRef
from claw.core.triggers import Triggered, triggered_id
from claw.delivery.outbox import MAX_UNSENT
from claw.store.hooks import HAS_RUN, Hook
from claw.triggers.addresses import SCRIPTS_CHAT, SCRIPTS_TITLE, is_reachable
from claw.triggers.webhooks import MAX_PER_MINUTE, RecentRuns

RECORD_WITHIN = 8.0  # seconds; GitHub waits ten for its answer
RETRY_SOON = 60  # seconds that a sender is told to wait, where claw cannot know better
# Bytes of all the bodies that are held at once. Those whose sender has yet to prove itself have as many
# again, so that strangers cannot keep out a sender with a bearer token.
MAX_HELD = 16 * 2**20


def try_later(status: int, detail: str, seconds: float = RETRY_SOON) -> HTTPException:
    """The refusal of a delivery that has left no trace, and so can be sent again."""
    return HTTPException(status, detail, {"Retry-After": str(max(math.ceil(seconds), 1))})


class BodyRoom:
    """Bounds the memory that request bodies take together."""

    def __init__(self) -> None:
        self._held = 0

    @contextmanager
    def lend(self) -> Iterator[Callable[[int], bool]]:
        """The block gets a function that takes so many bytes until the block ends, or else returns False."""
        own = 0

        def take(size: int) -> bool:
            nonlocal own
            if fits := self._held + size <= MAX_HELD:
                own, self._held = own + size, self._held + size
            return fits

        try:
            yield take
        finally:
            self._held -= own


class Deliveries:
    """Starts the runs of all webhooks, one at a time."""

    def __init__(self, services: Services, route: Callable[[Message], Awaitable[None]]) -> None:
        self.room_for_known, self.room_for_unproven = BodyRoom(), BodyRoom()
        self._services = services
        self._store = services.store
        self._route = route
        self._recent = RecentRuns()
        self._one_at_a_time = trio.Lock()

    async def start(self, hook: Hook, keys: Sequence[str], payload: str) -> bool:
        """Return once the run is on disk, or False for a repeat. Raises `HTTPException` or `StoreError`."""
        with trio.move_on_after(RECORD_WITHIN):
            async with self._one_at_a_time:
                return await self._start(hook, keys, payload)
        raise try_later(503, "claw cannot record the delivery now. `claw status` says why.")

    async def _start(self, hook: Hook, keys: Sequence[str], payload: str) -> bool:
        hooks, task = self._store.hooks, hook.task
        states = {message: self._state_of(hook, message) for message in hooks.claimed_for(hook.name, keys)}
        if HAS_RUN in states or set(states.values()) - {None, "ignored"}:
            return False
        await self._check_project(hook)
        owner = self._owner_if_ready(hook)
        if wait := self._recent.take(hook.name, trio.current_time()):
            raise try_later(429, f"This hook has started {MAX_PER_MINUTE} runs within a minute.", wait)
        unrecorded = (message for message, state in states.items() if state is None)
        message_id = next(unrecorded, triggered_id("webhook", secrets.token_hex(16)))
        hooks.claim(hook.name, keys, message_id)
        if hook.chat.account == WEB:  # it may be new, or have been deleted since
            self._store.web_chats.ensure(
                hook.chat.peer, SCRIPTS_TITLE if hook.chat == SCRIPTS_CHAT else hook.name
            )
        await self._route(
            Triggered(
                chat=hook.chat,
                ref=MessageRef(message_id, owner, time.time()),
                text=task.prompt,
                trigger="webhook",
                name=hook.name,
                project=task.project,
                agent=task.agent,
                level=task.level,
                payload=payload,
            )
        )
        if self._state_of(hook, message_id) == "ignored":  # it was routed all the same, so the chat is told
            limit = self._services.settings.max_daily_runs
            raise try_later(429, f"Today's {limit} runs (maxDailyRuns) are used up.", _until_midnight())
        hooks.claim(hook.name, keys, HAS_RUN)
        return True

    def _state_of(self, hook: Hook, message_id: str) -> str | None:
        message = self._store.messages.find(hook.chat.account, message_id)
        return message.state if message else None

    async def _check_project(self, hook: Hook) -> None:
        """Raises `HTTPException` before the keys are claimed, so the delivery can come again."""

        def is_there() -> bool:
            allowed = self._services.settings.projects_of(hook.chat.account)
            return project_with_id(allowed, hook.task.project) is not None

        if not is_there():
            await self._services.find_projects()  # it may be a repository that is new under `projectRoots`
        if not is_there():
            raise HTTPException(410, "This hook's project has moved or is gone. See `claw hook list`.")

    def _owner_if_ready(self, hook: Hook) -> str:
        """The user whose rights the run has. Raises `HTTPException` if the chat cannot take it now."""
        services, chat = self._services, hook.chat
        if chat.account not in services.outboxes:
            raise try_later(503, "The account of this hook's chat is not served. See `claw status`.")
        roster = services.roster_of(chat.account)
        if (owner := roster.owner) is None or not is_reachable(chat, roster):
            raise HTTPException(410, "This hook's chat has lost its user. Remove the hook, and add it again.")
        waiting = sum(not message.started for message in self._store.messages.unfinished(chat))
        if waiting >= max(services.settings.max_queued_per_chat, 1):
            raise try_later(429, "The queue of this hook's chat is full.")
        if not self._store.unsent.has_fewer(chat.account, than=MAX_UNSENT):
            raise try_later(503, "Too many replies wait for the chat service. See `claw status`.")
        if self._store.rations.is_full(chat):
            raise try_later(503, "Too many replies are held for this hook's chat. Write to the bot there.")
        return owner


def _until_midnight() -> float:
    """The daily cap goes by the machine's calendar."""
    return datetime.combine(date.today() + timedelta(days=1), datetime.min.time()).timestamp() - time.time()
