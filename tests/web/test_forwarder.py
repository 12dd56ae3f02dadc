import time

import trio

from claw.core.inbound import Message
from claw.store.web_chats import Entry
from claw.web.entries import key_of, ref_of
from claw.web.forwarder import Forwarder
from claw.web.transcript import Transcript
from tests.web.rig import eventually, open_rig


async def test_a_deletion_past_the_cap_is_refused_until_the_router_catches_up(store, monkeypatch):
    monkeypatch.setattr("claw.web.forwarder.MAX_DELETED", 1)
    caught_up, serve = trio.Event(), Forwarder.serve

    async def serve_late(self, port):
        await caught_up.wait()
        await serve(self, port)

    monkeypatch.setattr(Forwarder, "serve", serve_late)
    async with open_rig(store) as rig:
        first, second = await rig.new_chat(), await rig.new_chat()
        assert (await rig.http.delete(f"/api/chats/{first}")).status_code == 200
        refused = await rig.http.delete(f"/api/chats/{second}")
        assert refused.status_code == 503
        assert "Try again" in refused.json()["detail"]
        assert (await rig.say(second, "m1", "hang")).status_code == 200
        caught_up.set()
        await eventually(lambda: rig.agent.running)
        assert (await rig.http.delete(f"/api/chats/{second}")).status_code == 200


async def test_after_a_crash_an_unrouted_entry_runs_and_a_routed_one_does_not(store):
    chat, now = store.web_chats.create(), time.time()
    for name in "routed", "unrouted":
        store.web_chats.add(Entry(chat=chat, role="user", time=now, text=name, id=name, state="open"))
    store.messages.record(Message(chat=key_of(chat), ref=ref_of(chat, "routed", now), text="routed"))
    async with open_rig(store) as rig:
        await eventually(lambda: not store.web_chats.chat(chat).busy)
        assert [entry["state"] for entry in await rig.entries(chat)][:2] == ["unknown", "answered"]
        assert rig.agent.prompts == ["unrouted"]


async def test_a_press_never_overtakes_a_stop_and_a_double_one_counts_once(store, nursery):
    chat, handed = store.web_chats.create(), []

    class Port:
        async def hand_on(self, message):
            handed.append((message.text, message.pressed))

    forwarder = Forwarder(store, Transcript(store))
    Transcript(store).add_message(store.web_chats.chat(chat), "m1", "/stop", (), None)
    for _ in range(2):
        forwarder.button_pressed(chat, "/allow a1")
    nursery.start_soon(forwarder.serve, Port())
    await trio.testing.wait_all_tasks_blocked()
    assert handed == [("/stop", False), ("/allow a1", True)]
