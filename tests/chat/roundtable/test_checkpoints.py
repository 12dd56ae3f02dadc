import random
import time
from pathlib import Path

import pytest
import trio
import trio.testing
from msgspec import json

from claw.chat.gate import Gate
from claw.chat.race.rules import Race, read_race
from claw.chat.roundtable.checkpoints import LISTEN_FOR
from claw.config.settings import Project
from claw.core.outbound import File, Question, Settled, Text
from claw.core.turns import Workspace
from claw.store.races import OpenRace
from claw.store.roundtables import KEEP_SECONDS
from claw.texts import Say
from tests import phrases
from tests.chat.rig import START, all_ended, buttons, kept, open_roundtable, read_only, says, sent
from tests.fakes.roundtable import ROUND
from tests.fakes.world import FakeLink, memory_store
from tests.store.rig import prune

SHOP = Project("shop", Workspace(Path("/shop")), model="big")


def age(store, seconds):
    store.database.write("UPDATE roundtables SET since = since - ?", seconds)


async def test_a_checkpoint_and_the_minutes_outlast_restarts(tmp_path, autojump_clock):
    store = memory_store()
    async with open_roundtable(tmp_path, store=store, link=FakeLink(buttons=True)) as world:
        await world.ask(START, wait=ROUND)
        await world.ask("mind Windows")
        finish = buttons(world)[1]
    async with open_roundtable(tmp_path, store=store, link=FakeLink(buttons=True)) as world:
        await trio.sleep(ROUND)
        assert not world.link.sent
        await world.ask(finish, wait=ROUND, pressed=True)
        assert "mind Windows" in world.agent.prompts[0] and len(sent(world, File)) == 1
    async with open_roundtable(tmp_path, store=store) as world:
        await world.ask("now implement it")
        assert "Use two files." in world.agent.prompts[0]
        assert not sent(world, File) and kept(store) == [0, 0]


@pytest.mark.parametrize("rounds", [0, 1])
async def test_a_crash_in_mid_round_replays_nothing(tmp_path, autojump_clock, rounds):
    store, left = memory_store(), memory_store()
    async with open_roundtable(tmp_path, store=store) as world:
        for _ in range(rounds):
            await world.ask(START, wait=ROUND)
        await world.ask("/continue" if rounds else START, wait=15)
        await world.ask("mind Windows")
        store.database._connection.backup(left.database._connection)
    async with open_roundtable(tmp_path, store=left) as world:
        await trio.sleep(ROUND)
        assert not world.agent.requests and all_ended(world)
        if rounds:
            assert "back where it was after round 1" in world.link.texts()[-1]
            assert "Checkpoint · round 2" in await says(world, "/continue", ROUND)
            assert "mind Windows" in world.agent.prompts[0]
        else:
            assert world.link.texts()[-1] == Say.ROUNDTABLE_CUT_SHORT.english and kept(left) == [0, 0]


async def test_a_forgotten_roundtable_gives_the_chat_back(tmp_path, autojump_clock):
    async with open_roundtable(tmp_path) as world:
        await world.ask(START, wait=ROUND)
        age(world.store, LISTEN_FOR)
        notice, answer = await world.ask("hello")
        assert "over an hour" in notice and answer == "echo: hello"
        assert await world.ask("again") == ["echo: again"]
        assert "Checkpoint · round 2" in await says(world, "/continue", ROUND)
        assert Say.ROUNDTABLE_NOTED.english in await says(world, "back again")
        age(world.store, KEEP_SECONDS + 1)
        prune(world.store)
        assert kept(world.store) == [0, 0]


@pytest.mark.parametrize(
    "move", ["/project shop", "/new", "/switch 1", "/agent claude", "/stop", "/access read"]
)
async def test_the_next_prompt_carries_the_minutes_wherever_the_chat_has_gone(
    tmp_path, autojump_clock, claude, move
):
    async with open_roundtable(tmp_path, projects=(SHOP,)) as world:
        for text in ("hello", START, "/finish", move):
            await world.ask(text, wait=ROUND)
        said = await says(world, "now implement it")
        assert "Use two files." in said and ("another project" in said) == (move == "/project shop")
        assert (await says(world, "and test it")).endswith("echo: and test it")


async def test_picking_an_older_races_winner_does_not_use_up_newer_minutes(tmp_path, autojump_clock):
    async with open_roundtable(tmp_path) as world:
        await world.ask(START, wait=ROUND)
        chat = world.link.sent[-1][0]
        race = Race(id="abcd1234", task="", project="", width=1, entrants=(), has_minutes=True)
        world.store.races.put(chat, OpenRace(race.id, time.time(), json.encode(race)))
        await world.ask("/finish", wait=ROUND)
        assert not read_race(world.store.races.of(chat).saved).has_minutes


async def test_a_roundtable_stays_in_its_project_and_says_how_to_go_back(tmp_path, autojump_clock):
    async with open_roundtable(tmp_path, projects=(SHOP,)) as world:
        for text in ("/project shop", START, "/project default", "/continue"):
            await world.ask(text, wait=ROUND)
        assert "first send `/project shop`" in await says(world, "/finish", ROUND)
        assert {request.workspace.folder.name for request in world.agent.requests} == {"shop"}
        assert {request.model for request in world.agent.requests} == {"big"}
        assert "Use two files." in await says(world, "now implement it")


async def test_a_roundtable_whose_project_is_gone_can_only_be_stopped(tmp_path, autojump_clock):
    store = memory_store()
    async with open_roundtable(tmp_path, store=store, projects=(SHOP,)) as world:
        for text in ("/project shop", START):
            await world.ask(text, wait=ROUND)
    async with open_roundtable(tmp_path, store=store) as world:
        assert await says(world, "/continue") == Say.ROUNDTABLE_PROJECT_GONE.english
        assert await says(world, "/stop") == Say.ROUNDTABLE_STOPPED.english
        assert not world.agent.requests and kept(store) == [0, 0]


async def test_a_round_outlasts_a_full_disk(tmp_path, autojump_clock):
    async with open_roundtable(tmp_path) as world:
        await world.ask(START)
        read_only(world.store)
        await trio.sleep(2 * ROUND)
        read_only(world.store, False)
        await trio.sleep(ROUND)
        kinds = [text.scene.kind for text in sent(world, Text) if text.scene]
        assert kinds == ["seats", "contribution", "contribution", "checkpoint"] and all_ended(world)


@pytest.mark.parametrize("seed", range(25))
async def test_any_order_of_messages_ends_each_of_them(tmp_path, autojump_clock, seed):
    dice = random.Random(seed)
    async with open_roundtable(tmp_path, link=FakeLink(buttons=True, preview_every=1)) as world:
        for _ in range(30):
            text = dice.choice([START, START, "/continue", "/finish", "/stop", "words", "/new", "", ""])
            if text:
                await world.tell(text)
            elif questions := sent(world, Question):
                await world.tell(dice.choice(dice.choice(questions[-2:]).buttons).command, pressed=True)
            await trio.sleep(dice.choice([0, 0, 5, 10, 30, ROUND]))
        await world.ask("/stop", wait=ROUND)
        assert all_ended(world) and not world.agent.running and kept(world.store)[0] == 0
        assert not any(phrases.says(text, Say.CRASHED) for text in world.link.texts())
        assert [each.id for each in sent(world, Settled)] == [each.id for each in sent(world, Question)]
        story = "".join(
            "M" if isinstance(item, File) else "S"
            for item in sent(world, Text | File)
            if isinstance(item, File) or (item.scene and item.scene.kind == "seats")
        )
        assert "MM" not in f"M{story}"


async def test_a_comment_never_becomes_a_task_because_the_store_fails(tmp_path, monkeypatch, autojump_clock):
    async with open_roundtable(tmp_path) as world:
        await world.ask(START, wait=ROUND)
        admit = Gate.admit

        def admit_then_fail(*arguments):
            work = admit(*arguments)
            read_only(world.store)
            return work

        monkeypatch.setattr(Gate, "admit", admit_then_fail)
        await world.ask("delete the old module")
        read_only(world.store, False)
        await trio.sleep(10)
        assert "delete the old module" not in world.agent.prompts
        assert Say.ROUNDTABLE_NOTED.english in world.link.texts()[-1]
