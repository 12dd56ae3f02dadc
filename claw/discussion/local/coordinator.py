"""Runs a local roundtable: gives each turn that the rules ask for to a discussion actor."""

import secrets
from collections.abc import Callable, Sequence
from typing import TypeVar

import msgspec
import trio

from claw.config.seats import reader_for
from claw.config.settings import Settings
from claw.core.capabilities import end_commands
from claw.core.mailbox import Mailbox
from claw.core.pool import TurnPool
from claw.core.roundtable import (
    Checkpoint,
    Minutes,
    RoundtableEvent,
    RoundtableFailed,
    Speaker,
    Speaking,
)
from claw.core.turns import Workspace
from claw.discussion.actor import Discussion, Report
from claw.discussion.frames import Ack, Assignment
from claw.discussion.local.record import Member, Record
from claw.discussion.local.rules import Effect, MemberTurn, Rules
from claw.discussion.replies import ReplyFrame
from claw.discussion.seat import Seat, for_reading

_T = TypeVar("_T")
_Emit = Callable[[RoundtableEvent], None]


class Coordinator:
    """One roundtable. `claw.core.roundtable.Roundtable` has the contract.

    It runs in its caller's task, so between rounds it holds neither a task nor a turn slot.
    """

    def __init__(self, record: Record, workspace: Workspace, settings: Settings, pool: TurnPool) -> None:
        self._rules = Rules(record, secrets.token_hex(8))
        self._workspace = for_reading(workspace)
        self._default_model = settings.model
        self._silence_timeout = settings.silence_timeout
        self._pool = pool
        # Each member's agent thread. These are not saved, since each prompt holds the discussion so far.
        self._threads: dict[Member, str | None] = {}

    @property
    def speakers(self) -> Sequence[Speaker]:
        return [member.speaker for member in self._rules.record.members]

    async def play_round(self, emit: _Emit, focus: str = "") -> Checkpoint:
        return _expect(Checkpoint, await self._run(self._rules.begin_round(focus), emit))

    async def finish(self, emit: _Emit) -> Minutes:
        return _expect(Minutes, await self._run(self._rules.begin_minutes(), emit))

    def interject(self, text: str) -> bool:
        return self._rules.interject(text)

    def save(self) -> bytes:
        return msgspec.json.encode(self._rules.record)

    async def _run(self, effects: list[Effect], emit: _Emit) -> Effect:
        """Run turns for as long as the rules ask for them, and return the outcome."""
        try:
            while True:
                for effect in effects:
                    if isinstance(effect, RoundtableEvent):
                        emit(effect)
                if not isinstance(last := effects[-1], MemberTurn):
                    return last
                effects = await self._run_turn(last, emit)
        except BaseException:
            self._rules.stop()
            raise

    async def _run_turn(self, turn: MemberTurn, emit: _Emit) -> list[Effect]:
        """Run one turn on an actor of its own, and return the effects of its final reply."""
        member = turn.member
        if isinstance(turn.work, Assignment):
            emit(Speaking(turn.work.envelope.round, member.speaker))
        # A second attempt starts a new thread, because the old one may be what failed.
        thread = self._threads.get(member) if turn.attempt == 1 else None
        mailbox = Mailbox[ReplyFrame | Report](1)
        discussion = Discussion(thread, report=mailbox.send)
        seat, final_effects = self._seat(member), list[Effect]()
        with mailbox:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(discussion.serve)
                await discussion.submit(turn.work, seat, mailbox.send)
                async for message in mailbox:
                    if isinstance(message, Report):  # the first report is the turn's end
                        break
                    match self._rules.receive(message):
                        case [Ack() as ack]:
                            await discussion.acknowledge(ack)
                        case [Speaking() as so_far]:
                            emit(so_far)
                        case [_, *_] as effects:
                            final_effects = effects
                nursery.cancel_scope.cancel()
        thread = self._threads[member] = discussion.thread
        if thread:  # no later /stop could reach a command that the turn left running in the background
            await end_commands(self._pool.agents, seat.agent, thread)
        return final_effects

    def _seat(self, member: Member) -> Seat:
        takes_model = self._pool.agents.traits(member.agent).takes_model
        return Seat(
            node_id=member.speaker.name,
            pool=self._pool,
            workspace=self._workspace,
            toolless=False,
            default_model=member.model or (self._default_model if takes_model else None),
            language=self._rules.record.language,
            agent=reader_for(member.agent, self._pool.agents.reads_only) or member.agent,
            silence_timeout=self._silence_timeout,
            local=True,
        )


def _expect(kind: type[_T], outcome: Effect) -> _T:
    if isinstance(outcome, kind):
        return outcome
    if isinstance(outcome, RoundtableFailed):
        raise outcome
    raise RuntimeError("the rules gave an outcome of the wrong kind")
