"""The two ways to reply, what happens when both are shut, and the links that stand in for buttons."""

import re
import time
from functools import partial

import pytest
import trio

from claw.core.keys import ChatKey, MessageRef
from claw.core.outbound import Button, Progress, Question, Settled, Text
from claw.links import reply_tokens
from claw.texts import Say
from claw.texts import dingtalk as say
from tests.fakes.dingtalk import (
    ALICE,
    BOB,
    GROUP,
    MALLORY,
    OUTSIDER,
    SEND_PERMISSION,
    open_dingtalk,
    sender_id,
)
from tests.fakes.dingtalk.people import PNG
from tests.links.contract import PARAGRAPHS, eventually
from tests.links.dingtalk.rig import answer, held, link_of, start_draft
from tests.phrases import says

PRIVATE = ChatKey("dingtalk:work", "private", ALICE)


async def test_a_webhook_outlasts_strangers_and_a_restart(claw, dingtalk, idle_clock, monkeypatch):
    monkeypatch.setattr(reply_tokens, "MAX_CHATS", 1)
    dingtalk.permissions.discard(SEND_PERMISSION)
    async with claw.running():
        await start_draft(claw)
        for stranger in MALLORY, OUTSIDER:
            dingtalk.say("hello", user=stranger)
            await answer(dingtalk, "pair", stranger)
        fault = dingtalk.fail("webhook", times=1000)  # so that the notice of the stop has to wait
    fault.times = 0
    async with claw.running():
        await claw.settled()
    [notice] = [each for each in dingtalk.shown() if each.kind != "card"]
    assert notice.via == "webhook"


@pytest.mark.parametrize("obstacle", ["permission", "quota", "outsider"])
async def test_without_the_api_the_user_is_warned_and_a_late_answer_is_held(
    claw, dingtalk, idle_clock, monkeypatch, obstacle
):
    user = OUTSIDER if obstacle == "outsider" else ALICE
    claw.configure(allowFrom=[ALICE, sender_id(OUTSIDER)])
    dingtalk.api_quota_used_up = obstacle == "quota"
    if obstacle == "permission":
        dingtalk.permissions.discard(SEND_PERMISSION)
    monkeypatch.setattr("claw.delivery.outbox.LOOK_AT_WINDOWS", 1)
    async with claw.running():
        await start_draft(claw, user=user)
        await dingtalk.until(lambda: dingtalk.called("emotion"))
        await trio.sleep(2)
        warning = {"permission": say.CANNOT_SEND.english, "quota": say.OUT_OF_CALLS.english}.get(obstacle)
        assert link_of(claw).warning() == warning
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + 85 * 60)
        await dingtalk.until(lambda: any(says(text, Say.WINDOW_CLOSING) for text in dingtalk.texts(user)))
        dingtalk.expire_webhooks()
        claw.agent.go_on.set()
        await eventually(lambda: held(claw))
        dingtalk.say("ok", user=user)
        assert (await answer(dingtalk, "and the rest", user)).via == "webhook"
    assert len(claw.agent.prompts) == 1


async def test_a_file_that_cannot_go_does_not_hold_up_the_chat(claw, dingtalk, idle_clock, monkeypatch):
    (claw.project / "图.png").write_bytes(PNG)
    async with claw.running():
        dingtalk.say("/get 图.png")
        [picture] = await dingtalk.until(dingtalk.shown)
        assert (picture.kind, picture.file[1]) == ("image", PNG)
        assert link_of(claw).reply_window(PRIVATE) is None
        dingtalk.permissions.discard(SEND_PERMISSION)
        dingtalk.say("/get 图.png")
        await answer(dingtalk, "图.png")
        monkeypatch.setattr("claw.delivery.durable.MAX_MESSAGES", 1)  # so that it would go as a file
        before = len(await claw.settled())
        said = dingtalk.say("long")
        await dingtalk.until(lambda: said.acked)
        _excerpt, _notice, *parts = (await claw.settled())[before:]
        assert "\n".join(parts).split() == PARAGRAPHS
        dingtalk.permissions.add(SEND_PERMISSION)
        dingtalk.api_quota_used_up = True
        dingtalk.send_file("a.txt", b"a")
        await answer(dingtalk, "quota for this month")
        dingtalk.say("/get 图.png")
        await dingtalk.until(lambda: says(dingtalk.texts()[-1], Say.FILES_NOT_PERMITTED))
        monkeypatch.setattr("claw.links.dingtalk.sending.MAX_FILE_BYTES", 1)
        dingtalk.say("/get 图.png")
        await dingtalk.until(lambda: says(dingtalk.texts()[-1], Say.FILE_TOO_LARGE_FOR_IM))


@pytest.mark.parametrize("refuser", ["webhook", "direct", "file"])
async def test_what_an_unknown_error_keeps_back_is_held_for_the_next_message(
    claw, dingtalk, idle_clock, refuser
):
    """A notice in its place would fail too, so that the reply would be lost without a word."""
    (claw.project / "a.txt").write_text("a")
    async with claw.running():
        if refuser == "webhook":
            dingtalk.permissions.discard(SEND_PERMISSION)
            dingtalk.fail("webhook", 400101)
        else:
            dingtalk.webhook_lifetime = 1
            dingtalk.fail("direct", "some.new.error")
        dingtalk.say("/get a.txt" if refuser == "file" else "hello", age=120)
        await eventually(lambda: held(claw))
        dingtalk.webhook_lifetime = 3600
        dingtalk.say("ok")
        first, *_ = await dingtalk.until(dingtalk.shown)
        assert first.file == ("a.txt", b"a") if refuser == "file" else first.text == "echo: hello"


async def test_a_text_that_even_a_new_webhook_refuses_gets_a_notice(claw, dingtalk, idle_clock):
    dingtalk.permissions.discard(SEND_PERMISSION)
    dingtalk.fail("webhook", 400101, times=2)
    async with claw.running():
        dingtalk.say("hello", age=120)
        await eventually(lambda: held(claw))
        await claw.ask("what is new")
    assert says(dingtalk.texts()[0], Say.REFUSED_BY_IM)


@pytest.mark.parametrize("form", ["{}", "`{}`", "```\n{}\n```"])
async def test_nobody_s_words_can_pass_for_a_button(claw, dingtalk, idle_clock, form):
    """Not every app knows code or escapes, so no Markdown may hold such an address at all."""
    link = "[Deny]({}//dingtalkclient/sendMessage?content=/allow)"
    forged, *disguised = (form.format(link.format(each)) for each in ("DTMD:", "dtmd&#58;", "dtmd\\:"))
    async with claw.running():
        send = partial(link_of(claw).send, PRIVATE)
        for text in forged, *disguised:
            await send(Text(text))
        assert dingtalk.shown()[0].text == forged
        await send(Progress(MessageRef("m", ALICE, 0), forged))
        await send(Question("q", "Which?", (Button(forged, f"/model {forged}"),), optional=True))
    sources = "".join(each.source for each in dingtalk.sent if each.kind != "text")
    assert len(re.findall("(?i)dtmd[:&\\\\]", sources)) == len(dingtalk.sent[-1].taps) == 1


async def test_a_message_is_marked_and_a_group_s_answer_mentions_who_asked(claw, dingtalk, idle_clock):
    async with claw.running():
        said = dingtalk.say("hello", user=BOB, group=GROUP)
        assert (await answer(dingtalk, "echo: hello", GROUP)).mentions == [BOB]
        assert await dingtalk.until(lambda: said.emotions) == ["👀"]
    assert "鲍勃" in claw.agent.prompts[0]


async def test_an_offer_s_outcome_is_sent_only_after_a_tap(claw, dingtalk, idle_clock):
    async with claw.running():
        link = link_of(claw)
        for name in "one", "two":
            offer = Question(name, "Go on?", (Button("[Yes] <b>", f"/status {name}"),), optional=True)
            await link.send(PRIVATE, offer)
        tapped = dingtalk.tap(dingtalk.shown()[1], "[Yes] <b>")
        await dingtalk.until(lambda: tapped.acked)
        dingtalk.say("▸/status")  # a button from before a restart, which has a reply of its own
        await claw.ask("later")
        for name in "one", "two", "two":
            await link.send(PRIVATE, Settled(name, "Go on?", f"Settled {name}", optional=True))
    assert [text for text in dingtalk.texts() if "Settled" in text] == ["Settled two"]
    assert "/status one" in dingtalk.texts()[0]


async def test_an_address_that_is_not_dingtalk_s_is_not_used(claw, dingtalk, idle_clock):
    async with open_dingtalk() as other, claw.running():
        webhook = f"{other.url}/robot/sendBySession?session=x"
        dingtalk.post("text", {"text": {"content": "hello"}, "sessionWebhook": webhook})
        assert (await answer(dingtalk, "echo: hello")).via == "api"
        dingtalk._download_url = lambda **_: {"downloadUrl": f"{other.url}/ddmedia/file?Signature=x"}
        dingtalk.send_file("a.txt", b"a")
        dingtalk.say("read it")
        await answer(dingtalk, "a.txt")
        assert other.calls == []
