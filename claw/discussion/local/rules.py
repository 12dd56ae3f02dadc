"""The rules of a roundtable, as a pure machine: replies go in, and what to do next comes out.

    checkpoint -> each seat in order -> the host's summary -> checkpoint
    checkpoint -> the host's minutes -> over

One turn runs at a time, and a reply to any other is ignored. A member who fails is asked once more, and
then skipped. The work is put in the same frames that ClawMessenger's coordinator would send.
"""

from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from claw.core.roundtable import (
    MAX_TOPIC,
    Checkpoint,
    Minutes,
    RoundBegan,
    RoundtableEvent,
    RoundtableFailed,
    SeatFailed,
    Speaking,
    Spoke,
)
from claw.core.turns import Failure
from claw.discussion.frames import (
    Ack,
    AssignedRole,
    Assignment,
    Contribution,
    Envelope,
    HostTurn,
    Phase,
    Role,
    Work,
)
from claw.discussion.local.record import (
    MAX_INTERJECTION_LENGTH,
    MAX_INTERJECTIONS,
    Interjection,
    Member,
    Position,
    Record,
    Summary,
    abridged,
    checkpoint_markdown,
    fallback_minutes,
)
from claw.discussion.replies import (
    ArtifactUpdate,
    Completed,
    Decision,
    Delta,
    NodeError,
    ReplyFrame,
    TurnReply,
    idempotency_key,
)
from claw.discussion.values import well_formed

EXCERPT_LENGTH = 300  # characters of a contribution that stand for it when the host gives no summary

_TASK = (
    "Give your view, in a few short paragraphs. Answer the earlier speakers by name, say where you disagree, "
    "and repeat nothing. The `userInterjections` come from the person whom the roundtable advises: "
    "address them."
)
_GOALS = {
    language: f"Reach a recommendation that the user can act on. Write in {name}."
    for language, name in (("en", "English"), ("zh", "Simplified Chinese"))
}

_Attempt = Literal[1, 2]


class MemberTurn(Struct, frozen=True):
    """A turn that the rules want run: whose it is, and its work."""

    member: Member
    work: Work
    attempt: _Attempt


Outcome = Checkpoint | Minutes | RoundtableFailed
# In a list of effects, a `MemberTurn` or an `Outcome` comes last, and means that the running turn is over.
Effect = RoundtableEvent | Ack | MemberTurn | Outcome


class Rules:
    """The state of one roundtable. Each step returns the effects for the coordinator to carry out."""

    def __init__(self, record: Record, roundtable_id: str) -> None:
        self.record = record  # a round enters it only at its checkpoint
        self._id = roundtable_id
        self._over = record.closed
        self._turn: MemberTurn | None = None  # the one that is running
        self._turns_begun = 0
        self._round = len(record.summaries)
        self._focus = ""
        self._step: int | Phase = 0  # the index of the current speaker, or what the host is doing
        self._contributions: list[Contribution] = []  # of this round
        self._draft = ""  # the text that the running turn has sent so far

    def begin_round(self, focus: str) -> list[Effect]:
        """With no `focus`, the round takes the one that the host last suggested."""
        if self._over or self._turn or self._round >= self.record.max_rounds:
            return [RoundtableFailed("no round can begin now")]
        suggested = self.record.summaries[-1].next_focus if self.record.summaries else ""
        self._round += 1
        self._focus = well_formed(focus.strip()[:MAX_TOPIC]) or suggested
        return [RoundBegan(self._round, self._focus), self._begin_turn(0)]

    def begin_minutes(self) -> list[Effect]:
        if self._over or self._turn or not self.record.summaries:
            return [RoundtableFailed("the roundtable is not at a checkpoint")]
        return [self._begin_turn("final_synthesis")]

    def interject(self, text: str) -> bool:
        """Add the user's message to the record. False if it does not fit, or the roundtable is over."""
        earlier = self.record.interjections
        if self._over or len(earlier) >= MAX_INTERJECTIONS or len(text) > MAX_INTERJECTION_LENGTH:
            return False
        added = Interjection(self._round, well_formed(text))
        self.record = replace(self.record, interjections=(*earlier, added))
        return True

    def stop(self) -> None:
        """End the roundtable. Its record can still be resumed from the last checkpoint."""
        self._over, self._turn = True, None

    def receive(self, reply: ReplyFrame) -> list[Effect]:
        """Take a reply to the running turn. One that does not fit that turn counts as its failure."""
        turn = self._turn
        if turn is None or not isinstance(reply, TurnReply) or reply.envelope != turn.work.envelope:
            return []
        speaker, is_seat = turn.member.speaker, isinstance(turn.work, Assignment)
        match reply:
            case Delta() if is_seat:
                self._draft += reply.content
                return [Speaking(self._round, speaker, self._draft)]
            case Completed() if is_seat:
                self._contributions.append(Contribution(speaker.name, reply.content, self._round))
                return [Spoke(self._round, speaker, reply.content), *self._advance()]
            case Decision(fields={"decision": "checkpoint"}) if self._step == "round_summary":
                return [self._end_round(msgspec.convert({**reply.fields, "round": self._round}, Summary))]
            case ArtifactUpdate() if self._step == "final_synthesis":
                self._draft += reply.content
                key = idempotency_key(reply, speaker.name)
                return [Ack(reply.envelope, key, key, "minutes", reply.base_version + 1)]
            case Decision(fields={"decision": "finish"}) if self._draft.strip() and not is_seat:
                return [self._close(self._draft)]
            case NodeError():
                timed_out = Failure.TIMED_OUT if reply.category == "timeout" else None
                return self._retry_or_skip(turn, reply.failure or timed_out, reply.detail)
        return self._retry_or_skip(turn, None, "")

    def _retry_or_skip(self, turn: MemberTurn, failure: Failure | None, detail: str) -> list[Effect]:
        member, skipped = turn.member, turn.attempt == 2
        event = SeatFailed(self._round, member.speaker, member.agent, failure, detail, skipped)
        return [event, *self._advance()] if skipped else [event, self._begin_turn(self._step, 2)]

    def _advance(self) -> list[Effect]:
        """Go on past a seat that has spoken, or past any member who is skipped."""
        match self._step:
            case "final_synthesis":
                return [self._close(fallback_minutes(self.record))]
            case int(index) if index + 1 < len(self.record.members):
                return [self._begin_turn(index + 1)]
            case int() if self._contributions:
                self._choose_host()
                return [self._begin_turn("round_summary")]
        # The round ends with no summary from the host: nobody spoke, or the host was skipped.
        if not self._contributions and not self.record.summaries:
            self.stop()
            return [RoundtableFailed("nobody could speak")]
        excerpts = tuple(Position(one.member_id, _excerpt(one.content)) for one in self._contributions)
        return [self._end_round(Summary(self._round, excerpts))]

    def _choose_host(self) -> None:
        """The first agent that spoke hosts, so that one which is signed out does not cost the summary too."""
        name = self._contributions[0].member_id
        first = next(member for member in self.record.members if member.speaker.name == name)
        host = replace(self.record.host, agent=first.agent, model=first.model)
        self.record = replace(self.record, host=host)

    def _end_round(self, summary: Summary) -> Checkpoint:
        kept = tuple(abridged(one, self._round) for one in self._all_contributions())
        self.record = replace(self.record, contributions=kept, summaries=(*self.record.summaries, summary))
        self._turn, self._contributions = None, []
        return Checkpoint(self._round, checkpoint_markdown(self.record), self._round < self.record.max_rounds)

    def _close(self, markdown: str) -> Minutes:
        self.stop()
        self.record = replace(self.record, closed=True)
        return Minutes(markdown)

    def _begin_turn(self, step: int | Phase, attempt: _Attempt = 1) -> MemberTurn:
        self._step, self._draft = step, ""
        self._turns_begun += 1
        envelope = Envelope(
            discussion_id=self._id,
            chatroom_id=self._id,
            request_id=f"turn-{self._turns_begun}",
            state_version=self._turns_begun,
            round=self._round,
            timestamp=1,
        )
        if isinstance(step, int):
            member = self.record.members[step]
            self._turn = MemberTurn(member, self._assignment(envelope, step, attempt), attempt)
        else:
            self._turn = MemberTurn(self.record.host, self._host_turn(envelope, step), attempt)
        return self._turn

    def _assignment(self, envelope: Envelope, index: int, attempt: _Attempt) -> Assignment:
        record, member = self.record, self.record.members[index]
        return Assignment(
            envelope,
            assignment_id=envelope.request_id,
            target_id=member.speaker.name,
            task=_TASK,
            topic=record.topic,
            goal=_GOALS[record.language],
            mode="roundtable",
            role=AssignedRole(member.speaker.role, member.instructions),
            speaking_order=index,
            round_focus=self._focus,
            prior_contributions=self._all_contributions(),
            round_summaries=record.summaries,
            user_interjections=record.interjections,
            attempt=attempt,
        )

    def _host_turn(self, envelope: Envelope, phase: Phase) -> HostTurn:
        record = self.record
        roles = [_role(member, is_host=False) for member in record.members]
        roles.append(_role(record.host, is_host=True))
        return HostTurn(
            envelope,
            topic=record.topic,
            goal=_GOALS[record.language],
            roles={role.member_id: role for role in roles},
            allowed_decisions=("checkpoint",) if phase == "round_summary" else ("finish",),
            remaining_rounds=record.max_rounds - envelope.round,
            event_summary="",
            current_artifact=None,
            prior_contributions=self._all_contributions(),
            mode="roundtable",
            phase=phase,
            round_summaries=record.summaries,
            user_interjections=record.interjections,
        )

    def _all_contributions(self) -> tuple[Contribution, ...]:
        return (*self.record.contributions, *self._contributions)


def _role(member: Member, *, is_host: bool) -> Role:
    name = member.speaker.name
    capability = "discussion_host" if is_host else "discussion_participant"
    return Role(name, name, name, member.speaker.role, member.instructions, (capability,), is_host=is_host)


def _excerpt(text: str) -> str:
    return text if len(text) <= EXCERPT_LENGTH else f"{text[:EXCERPT_LENGTH]}…"
