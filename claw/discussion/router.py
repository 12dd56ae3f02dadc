"""The node's front desk: it checks each frame, and hands work to the discussion that it belongs to."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from math import inf

import trio

from claw.config.settings import Settings
from claw.core.inbound import Frame
from claw.core.keys import ChatKey
from claw.core.link import SendRefused
from claw.core.log import log
from claw.core.outbound import Ended, Outbound, Signal
from claw.core.pool import TurnPool
from claw.discussion.actor import Discussion
from claw.discussion.frames import Ack, Cancel, CatalogRequest, InboundFrame, RoleRequest, Work, parse_frame
from claw.discussion.ledger import LIFETIME, Ledger
from claw.discussion.models import catalog
from claw.discussion.recommend import recommend
from claw.discussion.relayed import read_relayed, to_ending
from claw.discussion.replies import Reply, encode
from claw.discussion.seat import Seat, Thread
from claw.discussion.seating import Seating
from claw.discussion.turn import SEND_PATIENCE, Send, Turn, log_tag
from claw.discussion.wire import CHUNK_TYPE, Assembler, to_chunks

MAX_LIVE = 128  # each awaits one ACK at most, so this bounds those too
MAX_THREADS = 1024  # past it, the discussion that has been away longest starts a new thread when it is back
MAX_CATALOGS = 32  # answers that wait for the link
MAX_ROLE_REQUESTS = 64  # running, or ended within ten minutes
MAX_ENDINGS = 64  # of relayed turns, waiting for the link, which keeps fewer than this open
CATALOG_PATIENCE = 30.0  # the browser gave up long before

_Key = tuple[str, str]  # a sender, and its id for a discussion or a request
_Job = Callable[[], Awaitable[None]]


class DiscussionRouter:
    """A frame is judged within the call that delivers it, so no cancel or ACK waits or meets a full queue."""

    def __init__(
        self,
        settings: Settings,
        pool: TurnPool,
        node_id: Callable[[], str],
        send: Callable[[ChatKey, Outbound], Awaitable[None]],
    ) -> None:
        self._settings = settings
        self._seating = Seating(settings, pool)
        self._node_id = node_id
        self._send = send
        self._assembler = Assembler()
        self._ledger = Ledger()
        self._live: dict[_Key, Discussion] = {}
        self._threads: dict[_Key, Thread] = {}  # of retired discussions, oldest first
        self._role_requests: dict[_Key, float] = {}  # with the time at which each is forgotten
        self._ended = False
        self._catalogs = 0
        self._endings = 0
        most_jobs = MAX_LIVE + MAX_CATALOGS + MAX_ROLE_REQUESTS + MAX_ENDINGS
        self._start, self._jobs = trio.open_memory_channel[_Job](most_jobs)

    @property
    def live(self) -> int:
        return len(self._live)

    def deliver_nowait(self, frame: Frame, *, from_coordinator: bool) -> None:
        if self._ended:
            return
        take = self._take_relayed if frame.relayed_by else self._take
        try:
            if why := take(frame, from_coordinator):
                log.info("discussion frame dropped", chat=frame.chat.tag, msg=frame.ref.id, outcome=why)
        except Exception:
            log.exception("discussion frame failed", chat=frame.chat.tag, msg=frame.ref.id)

    async def serve(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        """Cancelling it stops every turn, and sends nothing: the coordinator retries."""
        try:
            async with trio.open_nursery() as nursery:
                task_status.started()
                async for job in self._jobs:
                    nursery.start_soon(_contain, job)
        finally:
            self._ended = True
            self._seating.close()

    def _take(self, event: Frame, from_coordinator: bool) -> str | None:
        """Act on a frame, or say why it is dropped."""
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
                return self._take_role_request(sender, frame, partial(self._reply, chat))
            case Cancel():
                return self._take_cancel(sender, frame)
            case Ack():
                if discussion := self._live.get((sender, frame.envelope.discussion_id)):
                    discussion.acknowledge(frame)
                return None
        return self._take_work(sender, frame, partial(self._reply, chat))

    def _take_relayed(self, event: Frame, from_coordinator: bool) -> str | None:
        """As `_take`, but the coordinator hears of what is dropped, since it would wait for it."""
        sender = event.ref.sender
        if not from_coordinator:
            return "untrusted"
        if event.fields.get("action") == "reset_session":
            self._threads.pop((sender, event.chat.peer), None)
            if discussion := self._live.get((sender, event.chat.peer)):
                discussion.thread = Thread()
            return None

        async def send(reply: Reply) -> None:
            if ended := to_ending(event.ref, reply):
                self._end_relayed(event.chat, ended)

        why: str | None = "invalid"
        try:
            if isinstance(request := read_relayed(event, self._node_id()), RoleRequest):
                why = self._take_role_request(sender, request, send)
            elif request:
                why = self._take_work(sender, request, send)
        finally:
            if why:
                self._end_relayed(event.chat, Ended(event.ref, "refused"))
        return why

    def _end_relayed(self, chat: ChatKey, ended: Ended) -> None:
        """It waits out any outage: the link pings for the turn until it has seen this."""

        async def send() -> None:
            try:
                with suppress(SendRefused):
                    await self._send(chat, ended)
            finally:
                self._endings -= 1

        if self._endings < MAX_ENDINGS:
            self._endings += 1
            self._start.send_nowait(send)

    def _take_cancel(self, sender: str, cancel: Cancel) -> str | None:
        if not self._ledger.cancel(sender, cancel, trio.current_time()):
            return "wrong_room"
        self._assembler.discard(sender, cancel.envelope.discussion_id)
        if discussion := self._live.get((sender, cancel.envelope.discussion_id)):
            discussion.cancel(cancel)
        return None

    def _take_work(self, sender: str, work: Work, send: Send) -> str | None:
        key = sender, work.envelope.discussion_id
        if not work.is_for(self._node_id()):
            return "not_ours"
        discussion = self._live.get(key)
        if discussion.full if discussion else len(self._live) >= MAX_LIVE:
            return "busy"
        # Whatever can fail comes first: admitted work must end, or its key is held for good.
        thread = self._threads.get(key) or Thread()
        discussion = discussion or Discussion(self._seating.seat(self._node_id()), thread)
        if not self._ledger.admit(sender, work, trio.current_time()):
            return "repeated_or_cancelled"
        if key not in self._live:
            self._live[key] = discussion
            self._threads.pop(key, None)
            self._start.send_nowait(partial(self._host, key, discussion))
        discussion.submit(Turn(work, send, partial(self._finish, sender, work)))
        return None

    def _finish(self, sender: str, work: Work) -> None:
        self._ledger.finish(sender, work, trio.current_time())

    async def _host(self, key: _Key, discussion: Discussion) -> None:
        log.info("discussion opened", chat=log_tag(key[1]), thread=discussion.thread.id)
        try:
            await discussion.serve()
        finally:
            del self._live[key]
            self._threads[key] = discussion.thread
            if len(self._threads) > MAX_THREADS:
                del self._threads[next(iter(self._threads))]
            log.info("discussion retired", chat=log_tag(key[1]), thread=discussion.thread.id)

    def _take_catalog_request(self, chat: ChatKey, request: CatalogRequest) -> str | None:
        if self._catalogs >= MAX_CATALOGS:
            return "busy"
        self._catalogs += 1
        self._start.send_nowait(partial(self._answer_catalog, chat, request))
        return None

    async def _answer_catalog(self, chat: ChatKey, request: CatalogRequest) -> None:
        try:
            with trio.move_on_after(CATALOG_PATIENCE), suppress(SendRefused):
                await self._reply(chat, catalog(request, self._settings.models, self._settings.model))
        finally:
            self._catalogs -= 1

    def _take_role_request(self, sender: str, request: RoleRequest, send: Send) -> str | None:
        key, now = (sender, request.request_id), trio.current_time()
        self._role_requests = {known: until for known, until in self._role_requests.items() if until > now}
        if key in self._role_requests:
            return "repeated"
        if len(self._role_requests) >= MAX_ROLE_REQUESTS:
            return "busy"
        seat = self._seating.seat(self._node_id())
        self._role_requests[key] = inf
        self._start.send_nowait(partial(self._answer_roles, send, key, request, seat))
        return None

    async def _answer_roles(self, send: Send, key: _Key, request: RoleRequest, seat: Seat) -> None:
        try:
            began = trio.current_time()
            response = await recommend(request, seat)
            ms = round((trio.current_time() - began) * 1000)
            log.info(
                "roles recommended", msg=log_tag(key[1]), outcome=response.error_code or "answered", ms=ms
            )
            with trio.move_on_after(SEND_PATIENCE), suppress(SendRefused):
                await send(response)
        finally:
            self._role_requests[key] = trio.current_time() + LIFETIME

    async def _reply(self, chat: ChatKey, reply: Reply) -> None:
        for body in to_chunks(encode(reply, self._node_id(), time.time_ns() // 1_000_000)):
            await trio.lowlevel.checkpoint_if_cancelled()
            await self._send(chat, Signal(body))


def _is_trusted(frame: InboundFrame, chat: ChatKey, from_coordinator: bool) -> bool:
    """An allowed user may ask for the catalog. All else is the coordinator's, and in a room, that room's."""
    if isinstance(frame, CatalogRequest):
        return True
    if isinstance(frame, RoleRequest) or chat.kind == "private":
        return from_coordinator
    return from_coordinator and chat.peer == frame.envelope.chatroom_id


async def _contain(job: _Job) -> None:
    """A bug in one discussion ends that one alone."""
    try:
        await job()
    except Exception:
        log.exception("discussion failed")
