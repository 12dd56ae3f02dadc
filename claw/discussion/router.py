"""The actor that checks each discussion frame from ClawMessenger, and passes it to its discussion.

It starts a `Discussion` for the first piece of work, and retires it when it is idle. Requests that belong
to no discussion, for the model catalog or for recommended roles, it answers in child tasks of its own.
"""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Literal

import trio
from msgspec import Struct

from claw.config.settings import Settings
from claw.core.inbound import Frame
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import SendRefused
from claw.core.log import log
from claw.core.mailbox import Mailbox, MailboxClosed
from claw.core.outbound import Ended, Outbound, Signal
from claw.core.pool import TurnPool
from claw.core.recent import Recent
from claw.discussion.actor import Discussion, Idle, Report, TurnEnded
from claw.discussion.frames import (
    Ack,
    Cancel,
    CatalogRequest,
    InboundFrame,
    RoleRequest,
    Work,
    is_cancel_or_ack,
    parse_frame,
)
from claw.discussion.models import catalog
from claw.discussion.relayed import read_relayed, to_result
from claw.discussion.replies import ReplyFrame, encode
from claw.discussion.roles import recommend_roles
from claw.discussion.seat import Seat, SeatFactory
from claw.discussion.seen import SeenRoleRequests, SeenWork
from claw.discussion.turn import SEND_TIMEOUT, Send
from claw.discussion.values import log_tag
from claw.discussion.wire import CHUNK_TYPE, Assembler, may_be_part_of_cancel, to_chunks

# Whatever would exceed one of these four bounds is dropped.
MAX_LIVE = 128  # discussions; each awaits one ACK at most, so this bounds those too
MAX_TURNS = 32  # running and waiting in one discussion; a coordinator sends one at a time
MAX_CATALOGS = 32  # catalogs that wait for the link
MAX_RESULTS = 64  # relayed turns' results that wait for the link, which keeps fewer turns open

MAX_THREADS = 1024  # of retired discussions; the one that was idle longest starts a new thread if it is back
CATALOG_TIMEOUT = 30.0  # seconds that a catalog waits for the link; the browser gave up long before

# The loop never waits for I/O, so it keeps up with the link. Should frames pile up all the same, a user's
# are dropped first, then the coordinator's work, and then chunks that could be part of a cancel. The rest
# is kept for whole cancels, ACKs and the child tasks' reports, which the other bounds hold to about 1,500.
MAX_BACKLOG_FOR_USERS = 256
MAX_BACKLOG_FOR_WORK = 1024
MAX_BACKLOG_FOR_CANCEL_CHUNKS = 4096  # the room added is for as many short messages as an `Assembler` takes
MAILBOX_SIZE = 8192

_Key = tuple[str, str]  # a sender, and its id for a discussion
_Dropped = Literal[
    "invalid", "untrusted", "not_ours", "busy", "repeated", "repeated_or_cancelled", "wrong_room"
]


class _Arrived(Struct, frozen=True):
    """A frame from the link, as yet unchecked."""

    frame: Frame
    from_coordinator: bool


class _Reported(Struct, frozen=True):
    """A report from a discussion's actor."""

    key: _Key
    report: Report


class _Crashed(Struct, frozen=True):
    """A bug has ended a discussion's actor."""

    key: _Key


class _RolesAnswered(Struct, frozen=True):
    """The task for a role request has ended."""

    sender: str
    request_id: str


class _RelayedTurnEnded(Struct, frozen=True):
    """A relayed turn has its result, which is yet to be sent."""

    chat: ChatKey
    result: Ended


class _SendDone(Struct, frozen=True):
    """A catalog or a result no longer waits for the link."""

    kind: Literal["catalog", "result"]


_Message = _Arrived | _Reported | _Crashed | _RolesAnswered | _RelayedTurnEnded | _SendDone


class _LiveDiscussion(Struct):
    """A discussion that has an actor now, with the work that it has not yet reported as ended."""

    actor: Discussion
    open_work: list[Work] = []


class DiscussionRouter:
    """The router's actor, and the handle by which frames reach it.

    `node_id` is read anew for each frame, since a node gets its id only when it registers.
    `send` may wait for as long as the link is down, and may raise `SendRefused`.
    """

    def __init__(
        self,
        settings: Settings,
        pool: TurnPool,
        node_id: Callable[[], str],
        send: Callable[[ChatKey, Outbound], Awaitable[None]],
    ) -> None:
        self._mailbox = Mailbox[_Message](MAILBOX_SIZE)
        self._node_id = node_id
        self._send = send
        self._seats = SeatFactory(settings, pool)
        self._assembler = Assembler()
        self._seen_work = SeenWork()
        self._seen_role_requests = SeenRoleRequests()
        self._live: dict[_Key, _LiveDiscussion] = {}
        self._retired_threads = Recent[_Key, str](MAX_THREADS)
        self._unsent = {"catalog": 0, "result": 0}

    def reconfigure(self, settings: Settings) -> None:
        self._seats.settings = settings

    @property
    def live(self) -> int:
        """How many discussions have an actor now."""
        return len(self._live)

    def deliver_nowait(self, frame: Frame, *, from_coordinator: bool) -> None:
        """Never waits or raises. A frame waits for `serve` to start, and is dropped once that has ended."""
        if len(self._mailbox) >= _max_backlog(frame, from_coordinator):
            _log_dropped(frame, "busy")
            return
        with suppress(MailboxClosed):
            self._mailbox.send_nowait(_Arrived(frame, from_coordinator))

    async def serve(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        """Run once, until cancelled. That stops every turn and sends nothing: the coordinator retries."""
        try:
            async with trio.open_nursery() as self._nursery:
                with self._mailbox:
                    task_status.started()
                    async for message in self._mailbox:
                        await self._handle_safely(message)
        finally:
            for key in list(self._live):
                self._remove(key)
            await self._seats.aclose()

    async def _handle_safely(self, message: _Message) -> None:
        """A bug costs this one message."""
        try:
            await self._handle(message)
        except Exception:
            if isinstance(message, _Arrived):
                log.exception(
                    "discussion frame failed", chat=message.frame.chat.tag, msg=message.frame.ref.id
                )
            else:
                log.exception("discussion failed")

    async def _handle(self, message: _Message) -> None:
        match message:
            case _Arrived(frame, from_coordinator):
                take = self._take_relayed if frame.relayed_by else self._take_frame
                if why := await take(frame, from_coordinator):
                    _log_dropped(frame, why)
            case _Reported(key, TurnEnded(work)):
                self._live[key].open_work.remove(work)
                self._seen_work.finish(key[0], work, trio.current_time())
            case _Reported(key, Idle() as idle) if self._live[key].actor.retire(idle):
                self._remove(key)
            case _Crashed(key):
                self._remove(key)
            case _RolesAnswered(sender, request_id):
                self._seen_role_requests.finish(sender, request_id, trio.current_time())
            case _RelayedTurnEnded(chat, result):
                self._start_sending_result(chat, result)
            case _SendDone(kind):
                self._unsent[kind] -= 1

    # Each `_take` method acts on a frame, or returns why it is dropped.

    async def _take_frame(self, event: Frame, from_coordinator: bool) -> _Dropped | None:
        fields, chat, sender = event.fields, event.chat, event.ref.sender
        if fields.get("msg_type") == CHUNK_TYPE:
            reserved = from_coordinator and chat.kind == "private"
            if (whole := self._assembler.add(sender, fields, trio.current_time(), reserved=reserved)) is None:
                return None
            fields = whole
        if (frame := parse_frame(fields)) is None:
            return "invalid"
        if not _is_trusted(frame, chat, from_coordinator):
            return "untrusted"
        match frame:
            case CatalogRequest():
                return self._take_catalog_request(chat, frame)
            case RoleRequest():
                return self._take_role_request(sender, frame, partial(self._send_reply, chat))
            case Cancel():
                return await self._take_cancel(sender, frame)
            case Ack():
                if live := self._live.get((sender, frame.envelope.discussion_id)):
                    await live.actor.acknowledge(frame)
                return None
        return await self._take_work(sender, frame, partial(self._send_reply, chat))

    async def _take_relayed(self, event: Frame, from_coordinator: bool) -> _Dropped | None:
        """The paired service waits for the result of each request, so it hears of those that are dropped."""
        sender = event.ref.sender
        if not from_coordinator:
            return "untrusted"
        if event.fields.get("action") == "reset_session":
            self._retired_threads.pop((sender, event.chat.peer), None)
            if live := self._live.get((sender, event.chat.peer)):
                await live.actor.reset_thread()
            return None
        send = partial(self._send_relayed_reply, event.chat, event.ref)
        why: _Dropped | None = "invalid"
        try:
            if isinstance(request := read_relayed(event, self._node_id()), RoleRequest):
                why = self._take_role_request(sender, request, send)
            elif request:
                why = await self._take_work(sender, request, send)
        except Exception:
            log.exception("discussion frame failed", chat=event.chat.tag, msg=event.ref.id)
        if why:
            self._start_sending_result(event.chat, Ended(event.ref, "refused"))
        return why

    async def _take_cancel(self, sender: str, cancel: Cancel) -> _Dropped | None:
        if not self._seen_work.cancel(sender, cancel, trio.current_time()):
            return "wrong_room"
        self._assembler.discard(sender, cancel.envelope.discussion_id)
        if live := self._live.get((sender, cancel.envelope.discussion_id)):
            await live.actor.cancel(cancel)
        return None

    async def _take_work(self, sender: str, work: Work, send: Send) -> _Dropped | None:
        key, node_id = (sender, work.envelope.discussion_id), self._node_id()
        if not work.is_for(node_id):
            return "not_ours"
        live = self._live.get(key)
        if len(live.open_work) >= MAX_TURNS if live else len(self._live) >= MAX_LIVE:
            return "busy"
        # Making a seat can fail, so it comes first: admitted work that never ended would be held for good.
        seat = self._seats.make(node_id)
        if not self._seen_work.admit(sender, work, trio.current_time()):
            return "repeated_or_cancelled"
        live = live or self._open(key)
        live.open_work.append(work)
        await live.actor.submit(work, seat, send)
        return None

    def _take_catalog_request(self, chat: ChatKey, request: CatalogRequest) -> _Dropped | None:
        if self._unsent["catalog"] >= MAX_CATALOGS:
            return "busy"
        self._unsent["catalog"] += 1
        self._start(partial(self._answer_catalog, chat, request), when_done=_SendDone("catalog"))
        return None

    def _take_role_request(self, sender: str, request: RoleRequest, send: Send) -> _Dropped | None:
        seat = self._seats.make(self._node_id())
        if why := self._seen_role_requests.admit(sender, request.request_id, trio.current_time()):
            return why
        done = _RolesAnswered(sender, request.request_id)
        self._start(partial(_answer_roles, request, seat, send), when_done=done)
        return None

    def _start_sending_result(self, chat: ChatKey, result: Ended) -> None:
        """The send has no timeout, because the link pings the coordinator for the turn until it sees this."""
        if self._unsent["result"] < MAX_RESULTS:
            self._unsent["result"] += 1
            self._start(partial(self._send, chat, result), when_done=_SendDone("result"))

    def _open(self, key: _Key) -> _LiveDiscussion:
        thread = self._retired_threads.pop(key, None)
        discussion = Discussion(thread, lambda report: self._mailbox.notify(_Reported(key, report)))
        self._live[key] = _LiveDiscussion(discussion)
        self._nursery.start_soon(self._supervise, key, discussion)
        log.info("discussion opened", chat=log_tag(key[1]), thread=thread)
        return self._live[key]

    def _remove(self, key: _Key) -> None:
        """Forget a discussion whose actor has ended, except for its agent thread, in case it comes back."""
        ended = self._live.pop(key)
        for work in ended.open_work:
            self._seen_work.finish(key[0], work, trio.current_time())
        if thread := ended.actor.thread:
            self._retired_threads[key] = thread
        log.info("discussion retired", chat=log_tag(key[1]), thread=thread)

    def _start(self, job: Callable[[], Awaitable[None]], when_done: _Message) -> None:
        """Run a job that ends with a send, in a child task. However it ends, the loop gets `when_done`."""

        async def run() -> None:
            try:
                with suppress(SendRefused):
                    await job()
            except Exception:
                log.exception("discussion failed")
            await self._mailbox.notify(when_done)

        self._nursery.start_soon(run)

    # The methods below run in child tasks, so they touch none of the router's state.

    async def _supervise(self, key: _Key, discussion: Discussion) -> None:
        try:
            await discussion.serve()
        except Exception:  # a bug ends this discussion alone
            log.exception("discussion failed")
            await self._mailbox.notify(_Crashed(key))

    async def _answer_catalog(self, chat: ChatKey, request: CatalogRequest) -> None:
        with trio.move_on_after(CATALOG_TIMEOUT):
            settings = self._seats.settings
            await self._send_reply(chat, catalog(request, settings.models, settings.model))

    async def _send_reply(self, chat: ChatKey, reply: ReplyFrame) -> None:
        for body in to_chunks(encode(reply, self._node_id(), time.time_ns() // 1_000_000)):
            await trio.lowlevel.checkpoint_if_cancelled()
            await self._send(chat, Signal(body))

    async def _send_relayed_reply(self, chat: ChatKey, request: MessageRef, reply: ReplyFrame) -> None:
        """The loop sends the result in another task, so that an outage does not hold up the next turn."""
        if result := to_result(request, reply):
            await self._mailbox.notify(_RelayedTurnEnded(chat, result))


async def _answer_roles(request: RoleRequest, seat: Seat, send: Send) -> None:
    response = await recommend_roles(request, seat)
    with trio.move_on_after(SEND_TIMEOUT):
        await send(response)


def _max_backlog(frame: Frame, from_coordinator: bool) -> int:
    """How many waiting messages make the router drop this frame unread."""
    if not from_coordinator:
        return MAX_BACKLOG_FOR_USERS
    # The link bounds the relayed requests, and each of those must get a result.
    if frame.relayed_by or is_cancel_or_ack(frame.fields):
        return MAILBOX_SIZE
    return MAX_BACKLOG_FOR_CANCEL_CHUNKS if may_be_part_of_cancel(frame.fields) else MAX_BACKLOG_FOR_WORK


def _is_trusted(frame: InboundFrame, chat: ChatKey, from_coordinator: bool) -> bool:
    """Any allowed user may ask for the catalog. The rest must come from the coordinator.

    A discussion's frame that is posted in a room must also name that room.
    """
    if isinstance(frame, CatalogRequest):
        return True
    if isinstance(frame, RoleRequest) or chat.kind == "private":
        return from_coordinator
    return from_coordinator and chat.peer == frame.envelope.chatroom_id


def _log_dropped(frame: Frame, why: _Dropped) -> None:
    log.info("discussion frame dropped", chat=frame.chat.tag, msg=frame.ref.id, outcome=why)
