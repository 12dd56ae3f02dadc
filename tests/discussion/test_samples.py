"""Frames that other implementations made."""

import json
from pathlib import Path

import pytest

from claw.discussion.frames import as_fields, parse_frame
from claw.discussion.wire import Assembler, to_chunks

VECTORS = Path(__file__).parents[1] / "vectors"
INBOUND = ("hostTurn", "roundtableHostTurn", "assignment", "cancel", "artifactAck", "modelCatalogRequest")

pytestmark = pytest.mark.skipif(not VECTORS.exists(), reason="the samples are not here")


def load(name):
    return json.loads((VECTORS / name).read_bytes())


@pytest.mark.parametrize("name", INBOUND)
def test_a_sample_frame_is_read_whole_and_needs_its_integers(name):
    fields = load("discussion-v2.shared.json")[name]
    assert as_fields(parse_frame(fields)) == fields
    assert parse_frame({**fields, "timestamp": True}) is None
    assert parse_frame({**fields, "seq": 0}) is None


def test_a_response_is_not_taken():
    assert parse_frame(load("discussion-v2.shared.json")["modelCatalogResponse"]) is None


def test_the_servers_chunks_are_rebuilt_once_and_cut_alike():
    sample = load("discussion-wire-cross-runtime.json")
    first, second = chunks = [json.loads(frame) for frame in sample["frames"]]
    assembler = Assembler()
    rebuilt = [assembler.add("system", chunk, 0) for chunk in (second, second, first, second, first)]
    assert rebuilt == [None, None, sample["payload"], None, None]
    assert [json.loads(chunk) for chunk in to_chunks(sample["serialized"].encode())] == chunks
