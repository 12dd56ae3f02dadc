"""The actor for one chat: its queue, and the one job that it runs at a time."""

from collections import deque
from collections.abc import Awaitable, Callable
from itertools import islice

import trio
from msgspec import Struct

from claw.chat.chat import Chat
from claw.chat.job import Activity, Job, Lane, Placement, Revision, Work
from claw.core.inbound import Event, Message
from claw.core.mailbox import Mailbox
from claw.core.outbound import Progress
from claw.texts import Say

MAILBOX_SIZE = 64  # the loop never waits, so it holds only what arrives within a few scheduler ticks
PLACES_SHOWN = 20  # those further back keep their old number until they get this near
RETIRE_AFTER = 60.0  # all that a chat must remember is in the store, so coming back is cheap

# Past these a message is refused. The limit of the ordinary queue is a setting.
MAX_AT_ONCE = 16  # commands that wait for I/O beside the current job
MAX_IN_LANE = 8  # such as steers that the agent has yet to take or decline
MAX_FILE_MESSAGES = 64  # queued messages that bring only files or forwards

MakeJob = Callable[[Work, Activity], Job]
ReportIdle = Callable[[int], Awaitable[None]]


class _Arrived(Struct, frozen=True):
    """A message has passed the gate."""

    work: Work


class _Expected(Struct, frozen=True):
    """The link is still reading a message from this sender."""

    sender: str


class _TriedEarly(Struct, frozen=True):
    """A queued job's `try_early` has returned."""

    job: Job
    done: bool


class _JobEnded(Struct, frozen=True):
    """The current job has returned."""


_Message = _Arrived | _Expected | _TriedEarly | _JobEnded


class Conversation:
    """Runs one chat's jobs in order. Each is a child task, so `/stop` and `/status` are read meanwhile."""

    def __init__(self, chat: Chat, make_job: MakeJob, max_queued: Callable[[], int]) -> None:
        self._chat = chat
        self._make_job = make_job
        self._max_queued = max_queued
        self._mailbox = Mailbox[_Message](MAILBOX_SIZE)
        self._received = 0
        self._handled = trio.lowlevel.ParkingLot()  # woken after each message
        self._current: Job | None = None
        self._waiting: deque[Job] = deque()
        self._trying: list[Job] = []  # waiting jobs whose `try_early` runs or is yet to, in order
        self._unfixed: deque[Job] = deque()  # the last jobs in line, from the first that changes the choices

    @property
    def activity(self) -> Activity:
        return Activity(self._current, tuple(self._waiting))

    @property
    def is_busy(self) -> bool:
        return bool(self._current or self._waiting or len(self._mailbox))

    @property
    def events(self) -> list[Event]:
        """The messages of its jobs. Once it has ended, these are the ones that it left open."""
        return [job.event for job in self.activity.jobs]

    def deliver_nowait(self, work: Work) -> None:
        """Raises `trio.WouldBlock` or `MailboxClosed`."""
        self._mailbox.send_nowait(_Arrived(work))

    def expect_nowait(self, sender: str) -> None:
        """Raises `trio.WouldBlock` or `MailboxClosed`."""
        self._mailbox.send_nowait(_Expected(sender))

    async def wait_for_choices(self) -> None:
        """Wait while a change of its project, agent or access level may be under way."""
        while len(self._mailbox) or (self._current and self._current.changes_choices):
            await self._handled.park()

    def retire(self) -> None:
        self._mailbox.close()

    async def serve(self, report_idle: ReportIdle) -> None:
        """Run until retired. When idle, report how many messages have come, and let the router judge."""
        async with trio.open_nursery() as self._nursery:
            with self._mailbox:
                while True:
                    with trio.move_on_after(RETIRE_AFTER) as quiet:
                        async for message in self._mailbox:
                            self._handle(message)
                            quiet.relative_deadline = RETIRE_AFTER
                        return
                    if not self._current and not self._waiting and not self._nursery.child_tasks:
                        await report_idle(self._received)

    def _handle(self, message: _Message) -> None:
        match message:
            case _Arrived(work):
                self._received += 1
                self._place(self._make_job(work, self.activity))
            case _Expected(sender):
                for job in self.activity.revisable[-1:]:
                    if job.event.ref.sender == sender:
                        job.expect_companion()
            case _TriedEarly(job, done):
                self._after_trying(job, done)
            case _JobEnded():
                self._finish_current()
        self._start_next()
        self._handled.unpark_all()

    def _place(self, job: Job) -> None:
        if job.revision:
            self._revise(job.revision)
        match job.placement:
            case Placement.QUEUE | Placement.FILES:
                if self._accept(job, ahead=list(self._waiting)):
                    self._append(job)
            case Placement.STEER:
                self._try_early(job)
            case Placement.AT_ONCE:
                self._run_at_once(job)
            case Placement.STOP:
                self._replace_all(job)

    def _revise(self, revision: Revision) -> None:
        """Cancel a job. Whoever asked for that ends its message, unless the replacement does."""
        old, new = revision.target, revision.replacement
        old.cancel()
        place = 0  # the current job stays until it has unwound, so its replacement is first in line
        if old is not self._current:
            place = self._waiting.index(old)
            del self._waiting[place]
        if new and new.placement in (Placement.AT_ONCE, Placement.STOP):
            self._refix(old, None)
            self._place(new)
        elif new and new.placement is Placement.STEER:
            self._waiting.insert(place, new)
            self._refix(old, new)
            self._start_trying(new)
        elif new and self._accept(new, ahead=list(islice(self._waiting, place))):
            self._waiting.insert(place, new)
            self._refix(old, new)
        else:
            self._refix(old, None)
        self._show_places()

    def _refix(self, old: Job, new: Job | None) -> None:
        """After a revision, give each job the project and the agent that those now ahead of it leave."""
        if old.changes_choices or (new and new.changes_choices):
            current = self._current
            self._unfixed = deque([current] if current and current.changes_choices else [])
            for job in self._waiting:
                self._fix_or_defer(job)
        elif old in self._unfixed:
            self._unfixed = deque(filter(None, (new if job is old else job for job in self._unfixed)))
        elif new:
            new.fix_choices()

    def _accept(self, job: Job, ahead: list[Job]) -> bool:
        """Tell the chat that a job has to wait, or refuse it if the queue is full."""
        chat, others = self._chat, [other for other in ahead if other not in self._trying]
        queued = alike = sum(other.placement in (Placement.QUEUE, Placement.STEER) for other in others)
        limit = self._max_queued()
        if job.placement is Placement.FILES:
            alike, limit = sum(other.placement is Placement.FILES for other in others), MAX_FILE_MESSAGES
        if (self._current or ahead) and alike >= limit:
            self._refuse(job, limit)
            return False
        count = queued + bool(self._current and self._current.is_working)
        if count and chat.abilities.shows_place:
            chat.show(Progress(job.event.ref, queued + 1))
        elif count and isinstance(job.event, Message):
            may_add = job.can_steer and bool(self._current and self._current.takes_steering)
            chat.tell_queued(job.event, chat.text(Say.QUEUED, ahead=count), may_add=may_add)
        return True

    def _refuse(self, job: Job, limit: int) -> None:
        self._chat.refuse(job.event, self._chat.text(Say.QUEUE_FULL, limit=limit))

    def _append(self, job: Job) -> None:
        self._waiting.append(job)
        self._fix_or_defer(job)

    def _fix_or_defer(self, job: Job) -> None:
        """A job keeps the project and the agent that the jobs ahead of it leave, whatever comes later."""
        if self._unfixed or job.changes_choices:
            self._unfixed.append(job)
        else:
            job.fix_choices()

    def _try_early(self, job: Job) -> None:
        """The job takes its place in the queue first, so that nothing sent after it can pass it."""
        if len(self._trying_in(job.lane)) >= MAX_IN_LANE:
            self._refuse(job, MAX_IN_LANE)
            return
        self._append(job)
        self._start_trying(job)

    def _start_trying(self, job: Job) -> None:
        self._trying.append(job)
        if self._trying_in(job.lane) == [job]:
            self._nursery.start_soon(self._try, job)

    def _trying_in(self, lane: Lane) -> list[Job]:
        return [job for job in self._trying if job.lane is lane]

    async def _try(self, job: Job) -> None:
        await self._mailbox.notify(_TriedEarly(job, await job.try_early()))

    def _after_trying(self, job: Job, done: bool) -> None:
        if job not in self._trying:
            return  # a stop has discarded it
        self._trying.remove(job)
        if following := self._trying_in(job.lane):
            self._nursery.start_soon(self._try, following[0])
        if job not in self._waiting:
            return  # it was revised meanwhile
        ahead = self.activity.ahead_of(job)
        if job.successor:
            self._revise(Revision(job, self._make_job(job.successor, ahead)))
        elif done or not self._accept(job, ahead=list(ahead.waiting)):
            self._waiting.remove(job)

    def _run_at_once(self, job: Job) -> None:
        # A revision has been made by now, and its job ends the message that it cancelled.
        if len(self._nursery.child_tasks) > MAX_AT_ONCE and not job.revision:
            self._refuse(job, MAX_AT_ONCE)
        elif not job.begin(self.activity):
            self._nursery.start_soon(job.run)

    def _replace_all(self, stop: Job) -> None:
        """The stop is the next job, so it confirms only once the current one has unwound."""
        for job in self.activity.jobs:
            job.cancel()
        self._trying.clear()
        self._unfixed.clear()
        self._waiting = deque([stop])

    def _start_next(self) -> None:
        while self._current is None and self._waiting and self._waiting[0] not in self._trying:
            job = self._waiting.popleft()
            activity, self._current = self.activity, job
            if job.begin(activity):
                self._finish_current()
            else:
                self._nursery.start_soon(self._run, job)
                self._show_places()

    async def _run(self, job: Job) -> None:
        await job.run()
        # Report through the mailbox, so a waiting /stop is handled before the next job starts.
        await self._mailbox.notify(_JobEnded())

    def _finish_current(self) -> None:
        ended, self._current = self._current, None
        if self._unfixed and self._unfixed[0] is ended:
            self._unfixed.popleft()
            while self._unfixed and not self._unfixed[0].changes_choices:
                self._unfixed.popleft().fix_choices()

    def _show_places(self) -> None:
        if self._chat.abilities.shows_place:
            for place, job in enumerate(islice(self._waiting, PLACES_SHOWN), start=1):
                self._chat.show(Progress(job.event.ref, place))
