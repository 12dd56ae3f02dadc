"""Which frames are valid."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw.discussion.frames import as_fields, parse_frame
from tests.discussion import samples as make
from tests.discussion.samples import load_vector, needs_vectors


@given(make.valid_frames)
def test_a_frame_is_read_whole_and_a_clients_own_keys_are_ignored(fields):
    assert as_fields(make.parsed(fields | {"user": {"id": 1}})) == fields


@given(make.valid_frames, make.json_values, st.data())
def test_an_altered_frame_is_refused_or_read_as_it_stands(fields, value, data):
    altered = fields | {data.draw(st.sampled_from(list(fields))): value}
    frame = parse_frame(altered)
    assert frame is None or as_fields(frame) == altered


@pytest.mark.parametrize("key", make.assignment())
def test_every_key_is_needed(key):
    assert parse_frame({name: value for name, value in make.assignment().items() if name != key}) is None


@pytest.mark.parametrize(
    "fields",
    [
        make.assignment(protocolVersion=3),
        make.assignment(stateVersion=True),
        make.assignment(stateVersion=2**53),
        make.assignment(requestId=" r1"),
        make.assignment(topic="🙂" * 2001),
        make.assignment(mode="roundtable"),
        make.assignment(seq=0),
        make.host_turn(roles={"other": make.role("host", "n1")}),
        make.host_turn(allowedDecisions=["fail", "fail"]),
        make.round_summary(allowedDecisions=["finish"]),
        make.ack(idempotencyKey="other"),
        make.role_request(candidates=[make.candidate("n1")] * 2),
    ],
)
def test_a_frame_that_breaks_a_rule_is_refused(fields):
    assert parse_frame(fields) is None


def test_text_is_counted_in_utf16_and_half_an_emoji_is_mended():
    assert make.parsed(make.assignment(topic="🙂" * 2000)).topic == "🙂" * 2000
    assert make.parsed(make.assignment(task="cut \ud83d")).task == "cut \ufffd"


@needs_vectors
@pytest.mark.parametrize(
    "name", ("hostTurn", "roundtableHostTurn", "assignment", "cancel", "artifactAck", "modelCatalogRequest")
)
def test_a_sample_frame_is_read_whole_and_needs_its_integers(name):
    fields = load_vector("discussion-v2.shared.json")[name]
    assert as_fields(parse_frame(fields)) == fields
    assert parse_frame({**fields, "timestamp": True}) is None
    assert parse_frame({**fields, "seq": 0}) is None


@needs_vectors
def test_a_response_is_not_taken():
    assert parse_frame(load_vector("discussion-v2.shared.json")["modelCatalogResponse"]) is None
