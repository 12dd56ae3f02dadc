"""An MCP server on stdio whose tools, `note` and `other`, each add their name to the file in its argument."""

import json
import sys
from pathlib import Path

TOOLS = ("note", "other")


def result_of(method, params):
    if method == "initialize":
        info = {"name": "notes", "version": "1"}
        return {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": info,
        }
    if method == "tools/list":
        schema = {"type": "object", "properties": {"text": {"type": "string"}}}
        return {
            "tools": [{"name": name, "description": "Take a note.", "inputSchema": schema} for name in TOOLS]
        }
    if method == "tools/call":
        with Path(sys.argv[1]).open("a") as calls:
            print(params["name"], file=calls)
        return {"content": [{"type": "text", "text": "noted"}]}
    return {}


if __name__ == "__main__":
    for line in sys.stdin:
        if "id" in (request := json.loads(line)):
            result = result_of(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
