"""What Codex asks of claw during a turn: to approve a step, to answer a question, or to run a tool."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import trio

from claw.agents.approvals import (
    MAX_OPEN,
    NOBODY_ANSWERED,
    OpenRequests,
    approver,
    seek_approval,
    tool_permission,
)
from claw.agents.codex import wire
from claw.agents.codex.questions import answer_questions, as_inquiry, as_text, fill_in_form
from claw.agents.codex.rollout import TurnRecord
from claw.agents.codex.settings import runs_any_command, takes_questions
from claw.agents.inquiries import MAX_IN_SERIES, WHY_NO_RESPONSE, ask_in_turn
from claw.agents.rpc import IncomingRequest, Rpc, RpcError
from claw.agents.tools import run_tool
from claw.core.access import lists_tool
from claw.core.inquiries import Ask, Response
from claw.core.recent import Recent
from claw.core.turns import AgentError, Blocked, Permission, Steer, ToolResult, TurnRequest

NO_TURN = ToolResult("The turn has ended, and tools work only during a turn.", ok=False)
_TOO_MANY = ToolResult(f"At most {MAX_OPEN} tool calls can run at once.", ok=False)

# Codex words every refusal as the user's own, and a reply has no room for a reason. So a note follows it.
_CORRECTION = "A tool's result above says that the user rejected or cancelled a step. That is not so. "
_NOT_ASKED = "The user was not asked. The step needs approval, and approvals are off in this chat."


class RequestHandler:
    """Answers the requests of one turn and of its sub-agents, each in a child task."""

    def __init__(
        self, request: TurnRequest, rpc: Rpc, nursery: trio.Nursery, record: TurnRecord | None = None
    ) -> None:
        self._request = request
        self._rpc = rpc
        self._record = record
        self.blocked: deque[Blocked] = deque(maxlen=MAX_OPEN)  # for the turn's task to take and report
        self._approve = approver(request)
        self._tools = {} if request.toolless else {tool.name: tool for tool in request.tools}
        self._approvals = OpenRequests(nursery)
        self._calls = OpenRequests(nursery)
        self._ask = request.ask if takes_questions(request) else None
        self._questions = OpenRequests(nursery)
        self._unanswered: list[wire.AsyncQuestion] = []
        self._mcp_calls = Recent[str, str](MAX_OPEN)  # the server of each that runs, by item
        self._forms = Recent[int | str, str](MAX_OPEN)  # the server of each, by request
        # The edits under way, by thread and item, since a request to approve one only names it.
        self._edits: dict[tuple[str, str], Sequence[wire.Change]] = {}

    def receive(self, method: str, notification: wire.Notification) -> None:
        if method == "serverRequest/resolved":
            self._approvals.withdraw(notification.request_id, refuse=False)
            self._questions.withdraw(notification.request_id, refuse=False)
        elif (item := notification.item) and item.type == "fileChange":
            self._edits.pop((notification.thread_id, item.id), None)
            if method == "item/started" and len(self._edits) < MAX_OPEN:
                self._edits[notification.thread_id, item.id] = item.changes
        elif item and item.type == "mcpToolCall":
            self._track_mcp_call(item, is_running=method == "item/started")

    def ask_approval(self, approval: wire.ApprovalRequest, incoming: IncomingRequest) -> None:
        permission = self._describe(incoming.method, approval)

        async def decide(permission: Permission) -> object:
            is_granted = permission.kind == "command" and await self._level_grants(approval)
            is_allowed = is_granted or await self._is_approved(approval.thread_id, permission)
            return wire.ACCEPT if is_allowed else wire.DECLINE

        if permission:
            self._approvals.start(incoming.id, partial(decide, permission), incoming.answer, wire.DECLINE)
        else:
            incoming.answer(wire.DECLINE)

    def elicit(self, asked: wire.Elicitation, incoming: IncomingRequest) -> None:
        if asked.facts and asked.is_tool_approval:
            decide = partial(self._decide_on_tool, asked, asked.facts)
            self._approvals.start(incoming.id, decide, incoming.answer, wire.DECLINE_TOOL)
        elif asked.is_question and self._ask:
            self._forms[incoming.id] = asked.server_name
            fill_in = partial(fill_in_form, self._ask, asked)
            self._questions.start(incoming.id, fill_in, incoming.answer, wire.CANCEL_TOOL)
        else:
            incoming.answer(wire.DECLINE_TOOL)

    def ask_questions(self, asked: wire.UserInputRequest, incoming: IncomingRequest) -> None:
        if self._ask:
            answer = partial(answer_questions, self._ask, asked)
            self._questions.start(incoming.id, answer, incoming.answer, wire.NO_ANSWERS)
        else:
            incoming.answer(wire.NO_ANSWERS)

    def ask_while_working(self, thread: str, item: wire.Item, steer: Steer) -> bool:
        """Ask the questions of a message that waits for no answer. False leaves them to be shown as text."""
        questions = item.questions or ()
        if not (self._ask and questions) or len(self._unanswered) + len(questions) > MAX_IN_SERIES:
            return False
        self._unanswered += questions
        ask = partial(self._steer_answers, self._ask, thread, questions, steer)
        self._questions.start(item.id, ask, lambda _: None, None)
        return True

    def unanswered(self) -> str:
        """Those questions as text, so that the person can still answer them once the turn is over."""
        return "\n\n".join(map(as_text, self._unanswered))

    def call_tool(self, call: wire.ToolCall, incoming: IncomingRequest) -> None:
        async def run() -> object:
            return wire.tool_reply(await run_tool(self._tools.get(call.tool), call.arguments))

        if self._calls.is_full:
            incoming.answer(wire.tool_reply(_TOO_MANY))
        else:
            self._calls.start(incoming.id, run, incoming.answer, wire.tool_reply(NO_TURN))

    def close(self) -> None:
        """Refuse what is still open. Call it only once the turn is over, or the model would carry on."""
        self._calls.close()
        self._approvals.close()
        self._questions.close()

    def _track_mcp_call(self, item: wire.Item, *, is_running: bool) -> None:
        """Codex does not say when a server withdraws its form. But the end of its last call shows it."""
        if is_running:
            self._mcp_calls[item.id] = item.server
        elif self._mcp_calls.pop(item.id, None) and item.server not in self._mcp_calls.values():
            for form in [form for form, server in self._forms.items() if server == item.server]:
                del self._forms[form]
                self._questions.withdraw(form)

    async def _steer_answers(
        self, ask: Ask, thread: str, questions: Sequence[wire.AsyncQuestion], steer: Steer
    ) -> None:
        for question in questions:
            [result] = await ask_in_turn(ask, [as_inquiry(question)])
            if isinstance(result, Response):
                if await steer(f"> {question.title}\n\n{result.text}"):
                    self._unanswered.remove(question)
                continue
            await self._add_note(thread, f"You asked: {question.title}\n{WHY_NO_RESPONSE[result]}")
            if result != "skipped":
                return
            self._unanswered.remove(question)

    async def _decide_on_tool(self, asked: wire.Elicitation, facts: wire.ElicitationFacts) -> object:
        workspace, name = self._request.workspace, f"{asked.server_name}/{facts.tool_name}"
        # Without a sandbox or approvals, Codex asks only because the turn takes questions.
        is_free = workspace.access == "full" or (workspace.level == "full" and not self._approve)
        if is_free or lists_tool(self._request.allow_tools, asked.server_name, facts.tool_name):
            return wire.ACCEPT_TOOL
        if not self._approve:
            self.blocked.append(Blocked("tool", name))
        is_approved = await self._is_approved(asked.thread_id, tool_permission(name, facts.tool_params or {}))
        return wire.ACCEPT_TOOL if is_approved else wire.DECLINE_TOOL

    async def _is_approved(self, thread: str, permission: Permission) -> bool:
        if self._approve is None:
            await self._add_note(thread, _CORRECTION + _NOT_ASKED)
            return False
        verdict = await seek_approval(self._approve, permission)
        if verdict == "unanswered":
            await self._add_note(thread, _CORRECTION + NOBODY_ANSWERED)
        return verdict == "yes"

    async def _add_note(self, thread: str, text: str) -> None:
        """Codex holds a note back until the running tool has its result, so it can be sent before that."""
        with suppress(RpcError, AgentError):
            await self._rpc.call("thread/inject_items", wire.note_params(thread, text), wire.Wire)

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
