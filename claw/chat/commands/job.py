"""The job of a command that needs no agent's turn, and what its function is given.

A command's function takes a `Call` and returns the reply, or says no by raising `Refused`. A plain function
runs in the transaction that ends the message, so its writes and its reply are stored together. One that waits
for I/O is `async`; to write, it returns a plain function that does so and gives the reply.
"""

from collections.abc import Callable, Coroutine
from functools import partial

import trio
from msgspec import Struct

from claw.chat.chat import Chat, Refused
from claw.chat.choices import Choices
from claw.chat.job import Activity, Job, Placement, Revision
from claw.chat.services import Services
from claw.core.files import FileRefused
from claw.core.inbound import Event, Message
from claw.core.outbound import Durable, File
from claw.store.store import Store

Response = str | Durable | None
Conclusion = Callable[[], Response]  # makes its writes in the transaction that ends the message
Awaited = Coroutine[object, None, Response | Conclusion]
Result = Response | Awaited


class Call(Struct, frozen=True):
    """One use of a command."""

    message: Message
    argument: str
    chat: Chat
    activity: Activity
    services: Services

    @property
    def choices(self) -> Choices:
        return self.services.choices(self.chat)

    @property
    def store(self) -> Store:
        return self.services.store

    @property
    def is_from_owner(self) -> bool:
        return self.services.roster(self.chat).is_owner(self.message.ref.sender)

    @property
    def is_from_owner_in_private(self) -> bool:
        return self.chat.key.kind == "private" and self.is_from_owner


class CommandJob(Job):
    """Answers a command, or a request from an IM's app. It takes no turn slot."""

    def __init__(
        self,
        store: Store,
        chat: Chat,
        event: Event,
        answer: Callable[[Activity], Result],
        *,
        queues: bool = False,
        revision: Revision | None = None,
    ) -> None:
        """A command that `queues` waits behind the other jobs, since it changes what they would use.

        The reply to any other overtakes the chat's backlog, unless it is a file.
        """
        self.event = event
        self.placement = Placement.QUEUE if queues else Placement.AT_ONCE
        self.changes_choices = queues
        self.revision = revision
        self._store = store
        self._chat = chat
        self._answer = answer
        self._awaited: Awaited | None = None
        self._ended = False
        self._scope = trio.CancelScope()

    def cancel(self) -> None:
        self._scope.cancel()

    def begin(self, activity: Activity) -> bool:
        self._conclude(partial(self._answer, activity))
        return self._ended

    async def run(self) -> None:
        chat = self._chat
        try:
            with self._scope:
                if awaited := await self._store.retry(lambda: self._awaited, after=chat.key):
                    result = await awaited
                    self._conclude(result if callable(result) else lambda: result)
        except Refused as why:
            chat.refuse(self.event, str(why))
        except FileRefused as refused:
            chat.refuse(self.event, chat.explain_file(refused))
        finally:
            if self._awaited:
                self._awaited.close()  # a stop may have come before it began

    def _conclude(self, answer: Callable[[], Result]) -> None:
        def write() -> None:
            if self._scope.cancel_called:
                return  # the stop ends the message
            if self._awaited:
                self._awaited.close()  # it is over, or its transaction failed before it could begin
            at_once = self.placement is Placement.AT_ONCE
            try:
                result = answer()
            except Refused as why:
                self._chat.end(self.event, "refused", str(why), urgent=at_once)
            else:
                if isinstance(result, Coroutine):
                    self._awaited = result
                    return
                self._chat.end(
                    self.event, "answered", result, urgent=at_once and not isinstance(result, File)
                )
            self._ended = True

        self._store.save(self._chat.key, write)


def refusal(call: Call, why: str) -> Job:
    """A job that only says no."""

    def refuse(_: Activity) -> str:
        raise Refused(why)

    return CommandJob(call.store, call.chat, call.message, refuse)
