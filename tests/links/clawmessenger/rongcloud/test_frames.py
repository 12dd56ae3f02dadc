"""The frame codec."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw.links.clawmessenger.rongcloud import frames, records
from claw.links.clawmessenger.rongcloud.errors import Malformed
from tests.fakes.rongcloud import parse_client_frame

VECTORS = Path(__file__).parents[3] / "vectors/rongcloud.json"


@given(st.integers(1, frames.MAX_ID), st.text(), st.text())
def test_a_publish_is_read_back_by_the_fakes_own_parser(frame_id, target, text):
    body = bytes(records.Outgoing(0, "c", text.encode()))
    frame = parse_client_frame(frames.publish(frame_id, "ppMsgP", target, body))
    assert (frame["id"], frame["target"], frame["body"]["content"]) == (frame_id, target, text)


@given(st.binary(), st.sampled_from([3, 4]))
def test_any_bytes_decode_or_are_malformed(data, protocol):
    with suppress(Malformed):
        assert isinstance(frames.decode(data, protocol), frames.ServerFrame)
    with suppress(Malformed):
        assert isinstance(records.decode(records.Incoming, data).time, int)


@pytest.mark.skipif(not VECTORS.exists(), reason="the golden frames are not here")
def test_golden_frames():
    golden = [frame for case in json.loads(VECTORS.read_text())["cases"] for frame in case.get("frames", [])]
    assert golden
    for frame in golden:
        raw = bytes.fromhex(frame["hex"])
        if frame["dir"] == "s2c":
            decoded = frames.decode(raw, 4 if "flags" in frame else 3)
            for name in {"id", "status", "topic", "time"} & frame.keys():
                assert getattr(decoded, name) == frame[name]
            if frame.get("message") == "Down":
                assert (
                    records.decode(records.Incoming, decoded.body).content.decode()
                    == frame["body"]["content"]
                )
        elif encode := {"PUBLISH": frames.publish, "QUERY": frames.query}.get(frame["frame"]):
            assert raw.startswith(encode(frame["id"], frame["topic"], frame["target"], b""))
