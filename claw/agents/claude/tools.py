"""claw's own tools, as an MCP server that Claude Code reaches through its pipes. No sandbox is in the way."""

from collections.abc import Mapping, Sequence

from claw.agents.claude.wire import McpMessage
from claw.agents.tools import MCP_SERVER, mcp_entry, mcp_outcome, mcp_result, run_tool
from claw.core.turns import Tool, ToolResult, TurnRequest

Listing = tuple[Mapping[str, object], ...]  # the tools as `tools/list` gives them


def tools_of(request: TurnRequest) -> Sequence[Tool]:
    return () if request.toolless else request.tools


def full_name(tool: Tool) -> str:
    """What the model calls it."""
    return f"mcp__{MCP_SERVER}__{tool.name}"


def listing_of(request: TurnRequest) -> Listing:
    shown = {"anthropic/alwaysLoad": True}  # or the model would have to search for the tool first
    return tuple(mcp_entry(tool) | {"_meta": shown} for tool in tools_of(request))


def reply_without_tools(message: McpMessage, listing: Listing, why: str) -> object:
    """The reply to any message, which refuses a call for that reason. Even a notification needs one."""
    if message.method == "tools/call":
        return _reply(message, result=mcp_result(ToolResult(why, ok=False)))
    if message.id is None:
        return _reply(message, result={})
    return _reply(message, **mcp_outcome(message.method, message.params.get("protocolVersion"), listing))


async def reply_to_call(call: McpMessage, request: TurnRequest) -> object:
    tool = next((each for each in tools_of(request) if each.name == call.params.get("name")), None)
    return _reply(call, result=mcp_result(await run_tool(tool, call.params.get("arguments", {}))))


def _reply(message: McpMessage, **outcome: object) -> object:
    return {"mcp_response": {"jsonrpc": "2.0", "id": 0 if message.id is None else message.id, **outcome}}
