import math
import time
from contextlib import closing
from datetime import datetime

import pytest
import trio

from claw.chat.chat import clock
from claw.core.features import OwnCommands
from claw.core.outbound import Question, Text
from claw.core.turns import AgentError, Failure, TokenUsage
from claw.core.usage import ContextUsage, Cost, RateLimits, RateWindow
from claw.store.usage import KEEP_LIMITS, MAX_WINDOWS
from tests.chat.rig import Delegator, offers, read_only, says
from tests.fakes import world as fakes
from tests.fakes.world import FakeAgent, FakeLink, memory_store, open_world

NOON = datetime(2027, 3, 10, 12).timestamp()
HOUR, DAY = 3600, 86400


class Reporter(FakeAgent):
    """Emits `events` at the start of each turn, and `later` when a turn that did not fail is over."""

    def __init__(self, *events, later=()):
        super().__init__()
        self.events, self.later = events, later

    async def _act(self, prompt, emit):
        for event in self.events:
            emit(event)
        answer = await super()._act(prompt, emit)
        for event in self.later:
            emit(event)
        return answer


class Subscriber(Reporter):
    windows, delay = (), 0

    async def rate_limits(self, request):
        await trio.sleep(self.delay)
        if isinstance(self.windows, Exception):
            raise self.windows
        return self.windows


class Compacter(Reporter):
    async def own_commands(self, request):
        return OwnCommands(can_compact=True)


@pytest.fixture
def set_time(monkeypatch):
    def set_time(now):
        monkeypatch.setattr(time, "time", lambda: now)

    set_time(NOON)
    return set_time


@pytest.fixture
def with_claude(file, monkeypatch):
    def with_claude(agent):
        agent._threads, agents = iter(range(50, 99)), fakes.FakeAgents
        monkeypatch.setattr(fakes, "FakeAgents", lambda main: agents(main, claude=agent))

    return with_claude


async def test_the_thread_and_the_day_add_up_over_a_restart(autojump_clock, set_time):
    limits = RateLimits((RateWindow(20, 7 * 1440, NOON + 3 * DAY), RateWindow(62.5, 300, NOON + HOUR)))
    events = TokenUsage(1, 1), TokenUsage(600_000, 475), Cost(0.1), Cost(0.21), ContextUsage(108_500, 258_000)
    agent, store = Reporter(*events, limits), memory_store()
    with closing(store.database):
        async with open_world(agent=agent, store=store) as world:
            for text in "one", "/new", "two", "three":
                await world.ask(text)
        async with open_world(store=store) as world:
            assert await says(world, "/usage") == (
                "**This thread (Codex)**\n"
                "- Context: 42% full (108k of 258k)\n- Tokens: 1.2M in, 950 out\n- Cost: about $0.42\n\n"
                "**Today in this chat**\n- Tokens: 1.8M in, 1.43k out\n- Cost: about $0.63\n\n"
                f"**Plan limits**\n- 5-hour: 62% used · resets {clock(NOON + HOUR)}\n"
                f"- 7-day: 20% used · resets {clock(NOON + 3 * DAY)}"
            )
            other = await says(world, "/usage", sender="bob")
            assert "No thread with Codex yet" in other and "Today" not in other and "62% used" in other


async def test_failed_stopped_and_running_turns_each_count_once(autojump_clock):
    async with open_world(agent=Reporter(TokenUsage(100, 1), later=[TokenUsage(150, 2)])) as world:
        for text in "fail model_error", "hang", "/stop", "sleep 10":
            await world.ask(text)
        for _ in range(2):
            assert (await says(world, "/usage")).count("300 in, 3 out") == 2
        await trio.sleep(10)
        assert (await says(world, "/usage")).count("350 in, 4 out") == 2


async def test_today_begins_at_the_machines_midnight(autojump_clock, set_time):
    async with open_world(agent=Reporter(TokenUsage(100, 1))) as world:
        set_time(NOON + 12 * HOUR - 1)
        await world.ask("late")
        set_time(NOON + 12 * HOUR)
        assert "Today" not in await says(world, "/usage")
        await world.ask("early")
        assert "200 in, 2 out\n\n**Today in this chat**\n- Tokens: 100 in" in await says(world, "/usage")


async def test_today_names_the_agents_if_there_are_several(autojump_clock, with_claude):
    with_claude(Reporter(TokenUsage(7, 8), Cost(0.0042, "eur")))
    async with open_world(agent=Reporter(TokenUsage(999_999, 12_345)), lang="zh") as world:
        await world.ask("one")
        await world.ask("use claude to look")
        assert (await says(world, "/usage")).endswith(
            "- Codex：输入 1M，输出 12.3k\n- claude：输入 7，输出 8 · 约 0.0042 EUR\n\n"
            "Codex 未提供：上下文用量、费用、套餐限额。"
        )


async def test_a_recount_corrects_its_own_turn_and_leaves_a_later_context_alone(autojump_clock):
    agent = Reporter(TokenUsage(1, 2, is_partial=True), ContextUsage(10, 100))
    async with open_world(agent=agent) as world:
        await world.ask("one")
        agent.events = [TokenUsage(100, 200), ContextUsage(30, 100)]
        await world.ask("two")
        agent.requests[0].on_recount(TokenUsage(10, 20))
        usage = await says(world, "/usage")
    assert usage.count("110 in, 220 out") == 2 and "30% full" in usage


async def test_the_tokens_of_an_agent_that_leaves_some_out_are_a_lower_bound(autojump_clock, with_claude):
    (agent := Reporter(TokenUsage(7, 8))).undercounts_tokens = True
    with_claude(agent)
    async with open_world(agent=Reporter(TokenUsage(1, 2))) as world:
        await world.ask("one")
        await world.ask("use claude to look")
        assert "- Codex: 1 in, 2 out\n- claude: at least 7 in, 8 out" in await says(world, "/usage")


async def test_an_agent_that_reports_nothing_gets_one_line(autojump_clock):
    async with open_world() as world:
        await world.ask("one")
        assert await says(world, "/usage") == "Not reported by Codex: context, tokens, cost, plan limits."


async def test_a_window_that_has_reset_is_not_shown_as_full(autojump_clock, set_time):
    agent = Reporter(RateLimits((RateWindow(100, 300, NOON + HOUR), RateWindow(100, 60, name="opus"))))
    async with open_world(agent=agent) as world:
        await world.ask("one")
        agent.events = [RateLimits((RateWindow(30, 7 * 1440, NOON + DAY),))]
        await world.ask("two")
        assert (await says(world, "/usage")).count("100% used") == 2
        set_time(NOON + HOUR)
        rows = f"- 1-hour `opus`: has reset\n- 5-hour: has reset\n- 7-day: 30% used as of {clock(NOON)} · "
        assert rows in await says(world, "/usage")


@pytest.mark.parametrize(("delay", "windows"), [(math.inf, ()), (0, AgentError(Failure.MODEL_ERROR))])
async def test_a_slow_or_failing_agent_leaves_the_last_known_limits(delay, windows, autojump_clock):
    agent = Subscriber(RateLimits((RateWindow(90, 60),)))
    agent.windows = [RateWindow(10, 300)]
    async with open_world(agent=agent) as world:
        await world.ask("one")
        assert "**Plan limits**\n- 5-hour: 10% used\n\nNot" in await says(world, "/usage")
        agent.delay, agent.windows = delay, windows
        assert "10% used\n\nCodex could not look up" in await says(world, "/usage", wait=5)


async def test_nonsense_from_an_agent_is_left_out(autojump_clock):
    windows = [RateWindow(math.inf, 5, 1e18, f"`*{number}\ud83d\n" * 999) for number in range(50)]
    windows.append(RateWindow(math.nan, 7, math.nan))
    events = TokenUsage(-5, 10**30), Cost(math.nan), ContextUsage(5), RateLimits(tuple(windows))
    async with open_world(agent=Reporter(*events)) as world:
        assert (await world.ask("one")) == ["echo: one"]
        reply = await says(world, "/usage")
        assert "5 tokens, limit unknown" in reply and "Tokens: 0 in" in reply and reply.endswith(": cost.")
        assert reply.count("`: 100% used\n") == MAX_WINDOWS and len(reply) < 1000


async def test_a_turn_counts_although_the_store_failed_at_its_end(autojump_clock):
    async with open_world(agent=Reporter(TokenUsage(100, 1))) as world:
        await world.ask("sleep 2")
        read_only(world.store)
        await trio.sleep(20)
        read_only(world.store, False)
        assert (await says(world, "/usage", wait=10)).count("100 in, 1 out") == 2


async def test_old_days_and_limits_are_pruned(autojump_clock, set_time):
    async with open_world(agent=Reporter(TokenUsage(1, 1), RateLimits((RateWindow(1),)))) as world:
        await world.ask("one")
        database = world.store.database
        for now, left in (NOON, [1, 1]), (NOON + DAY, [0, 1]), (NOON + KEEP_LIMITS + 1, [0, 0]):
            set_time(now)
            for stale in world.store.usage.stale_rows():
                for row in database.read(stale.find, *stale.values):
                    database.write(stale.delete, *row)
            assert [len(database.read(f"SELECT * FROM {t}")) for t in ("daily_usage", "rate_limits")] == left


async def test_a_full_context_warns_after_the_answer_and_again_only_once_it_has_emptied(autojump_clock):
    agent, store, warned_at = Compacter(), memory_store(), []
    with closing(store.database):
        for percent in 79, 80, 95, 70, 90, 20, 85:
            agent.events = [ContextUsage(percent, 100)]
            async with open_world(agent=agent, store=store, link=FakeLink(buttons=True)) as world:
                await world.ask("go on")
                for offer in offers(world):
                    warned_at.append(percent)
                    said = [item for _, item in world.link.sent if isinstance(item, Text | Question)]
                    assert said == [Text("echo: go on"), offer] and f"{percent}% full" in offer.markdown
                    assert [button.command for button in offer.buttons] == ["/compact", "/new"]
    assert warned_at == [80, 85]


async def test_a_stopped_turn_leaves_the_warning_to_the_next_and_a_new_thread_has_its_own(autojump_clock):
    async with open_world(agent=Reporter(ContextUsage(90, 100))) as world:
        await world.ask("hang")
        assert "90%" not in await says(world, "/stop")
        for _ in range(2):
            _, warning = await world.ask("go on")
            assert "`/new`" in warning and "compact" not in warning.lower()
            await world.ask("/new")


async def test_compacting_is_not_offered_for_an_agent_that_the_command_would_not_reach(
    autojump_clock, with_claude
):
    with_claude(Compacter(ContextUsage(90, 100)))
    async with open_world() as world:
        _, warning = await world.ask("use claude to look")
        assert warning.startswith("claude's context") and "/compact" not in warning


async def test_compacting_empties_a_context_even_if_the_agent_gives_no_new_number(autojump_clock):
    agent = Compacter(ContextUsage(90, 100))
    async with open_world(agent=agent) as world:
        await world.ask("go on")
        agent.events = ()
        await world.ask("/compact fail model_error")
        assert "90% full" in await says(world, "/usage")
        await world.ask("/compact")
        assert await says(world, "/usage") == (
            "**This thread (Codex)**\n- Context: compacted; its new size shows after your next task\n\n"
            "Not reported by Codex: tokens, cost, plan limits."
        )
        agent.events = [ContextUsage(85, 100)]
        assert "85% full" in await says(world, "go on")


async def test_a_delegated_task_counts_for_the_day_and_does_not_warn(autojump_clock, with_claude):
    with_claude(Reporter(TokenUsage(7, 8), ContextUsage(99, 100)))
    async with open_world(agent=Delegator()) as world:
        assert await world.ask("hand claude look") == ["echo: look"]
        assert (await says(world, "/usage")).startswith("**Today in this chat**\n- claude: 7 in, 8 out\n")


async def test_a_signed_out_agent_gets_the_advice_to_sign_in(autojump_clock):
    (agent := Subscriber()).windows = AgentError(Failure.SIGNED_OUT)
    async with open_world(agent=agent) as world:
        reply = await says(world, "/usage")
    assert "`claw login`" in reply and "in a moment" not in reply
