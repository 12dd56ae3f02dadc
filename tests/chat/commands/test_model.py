import pytest
import trio
from msgspec.structs import replace

from claw.core.features import ModelOffer
from claw.core.keys import ChatKey
from claw.texts import Say
from tests.chat.commands.choosing import Offering, add_agents, codex, command_of, labels, press, with_buttons
from tests.chat.rig import CLAUDE, offers
from tests.fakes.world import memory_store, open_world
from tests.phrases import says

ALICE = ChatKey("im", "private", "alice")


@pytest.fixture
def claude(file, monkeypatch):
    agent = Offering(ModelOffer("opus", "Opus 9", ("low", "max")), ModelOffer("haiku"), first_thread=50)
    add_agents(monkeypatch, claude=agent)
    return agent


async def used(world, agent=None, **fields):
    await world.ask("work", **fields)
    request = (agent or world.agent).requests[-1]
    return request.model, request.effort


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        (["ＢＩＧ"], ("big", None)),
        (["2"], ("big", None)),
        (["big XHigh"], ("big", "xhigh")),
        (["2\u3000高"], ("big", "high")),
        (["low"], (None, "low")),
        (["big", "xhigh"], ("big", "xhigh")),
        (["big xhigh", "small"], ("small", None)),
        (["big xhigh", "big default"], ("big", None)),
        (["big xhigh", "default"], (None, None)),
        (["big high", "low"], ("big", "high")),
        (["big high", "small xhigh"], ("big", "high")),
        (["big high", "huge", "3", "sma"], ("big", "high")),
    ],
)
async def test_the_owner_chooses_a_model_and_an_effort(commands, expected, autojump_clock):
    async with open_world(agent=codex()) as world:
        for argument in commands:
            await world.ask(f"/model {argument}")
        assert await used(world) == expected


async def test_buttons_choose_both_and_status_shows_them(autojump_clock):
    async with open_world(agent=codex(), link=with_buttons()) as world:
        assert "/model" not in (await world.ask("/models"))[0]
        assert (labels(world, 2), labels(world)) == (["✓ small", "big"], ["low", "high"])
        await press(world, "big")
        await press(world, "xhigh")
        assert await used(world) == ("big", "xhigh")
        assert "`big` (set in this chat), effort `xhigh`" in (await world.ask("/status"))[0]


async def test_each_agent_has_its_own_choice_and_its_own_buttons(claude, autojump_clock):
    claude.models.append(ModelOffer("big"))
    async with open_world(agent=codex(), link=with_buttons()) as world:
        for text in ("/model small", "/model", "/agent claude", "/model opus 9 max"):
            await world.ask(text)
        assert await press(world, "big") == Say.BUTTON_OF_ANOTHER_AGENT.english
        assert await used(world, claude) == ("opus", "max")
        await world.ask("/agent codex")
        assert await used(world) == ("small", None)
        assert world.store.chats.model(ALICE) == "small"


async def test_an_agent_that_knows_one_models_efforts_is_asked_about_the_new_one(autojump_clock):
    class OneAtATime(Offering):
        async def list_models(self, request):
            return [ModelOffer(name, efforts=("deep",) * (name == request.model)) for name in ("a", "b")]

    async with open_world(agent=OneAtATime()) as world:
        await world.ask("/model b deep")
        assert await used(world) == ("b", "deep")


async def test_hundreds_of_models_are_paged_and_searched(autojump_clock):
    names = [f"{maker}/{'long-' * 12}{number}" for maker in ("acme", "zed") for number in range(150)]
    async with open_world(agent=Offering(*map(ModelOffer, names)), link=with_buttons()) as world:
        assert says(*await world.ask("/model"), Say.PAGE_OF_MODELS, page=1, pages=30)
        assert len(labels(world)) == 11
        assert f"11. `{names[10]}`" in await press(world, Say.MORE_MODELS.english)
        await world.ask("/model ZED")
        assert f"- `{names[160]}`" in await press(world, Say.MORE_MODELS.english)
        await press(world, "zed/")
        assert await used(world) == (names[160], None)
        assert says(*await world.ask("/model page 999"), Say.PAGE_OF_MODELS, page=30, pages=30)


async def test_without_a_list_others_get_only_what_the_config_names(autojump_clock):
    async with open_world(agent=codex(), model="small", link=with_buttons()) as world:
        await world.ask("/model", group="team")
        for command in ("/model big", "/model 2", "/model high", command_of(world, "big")):
            assert says(*await world.ask(command, sender="bob", group="team"), Say.MORE_MODELS_FOR_OWNER)
        assert await used(world, group="team") == ("small", None)
        assert "set in this chat" in (await world.ask("/model 1", sender="bob"))[0]


async def test_a_list_limits_the_owner_too_and_voids_an_earlier_choice(autojump_clock):
    store = memory_store()
    async with open_world(agent=codex(), store=store) as world:
        await world.ask("/model big high")
    async with open_world(agent=codex(), store=store, models=("small",)) as world:
        assert await used(world) == (None, None)
        assert says(*await world.ask("/model big"), Say.NO_SUCH_MODEL)
        await world.ask("/model small high", sender="bob")
        assert await used(world, sender="bob") == ("small", "high")


@pytest.mark.parametrize("mood", ["hangs", "fails"])
async def test_a_configured_list_works_when_the_agent_cannot_be_asked(mood, autojump_clock):
    (agent := codex()).mood = mood
    async with open_world(agent=agent, models=("mine", "big")) as world:
        [listed] = await world.ask("/model", wait=4)
        assert "1. `mine`\n2. `big`" in listed and says(listed, Say.MODELS_UNKNOWN)
        await world.ask("/model 2", wait=4)
        assert await used(world) == ("big", None)


async def test_the_shared_list_limits_a_profile_until_it_has_its_own(claude, file, autojump_clock):
    async with open_world(agent=codex(), models=("big", "haiku")) as world:
        await world.ask("/agent claude")
        [listed] = await world.ask("/model")
        assert "- `haiku`" in listed and "opus" not in listed and "big" not in listed
        assert says(*await world.ask("/model 1"), Say.MODEL_IS_FOR_CODEX)
        await world.ask("/model 2")
        assert (await used(world, claude), world.store.chats.model(ALICE)) == (("haiku", None), "big")
        del claude.models[1]
        assert says(*await world.ask("/model"), Say.LIST_LEAVES_NOTHING, agent="claude")
        file.save([replace(CLAUDE, models=("opus", "opus-dated"))])
        assert await used(world, claude) == (None, None)
        await world.ask("/model 2")
        assert await used(world, claude) == ("opus-dated", None)


async def test_a_roundtable_takes_no_model_from_outside_the_config(autojump_clock):
    async with open_world(agent=codex(), model="small") as world:
        await world.ask("/model big")
        services = world.app.services
        choices = services.choices(services.chat(ALICE))
        assert await used(world) == ("big", None)
        assert (choices.models, choices.model_in(choices.project)) == (("small",), ("small", "default"))


async def test_a_button_whose_model_has_gone_chooses_no_other(autojump_clock):
    agent = Offering(ModelOffer("big"), ModelOffer("2"), ModelOffer("acme/big"))
    async with open_world(agent=agent, link=with_buttons()) as world:
        await world.ask("/model")
        stale = [command_of(world, name) for name in ("big", "2")]
        assert stale[0] == "/model @codex big"
        agent.models[:2] = [ModelOffer("other")]
        for command in stale:
            await world.ask(command, pressed=True)
        assert await used(world) == (None, None)


@pytest.mark.parametrize("sender", ["alice", "bob"])
async def test_a_slow_agent_is_asked_for_its_default_before_the_chat_goes_back_to_it(
    file, monkeypatch, autojump_clock, sender
):
    add_agents(monkeypatch, claude=(claude := Offering(ModelOffer("opus"))))
    listed = []

    async def list_models(request):
        await trio.sleep(10)
        listed.append(request.model)
        return claude.models

    async with open_world() as world:
        await world.ask("/agent claude", group="g")
        await world.ask("/model opus", group="g")
        claude.list_models = list_models
        await world.ask("/model default", group="g", sender=sender, wait=15)
    assert listed == [None]


async def test_chinese_efforts_are_listed_with_its_commas_and_asked_for_by_agent(autojump_clock):
    async with open_world(agent=codex(), link=with_buttons(), lang="zh") as world:
        assert "`low`、`high`" in (await world.ask("/model"))[0]
        assert offers(world)[-1].markdown == Say.WHICH_EFFORT.text("zh", model="Codex")
