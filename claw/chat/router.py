"""The actor between the links and the conversations or discussions."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import trio
from msgspec import Struct
from msgspec.structs import asdict

from claw.chat.chat import Chat
from claw.chat.commands.registry import job_for
from claw.chat.commands.stop import StopForTopics, is_stale_stop, is_stop
from claw.chat.conversation import Conversation
from claw.chat.due_retries import RetryTimer
from claw.chat.gate import Gate, is_for_us, worth_holding
from claw.chat.job import Activity, Work
from claw.chat.joining import Companion
from claw.chat.roundtable.checkpoints import Checkpoints
from claw.chat.schedules.scheduler import Scheduler
from claw.chat.script_inbox import ScriptInbox
from claw.chat.services import Services
from claw.chat.turn.changes import post_summary
from claw.core.discussions import Discussions
from claw.core.inbound import Frame, Inbound, Message
from claw.core.keys import ChatKey
from claw.core.link import SendRefused
from claw.core.log import log
from claw.core.mailbox import Mailbox, MailboxClosed, Reply
from claw.core.outbound import Ending, Text
from claw.core.supervision import keep_running
from claw.store.database import RETRY_EVERY, StoreError
from claw.texts import Phrase, Say

MAILBOX_SIZE = 256  # past it a sender waits, briefly
CHOICE_WAIT = 10.0  # seconds; `/access` may first have to try the sandbox
FIRST_RETRY = 0.5  # seconds; a lock that another program holds for a moment is not worth a warning


class _Route(Struct, frozen=True):
    """A link hands on an event. The reply comes once it is on disk."""

    event: Inbound
    reply: Reply[None]


class _Retry(Struct, frozen=True):
    """Another try at an event that the store did not take. The reply says whether it did now."""

    event: Inbound
    reply: Reply[bool]


class _Expected(Struct, frozen=True):
    """A link is still reading a message from this sender."""

    chat: ChatKey
    sender: str


class _Warned(Struct, frozen=True):
    """A chat has been told that the store fails."""

    chat: ChatKey
    warning: Phrase


class _AccountAdded(Struct, frozen=True):
    """An account has joined after the start."""

    account: str


class _Idle(Struct, frozen=True):
    """A conversation has had nothing to do since its `received`-th message."""

    chat: ChatKey
    received: int


class _Crashed(Struct, frozen=True):
    """A bug has ended a conversation."""

    chat: ChatKey


class _WriteDropped(Struct, frozen=True):
    """A bug has failed a write that waited for the store, so one of the chat's messages may never end."""

    chat: ChatKey


_Message = _Route | _Retry | _Expected | _Warned | _AccountAdded | _Idle | _Crashed | _WriteDropped


@dataclass
class _Live:
    """A running conversation, and how many messages it was sent."""

    conversation: Conversation
    delivered: int = 0
    scope: trio.CancelScope = field(default_factory=trio.CancelScope)


class Router:
    """Passes every event through the gate, and starts and retires the conversations.

    It alone sees the store fail, because claw runs no task that it could not record: it then holds the event
    unacknowledged, so that later ones wait at the IM.
    """

    def __init__(self, services: Services, discussions: Discussions) -> None:
        self._services = services
        self._store = services.store
        self._discussions = discussions
        self._gate = Gate(services.store, lambda: services.settings, services.offers)
        self._retries = RetryTimer(services, self.route)
        self._scheduler = Scheduler(services, self.route)
        self._scripts = ScriptInbox(services, self.route)
        self._mailbox = Mailbox[_Message](MAILBOX_SIZE)
        self._live: dict[ChatKey, _Live] = {}  # the allowed chats that were active lately
        self._warned: set[tuple[ChatKey, Phrase]] = set()  # of the store's present failure
        self._store.pending_writes.on_dropped = self._report_dropped

    @property
    def conversations(self) -> int:
        return len(self._live)

    @property
    def queued(self) -> int:
        """Messages that wait, behind their chat's turn or for a slot. An idle claw reads no disk for this."""
        if self._live:
            with suppress(StoreError):
                return self._store.messages.count_queued()
        return 0

    @property
    def busy_accounts(self) -> set[str]:
        """Those with a chat in which something runs or waits."""
        return {key.account for key, live in self._live.items() if live.conversation.is_busy}

    async def route(self, event: Inbound) -> None:
        """Return once the event is on disk, however long the store fails. After shutdown, never return."""
        await self._wait_for_choices(event.chat)
        try:
            await self._mailbox.ask(partial(_Route, event))
        except MailboxClosed:
            await trio.sleep_forever()  # unacknowledged, so the IM brings it again at the next start
        # If the disk is behind, the store pauses its writers. Keeping the link waiting then slows new work.
        await self._store.retry(lambda: None)

    async def _wait_for_choices(self, topic: ChatKey) -> None:
        """A task in a new topic must not overtake the `/access read` that its chat got just before it."""
        if not topic.topic or topic in self._live or topic.whole not in self._live:
            return
        if self._services.chat(topic).abilities.topics_follow_chat:
            with trio.move_on_after(CHOICE_WAIT):
                await self._live[topic.whole].conversation.wait_for_choices()

    def allows(self, account: str, user: str) -> bool:
        """Whether a link should spend work on this user. Yes if the store cannot tell: the gate decides."""
        roster = self._services.roster_of(account)
        try:
            return roster.allows(user) or roster.is_approver(user)
        except StoreError:
            return True

    def listens(self, chat: ChatKey) -> bool:
        """Whether allowed users need no mention there. Yes if the store cannot tell: the gate decides."""
        try:
            return self._store.chats.listens(chat)
        except StoreError:
            return True

    def expect(self, chat: ChatKey, sender: str) -> None:
        """Let what this sender has just sent wait for a message that the link is still reading."""
        with suppress(MailboxClosed, trio.WouldBlock):  # then the two are separate tasks
            self._mailbox.send_nowait(_Expected(chat, sender))

    def catch_up(self, account: str) -> None:
        """End what a crash left open in an account that came after the start."""
        with suppress(MailboxClosed):
            self._mailbox.send_nowait(_AccountAdded(account))

    def resume_timers(self) -> None:
        """An account is served again, so what waited for it may be due."""
        self._store.due_retries.added.ring()
        self._store.triggered_runs.ended.ring()

    def _report_dropped(self, key: ChatKey) -> None:
        with suppress(MailboxClosed, trio.WouldBlock):  # then the next start reports the message
            self._mailbox.send_nowait(_WriteDropped(key))

    async def serve(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        """Route until cancelled. That stops every turn, and tells each chat what was cut short."""
        try:
            async with trio.open_nursery() as self._nursery:
                with self._mailbox:
                    for account in self._services.outboxes:  # any other account's chats hear when it is back
                        self._recover(account)
                    self._nursery.start_soon(keep_running, "retry timer", self._retries.serve)
                    self._nursery.start_soon(keep_running, "scheduler", self._scheduler.serve)
                    self._nursery.start_soon(keep_running, "script inbox", self._scripts.serve)
                    task_status.started()
                    async for message in self._mailbox:
                        self._handle(message)
        finally:
            while self._live:
                self._end_unfinished(next(reversed(self._live)), "stopped", Say.SHUT_DOWN)

    def _handle(self, message: _Message) -> None:
        try:
            self._act_on(message)
        except Exception as bug:
            if isinstance(message, _Route | _Retry):
                message.reply.fail(bug)  # its link logs it and reconnects
            else:
                log.exception("the router failed on a message")

    def _act_on(self, message: _Message) -> None:
        match message:
            case _Route(event, reply):
                if self._admit(event):
                    reply.send(None)
                else:
                    self._hold(event, reply)
            case _Retry(event, recorded):
                recorded.send(self._admit(event))
            case _Expected(key, sender) if key in self._live:
                with suppress(MailboxClosed, trio.WouldBlock):
                    self._live[key].conversation.expect_nowait(sender)
            case _Warned(key, warning):
                self._warned.add((key, warning))
            case _AccountAdded(account):
                self._recover(account)
            case _Idle(key, received):
                # A message that crossed the report keeps the conversation alive.
                if (
                    (live := self._live.get(key))
                    and live.delivered == received
                    and not live.scope.cancel_called
                ):
                    self._live.pop(key).conversation.retire()
            case _Crashed(key):
                self._end_unfinished(key, "failed", Say.CRASHED)
            case _WriteDropped(key) if key in self._live:
                self._live[key].scope.cancel()
            case _WriteDropped(key):
                self._end_unfinished(key, "failed", Say.CRASHED)

    def _admit(self, arrived: Inbound) -> bool:
        """Record an event and pass it on. False if the store failed."""
        try:
            if (event := self._gate.locate(arrived)) is None:
                return True
            chat = self._services.chat(event.chat)
            roster = self._services.roster(chat)
            self._store.pending_writes.make_way(_whole_account(chat.key.account))
            self._store.pending_writes.make_way(chat.key)
            work = self._gate.admit(chat, roster, event)
        except StoreError:
            return False
        if self._store.database.trouble is None:
            self._warned.clear()
        if isinstance(work, Frame):
            self._discussions.deliver_nowait(work, from_coordinator=roster.is_coordinator(work.ref.sender))
        elif work:
            if isinstance(event, Message):
                self._services.questions.names.note(event)
            self._deliver(chat, self._stop_topics(chat, work) or work)
        return True

    def _stop_topics(self, chat: Chat, work: Work) -> StopForTopics | None:
        """If it is a `/stop` in an idle chat, pass it on to the topics where its sender has work."""
        if chat.key.topic or not (chat.abilities.topics_follow_chat and isinstance(work, Message)):
            return None
        if work.pressed or not is_stop(work) or self._activity(chat.key).jobs:
            return None
        topics = [
            key
            for key, live in self._live.items()
            if key.whole == chat.key
            and any(each.ref.sender == work.ref.sender for each in live.conversation.events)
        ]
        stop = StopForTopics(**asdict(work))
        for topic in topics:
            if not self._admit(passed_on := stop.passed_on(topic)):
                self._deliver(self._services.chat(topic), passed_on)  # a stop is obeyed even unrecorded
        return stop if topics else None

    def _activity(self, key: ChatKey) -> Activity:
        return self._live[key].conversation.activity if key in self._live else Activity()

    def _hold(self, event: Inbound, reply: Reply[None]) -> None:
        """Keep the link waiting until the store takes the event. A `/stop` is obeyed meanwhile."""
        chat, warning = self._services.chat(event.chat), None
        roster = self._services.roster(chat)
        with suppress(StoreError):  # if even reading fails, hold it without a word
            located = self._gate.locate(event)
            if self._gate.is_companion(chat, roster, event):
                self.expect(chat.key, event.ref.sender)  # its task waits for the first retry
            elif located is None or not worth_holding(self._store, roster, located):
                reply.send(None)
                return
            if isinstance(event, Message) and is_for_us(roster, event) and not event.ref.is_triggered:
                warning = Say.CANNOT_RECORD
                if self._stops_now(event):
                    warning = Say.STOPPING_UNRECORDED
                    if chat.key in self._live:
                        self._deliver(chat, event)
        is_new = (chat.key, warning) not in self._warned
        self._nursery.start_soon(self._keep_retrying, event, reply, warning if is_new else None)

    def _stops_now(self, message: Message) -> bool:
        is_stale = is_stale_stop(message, self._activity(message.chat))
        return is_stop(message) and not is_stale and message.age <= self._services.settings.max_message_age

    async def _keep_retrying(self, event: Inbound, reply: Reply[None], warning: Phrase | None) -> None:
        with reply.while_wanted():
            async with trio.open_nursery() as nursery:
                try:
                    await trio.sleep(FIRST_RETRY)
                    while not await self._mailbox.ask(partial(_Retry, event)):
                        if warning:
                            nursery.start_soon(self._warn, self._services.chat(event.chat), warning)
                            warning = None
                        await trio.sleep(RETRY_EVERY)
                    reply.send(None)
                except Exception as error:
                    reply.fail(error)
                nursery.cancel_scope.cancel()  # a warning that is still unsent is no longer true

    async def _warn(self, chat: Chat, warning: Phrase) -> None:
        with suppress(SendRefused):
            await chat.send_unstored(chat.text(warning))
        await self._mailbox.notify(_Warned(chat.key, warning))

    def _deliver(self, chat: Chat, work: Work) -> None:
        def max_queued() -> int:
            return self._services.settings.max_queued_per_chat

        if (live := self._live.get(chat.key)) is None:
            conversation = Conversation(chat, partial(job_for, self._services, chat), max_queued)
            live = self._live[chat.key] = _Live(conversation)
            self._nursery.start_soon(self._run_conversation, chat.key, live)
        try:
            live.conversation.deliver_nowait(work)
            live.delivered += 1
        except trio.WouldBlock:
            event = work.message if isinstance(work, Companion) else work
            chat.refuse(event, chat.text(Say.QUEUE_FULL, limit=max_queued()))
        except MailboxClosed:
            pass  # it has just crashed, and the notice of that will cover this message

    async def _run_conversation(self, key: ChatKey, live: _Live) -> None:
        """A bug in a conversation ends that one alone."""
        try:
            with live.scope:
                await live.conversation.serve(lambda received: self._mailbox.notify(_Idle(key, received)))
        except* Exception:  # also when it comes in one group with a shutdown's `Cancelled`
            log.exception("conversation failed", chat=key.tag)
            live.scope.cancel()
        if live.scope.cancel_called:
            await self._mailbox.notify(_Crashed(key))

    def _recover(self, account: str) -> None:
        """Tell the chats of all that an earlier run of claw left open."""

        def write() -> None:
            self._services.questions.close_stale(account, self._services.chat)
            unfinished = [task for task in self._store.messages.unfinished() if task.chat.account == account]
            self._gate.resume(account)
            for key in dict.fromkeys(task.chat for task in unfinished):
                self._end_unfinished(key, "unknown", Say.RESTARTED)
            for chat in map(self._services.chat, self._services.background_watch.take_from_last_run(account)):
                chat.post(Text(chat.text(Say.COMMANDS_LOST)))
            if signing_in := self._services.sign_in.take_open(account):
                chat = self._services.chat(signing_in)
                chat.post_answer(Text(chat.text(Say.SIGN_IN_CUT_SHORT)))
            self._retries.recover(account)

        self._store.save(_whole_account(account), write, barrier=True)
        self._services.workspaces.recover(account, partial(post_summary, self._services))

    def _end_unfinished(self, key: ChatKey, ending: Ending, why: Phrase) -> None:
        """The chat's conversation, if it has one, has ended by now, and is forgotten."""
        chat, live = self._services.chat(key), self._live.pop(key, None)
        known = live.conversation.events if live else []

        def write() -> None:
            self._services.offers.end_unfinished(chat, ending, why, known)
            Checkpoints(chat, self._store, self._services.questions).recover()
            self._services.races.recover(chat)

        self._store.save(key, write, barrier=True)  # or the notice would cover the next message too


def _whole_account(account: str) -> ChatKey:
    """The key of the pending writes that concern every chat of an account."""
    return ChatKey(account, "private", "")
