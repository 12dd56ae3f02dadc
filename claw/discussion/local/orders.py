"""The work that the coordinator hands out, in the frames that a server would send."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from claw.discussion.frames import (
    AssignedRole,
    Assignment,
    Contribution,
    Envelope,
    HostTurn,
    Phase,
    Role,
    Work,
)
from claw.discussion.local.record import Member, Record

Attempt = Literal[1, 2]

_TASK = (
    "Give your view, in a few short paragraphs. Answer the earlier speakers by name, say where you disagree, "
    "and repeat nothing. The `userInterjections` come from the person whom the table advises: address them."
)
_GOAL = "Reach a recommendation that the user can act on. Write in {}."
_LANGUAGES = {"en": "English", "zh": "Simplified Chinese"}


class Order(Struct, frozen=True):
    member: Member
    work: Work
    attempt: Attempt


def assignment(
    record: Record, envelope: Envelope, place: int, said: Sequence[Contribution], focus: str, attempt: Attempt
) -> Order:
    """`said` is what this round has brought so far."""
    member = record.members[place]
    work = Assignment(
        envelope,
        assignment_id=envelope.request_id,
        target_id=member.speaker.name,
        task=_TASK,
        topic=record.topic,
        goal=_GOAL.format(_LANGUAGES[record.language]),
        mode="roundtable",
        role=AssignedRole(member.speaker.role, member.instructions),
        speaking_order=place,
        round_focus=focus,
        prior_contributions=(*record.said, *said),
        round_summaries=record.summaries,
        user_interjections=record.interjections,
        attempt=attempt,
    )
    return Order(member, work, attempt)


def host_turn(
    record: Record, envelope: Envelope, phase: Phase, said: Sequence[Contribution], attempt: Attempt
) -> Order:
    seats = [*(_role(member, is_host=False) for member in record.members), _role(record.host, is_host=True)]
    work = HostTurn(
        envelope,
        topic=record.topic,
        goal=_GOAL.format(_LANGUAGES[record.language]),
        roles={role.member_id: role for role in seats},
        allowed_decisions=("checkpoint",) if phase == "round_summary" else ("finish",),
        remaining_rounds=record.cap - envelope.round,
        event_summary="",
        current_artifact=None,
        prior_contributions=(*record.said, *said),
        mode="roundtable",
        phase=phase,
        round_summaries=record.summaries,
        user_interjections=record.interjections,
    )
    return Order(record.host, work, attempt)


def _role(member: Member, *, is_host: bool) -> Role:
    name = member.speaker.name
    capability = "discussion_host" if is_host else "discussion_participant"
    return Role(name, name, name, member.speaker.role, member.instructions, (capability,), is_host=is_host)
