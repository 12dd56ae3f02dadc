"""The record of a soak, which the audit judges. Times are Unix seconds."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

from claw.texts import Say
from tests.links.rigs import STRANGER
from tests.phrases import says
from tests.soak import labels
from tests.soak.tap import Event

GROUP = "group"  # the name of each link's one group; a private chat is named after its person


@dataclass(eq=False)
class Message:
    """What a person sent: a prompt, an album with its caption, files without words, or a command."""

    tag: str
    task: str  # "stop", "more", "collect", "files only", or what the model is to do
    agent: str
    by: str
    sent: float
    addressed: bool = True
    files: dict[str, bytes] = field(default_factory=dict, repr=False)
    lines: int = 0  # that its answer has, before the last words
    id: str = ""  # the IM's own, as a `labels.plain_id`; an album has that of its first part
    handle: object = field(default=None, repr=False)  # for a redelivery

    @property
    def is_heeded(self):
        return self.addressed and self.by != STRANGER

    @property
    def is_stop(self):
        return self.task == "stop" and self.is_heeded

    @property
    def is_prompt(self):
        return self.task not in ("stop", "more", "collect", "files only")

    def has_id(self, plain_id):
        """claw may put the chat's id before the IM's."""
        return bool(self.id) and f"Q{plain_id}".endswith(f"Q{self.id}")

    def is_ended_by(self, delivery):
        return any(map(self.has_id, delivery.endings))


@dataclass(eq=False)
class Delivery:
    """A text or a file of claw's that the IM took."""

    text: str
    at: float
    file: bytes | None = field(default=None, repr=False)

    @cached_property
    def endings(self):
        return labels.endings_in(self.text)

    @cached_property
    def key(self):
        return labels.send_key(self.text if self.file is None else self.file)

    @cached_property
    def pieces(self):
        """Of what the model said."""
        return labels.PIECE.findall(self.text + (self.file or b"").decode(errors="replace"))

    @cached_property
    def pauses_a_flood(self):
        return self.says(Say.FLOOD_PAUSED)

    def says(self, *phrases):
        return any(says(self.text, phrase) for phrase in phrases)


@dataclass(eq=False)
class Chat:
    """A private chat or a group, on one link."""

    link: str
    name: str
    agents: tuple[str, ...] = ("codex",)  # those that its people ask
    messages: list[Message] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)

    def __str__(self):
        return f"{self.link} {self.name}"

    @property
    def unended(self):
        """How many of the latest messages still wait for their ending."""
        ended = {each for delivery in self.deliveries for each in delivery.endings}
        recent = (each for each in self.messages[-20:] if each.is_heeded and each.task != "more")
        return sum(not any(map(message.has_id, ended)) for message in recent)

    @property
    def pauses(self):
        """How often a stop has said that the rest of a text waits for `/more`."""
        return len({each.key for each in self.deliveries if each.pauses_a_flood})

    @property
    def is_asked_to_write(self):
        """Whether claw has used up its ration, and said so, since the latest message."""
        since = takewhile(lambda each: each.at > self.messages[-1].sent, reversed(self.deliveries))
        return any(each.says(Say.WRITE_FOR_MORE) for each in since)

    def has_ended(self, message):
        return any(map(message.is_ended_by, reversed(self.deliveries)))

    def before(self, message):
        return self.messages[: self.messages.index(message)]

    def after(self, message):
        return self.messages[self.messages.index(message) + 1 :]


@dataclass
class Run:
    """The model was given a prompt."""

    began: float
    active: float = 0  # the latest moment at which the agent is known to have had a call open for it
    refused: bool = False  # with a rate limit
    said: list[str] = field(default_factory=list, repr=False)  # the pieces that the chat is owed
    files: dict[str, str] = field(default_factory=dict)  # the SHA-256 of each, as the agent read it
    sent_file: bool | None = None  # whether claw took the file that the model asked it to send

    @property
    def has_answer(self):
        """Whether the model had its last words ready."""
        return any(map(labels.LAST_WORDS.fullmatch, self.said[-1:]))


@dataclass
class Command:
    """A process that a task started, as the process table showed it."""

    seen: float  # it was alive at this moment, or later
    gone: float = math.inf  # it had ended by this one


@dataclass
class Fault:
    """It lasts until what it broke works again."""

    kind: str
    target: str  # a link or an agent; empty if it hits claw as a whole
    began: float
    ended: float = math.inf
    victims: tuple[int, ...] = ()  # the killed process, and for an agent its ancestors below claw


@dataclass
class Ledger:
    """All but `events` is seen from outside claw. `runs` and `commands` are by tag, `events` by subject."""

    chats: list[Chat] = field(default_factory=list)
    runs: dict[str, list[Run]] = field(default_factory=lambda: defaultdict(list))
    commands: dict[str, Command] = field(default_factory=dict)
    events: dict[str, list[Event]] = field(default_factory=lambda: defaultdict(list))
    faults: list[Fault] = field(default_factory=list)
    shut_down: float = math.inf  # when claw was asked to exit
    leaks: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # crashes, protocol violations and waits in vain

    def had_fault(self, kinds, since, until, target=""):
        """Whether a fault of these kinds lasted into that time."""
        return any(
            fault.kind in kinds
            and fault.target in ("", target)
            and fault.began <= until
            and fault.ended >= since
            for fault in self.faults
        )

    def kill_of(self, pid):
        """The fault that killed this process, or None."""
        return next((fault for fault in self.faults if pid in fault.victims), None)

    def all_events(self, what, subject):
        return [event for event in self.events.get(subject, ()) if event.what == what]

    def first_event(self, what, subject):
        return next(iter(self.all_events(what, subject)), None)

    def hearings(self, message):
        """The events in which a link handed the message to claw."""
        return [
            event for each in self.events if message.has_id(each) for event in self.all_events("heard", each)
        ]

    def timeline(self):
        """Everything in order, to explain a finding."""
        rows = [(fault.began, fault) for fault in self.faults]
        rows += [(run.began, f"{tag} {run}") for tag, runs in self.runs.items() for run in runs]
        rows += [(command.seen, f"{tag} {command}") for tag, command in self.commands.items()]
        rows += [(event.at, event) for events in self.events.values() for event in events]
        for chat in self.chats:
            rows += [(message.sent, message) for message in chat.messages]
            rows += [(each.at, f"{chat} got {each.text[:400]!r} {each.key}") for each in chat.deliveries]
        return "\n".join(f"{at:.3f} {what}" for at, what in sorted(rows, key=lambda row: row[0]))
