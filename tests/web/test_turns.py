"""Turns that a button begins, and answers that a script waits for, through the routes."""

from claw.core.inquiries import Inquiry
from claw.texts import Say
from tests.links.contract import eventually
from tests.web.rig import Agent, open_rig


class Asker(Agent):
    async def _act(self, prompt, emit):
        if prompt == "ask" or "approved your plan" in prompt:
            return f"Got {(await self.requests[-1].ask(Inquiry('Which colour?'))).text}"
        return await super()._act(prompt, emit)


async def entry_with(rig, chat, **fields):
    async def find():
        return next((each for each in await rig.entries(chat) if fields.items() <= each.items()), None)

    return await eventually(find)


async def press(rig, chat, start):
    async def find():
        offers = (each for each in await rig.entries(chat) if each["state"] == "asking")
        commands = ((each["id"], button["command"]) for each in offers for button in each["buttons"])
        return next((each for each in commands if each[1].startswith(start)), None)

    question, command = await eventually(find)
    body = {"question": question, "command": command}
    assert (await rig.http.post(f"/api/chats/{chat}/presses", json=body)).status_code == 200
    return command


async def test_any_button_that_starts_a_turn_gets_an_entry_and_an_answer(store):
    async with open_rig(store) as rig:
        chat = await rig.new_chat()
        await rig.say(chat, "m1", "/reveiw")
        await press(rig, chat, "/review")
        await eventually(lambda: len(store.web_chats.before(chat, 100, 100)) > 3)
        record = store.web_chats.before(chat, 100, 100)[3]
        assert (record.role, record.text) == ("user", "/review")
        await entry_with(rig, chat, answers=record.id)


async def test_a_question_belongs_to_the_turn_that_a_press_began(store):
    async with open_rig(store, agent=Asker()) as rig:
        chat = await rig.new_chat()
        await rig.say(chat, "m1", "/plan tidy up")
        record = await entry_with(rig, chat, text=await press(rig, chat, "/approve"), quote="Approve")
        await entry_with(rig, chat, state="asking", about=record["id"])
        await rig.say(chat, "m2", "blue")
        assert (await entry_with(rig, chat, answers=record["id"]))["text"] == "Got blue"


async def test_a_press_that_waits_in_line_shows_once_and_ends(store):
    async with open_rig(store) as rig:
        chat = await rig.new_chat()
        await rig.say(chat, "m1", "/nwe")
        await entry_with(rig, chat, state="asking")
        await rig.say(chat, "m2", "hang")
        await eventually(lambda: rig.agent.running)
        await press(rig, chat, "/new")
        await entry_with(rig, chat, text="/new", state="open")
        await press(rig, chat, "/new")
        await rig.say(chat, "m3", "/stop")
        await eventually(lambda: not store.web_chats.chat(chat).busy)
        assert [each["state"] for each in await rig.entries(chat) if each["text"] == "/new"] == ["stopped"]


async def test_a_script_gets_a_reply_to_a_message_that_was_taken_as_an_answer(store):
    async with open_rig(store, agent=Asker()) as rig:
        chat = await rig.new_chat()
        await rig.say(chat, "m1", "ask")
        await entry_with(rig, chat, state="asking")
        await rig.say(chat, "m2", "blue")
        await entry_with(rig, chat, answers="m1", text="Got blue")
        await eventually(lambda: not store.web_chats.chat(chat).busy)
        [reply] = [each for each in await rig.entries(chat) if each["answers"] == "m2"]
        assert (reply["role"], reply["text"]) == ("bot", Say.TAKEN_AS_ANSWER.english)
