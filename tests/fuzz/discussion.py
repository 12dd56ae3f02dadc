"""A discussion's frames and the paired service's orders, from a message's content to a prompt.

The refusal is None, and `Invalid` for the host's answer, which is the second line if there is one.
"""

from contextlib import suppress

import msgspec

from claw.core.inbound import Frame, Message
from claw.discussion.decisions import read_decision, unwrapped
from claw.discussion.frames import Assignment, HostTurn, RoleRequest, as_fields, parse_frame
from claw.discussion.prompts import prompt_for
from claw.discussion.relayed import read_relayed
from claw.discussion.values import Invalid
from claw.links.clawmessenger import relay_frames
from claw.links.clawmessenger.events import to_event
from tests.discussion import rig
from tests.fuzz.checks import check_event
from tests.fuzz.mutation import lines
from tests.fuzz.rongcloud import NODE, NOW, message


def order(action, **params):
    return {"action": action, "request_id": "r1", "params": params}


_CANDIDATE = {"node_id": "n", "display_name": "N", "runtime_type": "codex", "capabilities": ["a"]}
_CANDIDATE |= {"models": ["a/b"], "default_model": "a/b", "status": "online"}
_ROLES = {"topic": "茶", "goal": "", "max_roles": 1, "recommendation_prompt": "", "candidates": [_CANDIDATE]}
_SUMMARY = {
    "mode": "roundtable",
    "phase": "round_summary",
    "roundSummaries": [{}],
    "userInterjections": ["a"],
}
_SAID = [{"memberId": "m", "content": "Green", "round": 1}]
_CHECKPOINT = {"action": "checkpoint", "memberPositions": [], "agreements": ["a"], "disagreements": []}
_CHECKPOINT |= {"openQuestions": [], "nextFocus": "", "recommendation": "finish"}
_ASSIGN = {"action": "assign", "targetNodeId": "h", "task": "Speak"}
SEEDS = [
    lines(rig.assignment()),
    lines(rig.routed("a/b") | {"priorContributions": _SAID}),
    lines(rig.host_turn("a/b", hostPrompt="Lead", configVersion=1)) + b"\n" + rig.finish("Minutes").encode(),
    lines(rig.host_turn(allowedDecisions=["assign", "synthesize", "fail"]), _ASSIGN),
    lines(rig.host_turn(allowedDecisions=["checkpoint"], priorContributions=_SAID, **_SUMMARY), _CHECKPOINT),
    lines(rig.cancel()),
    lines(rig.ack(rig.envelope("artifact_update", idempotencyKey="k", baseVersion=0))),
    lines(
        {
            "msg_type": "discussion_model_catalog_request",
            "protocolVersion": 2,
            "requestId": "r",
            "timestamp": 1,
        }
    ),
    lines(
        {"msg_type": "discussion_role_recommendation_request", "request_id": "r", "config_version": 0}
        | _ROLES
    ),
    lines(order("your_turn", chatroom_id="room", role_prompt="Speak", model="a/b", round=2)),
    lines(
        order(
            "your_turn", chatroom_id=5, role_prompt="[group chat] hi", requester_id="al", conversation_type=3
        )
    ),
    lines({"content": lines(order("recommend_roles", **_ROLES)).decode()}),
    lines(order("your_turn", chatroom_id="r", role_prompt="\ud83d") | {"msg_type": "discussion_cancel"}),
    lines(order("reset_session", conversation_id="room")),
]


def run(data):
    """Returns what was accepted."""
    content, _, answer = data.partition(b"\n")
    incoming, accepted = message(relay_frames.CLASSNAME, content), []
    ordered = relay_frames.read_order(incoming, NOW)
    for event in (
        relay_frames.to_events(ordered) if ordered else filter(None, [to_event(incoming, NODE, NOW)])
    ):
        check_event(event)
        if ordered:
            msgspec.json.encode(relay_frames.ping(event.ref))
            assert not isinstance(event, Message) or event.barred or event.ref.sender
        if not isinstance(event, Frame):
            accepted.append(event)
        elif frame := read_relayed(event, NODE.id) if ordered else parse_frame(event.fields):
            assert ordered or parse_frame(as_fields(frame)) == frame
            _work_on(frame, answer.decode(errors="replace"))
            accepted.append(frame)
    return accepted


def _work_on(frame, answer):
    msgspec.json.encode(frame)
    with suppress(Invalid):
        if isinstance(frame, Assignment | HostTurn | RoleRequest):
            prompt_for(frame).encode()
        if isinstance(frame, HostTurn):
            msgspec.json.encode(read_decision(unwrapped(answer), frame))
