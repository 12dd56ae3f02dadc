"""Work that needs no turn slot: a command, or a request from an app."""

from collections.abc import Awaitable, Callable
from functools import partial

import trio
from msgspec import Struct

from claw.chat.chat import Chat, Work
from claw.chat.refusal import Refused
from claw.core.files import FileRefused
from claw.core.outbound import Durable
from claw.store.database import StoreError, persist

Reply = str | Durable | None
Conclusion = Callable[[], Reply]  # makes its writes in the transaction that ends the message
Answer = Reply | Awaitable[Reply | Conclusion]


class Activity(Struct, frozen=True):
    """What a conversation is doing at this moment."""

    waiting: tuple[Work, ...]
    current: Work | None = None  # the prompt whose turn it is
    running_since: float | None = None  # Trio time; None while a busy chat waits for a slot

    @property
    def busy(self) -> bool:
        return self.current is not None


class Errand:
    """`begin` it, and `run` it if that did not finish it."""

    def __init__(
        self, work: Work, answer: Callable[[Chat, Activity], Answer], waits_its_turn: bool = False
    ) -> None:
        self.work = work
        self.waits_its_turn = waits_its_turn
        self._answer = answer
        self._scope = trio.CancelScope()

    def begin(self, chat: Chat, activity: Activity) -> bool:
        """False if it has to wait, for I/O or for the store."""
        self._chat, self._ask = chat, partial(self._answer, chat, activity)
        self._awaited: Awaitable[Reply | Conclusion] | None = None
        try:
            self._conclude(self._ask)
        except StoreError:
            return False
        return self._awaited is None

    async def run(self) -> None:
        """Whoever cancels an errand writes its ending instead."""
        with self._scope:
            if self._awaited is None:
                await trio.lowlevel.checkpoint()
                await persist(partial(self._conclude, self._ask))
            if self._awaited is not None:
                try:
                    result = await self._awaited
                except Refused as why:
                    await persist(partial(self._chat.end, self.work, "refused", str(why)))
                except FileRefused as refused:
                    words = await persist(partial(self._chat.explain_file, refused))
                    await persist(partial(self._chat.end, self.work, "refused", words))
                else:
                    await persist(partial(self._conclude, result if callable(result) else lambda: result))

    def cancel(self) -> None:
        self._scope.cancel()

    def _conclude(self, ask: Callable[[], Answer]) -> None:
        with self._chat.store.transaction():
            try:
                answer = ask()
            except Refused as why:
                self._chat.end(self.work, "refused", str(why))
                return
            if isinstance(answer, Awaitable):
                self._awaited = answer
            else:
                self._chat.end(self.work, "answered", answer)
