import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from claw.core.outbound import Button, Question, Settled
from claw.links.clawmessenger import cards
from claw.links.clawmessenger.content import Content
from claw.texts import Say
from tests.links.clawmessenger.rig import ALICE, GROUP, open_rig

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


async def test_an_approval_is_shown_pressed_and_closed():
    async with open_rig() as rig, rig.online():
        await rig.link.send(ALICE, APPROVAL)
        card = await rig.mock.next_sent()
        section = card.content["card"]["sections"][1]
        assert (card.classname, card.body["sessionId"], section["kind"]) == ("card_message", 3, "permission")
        click = {"msg_type": "card_action", "cardId": "q1", "action": section["buttons"][1]["action"]}
        await rig.mock.push("bot", "alice", click, classname="card_action")
        event = await rig.next_event()
        assert (event.chat, event.text, event.pressed) == (ALICE, "/allow q1 thread", True)
        await rig.link.send(ALICE, Settled("q1", APPROVAL.markdown, "Allowed."))
        update = await rig.mock.next_sent()
        assert (update.classname, update.content["cardId"]) == ("card_update", "q1")
        assert "Allowed." in json.dumps(update.content)
        assert "buttons" not in json.dumps(update.content)


async def test_where_no_card_can_go_the_words_say_what_to_type():
    async with open_rig() as rig, rig.online():
        await rig.link.send(GROUP, APPROVAL)
        assert "`/deny q1`" in (await rig.mock.next_sent()).content["content"]
        rest = await rig.link.send(ALICE, Question("q1", "\x01" * 2000, APPROVAL.buttons))
        assert (await rig.mock.next_sent()).classname == "RC:TxtMsg"
        assert b"/deny q1" in rest[-1].body


@pytest.mark.parametrize(
    ("language", "title"), [("en", "The agent asks to run this command"), ("zh", "智能体请求执行以下命令")]
)
def test_a_title_is_a_whole_clause(language, title):
    question = Question("q1", Say.ASK_COMMAND.text(language), APPROVAL.buttons)
    assert cards.make_card(question, 0)["card"]["sections"][-1]["title"] == title
