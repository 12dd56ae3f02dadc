import re

import pytest
import trio

from claw.chat.commands.registry import ALIASES, COMMANDS
from claw.core.features import OwnCommand, OwnCommands
from claw.core.turns import AgentError, Failure
from claw.delivery.markdown_parser import is_wide
from claw.links.telegram.render import render, split
from claw.store.database import StoreError
from claw.texts import Say
from claw.texts.help import COMMAND_HELP
from tests.fakes.world import FakeAgent, open_world

PHONE_COLUMNS, PHONE_LINES = 37, 18


class Skilled(FakeAgent):
    def __init__(self, *offered, error=None, **rest):
        super().__init__()
        self._own, self._error = OwnCommands(offered, **rest), error

    async def own_commands(self, request):
        await trio.lowlevel.checkpoint()
        if self._error:
            raise AgentError(self._error)
        return self._own


async def answer(text, agent=None, **settings):
    async with open_world(agent=agent, **settings) as world:
        (reply,) = await world.ask(text)
        assert not world.agent.requests
    return reply


def test_every_command_has_help_and_no_alias_hides_one():
    assert COMMANDS.keys() <= COMMAND_HELP.keys()
    assert not ALIASES.keys() & COMMANDS.keys()
    assert [each.name for each in COMMAND_HELP.values() if each.argument and each.takes == "nothing"] == []


@pytest.mark.parametrize("lang", ["en", "zh"])
async def test_help_fits_a_phone_screen_and_leads_to_every_command(lang, autojump_clock):
    shown = render(await answer("/help", lang=lang)).text
    lines = list(filter(None, shown.splitlines()))
    assert [line for line in lines if sum(1 + is_wide(each) for each in line) > PHONE_COLUMNS] == []
    assert len(lines) <= PHONE_LINES and "/help all" in shown
    assert set(re.findall(r"/([a-z]+)", await answer("/help ALL", lang=lang))) == COMMAND_HELP.keys()


@pytest.mark.parametrize("typed", ["new", "/new", "／ＮＥＷ", "`/clear`", "clear please"])
async def test_one_command_is_explained_however_it_is_named(typed, autojump_clock):
    reply = await answer(f"/help {typed}")
    assert reply.startswith("/new: start a new thread") and reply.endswith("Also: /clear")
    assert COMMAND_HELP["new"].details.english in reply


@pytest.mark.parametrize("agent", [FakeAgent, lambda: Skilled(error=Failure.SIGNED_OUT)])
async def test_a_near_miss_gets_a_suggestion_even_if_the_agent_is_down(agent, autojump_clock):
    assert (
        await answer("/help stauts", agent()) == "There is no command `/stauts`. Did you mean `/help status`?"
    )


@pytest.mark.parametrize("typed", ["zzz", "/", "x" * 50_000])
async def test_an_unknown_command_leads_back_to_the_list(typed, autojump_clock):
    reply = await answer(f"/help {typed}")
    assert reply.endswith("`/help all` lists them.") and len(reply) < 200


async def test_an_agent_without_commands_takes_one_line(autojump_clock):
    assert await answer("/help agent") == (
        "Codex has no commands of its own.\n\n`/agent [name]`: choose who answers"
    )


async def test_an_agent_that_is_down_is_explained_and_so_is_the_agent_command(autojump_clock):
    reply = await answer("/help agents", Skilled(error=Failure.CANNOT_START))
    assert reply.startswith(Say.CANNOT_START.english.partition("{")[0]) and "`/agent [name]`" in reply


async def test_a_few_commands_are_described_and_a_shadowed_one_has_two_slashes(autojump_clock):
    agent = Skilled(OwnCommand("ship", "Release it", "[tag]"), OwnCommand("status"), can_compact=True)
    reply = await answer("/help agent", agent)
    assert (
        "- `/compact [hint]`: make room in the context\n- `/ship [tag]`: `Release it`\n- `//status`" in reply
    )
    assert "/review" not in reply and Say.HELP_OWN_SHADOWED.english in reply


async def test_the_agents_words_stay_text(autojump_clock):
    agent = Skilled(OwnCommand("a`b", "` [here](https://example.org)\n# **now** \ud83d", "`<b>"))
    for typed in ("/help agent", "/help a`b"):
        assert {each["type"] for each in render(await answer(typed, agent)).entities} == {"code"}


@pytest.mark.parametrize(("count", "is_whole"), [(100, True), (1000, False)])
async def test_many_skills_fit_one_message_and_can_be_searched(count, is_whole, autojump_clock):
    agent = Skilled(*(OwnCommand(f"team:skill-{n}", f"Does job {n}. " * 50) for n in range(count)))
    reply = await answer("/help agent", agent)
    named = reply.count("/team:skill-")
    assert len(split(reply)) == 1 and "Does job" not in reply
    assert named == count if is_whole else f"and {count - named} more" in reply
    assert "- `/team:skill-77`: `Does job 77." in await answer("/help agent JOB 77.", agent)
    assert "mentions `zebra`" in await answer("/help agent zebra", agent)


async def test_one_of_the_agents_commands_is_explained(autojump_clock):
    agent = Skilled(OwnCommand("Ship", "Release it"), OwnCommand("status", "Its own"), withheld=("vim",))
    assert await answer("/help /ship", agent) == "`/Ship` is one of Codex's own commands.\n\n`Release it`"
    assert "`Its own`" in await answer("/help //status", agent)
    assert "Its own" not in await answer("/help status", agent)
    assert "needs a terminal" in await answer("/help vim", agent)


async def test_help_for_the_agent_waits_for_a_store_that_cannot_be_read(autojump_clock, monkeypatch):
    def fail(*_):
        raise StoreError("disk")

    async with open_world() as world:
        await world.ask("hang")
        with monkeypatch.context() as patch:
            patch.setattr(world.store.chats, "overrides", fail)
            await world.ask("/help agent")
        await trio.sleep(10)
        assert world.agent.running and "no commands of its own" in world.link.texts()[-1]
