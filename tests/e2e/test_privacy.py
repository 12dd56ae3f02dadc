"""Secrets and words stay out of the log, the terminal, the store and the agent's shell."""

import json
from urllib.parse import quote

from tests.fakes.model import Say

NODE_ID = "codex_marker4node"
PROMPT, ANSWER, STRANGER = "marker4prompt", "marker4answer", "marker4stranger"


def leaks(data, markers):
    return [marker for marker in markers if marker.encode() in data]


async def test_a_busy_day_at_debug_level_leaves_no_words_or_secrets_behind(world):
    token = world.im.add_user(NODE_ID)
    node = world.node(node_id=NODE_ID, env={"CLAW_TOKEN": token, "CLAW_LOG_LEVEL": "debug"})
    await node.start()
    chat = node.chat()

    shell_env = await chat.ask(f"{PROMPT} [[shell:env]]")
    assert f"HOME={node.home}" in shell_env
    assert token not in shell_env

    await node.chat("mallory").ask(STRANGER)
    await node.chat("mallory").say(STRANGER)  # ignored, which only the debug level records
    await chat.ask(f"{PROMPT} [[http:500]]")
    await world.im.push(NODE_ID, "alice", f'{{"content": "{PROMPT}', classname="command")
    world.im.expire_token(NODE_ID)  # the refresh has the node id in its URL
    await world.im.cut(NODE_ID)
    world.script = lambda request: Say(ANSWER)
    assert await chat.ask(PROMPT) == ANSWER
    assert any(NODE_ID in request["path"] for request in world.im.requests)
    assert await node.stop() == 0

    log = b"".join(path.read_bytes() for path in node.files("*.log*"))
    assert "debug" in {json.loads(line)["level"].lower() for line in log.splitlines()}
    words = [PROMPT, ANSWER, STRANGER]
    heads = [each.partition("@")[0] for each in (token, node.config["token"])]
    secrets = [NODE_ID, *heads, *(quote(head, safe="") for head in heads)]
    assert leaks(log, words + secrets) == []
    assert leaks(node.service.output.encode(), words + secrets) == []

    store = b"".join(path.read_bytes() for path in node.files("*-state.db*"))
    assert store.startswith(b"SQLite")
    assert leaks(store, words) == []
