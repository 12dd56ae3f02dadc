import pytest

from claw.core.inbound import Unsupported
from claw.texts import Say
from tests.fakes.world import memory_store, open_world
from tests.phrases import says

CHATTER = {"group": "g", "addressed": False}


async def test_the_agent_is_told_who_speaks_in_a_group(autojump_clock):
    async with open_world() as world:
        await world.ask("hi", group="g", sender_name='Al"]\nice')
        await world.ask("hi", sender_name="Alice")
    in_group, in_private = world.agent.prompts
    assert in_group.startswith("hi\n\n[") and in_group.endswith('"Al\\"] ice".]') and in_private == "hi"


async def test_listen_lets_allowed_people_skip_the_mention_until_it_is_turned_off(autojump_clock):
    store = memory_store()
    async with open_world(store=store) as world:
        assert await world.ask("before", **CHATTER) == []
        assert says(*await world.ask("/listen ON", group="g"), Say.LISTENING)
    async with open_world(store=store) as world:
        assert await world.ask("hi", sender="bob", **CHATTER) == ["echo: hi"]
        assert await world.ask("elsewhere", group="other", addressed=False) == []
        assert says(*await world.ask("/listen off", **CHATTER), Say.NOT_LISTENING)
        assert await world.ask("after", **CHATTER) == []


@pytest.mark.parametrize(
    "fields", [{"sender": "eve"}, {"for_others": True}, {"sender": "bob", "from_bot": True}, {"barred": True}]
)
async def test_listening_hears_no_stranger_no_bot_and_nothing_meant_for_others(fields, autojump_clock):
    async with open_world() as world:
        await world.ask("/listen on", group="g")
        await world.push(world.event(Unsupported, **CHATTER))
        assert await world.ask("hi", **CHATTER, **fields) == [] and not world.agent.requests


async def test_a_topic_follows_its_group_unless_it_has_its_own_choice(autojump_clock):
    async with open_world() as world:
        await world.ask("/listen on", group="g", topic="1")
        heard = [bool(await world.ask("hi", topic=topic, **CHATTER)) for topic in ("", "1", "2")]
        assert heard == [False, True, False]
        await world.ask("/listen on", group="g")
        await world.ask("/listen off", group="g", topic="1")
        heard = [bool(await world.ask("hi", topic=topic, **CHATTER)) for topic in ("", "1", "2")]
        assert heard == [True, False, True]


@pytest.mark.parametrize(
    ("typed", "fields", "phrase"),
    [
        ("/listen on", {"group": "g", "sender": "bob"}, Say.LISTEN_IS_FOR_OWNER),
        ("/listen on", {}, Say.LISTEN_IS_FOR_GROUPS),
        ("/listen maybe", {"group": "g"}, Say.LISTEN_USAGE),
        ("/listen", {"group": "g", "sender": "bob"}, Say.NOT_LISTENING),
    ],
)
async def test_only_the_owner_turns_listening_on_and_only_in_a_group(typed, fields, phrase, autojump_clock):
    async with open_world() as world:
        assert says(*await world.ask(typed, **fields), phrase)
        assert await world.ask("hi", **CHATTER) == []
