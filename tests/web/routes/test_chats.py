from contextlib import asynccontextmanager

import trio

from claw.core.outbound import Button, Question, Settled
from claw.core.turns import Failure
from claw.store.web_chats import Entry
from claw.web.context import MAX_BODY
from claw.web.entries import key_of
from tests.web.rig import eventually, next_event, open_rig

ASKED = Question("a1", "Run?\n\n```\necho <b>\n```", (Button("Look", "/status"), Button("No", "/deny a1")))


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


async def test_entries_come_in_pages_and_health_says_what_to_run(store):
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
        assert "claw login`" in trouble["en"] and "请" in trouble["zh"]


async def test_bad_bodies_are_refused(store):
    async with open_rig(store) as rig:
        chat = await rig.new_chat()
        assert (await rig.say(chat, "m1", "x" * MAX_BODY)).status_code == 413
        assert (await rig.say(chat, "no spaces", "x")).status_code == 400
        assert (await rig.http.post("/api/sign-in", content=b"\xff{")).status_code == 400
        assert await rig.entries(chat) == []


def is_question(entry):
    return bool(entry["buttons"])


@asynccontextmanager
async def asked(store):
    """The question waits in the outbox when the page comes on."""
    chat = store.web_chats.create()
    store.unsent.add(key_of(chat), ASKED)
    store.unsent.add(key_of(chat), Question("a2", "Go on?", ASKED.buttons))
    store.unsent.add(key_of(chat), Settled("a2", "Go on?", "Done"))
    async with open_rig(store) as rig:
        with trio.fail_after(10):
            while [entry["state"] for entry in await rig.entries(chat)] != ["asking", "settled"]:
                await trio.lowlevel.checkpoint()
        yield rig, chat


async def press(rig, chat, question, command):
    return await rig.http.post(f"/api/chats/{chat}/presses", json={"question": question, "command": command})


async def test_a_press_runs_its_command_and_leaves_no_message_of_the_users(store):
    async with asked(store) as (rig, chat), rig.events() as page:
        question, _ = await rig.entries(chat)
        assert "echo &lt;b&gt;" in question["html"]
        assert (await press(rig, chat, question["id"], "/status")).status_code == 200
        await next_event(page, "entry", lambda entry: not is_question(entry))
        assert [entry["role"] for entry in await rig.entries(chat)] == ["bot"] * 3
        assert not store.web_chats.chat(chat).busy


async def test_only_a_button_of_an_open_question_in_that_chat_can_be_pressed(store):
    async with asked(store) as (rig, chat):
        open_one, settled = (entry["id"] for entry in await rig.entries(chat))
        tries = [
            (chat, open_one, "/allow a1"),
            (chat, "nothing", "/status"),
            (await rig.new_chat(), open_one, "/status"),
            (chat, settled, "/status"),
        ]
        assert [(await press(rig, *each)).status_code for each in tries] == [400, 404, 404, 409]
        del rig.http.headers["authorization"]
        assert (await press(rig, chat, open_one, "/status")).status_code == 401
