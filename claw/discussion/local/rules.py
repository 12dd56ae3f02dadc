"""The rules of a roundtable, as a pure machine: replies go in, and what to do next comes out.

    checkpoint -> each seat in order -> the host's summary -> checkpoint
    checkpoint -> the host's minutes -> over

One order is out at a time, and a reply to any other is ignored. Whoever fails is asked once more.
"""

import msgspec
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
from claw.discussion.frames import Ack, Assignment, Contribution, Envelope, Phase
from claw.discussion.local import orders, wording
from claw.discussion.local.orders import Attempt, Order
from claw.discussion.local.record import (
    MAX_INTERJECTION,
    MAX_INTERJECTIONS,
    Interjection,
    Position,
    Record,
    Summary,
    abridged,
)
from claw.discussion.replies import (
    ArtifactUpdate,
    Completed,
    Decision,
    Delta,
    NodeError,
    Reply,
    TurnReply,
    idempotency_key,
)
from claw.discussion.values import well_formed

EXCERPT = 300  # characters of a contribution that stand for it when the host gives no summary

Outcome = Checkpoint | Minutes | RoundtableFailed
Effect = (
    RoundtableEvent | Order | Ack | Outcome
)  # an `Order` or an `Outcome` comes last, and ends the turn before


class Rules:
    def __init__(self, record: Record, table_id: str) -> None:
        self.record = record  # a round enters it only at its checkpoint
        self._id = table_id
        self._over = record.closed
        self._order: Order | None = None
        self._orders = 0
        self._round = len(record.summaries)
        self._focus = ""
        self._step: int | Phase = 0  # the place of the seat that has the floor, or the host's task
        self._said: list[Contribution] = []  # in this round
        self._draft = ""  # what the present order has brought so far

    def begin_round(self, focus: str) -> list[Effect]:
        if self._over or self._order or self._round >= self.record.cap:
            return [RoundtableFailed("no round can begin now")]
        suggested = self.record.summaries[-1].next_focus if self.record.summaries else ""
        self._round += 1
        self._focus = well_formed(focus.strip()[:MAX_TOPIC]) or suggested
        return [RoundBegan(self._round, self._focus), self._ask(0)]

    def begin_minutes(self) -> list[Effect]:
        if self._over or self._order or not self.record.summaries:
            return [RoundtableFailed("the table is not at a checkpoint")]
        return [self._ask("final_synthesis")]

    def interject(self, text: str) -> bool:
        earlier = self.record.interjections
        if self._over or len(earlier) >= MAX_INTERJECTIONS or len(text) > MAX_INTERJECTION:
            return False
        added = Interjection(self._round, well_formed(text))
        self.record = replace(self.record, interjections=(*earlier, added))
        return True

    def stop(self) -> None:
        self._over, self._order = True, None

    def take(self, reply: Reply) -> list[Effect]:
        order = self._order
        if order is None or not isinstance(reply, TurnReply) or reply.envelope != order.work.envelope:
            return []
        speaker, is_seat = order.member.speaker, isinstance(order.work, Assignment)
        match reply:
            case Delta() if is_seat:
                self._draft += reply.content
                return [Speaking(self._round, speaker, self._draft)]
            case Completed() if is_seat:
                self._said.append(Contribution(speaker.name, reply.content, self._round))
                return [Spoke(self._round, speaker, reply.content), *self._move_on()]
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
                return self._stumble(order, reply.failure or timed_out, reply.detail)
        return self._stumble(order, None, "")

    def _ask(self, step: int | Phase, attempt: Attempt = 1) -> Order:
        self._step, self._draft = step, ""
        self._orders += 1
        envelope = Envelope(self._id, self._id, f"turn-{self._orders}", self._orders, self._round, 1)
        if isinstance(step, int):
            self._order = orders.assignment(self.record, envelope, step, self._said, self._focus, attempt)
        else:
            self._order = orders.host_turn(self.record, envelope, step, self._said, attempt)
        return self._order

    def _stumble(self, order: Order, failure: Failure | None, detail: str) -> list[Effect]:
        member, skipped = order.member, order.attempt == 2
        event = SeatFailed(self._round, member.speaker, member.agent, failure, detail, skipped)
        return [event, *self._move_on()] if skipped else [event, self._ask(self._step, 2)]

    def _move_on(self) -> list[Effect]:
        """Past a seat that has spoken, or past anyone who is skipped."""
        match self._step:
            case "final_synthesis":
                return [self._close(wording.minutes(self.record))]
            case int(place) if place + 1 < len(self.record.members):
                return [self._ask(place + 1)]
            case int() if self._said:
                self._choose_host()
                return [self._ask("round_summary")]
        if not self._said and not self.record.summaries:
            self.stop()
            return [RoundtableFailed("nobody could speak")]
        excerpts = tuple(Position(said.member_id, _excerpt(said.content)) for said in self._said)
        return [self._end_round(Summary(self._round, excerpts))]

    def _choose_host(self) -> None:
        """The first agent that spoke, so that one which is signed out does not cost the summary too."""
        first = next(one for one in self.record.members if one.speaker.name == self._said[0].member_id)
        host = replace(self.record.host, agent=first.agent, model=first.model)
        self.record = replace(self.record, host=host)

    def _end_round(self, summary: Summary) -> Checkpoint:
        said = tuple(abridged(one, self._round) for one in (*self.record.said, *self._said))
        self.record = replace(self.record, said=said, summaries=(*self.record.summaries, summary))
        self._order, self._said = None, []
        return Checkpoint(self._round, wording.checkpoint(self.record), self._round < self.record.cap)

    def _close(self, markdown: str) -> Minutes:
        self.stop()
        self.record = replace(self.record, closed=True)
        return Minutes(markdown)


def _excerpt(text: str) -> str:
    return text if len(text) <= EXCERPT else f"{text[:EXCERPT]}…"
