"""The one kind of thing that a conversation runs: a job, which carries out one message."""

from enum import Enum, auto
from typing import Protocol

from msgspec import Struct

from claw.core.inbound import AppRequest, Event, Message
from claw.core.outbound import Progress
from claw.texts import Phrase

Work = Message | AppRequest  # what the gate lets through to a conversation


class Placement(Enum):
    """Where a conversation puts a job when it arrives."""

    QUEUE = auto()  # behind the others
    FILES = auto()  # likewise, but under a limit of its own, so that a burst of photos fits
    STEER = auto()  # likewise, but meanwhile `try_early` may get it done
    AT_ONCE = auto()  # beside the current job
    STOP = auto()  # in place of all the others, which are cancelled


class Job(Protocol):
    """One message being carried out. A subclass defines `run`, and overrides the defaults that do not fit."""

    event: Event  # the recorded message that it ends
    placement: Placement = Placement.QUEUE
    changes_choices: bool = False  # it may change the project or the agent of the jobs behind it
    started_at: float | None = None  # when an agent began to work on it, in Trio time
    stop_notice: Phrase | None = None  # what `/stop` says if it cuts the job short after that

    @property
    def is_working(self) -> bool:
        """Whether, as the current job, it keeps the chat busy: it needs an agent, and has not ended."""
        return False

    @property
    def progress(self) -> Progress | None:
        """What its preview shows now."""
        return None

    def fix_choices(self) -> None:
        """Called once, as soon as no job ahead of it can change the chat's project or agent."""
        return

    def was_told_to_wait(self) -> None:
        """Called when the chat has been told that the job is queued."""
        return

    async def try_early(self) -> bool:
        """Try to get done while it is still queued. False if it has to stay there."""
        return False

    def begin(self, activity: "Activity") -> bool:
        """Do what needs no waiting, before the conversation reads its next message. True if that was all."""
        return False

    async def run(self) -> None:
        """Carry the message out and end it. If the job is cancelled, the stop ends the message instead."""

    def cancel(self) -> None:
        """Make `run` return soon. It may come before `run`, or after."""
        return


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
