"""The inbox: order within a channel, cursors, and catching up from a service's history."""

from contextlib import asynccontextmanager

import pytest
import trio

from claw.core.errors import ungrouped
from claw.core.inbound import Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import LinkDown, SendLater, SendRefused
from claw.links import inbox
from claw.links.inbox import Entry, Inbox
from claw.links.sender import ChatApiError


class Refusal(ChatApiError):
    def __init__(self, verdict):
        self.verdict = verdict

    def for_outbox(self):
        return self.verdict


class Service:
    """Both sides of an inbox: the `Source`, whose history comes two at a time, and the `Port`."""

    def __init__(self):
        self.entries, self.notes, self.recorded, self.asked = [], {}, [], []
        self.refusal = None
        self.held = set()  # texts that cannot be recorded

    def post(self, channel, text, sender="alice"):
        position = len(self.entries) + 1
        ref = MessageRef(str(position), sender, 0)
        message = Message(chat=ChatKey("im", "group", channel), ref=ref, text=text)
        self.entries.append(Entry(channel, message, position))
        return self.entries[-1]

    async def history(self, channel, after):
        self.asked.append(channel)
        await trio.sleep(1)
        if self.refusal and channel == "a":
            raise self.refusal
        return [each for each in self.entries if each.channel == channel and each.position > after][:2]

    async def read(self, item):
        return item

    async def hand_on(self, event):
        if event.text in self.held:
            await trio.sleep_forever()
        if event.text not in self.recorded:
            self.recorded.append(event.text)

    def allows(self, user):
        return user == "alice"

    def listens(self, chat):
        return False

    def recall(self, name):
        return self.notes.get(name)

    def remember(self, name, value):
        self.notes[name] = value

    @asynccontextmanager
    async def connection(self):
        with ungrouped(LinkDown):
            async with trio.open_nursery() as nursery:
                opened = Inbox("im", self, self, nursery)
                nursery.start_soon(opened.catch_up)
                yield opened
                await trio.sleep(100)
                nursery.cancel_scope.cancel()


@pytest.fixture
def service():
    return Service()


async def test_what_was_missed_comes_first_and_only_from_a_users_channels(service, autojump_clock):
    service.post("a", "before the first connection")
    async with service.connection() as opened:
        opened.take(service.post("a", "one"))
        opened.take(service.post("b", "a stranger's", "mallory"))
    for text in "two", "three", "four":
        service.post("a", text)
    async with service.connection() as opened:
        opened.take(service.post("a", "five"))
    assert [text for text in service.recorded if " " not in text] == ["one", "two", "three", "four", "five"]
    assert "before the first connection" not in service.recorded and set(service.asked) == {"a"}


async def test_a_held_message_is_not_passed_and_holds_up_no_other_channel(service, autojump_clock):
    acknowledged = []

    async def acknowledge():
        acknowledged.append(True)

    service.held = {"two"}
    async with service.connection() as opened:
        opened.take(service.post("a", "one"))
        opened.take(service.post("a", "two"), acknowledge)
        opened.take(service.post("a", "three"), acknowledge)
        opened.take(service.post("b", "elsewhere"), acknowledge)
    assert (sorted(service.recorded), len(acknowledged)) == (["elsewhere", "one"], 1)
    service.held.clear()
    async with service.connection():
        pass
    assert service.recorded[2:] == ["two", "three"]


async def test_a_failing_history_holds_one_channel_and_a_closed_one_is_forgotten(service, autojump_clock):
    async with service.connection() as opened:
        opened.take(service.post("b", "old"))
        await trio.sleep(1)
        opened.take(service.post("a", "one"))
    service.post("a", "two")
    service.post("b", "elsewhere")
    service.refusal = Refusal(SendLater())
    async with service.connection() as opened:
        opened.take(service.post("a", "three"))
        await trio.sleep(100)
        assert service.recorded[2:] == ["elsewhere"]
        service.refusal = None
    assert service.recorded[3:] == ["two", "three"]
    service.refusal, service.asked = Refusal(SendRefused()), []
    for _ in range(2):
        async with service.connection():
            pass
    assert service.asked.count("a") == 1


async def test_a_flood_drops_the_connection_and_is_read_from_the_history(
    service, monkeypatch, autojump_clock
):
    monkeypatch.setattr(inbox, "MAX_WAITING", 3)
    async with service.connection() as opened:
        opened.take(service.post("a", "0"))
    with pytest.raises(LinkDown):
        async with service.connection() as opened:
            for number in range(1, 5):
                opened.take(service.post("a", str(number)))
    async with service.connection():
        pass
    assert service.recorded == list("01234")


async def test_a_search_outlasts_its_connection_and_pushes_out_no_users_channel(
    service, monkeypatch, autojump_clock
):
    monkeypatch.setattr(inbox, "MAX_CHANNELS", 2)
    async with service.connection() as opened:
        opened.take(service.post("a", "one"))
    service.post("a", "two"), service.post("b", "noise", "mallory"), service.post("c", "first")
    service.held = {"noise", "first"}
    async with service.connection() as opened:
        opened.search("bcde", 0)
    service.held.clear()
    for read in "abc", "ac":
        service.asked = []
        async with service.connection():
            pass
        assert set(service.asked) == set(read)
    assert service.recorded == ["one", "two", "noise", "first"]
