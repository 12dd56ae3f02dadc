"""Streamed prompts and their stops, from the fake RongCloud through the actor tree and back."""

from contextlib import asynccontextmanager

import pytest

from claw.config.settings import CLAWMESSENGER, ClawMessengerAccount
from claw.core.inbound import Message
from claw.core.keys import MessageRef
from claw.core.outbound import (
    Ended,
    Progress,
)
from claw.links.clawmessenger.link import ClawMessengerLink
from tests.fakes.rongcloud import open_mock
from tests.fakes.world import memory_store, open_world
from tests.links.clawmessenger.rig import ALICE, open_rig, unpaced
from tests.links.clawmessenger.test_streams import joined


@asynccontextmanager
async def streaming(mock, **options):
    account = ClawMessengerAccount(
        server_url=mock.server_url, token=mock.add_user("bot"), node_id="bot", streaming=True
    )
    link = ClawMessengerLink(account, [].append)
    if mock.rate_limit is None:
        unpaced(link)
    async with open_world(link=link, account=CLAWMESSENGER, **options) as world:
        await mock.wait_online("bot")
        yield world
    assert not mock.violations


def bodies(mock, classname):
    return [sent.content for sent in mock.sent if sent.classname == classname]


def endings(mock):
    frames = bodies(mock, "chat_stream")
    return {f["request_message_id"]: f["status"] for f in frames if not f["status"].endswith("ing")}


async def say(mock, text, sender="alice", **options):
    return (await mock.push("bot", sender, {"content": text}, **options))["msgId"]


async def press_stop(mock, sender="alice", **fields):
    stop = {"msg_type": "chat_stop", "request_id": "r", "stream_id": "wrong", "node_id": "bot", **fields}
    await mock.push("bot", sender, stop, classname="chat_stop")


async def test_an_answer_streams_ends_and_then_arrives_as_text():
    async with open_mock() as mock, streaming(mock):
        await say(mock, "stream one")
        await mock.until(lambda: bodies(mock, "RC:TxtMsg"))
        shown = [sent for sent in mock.sent if sent.classname != "RC:TypSts"]
        *frames, text = [sent.content for sent in shown]
        assert [frame["seq"] for frame in frames] == list(range(len(frames)))
        assert [frame["status"] for frame in frames[-2:]] == ["streaming", "completed"]
        assert frames[-1]["text"] == text["content"] == "echo: stream one"
        assert [sent.body["sessionId"] for sent in shown] == [1] * len(frames) + [3]


async def test_a_long_answer_goes_in_chunks_within_the_rate():
    async with open_mock() as mock, streaming(mock):
        await say(mock, "字" * 8000)
        await mock.until(lambda: len(bodies(mock, "RC:TxtMsg")) == 3)
        assert joined(bodies(mock, "chat_stream_chunk"))["text"] == "echo: " + "字" * 8000
        assert {sent.status for sent in mock.sent} == {0}


async def test_running_queued_and_refused_prompts_all_get_a_final_frame():
    async with open_mock(rate_limit=None) as mock, streaming(mock, max_queued_per_chat=1) as world:
        running, queued, refused = [await say(mock, "hang") for _ in range(3)]
        await mock.until(lambda: endings(mock) and world.agent.running)
        await press_stop(mock)
        await mock.until(lambda: bodies(mock, "chat_stop_result"))
        assert endings(mock) == {running: "cancelled", queued: "cancelled", refused: "failed"}
        [result] = bodies(mock, "chat_stop_result")
        assert (result["status"], result["request_id"], result["stream_id"]) == ("accepted", "r", "wrong")


async def test_a_stop_is_answered_where_it_was_asked_and_only_if_it_is_for_us():
    async with open_mock() as mock, streaming(mock):
        await press_stop(mock, node_id="another")
        await press_stop(mock, sender="stranger")
        await press_stop(mock, conversation_type=3, conversation_id="team")
        await mock.until(lambda: mock.sent)
        [sent] = mock.sent
        assert (sent.target, sent.body["sessionId"], sent.content["code"]) == ("alice", 0, "no_active_task")


async def test_a_stranger_gets_the_hint_and_no_frame():
    async with open_mock() as mock, streaming(mock):
        await say(mock, "hello", sender="stranger")
        await mock.until(lambda: bodies(mock, "RC:TxtMsg"))
        assert [sent.classname for sent in mock.sent] == ["RC:TxtMsg"]


async def test_a_prompt_that_a_crash_cut_short_is_ended_at_the_next_start():
    store = memory_store()
    store.messages.record(Message(chat=ALICE, ref=MessageRef("UID", "alice", 1.7e9), text="work"))
    async with open_mock() as mock, streaming(mock, store=store):
        await mock.until(lambda: bodies(mock, "RC:TxtMsg"))
        assert endings(mock) == {"UID": "failed"}


@pytest.mark.parametrize("make", [Progress, lambda ref: Ended(ref, "answered")], ids=["progress", "ended"])
async def test_the_classic_service_gets_no_frames_unless_asked(make):
    async with open_rig() as rig, rig.online():
        await rig.link.send(ALICE, make(MessageRef("UID", "alice", 0)))
        assert (rig.link.abilities.preview_every, rig.mock.sent) == (None, [])
