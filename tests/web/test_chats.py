import time

import trio

from claw.core.inbound import Message
from claw.core.outbound import Ended, Progress, Text
from claw.core.turns import Failure
from claw.store.web_chats import Entry
from claw.web import intake
from claw.web.transcript import Transcript, key_of, ref_of
from tests.web.rig import eventually, next_event, open_rig


async def test_a_message_runs_once_and_two_pages_see_it(store):
    async with open_rig(store) as rig, rig.events() as one, rig.events() as two:
        chat = await rig.new_chat()
        first, repeat = [(await rig.say(chat, "m1", "你好 **world**")).json() for _ in range(2)]
        assert first["seq"] == repeat["seq"]
        for page in one, two:
            answer = await next_event(page, "entry", lambda entry: entry["answers"] == "m1")
            assert answer["html"] == "<p>echo: 你好 <strong>world</strong></p>\n"
        assert [entry["state"] for entry in await rig.entries(chat)] == ["answered", None]
        (listed,) = (await rig.http.get("/api/chats")).json()["chats"]
        assert (listed["title"], listed["busy"]) == ("你好 **world**", False)
        assert len(rig.agent.prompts) == 1


async def test_a_late_page_sees_the_turn_and_a_stopped_turn_keeps_its_steps(store):
    async with open_rig(store) as rig, rig.events() as page:
        chat = await rig.new_chat()
        await rig.say(chat, "m1", "hang")
        await next_event(page, "live", lambda live: live["steps"])
        await rig.say(chat, "m2", "later")
        assert (await next_event(page, "live", lambda live: live["id"] == "m2"))["place"] == 1
        async with rig.events() as late:
            hello = await next_event(late, "hello")
        assert [(live["state"], live["from"]) for live in hello["live"]] == [("running", 0), ("queued", 0)]
        await rig.say(chat, "m3", "/stop")
        await next_event(page, "entry", lambda entry: entry["answers"] == "m3")
        stopped = (await rig.entries(chat))[0]
        assert (stopped["state"], stopped["steps"][0]["label"]) == ("stopped", "make")


async def test_deleting_a_chat_stops_its_turn_and_erases_it(store):
    async with open_rig(store) as rig:
        chat = await rig.new_chat()
        await rig.say(chat, "m1", "hang")
        await eventually(lambda: store.chats.threads(key_of(chat)))
        await rig.http.delete(f"/api/chats/{chat}")
        await eventually(lambda: not store.chats.threads(key_of(chat)))
        assert not rig.agent.running
        assert store.database.scalar("SELECT count(*) FROM web_entries") == 0
        assert (await rig.say(chat, "m2", "hello")).status_code == 404


async def test_a_deletion_past_the_cap_is_refused_until_the_router_catches_up(store, monkeypatch):
    monkeypatch.setattr(intake, "MAX_DELETED", 1)
    caught_up, serve = trio.Event(), intake.Intake.serve

    async def serve_late(self, port):
        await caught_up.wait()
        await serve(self, port)

    monkeypatch.setattr(intake.Intake, "serve", serve_late)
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


async def test_a_reply_that_the_outbox_repeats_is_kept_once(store):
    key = key_of(store.web_chats.create())
    store.unsent.add(key, Text("done"))
    for _ in range(2):
        await Transcript(store).add_text(key, Text("done"))
    assert len(store.web_chats.before(key.peer, 100, 100)) == 1


async def test_an_afterword_names_its_own_message_and_answers_none(store):
    chat = store.web_chats.create()
    await Transcript(store).add_text(key_of(chat), Text("and another thing", ref_of(chat, "m1", 0)))
    (entry,) = store.web_chats.before(chat, 100, 100)
    assert (entry.about, entry.answers) == ("m1", None)


async def test_history_comes_in_pages_and_health_says_what_to_run(store):
    chat = store.web_chats.create()
    for number in range(101):
        store.web_chats.add(Entry(chat=chat, role="bot", time=0, text=str(number)))
    async with open_rig(store) as rig:
        latest = (await rig.http.get(f"/api/chats/{chat}/entries")).json()
        assert (latest["more"], latest["entries"][0]["text"]) == (True, "1")
        rest = await rig.http.get(f"/api/chats/{chat}/entries?before={latest['entries'][0]['seq']}")
        assert (rest.json()["more"], len(rest.json()["entries"])) == (False, 1)
        rig.agent.trouble = Failure.SIGNED_OUT
        trouble = (await rig.http.get("/api/health")).json()["agents"]["builtin"]["trouble"]
        assert "codex login`" in trouble["en"] and "请" in trouble["zh"]


async def test_a_stopped_turn_keeps_what_it_had_streamed(store):
    transcript, chat = Transcript(store), store.web_chats.create()
    key, ref = key_of(chat), ref_of(chat, "m1", 0)
    transcript.add_message(store.web_chats.chat(chat), "m1", "go", (), None)
    await transcript.show(key, Progress(ref, text="So far"))
    transcript.end(key, Ended(ref, "stopped"))
    assert store.web_chats.entry(key, "m1").html == "<p>So far</p>\n"
