from types import SimpleNamespace

import pytest
import trio

from claw.chat.schedules import proposals
from claw.chat.turn.tools import ToolContext
from claw.core.outbound import MAX_QUESTION_BYTES, Settled
from claw.store.schedules import PROPOSAL_LIFETIME
from claw.texts import Say
from tests.chat.rig import offers, press
from tests.chat.schedules.rig import ZONE, make, open_chat, propose, senders, tasks, told
from tests.fakes.world import memory_store
from tests.phrases import says

pytestmark = pytest.mark.usefixtures("wall")


async def test_a_proposal_runs_nothing_until_it_is_confirmed_and_then_has_the_confirmers_rights(
    autojump_clock,
):
    async with open_chat(store=(store := memory_store())) as world:
        result = await propose(
            world, group="g", task="look\u202e ```", cron="*/10 * * * *", delay="", at=None
        )
        [asked] = offers(world)
        assert result.ok and "Fri 2027-01-01 09:20" in result.text
        assert "````\nlook⟨U+202E⟩ ```\n````" in asked.markdown and ZONE in asked.markdown
        assert asked.markdown.count("- Fri 2027-01-01 09:") == 3
        await trio.sleep(200)
    async with open_chat(store=store) as world:
        assert says(*await press(world, Say.CONFIRM_SCHEDULE, asked), Say.PROPOSAL_NOT_OPEN)  # another chat
        assert says(*await press(world, Say.CONFIRM_SCHEDULE, asked, sender="bob", group="g"), Say.SCHEDULED)
        for label in Say.CONFIRM_SCHEDULE, Say.DISCARD:
            assert says(*await press(world, label, asked, group="g"), Say.PROPOSAL_TAKEN)
        assert [(each.id, each.markdown) for each in offers(world, Settled)] == [(asked.id, asked.markdown)]
        await trio.sleep(600)
        assert senders(world) == ["bob"]


@pytest.mark.parametrize(
    ("when", "shown"),
    [
        ({"at": "tomorrow 15:00"}, "Sat 2027-01-02 15:00"),
        ({"delay": "2h"}, "Fri 2027-01-01 10:58"),
        ({"at": "20:00", "time_zone": "America/New_York"}, "Thu 2026-12-31 20:00"),
    ],
)
async def test_one_time_is_shown_in_its_zone(when, shown, autojump_clock):
    async with open_chat(buttons=False) as world:
        await propose(world, task="look", **when)
        assert shown in world.link.texts()[0] and "`/schedule confirm " in world.link.texts()[0]
        assert shown in (await world.ask("/schedule confirm"))[0]


async def test_a_time_that_passed_before_the_confirmation_runs_then(autojump_clock):
    async with open_chat() as world:
        await propose(world, task="look", delay="30s")
        await trio.sleep(300)
        assert says((await press(world, Say.CONFIRM_SCHEDULE, wait=20))[0], Say.SCHEDULE_TIME_PASSED)
        assert tasks(world)[1:] == ["look"]


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ({"cron": "0 9 * * *"}, "Give `task`"),
        ({"task": "x"}, "exactly one"),
        ({"task": "x", "cron": "0 9 * * *", "at": "09:00"}, "exactly one"),
        ({"task": "x", "delay": 60}, "as a string"),
        ({"task": "x", "cron": "0 0 9 * * *"}, "seconds"),
        ({"task": "x", "at": "2025-06-01 15:00"}, f"It is now Fri 2027-01-01 08:58 in {ZONE}"),
        ({"task": "x", "at": "明天下午三点"}, "`tomorrow 15:00`"),
        ({"task": "x", "delay": "1h", "time_zone": "../Beijing"}, "IANA"),
        ({"task": "x" * 9000, "delay": "1h"}, "too long"),
    ],
)
async def test_a_models_mistake_is_explained_to_it(arguments, hint, autojump_clock):
    async with open_chat() as world:
        result = await propose(world, **arguments)
        assert not result.ok and hint in result.text and not offers(world)


async def test_a_long_task_is_shown_whole_before_the_buttons(autojump_clock):
    async with open_chat() as world:
        await propose(world, task=(task := "很长的任务" * 1000), delay="1h")
        assert task in world.link.texts()[0]
        assert len(offers(world)[0].markdown.encode()) <= MAX_QUESTION_BYTES


async def test_a_proposal_expires_is_discarded_or_gives_way_to_newer_ones(wall, monkeypatch, autojump_clock):
    monkeypatch.setattr(proposals, "MAX_IN_CHAT", 2)
    async with open_chat() as world:
        kept = await make(world, "@yearly kept")
        for task in "abc":
            await propose(world, task=task, cron="@daily")
        oldest, second, third = offers(world)
        await press(world, Say.DISCARD, second)
        for gone in oldest, second:
            assert says(*await press(world, Say.CONFIRM_SCHEDULE, gone), Say.PROPOSAL_NOT_OPEN)
        await propose(world, task="d", cron="@daily")
        assert says(*await world.ask("/schedule cancel"), Say.SCHEDULE_WHICH)
        wall.sleep_machine(PROPOSAL_LIFETIME)
        assert says(*await press(world, Say.CONFIRM_SCHEDULE, third), Say.PROPOSAL_NOT_OPEN)
        [stale] = world.store.schedules.stale_rows()
        for row in world.store.database.read(stale.find, *stale.values):
            world.store.database.write(stale.delete, *row)
        assert world.store.database.read("SELECT id FROM schedules") == [(kept,)]


async def test_plain_words_go_to_the_agent_and_the_chat_is_told_if_it_proposes_nothing(autojump_clock):
    async with open_chat() as world:
        await world.ask('/schedule propose {"task": "look", "delay": "1h"}')
        assert len(offers(world)) == 1 and not told(world, Say.NOTHING_SCHEDULED)
        [reply] = await world.ask("/schedule run the tests at noon")
        assert world.agent.prompts[-1] == "run the tests at noon" + proposals.USE_THE_TOOL
        assert says(reply, Say.NOTHING_SCHEDULED)


async def test_no_schedule_is_proposed_by_a_schedule_a_bot_or_an_entrant(autojump_clock):
    async with open_chat(allow=("alice", "ci")) as world:
        task = 'propose {"task": "look", "delay": "1h"}'
        await world.ask(f"/schedule in 5s {task}", wait=10)
        await world.ask(task, sender="ci", from_bot=True, group="g")
        entrant = ToolContext(SimpleNamespace(store=None), None, world.event(text=""), *[None] * 3, (), False)
        results = [*world.agent.results, await proposals.propose(entrant, {"task": "look", "delay": "1h"})]
        assert ["in this turn" in each.text for each in results] == [True] * 3 and not offers(world)
