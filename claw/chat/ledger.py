"""The life of an approval, with no I/O and no clock: it opens, and settles once."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from claw.core.keys import ChatKey
from claw.core.turns import Consent

PATIENCE = 300.0  # seconds of silence that deny
MIX_UP = 3.0  # seconds after a question settles, in which a bare /allow may still have meant that one
MAX_OPEN = 256  # in all chats; a further request is denied

Outcome = Consent | Literal["lapsed", "withdrawn"]
Objection = Literal["not_owner", "not_open", "unclear"]


@dataclass(eq=False)
class Approval:
    id: str
    chat: ChatKey  # where it is shown
    asked_at: float  # by the monotonic clock
    asked_at_unix: float
    on_settled: Callable[[], None]
    outcome: Outcome | None = None
    answer_id: str = ""  # of the message that settled it

    @property
    def deadline(self) -> float:
        return self.asked_at + PATIENCE

    @property
    def consent(self) -> Consent:
        return self.outcome if self.outcome == "once" or self.outcome == "thread" else "deny"


class Vote(NamedTuple):
    """An `/allow` or `/deny`."""

    message_id: str
    chat: ChatKey
    by_owner: bool
    consent: Consent
    question: str  # empty if none was named
    typed_at: float  # by the monotonic clock
    typed_at_unix: float  # by the IM's


class Ledger:
    def __init__(self) -> None:
        self._open: dict[str, Approval] = {}
        self._settled: deque[tuple[float, Approval]] = deque(maxlen=MAX_OPEN)

    def open(self, approval: Approval) -> bool:
        """False if there is no room."""
        if len(self._open) >= MAX_OPEN or approval.id in self._open:
            return False
        self._open[approval.id] = approval
        return True

    def settle(self, approval: Approval, outcome: Outcome, now: float) -> Outcome:
        """The first outcome stands, and is returned."""
        if approval.outcome is None:
            del self._open[approval.id]
            approval.outcome = outcome
            self._settled.append((now, approval))
            approval.on_settled()
            return outcome
        return approval.outcome

    def answer(self, vote: Vote, now: float) -> Approval | Objection:
        """Offered again, as after a failed write, a vote that counted gives the same approval."""
        if not vote.by_owner:
            return "not_owner"
        for _, done in self._settled:
            if (done.chat.account, done.answer_id) == (vote.chat.account, vote.message_id):
                return done
        meant = [each for each in self._open.values() if now < each.deadline and _may_mean(vote, each)]
        if not meant:
            return "not_open"
        approval, *others = meant
        if others or not (vote.question or vote.consent == "deny" or self._surely_means(vote, approval)):
            return "unclear"
        approval.answer_id = vote.message_id
        self.settle(approval, vote.consent, now)
        return approval

    def _surely_means(self, vote: Vote, approval: Approval) -> bool:
        """Both clocks must agree that it came later: one misses time spent held, and the other can be off."""
        if vote.typed_at < approval.asked_at or vote.typed_at_unix < approval.asked_at_unix:
            return False
        return not any(done.chat == vote.chat and vote.typed_at < at + MIX_UP for at, done in self._settled)


def _may_mean(vote: Vote, approval: Approval) -> bool:
    if vote.question:
        return vote.question == approval.id and vote.chat.account == approval.chat.account
    return vote.chat == approval.chat
