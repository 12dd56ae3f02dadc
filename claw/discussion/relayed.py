"""Translates between ClawMessenger's paired service and the frames of its classic one.

The paired service has no frames of this protocol. Its link relays simpler requests (`your_turn` and
`recommend_roles`), and wants one `Ended` for each. In between, they run as an assignment or a role request.
"""

from collections.abc import Mapping

from claw.core.inbound import Frame
from claw.core.keys import MessageRef
from claw.core.outbound import Ended
from claw.discussion.frames import Envelope, RelayedAssignment, RoleRequest, parse_frame
from claw.discussion.replies import Completed, NodeError, ReplyFrame, RoleResponse
from claw.discussion.values import compact_json, log_tag, well_formed

MAX_ROLES = 8


def read_relayed(event: Frame, node_id: str) -> RelayedAssignment | RoleRequest | None:
    """The request, or None if it is invalid. The room's id serves as the discussion's, which has none."""
    params = event.fields.get("params")
    if not isinstance(params, Mapping):
        return None
    if event.fields.get("action") == "recommend_roles":
        return _role_request(params, log_tag(event.ref.id))
    prompt, model, number = params.get("role_prompt"), params.get("model") or None, params.get("round")
    if not isinstance(prompt, str) or not isinstance(model, str | None):
        return None
    prompt, model, room = well_formed(prompt), model and well_formed(model), event.chat.peer
    envelope = Envelope(
        discussion_id=room,
        chatroom_id=room,
        request_id=event.ref.id,
        state_version=1,
        round=number if isinstance(number, int) else 0,
        timestamp=1,
    )
    return RelayedAssignment(envelope, event.ref.id, node_id, task=prompt, topic="", goal="", model=model)


def _role_request(params: Mapping[str, object], request_id: str) -> RoleRequest | None:
    """The service does not document its candidates, so they count only if they have the classic form."""
    wanted = params.get("max_roles")
    fields = {
        "msg_type": "discussion_role_recommendation_request",
        "request_id": request_id,
        "topic": params.get("topic"),
        "goal": params.get("goal") or "",
        "max_roles": wanted if isinstance(wanted, int) and 0 < wanted < MAX_ROLES else MAX_ROLES,
        "recommendation_prompt": params.get("recommendation_prompt") or "",
        "config_version": 0,
    }
    request = parse_frame(fields | {"candidates": params.get("candidates")}) or parse_frame(fields)
    return request if isinstance(request, RoleRequest) else None


def to_result(ref: MessageRef, reply: ReplyFrame) -> Ended | None:
    """The result for the service. None for a delta, since the service takes only the whole answer."""
    match reply:
        case Completed():
            return Ended(ref, "answered", reply.content)
        case RoleResponse(error_code=None):
            return Ended(ref, "answered", compact_json({"roles": reply.roles}).decode())
        case NodeError() | RoleResponse():
            return Ended(ref, "failed")
    return None
