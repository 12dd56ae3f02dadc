"""What the live agents share in serving claw's tools: running one, and describing them as MCP does."""

from collections.abc import Iterable, Mapping

from claw.agents.rpc import METHOD_NOT_FOUND
from claw.core.log import log
from claw.core.turns import Tool, ToolResult

MCP_SERVER = "claw"  # the name under which an agent knows claw's tools


async def run_tool(tool: Tool | None, arguments: object) -> ToolResult:
    """Run a model's call. None stands for a tool that the turn lacks. Whatever goes wrong is the result."""
    if tool is None:
        return ToolResult("That tool is not available.", ok=False)
    if not isinstance(arguments, dict):
        return ToolResult("The arguments must be a JSON object.", ok=False)
    try:
        return await tool.call(arguments)
    except Exception:
        log.exception("a tool failed", kind=tool.name)
        return ToolResult("The tool failed with an internal error.", ok=False)


def mcp_entry(tool: Tool) -> dict[str, object]:
    """The tool as `tools/list` gives it."""
    return {"name": tool.name, "description": tool.description, "inputSchema": dict(tool.schema)}


def mcp_result(result: ToolResult) -> dict[str, object]:
    """The result of `tools/call`."""
    return {"content": [{"type": "text", "text": result.text}], "isError": not result.ok}


def mcp_outcome(method: str, version: object, entries: Iterable[Mapping[str, object]]) -> dict[str, object]:
    """The `result` or `error` member of the reply to any other request."""
    match method:
        case "initialize":
            about = {"serverInfo": {"name": MCP_SERVER, "version": "1"}, "capabilities": {"tools": {}}}
            return {"result": {"protocolVersion": version, **about}}
        case "tools/list":
            return {"result": {"tools": list(entries)}}
        case "ping":
            return {"result": {}}
    return {"error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}
