"""What was seen from outside claw. Times are Unix seconds."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from claw.texts import Say
from tests.interruptions import interruptions
from tests.phrases import says

TAG = re.compile(r"job-(\w+)-(\w+)-(\d+)")  # link, person, number
_ANSWER = re.compile(rf"finished ({TAG.pattern})")
_FAILURES = (Say.AGENT_DIED, Say.CANNOT_START, Say.RATE_LIMITED)
_REMARKS = (Say.QUEUED, Say.WAITING_FOR_SLOT, Say.CANNOT_RECORD, Say.THREAD_GONE)
_IN_PREVIEWS = ("thinking", "⏳", "✓")


@dataclass
class Run:
    """The model was given a prompt."""

    began: float
    finished: float | None = None  # when it had written its whole answer
    refused: bool = False  # with a rate limit


@dataclass
class Prompt:
    """A message that a person sent."""

    tag: str
    sent: float
    taken: float = math.inf  # by the IM, which dated it between the two
    handle: object = None


@dataclass(frozen=True)
class Delivery:
    """A text of claw's that the IM took."""

    text: str
    at: float
    confirmed: bool = True  # False if the IM kept that to itself

    @property
    def answers(self):
        return found[1] if (found := _ANSWER.search(self.text)) else None

    @cached_property
    def cut_short(self):
        return interruptions(self.text)

    @property
    def ends(self):
        """How many messages this ends."""
        return len(self.cut_short) or int(bool(self.answers) or self._says_any(_FAILURES))

    @property
    def is_remark(self):
        """A queue notice, a preview or the like."""
        return self._says_any(_REMARKS) or any(sign in self.text for sign in _IN_PREVIEWS)

    def _says_any(self, phrases):
        return any(says(self.text, phrase) for phrase in phrases)


@dataclass
class Chat:
    """One person's private chat on one link."""

    link: str
    person: str
    prompts: list[Prompt] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)

    @property
    def unended(self):
        """Roughly: a repeated notice counts twice. Exact once the last prompt is answered."""
        noticed = 0
        for delivery in reversed(self.deliveries):
            if tag := delivery.answers:
                return len(self.prompts) - int(TAG.match(tag)[3]) - noticed
            noticed += delivery.ends
        return len(self.prompts) - noticed


@dataclass
class Fault:
    """It lasts until what it broke works again."""

    kind: str
    link: str  # empty if it is not one link's
    began: float
    ended: float = math.inf


@dataclass
class Ledger:
    """The record of a soak, which the audit judges."""

    chats: list[Chat] = field(default_factory=list)
    runs: dict[str, list[Run]] = field(default_factory=lambda: defaultdict(list))
    faults: list[Fault] = field(default_factory=list)
    leaks: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # crashes, protocol violations and waits in vain

    def had_fault(self, kinds, since, until, link=""):
        """Whether a fault of these kinds lasted into that time."""
        return any(
            fault.kind in kinds and fault.link in ("", link) and fault.began <= until and fault.ended >= since
            for fault in self.faults
        )

    def timeline(self):
        """Everything in order, to explain a finding."""
        events = [(fault.began, fault) for fault in self.faults]
        events += [(run.began, f"{tag} {run}") for tag, runs in self.runs.items() for run in runs]
        for chat in self.chats:
            events += [(prompt.sent, f"{prompt.tag} sent") for prompt in chat.prompts]
            events += [(each.at, f"{chat.link}-{chat.person} {each}") for each in chat.deliveries]
        return "\n".join(sorted(f"{at:.2f} {what}" for at, what in events))
