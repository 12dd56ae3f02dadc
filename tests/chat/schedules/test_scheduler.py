from pathlib import Path

import pytest
import trio
from msgspec.structs import replace

from claw.config.settings import WEB, Project
from claw.core.turns import Workspace
from claw.store.schedules import Schedules, Timing
from claw.texts import Say
from tests.chat.rig import press, read_only
from tests.chat.schedules.rig import DAY, make, open_chat, senders, tasks, told
from tests.fakes.world import memory_store

pytestmark = pytest.mark.usefixtures("wall")


async def test_it_never_wakes_while_no_schedule_is_active(monkeypatch, autojump_clock):
    async with open_chat() as world:
        await make(world, "@daily look")
        await world.ask("/schedule pause")
        looks = []
        monkeypatch.setattr(Schedules, "confirmed", lambda *_: looks.append(1) or [])
        await trio.sleep(3600)
        assert not looks


async def test_after_days_without_its_account_it_makes_one_late_run_and_says_so(wall, autojump_clock):
    async with open_chat(store=(store := memory_store())) as world:
        await make(world, "0 9 * * * look")
    wall.sleep_machine(3 * DAY + 3600)
    async with open_chat(store=store, account="other") as world:
        await trio.sleep(100)
        assert not tasks(world)
    async with open_chat(store=store) as world:
        await trio.sleep(100)
        assert tasks(world) == ["look"] and "late" in world.link.texts()[0].lower()


async def test_a_pause_that_was_sent_while_claw_was_down_comes_before_the_late_run(wall, autojump_clock):
    async with open_chat(store=(store := memory_store())) as world:
        await make(world, "0 9 * * * look")
    wall.sleep_machine(3600)
    async with open_chat(store=store) as world:
        await trio.sleep(3)
        await world.ask("/schedule pause", wait=100)
        assert not tasks(world)


async def test_a_run_is_skipped_while_the_last_is_queued_or_running(autojump_clock):
    async with open_chat() as world:
        await make(world, "* * * * * sleep 100")
        await world.ask("sleep 150", wait=280)  # queued at 8:59, runs from 9:00:30 to 9:02:10
        assert len(senders(world)) == 1
        await trio.sleep(30)
        assert len(senders(world)) == 2


async def test_three_failures_pause_it_aloud_and_it_can_be_resumed(autojump_clock):
    async with open_chat() as world:
        await make(world, "* * * * * fail rate_limited", wait=600)
        assert len(tasks(world)) == 3 and told(world, Say.SCHEDULE_FAILED_OFTEN) == 1
        await press(world, Say.SCHEDULE_RESUME, wait=600)
        assert len(tasks(world)) == 6


async def test_a_stop_and_the_daily_cap_are_no_failures(autojump_clock):
    async with open_chat(max_daily_runs=3) as world:
        name = await make(world, "* * * * * hang on", wait=70)
        for _ in range(7):
            await world.ask("/stop", wait=60)
        schedule = world.store.schedules.find(name)
        assert (len(tasks(world)), schedule.state, schedule.failures) == (3, "active", 0)


async def test_one_that_runs_once_is_kept_until_its_task_is_done(autojump_clock):
    async with open_chat(store=(store := memory_store()), max_daily_runs=0) as world:
        await make(world, "in 5s look", wait=60)
        assert told(world, Say.SCHEDULE_NOT_DONE) == 1
        await press(world, Say.RUN_NOW)
        assert told(world, Say.SCHEDULE_CAP_REACHED) == 1
    async with open_chat(store=store) as world:
        await world.ask("/schedule resume", wait=60)
        assert tasks(world) == ["look"] and not store.schedules.confirmed()


async def test_it_is_paused_when_its_creator_has_lost_access(autojump_clock):
    async with open_chat(store=(store := memory_store())) as world:
        await make(world, "* * * * * look", sender="bob", group="g")
    async with open_chat(store=store, allow=("alice",)) as world:
        await trio.sleep(300)
        assert told(world, Say.SCHEDULE_CREATOR_GONE) == 1 and not senders(world)


async def test_it_runs_nowhere_else_when_its_project_is_gone(autojump_clock):
    async with open_chat(
        store=(store := memory_store()), projects=(Project("a", Workspace(Path("/a"))),)
    ) as world:
        await world.ask("/project a")
        await make(world, "* * * * * look")
        await world.ask("/project default")
    async with open_chat(store=store) as world:
        await trio.sleep(600)
        assert not tasks(world) and told(world, Say.SCHEDULE_FAILED_OFTEN) == 1


async def test_it_goes_with_its_web_chat(autojump_clock):
    async with open_chat(account=WEB, allow=("*",)) as world:
        chat = world.store.web_chats.create()
        await make(world, "* * * * * look", sender=chat, wait=70)
        world.store.web_chats.delete(chat)
        await trio.sleep(200)
        assert tasks(world) == ["look"] and not world.store.schedules.confirmed()


async def test_a_zone_that_the_machine_has_lost_pauses_that_schedule_alone(autojump_clock):
    async with open_chat() as world:
        lost = world.store.schedules.find(await make(world, "* * * * * lost"))
        world.store.schedules.save(replace(lost, timing=Timing("Gone/Away", "* * * * *")))
        await make(world, "* * * * * look", wait=70)
        assert tasks(world) == ["look"] and told(world, Say.SCHEDULE_ZONE_GONE) == 1


async def test_it_waits_for_a_store_that_fails(autojump_clock):
    async with open_chat() as world:
        await make(world, "0 9 * * * look")
        read_only(world.store)
        await trio.sleep(300)
        read_only(world.store, False)
        assert not tasks(world)
        await trio.sleep(100)
        assert tasks(world) == ["look"]
