"""The wire form of what a node sends."""

import json

from msgspec.structs import replace

from claw.discussion.replies import ArtifactUpdate, Completed, Delta, NodeError, encode, idempotency_key
from tests.discussion import samples as make

HEAD = make.parsed(make.assignment()).envelope


def test_a_reply_echoes_its_request_in_well_formed_compact_text():
    reply = Completed(HEAD, "a1", "好 \ud83d")
    own = {"assignmentId": "a1", "content": "好 \ufffd", "idempotencyKey": idempotency_key(reply, "n1")}
    sent = encode(reply, "n1", 5)
    assert json.loads(sent) == make.envelope("discussion_contribution_completed", timestamp=5, **own)
    assert '"content":"好'.encode() in sent


def test_each_frame_of_a_turn_has_a_key_of_its_own_that_time_does_not_change():
    replies = [
        *(Delta(HEAD, "a1", "x", seq) for seq in (0, 1)),
        *(ArtifactUpdate(HEAD, "markdown", "t", "x", 0, False, piece) for piece in (0, 1)),
        *(NodeError(HEAD, category) for category in ("timeout", "model_error")),
        Completed(HEAD, "a1", "x"),
        *(
            Completed(replace(HEAD, **change), "a1", "x")
            for change in ({"round": 2}, {"state_version": 2}, {"request_id": "r2"}, {"discussion_id": "d2"})
        ),
    ]
    keys = [idempotency_key(reply, node) for node in ("n1", "n2") for reply in replies]
    assert len(set(keys)) == len(keys)
    assert idempotency_key(Delta(replace(HEAD, timestamp=9), "a1", "y", 0), "n1") == keys[0]


def test_an_error_is_a_fixed_phrase_in_both_languages():
    sent = json.loads(encode(NodeError(HEAD, "model_error", detail="SECRET"), "n1", 5))
    assert sent["message"] == "模型未能作答。The model could not answer."
    assert "SECRET" not in str(sent)
