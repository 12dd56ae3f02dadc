"""What users of other programs have met on WeChat."""

import pytest
import trio

from claw.core.outbound import Text
from claw.links.wechat import link
from claw.links.wechat.render import render
from claw.texts import wechat as say
from tests.links.contract import eventually
from tests.links.wechat.rig import ACCOUNT, CHAT, PNG, answer, held, link_of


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


async def test_a_reply_that_is_accepted_without_an_id_is_held_and_reported(claw, wechat, idle_clock):
    async with claw.running():
        wechat.drop_message()
        wechat.say("are you there?")
        await eventually(lambda: held(claw))
        await trio.sleep(5)
        assert (len(wechat.called("sendmessage")), link_of(claw).warning()) == (1, say.NOT_DELIVERED.english)
        wechat.say("hello")
        assert await claw.shows("echo: are you there?") and await claw.settled()
        assert link_of(claw).warning() is None


async def test_a_server_that_confirms_with_an_empty_answer_gets_no_repeats(
    claw, wechat, idle_clock, monkeypatch
):
    send = wechat._sendmessage
    monkeypatch.setattr(wechat, "_sendmessage", lambda *request: send(*request) and {})
    async with claw.running():
        await claw.ask("one")
        await claw.ask("two")
        assert await claw.settled() == ["echo: one", "echo: two"]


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


async def test_a_file_that_is_blocked_again_and_again_gives_way(claw, wechat, idle_clock):
    (claw.project / "notes.txt").write_text("words")
    async with claw.running():
        wechat.fail("sendmessage", -2, times=3)
        for tries, words in enumerate(("/get notes.txt", "hello", "hello"), 1):
            wechat.say(words)
            await wechat.until(lambda tries=tries: len(wechat.called("sendmessage")) >= tries)
            await trio.sleep(1)
        assert not (await answer(wechat, "notes.txt")).file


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
