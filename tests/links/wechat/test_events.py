"""Reading messages and their quotes."""

import hashlib

import pytest

from claw.core.inbound import Quote, Unsupported
from claw.links.quotable import FORGOTTEN, QuotableMessages
from claw.links.wechat.events import read_event
from tests.fakes.wechat import ALICE, BOB
from tests.links.wechat.rig import ACCOUNT, CHAT

HI = {"type": 1, "text_item": {"text": "hi"}}


def read(*items, **fields):
    earlier = QuotableMessages()
    earlier.note(CHAT, "7", Quote("", "a cat, a cot, a cut", is_ours=True))
    wire = {"message_id": 2**63 + 1, "from_user_id": ALICE, "item_list": list(items)} | fields
    return read_event(wire, ACCOUNT, 1000, earlier)


def test_ids_stay_exact_and_times_true():
    message = read(HI, HI, create_time_ms=400_000)
    assert (message.ref.id, message.text, message.age) == (str(2**63 + 1), "hi\nhi", 600)
    assert read(HI | {"msg_id": "v1:9"}, message_id="0", create_time_ms=10**400).ref.id == "v1:9"
    assert isinstance(read({"type": 8}, {"type": 2}, None), Unsupported)


@pytest.mark.parametrize(
    "fields", [{"message_type": 2}, {"group_id": "g"}, {"message_id": None}, {"from_user_id": "x" * 300}]
)
def test_what_is_no_persons_private_message_is_passed_over(fields):
    assert read(HI, **fields) is None


def test_a_quote_is_found_by_its_item_its_id_or_its_title_and_only_in_its_own_chat():
    def quoted(reference, **fields):
        return read(HI | {"ref_msg": reference}, **fields).quote

    assert quoted({"message_item": HI, "svr_id": 7}) == Quote(ALICE, "hi")
    assert quoted({"svr_id": 7}) == quoted({"message_item": {"msg_id": "7"}, "title": "a c…"})
    assert quoted({"svr_id": "7"}).is_ours and quoted({"svr_id": 8, "title": "old"}).text == "old"
    assert quoted({"svr_id": 7}, from_user_id=BOB) == Quote(BOB, FORGOTTEN)


@pytest.mark.parametrize(
    ("endindex", "selected", "quote"),
    [(1, "cot", "cot"), (0, "cot", "cot"), (1, "cot, a cut", "cot, a cut"), (9, "?", "a cat, a cot, a cut")],
)
def test_a_selected_passage_is_found_however_the_phone_counts(endindex, selected, quote):
    digest = hashlib.md5(selected.encode()).hexdigest()
    part = {"start": "c", "startindex": 1, "end": "t", "endindex": endindex, "quotemd5": digest}
    assert read(HI | {"ref_msg": {"svr_id": 7, "partial_text": part}}).quote.text == quote
