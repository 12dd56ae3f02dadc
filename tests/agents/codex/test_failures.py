import pytest

from claw.agents.codex.failures import turn_failure
from claw.agents.codex.wire import TurnError
from claw.agents.reporting import MAX_DETAIL
from claw.core.turns import Failure


@pytest.mark.parametrize(
    ("info", "failure"),
    [
        ("unauthorized", Failure.SIGNED_OUT),
        ("usageLimitExceeded", Failure.RATE_LIMITED),
        ("contextWindowExceeded", Failure.CONTEXT_FULL),
        ({"httpConnectionFailed": {"httpStatusCode": None}}, Failure.MODEL_UNREACHABLE),
        ({"httpConnectionFailed": {"httpStatusCode": 402}}, Failure.SPEND_LIMIT),
        ({"httpConnectionFailed": {"httpStatusCode": 502}}, Failure.MODEL_ERROR),
        ("sessionBudgetExceeded", Failure.THREAD_BUDGET),
        ({"inferenceHookDenied": {}}, Failure.MODEL_REFUSED),
        (None, Failure.MODEL_ERROR),
    ],
)
def test_errors_are_named(info, failure):
    assert turn_failure(TurnError("", info)).failure is failure


@pytest.mark.parametrize(
    ("message", "detail"),
    [
        ('{"type": "error", "error": {"code": "bad", "message": "No such \\u6a21型"}}', "No such 模型"),
        (
            'unexpected status 404: {"detail": "Not found"}, try later',
            "unexpected status 404: Not found, try later",
        ),
        ("expected {name} here", "expected {name} here"),
    ],
)
def test_only_the_message_of_a_services_reply_is_shown(message, detail):
    assert turn_failure(TurnError(message, None)).detail == detail


@pytest.mark.parametrize(
    "secret",
    ["https://hush.example/v1", "Bearer hush", "api_key=hush", "密钥sk-hush", "hush" * 8, "hush/a/b+" * 4],
)
def test_a_detail_is_short_and_holds_no_address_or_key(secret):
    detail = turn_failure(TurnError(f"Bad\ngateway {secret} " + "so " * 200)).detail
    assert detail.startswith("Bad gateway")
    assert "hush" not in detail
    assert len(detail) <= MAX_DETAIL


@pytest.mark.parametrize(
    "path", ["/home/someone/projects/shop-backend/config/mcp.json", "~/.config/claude-code/mcp-servers.json"]
)
def test_a_detail_keeps_the_path_of_a_file(path):
    assert turn_failure(TurnError(f"Not found: {path}")).detail == f"Not found: {path}"
