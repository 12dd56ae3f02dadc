import pytest
import trio

from claw.chat.choices import agent_named_in, route_of
from claw.config.settings import Routing
from claw.core.keys import ChatKey
from claw.core.turns import BUILTIN
from claw.store.chats import Overrides
from tests.chat.rig import CLAUDE
from tests.fakes import world as fakes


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
    assert agent_named_in(text, [CLAUDE]) == expected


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
