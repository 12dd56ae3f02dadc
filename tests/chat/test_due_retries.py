import time
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
import trio

from claw.chat.chat import clock
from claw.chat.commands.retry import MAX_DUE_PER_CHAT
from claw.chat.due_retries import LOOK_EVERY, MAX_LATE, MAX_READS, USUAL_WAIT
from claw.chat.offers import MAX_KEPT
from claw.config.settings import Project
from claw.core.errors import ClawError
from claw.core.files import Attachment
from claw.core.turns import AgentError, Failure, Workspace
from claw.store.due_retries import DueRetries
from claw.texts import Say
from tests.chat.failing import HOUR, Failing, WallClock, limited
from tests.chat.rig import LinkWithCopies, all_ended, offers, press, read_only
from tests.fakes.world import FakeLink, memory_store, open_world
from tests.phrases import says

SOON = 3 * LOOK_EVERY


@pytest.fixture
async def wall(monkeypatch):
    monkeypatch.setattr(time, "time", wall := WallClock())
    return wall


@asynccontextmanager
async def waiting(error=None, link=None, sender="alice", **options):
    """A world in which "deploy" has met a limit, and "Retry when it resets" has been pressed."""
    link, agent = link or LinkWithCopies(), Failing(error or limited())
    async with open_world(link=link, agent=agent, store=memory_store(), **options) as world:
        world.store.access.pair("im", sender)
        tell = link.tell if isinstance(link, LinkWithCopies) else type(world).tell
        await tell(world, "deploy", sender=sender)
        await trio.sleep(1)
        await world.ask(offers(world)[0].buttons[1].command, pressed=True, sender=sender)
        yield world


def restart(world, **options):
    link = LinkWithCopies(world.link.copies) if isinstance(world.link, LinkWithCopies) else FakeLink()
    return open_world(store=world.store, link=link, **options)


def told(world, phrase, **values):
    texts = [*world.link.texts(), *(offer.markdown for offer in offers(world))]
    return any(says(text, phrase, **values) for text in texts)


async def test_it_runs_once_after_the_reset_and_holds_nothing_meanwhile(wall, autojump_clock):
    async with waiting(error := limited(), max_concurrent=1) as world:
        later, at = offers(world)[0].buttons[1], clock(error.resets_at)
        assert later.label == Say.RETRY_AT_RESET.text("en", time=at)
        assert says(*await world.ask(later.command, pressed=True), Say.RETRY_SET, time=at)
        assert says(*await world.ask("/retry"), Say.RETRY_SET_FOR, time=at)
        assert await world.ask("other") == ["echo: other"]
        await trio.sleep(error.resets_at - time.time())
        assert world.agent.prompts == ["deploy", "other"] and not world.app.router.conversations
        await trio.sleep(24 * HOUR)
        assert world.link.texts()[-2:] == [Say.RETRY_DUE.english, "echo: deploy"]
        assert world.agent.prompts == ["deploy", "other", "deploy"] and all_ended(world)
        assert says(*await press(world, Say.RETRY_NOW), Say.NO_SUCH_RETRY)


@pytest.mark.parametrize("resets_at", [None, 5, float("inf"), float("nan")])
async def test_without_a_usable_time_it_waits_as_long_as_the_button_says(resets_at, wall, autojump_clock):
    async with waiting(AgentError(Failure.RATE_LIMITED, resets_at=resets_at)) as world:
        assert offers(world)[0].buttons[1].label == "Retry in 15 min"
        await trio.sleep(USUAL_WAIT - 5)
        assert len(world.agent.prompts) == 1
        await trio.sleep(SOON)
        assert len(world.agent.prompts) == 2


async def test_a_retry_that_fails_again_waits_for_a_person(wall, autojump_clock):
    async with waiting() as world:
        world.agent.errors.append(limited(2 * HOUR))
        await trio.sleep(9 * HOUR)
        assert len(world.agent.prompts) == 2
        assert await press(world, Say.RETRY) == ["echo: deploy"]


@pytest.mark.parametrize("how", ["button", "/retry {} DISCARD", "/stop", "now"])
async def test_it_can_be_cancelled_or_brought_forward(how, wall, autojump_clock):
    async with waiting() as world:
        if how.startswith("/"):
            [reply] = await world.ask(how.format(offers(world)[0].reply_to.code))
            assert says(reply, Say.DUE_CANCELLED, count=1) or says(reply, Say.RETRY_DISCARDED)
        else:
            await press(world, Say.CANCEL if how == "button" else Say.RETRY_NOW)
        await trio.sleep(2 * HOUR)
        assert len(world.agent.prompts) == 1 + (how == "now") and not world.store.due_retries.all()


async def test_a_stop_just_before_it_is_sent_still_cancels_it(wall, autojump_clock):
    async with waiting() as world:
        await world.ask("hang")
        route = world.app.router._retries._route

        async def behind_a_stop(message):
            await world.tell("/stop")
            await route(message)

        world.app.router._retries._route = behind_a_stop
        wall.sleep_machine(HOUR)
        await trio.sleep(SOON)
        assert world.agent.prompts == ["deploy", "hang"] and all_ended(world)
        assert says(world.link.texts()[-1], Say.DUE_CANCELLED, count=1)


@pytest.mark.parametrize("asleep", [8 * HOUR, HOUR + MAX_LATE])
async def test_it_follows_the_wall_clock_but_is_not_run_days_late(asleep, wall, autojump_clock):
    async with waiting() as world:
        wall.sleep_machine(asleep)
        await trio.sleep(SOON)
        if asleep > MAX_LATE:
            assert told(world, Say.DUE_TOO_LATE) and len(world.agent.prompts) == 1
            await press(world, Say.RETRY)
        assert len(world.agent.prompts) == 2


async def test_it_does_not_follow_the_chat_into_another_project(wall, autojump_clock):
    async with waiting(projects=(Project("shop", Workspace(Path("/shop"))),)) as world:
        await world.ask("/project shop", wait=2 * HOUR)
        notice = offers(world)[-1]
        assert says(notice.markdown, Say.DUE_NOT_RUN) and says(notice.markdown, Say.RETRY_ELSEWHERE)
        await world.ask("/project default", wait=HOUR)
        assert len(world.agent.prompts) == 1
        assert await press(world, Say.RETRY, notice) == ["echo: deploy"]


async def test_nor_into_the_folder_that_a_restart_makes_the_default(wall, autojump_clock):
    async with waiting() as world:
        pass
    async with restart(world, workspace=Workspace(Path("/other"))) as world:
        await trio.sleep(2 * HOUR)
        assert told(world, Say.RETRY_PROJECT_LEFT) and not world.agent.requests


async def test_it_does_not_run_for_someone_who_has_lost_access(wall, autojump_clock):
    async with waiting(sender="carol") as world:
        world.store.database.write("DELETE FROM pairings")
        await trio.sleep(2 * HOUR)
        assert says(world.link.texts()[-1], Say.SENDER_REVOKED) and len(world.agent.prompts) == 1


async def test_it_leaves_the_files_that_wait_for_the_next_prompt(files, wall, autojump_clock):
    async with waiting(files=files) as world:
        await world.ask("", attachments=(Attachment("new.png"),), wait=2 * HOUR)
        await world.ask("what is this?")
        assert [len(request.files) for request in world.agent.requests] == [0, 0, 1]


async def test_it_outlasts_other_offers_and_a_failing_store(wall, autojump_clock):
    async with waiting(link=FakeLink(buttons=True)) as world:
        for _ in range(MAX_KEPT):
            await world.ask("fail model_busy", sender="bob")
        read_only(world.store)
        await trio.sleep(2 * HOUR)
        read_only(world.store, False)
        await trio.sleep(SOON)
        assert world.agent.prompts.count("deploy") == 2


async def test_it_survives_a_restart_and_waits_for_the_service(wall, autojump_clock):
    async with waiting(limited(8 * 24 * HOUR)) as world:
        copy, world.link.copies["copy-0"] = world.link.copies["copy-0"], ClawError("no network")
    wall.sleep_machine(8 * 24 * HOUR)
    for stale in world.store.stale_rows(7 * 24 * HOUR):
        for row in world.store.database.read(stale.find, *stale.values):
            world.store.database.write(stale.delete, *row)
    async with restart(world) as world:
        await trio.sleep(SOON)
        world.link.copies["copy-0"] = copy
        await trio.sleep(SOON)
        assert world.agent.prompts == ["deploy"]


async def test_a_service_that_stays_out_of_reach_is_reported(wall, autojump_clock):
    async with waiting() as world:
        world.link.copies["copy-0"] = ClawError("no network")
    async with restart(world) as world:
        await trio.sleep(HOUR + MAX_READS * LOOK_EVERY + SOON)
        assert told(world, Say.COPY_FAILED, why="no network") and all_ended(world)


async def test_a_stop_that_was_sent_while_claw_was_down_comes_first(wall, autojump_clock):
    async with waiting() as world:
        wall.sleep_machine(HOUR)
    async with restart(world) as world:
        await trio.sleep(LOOK_EVERY / 2)
        await world.ask("/stop", age=600, wait=HOUR)
        assert not world.agent.requests


async def test_where_the_words_are_lost_the_chat_is_told_at_the_restart(wall, autojump_clock):
    async with waiting(link=FakeLink(buttons=True)) as world:
        pass
    async with restart(world) as world:
        await trio.sleep(1)
        assert says(*world.link.texts(), Say.DUE_WORDS_LOST)
        await trio.sleep(2 * HOUR)
        assert len(world.link.texts()) == 1 and not world.agent.requests


async def test_a_crash_just_after_it_was_recorded_does_not_run_it_twice(wall, monkeypatch, autojump_clock):
    with monkeypatch.context() as crash:
        crash.setattr(DueRetries, "mark_sent", lambda *_: None)
        crash.setattr("claw.chat.router.Router._end_unfinished", lambda self, key, *_: self._live.pop(key))
        async with waiting() as world:
            crash.setattr("claw.chat.router.Router._deliver", lambda *_: None)
            await trio.sleep(HOUR + SOON)
    assert not all_ended(world)
    async with restart(world) as world:
        await trio.sleep(HOUR)
        assert told(world, Say.RESTARTED) and not world.agent.requests and all_ended(world)


async def test_only_a_few_wait_in_one_chat(wall, autojump_clock):
    async with open_world() as world:
        for _ in range(MAX_DUE_PER_CHAT + 1):
            [failed] = await world.ask("fail rate_limited")
            [reply] = await world.ask(failed.split("`")[-2])
        assert says(reply, Say.TOO_MANY_DUE) and len(world.store.due_retries.all()) == MAX_DUE_PER_CHAT


async def test_with_none_waiting_the_store_is_left_alone(wall, autojump_clock):
    async with waiting() as world:
        await trio.sleep(2 * HOUR)
        statements = []
        world.store.database._connection.set_trace_callback(statements.append)
        await trio.sleep(HOUR)
        assert not statements
