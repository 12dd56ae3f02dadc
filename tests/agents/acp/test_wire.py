"""An error keeps its cause, wherever the agent has put it."""

import json

import pytest

from claw.agents.acp.wire import failure_of
from claw.agents.rpc import RpcError
from claw.core.turns import Failure


def nested(message):
    return json.dumps({"error": {"message": json.dumps({"error": {"message": message}})}})


@pytest.mark.parametrize(
    ("code", "message", "data", "failure", "detail"),
    [
        (-32603, "Internal error", {"details": "400 bad tool"}, Failure.MODEL_ERROR, "400 bad tool"),
        (-32603, "Internal error", "no disk", Failure.MODEL_ERROR, "no disk"),
        (-32602, "Invalid params", {"error": {"message": "cwd"}}, Failure.MODEL_ERROR, "Invalid params: cwd"),
        (-32603, "Internal error: oops", {"details": "oops"}, Failure.MODEL_ERROR, "oops"),
        (-32603, "Internal error", [1, {}], Failure.MODEL_ERROR, "Internal error"),
        (-32603, "Internal error", {"details": "429 slow down"}, Failure.RATE_LIMITED, "429 slow down"),
        (-32603, "Internal error", {"details": "402 pay"}, Failure.SPEND_LIMIT, "402 pay"),
        (-32603, "Internal error", {"details": "401 bad key hush"}, Failure.SIGNED_OUT, ""),
        (-32603, "Internal error", {"details": "line 413 is odd"}, Failure.MODEL_ERROR, "line 413 is odd"),
        (-32603, "Internal error", "Connection error.", Failure.MODEL_UNREACHABLE, "Connection error."),
        (-32603, "Model 'x' not found", None, Failure.MODEL_NOT_FOUND, "Model 'x' not found"),
        (503, nested("Try later"), None, Failure.MODEL_BUSY, "503 Try later"),
        (400, nested("API key not valid"), None, Failure.SIGNED_OUT, ""),
        (-32000, "Authentication required", None, Failure.SIGNED_OUT, ""),
    ],
)
def test_an_error_is_known_by_its_code_message_and_data(code, message, data, failure, detail):
    error = failure_of(RpcError(code, message, data))
    assert (error.failure, error.detail) == (failure, detail)


@pytest.mark.parametrize(
    ("words", "seconds"),
    [
        ("Please try again in 1m30.5s.", 90.5),
        ("Your quota will reset after 2 hours", 7200),
        ("Slow down", None),
    ],
)
def test_a_rate_limit_says_when_it_is_lifted(monkeypatch, words, seconds):
    monkeypatch.setattr("time.time", lambda: 0)
    assert failure_of(RpcError(429, words)).resets_at == seconds
