"""An app-server that answers at once, with the notifications that Codex sends for a plain turn.

With it in Codex's place, what remains of a turn is claw's own time. It echoes any prompt but these:

- `hang` runs until it is interrupted.
- `stream PATH` answers with that file, in pieces over about a second.
- `edit BYTES` reports a change to a file, on one line of that size, and then answers.
"""

import json
import sys
import threading
import time
import uuid
from pathlib import Path

NAME = "standin"
PIECES = 50
_writing = threading.Lock()


def write(messages):
    lines = "".join(json.dumps(message, ensure_ascii=False) + "\n" for message in messages).encode()
    with _writing:
        sys.stdout.buffer.write(lines)
        sys.stdout.buffer.flush()


def turn_messages(request):
    thread, turn = request["params"]["threadId"], str(uuid.uuid4())
    prompt = request["params"]["input"]
    word, _, argument = prompt[0]["text"].partition("\n")[0].partition(" ")
    question = {"type": "userMessage", "id": str(uuid.uuid4()), "content": prompt}
    text = Path(argument).read_text("utf-8") if word == "stream" else f"echo: {prompt[0]['text']}"
    answer = {"type": "agentMessage", "id": str(uuid.uuid4()), "text": text}
    tokens = {"inputTokens": 10, "outputTokens": 5}

    def notice(method, **params):
        return {"method": method, "params": {"threadId": thread, "turnId": turn, **params}}

    yield {"id": request["id"], "result": {"turn": {"id": turn}}}
    yield notice("turn/started", turn={"id": turn})
    yield notice("item/started", item=question)
    yield notice("item/completed", item=question)
    if word == "hang":
        return
    if word == "edit":
        change = {"path": "big.txt", "kind": {"type": "add"}, "diff": f"{'x' * 78}\n" * (int(argument) // 80)}
        edit = {"type": "fileChange", "id": "edit", "status": "completed", "changes": [change]}
        yield notice("item/completed", item=edit)
    yield notice("item/started", item={**answer, "text": ""})
    size = len(text) // PIECES + 1 if word == "stream" else len(text)
    for start in range(0, len(text), size):
        yield notice("item/agentMessage/delta", itemId=answer["id"], delta=text[start : start + size])
    yield notice("item/completed", item=answer)
    yield notice("thread/tokenUsage/updated", tokenUsage={"total": tokens, "last": tokens})
    yield notice("turn/completed", turn={"id": turn, "status": "completed"})


def stream(request):
    for message in turn_messages(request):
        write([message])
        time.sleep(1 / PIECES)


def replies(request):
    profile = {"id": (request.get("params") or {}).get("permissions", ":read-only")}
    results = {
        "initialize": {"userAgent": "standin/0"},
        "thread/start": {
            "thread": {"id": str(uuid.uuid4())},
            "model": "none",
            "activePermissionProfile": profile,
        },
    }
    match request:
        case {"method": "turn/start"} if request["params"]["input"][0]["text"].startswith("stream "):
            threading.Thread(target=stream, args=[request], daemon=True).start()
        case {"method": "turn/start"}:
            yield from turn_messages(request)
        case {"id": number, "method": method}:
            yield {"id": number, "result": results.get(method, {"data": []})}
            if method == "thread/unsubscribe":
                yield {"method": "thread/closed", "params": request["params"]}
            if method == "turn/interrupt":
                turn = {"id": request["params"]["turnId"], "status": "interrupted"}
                yield {"method": "turn/completed", "params": {**request["params"], "turn": turn}}


def install(folder):
    """Write the program that stands in for `codex`."""
    program = folder / NAME
    program.write_bytes(f"#!{sys.executable}\n".encode() + Path(__file__).read_bytes())
    program.chmod(0o700)
    return program


if __name__ == "__main__":
    for line in sys.stdin:
        write(replies(json.loads(line)))
