"""What an ACP agent says during one turn, read by the real `AcpServer`. `pipes.py` states the refusals."""

from claw.agents.acp.server import AcpServer, AcpTimeouts
from claw.agents.acp.setup import Setup
from claw.config.profiles import Profile
from tests.fuzz.mutation import lines
from tests.fuzz.pipes import Pipes, play

PROFILE = Profile(name="ACP", type="acp", command="agent")


def update(kind, /, **fields):
    params = {"sessionId": "s", "update": {"sessionUpdate": kind, **fields}}
    return {"method": "session/update", "params": params}


def tool(kind, **fields):
    call = {"toolCallId": "c", "kind": kind, "title": "Work", "status": "pending", **fields}
    options = [{"optionId": "yes", "kind": "allow_once"}, {"optionId": "no", "kind": "reject_once"}]
    params = {"sessionId": "s", "toolCall": call, "options": options}
    return [
        update("tool_call", **call),
        {"id": 0, "method": "session/request_permission", "params": params},
        update("tool_call_update", toolCallId="c", status="failed", content=[{"content": {"text": "no"}}]),
    ]


_MODEL = {"id": "model", "category": "model", "currentValue": "a/b"}
OPENING = ({"id": 1, "result": {"sessionId": "s", "configOptions": [_MODEL]}},)
ENDING = (
    update("agent_message_chunk", messageId="m", content={"text": "Done"}),
    {"id": 2, "result": {"stopReason": "end_turn", "usage": {"inputTokens": 1}}},
    update("agent_message_chunk", content={"text": "还有"}),
)
_DIFF = {"path": "a", "oldText": "a", "newText": "b"}
_MIDDLES = [
    tool("execute", rawInput={"command": "ls", "cwd": "/"}),
    tool("edit", locations=[{"path": "~/a"}], content=[_DIFF], rawInput={"diff": "-a"}),
    tool("read", locations=[{"path": "../a"}]),
    tool("other", rawInput={"filepath": "a"}),
    [update("agent_thought_chunk"), {"id": "x", "method": "fs/read_text_file"}],
    [{"id": 2, "error": {"code": -32603, "message": "Internal error: 429 rate limit"}}],
]
SEEDS = [lines(*OPENING, *middle, *ENDING) for middle in _MIDDLES]


def run(data):
    """Returns the answer, if there is one."""
    pipes = Pipes(data)

    def start(nursery):
        server = AcpServer(pipes, nursery, PROFILE, AcpTimeouts(), mode="", environ={}, setup=Setup("edit"))
        nursery.start_soon(server.listen)
        return server.run_turn

    outcome = play(pipes, start)
    return [outcome] if isinstance(outcome, str) else []
