"""Valid frames for the tests: builders of their wire form, some typed ones, and strategies over them.

A builder's keyword arguments replace wire keys.
"""

import json
from pathlib import Path

import pytest
from hypothesis import strategies as st
from msgspec.structs import replace

from claw.discussion.frames import Candidate, Envelope, HostTurn, Role, RoleRequest, parse_frame
from claw.discussion.wire import to_chunks

NODE = "n1"
IDENTITY = ("discussionId", "chatroomId", "requestId", "stateVersion", "round")

_VECTORS = Path(__file__).parents[1] / "vectors"
needs_vectors = pytest.mark.skipif(not _VECTORS.exists(), reason="the samples are not here")


def load_vector(name):
    """Frames that another implementation made."""
    return json.loads((_VECTORS / name).read_bytes())


def envelope(msg_type, **changes):
    return {
        "msg_type": msg_type,
        "protocolVersion": 2,
        "discussionId": "d1",
        "chatroomId": "room",
        "requestId": "r1",
        "stateVersion": 1,
        "round": 1,
        "timestamp": 1_700_000_000_000,
    } | changes


def assignment(**changes):
    body = {"assignmentId": "a1", "targetId": NODE, "task": "List the risks.", "topic": "迁移", "goal": ""}
    return envelope("discussion_assignment") | body | changes


def roundtable_assignment(model=None, **changes):
    seat = {
        "mode": "roundtable",
        "model": model,
        "role": {"roleName": "Reviewer", "roleInstructions": "Find risks."},
        "speakingOrder": 0,
        "roundFocus": "",
        "priorContributions": [],
        "roundSummaries": [],
        "userInterjections": [],
        "attempt": 1,
    }
    return assignment() | seat | changes


def role(member_id, node_id, **changes):
    return {
        "memberId": member_id,
        "nodeId": node_id,
        "nickname": member_id,
        "roleName": "Reviewer",
        "roleInstructions": "",
        "capabilities": ["discussion_participant"],
    } | changes


def host_turn(model=None, **changes):
    """`model` is the route in the host's own role."""
    host = role("host", NODE, isHost=True, capabilities=["discussion_host"])
    host |= {"model": model} if model else {}
    body = {
        "topic": "迁移",
        "goal": "",
        "roles": {"host": host, "m1": role("m1", "n2"), "m2": role("m2", "n3")},
        "allowedDecisions": ["assign", "synthesize", "finish", "fail"],
        "remainingRounds": 2,
        "eventSummary": "",
        "currentArtifact": None,
    }
    return envelope("discussion_host_turn") | body | changes


def round_summary(**changes):
    roundtable = {
        "mode": "roundtable",
        "phase": "round_summary",
        "roundSummaries": [],
        "userInterjections": [],
    }
    return host_turn(allowedDecisions=["checkpoint"]) | roundtable | changes


def final_synthesis(**changes):
    return round_summary(phase="final_synthesis", allowedDecisions=["finish", "fail"]) | changes


def cancel(**changes):
    return envelope("discussion_cancel", requestId="c1", reason="") | changes


def ack(update_id="u1", **changes):
    body = {"updateId": update_id, "idempotencyKey": update_id, "artifactId": "art1", "artifactVersion": 1}
    return envelope("discussion_artifact_ack") | body | changes


def ack_for(update, **changes):
    """The ACK of an artifact update in its wire form."""
    echoed = {key: update[key] for key in IDENTITY}
    return ack(update["idempotencyKey"], artifactVersion=update["baseVersion"] + 1, **echoed) | changes


def catalog_request(**changes):
    head = {"msg_type": "discussion_model_catalog_request", "protocolVersion": 2}
    return head | {"requestId": "r1", "timestamp": 1} | changes


def candidate(node_id, **changes):
    return {
        "node_id": node_id,
        "display_name": node_id,
        "runtime_type": "codex",
        "capabilities": ["discussion_participant"],
        "models": ["codex/a"],
        "default_model": None,
        "status": "online",
    } | changes


def role_request(**changes):
    return {
        "msg_type": "discussion_role_recommendation_request",
        "request_id": "r1",
        "topic": "迁移",
        "goal": "",
        "max_roles": 2,
        "recommendation_prompt": "",
        "config_version": 0,
    } | changes


def finish(content):
    """A model's answer that ends the discussion with this document."""
    artifact = {
        "artifactType": "markdown",
        "title": "纪要",
        "content": content,
        "baseVersion": 0,
        "final": True,
    }
    return json.dumps({"action": "finish", "summary": "Done", "artifact": artifact})


def chunks(fields):
    return [json.loads(body) for body in to_chunks(json.dumps(fields).encode())]


def parsed(fields):
    """The typed form of a frame that must be valid."""
    frame = parse_frame(fields)
    assert frame is not None, fields
    return frame


ENVELOPE = Envelope("d1", "room", "r1", 3, 2, 1_800_000_000_000)
SPEAKS = ("discussion_participant",)
ROLES = {
    "host": Role("host", "n0", "", "主持", "", ("discussion_host",), is_host=True),
    "a": Role("a", "n1", "", "正方", "", SPEAKS),
    "b": Role("b", "n2", "", "反方", "", SPEAKS),
}
MODERATED = HostTurn(ENVELOPE, "议题", "", ROLES, ("assign", "synthesize", "finish", "fail"), 1, "", None)
_ROUNDTABLE = replace(MODERATED, mode="roundtable", round_summaries=(), user_interjections=())
SUMMARY = replace(_ROUNDTABLE, phase="round_summary", allowed_decisions=("checkpoint",))
FINAL = replace(_ROUNDTABLE, phase="final_synthesis", allowed_decisions=("finish", "fail"))
OPEN_REQUEST = RoleRequest("q1", "议题", "", 2, "", 0)
SEATED_REQUEST = replace(
    OPEN_REQUEST,
    candidates=tuple(Candidate(n, n, "codex", (), (f"codex/{n}",), None, "online") for n in ("n1", "n2")),
)

# Each takes a different number of bytes in UTF-8 or in JSON.
awkward_text = st.text('a "\\\n\x01é中😀', min_size=1, max_size=12)
# Also with numbers that JSON cannot hold, which a model may write all the same.
loose_json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)
ids = st.text("ab1-讨🙂", min_size=1, max_size=8)
texts = st.text(min_size=1, max_size=40)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=8), inner, max_size=3),
    max_leaves=8,
)
_HEAD = {
    "discussionId": ids,
    "chatroomId": ids,
    "requestId": ids,
    "stateVersion": st.integers(1, 2**53 - 1),
    "round": st.integers(0, 9),
}
assignments = st.builds(assignment, task=texts, **_HEAD) | st.builds(
    roundtable_assignment, task=texts, userInterjections=st.lists(texts, max_size=3), **_HEAD
)
host_turns = st.one_of(
    st.builds(build, topic=texts, **_HEAD) for build in (host_turn, round_summary, final_synthesis)
)
valid_frames = st.one_of(
    assignments,
    host_turns,
    st.builds(cancel, reason=texts, **_HEAD),
    st.builds(ack, ids, **_HEAD),
    st.builds(catalog_request, requestId=ids),
    st.builds(role_request, topic=texts),
)
