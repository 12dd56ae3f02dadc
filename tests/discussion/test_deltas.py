from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw.core.turns import TextDelta, TextDropped
from claw.discussion.deltas import Batcher, contribution
from claw.discussion.values import Invalid, trim
from tests.discussion.hosting import ENVELOPE


def fed(*events):
    batcher = Batcher(ENVELOPE, "a1")
    for event in events:
        batcher.add(event, 0)
    return batcher


def test_text_waits_a_quarter_of_a_second_from_its_start():
    batcher = fed(TextDelta("i", "你"))
    batcher.add(TextDelta("i", "好"), 0.2)
    assert batcher.take(0.24) is None
    assert batcher.take(0.25).content == "你好"
    assert batcher.due == inf


def test_sixteen_kibibytes_go_at_once():
    assert fed(TextDelta("i", "中" * 5461)).due == 0.25
    assert fed(TextDelta("i", "中" * 5461 + "a")).due == 0


def test_a_blank_batch_is_held_for_more():
    batcher = fed(TextDelta("i", "\u3000" * 6000))
    assert batcher.take(inf) is None
    batcher.add(TextDelta("i", "a"), 5)
    assert batcher.take(5).content == "\u3000" * 6000 + "a"


def test_a_dropped_message_is_not_sent_and_others_are_set_apart():
    assert fed(TextDelta("i", "x"), TextDropped("i")).due == inf
    batcher = fed(TextDelta("i", "a"), TextDelta("j", "x"), TextDropped("j"), TextDelta("k", "b"))
    assert batcher.take(1).content == "a\n\nb"


def test_the_stream_ends_at_the_size_of_a_contribution():
    batcher = fed(TextDelta("i", "中" * 40_000))
    assert batcher.take(0).content == "中" * 33_333
    batcher.add(TextDelta("i", "a"), 1)
    assert batcher.take(inf) is None


@given(st.lists(st.tuples(st.text(" \n\ufeffa中😀", max_size=4), st.floats(0, 0.4))))
def test_deltas_count_up_are_never_blank_and_join_to_the_text(steps):
    batcher, now, taken = fed(), 0, []
    for text, pause in steps:
        batcher.add(TextDelta("i", text), now)
        now += pause
        taken.append(batcher.take(now))
    deltas = [delta for delta in [*taken, batcher.take(inf)] if delta]
    assert [delta.seq for delta in deltas] == list(range(len(deltas)))
    assert all(trim(delta.content) for delta in deltas)
    sent, written = "".join(delta.content for delta in deltas), "".join(text for text, _ in steps)
    assert written.startswith(sent)
    assert not trim(written[len(sent) :])


def test_a_contribution_is_well_formed_bounded_and_not_blank():
    assert contribution("a\ud800") == "a\ufffd"
    assert contribution("😀" * 25_000) == "😀" * 25_000
    assert contribution("😀" * 25_001) == "😀" * 24_995 + "[output_truncated]"
    with pytest.raises(Invalid):
        contribution("\ufeff\n")
