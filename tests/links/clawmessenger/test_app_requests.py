"""The app's session and device screens, from the wire through the actor tree and back."""

import json
from contextlib import asynccontextmanager

from claw.config.settings import CLAWMESSENGER
from claw.core.outbound import (
    AppResponse,
)
from tests.fakes.world import open_world
from tests.links.clawmessenger.rig import ALICE, open_rig


@asynccontextmanager
async def open_node():
    async with open_rig() as rig, open_world(link=rig.link, account=CLAWMESSENGER) as world:
        await rig.mock.wait_online("bot")
        yield rig.mock, world


async def next_of(mock, classname):
    while (sent := await mock.next_sent()).classname != classname:
        pass
    return sent


async def ask(mock, msg_type, *, sender="alice", **fields):
    """Returns the reply's type, its code and its content, once its envelope has been checked."""
    await mock.push("bot", sender, {"msg_type": msg_type, "request_id": "r1", **fields}, classname="command")
    sent = await next_of(mock, "command_result")
    reply, content = sent.content, json.loads(sent.content["content"])
    assert (sent.target, sent.body["sessionId"]) == (sender, 0)  # neither stored nor counted
    assert (reply["request_id"], reply["source_im_id"], reply["destination_im_id"]) == ("r1", "bot", sender)
    assert (reply["status"], reply["code"]) == (content["status"], content["code"])
    return reply["msg_type"], reply["code"], content


async def test_a_session_is_made_used_and_deleted_by_its_own_chat_alone():
    async with open_node() as (mock, world):
        kind, code, content = await ask(mock, "create_opencode_session")
        session = content["session_id"]
        assert (kind, code, content["opencode_session_id"]) == ("opencode_session_created", 200, session)
        await mock.push("bot", "alice", {"content": "hello"})
        await next_of(mock, "RC:TxtMsg")

        by_bob = await ask(mock, "delete_opencode_session", sender="bob", session_id=session)
        assert by_bob[:2] == ("command_result", 404)
        assert [thread.alias for thread in world.store.chats.threads(ALICE)] == [session]

        nested = json.dumps({"sessionId": session})
        kind, code, content = await ask(mock, "delete_opencode_session", content=nested)
        assert (kind, code, content["session_id"]) == ("command_result", 200, session)
        assert world.store.chats.threads(ALICE) == []


async def test_device_control_is_declined_and_a_stranger_hears_nothing():
    async with open_node() as (mock, world):
        await mock.push("bot", "mallory", {"msg_type": "device_control"}, classname="command")
        kind, code, content = await ask(mock, "device_control", command="restart")
        assert (kind, code, content["status"]) == ("device_control_result", 403, "error")
        assert ([sent.target for sent in mock.sent], world.agent.prompts) == (["alice"], [])


async def test_a_status_request_is_answered():
    async with open_rig() as rig, rig.online():
        ask = {"msg_type": "device_status_request", "requestId": "r1"}
        await rig.mock.push("bot", "alice", ask, classname="command")
        request = await rig.next_event()
        await rig.link.send(request.chat, AppResponse(request.context, "ok", "t1", ("t1",)))
        reply = (await rig.mock.next_sent()).content
        assert (reply["msg_type"], reply["request_id"]) == ("device_status_report", "r1")
        assert json.loads(reply["content"])["data"]["sessions"][0]["sessionId"] == "t1"
