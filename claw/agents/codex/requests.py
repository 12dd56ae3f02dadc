"""What Codex asks of claw during a turn: to approve a command, an edit or an MCP call, or to run a tool."""

from collections import deque
from collections.abc import Sequence
from functools import partial

import trio

from claw.agents.approvals import MAX_OPEN, OpenRequests, approver, is_approved, tool_permission
from claw.agents.codex import wire
from claw.agents.codex.rollout import TurnRecord
from claw.agents.codex.settings import runs_any_command
from claw.agents.rpc import IncomingRequest
from claw.core.access import lists_tool
from claw.core.log import log
from claw.core.turns import Blocked, Permission, ToolResult, TurnRequest

NO_TURN = ToolResult("The turn has ended, and tools work only during a turn.", ok=False)
_UNKNOWN = ToolResult("That tool is not available.", ok=False)
_TOO_MANY = ToolResult(f"At most {MAX_OPEN} tool calls can run at once.", ok=False)
_NOT_AN_OBJECT = ToolResult("The arguments must be a JSON object.", ok=False)
_BROKE = ToolResult("The tool failed with an internal error.", ok=False)


class RequestHandler:
    """Answers the requests of one turn and of its sub-agents, each in a child task."""

    def __init__(self, request: TurnRequest, nursery: trio.Nursery, record: TurnRecord | None = None) -> None:
        self._request = request
        self._record = record
        self.blocked: deque[Blocked] = deque(maxlen=MAX_OPEN)  # for the turn's task to take and report
        self._approve = approver(request)
        self._tools = {} if request.toolless else {tool.name: tool for tool in request.tools}
        self._approvals = OpenRequests(nursery)
        self._calls = OpenRequests(nursery)
        # The edits under way, by thread and item, since a request to approve one only names it.
        self._edits: dict[tuple[str, str], Sequence[wire.Change]] = {}

    def receive(self, method: str, notification: wire.Notification) -> None:
        if method == "serverRequest/resolved":
            self._approvals.withdraw(notification.request_id, refuse=False)
        elif (item := notification.item) and item.type == "fileChange":
            self._edits.pop((notification.thread_id, item.id), None)
            if method == "item/started" and len(self._edits) < MAX_OPEN:
                self._edits[notification.thread_id, item.id] = item.changes

    def ask_approval(self, approval: wire.ApprovalRequest, incoming: IncomingRequest) -> None:
        permission = self._describe(incoming.method, approval)

        async def decide(permission: Permission) -> object:
            is_granted = permission.kind == "command" and await self._level_grants(approval)
            return wire.ACCEPT if is_granted or await self._is_approved(permission) else wire.DECLINE

        if permission and (self._approve or runs_any_command(self._request)):
            self._approvals.start(incoming.id, partial(decide, permission), incoming.answer, wire.DECLINE)
        else:
            incoming.answer(wire.DECLINE)

    def ask_about_tool(self, asked: wire.Elicitation, incoming: IncomingRequest) -> None:
        request, server, tool = self._request, asked.server_name, asked.facts.tool_name

        async def decide() -> object:
            is_granted = request.workspace.access == "full" or lists_tool(request.allow_tools, server, tool)
            if not (is_granted or self._approve):
                self.blocked.append(Blocked("tool", f"{server}/{tool}"))
            permission = tool_permission(f"{server}/{tool}", asked.facts.tool_params or {})
            return (
                wire.ACCEPT_TOOL if is_granted or await self._is_approved(permission) else wire.DECLINE_TOOL
            )

        self._approvals.start(incoming.id, decide, incoming.answer, wire.DECLINE_TOOL)

    def call_tool(self, call: wire.ToolCall, incoming: IncomingRequest) -> None:
        async def run() -> object:
            return wire.tool_reply(await self._run_tool(call))

        if self._calls.is_full:
            incoming.answer(wire.tool_reply(_TOO_MANY))
        else:
            self._calls.start(incoming.id, run, incoming.answer, wire.tool_reply(NO_TURN))

    def close(self) -> None:
        """Refuse what is still open. Call it only once the turn is over, or the model would carry on."""
        self._calls.close()
        self._approvals.close()

    async def _is_approved(self, permission: Permission) -> bool:
        return self._approve is not None and await is_approved(self._approve, permission)

    async def _level_grants(self, approval: wire.ApprovalRequest) -> bool:
        """Codex also asks about commands that it thinks dangerous, just as it does about an escalation."""
        if not runs_any_command(self._request):
            return False
        if self._request.workspace.access == "full":  # there is no sandbox to leave
            return not (approval.reason and self._approve)  # but a rule of the user's may want a question
        if approval.reason or approval.additional_permissions or approval.kind != "command":
            return False
        if self._approve is None:  # then Codex itself refuses to escalate
            return True
        return self._record is not None and await self._record.stays_in_sandbox(approval.item_id)

    async def _run_tool(self, call: wire.ToolCall) -> ToolResult:
        if (tool := self._tools.get(call.tool)) is None:
            return _UNKNOWN
        if not isinstance(call.arguments, dict):
            return _NOT_AN_OBJECT
        try:
            return await tool.call(call.arguments)
        except Exception:
            log.exception("a tool failed", kind=tool.name)
            return _BROKE

    def _describe(self, method: str, approval: wire.ApprovalRequest) -> Permission | None:
        """None for what cannot be shown exactly, such as a grant of a whole folder or host."""
        reason = approval.reason or ""
        if approval.grant_root or approval.network_approval_context:
            return None
        if method == wire.EDIT_APPROVAL:
            changes = self._edits.get((approval.thread_id, approval.item_id))
            return Permission("file", "\n".join(map(_diff, changes)), reason=reason) if changes else None
        if not approval.command:
            return None
        return Permission("command", approval.command, approval.cwd or "", reason)


def _diff(change: wire.Change) -> str:
    """For a file that is added or deleted, Codex gives the bare content."""
    old, new, body = change.path, change.kind.move_path or change.path, change.diff.removesuffix("\n")
    if change.kind.type == "add":
        old, body = "/dev/null", "+" + body.replace("\n", "\n+")
    elif change.kind.type == "delete":
        new, body = "/dev/null", "-" + body.replace("\n", "\n-")
    return f"--- {old}\n+++ {new}\n{body}"
