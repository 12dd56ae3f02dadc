import json

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from claw.core.surrogates import SurrogateMender

AWKWARD = st.lists(st.sampled_from(["\ud83d", "\ude00", "\\", "\\ud83d", '"', "a", "字", "\n"])).map("".join)


def as_utf_16_reads(text):
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


@given(AWKWARD, AWKWARD)
def test_each_lone_half_becomes_a_replacement_mark_and_nothing_else_changes(name, value):
    mended = SurrogateMender().mend(json.dumps({f"key {name}": [value]}).encode())
    assert msgspec.json.decode(mended) == {f"key {as_utf_16_reads(name)}": [as_utf_16_reads(value)]}


def test_an_emoji_that_is_split_between_two_pieces_is_put_together():
    mender = SurrogateMender()
    pieces = [mender.mend(json.dumps({"text": text}).encode()) for text in ("a\ud83d", "\ude00b", "\ude00")]
    assert [msgspec.json.decode(piece)["text"] for piece in pieces] == ["a", "😀b", "\ufffd"]
