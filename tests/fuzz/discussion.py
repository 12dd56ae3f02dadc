"""A discussion's frames and the paired service's orders, from a message's content to a prompt.

The refusal is None, and `Invalid` for the host's answer, which is the second line if there is one.
"""

from contextlib import suppress

import msgspec

from claw.core.inbound import Frame, Message
from claw.discussion.decisions import extract_decision, read_decision
from claw.discussion.frames import Assignment, HostTurn, RoleRequest, as_fields, parse_frame
from claw.discussion.prompts import prompt_for
from claw.discussion.relayed import read_relayed
from claw.discussion.values import Invalid
from claw.links.clawmessenger import orders
from claw.links.clawmessenger.content import COMMAND
from claw.links.clawmessenger.events import to_event
from tests.discussion import samples
from tests.fuzz.checks import check_event
from tests.fuzz.mutation import lines
from tests.fuzz.rongcloud import NODE, NOW, message


def order(action, **params):
    return {"action": action, "request_id": "r1", "params": params}


_CANDIDATE = {"node_id": "n", "display_name": "N", "runtime_type": "codex", "capabilities": ["a"]}
_CANDIDATE |= {"models": ["a/b"], "default_model": "a/b", "status": "online"}
_ROLES = {"topic": "茶", "goal": "", "max_roles": 1, "recommendation_prompt": "", "candidates": [_CANDIDATE]}
_SAID = [{"memberId": "m", "content": "Green", "round": 1}]
_CHECKPOINT = {"action": "checkpoint", "memberPositions": [], "agreements": ["a"], "disagreements": []}
_CHECKPOINT |= {"openQuestions": [], "nextFocus": "", "recommendation": "finish"}
_ASSIGN = {"action": "assign", "targetNodeId": "m1", "task": "Speak"}
SEEDS = [
    lines(samples.assignment()),
    lines(samples.roundtable_assignment("a/b") | {"priorContributions": _SAID}),
    lines(samples.host_turn("a/b", hostPrompt="Lead", configVersion=1))
    + b"\n"
    + samples.finish("Minutes").encode(),
    lines(samples.host_turn(allowedDecisions=["assign", "synthesize", "fail"]), _ASSIGN),
    lines(
        samples.round_summary(priorContributions=_SAID, roundSummaries=[{}], userInterjections=["a"]),
        _CHECKPOINT,
    ),
    lines(samples.cancel()),
    lines(samples.ack()),
    lines(samples.catalog_request()),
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
    incoming, accepted = message(COMMAND, content), []
    ordered = orders.read_order(incoming, NOW)
    for event in orders.to_events(ordered) if ordered else filter(None, [to_event(incoming, NODE, NOW)]):
        check_event(event)
        if ordered:
            msgspec.json.encode(orders.ping(event.ref))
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
            msgspec.json.encode(read_decision(extract_decision(answer), frame))
