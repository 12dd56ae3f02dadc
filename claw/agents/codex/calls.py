"""Codex's calls to claw's tools, each run as a child task of its turn."""

from collections.abc import Sequence

import trio

from claw.agents.codex import wire
from claw.agents.rpc import Question
from claw.core.log import log
from claw.core.turns import Tool, ToolResult

MAX_CALLS = 64  # at once, in one turn

NO_TURN = ToolResult("The turn has ended, and tools work only during a turn.", ok=False)
_UNKNOWN = ToolResult("That tool is not available.", ok=False)
_TOO_MANY = ToolResult(f"At most {MAX_CALLS} tool calls can run at once.", ok=False)
_NOT_AN_OBJECT = ToolResult("The arguments must be a JSON object.", ok=False)
_BROKE = ToolResult("The tool failed with an internal error.", ok=False)


class ToolCalls:
    def __init__(self, tools: Sequence[Tool], nursery: trio.Nursery) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self._nursery = nursery
        self._open: set[Question] = set()

    def start(self, call: wire.ToolCall, question: Question) -> None:
        if len(self._open) >= MAX_CALLS:
            question.answer(wire.tool_reply(_TOO_MANY))
        else:
            self._open.add(question)
            self._nursery.start_soon(self._answer, call, question)

    def close(self) -> None:
        """Call it once the turn is over. Answering a cancelled call sooner would set the model going."""
        self._nursery.cancel_scope.cancel()
        while self._open:
            self._open.pop().answer(wire.tool_reply(NO_TURN))

    async def _answer(self, call: wire.ToolCall, question: Question) -> None:
        await trio.lowlevel.checkpoint_if_cancelled()  # a turn that is stopping starts nothing
        question.answer(wire.tool_reply(await self._run(call)))
        self._open.discard(question)

    async def _run(self, call: wire.ToolCall) -> ToolResult:
        if (tool := self._tools.get(call.tool)) is None:
            return _UNKNOWN
        if not isinstance(call.arguments, dict):
            return _NOT_AN_OBJECT
        try:
            return await tool.call(call.arguments)
        except Exception:
            log.exception("a tool failed", kind=tool.name)
            return _BROKE
