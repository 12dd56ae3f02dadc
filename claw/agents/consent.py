"""Asking a person, as all live agents do it. An agent hears only yes or no: claw does the remembering."""

import difflib
import hashlib
import json

from msgspec.structs import replace

from claw.core.log import log
from claw.core.turns import Approve, Consent, Emit, Permission, TurnEvent, TurnRequest, TurnStarted

MAX_GRANTS = 1024  # for one agent; past it, the oldest is asked about again


def approver(request: TurnRequest) -> Approve | None:
    """No consent can widen a turn that may only read or talk."""
    return None if request.toolless or request.workspace.sandbox == "read-only" else request.approve


async def consents(approve: Approve, permission: Permission) -> bool:
    try:
        return await approve(permission) in ("once", "thread")
    except Exception:
        log.exception("an approval failed", kind=permission.kind)
        return False


def tool_permission(name: str, arguments: object) -> Permission:
    return Permission("tool", f"{name} {json.dumps(arguments, ensure_ascii=False)}")


def diff_of(path: str, old: str, new: str) -> str:
    lines = difflib.unified_diff(old.split("\n") if old else [], new.split("\n") if new else [], lineterm="")
    return "\n".join([f"--- {path}", f"+++ {path}", *list(lines)[2:]])


class Grants:
    """What was allowed for the rest of a thread."""

    def __init__(self) -> None:
        self._granted: dict[bytes, None] = {}  # an ordered set

    def applied(self, request: TurnRequest, emit: Emit) -> tuple[TurnRequest, Emit]:
        """The same turn, but one that does not ask again. It watches the events for a new thread's name."""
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
                if len(self._granted) > MAX_GRANTS:
                    del self._granted[next(iter(self._granted))]
            return consent

        return replace(request, approve=ask), watch


def _digest(thread: str, permission: Permission) -> bytes:
    facts = [thread, permission.kind, permission.subject, permission.folder]
    return hashlib.sha256(json.dumps(facts).encode()).digest()
