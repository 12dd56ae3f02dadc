"""JSON-RPC over JSON lines. Either side may ask, and each numbers its own requests."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import msgspec
from msgspec import Raw, Struct

from claw.agents.jsonlines import UNREADABLE, JsonLines
from claw.agents.promise import Promise
from claw.core.log import log
from claw.core.turns import AgentError, Failure

T = TypeVar("T")

MAX_UNANSWERED = 1024
METHOD_NOT_FOUND = -32601


class RpcError(Exception):
    """The agent refused a request. `message` is the agent's own, fit for neither a log nor a chat."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(code)
        self.code = code
        self.message = message


class _Fault(Struct, frozen=True):
    code: int = 0
    message: str = ""


class _Message(Struct, frozen=True):
    id: int | str | None = None
    method: str | None = None
    params: Raw = Raw(b"{}")
    result: Raw = Raw(b"null")
    error: _Fault | None = None


def parse_result(result: Raw, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(result, type=shape)
    except UNREADABLE as error:
        raise RpcError(0, "a reply that claw cannot read") from error


class Question:
    """A request from the agent. Any task may answer it, at any time, and only the first answer is sent."""

    def __init__(self, method: str, params: Raw, reply: Callable[..., None], id: int | str = 0) -> None:
        self.id = id
        self.method = method
        self.params = params
        self._reply: Callable[..., None] | None = reply

    def answer(self, result: object) -> None:
        self._settle(result=result)

    def reject(self) -> None:
        """Say that claw does not know such a request."""
        self._settle(error=_Fault(METHOD_NOT_FOUND, "Method not found"))

    def _settle(self, **members: object) -> None:
        reply, self._reply = self._reply, None
        if reply:
            reply(**members)


class Rpc:
    """The handlers run in the reader's task. `on_request` sees to it that its question gets an answer."""

    def __init__(
        self,
        lines: JsonLines,
        on_notification: Callable[[str, Raw], None],
        on_request: Callable[[Question], None],
    ) -> None:
        self._lines = lines
        self._on_notification = on_notification
        self._on_request = on_request
        self._ids = itertools.count(1)
        self._unanswered: dict[int | str | None, Promise[Raw]] = {}
        self.closed = False

    async def run(self) -> None:
        """Carry messages until the agent hangs up. From then on every request fails with `AGENT_DIED`."""
        try:
            await self._lines.run(self._receive)
        finally:
            self.closed = True
            while self._unanswered:
                self._unanswered.popitem()[1].settle(AgentError(Failure.AGENT_DIED))

    def notify(self, method: str, params: object) -> None:
        self._send(method=method, params=params)

    def request(self, method: str, params: object) -> Promise[Raw]:
        """Send a request now. Its reply need not be fetched."""
        reply = Promise[Raw]()
        if self.closed or len(self._unanswered) >= MAX_UNANSWERED:
            reply.settle(AgentError(Failure.AGENT_DIED))
        else:
            number = next(self._ids)
            self._send(id=number, method=method, params=params)
            self._unanswered[number] = reply
        return reply

    async def call(self, method: str, params: object, shape: type[T]) -> T:
        """Raise `RpcError` if refused. Cancelling drops the reply, but does not take the request back."""
        return parse_result(await self.request(method, params).get(), shape)

    def _send(self, **members: object) -> None:
        if not self.closed:
            self._lines.send({"jsonrpc": "2.0", **members})

    def _receive(self, line: bytes) -> None:
        try:
            message = msgspec.json.decode(line, type=_Message)
        except UNREADABLE:
            log.debug("skipped an agent's line", size=len(line))
            return
        if message.method is None:
            if reply := self._unanswered.pop(message.id, None):
                fault = message.error
                reply.settle(RpcError(fault.code, fault.message) if fault else message.result)
        elif message.id is None:
            self._on_notification(message.method, message.params)
        else:
            answer = partial(self._send, id=message.id)
            self._on_request(Question(message.method, message.params, answer, message.id))
