"""The frames that a node sends, and their wire form."""

import hashlib
from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from msgspec import Struct

from claw.core.turns import Failure
from claw.discussion.frames import PROTOCOL_VERSION, ArtifactType, Envelope
from claw.discussion.values import compact_json
from claw.texts import discussion as texts
from claw.texts.phrase import Phrase

ErrorCategory = Literal["invalid_response", "model_error", "timeout"]
RoleError = Literal["role_recommendation_timeout", "role_recommendation_invalid"]


class Delta(Struct, frozen=True):
    """More text of a contribution that is being written. `seq` counts from 0, without gaps."""

    envelope: Envelope
    assignment_id: str
    content: str
    seq: int


class Completed(Struct, frozen=True):
    """The whole contribution, which ends an assignment."""

    envelope: Envelope
    assignment_id: str
    content: str


class Decision(Struct, frozen=True):
    """The host's decision, which ends its turn. `fields` holds `decision` and its keys, as on the wire."""

    envelope: Envelope
    fields: Mapping[str, Any]


class ArtifactUpdate(Struct, frozen=True):
    """One piece of a document. Piece 0 replaces the artifact, and the others append to it."""

    envelope: Envelope
    artifact_type: ArtifactType
    title: str
    content: str
    base_version: int
    is_final: bool
    piece: int

    @property
    def operation(self) -> Literal["replace", "append"]:
        return "append" if self.piece else "replace"


class NodeError(Struct, frozen=True):
    """Ends a turn that failed. `failure` and `detail` are for a local coordinator, and are never sent."""

    envelope: Envelope
    category: ErrorCategory
    assignment_id: str | None = None
    failure: Failure | None = None
    detail: str = ""


class Catalog(Struct, frozen=True):
    """The models that the node offers. `providers` are as they are on the wire."""

    request_id: str
    default_model: str | None
    providers: tuple[Mapping[str, Any], ...]


class RoleResponse(Struct, frozen=True):
    """The answer to a role request: either `roles`, as they are on the wire, or `error_code`."""

    request_id: str
    roles: tuple[Mapping[str, Any], ...] = ()
    error_code: RoleError | None = None


TurnReply = Delta | Completed | Decision | ArtifactUpdate | NodeError
ReplyFrame = TurnReply | Catalog | RoleResponse

_MSG_TYPES: Mapping[type[ReplyFrame], str] = {
    Delta: "discussion_contribution_delta",
    Completed: "discussion_contribution_completed",
    Decision: "discussion_host_decision",
    ArtifactUpdate: "discussion_artifact_update",
    NodeError: "discussion_node_error",
    Catalog: "discussion_model_catalog_response",
    RoleResponse: "discussion_role_recommendation_response",
}
# Fixed phrases, so that no exception text or model output can reach the other members.
_ERROR_TEXTS: Mapping[ErrorCategory, Phrase] = {
    "invalid_response": texts.INVALID_DECISION,
    "model_error": texts.MODEL_ERROR,
    "timeout": texts.TURN_TIMED_OUT,
}


def idempotency_key(reply: TurnReply, node_id: str) -> str:
    """An id for one frame of one turn. It does not depend on the time, so a resent frame has the same."""
    match reply:
        case Delta():
            suffix = str(reply.seq)
        case ArtifactUpdate():
            suffix = f"piece-{reply.piece}"
        case NodeError():
            suffix = reply.category
        case _:
            suffix = ""
    identity = {
        "kind": _MSG_TYPES[type(reply)],
        "senderId": node_id,
        "discussionId": reply.envelope.discussion_id,
        "requestId": reply.envelope.request_id,
        "stateVersion": reply.envelope.state_version,
        "round": reply.envelope.round,
        "suffix": suffix,
    }
    return hashlib.sha256(compact_json(identity)).hexdigest()


def encode(reply: ReplyFrame, node_id: str, now_ms: int) -> bytes:
    """The reply as compact JSON, not yet cut into chunks."""
    head: dict[str, object] = {"msg_type": _MSG_TYPES[type(reply)]}
    if isinstance(reply, TurnReply):
        head |= msgspec.to_builtins(reply.envelope) | {"idempotencyKey": idempotency_key(reply, node_id)}
    if not isinstance(reply, RoleResponse):
        head |= {"protocolVersion": PROTOCOL_VERSION, "timestamp": now_ms}
    return compact_json({**head, **_body(reply)})


def _body(reply: ReplyFrame) -> Mapping[str, object]:
    match reply:
        case Delta():
            return {"assignmentId": reply.assignment_id, "content": reply.content, "seq": reply.seq}
        case Completed():
            return {"assignmentId": reply.assignment_id, "content": reply.content}
        case Decision():
            return reply.fields
        case ArtifactUpdate():
            return {
                "artifactType": reply.artifact_type,
                "title": reply.title,
                "operation": reply.operation,
                "content": reply.content,
                "baseVersion": reply.base_version,
                "isFinal": reply.is_final,
            }
        case NodeError():
            text = _ERROR_TEXTS[reply.category]
            answered = {"assignmentId": reply.assignment_id} if reply.assignment_id else {}
            return {"category": reply.category, "message": text.chinese + text.english, **answered}
        case Catalog():
            return {
                "requestId": reply.request_id,
                "defaultModel": reply.default_model,
                "providers": reply.providers,
            }
        case RoleResponse():
            outcome = {"error_code": reply.error_code} if reply.error_code else {"roles": reply.roles}
            return {"request_id": reply.request_id, **outcome}
