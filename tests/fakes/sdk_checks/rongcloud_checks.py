"""RongCloud's SDK against the fake. The SDK knows its vendor's hosts, so this runs only where loopback is
the whole network: `test_rongcloud.py` makes such a namespace. Arguments: node, its packages and a home."""

import json
import socket
import sys

import trio

from tests.fakes.rongcloud import CHATROOM, GROUP, PRIVATE, open_mock
from tests.fakes.sdk_checks.child import open_child

ALICE = {"conversationType": PRIVATE, "targetId": "alice"}
TEAM = {"conversationType": GROUP, "targetId": "team"}
LOBBY = {"conversationType": CHATROOM, "targetId": "lobby"}
READY = "PULL_OFFLINE_MESSAGE_FINISHED"


async def connecting(mock, sdk):
    mock.refuse("bot", connack=4, once=True)
    assert (await sdk.call("connect"))["code"] == 31004
    connected = await sdk.call("connect")
    assert (connected["code"], connected["data"]["userId"]) == (0, "bot")
    await sdk.next(READY)


async def receiving(mock, sdk):
    for via, mock.compress in (("direct", False), ("notify", False), ("notify", True)):
        pushed = await mock.push("bot", "alice", {"content": "你好 🙂"}, via=via)
        got = await sdk.next("message")
        assert (got["messageUId"], got["targetId"]) == (pushed["msgId"], "alice")
        assert (got["content"], got["isOffLineMessage"]) == ({"content": "你好 🙂"}, False)
    mention = {"content": "@bot go", "mentionedInfo": {"type": 2, "userIdList": ["bot"]}}
    await mock.push("bot", "alice", mention, group="team")
    got = await sdk.next("message")
    assert (got["targetId"], got["senderUserId"], got["isMentioned"]) == ("team", "alice", True)


async def corrections(mock, sdk):
    pushed = await mock.push("bot", "alice", {"content": "delete main"})
    await sdk.next("message")
    for mock.compress in (False, True):
        edited = await mock.edit("bot", pushed, f"delete main-old {mock.compress}")
        [got] = await sdk.next("MESSAGE_MODIFIED")
        assert (got["messageUId"], got["senderUserId"]) == (pushed["msgId"], "alice")
        assert got["content"] == json.loads(edited["content"])
        assert got["modifyInfo"]["timestamp"] > got["sentTime"] == pushed["dataTime"]
    await mock.recall("bot", pushed)
    got = await sdk.next("message")
    assert (got["messageType"], got["content"]["messageUId"]) == ("RC:RcCmd", pushed["msgId"])


async def sending(mock, sdk):
    for chat, topic in ((ALICE, "ppMsgP"), (TEAM, "pgMsgP")):
        result = await sdk.call("send", chat, "RC:TxtMsg", {"content": "好"})
        sent = await mock.next_sent()
        assert (sent.topic, sent.target, sent.content) == (topic, chat["targetId"], {"content": "好"})
        assert (result["data"]["messageUId"], result["data"]["sentTime"]) == (sent.uid, sent.time)
    mock.fail_next_send(20604)
    assert (await sdk.call("send", ALICE, "RC:TxtMsg", {"content": "too fast"}))["code"] == 20604
    assert (await sdk.call("sendTypingStatusMessage", ALICE, "RC:TxtMsg"))["code"] == 0
    await mock.until(lambda: mock.sent[-1].topic == "ppMsgS")
    url = (await sdk.call("upload", "notes.txt", "hello"))["data"]["downloadUrl"]
    assert mock.files[url.rpartition("/")[2]] == b"hello"


async def chatrooms(mock, sdk):
    assert (await sdk.call("joinExistChatRoom", "lobby", {"count": -1}))["code"] == 23410
    assert (await sdk.call("joinChatRoom", "lobby", {"count": -1}))["code"] == 0
    await mock.until(lambda: any(frame.decoded.get("topic") == "chrmPull" for frame in mock.trace))
    await mock.push_chatroom("lobby", "alice", {"content": "hello room"})
    assert (await sdk.next("message"))["content"] == {"content": "hello room"}
    assert (await sdk.call("quitChatRoom", "lobby"))["code"] == 0
    assert (await sdk.call("send", LOBBY, "RC:TxtMsg", {"content": "x"}))["code"] == 23406


async def outages(mock, sdk):
    mock.page_size = 2
    await mock.cut("bot")
    missed = [await mock.push("bot", "alice", {"content": str(n)}, via="silent") for n in range(3)]
    await sdk.next(READY)
    for pushed in missed:
        got = await sdk.next("message")
        assert (got["messageUId"], got["isOffLineMessage"]) == (pushed["msgId"], True)
    await mock.kick("bot")
    assert [await sdk.next("DISCONNECT") for _ in range(2)] == [31004, 31010]


async def main(node, packages, home):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "loopback must be the only network"
    async with open_mock(rate_limit=None) as mock:
        args = mock.navi_url, mock.appkey, mock.add_user("bot")
        async with open_child(
            "rongcloud_client.cjs", *args, home=home, program=node, NODE_PATH=packages
        ) as sdk:
            for check in (connecting, receiving, corrections, sending, chatrooms, outages):
                await check(mock, sdk)
        assert not mock.violations


if __name__ == "__main__":
    trio.run(main, *sys.argv[1:])
