from pathlib import Path

import pytest
import trio

from claw.chat.schedules import making
from claw.config.settings import Project
from claw.core.turns import Workspace
from claw.texts import Say
from tests.chat.rig import offers, press
from tests.chat.schedules.rig import DAY, ZONE, make, open_chat, senders, tasks, told
from tests.phrases import says

pytestmark = pytest.mark.usefixtures("wall")


async def test_a_cron_expression_takes_effect_as_typed_and_shows_three_times_and_the_zone(autojump_clock):
    async with open_chat() as world:
        [reply] = await world.ask("/schedule 0 9 * * 1-5 sum up\r\nthe commits")
        times = "- Fri 2027-01-01 09:00\n- Mon 2027-01-04 09:00\n- Tue 2027-01-05 09:00\n"
        assert times in reply and ZONE in reply and not says(reply, Say.SCHEDULE_OVER_CAP)
        await trio.sleep(118)
        assert tasks(world) == []
        await trio.sleep(2)
        assert tasks(world) == ["sum up\nthe commits"]


async def test_a_delay_counts_from_when_it_was_sent_and_runs_once(autojump_clock):
    async with open_chat() as world:
        [reply] = await world.ask("／schedule　in 10m　检查构建", age=240)
        assert "2027-01-01 周五 09:04" in reply
        await trio.sleep(365)
        assert tasks(world) == ["检查构建"] and not world.store.schedules.confirmed()


@pytest.mark.parametrize(
    ("typed", "phrase"),
    [
        ("", Say.NO_SCHEDULES),
        ("help", Say.SCHEDULES_USAGE),
        ("in 2h", Say.SCHEDULE_NEEDS_TASK),
        ("0 0 30 2 * look", Say.CRON_NEVER),
        ("0 0 9 * * * look", Say.CRON_SIX_FIELDS),
        ("@daily " + "x" * (making.MAX_TEXT + 1), Say.SCHEDULE_TOO_LONG),
        ("@daily use gemini to look", Say.OR_REWORD),
        ("pause a2a2a", Say.NO_SUCH_SCHEDULE),
        ("confirm", Say.PROPOSAL_NOT_OPEN),
    ],
    ids=lambda value: str(value)[:24],
)
async def test_what_makes_no_schedule_says_why(typed, phrase, autojump_clock):
    async with open_chat() as world:
        assert says(*await world.ask(f"/schedule {typed}"), phrase)
        assert not world.store.schedules.confirmed() and not tasks(world)


async def test_it_warns_of_more_runs_than_the_daily_cap_allows(autojump_clock):
    async with open_chat(max_daily_runs=24) as world:
        assert not says(*await world.ask("/schedule @hourly look"), Say.SCHEDULE_OVER_CAP)
        assert says(*await world.ask("/schedule */30 * * * * look"), Say.SCHEDULE_OVER_CAP)


async def test_a_chat_and_all_chats_have_a_bound(monkeypatch, autojump_clock):
    monkeypatch.setattr(making, "MAX_IN_CHAT", 1)
    monkeypatch.setattr(making, "MAX_SCHEDULES", 2)
    async with open_chat() as world:
        await make(world, "@daily one")
        assert says(*await world.ask("/schedule @daily two"), Say.SCHEDULES_FULL_HERE)
        await make(world, "@daily two", sender="bob")
        assert says(*await world.ask("/schedule @daily three", group="g"), Say.SCHEDULES_FULL)


async def test_it_is_made_at_once_during_a_task_but_behind_a_change_of_project(autojump_clock):
    async with open_chat(projects=(Project("site", Workspace(Path("/site"))),)) as world:
        await world.ask("sleep 30")
        assert says(*await world.ask("/schedule in 1m here"), Say.SCHEDULED)
        for text in "/project site", "/schedule in 2m there", "/project default":
            await world.ask(text)
        await trio.sleep(130)
        folders = [str(request.workspace.folder) for request in world.agent.requests]
        assert list(zip(tasks(world), folders, strict=True))[1:] == [("here", "/project"), ("there", "/site")]


async def test_the_lists_buttons_pause_resume_run_and_delete(wall, autojump_clock):
    async with open_chat() as world:
        await make(world, "0 9 * * * look")
        assert says(*await world.ask("/schedules"), Say.SCHEDULE_NEXT, time="Fri 2027-01-01 09:00")
        await press(world, Say.SCHEDULE_PAUSE, wait=600)
        assert "2027-01-02 09:00" in (await press(world, Say.SCHEDULE_RESUME, wait=60))[0]
        assert tasks(world) == []  # it makes up for nothing
        await press(world, Say.RUN_NOW)
        assert tasks(world) == ["look"]
        assert "0 9 * * * look" in (await press(world, Say.SCHEDULE_DELETE))[0]
        assert says(*await press(world, Say.RUN_NOW), Say.NO_SUCH_SCHEDULE)
        wall.sleep_machine(DAY)
        await trio.sleep(60)
        assert tasks(world) == ["look"]


async def test_a_long_list_has_a_button_that_opens_each(autojump_clock):
    async with open_chat() as world:
        ids = [await make(world, f"@daily task {number} " + "long " * 50 + "end") for number in range(4)]
        await world.ask("/schedule")
        assert [each.command for each in offers(world)[-1].buttons] == [
            f"/schedule show {each}" for each in ids
        ]
        assert "long end" in (await world.ask(f"/schedule show {ids[2]}", pressed=True))[0]
        await press(world, Say.SCHEDULE_DELETE)
        assert [each.id for each in world.store.schedules.confirmed()] == [*ids[:2], ids[3]]


async def test_without_buttons_the_list_says_what_to_type(autojump_clock):
    async with open_chat(buttons=False) as world:
        first, second = await make(world, "@daily hang on"), await make(world, "@daily two")
        assert says(*await world.ask("/schedule"), Say.SCHEDULES_USAGE, id=second)
        assert says(*await world.ask("/schedule delete"), Say.SCHEDULE_WHICH)
        assert says(*await world.ask(f"/schedule PAUSE `{second.upper()}`"), Say.SCHEDULE_PAUSED)
        assert says(*await world.ask(f"/schedule 删除{second}"), Say.SCHEDULE_DELETED)
        assert says(*await world.ask("/schedule resume"), Say.SCHEDULE_NOT_PAUSED)
        assert says(*await world.ask(f"/schedule run now {first}"), Say.SCHEDULE_STARTED)
        assert says(*await world.ask(f"/schedule run {first}"), Say.SCHEDULE_RUN_GOES_ON)
        assert tasks(world) == ["hang on"]


async def test_only_its_creator_and_the_owner_may_touch_it_and_each_with_their_own_rights(autojump_clock):
    async with open_chat(allow=("alice", "bob", "carol")) as world:
        name = await make(world, "0 10 * * * look" + " " * 100 + "and more", sender="bob", group="g")
        for verb in "pause", "resume", "run", "delete":
            reply = await world.ask(f"/schedule {verb} {name} mine", sender="carol", group="g")
            assert says(*reply, Say.SCHEDULE_IS_ANOTHERS)
        assert says(*await world.ask(f"/schedule show {name}"), Say.NO_SUCH_SCHEDULE)  # another chat's

        await world.ask(f"/schedule run {name}", sender="bob", group="g")
        assert "   and more" in (await world.ask(f"/schedule run {name}", group="g"))[0]
        assert senders(world) == ["bob"]
        await press(world, Say.SCHEDULE_RUN_AS_MINE, group="g")
        assert senders(world) == ["bob", "alice"] and world.store.schedules.find(name).creator == "bob"

        await world.ask(f"/schedule pause {name}", group="g")
        await world.ask(f"/schedule resume {name}", group="g")
        await press(world, Say.SCHEDULE_RESUME_AS_MINE, group="g", wait=3720)
        assert senders(world) == ["bob", "alice", "alice"]


async def test_a_listed_bot_makes_none(autojump_clock):
    async with open_chat(allow=("alice", "ci")) as world:
        for text in "/schedule @daily look", "/schedule every day, look", "/schedule confirm":
            await world.ask(text, sender="ci", from_bot=True, group="g")
        assert told(world, Say.SCHEDULE_NOT_FOR_BOTS) == 3 and not tasks(world)
