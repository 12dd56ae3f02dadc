import pytest
import trio

from claw.chat.choices import route_of
from claw.config.profiles import Profile, default_profiles
from claw.config.settings import Routing
from claw.core.keys import ChatKey
from claw.store.chats import Overrides
from claw.texts import Say
from tests.chat.rig import CLAUDE
from tests.fakes import world as fakes
from tests.phrases import says


@pytest.mark.parametrize(
    ("chat", "account", "expected"),
    [
        (Overrides(), Routing(), ("ai", "default", "claude", "default")),
        (Overrides(), Routing("direct", "Claude-Code"), ("direct", "account", "claude", "account")),
        (Overrides("ai", "gone"), Routing("direct", "claude"), ("ai", "chat", "gone", "chat")),
    ],
)
def test_the_chat_comes_before_the_account(chat, account, expected):
    assert route_of(chat, account, [CLAUDE]) == expected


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


@pytest.mark.parametrize("ahead", [(), ("/new",)])
async def test_an_agent_picked_on_the_page_does_not_reroute_what_is_queued(claude, ahead, autojump_clock):
    async with fakes.open_world() as world:
        for text in ("sleep 5", *ahead, "sleep 5 more", "queued"):
            await world.tell(text)
        await trio.sleep(7)
        world.store.chats.set_overrides(ChatKey("im", "private", "alice"), "direct", "claude")
        await world.ask("later", wait=10)
    assert (world.agent.prompts[-1], claude.prompts) == ("queued", ["later"])


async def test_answers_are_signed_once_a_chat_has_used_two_agents(claude, autojump_clock):
    async with fakes.open_world() as world:
        assert await world.ask("one") == ["echo: one"]
        assert await world.ask("use claude to ```open") == ["**`claude`**\n\necho: ```open"]
        assert await world.ask("three") == ["**Codex**\n\necho: three"]
        assert await world.ask("use claude to work", sender="bob") == ["echo: work"]


async def test_a_question_about_an_agent_reaches_the_chats_own_whole(claude, autojump_clock):
    async with fakes.open_world() as world:
        await world.ask(question := "With claude, why does my config fail?")
    assert (world.agent.prompts, claude.prompts) == ([question], [])


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("use off to fix it", "`claw agents enable off`"),
        ("use Open-Code to fix it", "`claw agents add opencode`, then `claw agents enable opencode`"),
        ("用 gemini 修复测试", "`claw agents add gemini`"),
    ],
)
async def test_naming_an_agent_that_is_off_says_how_to_enable_it(file, text, command, autojump_clock):
    file.save([*default_profiles(), Profile(name="off", command="x")])
    async with fakes.open_world() as world:
        [reply] = await world.ask(text)
    assert command in reply and not world.agent.requests


@pytest.mark.parametrize(
    "text",
    ["use pytest to check", "use qwen as the default model", "调用 gemini 接口", "With opencode, why?"],
)
async def test_a_tool_or_a_models_service_is_no_agent(file, text, autojump_clock):
    file.save(default_profiles())
    async with fakes.open_world() as world:
        assert await world.ask(text) == [f"echo: {text}"]


async def test_a_question_about_another_agent_says_who_answered_it(claude, autojump_clock):
    async with fakes.open_world() as world:
        assert await world.ask("With claude, why?") == ["**Codex**\n\necho: With claude, why?"]
        assert await world.ask("With codex, why?") == ["echo: With codex, why?"]


async def test_codex_is_the_built_in_one_beside_a_disabled_profile_of_that_name(file, autojump_clock):
    file.save(default_profiles())
    async with fakes.open_world() as world:
        assert await world.ask("用\u3000ｃｏｄｅｘ：修复") == ["echo: 修复"]


async def test_a_known_agent_is_found_under_its_profiles_other_name(claude, file, autojump_clock):
    file.save([Profile(name="private", type="acp", command="/bin/gemini", enabled=True)])
    async with fakes.open_world() as world:
        await world.ask("use gemini to work")
    assert claude.prompts == ["work"]


async def test_coder_alone_says_that_codex_still_answers(claude, autojump_clock):
    async with fakes.open_world() as world:
        assert says(*await world.ask("/coder claude"), Say.STILL_AI, main="Codex", name="claude")
