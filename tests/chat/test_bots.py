import pytest
from msgspec.structs import replace

from claw.chat.access import Policy, Roster
from claw.chat.gate import MAX_BOT_TURNS
from claw.chat.pairing import issue_code
from claw.core.keys import ChatKey
from claw.texts import Say
from tests.fakes.world import open_world


@pytest.mark.parametrize("allow", [("alice",), ("*",)])
async def test_an_unlisted_bot_gets_no_answer_no_hint_and_no_pairing(allow, autojump_clock):
    async with open_world(allow=allow) as world:
        for text in ("hello", f"/pair {issue_code(world.store, 'im')}", "/help"):
            await world.ask(text, sender="bot", from_bot=True)
        assert not world.link.sent
        assert not world.store.access.is_paired("im", "bot")


async def test_listed_bots_get_a_few_turns_until_an_allowed_person_speaks_there(autojump_clock):
    async with open_world(allow=("alice", "bot0", "bot1")) as world:

        async def turns_for_bots():
            before = len(world.agent.requests)
            for number in range(MAX_BOT_TURNS + 2):
                event = world.event(text="hi", sender=f"bot{number % 2}", from_bot=True)
                await world.push(replace(event, chat=ChatKey("im", "group", "g", str(number))))
                await world.ask("", sender="eve", group="g", addressed=False)
            return len(world.agent.requests) - before

        assert await turns_for_bots() == MAX_BOT_TURNS
        await world.ask("elsewhere")
        assert await turns_for_bots() == 0
        await world.ask("lunch?", group="g", addressed=False)
        assert await turns_for_bots() == MAX_BOT_TURNS


async def test_start_greets_like_help_and_is_never_a_prompt(autojump_clock):
    async with open_world() as world:
        assert await world.ask("/start") == await world.ask("/start from-a-link") == await world.ask("/help")
        assert await world.ask("/start", sender="eve") == [Say.STRANGER.text("en", account="im")]
        assert not world.agent.requests


async def test_even_a_listed_bot_can_neither_pair_nor_approve(autojump_clock):
    async with open_world(allow=("bot",)) as world:
        for text in ("/allow", f"/pair {issue_code(world.store, 'im')}"):
            assert await world.ask(text, sender="bot", from_bot=True) == []
        assert await world.ask("hi", sender="bot", from_bot=True) == ["echo: hi"]


async def test_a_bot_that_is_listed_first_is_not_the_owner(autojump_clock):
    async with open_world(allow=("bot", "alice")) as world:
        await world.ask("hi", sender="bot", from_bot=True)
        assert Roster("im", Policy(("bot", "alice")), world.store).owner == "alice"
        assert Roster("im", Policy(("bot",)), world.store).owner is None
