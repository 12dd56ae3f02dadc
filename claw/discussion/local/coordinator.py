"""The actor that carries the rules' orders to the seats' discussions, and their replies back."""

import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec
import trio

from claw.config.settings import Settings
from claw.core.pool import TurnPool
from claw.core.roundtable import (
    MAX_ROUNDS,
    MAX_SEATS,
    MIN_SEATS,
    Checkpoint,
    Minutes,
    Roundtable,
    RoundtableEvent,
    RoundtableFailed,
    SeatSpec,
    Speaker,
    Speaking,
)
from claw.core.turns import BUILTIN, AgentError, Workspace
from claw.discussion.actor import Discussion
from claw.discussion.frames import Ack, Assignment
from claw.discussion.local.cast import cast
from claw.discussion.local.orders import Order
from claw.discussion.local.record import Member, Record, read_record
from claw.discussion.local.rules import Effect, Rules
from claw.discussion.prompts import Language
from claw.discussion.replies import Reply
from claw.discussion.seat import Seat, Thread
from claw.discussion.turn import Turn
from claw.discussion.values import well_formed

Emit = Callable[[RoundtableEvent], None]


class LocalRoundtables:
    def __init__(self, settings: Settings, pool: TurnPool) -> None:
        self._settings = settings
        self._pool = pool

    def convene(
        self, topic: str, wishes: Sequence[SeatSpec], workspace: Workspace, language: Language, rounds: int
    ) -> Roundtable:
        if not MIN_SEATS <= len(wishes) <= MAX_SEATS:
            raise ValueError(f"a roundtable has {MIN_SEATS} to {MAX_SEATS} seats")
        members, host = cast(wishes, language)
        cap = max(1, min(rounds, MAX_ROUNDS))
        record = Record(
            version=1, topic=well_formed(topic), language=language, cap=cap, members=members, host=host
        )
        return _Coordinator(record, workspace, self._settings, self._pool)

    def resume(self, saved: bytes, workspace: Workspace) -> Roundtable:
        return _Coordinator(read_record(saved), workspace, self._settings, self._pool)


class _Coordinator:
    """It runs in its caller's task, so at a checkpoint it holds neither a task nor a slot."""

    def __init__(self, record: Record, workspace: Workspace, settings: Settings, pool: TurnPool) -> None:
        self._rules = Rules(record, secrets.token_hex(8))
        self._workspace = Workspace(workspace.folder, "read-only")
        self._settings = settings
        self._pool = pool
        self._threads: dict[Member, Thread] = {}  # not saved: each prompt carries the story so far

    @property
    def speakers(self) -> Sequence[Speaker]:
        return [member.speaker for member in self._rules.record.members]

    async def play_round(self, emit: Emit, focus: str = "") -> Checkpoint:
        outcome = await self._follow(self._rules.begin_round(focus), emit)
        if isinstance(outcome, Checkpoint):
            return outcome
        raise _failure(outcome)

    async def finish(self, emit: Emit) -> Minutes:
        outcome = await self._follow(self._rules.begin_minutes(), emit)
        if isinstance(outcome, Minutes):
            return outcome
        raise _failure(outcome)

    def interject(self, text: str) -> bool:
        return self._rules.interject(text)

    def save(self) -> bytes:
        return msgspec.json.encode(self._rules.record)

    async def _follow(self, effects: list[Effect], emit: Emit) -> Effect:
        """Carry out orders until the rules give none."""
        try:
            while True:
                for effect in effects:
                    if isinstance(effect, RoundtableEvent):
                        emit(effect)
                if not isinstance(last := effects[-1], Order):
                    return last
                effects = await self._carry_out(last, emit)
        except BaseException:
            self._rules.stop()
            raise

    async def _carry_out(self, order: Order, emit: Emit) -> list[Effect]:
        """Run one turn, and return what follows from its last reply."""
        member = order.member
        if order.attempt > 1 or member not in self._threads:  # the thread itself may be what failed
            self._threads[member] = Thread()
        if isinstance(order.work, Assignment):
            emit(Speaking(order.work.envelope.round, member.speaker))
        discussion = Discussion(self._seat(member), self._threads[member])
        mailbox, inbox = trio.open_memory_channel[Reply](1)
        discussion.submit(Turn(order.work, mailbox.send, mailbox.close))
        ending: list[Effect] = []
        async with trio.open_nursery() as nursery:
            nursery.start_soon(discussion.serve)
            async for reply in inbox:
                match self._rules.take(reply):
                    case [Ack() as ack]:
                        discussion.acknowledge(ack)
                    case [Speaking() as so_far]:
                        emit(so_far)
                    case [_, *_] as effects:
                        ending = effects
            nursery.cancel_scope.cancel()
        await self._end_commands(member)
        return ending

    async def _end_commands(self, member: Member) -> None:
        """What a seat left running in the background, no later stop could reach."""
        if thread := self._threads[member].id:
            with suppress(AgentError):
                await self._pool.agents.named(member.agent).end_commands(thread)

    def _seat(self, member: Member) -> Seat:
        return Seat(
            node_id=member.speaker.name,
            runner=self._pool,
            workspace=self._workspace,
            toolless=False,
            default_model=member.model or (self._settings.model if member.agent == BUILTIN else None),
            language=self._rules.record.language,
            agent=member.agent,
            patience=self._settings.silence_timeout,
            local=True,
        )


def _failure(outcome: Effect) -> Exception:
    return outcome if isinstance(outcome, RoundtableFailed) else RuntimeError("the rules ended out of turn")
