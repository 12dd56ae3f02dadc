import time
from pathlib import Path

import pytest
from msgspec.structs import replace

from claw.core.keys import ChatKey
from claw.core.turns import ThreadFacts
from claw.texts import Say
from tests.chat.commands.choosing import Offering, add_agents, command_of, labels, press, with_buttons
from tests.chat.rig import CLAUDE
from tests.fakes.world import open_world
from tests.phrases import says


@pytest.fixture
def claude(file, monkeypatch):
    add_agents(monkeypatch, claude=(agent := Offering(first_thread=50)))
    agent.titles["0a50-thread"] = "Fix the `login`\ntest\n\n[This is a group chat.]"
    return agent


async def test_a_button_goes_back_to_a_thread_and_its_agent(claude, autojump_clock):
    async with open_world(link=with_buttons()) as world:
        for text in ("use claude to fix", "other"):
            await world.ask(text)
        world.store.thread_history.add("0a1-thread", "user", "Kept by claw")
        [listed] = await world.ask("/sessions")
        assert listed.endswith("2. `Fix the login test` · just now · `claude`\n    `0a50-thread`")
        assert labels(world) == ["✓ 1. Kept by claw · just now", "2. Fix the login test · just now"]
        await world.ask("/new")
        await world.ask("a third, which renumbers the list")
        reply = await press(world, "2. Fix")
        assert "`Fix the login test`" in reply and says(reply, Say.NOW_ANSWERS, agent="claude")
        await world.ask("go on")
    assert (claude.prompts[-1], claude.requests[-1].thread) == ("go on", "0a50-thread")


@pytest.mark.parametrize("mood", ["hangs", "fails"])
async def test_an_agent_in_trouble_costs_only_its_own_titles(claude, mood, autojump_clock):
    (agent := Offering()).mood = mood
    async with open_world(agent=agent) as world:
        for text in ("use claude to fix", "other"):
            await world.ask(text)
        [listed] = await world.ask("/sessions", wait=4)
        assert "`0a1-thread`" in listed and "Fix the login" in listed


@pytest.mark.parametrize(("thread", "other"), [("2", "x"), ("ses_A", "ses_Ab"), ("long" * 30, "x")])
async def test_a_threads_button_never_means_another_thread(thread, other, autojump_clock):
    async with open_world(link=with_buttons()) as world:
        chats, key = world.store.chats, ChatKey("im", "private", "alice")
        for each in ("first", other, thread):
            chats.switch(key, each)
        await world.ask("/sessions")
        assert says(await press(world, "1."), Say.SWITCHED, id=thread)
        chats.forget_thread(key, thread)
        assert await world.ask(command_of(world, "1."), pressed=True) == [Say.NO_SUCH_THREAD.english]


async def test_a_disabled_agents_thread_says_how_to_enable_it(claude, file, autojump_clock):
    async with open_world() as world:
        await world.ask("use claude to fix")
        file.save([replace(CLAUDE, enabled=False)])
        assert says(*await world.ask("/switch 1"), Say.AGENT_IS_OFF, agent="claude")
        await world.ask("work")
    assert world.agent.prompts == ["work"]


def in_terminal(letter, age):
    thread = f"01a2ae87-05aa-7000-8000-0000{letter * 8}"
    return ThreadFacts(thread, Path("/project"), f"task {letter}", time.time() - age)


async def test_all_has_every_agents_terminal_threads_once(claude, autojump_clock):
    async with open_world(link=with_buttons()) as world:
        world.agent.recent = [in_terminal("a", 7_300)]
        claude.recent = [in_terminal("b", 90), *world.agent.recent]
        [listed] = await world.ask("/sessions all")
        assert listed.splitlines()[2:] == [
            "- `bbbbbbbb` · `task b` · 1 min ago · `claude`",
            "- `aaaaaaaa` · `task a` · 2 h ago · Codex",
        ]
        claude.elsewhere[claude.recent[0].id] = "/project"
        await press(world, "task b")
        await world.ask("go on")
    assert claude.requests[0].thread == claude.recent[0].id


@pytest.mark.parametrize("mood", ["hangs", "fails"])
async def test_all_names_an_agent_that_gave_no_list(claude, mood, autojump_clock):
    claude.mood = mood
    async with open_world() as world:
        world.agent.recent = [in_terminal("a", 0)]
        [listed] = await world.ask("/sessions all", wait=4)
        assert "task a" in listed and says(listed, Say.THREADS_UNKNOWN, agent="claude")


async def test_the_button_of_a_thread_without_a_title_names_its_agent_and_tasks(autojump_clock):
    async with open_world(link=with_buttons()) as world:
        for text in ("one", "two", "/new", "three", "/sessions"):
            await world.ask(text)
        assert labels(world) == ["✓ 1. Codex, 1 task · just now", "2. Codex, 2 tasks · just now"]
