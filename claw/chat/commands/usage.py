"""`/usage`: the context, tokens and cost of a thread and of today, and the limits of a subscription."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

import trio

from claw.chat.chat import Chat, clock
from claw.chat.commands.job import Call, Conclusion, Result
from claw.chat.features import consult
from claw.chat.turn.usage import COMPACTED, percent_full, seen_now
from claw.core.capabilities import AgentRegistry
from claw.core.features import MayUndercount, ReadsRateLimits
from claw.core.turns import AgentError, Failure, TurnRequest
from claw.core.usage import ContextUsage, RateWindow
from claw.store.usage import SeenWindow, Spent, ThreadUsage
from claw.texts import Phrase, Say, paragraphs

LIMITS_TIMEOUT = 4.0  # seconds; after that the reply has the limits that were last heard of
FRESH_FOR = 120  # seconds, after which a limit is shown with the time of its report

_Lookup = list[SeenWindow] | AgentError | None  # None if the agent is slow
_NEED_A_CURE = (Failure.SIGNED_OUT, Failure.NOT_INSTALLED)  # trying again would not help


def usage(call: Call) -> Result:
    agent, thread = call.choices.agent, call.choices.thread
    request = call.choices.next_request(agent) if agent else None

    async def look_up() -> Conclusion:
        windows = (
            await _ask_for_limits(call.services.pool.agents, agent, request) if agent and request else []
        )
        for save in call.services.unsaved_usage.values():
            save()
        return partial(_reply, call, agent, thread, windows)

    return look_up()


async def _ask_for_limits(agents: AgentRegistry, name: str, request: TurnRequest) -> _Lookup:
    """Empty if the agent has none, or cannot be asked."""
    with trio.move_on_after(LIMITS_TIMEOUT):
        try:
            found = await consult(
                agents, name, request, lambda a: a.rate_limits if isinstance(a, ReadsRateLimits) else None
            )
        except AgentError as error:
            return error
        return seen_now(found or ())
    return None


def _reply(call: Call, agent: str | None, thread: str | None, looked_up: _Lookup) -> str:
    chat, stored, agents = call.chat, call.store.usage, call.services.pool.agents
    by_agent = {
        agents.traits(name).title: _spent(chat, spent, is_partial=_undercounts(agents, name))
        for name, spent in stored.today(chat.key).items()
    }
    if agent is None:
        return paragraphs(_today(chat, by_agent, ""), chat.text(Say.NEEDS_CODER))
    if looked_up and isinstance(looked_up, list):
        stored.set_windows(agent, looked_up)
    title, windows = agents.traits(agent).title, stored.windows(agent)
    used = stored.of_thread(chat.key, thread) if thread else None
    missing = _unreported(used) if used else []
    if isinstance(looked_up, list) and not windows:
        missing.append(Say.MISSING_LIMITS)
    return paragraphs(
        _thread(chat, title, used, is_partial=_undercounts(agents, agent)),
        _today(chat, by_agent, title),
        _section(chat.text(Say.USAGE_LIMITS), _limit_rows(chat, windows)),
        "" if isinstance(looked_up, list) else _why_unread(chat, agent, title, looked_up),
        chat.text(Say.NOT_REPORTED, agent=title, what=chat.listed(map(chat.text, missing)))
        if missing
        else "",
    )


def _undercounts(agents: AgentRegistry, name: str) -> bool:
    with suppress(AgentError), agents.using(name) as agent:
        return isinstance(agent, MayUndercount) and agent.undercounts_tokens
    return False


def _why_unread(chat: Chat, agent: str, title: str, error: AgentError | None) -> str:
    if error and error.failure in _NEED_A_CURE:
        return chat.explain(error, agent)
    return chat.text(Say.LIMITS_UNREAD, agent=title)


def _unreported(used: ThreadUsage) -> list[Phrase]:
    reported = {
        Say.MISSING_CONTEXT: used.context,
        Say.MISSING_TOKENS: used.spent.input or used.spent.output,
        Say.MISSING_COST: used.spent.costs,
    }
    return [what for what, value in reported.items() if not value]


def _thread(chat: Chat, title: str, used: ThreadUsage | None, *, is_partial: bool) -> str:
    if used is None:
        return chat.text(Say.USAGE_NO_THREAD, agent=title)
    facts = {Say.USAGE_CONTEXT: _context(chat, used.context)} if used.context else {}
    facts |= _spent(chat, used.spent, is_partial=is_partial)
    return _section(chat.text(Say.USAGE_THREAD, agent=title), chat.rows(facts))


def _today(chat: Chat, by_agent: Mapping[str, Mapping[Phrase, str]], title: str) -> str:
    """Agents are named unless the chat's own, which has this `title`, is the only one."""
    if list(by_agent) == [title]:
        rows = chat.rows(by_agent[title])
    else:
        rows = [
            chat.text(Say.FACT, label=name, value=" · ".join(facts.values()))
            for name, facts in by_agent.items()
        ]
    return _section(chat.text(Say.USAGE_TODAY), rows)


def _section(heading: str, rows: Sequence[str]) -> str:
    return "\n".join([f"**{heading}**", *rows]) if rows else ""


def _context(chat: Chat, context: ContextUsage) -> str:
    if context == COMPACTED:
        return chat.text(Say.CONTEXT_COMPACTED)
    used, size = _count(context.used), _count(context.size)
    if (percent := percent_full(context)) is None:
        return chat.text(Say.CONTEXT_OF_UNKNOWN_SIZE, used=used)
    return chat.text(Say.CONTEXT_USED, percent=percent, used=used, size=size)


def _spent(chat: Chat, spent: Spent, *, is_partial: bool) -> dict[Phrase, str]:
    facts = {}
    if spent.input or spent.output:
        phrase = Say.AT_LEAST_IN_AND_OUT if is_partial else Say.IN_AND_OUT
        facts[Say.USAGE_TOKENS] = chat.text(phrase, input=_count(spent.input), output=_count(spent.output))
    if spent.costs:
        amounts = " + ".join(_money(chat, amount, currency) for currency, amount in spent.costs.items())
        facts[Say.USAGE_COST] = chat.text(Say.ESTIMATED_COST, amount=amounts)
    return facts


def _count(tokens: int) -> str:
    """Three digits are enough: 950, 12.3k, 1.2M."""
    for unit, size in ("B", 10**9), ("M", 10**6), ("k", 10**3):
        if tokens >= size * 0.9995:
            return f"{tokens / size:.3g}{unit}"
    return str(tokens)


def _money(chat: Chat, amount: float, currency: str) -> str:
    number = f"{amount:.4f}" if 0 < amount < 0.01 else f"{amount:,.2f}"
    if currency == "USD":
        return f"${number}"
    return f"{number} {currency if currency.isalpha() else chat.name(currency)}"


def _limit_rows(chat: Chat, windows: Sequence[SeenWindow]) -> list[str]:
    in_order = sorted(windows, key=lambda seen: (seen.window.minutes, seen.window.name))
    return [
        chat.text(Say.FACT, label=_label(chat, seen.window), value=_state(chat, seen)) for seen in in_order
    ]


def _label(chat: Chat, window: RateWindow) -> str:
    name, minutes = chat.name(window.name) if window.name else "", window.minutes
    if not minutes:
        return name or chat.text(Say.WINDOW_UNKNOWN)
    if minutes % 1440 == 0:
        length = chat.text(Say.WINDOW_DAYS, count=minutes // 1440)
    elif minutes % 60 == 0:
        length = chat.text(Say.WINDOW_HOURS, count=minutes // 60)
    else:
        length = chat.text(Say.WINDOW_MINUTES, count=minutes)
    return f"{length} {name}".rstrip()


def _state(chat: Chat, seen: SeenWindow) -> str:
    window, now = seen.window, time.time()
    # Without a time from the agent, all that is known is that a window does not outlast its length.
    over_at = window.resets_at or (window.minutes and seen.seen_at + 60 * window.minutes)
    if over_at and over_at <= now:
        return chat.text(Say.WINDOW_HAS_RESET)
    parts = []
    if window.used_percent is not None:
        used = Say.WINDOW_USED if now - seen.seen_at < FRESH_FOR else Say.WINDOW_WAS_USED
        parts.append(chat.text(used, percent=int(window.used_percent), time=clock(seen.seen_at)))
    if window.resets_at:
        parts.append(chat.text(Say.WINDOW_RESETS, time=clock(window.resets_at)))
    return " · ".join(parts)
