"""What Claude Code asks of claw: permission, a person's answer, a plan's approval, or a tool's result."""

from collections.abc import Awaitable, Callable
from functools import partial

import msgspec
import trio

from claw.agents.approvals import OpenRequests
from claw.agents.claude import tools, wire
from claw.agents.claude.permissions import Verdict
from claw.agents.claude.turn import TurnMachine
from claw.agents.inquiries import WHY_NO_RESPONSE, ask_in_turn, elicit, for_model, inquiries_in
from claw.core.turns import TurnRequest

Decide = Callable[[wire.ControlRequest], Awaitable[Verdict]]

_ENDED = "The turn has ended. Wait for the user."
_TOO_MANY = "Too many calls wait for an answer."
_NO_CHOICE = {"action": "cancel"}


def reply_outside_turn(message: wire.Line, listing: tools.Listing, why: str = _ENDED) -> object:
    """The reply to a request that no turn can take."""
    request, name = message.request, message.request_id
    match request.subtype:
        case "can_use_tool":
            return wire.success(name, wire.denial(why))
        case "elicitation":
            return wire.success(name, _NO_CHOICE)
        case "mcp_message" if isinstance(request.message, wire.McpMessage):
            return wire.success(name, tools.reply_without_tools(request.message, listing, why))
    return wire.unsupported(name)


class RequestHandler:
    """Answers the requests of one turn and of its sub-agents, each in a child task."""

    def __init__(
        self,
        request: TurnRequest,
        turn: TurnMachine,
        decide: Decide,
        writes_plan: Callable[[wire.ControlRequest], bool],
        nursery: trio.Nursery,
        send: Callable[[object], None],
    ) -> None:
        self._request = request
        self._turn = turn
        self._decide = decide
        self._writes_plan = writes_plan
        self._send = send
        self._open = OpenRequests(nursery)

    def take(self, message: wire.Line) -> bool:
        """Begin to answer a request. False if it is not one for a turn."""
        asked = message.request
        work: Callable[[], Awaitable[object]]
        match asked.subtype, asked.message:
            case "can_use_tool", _:
                work = partial(self._judge, asked)
            case "elicitation", str(text):
                text = "\n\n".join(filter(None, (text, asked.url)))  # a page that the person is to open
                work = partial(elicit, self._request.ask, asked.mcp_server_name, text, asked.requested_schema)
            case "mcp_message", wire.McpMessage(method="tools/call") as call:
                work = partial(tools.reply_to_call, call, self._request)
            case _:
                return False

        async def answer() -> object:
            return wire.success(message.request_id, await work())

        refusal = reply_outside_turn(message, (), _TOO_MANY if self._open.is_full else _ENDED)
        self._open.start(message.request_id, answer, self._send, refusal)
        return True

    def withdraw(self, request_id: str) -> None:
        self._open.withdraw(request_id)

    def close(self) -> None:
        """Refuse what is still open. It must be called before the nursery ends."""
        self._open.close()

    async def _judge(self, call: wire.ControlRequest) -> object:
        if call.tool_name == "AskUserQuestion":
            return await self._ask_questions(call)
        if call.tool_name == "ExitPlanMode":
            return self._take_plan(call)
        if call.tool_name in map(tools.full_name, tools.tools_of(self._request)):
            return wire.consent()
        if self._writes_plan(call):
            return wire.consent()
        verdict = await self._decide(call)
        if verdict.blocked:
            self._turn.note_blocked(verdict.blocked)
        if verdict.refusal:
            self._turn.note_denial(call.tool_use_id)
            return wire.denial(verdict.refusal)
        return wire.consent(verdict.arguments)

    async def _ask_questions(self, call: wire.ControlRequest) -> object:
        if self._request.ask is None:
            return wire.denial(WHY_NO_RESPONSE["nobody"])
        try:
            inquiries = inquiries_in(call.input)
        except msgspec.ValidationError as error:
            return wire.denial(f"The questions are malformed: {error}.")
        results = await ask_in_turn(self._request.ask, inquiries)
        answers = {each.text: for_model(result) for each, result in zip(inquiries, results, strict=True)}
        return wire.consent({**call.input, "answers": answers})

    def _take_plan(self, call: wire.ControlRequest) -> object:
        """A plan is approved by a later turn, so presenting one ends this turn."""
        request = self._request
        # Only a chat's own thread has a later turn. Any other task was given to be done, so it goes on.
        if request.purpose != "plan" and not (request.ask and request.on_afterword):
            return wire.LEAVE_PLAN_MODE
        self._turn.take_plan(str(call.input.get("plan") or ""), is_unasked=request.purpose != "plan")
        return wire.denial("The user has the plan, and will reply.", ends_turn=True)
