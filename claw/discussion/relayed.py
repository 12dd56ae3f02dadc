"""The paired service's simpler requests, as the work that a seat already knows."""

from collections.abc import Mapping

from claw.core.inbound import Frame
from claw.core.keys import MessageRef
from claw.core.outbound import Ended
from claw.discussion.frames import Cue, Envelope, RoleRequest, parse_frame
from claw.discussion.replies import Completed, NodeError, Reply, RoleResponse
from claw.discussion.turn import log_tag
from claw.discussion.values import compact, well_formed

MAX_ROLES = 8


def read_relayed(event: Frame, node_id: str) -> Cue | RoleRequest | None:
    """None if it is invalid. The room stands for the discussion, which has no id of its own."""
    params = event.fields.get("params")
    if not isinstance(params, Mapping):
        return None
    if event.fields.get("action") == "recommend_roles":
        return _role_request(params, log_tag(event.ref.id))
    prompt, model, number = params.get("role_prompt"), params.get("model") or None, params.get("round")
    if not isinstance(prompt, str) or not isinstance(model, str | None):
        return None
    prompt, model, room = well_formed(prompt), model and well_formed(model), event.chat.peer
    envelope = Envelope(room, room, event.ref.id, 1, number if isinstance(number, int) else 0, 1)
    return Cue(envelope, event.ref.id, node_id, task=prompt, topic="", goal="", model=model)


def _role_request(params: Mapping[str, object], request_id: str) -> RoleRequest | None:
    """What else the service sends is not documented, so candidates count only if they have the old form."""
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


def to_ending(ref: MessageRef, reply: Reply) -> Ended | None:
    """None for a delta: the service takes only the whole."""
    match reply:
        case Completed():
            return Ended(ref, "answered", reply.content)
        case RoleResponse(error_code=None):
            return Ended(ref, "answered", compact({"roles": reply.roles}).decode())
        case NodeError() | RoleResponse():
            return Ended(ref, "failed")
    return None
