"""Questions as cards, and clicks as commands."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from claw.core.outbound import (
    Button,
    Question,
)
from claw.links.clawmessenger import cards
from claw.links.clawmessenger.content import Content
from claw.texts import Say

APPROVAL = Question(
    "q1",
    "Run `make`?",
    (
        Button("Once", "/allow q1", "once"),
        Button("Thread", "/allow q1 thread", "thread"),
        Button("Deny", "/deny q1", "deny"),
    ),
)
OTHER_BUTTONS = st.builds(
    Button,
    st.text(min_size=1, max_size=10),
    st.sampled_from(["/continue q1", "/finish", "/deny q2"]),
    st.sampled_from([None, "once", "deny"]),
)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(OTHER_BUTTONS | st.sampled_from(APPROVAL.buttons), min_size=1, max_size=12))
def test_every_button_types_its_own_command(buttons):
    _, *rows = cards.make_card(Question("q1", "?", tuple(buttons)), 0)["card"]["sections"]
    clicks = [Content({"action": button["action"]}) for row in rows for button in row["buttons"]]
    assert [cards.pressed_command(click) for click in clicks] == [button.command for button in buttons]


@pytest.mark.parametrize(
    "action",
    [
        None,
        {"type": "permission", "permissionId": "", "reply": "once"},
        {"type": "permission", "permissionId": "q1 thread", "reply": "once"},
        {"type": "permission", "permissionId": "q1", "reply": "maybe"},
        {"type": "custom", "kind": "claw_command", "payload": {"command": "a prompt"}},
        {"type": "custom", "kind": "other", "payload": {"command": "/new"}},
    ],
)
def test_a_click_that_is_not_ours_types_nothing(action):
    assert cards.pressed_command(Content({"action": action})) is None


@pytest.mark.parametrize(("language", "title"), [("en", "Run this command"), ("zh", "要执行这条命令吗")])
def test_a_title_is_a_whole_clause(language, title):
    question = Question("q1", Say.ASK_COMMAND.text(language), APPROVAL.buttons)
    assert cards.make_card(question, 0)["card"]["sections"][-1]["title"] == title


def test_a_question_without_options_is_no_permission_card():
    sections = cards.make_card(Question("q1", "Which port?", ()), 0)["card"]["sections"]
    assert sections == [{"kind": "markdown", "content": "Which port?"}]
