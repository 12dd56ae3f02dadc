"""Topics that follow their chat, as reply threads do."""

from pathlib import Path

import pytest
import trio

from claw.config.settings import Project
from claw.core.turns import Workspace
from claw.texts import Say
from tests.fakes.world import FakeLink, open_world

SHOP = Project("Shop", Workspace(Path("/shop")).at("read"), max_access="edit")


def following(follows=True):
    return open_world(
        link=FakeLink(topics_follow_chat=follows), projects=(SHOP,), models=("big",), max_concurrent=4
    )


@pytest.mark.parametrize(("follows", "expected"), [(True, ("shop", "big")), (False, ("project", None))])
async def test_a_new_topic_starts_with_its_chats_choices_and_keeps_them(follows, expected, autojump_clock):
    async with following(follows) as world:
        for command in "/project shop", "/model big":
            await world.ask(command, group="team")
        await world.ask("one", group="team", topic="t")
        await world.ask("/project default", group="team")
        await world.ask("two", group="team", topic="t")
    assert [(each.workspace.folder.name, each.model) for each in world.agent.requests] == [expected] * 2


@pytest.mark.parametrize("follows", [True, False])
async def test_the_chats_grant_reaches_its_topics_until_it_is_taken_back(follows, autojump_clock):
    async with following(follows) as world:
        for topic in "", "t", "narrow":
            await world.ask("/project shop", group="team", topic=topic)
        await world.ask("/access edit", group="team")
        await world.ask("/access read", group="team", topic="narrow", sender="bob")
        await world.ask("one", group="team", topic="t")
        await world.ask("two", group="team", topic="narrow")
        await world.ask("/access default", group="team")
        await world.ask("three", group="team", topic="t")
    levels = [each.workspace.level for each in world.agent.requests]
    assert levels == ["edit" if follows else "read", "read", "read"]


async def test_a_task_in_a_new_topic_waits_for_the_choice_that_its_chat_is_making(
    monkeypatch, autojump_clock
):
    async def slow_trial(*_):
        await trio.sleep(2)

    monkeypatch.setattr("claw.chat.commands.access.obstacle_for", slow_trial)
    async with following() as world:
        await world.tell("/access read", group="team")
        await world.tell("one", group="team", topic="t")
        await trio.sleep(5)
    assert [each.workspace.level for each in world.agent.requests] == ["read"]


async def test_a_stop_in_an_idle_chat_stops_its_senders_topics_alone(autojump_clock):
    async with following() as world:
        await world.ask("hang main", group="team")
        await world.ask("hang mine", group="team", topic="a")
        await world.ask("hang bob's", group="team", topic="b", sender="bob")
        await world.ask("hang elsewhere", group="other", topic="a")
        assert await world.ask("/stop", group="team") == [Say.STOPPED_TURN_UNSAVED.english]
        assert len(world.agent.running) == 3
        await world.tell("/stop", group="team")
        await trio.sleep(1)
        assert [each.prompt for each in world.agent.running] == ["hang bob's", "hang elsewhere"]
        assert [(chat.topic, item.markdown) for chat, item in world.link.sent if hasattr(item, "markdown")][
            -2:
        ] == [
            ("", Say.STOPPING_IN_TOPICS.english),
            ("a", Say.STOPPED_TURN_UNSAVED.english),
        ]
        assert await world.ask("/stop", group="team") == [Say.STOPPED_NOTHING.english]
