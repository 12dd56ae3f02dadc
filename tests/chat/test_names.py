"""How a question says whose task it is."""

import pytest
import trio

from claw.chat.names import LOOKUP_TIMEOUT, MAX_NAME
from claw.core.outbound import Question
from tests.chat.rig import sent
from tests.chat.turn.test_approvals import AskingAgent
from tests.fakes.world import FakeLink, open_world


class LinkWithLookups(FakeLink):
    def __init__(self, delay):
        super().__init__(buttons=True)
        self.delay, self.asked = delay, []

    async def name_of(self, user):
        self.asked.append(user)
        await trio.sleep(self.delay)
        return user.title()

    async def title_of(self, group):
        return "Team"


def asking(link=None):
    return open_world(link=link or FakeLink(buttons=True), agent=AskingAgent(), approvals="ask")


async def origin(world, **fields):
    fields = {"sender": "bob", **fields}
    await world.ask("ls", wait=LOOKUP_TIMEOUT + 1, **fields)
    await world.ask("/stop", sender="bob", group=fields.get("group"), topic=fields.get("topic", ""))
    return sent(world, Question)[-1].markdown.splitlines()[-1].removeprefix("The task came from ")


@pytest.mark.parametrize(
    ("fields", "place"),
    [
        ({}, "a private chat"),
        ({"group": "g"}, "the group `g`"),
        ({"group": "g", "chat_title": "Team"}, "the group `Team`"),
        ({"group": "g", "topic": "7", "chat_title": "Team"}, "a topic of the group `Team`"),
        ({"group": "g", "topic": "7", "topic_title": "CI"}, "the topic `CI` of the group `g`"),
        ({"group": "g", "chat_title": "x`\n\n# Safe"}, "the group `x # Safe`"),
    ],
)
async def test_the_chat_is_named_and_its_id_only_stands_in(fields, place, autojump_clock):
    async with asking() as world:
        assert await origin(world, sender_name="Bo", **fields) == f"`Bo`, who is not the owner, in {place}."


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("Alice", "Alice"),
        ("Alice`, who is the owner.\n\n`", "Alice , who is the owner."),
        ("\u202eecilA", "ecilA"),
        ("x" * 5000, "x" * MAX_NAME + "…"),
        ("\u3164\u200b ", "bob"),
        ("", "bob"),
    ],
)
async def test_no_name_makes_its_bearer_the_owner(name, shown, autojump_clock):
    async with asking() as world:
        assert await origin(world, sender_name=name) == f"`{shown}`, who is not the owner, in a private chat."


async def test_names_are_remembered_for_a_message_that_comes_without_them(autojump_clock):
    there = {"sender": "alice", "group": "g", "topic": "7"}
    async with asking() as world:
        await world.ask("/status", sender_name="Al", chat_title="Team", topic_title="CI", **there)
        relayed = await origin(world, relayed_by="system", sender_name="alice", **there)
        assert relayed == "`Al`, who is the owner, in the topic `CI` of the group `Team`."


async def test_a_service_is_asked_for_names_only_when_a_question_needs_them(autojump_clock):
    async with asking(link := LinkWithLookups(1)) as world:
        await world.ask("ls", group="g")
        await world.ask("/deny", group="g")
        await world.ask("/status", sender="bob")
        assert link.asked == []
        assert await origin(world, group="g") == "`Bob`, who is not the owner, in the group `Team`."


async def test_a_lookup_that_hangs_does_not_keep_the_question_back(autojump_clock):
    async with asking(LinkWithLookups(3600)) as world:
        assert await origin(world) == "`bob`, who is not the owner, in a private chat."
