"""The outbox with a link like Telegram's: paced chats, and previews that are edited."""

import pytest
import trio

from claw.app import Account
from claw.chat.access import Policy
from claw.core.inbound import Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import LinkStopped, SendLater, SendTooLong
from claw.core.outbound import Ended, Progress, Text, Typing
from claw.delivery.outbox import MAX_FAILURES
from claw.texts import Say
from tests.fakes.world import FakeLink, memory_store, open_world

ALICE, BOB = ChatKey("im", "private", "alice"), ChatKey("im", "private", "bob")
REF = MessageRef("m", "alice", 0)


class PacedLink(FakeLink):
    def __init__(self):
        pace = {"chat_gap": 1, "group_gap": 3, "preview_every": 2, "group_preview_every": 6}
        super().__init__(30, **pace, edits_previews=True, wants_keys=True)
        self.tried = []
        self.timed = []
        self.hangs = lambda chat, item: False
        self.longest = 10_000

    async def send(self, chat, item):
        self.tried.append(item)
        if self.hangs(chat, item):
            await trio.sleep(20)
        if isinstance(item, Text) and len(item.markdown) > self.longest:
            raise SendTooLong(400)
        await super().send(chat, item)
        self.timed.append((trio.current_time(), chat, item))

    def times(self, kind=object, chat=None):
        return [at for at, to, item in self.timed if isinstance(item, kind) and chat in (None, to)]


@pytest.fixture
async def world():
    async with open_world(link=PacedLink()) as world:
        world.outbox = world.app.outboxes["im"]
        yield world


async def test_a_chat_gets_a_burst_and_then_its_pace_with_its_topics_together(world, autojump_clock):
    for number in range(5):
        world.outbox.post(ALICE, Text("a"))
        world.outbox.post(ChatKey("im", "group", "g", f"topic {number}"), Text("g"))
    await trio.sleep(60)
    assert world.link.times(chat=ALICE) == [0, 0, 0, 1, 2]
    assert [at for at, chat, _ in world.link.timed if chat.peer == "g"] == [0, 0, 0, 3, 6]


@pytest.mark.parametrize("first", [Typing(), Progress(REF, text="so far")])
async def test_a_retry_after_holds_every_send_to_that_chat_alone(world, first, autojump_clock):
    world.link.faults = [SendLater(429, after=30)]
    world.outbox.show(ALICE, first)
    await trio.sleep(1)
    for chat in (ALICE, ChatKey("im", "private", "alice", "topic"), BOB):
        world.outbox.post(chat, Text("answer"))
        world.outbox.show(chat, Typing())
        world.outbox.show(chat, Progress(REF, text="more"))
    await trio.sleep(60)
    held = [at for at, chat, _ in world.link.timed if chat.peer == "alice"]
    assert (len(held), held[0]) == (6, 30)
    assert world.link.times(chat=BOB) == [1, 2, 2]


async def test_a_slow_preview_delays_no_answer_and_no_other_chat(world, autojump_clock):
    world.link.hangs = lambda chat, item: chat == ALICE and isinstance(item, Progress)
    await world.tell("stream a b")
    await trio.sleep(0.5)
    await world.tell("stream c", sender="bob")
    await trio.sleep(60)
    assert world.link.times(Progress, BOB) == [0.5]
    assert world.link.times(Text, ALICE) == [2]
    assert [type(item) for _, chat, item in world.link.timed if chat == ALICE] == [Text, Progress, Ended]


@pytest.mark.parametrize(("group", "pause"), [(None, 2), ("g", 6)])
async def test_previews_keep_their_pace_and_go_after_the_answer(world, group, pause, autojump_clock):
    await world.tell("stream" + " word" * 13, group=group)
    await trio.sleep(60)
    assert world.link.times(Progress)[:3] == [0, pause, 2 * pause]
    assert world.link.times(Text) == [13]
    assert isinstance(world.link.sent[-1][1], Ended)


async def test_without_a_preview_only_the_answer_is_sent(world, autojump_clock):
    await world.ask("hello", wait=60)
    assert [type(item) for item in world.link.tried] == [Text]


@pytest.mark.parametrize(("failures", "removed"), [(2, 1), (MAX_FAILURES, 0)])
async def test_removing_a_preview_is_tried_again_but_not_for_ever(world, failures, removed, autojump_clock):
    world.link.faults = [None, None, *[SendLater()] * failures]
    assert await world.ask("stream a", wait=3600) == ["echo: stream a"]
    assert len(world.link.times(Ended)) == removed


async def test_a_preview_is_removed_at_shutdown(autojump_clock):
    async with open_world(link=PacedLink()) as world:
        await world.ask("stream a b c d", wait=1.5)
    assert [type(item) for _, item in world.link.sent][-2:] == [Text, Ended]


async def test_a_text_that_is_too_long_is_cut_until_it_fits(world, autojump_clock):
    world.link.longest = 500
    lines = [f"line {number}" for number in range(300)]
    world.outbox.post(ALICE, Text("\n".join(["```", *lines, "```"]), REF))
    world.outbox.post(ALICE, Text("next"))
    await trio.sleep(600)
    *parts, last = [item for _, item in world.link.sent]
    assert [line for part in parts for line in part.markdown.splitlines()[1:-1]] == lines
    assert [part.reply_to for part in parts] == [REF] + [None] * (len(parts) - 1)
    assert len({part.key for part in parts}) == len(parts)
    assert last.markdown == "next"


async def test_cutting_ends_in_a_notice_if_nothing_fits(world, autojump_clock):
    world.link.faults = [SendTooLong(400)]
    assert await world.ask("hello") == [Say.REFUSED_BY_IM.text("en", code=400)]


async def test_a_key_and_a_topic_outlive_retries_and_a_restart(autojump_clock):
    store, topic = memory_store(), ChatKey("im", "group", "g", "7")
    async with open_world(link=PacedLink(), store=store) as before:
        before.link.faults = [SendLater()] * 100
        for _ in range(2):
            before.app.outboxes["im"].post(topic, Text("same"))
        await trio.sleep(5)
    async with open_world(link=PacedLink(), store=store) as after:
        await trio.sleep(5)
    (chat, first), (_, second) = after.link.sent
    assert chat == topic
    assert {item.key for item in before.link.tried} == {first.key} != {second.key}
    store.database.close()


async def test_each_topic_has_a_thread_of_its_own(world, autojump_clock):
    for number, topic in enumerate(["1", "2", "", "1"]):
        chat = ChatKey("im", "group", "g", topic)
        await world.push(Message(chat=chat, ref=MessageRef(str(number), "alice", 0), text="hi"))
        await trio.sleep(10)
        assert world.link.sent[-1][0] == chat
    assert [request.thread for request in world.agent.requests] == [None, None, None, "0a1-thread"]


@pytest.mark.parametrize("failure", [LinkStopped("bad token"), RuntimeError("a bug")])
async def test_one_accounts_failure_leaves_another_alone(world, failure, autojump_clock):
    other = PacedLink()
    await trio.sleep(1)
    world.app.add("other", Account(other, Policy()))
    await world.ask("sleep 5")
    other.reachable = False
    other.cut(failure)
    await trio.sleep(10)
    assert world.link.texts() == ["echo: sleep 5"]
    assert [link.trouble is None for link in world.app.links.values()] == [True, False]
