"""Schedules in plain words: an agent proposes one with its tool, and a person confirms it.

A proposal is a row in the store that nothing waits for. So the turn goes on, and the buttons outlast a
restart. Only a command in the chat puts it into effect, which an agent cannot send.
"""

import time
from collections.abc import Mapping
from functools import partial

from msgspec.structs import replace

from claw.chat.chat import Chat, Refused
from claw.chat.commands.job import Call
from claw.chat.joining import parts_of
from claw.chat.schedules import view
from claw.chat.schedules.making import draft, put_into_effect, zone_for_new
from claw.chat.turn.job import Turn
from claw.chat.turn.pending import files_on_their_way
from claw.chat.turn.prompt import Prompt, Setup
from claw.chat.turn.tools import ToolContext
from claw.core.outbound import MAX_QUESTION_BYTES, Button, Progress, Settled, Text
from claw.core.triggers import Triggered
from claw.core.turns import ToolResult
from claw.store.schedules import Schedule, Timing
from claw.store.store import Store
from claw.texts import Phrase, Say, paragraphs
from claw.triggers.cron import BadTiming, zone_called
from claw.triggers.schedule_times import read_cron, read_delay, read_moment

MAX_IN_CHAT = 10  # past it, the oldest is discarded
MAX_PROPOSALS = 500  # in all chats

USE_THE_TOOL = (
    "\n\n[The user wants this scheduled. Do not carry it out now. Call the `propose_schedule` tool, and use "
    "no other way of scheduling. If you have no such tool, schedule nothing, and give them the message to "
    "send: `/schedule CRON TASK`, with five cron fields, or `/schedule in 2h TASK`.]"
)
_WAYS = ("cron", "delay", "at")


class _Mistake(Exception):
    """What the model has to do otherwise."""


class PlainWordsTurn(Turn):
    """The job of a `/schedule` whose time only an agent can read."""

    def __init__(self, call: Call) -> None:
        prompt = Prompt.from_command(call.message, call.argument + USE_THE_TOOL, "task")
        prompt = replace(prompt, attachments=())  # the chat has been told that they are left out
        super().__init__(call.services, call.chat, prompt, files_on_their_way(call.activity))

    def _end_answered(self, setup: Setup, answer: str, shown: Progress) -> None:
        """An agent without the tool may well say that it has done as asked."""
        schedules, key = self._store.schedules, self._chat.key
        origins = (each.origin for each in (*schedules.proposed(key), *schedules.confirmed(key)))
        if self.event.ref.id not in origins:
            answer = paragraphs(answer, self._chat.text(Say.NOTHING_SCHEDULED))
        super()._end_answered(setup, answer, shown)


# The tool.


async def propose(turn: ToolContext, arguments: Mapping[str, object]) -> ToolResult:
    store, now = turn.services.store, time.time()
    try:
        _require_a_person(turn)
        given = _given(arguments)
        timing = _timing(given, given.get("time_zone") or zone_for_new(turn.services.settings), now)
        proposal = await store.retry(partial(_post, turn, given["task"], timing, now), after=turn.chat.key)
    except BadTiming as why:
        return ToolResult(why.text("en"), ok=False)
    except (_Mistake, Refused) as why:
        return ToolResult(str(why), ok=False)
    times = "; ".join(view.next_times(proposal, now, "en"))
    return ToolResult(
        f"Proposed, to run at: {times} ({timing.zone}). The user has been shown the task and these times. "
        "Nothing is scheduled until they confirm it there. Tell them so briefly, and do not wait for it."
    )


def _require_a_person(turn: ToolContext) -> None:
    """Work that nobody watches must not make more of itself. A race's entrants would each propose one."""
    parts = parts_of(turn.event)  # a retry keeps the message that it runs again
    is_automatic = any(isinstance(part, Triggered) and part.trigger != "script" for part in parts)
    if is_automatic or turn.event.from_bot or not turn.may_commit:
        raise _Mistake("No schedule can be proposed in this turn. A person can make one with /schedule.")


def _given(arguments: Mapping[str, object]) -> dict[str, str]:
    """Without the arguments that are empty, since some models fill in every one."""
    given = {}
    for name in ("task", *_WAYS, "time_zone"):
        if not isinstance(value := arguments.get(name) or "", str):
            raise _Mistake(f"Give `{name}` as a string.")
        if value.strip():
            given[name] = value.strip()
    if "task" not in given or sum(way in given for way in _WAYS) != 1:
        raise _Mistake("Give `task`, and exactly one of `cron`, `delay` and `at`.")
    return given


def _timing(given: Mapping[str, str], zone: str, now: float) -> Timing:
    try:
        zone_called(zone)
    except (LookupError, ValueError, OSError):
        raise _Mistake("Leave `time_zone` out, or give an IANA name such as Asia/Shanghai.") from None
    try:
        if "cron" in given:
            return Timing(zone, read_cron(given["cron"]))
        if "at" in given:
            return Timing(zone, at=read_moment(given["at"], zone, now))
        delay = read_delay(given["delay"])
        return Timing(zone, at=now + delay, delay=delay)
    except BadTiming as why:
        today = view.local_time(now, Timing(zone), "en")
        raise _Mistake(f"{why.text('en')} It is now {today} in {zone}.") from None


def _post(turn: ToolContext, task: str, timing: Timing, now: float) -> Schedule:
    chat, store = turn.chat, turn.services.store
    with store.transaction():
        proposal = draft(turn.services, chat, turn.event, turn.project, task, timing, now)
        for oldest in store.schedules.proposed(chat.key)[: 1 - MAX_IN_CHAT]:
            discard(store, chat, oldest)
        if store.schedules.count(proposed=True) >= MAX_PROPOSALS:
            raise _Mistake("Too many proposals are open. The user can type /schedule with a cron expression.")
        facts = paragraphs(view.facts(chat, proposal, now), chat.text(Say.SCHEDULE_RIGHTS))
        asked = paragraphs(chat.text(Say.ASK_SCHEDULE), view.whole_text(proposal), facts)
        if len(asked.encode()) > MAX_QUESTION_BYTES:
            chat.post_whole(view.whole_text(proposal))
            asked = paragraphs(chat.text(Say.ASK_SCHEDULE_ABOVE), facts)
        buttons = (
            Button(chat.text(Say.CONFIRM_SCHEDULE), f"/schedule confirm {proposal.id}"),
            Button(chat.text(Say.DISCARD), f"/schedule discard {proposal.id}"),
        )
        offer = chat.offer(_question_id(proposal), asked, buttons)
        if isinstance(offer, Text):
            chat.post_whole(offer.markdown)
        else:
            chat.post(offer)
        store.schedules.save(replace(proposal, question=asked))
    return proposal


# A person's answer. Both run in the transaction that ends the command, so a proposal is taken once.


def confirm(call: Call, proposal: Schedule) -> str:
    """Raises `Refused`."""
    reply = put_into_effect(call.services, call.chat, proposal, call.message.ref.sender, time.time())
    _settle(call.chat, proposal, Say.PROPOSAL_CONFIRMED)
    return reply


def discard(store: Store, chat: Chat, proposal: Schedule) -> None:
    store.schedules.remove(proposal.id)
    _settle(chat, proposal, Say.PROPOSAL_DISCARDED)


def _settle(chat: Chat, proposal: Schedule, outcome: Phrase) -> None:
    if chat.shows_offers:
        chat.post(Settled(_question_id(proposal), proposal.question, chat.text(outcome), optional=True))


def _question_id(proposal: Schedule) -> str:
    return f"schedule{proposal.id}"
