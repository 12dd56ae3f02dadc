"""Deltas, contributions and the pieces of a document."""

from itertools import pairwise
from math import inf

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from claw.core.turns import TextDelta, TextDropped
from claw.discussion import output
from claw.discussion.decisions import FinalDocument
from claw.discussion.frames import Ack, Artifact
from claw.discussion.output import ArtifactUpload, DeltaBatcher, to_contribution
from claw.discussion.replies import encode, idempotency_key
from claw.discussion.values import Invalid, trim
from tests.discussion.samples import ENVELOPE, FINAL, awkward_text


def fed(*events):
    batcher = DeltaBatcher(ENVELOPE, "a1")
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
    assert to_contribution("a\ud800") == "a\ufffd"
    assert to_contribution("😀" * 25_000) == "😀" * 25_000
    assert to_contribution("😀" * 25_001) == "😀" * 24_995 + "[output_truncated]"
    with pytest.raises(Invalid):
        to_contribution("\ufeff\n")


def ack_for(piece, artifact_id="doc"):
    key = idempotency_key(piece, "n0")
    return Ack(replace(ENVELOPE, timestamp=7), key, key, artifact_id, piece.base_version + 1)


def size(piece):
    return len(encode(piece, "n0", ENVELOPE.timestamp))


def drain(upload):
    pieces = []
    while piece := upload.piece:
        with pytest.raises(RuntimeError):
            upload.decision()
        assert upload.accept(ack_for(piece))
        assert not upload.accept(ack_for(piece))
        pieces.append(piece)
    return pieces


@settings(max_examples=40)
@given(awkward_text, st.integers(1, 3000), st.sampled_from(["t", "\x01" * 500]), st.integers(0, 100))
def test_pieces_are_the_longest_that_fit_and_join_to_the_content(text, times, title, base):
    content = text * times
    upload = ArtifactUpload(FINAL, FinalDocument("markdown", title, content, base), "n0")
    pieces = drain(upload)
    rest = len(pieces) - 1
    assert "".join(piece.content for piece in pieces) == content
    assert [piece.operation for piece in pieces] == ["replace"] + ["append"] * rest
    assert [piece.is_final for piece in pieces] == [False] * rest + [True]
    assert [piece.base_version for piece in pieces] == list(range(base, base + len(pieces)))
    assert len({idempotency_key(piece, "n0") for piece in pieces}) == len(pieces)
    assert max(map(size, pieces)) <= 9000
    for piece, following in pairwise(pieces):
        assert size(replace(piece, content=piece.content + following.content[0])) > 9000
    closing = {"decision": "finish", "artifactId": "doc", "artifactVersion": base + len(pieces)}
    assert upload.decision().fields == closing


def test_any_other_ack_is_ignored():
    upload = ArtifactUpload(FINAL, FinalDocument("markdown", "t", "中" * 9000, 0), "n0")
    assert upload.accept(ack_for(upload.piece))
    piece, good = upload.piece, ack_for(upload.piece)
    others = {"discussion_id": "x", "chatroom_id": "x", "request_id": "x", "state_version": 9, "round": 9}
    wrong = [replace(good, envelope=replace(ENVELOPE, **{key: value})) for key, value in others.items()]
    wrong += [replace(good, update_id="x"), replace(good, artifact_id="x"), replace(good, artifact_version=3)]
    assert not any(map(upload.accept, wrong))
    assert upload.piece == piece


@pytest.mark.parametrize(("kind", "accepted"), [("markdown", False), ("html", True)])
def test_the_old_id_binds_only_a_document_of_its_type(kind, accepted):
    turn = replace(FINAL, current_artifact=Artifact("old", "markdown", "t", 4))
    upload = ArtifactUpload(turn, FinalDocument(kind, "t", "c", 0), "n0")
    assert upload.accept(ack_for(upload.piece, "new")) is accepted


def test_cutting_two_megabytes_takes_work_in_proportion(monkeypatch):
    measured = []

    def counting(piece, *rest):
        measured.append(len(piece.content))
        return encode(piece, *rest)

    monkeypatch.setattr(output, "encode", counting)
    content = "中😀a" * 250_000
    pieces = drain(ArtifactUpload(FINAL, FinalDocument("markdown", "t", content, 0), "n0"))
    assert "".join(piece.content for piece in pieces) == content
    assert sum(measured) < 20 * len(content)
