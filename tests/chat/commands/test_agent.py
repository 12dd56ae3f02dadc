from pathlib import Path

import pytest
from msgspec.structs import replace

from claw.config.profiles import Profile
from claw.config.settings import Project
from claw.core.turns import ASSISTANT, Workspace
from claw.texts import Say
from tests.chat.commands.choosing import add_agents, command_of, labels, press, with_buttons
from tests.chat.rig import CLAUDE
from tests.fakes.world import FakeAgent, open_world
from tests.phrases import says


@pytest.mark.parametrize("name", ["claude", "ＣＬＡＵＤＥ-code", "Claude Code", "2"])
async def test_one_step_switches_and_default_undoes_it(claude, name, autojump_clock):
    async with open_world() as world:
        assert says(*await world.ask(f"/agent {name}"), Say.NOW_ANSWERS, agent="claude")
        for text in ("one", "/agent codex", "two", "/agent claude", "/agent 默认", "three"):
            await world.ask(text)
    assert (claude.prompts, world.agent.prompts) == (["one"], ["two", "three"])


async def test_the_list_says_what_to_type_only_where_there_are_no_buttons(claude, file, autojump_clock):
    file.save([CLAUDE, Profile(name="my tool", command="x")])
    async with open_world() as world:
        [listed] = await world.ask("/agents")
        assert "- Codex: `/agent codex` (current)\n- `claude`: `/agent claude`" in listed
        assert "`claw agents enable 'my tool'`" in listed
        assert says(*await world.ask("/agent My Tool"), Say.AGENT_IS_OFF)
        assert says(*await world.ask("/agent kimi"), Say.AGENT_IS_NOT_SET_UP)
        assert says(*await world.ask("/agent nobody"), Say.NO_AGENT_OF_THAT_NAME)
        assert list(world.states().values()) == ["answered", *["refused"] * 3]
    async with open_world(link=with_buttons()) as world:
        assert "/agent" not in (await world.ask("/agent"))[0]
        assert labels(world) == ["✓ Codex", "claude"]


@pytest.mark.parametrize("name", ["名" * 40, "a `b` <c>.", "2"])
async def test_a_profile_of_any_name_has_a_button(file, monkeypatch, name, autojump_clock):
    file.save([replace(CLAUDE, name=name)])
    add_agents(monkeypatch, **{name: (other := FakeAgent())})
    async with open_world(link=with_buttons()) as world:
        await world.ask("/agent")
        await press(world, name)
        await world.ask("work")
    assert other.prompts == ["work"]


async def test_a_profile_called_codex_and_the_built_in_one_stay_apart(file, monkeypatch, autojump_clock):
    file.save([profile := Profile(name="codex", command="x", enabled=True)])
    add_agents(monkeypatch, codex=(other := FakeAgent()))
    async with open_world(link=with_buttons()) as world:
        for text in ("/agent codex", "one", "/agent"):
            await world.ask(text)
        stale = command_of(world, "codex")
        await press(world, Say.BUILT_IN_CODEX.english)
        await world.ask("two")
        file.save([replace(profile, enabled=False)])
        assert says(*await world.ask(stale, pressed=True), Say.AGENT_IS_OFF)
    assert (other.prompts, world.agent.prompts) == (["one"], ["two"])


async def test_codex_can_be_chosen_where_an_assistant_is_the_main_agent(file, monkeypatch, autojump_clock):
    add_agents(monkeypatch, builtin=(built_in := FakeAgent()))
    async with open_world() as world:
        agents = world.app.services.pool.agents._agents
        agents.main, agents.by_name[ASSISTANT] = ASSISTANT, world.agent
        for text in ("one", "/agent codex", "two"):
            await world.ask(text)
        [status] = await world.ask("/status")
        assert "builtin" not in status and Say.UNAVAILABLE.english not in status
        assert says(*await world.ask("/route ai"), Say.FACT, label="Coder", value="not set")
        await world.ask("three")
    assert (world.agent.prompts, built_in.prompts) == (["one", "three"], ["two"])


async def test_a_chat_can_leave_its_projects_agent_and_come_back(claude, autojump_clock):
    async with open_world(projects=(Project("shop", Workspace(Path("/shop")), profile="claude"),)) as world:
        await world.ask("/project shop")
        assert says(*await world.ask("/agent"), Say.PROJECTS_AGENT_ANSWERS, agent="claude")
        for text in ("/agent codex", "one", "/agent default", "two"):
            await world.ask(text)
    assert (world.agent.prompts, claude.prompts) == (["one"], ["two"])


async def test_an_answer_is_signed_in_a_chat_that_has_chosen_another_agent(claude, autojump_clock):
    async with open_world() as world:
        await world.ask("/agent claude")
        assert await world.ask("use codex to look") == ["**Codex**\n\necho: look"]
