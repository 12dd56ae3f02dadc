"""Inputs that once raised, or got through spoilt. Those that took time or memory are in `limits.py`."""

import pytest

from claw.agents.approvals import tool_permission
from claw.agents.claude.wire import ControlRequest, read_line
from claw.agents.line_buffer import CUT_MARK
from claw.links.clawmessenger.rongcloud import records
from claw.links.clawmessenger.rongcloud.errors import Malformed
from claw.links.feishu.frames import read_frame
from tests.fuzz import acp, claude, codex, discussion, rongcloud, telegram
from tests.fuzz.mutation import lines

DEEP = b"[" * 2000 + b"]" * 2000


def test_an_empty_list_is_no_number():
    assert read_frame(b"\x12\0") is None
    with pytest.raises(Malformed):
        records.decode(records.Incoming, b"\x32\0")


def test_a_page_of_thousands_of_messages_and_long_chinese_text_is_read():
    page = records.Page([("中" * 100).encode()] * 5000, cursor=-1)
    assert records.decode_page(records.Page, bytes(page)) == page


@pytest.mark.parametrize("agent", [codex, claude, acp], ids=["codex", "claude", "acp"])
def test_a_turn_outlives_a_line_that_nests_too_deeply(agent):
    said = b"\n".join([lines(*agent.OPENING), b'{"a":%s}' % DEEP, lines(*agent.ENDING)])
    assert agent.run(said) == ["Done"]


@pytest.mark.parametrize(
    ("agent", "notice"),
    [(codex, codex.notice("error", delta="?")), (acp, acp.update("tool_call", title="?"))],
    ids=["codex", "acp"],
)
def test_a_turn_outlives_a_notification_that_is_not_utf_8(agent, notice):
    assert agent.run(lines(*agent.OPENING, notice, *agent.ENDING).replace(b"?", b"\xff")) == ["Done"]


@pytest.mark.parametrize("update", [{}, {"update_id": None}, {"update_id": []}, {"update_id": 1e308}])
def test_a_poll_with_an_unnumbered_update_is_refused(update):
    sound = {"update_id": 1, "message": telegram.post(text="hi")}
    assert telegram.run(lines({"ok": True, "result": [sound, update]})) == []


def test_an_update_with_an_absurd_date_holds_up_no_other():
    posts = telegram.post(text="a", date=10**400, media_group_id="g"), telegram.post(text="b")
    assert [event.text for event in telegram.run(telegram.poll(*({"message": p} for p in posts)))] == ["b"]


def test_half_an_emoji_is_replaced_in_a_prompt():
    disguise = {"msg_type": "discussion_cancel"}
    text = {"class": "RC:TxtMsg", "kind": 1, "content": {"content": "a\ud83d", **disguise}}
    assert rongcloud.run(lines(text))[-1].text == "a\ufffd"
    [cue] = discussion.run(
        lines(discussion.order("your_turn", chatroom_id="r", role_prompt="a\ud83d") | disguise)
    )
    assert cue.task == "a\ufffd"


def test_a_thread_that_closes_before_its_turn_is_accepted_starts_it_once():
    loaded, *accepted = codex.OPENING
    said = lines(loaded, codex.notice("thread/closed"), *codex.ENDING, *accepted)
    for _ in range(20):  # Trio wakes the turn and the unloading in either order
        assert codex.run(said) == ["Done"]


@pytest.mark.parametrize(
    "flaw", [b'"\\ud83d"', b"NaN", b'"\\x"', DEEP], ids=["half", "NaN", "escape", "deep"]
)
@pytest.mark.parametrize(
    ("agent", "anchor"),
    [(codex, b'"completed"'), (claude, b'"Done"'), (acp, b'"end_turn"')],
    ids=["codex", "claude", "acp"],
)
def test_a_flaw_in_the_line_that_ends_a_turn_does_not_lose_the_answer(agent, anchor, flaw):
    said = [{"type": "assistant", "message": {"content": [{"type": "text", "text": "Done"}]}}]
    ending = lines(*agent.ENDING)
    assert ending.count(anchor) == 1
    start = lines(*agent.OPENING, *(said if agent is claude else []))
    assert agent.run(start + b"\n" + ending.replace(anchor, anchor + b',"more":' + flaw)) == ["Done"]


def test_a_piece_of_an_answer_outlives_a_field_of_the_wrong_type():
    piece = acp.update("agent_message_chunk", messageId=7, content={"text": "Done"})
    assert acp.run(lines(*acp.OPENING, piece, acp.ENDING[1])) == ["Done"]


def test_a_call_whose_arguments_are_unreadable_is_refused():
    request = {"subtype": "can_use_tool", "tool_name": "Edit", "input": CUT_MARK}
    asked = read_line(lines({"type": "control_request", "request_id": "q", "request": request}))
    assert (asked.type, asked.request_id, asked.request) == ("control_request", "q", ControlRequest())


def test_a_tool_whose_arguments_nest_too_deeply_has_no_subject_to_approve():
    arguments = []
    for _ in range(100_000):
        arguments = [arguments]
    assert tool_permission("Fetch", arguments).subject == ""
