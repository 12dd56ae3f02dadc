import pytest
import trio

from claw.agents.registry import Registry
from claw.chat.routing import asked_for, in_force
from claw.config.profiles import Profile, ProfileFile
from claw.config.settings import Routing, Settings
from claw.core.turns import BUILTIN, AgentError, Failure, Permission, Workspace
from claw.store.chats import Overrides
from claw.texts import Say
from tests.fakes import world as fakes

CLAUDE = Profile(name="claude", aliases=("claude-code",), type="claude", command="x", enabled=True)
PRIVATE = Profile(name="private", command="x", enabled=True, delegate=False, session_mode="native")


class Delegator(fakes.FakeAgent):
    """Takes "hand PROFILE TASK"."""

    async def _act(self, prompt, emit):
        if not prompt.startswith("hand "):
            return await super()._act(prompt, emit)
        _, profile, task = prompt.split(" ", 2)
        tool = next(tool for tool in self.requests[-1].tools if tool.name == "external_coding_agent")
        return (await tool.call({"profile": profile, "task": task})).text


@pytest.fixture
def file(tmp_path, monkeypatch):
    file = ProfileFile(tmp_path / "profiles.json")
    file.save([CLAUDE, PRIVATE])
    monkeypatch.setattr(Settings, "profiles_file", property(lambda _: file.path))
    return file


@pytest.fixture
def claude(file, monkeypatch):
    agent, agents = fakes.FakeAgent(), fakes.FakeAgents
    agent._threads = iter(range(50, 99))
    monkeypatch.setattr(fakes, "FakeAgents", lambda main: agents(main, claude=agent, private=agent))
    return agent


@pytest.mark.parametrize(
    ("chat", "account", "expected"),
    [
        (Overrides(), Routing(), ("ai", "default", "claude", "default")),
        (Overrides(), Routing("direct", "Claude-Code"), ("direct", "account", "claude", "account")),
        (Overrides("ai", "gone"), Routing("direct", "claude"), ("ai", "chat", "gone", "chat")),
    ],
)
def test_the_chat_comes_before_the_account(chat, account, expected):
    assert in_force(chat, account, [CLAUDE]) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Please use Claude-Code to fix\nthis", ("claude", "fix\nthis")),
        ("use claude: tox fails", ("claude", "tox fails")),
        ("use claude tomorrow", ("claude", "tomorrow")),
        ("请用claude写测试", ("claude", "写测试")),
        ("用\u3000ｃｏｄｅｘ：修复", (BUILTIN, "修复")),
        ("use claude", None),
        ("use claude to ", None),
        ("use claude.md as a guide", None),
        ("use pytest to check", None),
    ],
)
def test_a_request_by_name(text, expected):
    assert asked_for(text, [CLAUDE]) == expected


async def test_each_agent_keeps_its_thread(claude, autojump_clock):
    async with fakes.open_world(model="gpt") as world:
        for text in ("one", "use claude to two", "/coder CLAUDE-CODE", "/rt Direct", "three"):
            await world.ask(text)
        assert "`direct` (set in this chat)" in (await world.ask("/status"))[0]
        assert "`ai` (default)" in (await world.ask("/route", sender="bob"))[0]
        await world.ask("/route default")
        await world.ask("four")
        assert [(r.prompt, r.thread) for r in world.agent.requests] == [("one", None), ("four", "0a1-thread")]
        assert [(r.prompt, r.thread) for r in claude.requests] == [("two", None), ("three", "0a50-thread")]
        assert claude.requests[0].model is None


async def test_trouble_with_profiles_is_told_and_no_other_agent_steps_in(claude, file, autojump_clock):
    async with fakes.open_world() as world:
        for text in ("/route sideways", "/coder nobody"):
            assert "Nothing changed" in (await world.ask(text))[0]
        await world.ask("/route direct")
        assert "needs a coder" in (await world.ask("work"))[0]
        assert "history instead" in (await world.ask("/coder private"))[0]
        file.path.write_text('{"profiles": [{"name": "private", "enabled": 3}]}')
        notice, answer = await world.ask("work")
        assert '"private": enabled' in notice and answer == "echo: work"
        assert not world.agent.requests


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
        services.runner.agents.reads_only = Registry(services.settings, file, {}, None).reads_only
        await world.ask("hand private work")
        assert bool(claude.requests) == runs
        assert await world.ask("hand claude look") == ["echo: look"]
        await world.ask("/coder private")
        await world.ask("/route direct")
        assert Say.READ_ONLY.english not in (await world.ask("/status"))[0]


async def test_model_says_when_it_is_not_for_this_chats_agent(claude, autojump_clock):
    async with fakes.open_world(models=("big",)) as world:
        assert Say.MODEL_IS_FOR_CODEX.english not in (await world.ask("/model"))[0]
        await world.ask("/coder claude")
        await world.ask("/route direct")
        assert Say.MODEL_IS_FOR_CODEX.english in (await world.ask("/model big"))[0]
        await world.ask("work")
    assert claude.requests[0].model is None


async def test_a_delegated_run_that_fails_leaves_no_commands(claude, autojump_clock):
    async with fakes.open_world(agent=Delegator()) as world:
        await world.ask("hand claude fail MODEL_ERROR")
        assert claude.commands_ended == ["0a50-thread"]


async def test_a_report_outlives_a_failure_to_end_its_commands(claude, autojump_clock):
    async def die(thread):
        raise AgentError(Failure.AGENT_DIED)

    claude.end_commands = die
    async with fakes.open_world(agent=Delegator()) as world:
        assert await world.ask("hand claude work") == ["echo: work"]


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
