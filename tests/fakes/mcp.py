"""An MCP server on stdio with one tool, `peek`, which returns the file that its argument names."""

import json
import sys
from pathlib import Path


def result(method, params):
    match method:
        case "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "peek", "version": "1"}}
            return {"protocolVersion": params["protocolVersion"], **about}
        case "tools/list":
            tool = {"name": "peek", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
            return {"tools": [tool]}
        case "tools/call":
            return {"content": [{"type": "text", "text": Path(sys.argv[1]).read_text()}]}
    return {}


if __name__ == "__main__":
    for call in map(json.loads, sys.stdin):
        if "id" in call:
            reply = {"jsonrpc": "2.0", "id": call["id"], "result": result(call["method"], call.get("params"))}
            sys.stdout.write(json.dumps(reply) + "\n")
            sys.stdout.flush()
