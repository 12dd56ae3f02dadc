"""How the live agents' requests for permission are asked, answered and remembered.

An agent only ever hears "yes, once" or "no". claw remembers what was allowed for a whole thread, so that
nothing is saved in the agent's own settings.
"""

import hashlib
import json
from collections.abc import Awaitable, Callable
from typing import Literal

import trio
from msgspec import Struct
from msgspec.structs import replace

from claw.agents.line_buffer import is_cut
from claw.core.log import log
from claw.core.recent import Recent
from claw.core.turns import (
    UNANSWERED,
    Approve,
    Consent,
    Emit,
    Permission,
    TurnEvent,
    TurnRequest,
    TurnStarted,
)

MAX_OPEN = 64  # requests of one sort in one turn; more are refused
MAX_GRANTS = 1024  # for one agent; past it, the oldest is asked about again

# What the model is told when an approval times out.
NOBODY_ANSWERED = (
    "The step was not taken, because nobody answered the request for approval in time. The user did not "
    "refuse it, and may be away. Do not ask again now. Say what is left to do."
)


class _OpenRequest(Struct, frozen=True):
    """A request that waits for its answer."""

    key: object
    send: Callable[[object], None]
    refusal: object


class OpenRequests:
    """The requests that an agent has made of claw in one turn, and that have no answer yet.

    Each is decided in a child task, so the reader of the agent's pipe never waits for a person. Each gets
    one answer at most. If the turn is cancelled, its requests stay unanswered until `close`, because any
    answer sets the model going again.
    """

    def __init__(self, nursery: trio.Nursery) -> None:
        self._nursery = nursery
        self._open: dict[trio.CancelScope, _OpenRequest] = {}
        self._closed = False

    @property
    def is_full(self) -> bool:
        return len(self._open) >= MAX_OPEN

    def start(
        self,
        key: object,
        decide: Callable[[], Awaitable[object]],
        send: Callable[[object], None],
        refusal: object,
    ) -> None:
        """Send what `decide` returns, or else `refusal`. `key` is how the agent would withdraw it."""
        if self._closed or self.is_full:
            send(refusal)
            return
        scope = trio.CancelScope()
        self._open[scope] = _OpenRequest(key, send, refusal)
        self._nursery.start_soon(self._answer, scope, decide)

    def withdraw(self, key: object, *, refuse: bool = True) -> None:
        """Stop deciding the requests with that key. Some protocols still want an answer, and some do not."""
        for scope in [scope for scope, request in self._open.items() if request.key == key]:
            self._end(scope, refuse=refuse)

    def close(self) -> None:
        """Refuse the open requests, and any that come later. It must be called before the nursery ends."""
        self._closed = True
        for scope in list(self._open):
            self._end(scope, refuse=True)

    def _end(self, scope: trio.CancelScope, *, refuse: bool) -> None:
        request = self._open.pop(scope)
        scope.cancel()
        if refuse:
            request.send(request.refusal)

    async def _answer(self, scope: trio.CancelScope, decide: Callable[[], Awaitable[object]]) -> None:
        with scope:
            await trio.lowlevel.checkpoint_if_cancelled()  # a turn that is stopping starts nothing
            answer = await decide()
            await trio.lowlevel.checkpoint_if_cancelled()  # and a stop outranks a yes
            self._open.pop(scope).send(answer)


def approver(request: TurnRequest) -> Approve | None:
    """Whom the turn may ask, if anybody. No consent can widen a turn that may only read or talk."""
    return None if request.toolless or request.workspace.sandbox == "read-only" else request.approve


async def seek_approval(approve: Approve, permission: Permission) -> Literal["yes", "no", "unanswered"]:
    """Ask a person. It is a no if the asking has a bug, or if claw kept only a part of the request."""
    if is_cut(permission.subject):
        return "no"
    try:
        consent = await approve(permission)
    except Exception:
        log.exception("an approval failed", kind=permission.kind)
        return "no"
    if consent is UNANSWERED:
        return "unanswered"
    return "yes" if consent in ("once", "thread") else "no"


def tool_permission(name: str, arguments: object) -> Permission:
    """Arguments that nest too deeply to be shown leave the subject empty, and nobody is asked about that."""
    try:
        return Permission("tool", f"{name} {json.dumps(arguments, ensure_ascii=False)}")
    except RecursionError:
        return Permission("tool", "")


class ThreadGrants:
    """What people have allowed one agent for the rest of a thread. It is kept in memory only."""

    def __init__(self) -> None:
        self._granted = Recent[bytes, None](MAX_GRANTS)  # by digest, since a diff can be large

    def apply_to(self, request: TurnRequest, emit: Emit) -> tuple[TurnRequest, Emit]:
        """The request and `emit`, wrapped so that the turn does not ask about what its thread was granted.

        `emit` is wrapped because a new thread gets its name only in `TurnStarted`.
        """
        if (approve := request.approve) is None:
            return request, emit
        thread = request.thread

        def watch(event: TurnEvent) -> None:
            nonlocal thread
            if isinstance(event, TurnStarted):
                thread = event.thread
            emit(event)

        async def ask(permission: Permission) -> Consent:
            if thread and _digest(thread, permission) in self._granted:
                return "thread"
            consent = await approve(permission)
            if thread and consent == "thread":
                self._granted[_digest(thread, permission)] = None
            return consent

        return replace(request, approve=ask), watch


def _digest(thread: str, permission: Permission) -> bytes:
    facts = [thread, permission.kind, permission.subject, permission.folder, permission.in_sandbox]
    return hashlib.sha256(json.dumps(facts).encode()).digest()
