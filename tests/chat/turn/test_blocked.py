"""What a chat is told when its agent meets a limit."""

from pathlib import Path
from types import SimpleNamespace
from typing import get_args, get_type_hints

import pytest
from msgspec.structs import replace

from claw.chat.limits import would_ask_about_commands
from claw.chat.turn.blocked import ITEMS_LISTED, REMIND_AFTER
from claw.config.profiles import Profile
from claw.core.access import Obstacle
from claw.core.outbound import MAX_QUESTION_BYTES
from claw.core.turns import BUILTIN, Blocked, LevelRefused, Workspace
from claw.texts import Say
from tests.chat.rig import Delegator, offers, press
from tests.fakes.world import FakeLink, open_world
from tests.phrases import says

pytestmark = pytest.mark.usefixtures("obstacles")

PLAIN = Workspace(Path("/project"))
PYPI = Blocked("network", "pypi.test")
LOCAL = Blocked("network", "localhost")
CURES = [*(Say[name] for name in dir(Say) if name.startswith("CURE_")), Say.RAISE_CEILING]


def meeting(*events, agent=None):
    """An agent that reports these in every turn, and then does as the prompt says."""
    agent = agent or Delegator()
    act = agent._act

    async def report(prompt, emit):
        for event in events:
            emit(event)
        return await act(prompt, emit)

    agent._act = report
    return agent


@pytest.mark.parametrize(
    ("blocked", "level", "settings", "expected"),
    [
        (PYPI, "edit", {}, "CURE_LEVEL RAISE_CEILING"),
        (PYPI, "edit", {"max_access": "develop"}, "CURE_LEVEL"),
        (PYPI, "edit", {"max_access": "develop", "allow_hosts": ("a.test",)}, "CURE_LEVEL CURE_HOST"),
        (PYPI, "edit", {"max_access": "develop", "allow_hosts": ("pypi.test",)}, "CURE_LEVEL"),
        (PYPI, "develop", {"allow_hosts": ()}, "CURE_HOST"),
        (LOCAL, "edit", {"max_access": "develop"}, "CURE_LOOPBACK_LEVEL CURE_LOOPBACK_HOST_TOO"),
        (LOCAL, "edit", {"max_access": "develop", "allow_hosts": ("localhost",)}, "CURE_LOOPBACK_LEVEL"),
        (LOCAL, "develop", {}, "CURE_LOOPBACK_HOST"),
        (Blocked("network", "127.0.0.1"), "develop", {"allow_hosts": ("a.test",)}, "CURE_LOOPBACK_HOST"),
        (LOCAL, "develop", {"allow_hosts": ("localhost",)}, "CURE_LOOPBACK_PROXY"),
        (Blocked("read", "/home/me/.ssh"), "develop", {}, "CURE_HIDE"),
        (Blocked("write", "/project/a"), "read", {"max_access": "edit"}, "CURE_LEVEL"),
        (Blocked("write", "/data/a"), "edit", {}, "CURE_FOLDER"),
        (Blocked("write", "/project/.git/index.lock"), "edit", {"max_access": "develop"}, "CURE_GIT"),
        (Blocked("write", "/project/.git/index.lock"), "read", {"max_access": "edit"}, "CURE_LEVEL CURE_GIT"),
        (Blocked("write", "/main/.git/worktrees/fix/index.lock"), "develop", {}, "CURE_GIT"),
        (Blocked("write", "/home/me/.cache/a"), "edit", {"max_access": "develop"}, "CURE_LEVEL"),
        (Blocked("write", "/home/me/.cache/a"), "develop", {}, "CURE_FOLDER"),
        (Blocked("protected", "/project/.git/hooks/a"), "develop", {"max_access": "full"}, "CURE_PROTECTED"),
        (Blocked("moved", "/project/.mcp.json"), "edit", {}, "CURE_MOVED"),
        (Blocked("model_host", "api.test"), "edit", {}, "CURE_MODEL_HOST"),
        (Blocked("socket", "/run/a.sock"), "develop", {}, "CURE_FULL"),
        (Blocked("command", "npm test"), "edit", {"max_access": "develop"}, "CURE_LEVEL CURE_ASK"),
        (Blocked("command", "npm test"), "read", {"max_access": "develop"}, "CURE_LEVEL"),
        (Blocked("command", "npm test"), "develop", {}, "CURE_ASK"),
        (Blocked("tool", "docs/search"), "edit", {}, "CURE_TOOL CURE_ASK"),
        (Blocked("tool", "docs/search"), "edit", {"approvals": "ask"}, "CURE_TOOL"),
    ],
)
async def test_a_notice_after_the_answer_names_the_thing_and_its_cure(
    blocked, level, settings, expected, autojump_clock
):
    async with open_world(agent=meeting(blocked, blocked), workspace=PLAIN.at(level), **settings) as world:
        answer, notice = await world.ask("secret words")
    assert answer == "echo: secret words" and "secret" not in notice
    assert notice.count(f"`{blocked.subject.removeprefix('/project/')}`") == 1
    assert {cure for cure in CURES if says(notice, cure)} == {Say[name] for name in expected.split()}
    assert ("`/access " in notice) == ("_LEVEL" in expected)
    assert says(notice, Say.BLOCKED_LOOPBACK) == ("LOOPBACK" in expected)


@pytest.mark.parametrize("kind", get_args(get_type_hints(Blocked)["kind"]))
async def test_every_kind_can_be_told_in_chinese_and_without_a_subject(kind, autojump_clock):
    async with open_world(agent=meeting(Blocked(kind)), lang="zh") as world:
        assert says((await world.ask("work"))[-1], Say.WAS_BLOCKED, "zh")


async def test_one_press_widens_the_chat_if_the_ceiling_permits(autojump_clock):
    for ceiling, buttons in ((None, []), ("develop", ["/access develop"])):
        async with open_world(agent=meeting(PYPI), link=FakeLink(buttons=True), max_access=ceiling) as world:
            await world.ask("work")
            assert [button.command for offer in offers(world) for button in offer.buttons] == buttons
            if buttons:
                await press(world, Say.SWITCH_LEVEL._replace(english=offers(world)[0].buttons[0].label))
                await world.ask("again")
                assert world.agent.requests[-1].workspace == PLAIN.at("develop")


@pytest.mark.parametrize(
    ("prompt", "hindered"),
    [("work", BUILTIN), ("use claude to work", "claude"), ("use claude to work", BUILTIN)],
)
async def test_develop_is_not_offered_where_it_cannot_be_had(
    claude, obstacles, prompt, hindered, autojump_clock
):
    obstacles[hindered] = Obstacle.NO_NAMESPACES
    meeting(PYPI, agent=claude)
    async with open_world(agent=meeting(PYPI), link=FakeLink(buttons=True), max_access="develop") as world:
        _, notice = await world.ask(prompt)
        assert not offers(world)
    assert says(notice, Say.CURE_OBSTACLE, why=Say.NO_NAMESPACES.english) and "/access" not in notice


@pytest.mark.parametrize("lang", ["en", "zh"])
async def test_each_cure_is_under_its_item_and_a_named_host_stands_for_an_unnamed_one(lang, autojump_clock):
    things = Blocked("network"), PYPI, Blocked("read", "/keys"), Blocked("protected", "/project/.git/config")
    async with open_world(
        agent=meeting(*things), workspace=PLAIN.at("develop"), allow_hosts=(), lang=lang
    ) as world:
        _, notice = await world.ask("work")
    expected = "WAS_BLOCKED BLOCKED_NETWORK CURE_HOST BLOCKED_READ CURE_HIDE BLOCKED_PROTECTED CURE_PROTECTED"
    for line, name in zip(filter(None, notice.splitlines()), expected.split(), strict=True):
        assert says(line, Say[name], lang)
    assert "。 " not in notice


async def test_a_codex_that_can_make_no_sandbox_is_not_said_to_have_a_profile(autojump_clock):
    async with open_world(agent=meeting(LevelRefused("develop", Obstacle.NO_NAMESPACES))) as world:
        notice, _ = await world.ask("work")
    assert says(notice, Say.CODEX_HAS_NO_SANDBOX, why=Say.NO_NAMESPACES.english) and "profile" not in notice


async def test_the_chat_is_told_even_if_the_turn_fails_or_is_stopped(autojump_clock):
    async with open_world(agent=meeting(PYPI)) as world:
        failure, notice = await world.ask("fail model_error")
        assert says(failure, Say.MODEL_ERROR) and says(notice, Say.WAS_BLOCKED)
        await world.ask("/new")
        assert await world.ask("hang") == []
        assert sum(says(text, Say.WAS_BLOCKED) for text in await world.ask("/stop")) == 1


async def test_a_delegated_tasks_blocks_join_the_same_notice(claude, autojump_clock):
    meeting(Blocked("model_host", "api.test"), agent=claude)
    async with open_world(agent=meeting(PYPI)) as world:
        _, notice = await world.ask("hand claude work")
    assert "`pypi.test`" in notice and says(notice, Say.CURE_MODEL_HOST, agent="claude")


async def test_a_thread_hears_of_one_thing_again_only_much_later_or_at_another_level(autojump_clock):
    async with open_world(agent=meeting(PYPI)) as world:
        counts = [len(await world.ask("work")) for _ in range(REMIND_AFTER + 2)]
        assert counts == [2, *[1] * (REMIND_AFTER - 1), 2, 1]
        for change in ("/access read", "/new"):
            await world.ask(change)
            assert len(await world.ask("work")) == 2
        assert "pypi" not in str(world.store.database.read("SELECT * FROM threads"))


async def test_a_long_list_is_cut_and_a_renamed_file_is_always_on_it(autojump_clock):
    hosts = [Blocked("network", f"h{number}.test") for number in range(5)]
    async with open_world(agent=meeting(*hosts, Blocked("moved", "/project/.mcp.json"))) as world:
        (_, first), (_, second) = await world.ask("one"), await world.ask("two")
    assert first.count(".test`") == ITEMS_LISTED - 1 and says(first, Say.MORE_BLOCKED, count=3)
    assert ".mcp.json" in first and ".mcp.json" in second and "h0.test" not in second and "h2.test" in second


@pytest.mark.parametrize("filler", ["x", "😀", "\ud83d"])
async def test_a_subject_cannot_leave_its_code_span_or_overfill_a_question(filler, autojump_clock):
    commands = [Blocked("command", f"{n}`\n[press](https://a.test)\u202e{filler * 9000}") for n in range(3)]
    agent, link = meeting(*commands), FakeLink(buttons=True)
    async with open_world(agent=agent, link=link, max_access="develop", lang="zh") as world:
        await world.ask("work")
        (offer,) = offers(world)
    rows = [row for row in offer.markdown.splitlines() if "[press]" in row]
    assert [(row.count("`"), row[-1]) for row in rows] == [(2, "`")] * 3
    assert "\u202e" not in offer.markdown and len(offer.markdown.encode()) <= MAX_QUESTION_BYTES


async def test_a_level_that_cannot_be_enforced_is_told_once_in_a_thread(claude, autojump_clock):
    meeting(LevelRefused("edit", Obstacle.NO_BUBBLEWRAP), agent=claude)
    async with open_world(agent=Delegator()) as world:
        for prompt in ("use claude to work", "hand claude work"):
            notice, answer = await world.ask(prompt)
            assert says(notice, Say.LEVEL_REFUSED, agent="claude", why=Say.NO_BUBBLEWRAP.english)
            assert await world.ask(prompt) == [answer] and answer.endswith("echo: work")


@pytest.mark.parametrize(("workspace", "would_help"), [(PLAIN, False), (PLAIN.at("edit"), True)])
async def test_approvals_are_offered_for_opencode_only_where_they_give_it_a_shell(
    workspace, would_help, autojump_clock
):
    async with open_world(workspace=workspace) as world:
        opencode = Profile(name="opencode", type="acp", command="opencode", enabled=True)
        services = replace(world.app.services, profiles=SimpleNamespace(all=lambda: (opencode,)))
        assert would_ask_about_commands(services, "opencode", workspace) == would_help
        assert would_ask_about_commands(services, BUILTIN, workspace)
