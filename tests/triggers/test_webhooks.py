import json
from urllib.parse import urlencode

import pytest

from claw.core.errors import ConfigError
from claw.triggers import webhooks
from claw.triggers.webhooks import RecentRuns, event_filters, is_signed, read_payload

FORM = {"content-type": "application/x-www-form-urlencoded"}


def test_only_the_right_signature_passes():
    """The secret, the body and the signature are the example in GitHub's documentation."""
    good = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    for signature in good, good[:-1], good[7:], "", "sha256=é":
        headers = {"x-hub-signature-256": signature}
        assert is_signed("It's a Secret to Everybody", headers, b"Hello, World!") == (signature == good)


def test_githubs_form_is_decoded_and_curls_is_left_alone():
    sent = json.dumps({"title": "a+b & 你好"}, ensure_ascii=False)
    payload = read_payload({**FORM, "x-github-event": "issues"}, urlencode({"payload": sent}).encode())
    assert payload.text == f"Event: issues\n\n{sent}"
    assert read_payload(FORM, b"100%25 a+b").text == "100%25 a+b"


@pytest.mark.parametrize("body", [b"", b"\xff\x00", b"[1]", b"[" * 10**5, b'{"a":' * 10**5, b'{"action": 1}'])
def test_any_body_is_a_payload(body):
    assert read_payload({}, body).is_wanted(())


def test_a_long_payload_keeps_both_ends():
    text = read_payload({}, b"first" + b"." * 10**6 + b"last").text
    assert text.startswith("first") and text.endswith("last") and "left out" in text
    assert len(text) < webhooks.MAX_PAYLOAD + 100


@pytest.mark.parametrize(
    ("event", "fields", "is_wanted"),
    [
        ("workflow_run", {"action": "completed", "workflow_run": {"conclusion": "failure"}}, True),
        ("workflow_run", {"action": "completed", "workflow_run": {"conclusion": "timed_out"}}, True),
        ("workflow_run", {"action": "completed", "workflow_run": {"conclusion": "success"}}, False),
        ("workflow_run", {"action": "requested", "workflow_run": {"conclusion": None}}, False),
        ("issues", {"action": "opened"}, True),
        ("issues", {"action": "closed"}, False),
        ("push", {}, True),
        ("push", {"zen": "Keep it simple", "hook_id": 1}, False),
        ("", {}, False),
    ],
)
def test_events_are_chosen_by_name_and_result(event, fields, is_wanted):
    filters = event_filters(["Workflow-Run：failed", " issues.opened， push,"])
    payload = read_payload({"x-github-event": event}, json.dumps(fields).encode())
    assert payload.is_wanted(filters) == is_wanted


def test_a_filter_that_could_never_match_is_refused():
    with pytest.raises(ConfigError, match="workflow_run:failure"):
        event_filters(["a:b:c"])


def test_each_hook_has_its_own_rate():
    runs = RecentRuns()
    assert not any(runs.take("a", second) for second in range(webhooks.MAX_PER_MINUTE))
    assert (runs.take("a", 45), runs.take("b", 45), runs.take("a", 60)) == (15, 0, 0)
