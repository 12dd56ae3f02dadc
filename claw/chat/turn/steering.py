"""Adding words to a running turn, for `/steer` and `/queue add`."""

import weakref
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import trio

from claw.chat.chat import Chat, Refused
from claw.chat.job import Placement
from claw.chat.parsing import command_in
from claw.chat.services import Services
from claw.chat.turn.job import Turn
from claw.chat.turn.pending import FilesJob
from claw.chat.turn.prompt import Prompt
from claw.core.turns import AgentError
from claw.texts import Say

STEER_TIMEOUT = 30.0  # seconds for the agent to say whether it took the words


class Steering(Turn):
    """The job that offers words to a running turn. If that declines them, they run as a turn of their own."""

    placement = Placement.STEER

    def __init__(
        self, services: Services, chat: Chat, prompt: Prompt, behind: Sequence[FilesJob], running: Turn
    ) -> None:
        super().__init__(services, chat, prompt, behind)
        self._running = weakref.ref(running)  # or a chain of declined steers would keep every turn alive
        self._was_declined = False
        self._offer = trio.CancelScope()

    @property
    def is_trying(self) -> bool:
        return not self._was_declined

    def cancel(self) -> None:
        self._offer.cancel()
        super().cancel()

    async def try_early(self) -> bool:
        """End the message, unless the agent certainly did not get it. In doubt it is never run again."""
        chat = self._chat
        with self._offer:
            try:
                taken = await self._offer_words()
            except Refused as why:
                self._refuse(why)
                return True
            if taken is False:
                self._decline()
                return False
            if taken:
                self._finish("answered", chat.text(Say.STEERED))
            else:
                self._finish("unknown", chat.text(Say.STEER_UNSURE))
        return True

    async def _offer_words(self) -> bool | None:
        """Whether the running turn took them, or None if that is not known. Raises `Refused`."""
        chat, store = self._chat, self._store
        await self._take_in_edits()
        if not await store.retry(partial(self._roster.allows, self.prompt.user), after=chat.key):
            raise Refused(chat.text(Say.SENDER_REVOKED))
        await self._put_into_words()
        await store.retry(partial(store.messages.mark, chat.key, self.event.ref, "running"), after=chat.key)
        running = self._running()
        with trio.move_on_after(STEER_TIMEOUT), suppress(AgentError):
            return running is not None and await running.steer(self.prompt.for_agent(), self.event)
        return None

    def _decline(self) -> None:
        chat, store = self._chat, self._store
        self._was_declined = True
        store.save(chat.key, partial(store.messages.mark, chat.key, self.event.ref, "queued"))
        if command_in(self.event) is None:  # `/steer` gets the notice that it is queued instead
            chat.notify(self.event, chat.text(Say.NOT_ADDED), goes_stale=True)
