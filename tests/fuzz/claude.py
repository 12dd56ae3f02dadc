"""What Claude Code says during one turn, read by the real `Session`. `pipes.py` states the refusals."""

from contextlib import nullcontext
from functools import partial
from unittest.mock import patch

from claw.agents.claude.arguments import CommandLine
from claw.agents.claude.permissions import decide
from claw.agents.claude.session import Session
from tests.fuzz.mutation import lines
from tests.fuzz.pipes import Pipes, play


def asking(**request):
    return [{"type": "control_request", "request_id": "q", "request": request}]


def reporting(name, outcome, **arguments):
    use = {"type": "tool_use", "id": name, "name": name, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": name}
    return [
        {"type": "assistant", "message": {"content": [use], "usage": {"input_tokens": 9}}},
        {"type": "user", "message": {"content": [result]}, "tool_use_result": outcome},
    ]


def tool(name, **arguments):
    use = {"type": "tool_use", "id": "c", "name": name, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": "c", "content": [{"text": "no"}], "is_error": True}
    request = {"subtype": "can_use_tool", "tool_name": name, "input": arguments}
    return [
        {"type": "assistant", "message": {"content": [use]}},
        {"type": "control_request", "request_id": "q", "request": request},
        {"type": "user", "message": {"content": [result]}},
    ]


OPENING = (
    {"type": "control_response", "response": {"subtype": "success", "request_id": "initialize"}},
    {"type": "command_lifecycle", "command_uuid": "$prompt", "state": "started"},
    {
        "type": "system",
        "subtype": "init",
        "session_id": "t",
        "model": "m",
        "capabilities": ["msg_lifecycle_v1"],
    },
)
ENDING = ({"type": "result", "result": "Done", "usage": {"input_tokens": 1, "output_tokens": 1}},)
_EVENTS = (
    {"type": "message_start", "message": {"id": "m"}},
    {"delta": {"type": "text_delta", "text": "你"}},
    {"delta": {"stop_reason": "end_turn"}},
)
_MIDDLES = [
    [{"type": "stream_event", "event": event, "user_message_uuids": ["$prompt"]} for event in _EVENTS],
    tool("AskUserQuestion", questions=[{"question": "Which?", "options": [{"label": "a"}]}]),
    asking(subtype="elicitation", message="Sure?", mcp_server_name="s", requested_schema={}),
    asking(subtype="mcp_message", message={"id": 1, "method": "tools/call", "params": {"name": "x"}}),
    [
        *reporting("TaskCreate", {"task": {"id": "1", "subject": "Test"}}),
        *reporting("TaskUpdate", {"success": True}, taskId="1", status="completed"),
        *reporting("ReportFindings", "", findings=[{"file": "a", "line": 1, "summary": "Wrong"}]),
    ],
    [
        {
            "type": "rate_limit_event",
            "rate_limit_info": {"status": "rejected", "unifiedWindows": {"five_hour": {"utilization": 1}}},
        }
    ],
    tool("Bash", command="ls", description="List"),
    tool("Edit", file_path="~/a", old_string="a", new_string="b"),
    tool("Write", file_path=".git/x", content="a\nb"),
    [*tool("WebSearch", query="q"), {"type": "control_cancel_request", "request_id": "q"}],
    [
        {
            "type": "system",
            "subtype": "api_retry",
            "error_status": 401,
            "attempt": 1,
            "parent_tool_use_id": None,
        }
    ],
    [
        {"type": "assistant", "error": "rate_limit"},
        {
            "type": "result",
            "is_error": True,
            "errors": ["slow"],
            "terminal_reason": "x",
            "api_error_status": 500,
        },
    ],
]
SEEDS = [lines(*OPENING, *middle, *ENDING) for middle in _MIDDLES]


def run(data):
    """Returns the answer, if there is one."""
    pipes, session = Pipes(data), Session("t", CommandLine((), "/"), resume=False)

    async def run_turn(request, emit):
        return await session.run_turn(
            request, [], partial(decide, allow=(), request=request, environ={}), emit
        )

    def start(nursery):
        nursery.start_soon(session.serve, {})
        return run_turn

    with patch("claw.agents.claude.session.open_agent_process", lambda *_, **__: nullcontext(pipes)):
        outcome = play(pipes, start)
    replies = [message.get("response", {}).get("response") for message in pipes.heard]
    assert {"behavior": "allow"} not in replies
    return [outcome] if isinstance(outcome, str) else []
