"""Runs one assignment or host turn: prompts the agent, and sends its output to the coordinator."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from math import inf

import trio
from msgspec.structs import replace

from claw.core.link import SendRefused
from claw.core.log import log
from claw.core.supervision import Wakeup
from claw.core.turns import AgentError, TextDelta, TextDropped, TurnEvent
from claw.discussion.decisions import CHECKPOINT_SCHEMA, FinalDocument, extract_decision, read_decision
from claw.discussion.frames import Ack, Assignment, HostTurn, Work
from claw.discussion.output import ArtifactUpload, DeltaBatcher, to_contribution
from claw.discussion.prompts import prompt_for
from claw.discussion.replies import Completed, Decision, ErrorCategory, NodeError, ReplyFrame
from claw.discussion.seat import AgentThread, Seat
from claw.discussion.values import Invalid, log_tag

# In seconds.
TURN_TIMEOUT = 2 * 3600 + 60.0  # the wait for a slot included
SEND_TIMEOUT = 600.0  # for a final reply that waits for the link; by then the coordinator has moved on
ACK_TIMEOUT = 15.0  # for each piece of a document, which is never sent again
PAUSE_BETWEEN_PIECES = 0.2

Send = Callable[[ReplyFrame], Awaitable[None]]  # may raise `SendRefused`
_FinalReply = Completed | Decision | NodeError


class DiscussionTurn:
    """One piece of work. It ends in exactly one final reply, or in none if it is cancelled.

    It belongs to a discussion's actor, which calls `run` in a child task and the other methods in its loop.
    """

    def __init__(self, work: Work, seat: Seat, send: Send) -> None:
        self.work = work
        self._seat = seat
        self._deliver = send
        self._scope = trio.CancelScope()
        self._awaited_ack: tuple[ArtifactUpload, trio.Event] | None = None
        self._log = log.bind(
            chat=log_tag(work.envelope.discussion_id),
            msg=log_tag(work.envelope.request_id),
            kind="assignment" if isinstance(work, Assignment) else work.phase or "host_turn",
            round=work.envelope.round,
        )

    def cancel(self) -> None:
        """From this call on, nothing more is sent. It may come before `run`."""
        self._scope.cancel()

    def acknowledge(self, ack: Ack) -> None:
        """Let the upload go on, if this is the ACK that it waits for."""
        if self._awaited_ack:
            upload, acknowledged = self._awaited_ack
            if upload.accept(ack):
                acknowledged.set()
                self._awaited_ack = None

    async def run(self, thread: AgentThread) -> None:
        """Do the work. A failure is not raised, but sent to the coordinator as an error."""
        began, outcome = trio.current_time(), "cancelled"
        try:
            with self._scope:
                await trio.lowlevel.checkpoint()  # a turn that was cancelled in the queue ends here
                self._log.info("discussion turn started")
                outcome = await self._send_final(await self._produce_final(thread))
        finally:
            ms = round((trio.current_time() - began) * 1000)
            self._log.info("discussion turn ended", thread=thread.id, outcome=outcome, ms=ms)

    async def _produce_final(self, thread: AgentThread) -> _FinalReply:
        """Run the agent, send what comes before the final reply, and return that reply."""
        reply = self._error("model_error")
        try:
            with trio.move_on_after(TURN_TIMEOUT):
                if isinstance(self.work, Assignment):
                    return await self._speak(self.work, thread)
                return await self._decide(self.work, thread)
            return self._error("timeout")
        except* AgentError as failed:
            if isinstance(error := failed.exceptions[0], AgentError):
                self._log.warning("discussion agent failed", outcome=error.failure.value)
                reply = replace(reply, failure=error.failure, detail=error.detail)
        except* (Invalid, SendRefused):
            pass  # an unlisted model, a prompt that cannot fit, a blank answer or a piece that the IM refused
        except* Exception:
            self._log.exception("discussion turn failed")
        return reply

    async def _send_final(self, reply: _FinalReply) -> str:
        """Return the outcome, for the log. If the IM refuses the reply's text, an error goes instead."""
        with trio.move_on_after(SEND_TIMEOUT), suppress(SendRefused):
            try:
                await self._send(reply)
            except SendRefused:
                if isinstance(reply, NodeError):
                    raise
                await self._send(reply := self._error("model_error"))
            return reply.category if isinstance(reply, NodeError) else "answered"
        return "unsent"

    async def _speak(self, work: Assignment, thread: AgentThread) -> Completed:
        seat = self._seat
        prompt = prompt_for(work, seat.language, may_read=seat.local)
        deltas = _DeltaSender(DeltaBatcher(work.envelope, work.assignment_id), self._send)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(deltas.run)
            content = to_contribution(await seat.ask(prompt, thread, route=work.model, emit=deltas.add))
            deltas.close()
        return Completed(work.envelope, assignment_id=work.assignment_id, content=content)

    async def _decide(self, work: HostTurn, thread: AgentThread) -> _FinalReply:
        seat = self._seat
        role = work.host_role(seat.node_id)
        route = role.model if role else None
        schema = CHECKPOINT_SCHEMA if work.phase == "round_summary" else None
        prompt = prompt_for(work, seat.language, may_read=seat.local)
        answer = await seat.ask(prompt, thread, route=route, schema=schema)
        try:
            decision = read_decision(extract_decision(answer) if seat.local else answer, work)
        except Invalid:
            return self._error("invalid_response")
        if isinstance(decision, FinalDocument):
            return await self._upload(ArtifactUpload(work, decision, seat.node_id))
        return decision

    async def _upload(self, upload: ArtifactUpload) -> _FinalReply:
        while piece := upload.piece:
            acknowledged = trio.Event()
            # Set before the send, because the ACK can arrive before the IM has confirmed the piece.
            self._awaited_ack = upload, acknowledged
            await self._send(piece)
            with trio.move_on_after(ACK_TIMEOUT):
                await acknowledged.wait()
            self._awaited_ack = None
            if not acknowledged.is_set():
                return self._error("timeout")
            if upload.piece:
                await trio.sleep(PAUSE_BETWEEN_PIECES)
        return upload.decision()

    async def _send(self, reply: ReplyFrame) -> None:
        await trio.lowlevel.checkpoint_if_cancelled()
        await self._deliver(reply)

    def _error(self, category: ErrorCategory) -> NodeError:
        assignment_id = self.work.assignment_id if isinstance(self.work, Assignment) else None
        return NodeError(self.work.envelope, category=category, assignment_id=assignment_id)


class _DeltaSender:
    """Sends a contribution's deltas, one at a time.

    While the link is slow or down, new text joins the next delta, so the agent never waits for the link.
    """

    def __init__(self, batcher: DeltaBatcher, send: Send) -> None:
        self._batcher = batcher
        self._send = send
        self._changed = Wakeup()
        self._closed = False

    def add(self, event: TurnEvent) -> None:
        if isinstance(event, TextDelta | TextDropped):
            self._batcher.add(event, trio.current_time())
            self._changed.ring()

    def close(self) -> None:
        """No more text will come, so `run` sends what is left and returns."""
        self._closed = True
        self._changed.ring()

    async def run(self) -> None:
        with suppress(SendRefused):  # stop at a refused delta, because a later one would leave a gap
            while True:
                if delta := self._batcher.take(inf if self._closed else trio.current_time()):
                    await self._send(delta)
                elif self._closed:
                    return
                else:
                    with trio.move_on_at(self._batcher.due):
                        await self._changed.wait()
