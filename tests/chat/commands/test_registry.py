import pytest

from claw.texts import Say
from tests.fakes.world import FakeLink, open_world


async def test_start_greets_like_help_and_is_never_a_prompt(autojump_clock):
    async with open_world() as world:
        assert await world.ask("/start") == await world.ask("/start from-a-link") == await world.ask("/help")
        assert await world.ask("/start", sender="eve") == [Say.STRANGER.text("en", account="im")]
        assert not world.agent.requests


@pytest.mark.parametrize("typed", ["/HELP", "／help", "\u3000/Help\r\n", "／ｈｅｌｐ", "\ufeff/ help。"])
async def test_a_command_works_however_it_is_typed(typed, autojump_clock):
    async with open_world() as world:
        (reply,) = await world.ask(typed)
        assert reply.startswith(Say.HELP.english)
        assert not world.agent.requests


@pytest.mark.parametrize("text", ["/etc/hosts is wrong", "/stop.sh fails", "/newton", "please /stop", "/"])
async def test_other_slashes_are_prompts(text, autojump_clock):
    async with open_world() as world:
        assert await world.ask(text) == [f"echo: {text}"]


async def test_a_button_is_never_a_prompt_and_a_stranger_gets_no_preview(autojump_clock):
    async with open_world(link=FakeLink(preview_every=1)) as world:
        assert await world.ask("/gone", pressed=True) == [Say.STALE_BUTTON.english]
        assert await world.ask("hi", sender="eve") == [Say.STRANGER.text("en", account="im")]
    assert len(world.link.sent) == 2
