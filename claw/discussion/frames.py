"""The frames that a node receives, and their parser.

In an optional field, None stands for an absent key. A `max_length` of text counts UTF-16 units.
"Roundtable" is here the protocol's name for a discussion in rounds, as against one that the host steers.
"""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from claw.discussion.values import (
    NONBLANK,
    Count,
    Id,
    Invalid,
    ModelRoute,
    Positive,
    normalized,
    read,
)

PROTOCOL_VERSION = 2
MAX_LIST_BYTES = 100_000  # of a frame's contributions, summaries or interjections, as JSON

Action = Literal["assign", "synthesize", "finish", "fail", "checkpoint"]
ArtifactType = Literal["markdown", "html"]
Phase = Literal["round_summary", "final_synthesis"]
Title = Annotated[str, Meta(min_length=1, max_length=500)]
Topic = Annotated[str, Meta(min_length=1, max_length=4000)]
Goal = Annotated[str, Meta(max_length=8000)]
Instructions = Annotated[str, Meta(max_length=16_000)]
Capabilities = Annotated[tuple[Id, ...], Meta(max_length=64)]
Items = Annotated[tuple[Any, ...], Meta(max_length=100)]


class CamelStruct(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, rename="camel"):
    """An object whose keys are in camel case on the wire."""


class Envelope(CamelStruct, frozen=True):
    """Says which discussion, request and round a frame belongs to. A reply echoes that of its work."""

    discussion_id: Id
    chatroom_id: Id
    request_id: Id
    state_version: Positive
    round: Count
    timestamp: Positive


class AssignedRole(CamelStruct, frozen=True):
    """The role in which an assignment is to be spoken."""

    role_name: Title
    role_instructions: Instructions


class Assignment(CamelStruct, frozen=True):
    """Work that asks a participant to speak. The fields from `mode` on belong to a roundtable."""

    envelope: Envelope
    assignment_id: Id
    target_id: Id
    task: Annotated[str, Meta(min_length=1, max_length=16_000)]
    topic: Topic
    goal: Goal
    mode: Literal["roundtable"] | None = None
    model: ModelRoute | None = None
    role: AssignedRole | None = None
    speaking_order: Count | None = None
    round_focus: Goal | None = None
    prior_contributions: Items | None = None
    round_summaries: Items | None = None
    user_interjections: Items | None = None
    attempt: Literal[1, 2] | None = None

    def is_for(self, node_id: str) -> bool:
        return self.target_id == node_id


class RelayedAssignment(Assignment, frozen=True):
    """An assignment from the paired service, whose `task` is the whole prompt. No frame parses to it."""


class Role(CamelStruct, frozen=True):
    """One member of the discussion, as a host turn describes it."""

    member_id: Id
    node_id: Id
    nickname: Annotated[str, Meta(max_length=500)]
    role_name: Annotated[str, Meta(max_length=500)]
    role_instructions: Instructions
    capabilities: Capabilities
    portrait_uri: Annotated[str, Meta(max_length=16_000)] | None = None
    is_host: bool | None = None
    model: ModelRoute | None = None
    speaking_order: Count | None = None


class Artifact(CamelStruct, frozen=True):
    """The document that the discussion has produced so far, without its content."""

    artifact_id: Id
    artifact_type: ArtifactType
    title: Title
    version: Positive


class Contribution(CamelStruct, frozen=True):
    """What one member said in one round."""

    member_id: Id
    content: Annotated[str, Meta(min_length=1, max_length=100_000)]
    round: Count


class HostTurn(CamelStruct, frozen=True):
    """Work that asks the host to decide the next step. The fields from `mode` on belong to a roundtable."""

    envelope: Envelope
    topic: Topic
    goal: Goal
    roles: Annotated[dict[str, Role], Meta(max_length=256)]
    allowed_decisions: Annotated[tuple[Action, ...], Meta(min_length=1, max_length=4)]
    remaining_rounds: Count
    event_summary: Annotated[str, Meta(max_length=100_000)]
    current_artifact: Artifact | None
    host_prompt: Annotated[str, Meta(max_length=32_000, pattern=NONBLANK)] | None = None
    config_version: Positive | None = None
    prior_contributions: Annotated[tuple[Contribution, ...], Meta(max_length=100)] | None = None
    mode: Literal["roundtable"] | None = None
    phase: Phase | None = None
    round_summaries: Items | None = None
    user_interjections: Items | None = None

    def host_role(self, node_id: str) -> Role | None:
        """The node's role, if it is the host."""
        return next((role for role in self.roles.values() if role.is_host and role.node_id == node_id), None)

    def is_for(self, node_id: str) -> bool:
        return self.host_role(node_id) is not None


class Cancel(CamelStruct, frozen=True):
    """Tells the node to stop work, even work that has yet to arrive."""

    envelope: Envelope
    reason: Annotated[str, Meta(max_length=2000)]

    def covers(self, work: Envelope) -> bool:
        """Whether this stops the work: that of earlier state versions, or of its own version and round.

        The caller has checked that both have the same sender.
        """
        own = self.envelope
        return (own.discussion_id, own.chatroom_id) == (work.discussion_id, work.chatroom_id) and (
            work.state_version < own.state_version
            or (work.state_version, work.round) == (own.state_version, own.round)
        )


class Ack(CamelStruct, frozen=True):
    """The coordinator's acknowledgement of one piece of a document."""

    envelope: Envelope
    update_id: Id
    idempotency_key: Id
    artifact_id: Id
    artifact_version: Positive


class CatalogRequest(CamelStruct, frozen=True):
    """Asks which models the node offers."""

    request_id: Id
    timestamp: Positive
    refresh: bool | None = None


class Candidate(Struct, frozen=True):
    """A node that could take one of the recommended roles."""

    node_id: Id
    display_name: Title
    runtime_type: Id
    capabilities: Capabilities
    models: Annotated[tuple[ModelRoute, ...], Meta(max_length=500)]
    default_model: ModelRoute | None
    status: Literal["online", "offline"]


class RoleRequest(Struct, frozen=True, omit_defaults=True):
    """Asks the node to recommend roles for a discussion that is being set up."""

    request_id: Id
    topic: Topic
    goal: Goal
    max_roles: Annotated[int, Meta(ge=1, le=8)]
    recommendation_prompt: Annotated[str, Meta(max_length=32_000)]
    config_version: Count
    candidates: Annotated[tuple[Candidate, ...], Meta(max_length=8)] | None = None


Work = Assignment | HostTurn
InboundFrame = Assignment | HostTurn | Cancel | Ack | CatalogRequest | RoleRequest

_MSG_TYPES: Mapping[type[InboundFrame], str] = {
    Assignment: "discussion_assignment",
    HostTurn: "discussion_host_turn",
    Cancel: "discussion_cancel",
    Ack: "discussion_artifact_ack",
    CatalogRequest: "discussion_model_catalog_request",
    RoleRequest: "discussion_role_recommendation_request",
}
_PROTOCOL_KEYS = frozenset(
    {key for shape in (Envelope, *_MSG_TYPES) for key in shape.__struct_encode_fields__} - {"envelope"}
    | {"msg_type", "protocolVersion", "content", "seq", "decision", "category", "message", "operation"}
    | {"artifactType", "title", "baseVersion", "isFinal", "defaultModel", "providers", "error_code"}
)


def parse_frame(fields: Mapping[str, object]) -> InboundFrame | None:
    """The frame, or None if it is invalid or of a type that a node does not take.

    A top-level key that no frame uses is ignored, as IM clients add their own. Other extra keys are invalid.
    """
    shape = next((shape for shape, name in _MSG_TYPES.items() if name == fields.get("msg_type")), None)
    if shape is None:
        return None
    known = {key: value for key, value in fields.items() if key in _PROTOCOL_KEYS}
    nested = {key: known[key] for key in shape.__struct_encode_fields__ if key in known}
    if "envelope" in shape.__struct_fields__:
        nested["envelope"] = {key: known.get(key) for key in Envelope.__struct_encode_fields__}
    try:
        frame = read(nested, shape)
        # Writing it back reveals a surplus key, a null in place of an absent key, or another version.
        return frame if as_fields(frame) == normalized(known) and _is_consistent(frame) else None
    except Invalid:
        return None


def is_cancel_or_ack(fields: Mapping[str, object]) -> bool:
    """Whether a frame claims to be one of these, without checking the rest of it."""
    return fields.get("msg_type") in (_MSG_TYPES[Cancel], _MSG_TYPES[Ack])


def as_fields(frame: InboundFrame) -> dict[str, Any]:
    """The frame's wire form, as a fresh JSON value."""
    body = msgspec.json.decode(msgspec.json.encode(frame))
    head: dict[str, Any] = {"msg_type": _MSG_TYPES[type(frame)]}
    if not isinstance(frame, RoleRequest):
        head["protocolVersion"] = PROTOCOL_VERSION
    if isinstance(frame, Assignment) and frame.mode:
        body["model"] = frame.model
    head.update(body.pop("envelope", {}))
    return {**head, **body}


def _is_consistent(frame: InboundFrame) -> bool:
    """Check the rules that involve several fields."""
    match frame:
        case Assignment():
            lists = (frame.prior_contributions, frame.round_summaries, frame.user_interjections)
            roundtable = (frame.mode, frame.role, frame.speaking_order, frame.round_focus, frame.attempt)
            return (
                _all_or_none(*roundtable, *lists)
                and _within_limit(*lists)
                and bool(frame.mode or not frame.model)
            )
        case HostTurn():
            return (
                _all_or_none(frame.mode, frame.phase, frame.round_summaries, frame.user_interjections)
                and _all_or_none(frame.host_prompt, frame.config_version)
                and _within_limit(frame.prior_contributions, frame.round_summaries, frame.user_interjections)
                and all(key == role.member_id for key, role in frame.roles.items())
                and _distinct(frame.allowed_decisions)
                and (frame.phase != "round_summary" or frame.allowed_decisions == ("checkpoint",))
                and (frame.phase != "final_synthesis" or set(frame.allowed_decisions) <= {"finish", "fail"})
            )
        case Ack():
            return frame.update_id == frame.idempotency_key
        case RoleRequest(candidates=tuple(candidates)):
            return (
                len(candidates) >= frame.max_roles
                and _distinct([one.node_id for one in candidates])
                and all(_distinct(one.capabilities) and _distinct(one.models) for one in candidates)
                and all(one.default_model in (None, *one.models) for one in candidates)
            )
    return True


def _all_or_none(*values: object) -> bool:
    return len({value is None for value in values}) == 1


def _distinct(values: Collection[str]) -> bool:
    return len(set(values)) == len(values)


def _within_limit(*lists: object) -> bool:
    return all(len(msgspec.json.encode(items)) <= MAX_LIST_BYTES for items in lists)
