"""What users of other programs have met on WeChat."""

import pytest
import trio

from claw.core.outbound import Text
from claw.links.wechat import link
from claw.links.wechat.refusals import PROBE
from claw.links.wechat.render import render
from claw.texts import Say
from claw.texts import wechat as say
from tests.links.contract import eventually
from tests.links.wechat.rig import ACCOUNT, CHAT, PNG, answer, held, link_of
from tests.phrases import says


async def test_a_message_that_comes_again_under_a_new_id_runs_once(claw, wechat, idle_clock):
    async with claw.running():
        first = await claw.ask("deploy")
        wechat.say("deploy", client_id=first.wire["client_id"], create_time_ms=first.wire["create_time_ms"])
        wechat.say("deploy")  # this one the user did send again
        await wechat.until(lambda: len(wechat.texts()) == 2)
        await claw.ask("done")
    assert claw.agent.prompts == ["deploy", "deploy", "done"]


async def test_an_old_message_that_comes_again_does_not_bring_back_its_context_token(
    claw, wechat, idle_clock
):
    async with claw.running():
        old = await claw.ask("one")
        old.wire["create_time_ms"] -= 1
        new = await claw.ask("two")
        polls = len(wechat.called("getupdates"))
        wechat.redeliver(old)
        await wechat.until(lambda: len(wechat.called("getupdates")) > polls)
        claw.app.outboxes[ACCOUNT].post(CHAT, Text("news"))
        await answer(wechat, "news")
    assert wechat.called("sendmessage")[-1].params["msg"]["context_token"] == new.wire["context_token"]


async def write_until_held(claw, wechat, words):
    """The message sets off one more try, which is refused."""
    tries = len(wechat.called("sendmessage"))
    wechat.say(words)
    await wechat.until(lambda: len(wechat.called("sendmessage")) > tries)
    await eventually(lambda: claw.store.rations.used(CHAT).is_refused and held(claw))


@pytest.mark.parametrize("refusal", ["no id", "-2"])
async def test_a_restricted_account_loses_no_reply_however_often_its_user_writes(
    claw, wechat, idle_clock, refusal
):
    async with claw.running():
        await claw.ask("hi")
        await claw.settled()
    async with claw.running():  # it still knows that this account is given ids
        if refusal == "no id":
            wechat.drop_message(times=4)
        else:
            wechat.fail("sendmessage", -2, times=4)
        for words in ("are you there?", "hello", "hello", "hello"):
            await write_until_held(claw, wechat, words)
        await trio.sleep(5)
        assert len(wechat.called("sendmessage")) == 5
        assert link_of(claw).warning() == (say.NOT_DELIVERED.english if refusal == "no id" else None)
        wechat.say("hello")
        assert await claw.shows("echo: are you there?") and await claw.settled()
        assert link_of(claw).warning() is None


@pytest.mark.parametrize(
    ("words", "phrase"), [("say taboo", Say.REFUSED_BY_IM), ("/get notes.txt", Say.FILE_NOT_SENT)]
)
async def test_a_reply_that_is_never_delivered_gives_way(claw, wechat, idle_clock, words, phrase):
    (claw.project / "notes.txt").write_text("taboo")
    wechat.unwanted = "taboo"
    async with claw.running():
        await claw.ask("hi")
        await claw.settled()
        await write_until_held(claw, wechat, words)
        await write_until_held(claw, wechat, "hello")
        await claw.ask("are you there?")
        _, probe, notice, *_ = await claw.settled()
    assert probe == PROBE and says(notice, phrase)


@pytest.mark.parametrize(("confirmation", "warning"), [({}, None), ({"ret": 0}, say.NOT_CONFIRMED.english)])
async def test_a_server_that_never_gives_an_id_gets_no_repeats(
    claw, wechat, idle_clock, monkeypatch, confirmation, warning
):
    send = wechat._sendmessage
    monkeypatch.setattr(wechat, "_sendmessage", lambda *request: send(*request) and confirmation)
    async with claw.running():
        await claw.ask("one")
        await claw.ask("two")
        assert (await claw.settled(), link_of(claw).warning()) == (["echo: one", "echo: two"], warning)


async def test_a_stale_token_shows_in_the_status_and_is_tried_again_only_after_a_pause(
    claw, wechat, idle_clock, monkeypatch
):
    monkeypatch.setattr(link, "STALE_PAUSE", 20)
    async with claw.running():
        wechat.fail("getupdates", -14)
        wechat.cut()
        await eventually(lambda: claw.app.links[ACCOUNT].trouble == say.STALE_TOKEN.english)
        calls = len(wechat.calls)
        idle_clock.step = 0.5
        await trio.sleep(15)
        assert len(wechat.calls) == calls
        await claw.ask("it has recovered")


@pytest.mark.parametrize("fault", ["getuploadurl", "upload", "no header"])
async def test_uploads_that_always_fail_give_a_notice_and_hold_up_nothing(
    claw, wechat, idle_clock, monkeypatch, fault
):
    if fault == "no header":
        monkeypatch.setattr(wechat, "_upload", lambda *_: "")
    wechat.fail(fault, -2, status=500 if fault == "upload" else 200, times=99)
    (claw.project / "shot.png").write_bytes(PNG)
    async with claw.running():
        wechat.say("/get shot.png")
        await answer(wechat, "shot.png")
        assert wechat.left() == 9 and len(claw.store.rations.used(CHAT).sends) == 1
        await claw.ask("never mind")
    assert len(wechat.called("getuploadurl")) <= 4


@pytest.mark.parametrize(
    ("markdown", "sent"),
    [
        ("\\# no heading\n\n[1]: words", "\u200b# no heading\n\n\u200b[1]: words"),
        ("见EPS_draft_CN.pdf和 snake_case", "见`EPS_draft_CN.pdf`和 `snake_case`"),  # the app hid underscores
        (r"a\_b List<String> 2 * 3 *.py", "`a_b` `List<String>` 2 * 3 `*.py`"),  # and showed backslashes
        ("https://example.com/a_b_c", "https://example.com/a_b_c"),
        ("*中文* *it* **粗**", "中文 *it* **粗**"),
        ("##### Small\n\n![cat](https://example.com/c.png)", "**Small**\n\n[cat](https://example.com/c.png)"),
        ("one\ntwo\n\n```py\na_b = 1\n```", "one  \ntwo\n\n```py\na_b = 1\n```"),
    ],
)
def test_markdown_that_the_app_spoils_is_written_another_way(markdown, sent):
    assert render(markdown) == sent
