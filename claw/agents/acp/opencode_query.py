"""A script that starts OpenCode's HTTP server, prints some of its pages one to a line, and ends it.

    opencode_query.py PAGE,PAGE... PROGRAM [ARGUMENT...]

A page that starts with `undo:` is a thread's list of messages. An unfinished compaction at its end is
removed, and the line has the cause of its failure, or is empty if there was none.

It runs in the sandbox beside OpenCode, whose port claw cannot reach from outside. It needs no site-packages,
and is passed as text, since claw's own folder may be hidden.
"""

import base64
import http.client
import json
import os
import re
import subprocess
import sys
from typing import Any

NO_SUMMARY = "it wrote no summary"


def call(port: int, method: str, page: str, if_missing: str = "") -> str:
    user = os.environ.get("OPENCODE_SERVER_USERNAME") or "opencode"
    login = base64.b64encode(f"{user}:{os.environ['OPENCODE_SERVER_PASSWORD']}".encode()).decode()
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request(method, page, headers={"Authorization": f"Basic {login}"})
    reply = connection.getresponse()
    if reply.status == http.client.NOT_FOUND and if_missing:
        return if_missing
    if reply.status != http.client.OK:
        sys.exit(f"its server answered {reply.status}; check its config files")
    return reply.read().decode(errors="replace")


def is_unfinished(message: Any) -> bool:
    """Whether a thread's last message is a request to compact, or a summary that is of no use."""
    info, parts = message["info"], message["parts"]
    if info["role"] == "user":
        return any(part["type"] == "compaction" for part in parts)
    has_text = any(part["type"] == "text" and part["text"].strip() for part in parts)
    return bool(info.get("summary")) and not (has_text and info.get("finish") and not info.get("error"))


def undo(port: int, page: str) -> str:
    messages, cause = json.loads(call(port, "GET", f"{page}?limit=20", if_missing="[]")), ""
    while messages and is_unfinished(messages[-1]):
        info = messages.pop()["info"]
        cause = cause or (info.get("error") or {}).get("data", {}).get("message") or NO_SUMMARY
        call(port, "DELETE", f"{page}/{info['id']}")
    return cause


if __name__ == "__main__":
    with subprocess.Popen(sys.argv[2:], stdout=subprocess.PIPE, errors="replace") as server:
        try:
            ports = (re.search(r"listening on http://\S+:(\d+)", line) for line in server.stdout or ())
            if (found := next(filter(None, ports), None)) is None:
                sys.exit("its server did not start")
            for page in sys.argv[1].split(","):
                port, path = int(found[1]), page.removeprefix("undo:")
                text = call(port, "GET", page) if path == page else undo(port, path)
                sys.stdout.write(json.dumps(text) + "\n")
            sys.stdout.flush()
        finally:
            server.terminate()
