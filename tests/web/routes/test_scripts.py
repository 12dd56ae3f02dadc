import time

import pytest

from claw.app import Account
from claw.chat.access import Policy
from claw.core.inbound import Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import Ration, SendHeld
from claw.core.outbound import File
from claw.web import context
from tests.fakes.world import FakeLink
from tests.web.rig import eventually, open_rig


@pytest.fixture
def link():
    return FakeLink()


@pytest.fixture
def serving(store, link, tmp_path):
    return lambda: open_rig(store, tmp_path, accounts={"im": Account(link, Policy(("alice", "bob")))})


async def test_a_text_and_a_file_reach_any_listed_chat_once(serving, link, tmp_path):
    async with serving() as rig:
        listed = (await rig.http.get("/api/addresses")).json()["chats"]
        assert [chat["address"] for chat in listed] == ["im/alice", "im/bob", "web/scripts"]
        for is_repeat in False, True:
            sent = await rig.http.post("/api/send", json={"text": "hi\r\nall", "id": "t"})
            assert sent.json() == {"id": "t", "to": "im/alice", "repeated": is_repeat}
            query = {"name": "../报告.txt", "to": "im/bob", "id": "f", "text": "the report"}
            sent = await rig.http.post("/api/send/file", params=query, content=b"figures")
            assert sent.json()["repeated"] == is_repeat
        assert (await rig.http.post("/api/send/file", params=query, content=b"others")).status_code == 409
        await rig.http.post("/api/send", json={"text": "last", "to": "im/bob"})
        await eventually(lambda: "last" in link.texts())
    assert (link.texts("alice"), link.texts("bob")) == (["hi\nall"], ["the report", "last"])
    assert [(item.name, item.size) for _, item in link.sent if isinstance(item, File)] == [("报告.txt", 7)]
    assert not list(tmp_path.glob("claw-attachments/out*/*"))


@pytest.mark.parametrize("link", [FakeLink(ration=Ration())])
async def test_a_send_says_whether_it_is_held_even_if_only_the_try_shows_that(serving, link):
    async with serving() as rig:

        async def is_held(text):
            return (await rig.http.post("/api/send", json={"text": text})).json()["held"]

        assert await is_held("first") is False and link.texts() == ["first"]
        link.faults.append(SendHeld())
        assert await is_held("second") is True and await is_held("third") is True
        assert link.texts() == ["first"]
        ref = MessageRef("m", "alice", time.time())
        await link.port.hand_on(Message(chat=ChatKey("im", "private", "alice"), ref=ref, text="hi"))
        await eventually(lambda: link.texts()[:3] == ["first", "second", "third"])


async def test_a_bad_request_does_nothing(serving, store):
    async with serving() as rig:
        for path, body, status in [
            ("send", {"text": "hi", "to": "im/mallory"}, 404),
            ("send", {"text": "hi", "chat": "im/bob"}, 400),
            ("send", {"text": " \n"}, 400),
            ("ask", {"text": "hi", "id": ""}, 400),
            ("ask", {"text": "x" * 1_000_001}, 400),
            ("send/file?name=..", {}, 400),
            ("send/file?name=a&too=im/bob", {}, 400),
            ("send/file?name=empty", None, 400),
        ]:
            assert (await rig.http.post(f"/api/{path}", json=body)).status_code == status
    assert not store.database.read("SELECT 1 FROM script_requests")


async def test_an_ask_can_be_waited_for_and_looked_at_again(serving, monkeypatch):
    monkeypatch.setattr(context, "MAX_WAITING_SCRIPTS", 1)  # so each wait must give its place back
    async with serving() as rig:

        async def ask(text, **fields):
            answer = await rig.http.post("/api/ask", json={"text": text, "id": text, **fields})
            return answer.status_code, answer.json()["state"], answer.json()["answer"]

        assert await ask("hi", wait=True) == await ask("hi") == (200, "answered", "echo: hi")
        assert (await ask("fail model_error", wait=True))[:2] == (200, "failed")
        assert (await ask("hang", to="web", wait=True, timeout=0.01))[0] == 202
        await eventually(lambda: rig.agent.running)
        await rig.say("scripts", "m1", "/stop")
        assert (await ask("hang", to="web", wait=True))[:2] == (200, "stopped")
        assert [entry["text"] for entry in await rig.entries("scripts") if entry["role"] == "user"] == [
            "/stop"
        ]
    assert rig.agent.prompts.count("hi") == 1
