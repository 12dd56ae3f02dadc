"""The one kind of thing that a conversation runs: a job, which carries out one message."""

from enum import Enum, auto
from typing import Protocol

from msgspec import Struct

from claw.chat.joining import Companion
from claw.core.inbound import AppRequest, Deletion, Edit, Event, Message
from claw.core.outbound import Progress
from claw.texts import Phrase

Work = Message | Companion | Edit | Deletion | AppRequest  # what the gate lets through to a conversation


class Placement(Enum):
    """Where a conversation puts a job when it arrives."""

    QUEUE = auto()  # behind the others
    FILES = auto()  # likewise, but under a limit of its own, so that a burst of photos fits
    STEER = auto()  # likewise, but meanwhile `try_early` may get it done, or find what it stands for
    AT_ONCE = auto()  # beside the current job
    STOP = auto()  # in place of all the others, which are cancelled


class Lane(Enum):
    """The jobs of one lane `try_early` one at a time, to keep their order. No lane waits for another."""

    TASKS = auto()  # words for the running turn, and retries that are being read
    ANSWERS = auto()  # to an agent's question
    PLANS = auto()  # approvals and revisions, which must mean the plan that was there when they came
    LOOKUPS = auto()  # a `/word` that the agent has to be asked about


class Job(Protocol):
    """One message being carried out. A subclass overrides the defaults that do not fit."""

    event: Event  # the recorded message that it ends
    placement: Placement = Placement.QUEUE
    lane: Lane = Lane.TASKS
    changes_choices: bool = False  # it may change the project, agent or access level of the jobs behind it
    started_at: float | None = None  # when an agent began to work on it, in Trio time
    stop_notice: Phrase | None = None  # what `/stop` says if it cuts the job short after that
    refuses_steering: Phrase | None = None  # the reply to a `/steer` that should not become a task instead
    revision: "Revision | None" = None  # a change to the queue, which is made as soon as this job arrives
    successor: Message | None = None  # set by `try_early`: the message whose job takes this one's place

    @property
    def is_working(self) -> bool:
        """Whether, as the current job, it keeps the chat busy: it needs an agent, and has not ended."""
        return False

    @property
    def is_preparing(self) -> bool:
        """Whether, as the current job, it has done nothing yet that replacing it would leave behind."""
        return False

    @property
    def has_ended(self) -> bool:
        """Whether it has ended its message, which the conversation may not have heard yet."""
        return False

    @property
    def is_trying(self) -> bool:
        """Whether, although it is in the queue, an agent may have its words already."""
        return False

    @property
    def takes_steering(self) -> bool:
        """Whether, as the current job, it may take more words while it runs."""
        return False

    @property
    def can_steer(self) -> bool:
        """Whether it is only words, which a running job could take."""
        return False

    @property
    def progress(self) -> Progress | None:
        """What its preview shows now."""
        return None

    @property
    def waits_for(self) -> list[str]:
        """What a person has to answer before it can go on, in the chat's language."""
        return []

    def fix_choices(self) -> None:
        """Called as soon as no job ahead of it can change the chat's project, agent or access level."""
        return

    def expect_companion(self) -> None:
        """Called when the link is still reading another message from the same sender."""
        return

    async def try_early(self) -> bool:
        """Try to get done while it is still queued. False if it has to stay there."""
        return False

    def begin(self, activity: "Activity") -> bool:
        """Do what needs no waiting, before the conversation reads its next message. True if that was all."""
        return False

    async def run(self) -> None:
        """Carry the message out and end it. If the job is cancelled, the stop ends the message instead."""
        return  # for a job that `begin` or `try_early` always finishes

    def cancel(self) -> None:
        """Make `run` return soon. It may come before `run`, or after."""
        return

    def after_stop(self) -> None:
        """Called once the stop that cancelled it has been confirmed."""
        return


class Revision(Struct, frozen=True):
    """A change to a job that still waits: it is cancelled, and another may take its place."""

    target: Job
    replacement: Job | None = None


class Activity(Struct, frozen=True):
    """What a conversation is doing at one moment."""

    current: Job | None = None
    waiting: tuple[Job, ...] = ()

    @property
    def jobs(self) -> tuple[Job, ...]:
        """All of them, in the order in which they run."""
        return (self.current, *self.waiting) if self.current else self.waiting

    @property
    def working(self) -> Job | None:
        """The current job, if it keeps the chat busy."""
        return self.current if self.current and self.current.is_working else None

    @property
    def revisable(self) -> tuple[Job, ...]:
        """Those that can still be changed or cancelled one by one."""
        current = (self.current,) if self.current and self.current.is_preparing else ()
        queued = (job for job in self.waiting if job.placement is not Placement.STOP and not job.is_trying)
        return (*current, *(job for job in queued if not job.has_ended))

    def ahead_of(self, job: Job) -> "Activity":
        """What a job in that one's place would find before it."""
        if job is self.current:
            return Activity()
        return Activity(self.current, self.waiting[: self.waiting.index(job)])

    def without(self, job: Job) -> "Activity":
        others = tuple(other for other in self.waiting if other is not job)
        return Activity(None if job is self.current else self.current, others)
