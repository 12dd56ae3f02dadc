from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from claw.discussion import artifact
from claw.discussion.artifact import Upload
from claw.discussion.decisions import Finish
from claw.discussion.frames import Ack, Artifact
from claw.discussion.replies import encode, idempotency_key
from tests.discussion.hosting import ENVELOPE, FINAL, awkward_text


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
    upload = Upload(FINAL, Finish("markdown", title, content, base), "n0")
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
    upload = Upload(FINAL, Finish("markdown", "t", "中" * 9000, 0), "n0")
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
    upload = Upload(turn, Finish(kind, "t", "c", 0), "n0")
    assert upload.accept(ack_for(upload.piece, "new")) is accepted


def test_cutting_two_megabytes_takes_work_in_proportion(monkeypatch):
    measured = []

    def counting(piece, *rest):
        measured.append(len(piece.content))
        return encode(piece, *rest)

    monkeypatch.setattr(artifact, "encode", counting)
    content = "中😀a" * 250_000
    pieces = drain(Upload(FINAL, Finish("markdown", "t", content, 0), "n0"))
    assert "".join(piece.content for piece in pieces) == content
    assert sum(measured) < 20 * len(content)
