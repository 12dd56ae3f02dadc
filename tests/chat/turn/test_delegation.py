import pytest
import trio
import trio.testing

from claw.agents.registry import Registry
from claw.config.profiles import Profile
from claw.core.turns import (
    CommandsEnded,
    Commentary,
    Permission,
    Workspace,
)
from claw.texts import Say
from tests.chat.rig import CLAUDE, Delegator
from tests.fakes import world as fakes
from tests.phrases import says


async def test_a_delegated_run_shares_its_parents_slot_and_fate(claude, autojump_clock):
    async with fakes.open_world(agent=Delegator(), max_concurrent=1, silence_timeout=5) as world:
        assert await world.ask("hand claude tick 20", wait=30) == ["echo: tick 20"]
        assert claude.requests[0].tools == ()
        assert "private" not in (await world.ask("hand private work"))[0]
        assert "silent" in (await world.ask("hand claude hang", wait=9))[0]
        await world.ask("hand claude hang")
        assert claude.running
        await world.ask("/stop")
        await trio.sleep(1)
        assert not claude.running and len(claude.requests) == 3


@pytest.mark.parametrize("kind", ["cli", "acp"])
@pytest.mark.parametrize(("sandbox", "runs"), [("workspace-write", True), ("read-only", False)])
async def test_a_read_only_agent_cannot_hand_work_to_one_that_may_write(
    file, claude, autojump_clock, sandbox, runs, kind
):
    file.save([CLAUDE, Profile(name="private", type=kind, command="x", enabled=True)])
    async with fakes.open_world(
        agent=Delegator(), workspace=Workspace(file.path.parent / "w", sandbox)
    ) as world:
        services = world.app.services
        services.pool.agents.reads_only = Registry(services.settings, file, {}, None).reads_only
        await world.ask("hand private work")
        assert bool(claude.requests) == runs
        assert await world.ask("hand claude look") == ["echo: look"]
        await world.ask("/coder private")
        await world.ask("/route direct")
        assert Say.WRITES_NOTHING.english not in (await world.ask("/status"))[0]


async def test_a_delegated_runs_commands_are_kept_until_a_stop(claude, autojump_clock):
    async with fakes.open_world(agent=Delegator()) as world:
        await world.ask("hand claude fail model_error")
        assert not claude.commands_ended
        claude.requests[0].on_commands_ended(CommandsEnded(("vite",), "too_old"))
        await world.ask("/stop", sender="bob")
        assert says(world.link.texts("alice")[-1], Say.COMMANDS_WERE_ENDED, commands="vite")
        assert not claude.commands_ended
        await world.ask("/stop")
        assert claude.commands_ended == ["0a50-thread"]


async def test_a_report_holds_what_the_agent_said_on_its_way(claude, autojump_clock):
    async def explain(prompt, emit):
        emit(Commentary("The bug is in line 3."))
        return "Confirmed, as above."

    claude._act = explain
    async with fakes.open_world(agent=Delegator()) as world:
        assert await world.ask("hand claude look") == ["The bug is in line 3.\n\nConfirmed, as above."]


async def test_the_chat_hears_that_a_delegated_agent_has_gone_quiet(claude, autojump_clock):
    async with fakes.open_world(agent=Delegator()) as world:
        assert await world.ask("hand claude hang", wait=200) == [Say.GONE_QUIET.english]


async def test_a_delegated_run_asks_too_and_neither_agent_counts_as_silent(claude, autojump_clock):
    async def ask(prompt, emit):
        return await claude.requests[-1].approve(Permission("command", prompt))

    claude._act = ask
    async with fakes.open_world(agent=Delegator(), approvals="ask", silence_timeout=10) as world:
        (question,) = await world.ask("hand claude ls", wait=50)
        assert "```\nls\n```" in question
        ((_, name),) = world.store.questions.all()
        assert (await world.ask(f"/allow {name}"))[-1] == "once"


@pytest.mark.parametrize(("given", "timeout"), [({}, None), ({"timeout": None}, None), ({"timeout": 60}, 60)])
async def test_a_delegated_run_may_name_its_timeout(claude, autojump_clock, given, timeout):
    async with fakes.open_world() as world:
        await world.ask("hang")
        tool = next(tool for tool in world.agent.requests[0].tools if tool.name == "external_coding_agent")
        assert (await tool.call({"task": "work", **given})).ok
        assert claude.requests[0].brief.timeout == timeout
