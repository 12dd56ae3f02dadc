"""What Codex says during one turn, read by the real `AppServer`. `pipes.py` states the refusals."""

from pathlib import Path

from claw.agents.codex import wire
from claw.agents.codex.server import AppServer, CodexTimeouts
from tests.fuzz.mutation import lines
from tests.fuzz.pipes import Pipes, play


def notice(method, **params):
    return {"method": method, "params": {"threadId": "t", "turnId": "u", **params}}


def _item(method, kind, **fields):
    return notice(f"item/{method}", item={"type": kind, "id": "i", **fields})


OPENING = (
    {"id": 1, "result": {"thread": {"id": "t"}, "model": "m"}},
    {"id": 2, "result": {"turn": {"id": "u"}}},
    notice("turn/started", turn={"id": "u"}),
)
ENDING = (
    _item("completed", "agentMessage", text="Done", phase="final_answer"),
    notice("turn/completed", turn={"id": "u", "status": "completed"}),
)
_TOKENS = {"inputTokens": 2, "outputTokens": 1}
_ERROR = {"message": "key: sk-1", "codexErrorInfo": {"httpConnectionFailed": {"httpStatusCode": 429}}}
_MIDDLES = [
    [
        _item("started", "agentMessage"),
        notice("item/agentMessage/delta", itemId="i", delta="你"),
        notice("error", error=_ERROR | {"additionalDetails": "429"}, willRetry=True),
    ],
    [
        _item("started", "commandExecution", command="ls"),
        notice(wire.COMMAND_APPROVAL, itemId="i", command="ls", cwd="/") | {"id": 0},
        notice("item/commandExecution/outputDelta", itemId="i", delta="a"),
        _item("completed", "commandExecution", status="failed", aggregatedOutput="a"),
    ],
    [
        _item("started", "fileChange", changes=[{"path": "a", "diff": "b", "kind": {"type": "add"}}]),
        notice(wire.EDIT_APPROVAL, itemId="i") | {"id": "e"},
        notice("serverRequest/resolved", requestId="e"),
    ],
    [
        _item("completed", "collabAgentToolCall", tool="spawnAgent", receiverThreadIds=["c"]),
        notice("turn/started", threadId="c", turn={"id": "v", "rootTurnId": "u"}),
        notice("item/tool/call", threadId="c", tool="send_file", arguments={}) | {"id": 1},
        notice("thread/closed", threadId="c"),
    ],
    [
        _item("completed", "agentMessage", text="Part", phase="partial_answer", delivery="async"),
        _item("started", "userMessage"),
        notice("thread/tokenUsage/updated", tokenUsage={"total": _TOKENS, "last": _TOKENS}),
        notice(wire.USER_INPUT, questions=[{"id": "q", "options": [{"label": "a"}]}]) | {"id": 2},
    ],
    [
        _item("started", "plan"),
        notice("item/plan/delta", itemId="i", delta="计"),
        _item("completed", "plan", text="计划"),
        notice("turn/plan/updated", plan=[{"step": "a", "status": "inProgress"}]),
    ],
    [
        _item("started", "mcpToolCall", server="s"),
        notice(wire.ELICITATION, serverName="s", message="?", requestedSchema={}) | {"id": 3},
        _item("completed", "agentMessage", text="?", delivery="async", questions=[{"title": "?"}]),
        notice("account/rateLimits/updated", rateLimits={"primary": {"usedPercent": 100, "resetsAt": 1}}),
    ],
    [notice("turn/completed", turn={"id": "u", "status": "failed", "error": _ERROR})],
]
SEEDS = [
    *(lines(*OPENING, *middle, *ENDING) for middle in _MIDDLES),
    lines(OPENING[0], {"id": 2, "error": {"code": -32600, "message": "thread not found"}}),
]


def run(data):
    """Returns the answer, if there is one."""
    pipes = Pipes(data)

    def start(nursery):
        server = AppServer(pipes, nursery, CodexTimeouts(), program=Path("codex"), environ={})
        nursery.start_soon(server.listen)
        return server.run_turn

    outcome = play(pipes, start)
    assert all(message.get("result") != wire.ACCEPT for message in pipes.heard)
    return [outcome] if isinstance(outcome, str) else []
