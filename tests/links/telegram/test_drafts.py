"""Native drafts and Stop buttons, from the fake Telegram through the whole tree."""

from contextlib import asynccontextmanager

import pytest
import trio

from claw.core.keys import ChatKey, MessageRef
from claw.core.outbound import STOP_TASK, Button, Ended, Progress, Question, Settled, Text
from claw.core.turns import Todo, Todos
from claw.links.telegram.drafts import DRAFT_FOR, STOP_LABEL
from claw.texts import Say
from tests.fakes.telegram import ALICE, GROUP
from tests.fakes.telegram.state import DRAFT_LIFETIME, Draft
from tests.links.contract import eventually, open_claw
from tests.links.telegram.rig import ACCOUNT, PRIVATE, STRANGER, open_rig

REF = MessageRef("ab-1", str(ALICE), 0)
STALE = Say.STALE_BUTTON.english


@asynccontextmanager
async def running(home):
    async with open_claw("telegram", home) as claw, claw.running():
        yield claw, claw.rig.telegram


async def preview_message(fake):
    return await eventually(lambda: next((s for s in fake.shown() if STOP_LABEL in s.buttons), None))


@pytest.mark.parametrize("topic", [None, 7])
async def test_a_drafts_stop_button_stops_its_task(topic, tmp_path, idle_clock):
    async with running(tmp_path) as (claw, fake):
        fake.say("draft", topic=topic)
        draft = await eventually(lambda: fake.draft(topic=topic))
        assert (draft.text, fake.sent) == ("first words", [])
        fake.stop_draft(draft)
        await claw.shows("Stopped")
        assert not claw.agent.running


async def test_a_late_press_spares_the_next_task(tmp_path, idle_clock):
    async with running(tmp_path) as (claw, fake):
        fake.say("draft")
        first = await eventually(fake.draft)
        fake.say("hang")
        fake.throttle(20)  # so the link has yet to hear that the first task has ended
        claw.agent.go_on.set()
        await eventually(lambda: claw.agent.prompts == ["draft", "hang"])
        fake.stop_draft(first)
        await claw.shows(STALE)
        assert claw.agent.running


async def test_a_press_after_a_restart_stops_nothing(tmp_path, idle_clock):
    async with open_claw("telegram", tmp_path) as claw:
        fake = claw.rig.telegram
        async with claw.running():
            fake.say("draft")
            old = await eventually(fake.draft)
        async with claw.running():
            fake.say("draft")
            await eventually(lambda: fake.drafts[-1].id != old.id)
            fake.stop_draft(old)
            await claw.shows(STALE)
            assert claw.agent.running


async def test_a_stranger_stops_nothing(tmp_path, idle_clock):
    async with running(tmp_path) as (claw, fake):
        fake.say("draft")
        preview = await preview_message(fake)
        fake.stop_draft(Draft(fake.drafts[0].id, STRANGER, None, 0, can_stop=True))
        await eventually(lambda: fake.texts(STRANGER))
        press = fake.press(preview, STOP_LABEL, sender=STRANGER)
        await eventually(lambda: fake.confirmed(press))
        claw.agent.go_on.set()
        await claw.shows("and the rest")


async def test_a_long_command_keeps_its_preview_and_its_stop_button(tmp_path, idle_clock):
    async with running(tmp_path) as (claw, fake):
        fake.say("build")
        preview = await preview_message(fake)
        assert "make" in preview.text and preview.at < fake.drafts[-1].at + DRAFT_LIFETIME
        calls = len(fake.drafts)
        await trio.sleep(DRAFT_LIFETIME)
        assert (len(fake.drafts), fake.draft(), fake.called("editMessageText")) == (calls, None, [])
        fake.press(preview, STOP_LABEL)
        await eventually(lambda: preview.deleted)
        assert not claw.agent.running


async def test_a_to_do_list_alone_is_worth_a_preview_and_is_ticked_off(tmp_path, idle_clock):
    async with running(tmp_path) as (claw, fake):

        async def act(prompt, emit):
            emit(Todos((Todo("Read", "running"), Todo("Fix", "pending"))))
            await claw.agent.go_on.wait()
            emit(Todos((Todo("Read", "done"), Todo("Fix", "running"))))
            await trio.sleep_forever()

        claw.agent._act = act
        fake.say("go")
        preview = await preview_message(fake)
        assert preview.text == "0/2\n\n• ▸ Read\n• ☐ Fix"
        claw.agent.go_on.set()
        await eventually(lambda: preview.earlier)
        assert (preview.text, list(preview.buttons)) == ("1/2\n\n• ☑ Read\n• ▸ Fix", [STOP_LABEL])


async def test_a_question_stays_last_in_the_chat_and_no_draft_blocks_its_answer(idle_clock):
    async with open_rig() as rig:
        await rig.link.send(PRIVATE, Progress(REF, text="a"))
        await rig.link.send(PRIVATE, Question("q", "Which?", (Button("One", "/answer q 1"),)))
        for wait in (0, DRAFT_FOR):
            await trio.sleep(wait)
            await rig.link.send(PRIVATE, Progress(REF, text="a b"))
            assert (rig.fake.texts(), rig.fake.draft()) == (["Which?"], None)
        await rig.link.send(PRIVATE, Settled("q", "Which?", "One"))
        await rig.link.send(PRIVATE, Progress(REF, text="a b"))
        assert rig.fake.texts()[-1] == "a b"


@pytest.mark.parametrize("is_overtaken", [False, True])
async def test_no_draft_outlasts_the_answer_which_never_waits_for_it(is_overtaken, idle_clock):
    async with open_rig(held_methods={"sendMessageDraft"}) as rig:
        fake = rig.fake
        async with trio.open_nursery() as nursery:
            nursery.start_soon(rig.link.send, PRIVATE, Progress(REF, text="a"))
            await fake.until(lambda: fake.called("sendMessageDraft"))
            if is_overtaken:
                await rig.link.send(PRIVATE, Text("done"))
            fake.release("sendMessageDraft")
        assert fake.draft()
        if not is_overtaken:
            await rig.link.send(PRIVATE, Text("done"))
        await rig.link.send(PRIVATE, Ended(REF, "answered"))
        assert (fake.texts(), fake.draft(), len(fake.sent)) == (["done"], None, 1 + is_overtaken)


@pytest.mark.parametrize(
    ("status", "description", "tries"),
    [(404, "Not Found: method not found", 1), (400, "TEXTDRAFT_PEER_INVALID", 2), (429, "Too Many", 2)],
)
async def test_a_refused_draft_becomes_an_edited_message(status, description, tries, idle_clock):
    async with open_rig() as rig:
        rig.fake.fail("sendMessageDraft", status, description, times=99)
        for ref in (REF, MessageRef("ab-2", str(ALICE), 0)):
            for text in ("a", "a b"):
                await rig.link.send(PRIVATE, Progress(ref, text=text))
            assert rig.fake.texts() == ["a b"]
            await rig.link.send(PRIVATE, Ended(ref, "stopped"))
        assert (rig.fake.texts(), len(rig.fake.called("sendMessageDraft"))) == ([], tries)


async def test_a_group_gets_an_edited_message():
    async with open_rig() as rig:
        for text in ("a", "a b"):
            await rig.link.send(ChatKey(ACCOUNT, "group", str(GROUP)), Progress(REF, text=text))
        assert (rig.fake.texts(GROUP), rig.fake.called("sendMessageDraft")) == (["a b"], [])


async def test_a_stop_is_read_with_its_number_as_text_and_an_odd_one_is_skipped():
    async with open_rig() as rig:
        await rig.connect()
        await rig.link.send(PRIVATE, Progress(REF, text="a"))
        private, number = {"id": ALICE, "type": "private"}, rig.fake.drafts[0].id
        for chat, odd in ((private, "x"), (private, "9" * 5000), ({"id": GROUP, "type": "group"}, number)):
            rig.fake.push(stopped_message_generation={"chat": chat, "draft_id": odd})
        rig.fake.push(stopped_message_generation={"chat": private, "draft_id": str(number)})
        event = await rig.next()
        assert (event.chat, event.text) == (ChatKey(ACCOUNT, "private", str(ALICE)), STOP_TASK + REF.code)


async def test_a_question_that_outlives_its_task_hides_no_later_preview(idle_clock):
    async with open_rig() as rig:
        await rig.link.send(PRIVATE, Progress(REF, text="a"))
        await rig.link.send(PRIVATE, Question("q", "Another round?", (Button("Finish", "/finish q"),)))
        await rig.link.send(PRIVATE, Ended(REF, "answered"))
        await rig.link.send(PRIVATE, Progress(MessageRef("ab-2", str(ALICE), 0), text="b"))
        assert rig.fake.draft().text == "b"
