"""Frames that travel in chunks."""

import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw.discussion import wire
from claw.discussion.wire import LIFETIME, Assembler, to_chunks
from tests.discussion.samples import assignment, chunks, load_vector, needs_vectors


def rebuilt(arrivals, assembler=None, sender="s", now=0, **options):
    assembler = assembler or Assembler()
    return [frame for chunk in arrivals if (frame := assembler.add(sender, chunk, now, **options))]


FRAME = assignment(task="长" * 3000)
FIRST, *REST = CHUNKS = chunks(FRAME)


@given(st.lists(st.sampled_from(CHUNKS)).flatmap(lambda again: st.permutations(CHUNKS + again)))
def test_chunks_in_any_order_and_repeated_give_the_frame_once(arrivals):
    assert rebuilt(arrivals) == [FRAME]


@pytest.mark.parametrize(
    "change",
    [
        {"data": base64.b64encode(base64.b64decode(FIRST["data"]).replace(b"d1", b"d2")).decode()},
        {"data": FIRST["data"] + "\n"},
        {"chunkIndex": len(CHUNKS)},
        {"chunkCount": len(CHUNKS) + 1},
        {"messageId": "wire_other"},
        {"discussionId": "d2"},
        {"protocolVersion": 3},
    ],
    ids=lambda change: next(iter(change)),
)
def test_an_altered_chunk_gives_nothing(change):
    assert rebuilt([FIRST | change, *REST]) == []


def test_swapped_slices_give_nothing_but_a_sound_resend_is_taken():
    assembler = Assembler()
    assert rebuilt([FIRST | {"chunkIndex": 1}, REST[0] | {"chunkIndex": 0}, *REST[1:]], assembler) == []
    assert rebuilt(CHUNKS, assembler) == [FRAME]


@pytest.mark.parametrize(("rest", "frames"), [({}, [FRAME]), ({"sender": "t"}, []), ({"now": LIFETIME}, [])])
def test_only_its_sender_completes_a_frame_and_only_in_time(rest, frames):
    assembler = Assembler()
    rebuilt([FIRST], assembler)
    assert rebuilt(REST, assembler, **rest) == frames


def test_a_flood_neither_evicts_nor_keeps_the_coordinator_out(monkeypatch):
    monkeypatch.setattr(wire, "MAX_PARTIAL", 1)
    assembler = Assembler()
    rebuilt([FIRST], assembler)
    assert rebuilt(CHUNKS, assembler, "late") == []
    assert rebuilt(CHUNKS, assembler, "system", reserved=True) == rebuilt(REST, assembler) == [FRAME]


@needs_vectors
def test_the_servers_chunks_are_rebuilt_once_and_cut_alike():
    sample = load_vector("discussion-wire-cross-runtime.json")
    first, second = theirs = [json.loads(frame) for frame in sample["frames"]]
    assembler = Assembler()
    results = [assembler.add("system", chunk, 0) for chunk in (second, second, first, second, first)]
    assert results == [None, None, sample["payload"], None, None]
    assert [json.loads(chunk) for chunk in to_chunks(sample["serialized"].encode())] == theirs
