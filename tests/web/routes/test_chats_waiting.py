"""Voice notes, waiting messages and offers, as the router gets them from the link. A fake plays the chat."""

import socket
from contextlib import asynccontextmanager, closing

import httpx
import pytest
import trio

from claw.core.link import KeepsCopies
from claw.core.outbound import Button, Ended, Progress, Question, Settled, Text
from claw.texts import Say
from claw.web.entries import key_of, ref_of
from claw.web.link import WebLink
from tests.web.rig import TOKEN, Rig, context_in, eventually


class Page(Rig):
    """One chat of a link, and that link's `Port`."""

    def __init__(self, http, store, link, chat):
        super().__init__(http, None, None)
        self.store, self.link, self.chat, self.key = store, link, chat, key_of(chat)
        self.handed = []

    def connected(self):
        pass

    async def hand_on(self, event):
        if self.store.messages.record(event):
            self.handed.append(event)

    async def call(self, method, path, **body):
        return await self.http.request(method, f"/api/chats/{self.chat}/{path}", json=body)

    async def event_from(self, method, path, **body):
        count = len(self.handed)
        assert (await self.call(method, path, **body)).status_code == 200
        await eventually(lambda: len(self.handed) > count)
        return self.handed[-1]

    async def queue(self, text, message_id="m1", **fields):
        message = await self.event_from("POST", "messages", id=message_id, text=text, **fields)
        await self.link.send(self.key, Progress(message.ref, place=1))
        return message

    async def end(self, event, ending, notice):
        self.store.messages.mark(self.key, event.ref, ending)
        await self.link.send(self.key, Ended(event.ref, ending))
        await self.link.send(self.key, Text(notice, ends=event.ref.id))

    async def answer_edit(self, edit, notice):
        self.store.messages.mark(self.key, edit.ref, "answered")
        await self.link.send(self.key, Text(notice, edit.message.ref))

    async def offer(self, message):
        run = f"/retry {message.ref.code}"
        buttons = Button("Run now", run), Button("Discard", f"{run} discard")
        await self.link.send(self.key, Question("q1", "Run it?", buttons, message.ref, optional=True))
        return run

    async def said(self):
        return [(e["text"], e["state"]) for e in await self.entries(self.chat) if e["role"] == "user"]

    async def summary(self):
        (chat,) = (await self.http.get("/api/chats")).json()["chats"]
        return chat


@pytest.fixture
def run(store, tmp_path):
    """Each use is one run of claw on the same store."""
    chat = store.web_chats.create()

    @asynccontextmanager
    async def run():
        with closing(socket.create_server(("127.0.0.1", 0))) as listener:
            link = WebLink(context_in(tmp_path, store), listener)
            url, headers = (
                f"http://127.0.0.1:{listener.getsockname()[1]}",
                {"authorization": f"Bearer {TOKEN}"},
            )
            client = httpx.AsyncClient(base_url=url, headers=headers, trust_env=False, verify=False)
            async with client as http, trio.open_nursery() as nursery:
                nursery.start_soon(link.serve, page := Page(http, store, link, chat))
                yield page
                nursery.cancel_scope.cancel()

    return run


async def upload(page, name):
    answer = await page.http.post(f"/api/chats/{page.chat}/files", params={"name": name}, content=b"bytes")
    return answer.json()


async def test_only_a_marked_upload_is_a_voice_note_and_a_copy_has_the_same_files(run):
    async with run() as page:
        files = [await upload(page, "Voice note.webm") | {"voice": True}, await upload(page, "song.webm")]
        message = await page.queue("", files=files)
        assert [file.is_voice for file in message.attachments] == [True, False]
        assert [file.get("voice") for file in (await page.entries(page.chat))[0]["files"]] == [True, None]
        assert (await page.summary())["title"] == "Voice note, song.webm"
    async with run() as page:
        assert isinstance(page.link, KeepsCopies)
        copy = await page.link.fetch_copy(page.key, message.ref, message.source)
        assert (copy.ref, copy.source, copy.attachments) == (message.ref, message.source, message.attachments)
        await page.http.delete(f"/api/chats/{page.chat}")
        assert await page.link.fetch_copy(page.key, message.ref, message.source) is None


@pytest.mark.parametrize("action", ["add", "cancel"])
async def test_a_waiting_message_can_be_added_or_cancelled_until_it_runs(run, action):
    async with run() as page:
        message = await page.queue("and the tests")
        press = await page.event_from("POST", f"messages/m1/{action}")
        assert (press.text, press.pressed) == (f"/queue {action} {message.ref.code}", True)
        await page.link.send(page.key, Progress(message.ref))
        assert (await page.call("POST", f"messages/m1/{action}")).status_code == 409
        await page.end(message, "answered", "Done.")
        assert (await page.call("POST", f"messages/m1/{action}")).status_code == 409
        assert (await page.call("POST", f"messages/m2/{action}")).status_code == 404


@pytest.mark.parametrize(
    ("notice", "ending", "shown"),
    [
        (Say.EDITED.english, "answered", "delete main-old"),
        (Say.EDITED.text("zh"), "answered", "delete main-old"),
        (Say.EDITED_WHILE_RUNNING.english, "refused", "delete main"),
    ],
)
async def test_an_edit_replaces_the_words_only_once_the_chat_has_applied_it(run, notice, ending, shown):
    async with run() as page:
        message = await page.queue("delete main", files=[await upload(page, "a.log")])
        edit = await page.event_from("PATCH", "messages/m1", id="e1", text="delete main-old")
        assert (edit.message.ref, edit.message.attachments) == (message.ref, message.attachments)
        assert edit.message.text == "delete main-old" and edit.ref.id != message.ref.id
        assert await page.said() == [("delete main", "open"), ("delete main-old", "open")]

        await page.answer_edit(edit, notice)
        repeat = await page.call("PATCH", "messages/m1", id="e1", text="delete main-old")
        assert repeat.json()["state"] == ending
        assert await page.said() == [(shown, "open"), ("delete main-old", ending)]
        await page.end(message, "answered", "Done.")
        assert (await page.said())[0] == (shown, "answered")
        assert (await page.link.fetch_copy(page.key, message.ref, message.source)).text == shown
        assert not (await page.summary())["busy"]


async def test_a_bad_edit_is_refused_and_changes_nothing(run):
    async with run() as page:
        await page.queue("go")
        for path, body, status in [
            ("m1", {"id": "e1", "text": " "}, 400),
            ("m1", {"id": "e.1", "text": "x"}, 400),
            ("m1", {"id": "e1"}, 400),
            ("m2", {"id": "e1", "text": "x"}, 404),
        ]:
            assert (await page.call("PATCH", f"messages/{path}", **body)).status_code == status
        assert await page.said() == [("go", "open")]


async def test_an_edit_that_the_gate_drops_does_not_keep_the_chat_busy(run, store):
    async with run() as page:
        await page.end(await page.queue("go"), "answered", "Done.")

        async def ignore(event):
            store.messages.record(event)
            store.messages.mark(page.key, event.ref, "ignored")

        page.hand_on = ignore
        await page.call("PATCH", "messages/m1", id="e1", text="stay")
        await eventually(lambda: not store.web_chats.open_ids(page.chat))
        assert await page.said() == [("go", "answered"), ("stay", "ignored")]


async def test_edits_outlast_a_crash_and_the_last_is_what_a_retry_reads(run, store):
    async with run() as page:
        message = await page.queue("delete main")
        for number in 2, 1:
            edit = await page.event_from("PATCH", "messages/m1", id=f"e{number}", text=f"delete old-{number}")
            store.database.write("DELETE FROM messages WHERE id = ?", edit.ref.id)  # it came just too late
    async with run() as page:
        await page.end(message, "unknown", "Cut short.")
        assert (await page.link.fetch_copy(page.key, message.ref, message.source)).text == "delete old-1"
        await eventually(lambda: len(page.handed) == 2)
        for edit in page.handed:
            await page.answer_edit(edit, Say.EDITED.english)
        assert await page.said() == [
            ("delete main", "unknown"),
            ("delete old-2", "offered"),
            ("delete old-1", "offered"),
        ]
        assert (await page.link.fetch_copy(page.key, message.ref, message.source)).text == "delete old-1"


async def test_an_offer_holds_nothing_up_and_stays_open_until_it_is_settled(run):
    async with run() as page:
        message = await page.queue("fix\nthe   login " + "x" * 300)
        command = await page.offer(message)
        await page.end(message, "unknown", "Cut short.")
        assert not (await page.summary())["asking"]
    async with run() as page:
        assert not (await page.summary())["asking"]
        offer = (await page.entries(page.chat))[1]
        assert (offer["state"], offer["optional"], offer["about"]) == ("asking", True, "m1")
        assert offer["quote"].startswith("fix the login xx") and offer["quote"].endswith("x…")
        press = await page.event_from("POST", "presses", question=offer["id"], command=f"{command} discard")
        assert press.pressed
        for question in "q1", "unknown":
            await page.link.send(page.key, Settled(question, "", "Discarded.", optional=True))
        assert [entry["outcome"] for entry in await page.entries(page.chat)] == ["", "Discarded.", ""]
        assert (await page.call("POST", "presses", question=offer["id"], command=command)).status_code == 409


async def test_taking_an_offer_starts_one_turn_with_its_own_preview_question_and_ending(run):
    async with run() as page:
        message = await page.queue("fix the login")
        await page.end(message, "unknown", "Cut short.")
        press = {"question": "question.q1", "command": await page.offer(message)}
        retry = await page.event_from("POST", "presses", **press)
        assert (await page.call("POST", "presses", **press)).status_code == 200
        assert (retry.text, retry.pressed, (await page.summary())["busy"]) == (press["command"], False, True)

        await page.link.send(page.key, Progress(retry.ref, text="So far"))
        await page.link.send(page.key, Question("a1", "Run?", (Button("No", "/deny a1"),)))
        await page.end(retry, "stopped", "Stopped.")
        turn, question, notice = (await page.entries(page.chat))[3:]
        assert (turn["about"], turn["quote"], turn["html"]) == ("m1", "fix the login", "<p>So far</p>\n")
        assert (question["about"], question["state"], notice["answers"]) == (turn["id"], "closed", turn["id"])
        assert retry.ref == ref_of(page.chat, turn["id"], turn["time"])
        assert (await page.link.fetch_copy(page.key, retry.ref, retry.source)).text == "fix the login"
        assert (await page.call("PATCH", f"messages/{turn['id']}", id="e", text="x")).status_code == 409
