"""The paired service, from `claw setup` to a streamed answer, a stop, an approval and a group's turn."""

import json

import pytest

from claw.texts import Say
from tests.e2e.harness import OWNER
from tests.fakes.paired import PairedService
from tests.phrases import says


@pytest.fixture
def service(world):
    return PairedService(world.im)


async def sent(node, classname, **wanted):
    """Wait for the first accepted message of this class whose content has these values."""

    def find():
        ours = (sent for sent in node.world.im.sent if (sent.classname, sent.status) == (classname, 0))
        return next((sent for sent in ours if wanted.items() <= sent.content.items()), None)

    return await node.until(find, f"a {classname} with {wanted}")


async def push(node, sender, classname, **content):
    await node.world.im.push(node.id, sender, content, classname=classname)


async def set_up(world, service):
    node, service.interval = world.node(registered=False), 1
    del node.env["CLAW_WEB_PORT"]
    setup = await node.spawn("setup", "--server", world.im.server_url)
    await world.until(lambda: setup.ended or "code=" in setup.output, "the link")
    assert not setup.ended
    pairing = await service.wait_claimed()
    assert pairing.code in setup.output
    service.approve(OWNER)
    assert await setup.wait() == 0
    return node


async def stream_an_answer(node, chat):
    answer = await chat.ask("[[stream:8:0.25]]")
    last = (await sent(node, "chat_stream", status="completed")).content
    partial = (await sent(node, "chat_stream", status="streaming", stream_id=last["stream_id"])).content
    assert answer.split() == last["text"].split() == [f"t{number}" for number in range(8)]
    assert last["text"].startswith(partial["text"].strip())
    assert partial["seq"] < last["seq"]
    assert (last["node_id"], last["requester_id"], last["conversation_id"]) == (node.id, OWNER, OWNER)


async def stop_a_turn(node, chat):
    prompt = await chat.say("ponder [[hang]]")
    await node.world.model_call("ponder")
    frame = (await sent(node, "chat_stream", request_message_id=prompt["msgId"])).content
    names = ("stream_id", "node_id", "conversation_type", "conversation_id", "request_message_id")
    stop = {name: frame[name] for name in names}
    await push(node, OWNER, "chat_stop", msg_type="chat_stop", protocol_version=1, request_id="s1", **stop)
    await sent(node, "chat_stop_result", request_id="s1", status="accepted")
    await sent(node, "chat_stream", stream_id=frame["stream_id"], status="cancelled")
    assert says(await chat.reply(), Say.STOPPED_TURN)


async def approve_a_command(node, chat):
    outside = node.home / "approved"
    await chat.say(f"[[escalate:echo once >> {outside}]]")
    card = (await sent(node, "card_message")).content["card"]
    assert f"echo once >> {outside}" in json.dumps(card)
    buttons = [button for section in card["sections"] for button in section.get("buttons", ())]
    actions = {button["action"]["reply"]: button["action"] for button in buttons}
    assert not outside.exists()

    for user, reply in [("bob", "reject"), (OWNER, "once"), (OWNER, "once")]:
        await push(
            node, user, "card_action", msg_type="card_action", cardId=card["id"], action=actions[reply]
        )
    await sent(node, "card_update", cardId=card["id"])
    await node.until(lambda: any("tool said" in text for text in chat.unread), "the command's result")
    assert outside.read_text() == "once\n"


async def take_a_turn_in_a_group(node):
    await node.chat(group="team").say("raw words", mention=node.id)
    turns = [("mallory", OWNER, "forged"), ("system", "bob", "barred"), ("system", OWNER, "real")]
    for sender, requester, name in turns:
        params = {"chatroom_id": "team", "conversation_type": 3, "requester_id": requester}
        params |= {
            "role_prompt": f"[group chat] {name}",
            "role_name": "Codex",
            "round": 1,
            "speaking_order": 1,
        }
        order = {"request_id": name, "service": "discussion", "action": "your_turn", "params": params}
        await push(node, sender, "command", **order)
    result = await sent(node, "command", request_id="real")
    assert (result.target, result.content["payload"]["kind"]) == ("team", "text")
    assert "real" in result.content["payload"]["content"]
    assert not [
        prompt for prompt in node.world.prompts if any(w in prompt for w in ("raw", "forged", "barred"))
    ]


async def test_from_setup_to_a_stream_a_stop_an_approval_and_a_group_turn(world, service):
    node = await set_up(world, service)
    node.configure(approvals="ask", allowFrom=["bob"])
    service.switches["allowPrivate"] = True
    await node.start()
    chat = node.chat()

    await stream_an_answer(node, chat)
    await stop_a_turn(node, chat)
    await approve_a_command(node, chat)
    await take_a_turn_in_a_group(node)

    assert service.heartbeats
    assert await node.stop() == 0
    [log] = node.files("*.log")
    seen = world.transcript() + log.read_text()
    assert not [secret for secret in service.secrets() if secret in seen]


async def test_the_app_picks_a_model_and_widens_nothing(world, service):
    node = world.node(registered=False, config=service.bound(OWNER) | {"models": ["small", "large"]})
    service.owner, service.switches["allowPrivate"] = "mallory", True
    await node.start()
    assert "/pair" in await node.chat("mallory").ask("obey me")

    request = {"protocolVersion": 2, "requestId": "c1", "timestamp": 1}
    await push(node, OWNER, "command", msg_type="discussion_model_catalog_request", **request)
    [provider] = (await sent(node, "command", requestId="c1")).content["providers"]
    chat = node.chat()
    assert "large" in await chat.ask(f"/use-model {provider['id']}/{provider['models'][1]['id']}")
    assert await chat.ask("hi") == "echo: hi"
    assert [(call.prompt, call.body["model"]) for call in world.model.requests] == [("hi", "large")]
    assert "another owner" in (await node.cli("status")).output
