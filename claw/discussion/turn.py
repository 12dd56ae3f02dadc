"""One assignment or host turn: it ends in exactly one terminal reply, or in none if it is cancelled."""

import hashlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from math import inf

import trio
from msgspec.structs import replace

from claw.core.link import SendRefused
from claw.core.log import log
from claw.core.supervision import Wakeup
from claw.core.turns import AgentError, TextDelta, TextDropped, TurnEvent
from claw.discussion.artifact import ACK_SECONDS, PAUSE_SECONDS, Upload
from claw.discussion.decisions import CHECKPOINT_SCHEMA, Finish, read_decision, unwrapped
from claw.discussion.deltas import Batcher, contribution
from claw.discussion.frames import Ack, Assignment, HostTurn, Work
from claw.discussion.prompts import prompt_for
from claw.discussion.replies import Category, Completed, Decision, NodeError, Reply
from claw.discussion.seat import Seat, Thread
from claw.discussion.values import Invalid

WATCHDOG = 2 * 3600 + 60.0
SEND_PATIENCE = 600.0  # how long a last reply waits for the link; by then the coordinator has moved on

Send = Callable[[Reply], Awaitable[None]]
Terminal = Completed | Decision | NodeError


def log_tag(name: str) -> str:
    """A stand-in for an id in the log. Others choose these ids, and may build them from a node id."""
    return hashlib.blake2s(name.encode(errors="replace"), digest_size=4).hexdigest()


class Turn:
    """`send` may raise `SendRefused`. `on_end` is called once, however the turn ends."""

    def __init__(self, work: Work, send: Send, on_end: Callable[[], object] = lambda: None) -> None:
        self.work = work
        self.on_end = on_end
        self._deliver = send
        self._scope = trio.CancelScope()
        self._awaited: tuple[Upload, trio.Event] | None = None
        self._log = log.bind(
            chat=log_tag(work.envelope.discussion_id),
            msg=log_tag(work.envelope.request_id),
            kind="assignment" if isinstance(work, Assignment) else work.phase or "host_turn",
            round=work.envelope.round,
        )

    def cancel(self) -> None:
        """From this call on, nothing more is sent."""
        self._scope.cancel()

    def acknowledge(self, ack: Ack) -> None:
        if self._awaited and self._awaited[0].accept(ack):
            self._awaited[1].set()
            self._awaited = None

    async def run(self, seat: Seat, thread: Thread) -> None:
        began, outcome = trio.current_time(), "cancelled"
        try:
            with self._scope:
                await trio.lowlevel.checkpoint()
                self._log.info("discussion turn started")
                outcome = await self._conclude(await self._terminal(seat, thread))
        finally:
            ms = round((trio.current_time() - began) * 1000)
            self._log.info("discussion turn ended", thread=thread.id, outcome=outcome, ms=ms)

    async def _terminal(self, seat: Seat, thread: Thread) -> Terminal:
        reply = self._error("model_error")
        try:
            with trio.move_on_after(WATCHDOG):
                if isinstance(self.work, Assignment):
                    return await self._speak(self.work, seat, thread)
                return await self._decide(self.work, seat, thread)
            return self._error("timeout")
        except* AgentError as failed:
            if isinstance(error := failed.exceptions[0], AgentError):
                self._log.warning("discussion agent failed", outcome=error.failure.value)
                reply = replace(reply, failure=error.failure, detail=error.detail)
        except* (Invalid, SendRefused):
            pass  # an unlisted route, a prompt past its budget, a blank answer or a piece that the IM refused
        except* Exception:
            self._log.exception("discussion turn failed")
        return reply

    async def _conclude(self, reply: Terminal) -> str:
        """Send the last reply, and name the outcome. If the IM refuses the words, an error goes instead."""
        with trio.move_on_after(SEND_PATIENCE), suppress(SendRefused):
            try:
                await self._send(reply)
            except SendRefused:
                if isinstance(reply, NodeError):
                    raise
                await self._send(reply := self._error("model_error"))
            return reply.category if isinstance(reply, NodeError) else "answered"
        return "unsent"

    async def _speak(self, work: Assignment, seat: Seat, thread: Thread) -> Completed:
        prompt = prompt_for(work, seat.language, may_read=seat.local)
        stream = _Stream(Batcher(work.envelope, work.assignment_id), self._send)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(stream.pour)
            content = contribution(await seat.ask(prompt, thread, route=work.model, emit=stream.take))
            stream.close()
        return Completed(work.envelope, assignment_id=work.assignment_id, content=content)

    async def _decide(self, work: HostTurn, seat: Seat, thread: Thread) -> Terminal:
        role = work.host_role(seat.node_id)
        route = role.model if role else None
        schema = CHECKPOINT_SCHEMA if work.phase == "round_summary" else None
        prompt = prompt_for(work, seat.language, may_read=seat.local)
        answer = await seat.ask(prompt, thread, route=route, schema=schema)
        try:
            decision = read_decision(unwrapped(answer) if seat.local else answer, work)
        except Invalid:
            return self._error("invalid_response")
        if isinstance(decision, Finish):
            return await self._upload(Upload(work, decision, seat.node_id))
        return decision

    async def _upload(self, upload: Upload) -> Terminal:
        while piece := upload.piece:
            acknowledged = trio.Event()
            self._awaited = upload, acknowledged  # first, because the ACK may beat the IM's confirmation
            await self._send(piece)
            with trio.move_on_after(ACK_SECONDS):
                await acknowledged.wait()
            self._awaited = None
            if not acknowledged.is_set():
                return self._error("timeout")
            if upload.piece:
                await trio.sleep(PAUSE_SECONDS)
        return upload.decision()

    async def _send(self, reply: Reply) -> None:
        await trio.lowlevel.checkpoint_if_cancelled()
        await self._deliver(reply)

    def _error(self, category: Category) -> NodeError:
        assignment_id = self.work.assignment_id if isinstance(self.work, Assignment) else None
        return NodeError(self.work.envelope, category=category, assignment_id=assignment_id)


class _Stream:
    """Sends deltas one at a time. While the link is slow or down they coalesce, and the agent goes on."""

    def __init__(self, batcher: Batcher, send: Send) -> None:
        self._batcher = batcher
        self._send = send
        self._changed = Wakeup()
        self._closed = False

    def take(self, event: TurnEvent) -> None:
        if isinstance(event, TextDelta | TextDropped):
            self._batcher.add(event, trio.current_time())
            self._changed.ring()

    def close(self) -> None:
        self._closed = True
        self._changed.ring()

    async def pour(self) -> None:
        with suppress(SendRefused):  # a later delta would leave a gap
            while True:
                if delta := self._batcher.take(inf if self._closed else trio.current_time()):
                    await self._send(delta)
                elif self._closed:
                    return
                else:
                    with trio.move_on_at(self._batcher.due):
                        await self._changed.wait()
