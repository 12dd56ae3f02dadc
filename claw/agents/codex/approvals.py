"""Codex's requests for consent, each asked in a child task of its turn."""

from collections.abc import Sequence

import trio

from claw.agents.codex import wire
from claw.agents.consent import consents
from claw.agents.rpc import Question
from claw.core.turns import Approve, Permission

MAX_OPEN = 64  # questions, and edits under way, in one turn; more are declined


class Approvals:
    def __init__(self, approve: Approve | None, nursery: trio.Nursery) -> None:
        self._approve = approve
        self._nursery = nursery
        self._open: dict[Question, trio.CancelScope] = {}
        self._edits: dict[tuple[str, str], Sequence[wire.Change]] = {}  # a request names its edit, no more

    def receive(self, method: str, notice: wire.Notice) -> None:
        if method == "serverRequest/resolved":
            for question in [question for question in self._open if question.id == notice.request_id]:
                self._open.pop(question).cancel()
        elif (item := notice.item) and item.type == "fileChange":
            self._edits.pop((notice.thread_id, item.id), None)
            if method == "item/started" and len(self._edits) < MAX_OPEN:
                self._edits[notice.thread_id, item.id] = item.changes

    def start(self, petition: wire.Petition, question: Question) -> None:
        permission = self._describe(question.method, petition)
        if self._approve and permission and len(self._open) < MAX_OPEN:
            scope = self._open[question] = trio.CancelScope()
            self._nursery.start_soon(self._answer, self._approve, permission, question, scope)
        else:
            question.answer(wire.DECLINE)

    def close(self) -> None:
        """Call it once the turn is over. Declining sooner would set the model going."""
        while self._open:
            question, scope = self._open.popitem()
            scope.cancel()
            question.answer(wire.DECLINE)

    async def _answer(
        self, approve: Approve, permission: Permission, question: Question, scope: trio.CancelScope
    ) -> None:
        with scope:
            await trio.lowlevel.checkpoint_if_cancelled()
            granted = await consents(approve, permission)
            await trio.lowlevel.checkpoint_if_cancelled()  # a stop outranks a yes
            question.answer(wire.ACCEPT if granted else wire.DECLINE)
            del self._open[question]

    def _describe(self, method: str, petition: wire.Petition) -> Permission | None:
        """None for what cannot be shown exactly, such as a grant of a whole folder or host."""
        reason = petition.reason or ""
        if petition.grant_root or petition.network_approval_context:
            return None
        if method == wire.EDIT_APPROVAL:
            changes = self._edits.get((petition.thread_id, petition.item_id))
            return Permission("file", "\n".join(map(_diff, changes)), reason=reason) if changes else None
        if not petition.command:
            return None
        return Permission("command", petition.command, petition.cwd or "", reason)


def _diff(change: wire.Change) -> str:
    """For a file that is added or deleted, Codex gives the bare content."""
    old, new, body = change.path, change.kind.move_path or change.path, change.diff.removesuffix("\n")
    if change.kind.type == "add":
        old, body = "/dev/null", "+" + body.replace("\n", "\n+")
    elif change.kind.type == "delete":
        new, body = "/dev/null", "-" + body.replace("\n", "\n-")
    return f"--- {old}\n+++ {new}\n{body}"
