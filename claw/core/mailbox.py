"""How actors talk: a bounded mailbox for each, and a reply channel for each request.

An actor is one task that owns some state and reads one `Mailbox` of frozen messages. Callers hold a small
handle whose methods hide the sending:

    class _Count(Struct, frozen=True):
        reply: Reply[int]

    async def count(self) -> int:               # in the handle
        return await self._mailbox.ask(_Count)

    with self._mailbox:                         # in the actor
        async for message in self._mailbox:
            match message:
                case _Count(reply):
                    reply.send(len(self._items))

The loop never waits for an agent, a download, a send or a person. It starts a child task for that, which
reports back with a message.
"""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Generic, Self, TypeVar

import trio

Message = TypeVar("Message")
Value = TypeVar("Value")

_CLOSED = (trio.BrokenResourceError, trio.ClosedResourceError)


class MailboxClosed(Exception):
    """The actor has ended, so it takes no message and answers no request."""


class Reply(Generic[Value]):
    """The channel on which an actor answers one request. The first answer counts."""

    _sender: trio.MemorySendChannel[Value | BaseException]
    _receiver: trio.MemoryReceiveChannel[Value | BaseException]

    def __init__(self) -> None:
        self._sender, self._receiver = trio.open_memory_channel(1)
        self._open = True
        self._wanted = trio.CancelScope()

    @property
    def is_open(self) -> bool:
        """False once the request is answered, or its caller has been cancelled."""
        return self._open

    def send(self, value: Value) -> bool:
        """True means that the caller gets the value. On False, undo whatever the value stands for."""
        return self._answer(value)

    def fail(self, error: Exception) -> None:
        """Raise the error in the caller."""
        self._answer(error)

    @contextmanager
    def while_wanted(self) -> Iterator[None]:
        """For the one child task that works on the request: cancels the block if the caller is cancelled."""
        with self._wanted:
            yield

    def _answer(self, answer: Value | Exception) -> bool:
        was_open, self._open = self._open, False
        if was_open:
            self._sender.send_nowait(answer)
        return was_open

    def _abandon(self) -> None:
        if self._open:
            self._open = False
            self._wanted.cancel()

    async def _receive(self) -> Value:
        try:
            answer = await self._receiver.receive()
        except trio.Cancelled:
            if self._open:
                raise
            # The actor was told that the answer arrived, and it may stand for a slot or a file. So it is
            # handed over, and Trio raises the cancellation again at the caller's next checkpoint.
            if isinstance(answer := self._receiver.receive_nowait(), BaseException):
                raise
        if isinstance(answer, BaseException):
            raise answer
        return answer


class Mailbox(Generic[Message]):
    """An actor's bounded queue. Any task may send; the actor alone reads, inside `with mailbox:`."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._sender, self._receiver = trio.open_memory_channel[Message](size)
        self._ended = False
        self._unanswered: dict[Reply[Any], None] = {}  # an ordered set, with one for each waiting caller

    def __len__(self) -> int:
        """How many messages wait to be read."""
        return self._sender.statistics().current_buffer_used

    async def send(self, message: Message) -> None:
        """Waits while the mailbox is full. Raises `MailboxClosed`."""
        try:
            await self._sender.send(message)
        except _CLOSED:
            raise MailboxClosed from None

    def send_nowait(self, message: Message) -> None:
        """Raises `trio.WouldBlock` if the mailbox is full, or `MailboxClosed`."""
        try:
            self._sender.send_nowait(message)
        except _CLOSED:
            raise MailboxClosed from None

    async def notify(self, message: Message) -> None:
        """Send from clean-up code: it works in a cancelled task, and does nothing if the actor has ended."""
        with trio.CancelScope(shield=True), suppress(MailboxClosed):
            await self.send(message)

    async def ask(self, request: Callable[[Reply[Value]], Message]) -> Value:
        """Send the message that `request` makes of a new reply channel, and return the answer.

        Raises what the actor passed to `Reply.fail`, or `MailboxClosed`. If the caller is cancelled first,
        the actor's `Reply.send` returns False.
        """
        reply: Reply[Value] = Reply()
        self._unanswered[reply] = None
        try:
            await self.send(request(reply))
            return await reply._receive()
        finally:
            del self._unanswered[reply]
            reply._abandon()

    def close(self) -> None:
        """Take no more messages. The actor reads those that are there, and then its loop ends."""
        self._sender.close()

    def __aiter__(self) -> AsyncIterator[Message]:
        return self._receiver

    def __enter__(self) -> Self:
        if self._ended:  # the actor is being started again
            self._sender, self._receiver = trio.open_memory_channel[Message](self._size)
            self._ended = False
        return self

    def __exit__(self, *_: object) -> None:
        """The actor has ended, for whatever reason, so nobody may go on waiting for it."""
        self._ended = True
        self._sender.close()
        self._receiver.close()
        for reply in self._unanswered:
            reply.fail(MailboxClosed())
