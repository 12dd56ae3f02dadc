"""An MCP server on stdio whose tool, `order`, has the client fill in a form, and returns what came back.

The tool's arguments replace parameters of the `elicitation/create` request. It is marked read-only.
"""

import json
import sys

SIZE = {"type": "string", "title": "Size", "enum": ["small", "large"]}
FORM = {
    "message": "What shall I order?",
    "requestedSchema": {"type": "object", "properties": {"size": SIZE}, "required": ["size"]},
}
TOOL = {"name": "order", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}


def reply_to(message):
    """The form's request has the id of the call that it is for, as JSON in a string."""
    name, params = message["id"], message.get("params", {})
    match message.get("method"):
        case "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "forms", "version": "1"}}
            return {"id": name, "result": {"protocolVersion": params["protocolVersion"], **about}}
        case "tools/list":
            return {"id": name, "result": {"tools": [TOOL]}}
        case "tools/call":
            form = FORM | params.get("arguments", {})
            return {"id": json.dumps([name]), "method": "elicitation/create", "params": form}
        case None:
            text = json.dumps(message.get("result") or message["error"], ensure_ascii=False)
            return {"id": json.loads(name)[0], "result": {"content": [{"type": "text", "text": text}]}}
    return {"id": name, "result": {}}


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            print(json.dumps({"jsonrpc": "2.0", **reply_to(message)}), flush=True)
