"""An app-server that answers at once, with the notifications that Codex sends for a plain turn.

With it in Codex's place, what remains of a turn is claw's own time.
"""

import json
import sys
import uuid
from pathlib import Path


def turn_messages(request):
    thread, turn = request["params"]["threadId"], str(uuid.uuid4())
    prompt = request["params"]["input"]
    question = {"type": "userMessage", "id": str(uuid.uuid4()), "content": prompt}
    answer = {"type": "agentMessage", "id": str(uuid.uuid4()), "text": f"echo: {prompt[0]['text']}"}
    tokens = {"inputTokens": 10, "outputTokens": 5}
    notices = [
        ("turn/started", {"turn": {"id": turn}}),
        ("item/started", {"item": question}),
        ("item/completed", {"item": question}),
        ("item/started", {"item": {**answer, "text": ""}}),
        ("item/agentMessage/delta", {"itemId": answer["id"], "delta": answer["text"]}),
        ("item/completed", {"item": answer}),
        ("thread/tokenUsage/updated", {"tokenUsage": {"total": tokens, "last": tokens}}),
        ("turn/completed", {"turn": {"id": turn, "status": "completed"}}),
    ]
    yield {"id": request["id"], "result": {"turn": {"id": turn}}}
    for method, params in notices:
        yield {"method": method, "params": {"threadId": thread, "turnId": turn, **params}}


def replies(request):
    results = {
        "initialize": {"userAgent": "standin/0"},
        "thread/start": {"thread": {"id": str(uuid.uuid4())}, "model": "none"},
    }
    match request:
        case {"method": "turn/start"}:
            yield from turn_messages(request)
        case {"id": number, "method": method}:
            yield {"id": number, "result": results.get(method, {"data": []})}
            if method == "thread/unsubscribe":
                yield {"method": "thread/closed", "params": request["params"]}


def install(folder):
    """Write the program that stands in for `codex`."""
    program = folder / "standin"
    program.write_bytes(f"#!{sys.executable}\n".encode() + Path(__file__).read_bytes())
    program.chmod(0o700)
    return program


if __name__ == "__main__":
    for line in sys.stdin:
        sys.stdout.write("".join(json.dumps(reply) + "\n" for reply in replies(json.loads(line))))
        sys.stdout.flush()
