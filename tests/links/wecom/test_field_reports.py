"""What went wrong for users of other bridges to WeCom."""

from urllib.parse import quote

import pytest

from claw.links.wecom.wire import NO_PUSH_HERE
from tests.fakes.wecom import GROUP, Code
from tests.links.wecom.rig import answer, files_in, skip
from tests.links.wecom.test_events import GROUP as IN_GROUP
from tests.links.wecom.test_events import read, text


async def test_an_open_socket_that_is_no_longer_subscribed_swallows_no_reply(claw, wecom, idle_clock):
    async with claw.running():
        wecom.say("sleep 5")
        await claw.settled()
        wecom.say("sleep 9")
        await skip(idle_clock, 3)
        wecom.drop_subscription()
        await answer(wecom, "echo: sleep 9")
    assert wecom.connects == 2


@pytest.mark.parametrize("code", [Code.BAD_REQ_ID, Code.STREAM_EXPIRED, NO_PUSH_HERE])
async def test_a_stale_req_id_or_an_app_without_streams_loses_no_reply(claw, wecom, code, idle_clock):
    wecom.fail(code, msgtype="stream", times=99)
    async with claw.running():
        wecom.say("stream a b c d e f g h i j")
        await answer(wecom, "echo")
    assert [each.kind for each in wecom.sent] == ["markdown"]
    assert len(wecom.called("aibot_respond_msg")) == 1


async def test_a_group_that_takes_only_replies_gets_answers_and_files(claw, wecom, idle_clock):
    (claw.project / "a.txt").write_text("content")
    wecom.fail(NO_PUSH_HERE, "aibot_send_msg", times=99)
    async with claw.running():
        wecom.say("draft", group=GROUP)
        await skip(idle_clock, 90)
        wecom.cut()  # no `req_id` is left, so the answer is held
        claw.agent.go_on.set()
        await skip(idle_clock, 60)
        wecom.say("/get a.txt", group=GROUP)
        await answer(wecom, "and the rest", GROUP)
        await wecom.until(lambda: wecom.sent[-1].file == ("a.txt", b"content"))


async def test_no_empty_last_frame_wipes_out_a_reply(claw, wecom, idle_clock):
    async with claw.running():
        wecom.say("/help")
        wecom.say("stream a b")
        await answer(wecom, "echo")
        await skip(idle_clock, 320)
    frames = [request.body["stream"] for request in wecom.called("aibot_respond_msg")]
    finished = [frame["id"] for frame in frames if frame["finish"]]
    assert len(finished) == len(set(finished)) == 2 and all(frame["content"] for frame in frames)


@pytest.mark.parametrize(
    "mention",
    ["@机器人1号 ", "@Claude Code ", "@Team Bot\n", "@张三 @机器人 ", "＠张三 ＠机器人 ", "@Wow!Bot "],
)
def test_a_command_works_after_any_mention(mention):
    assert read(text(f"{mention}/new") | IN_GROUP).text == "/new"


async def test_files_arrive_decrypted_and_named_however_key_and_name_are_written(claw, wecom, idle_clock):
    escaped = wecom.file("a b.txt", b"x" * 15)  # 17 bytes of padding, which plain AES rejects
    escaped["file"]["aeskey"] = quote(escaped["file"]["aeskey"] + "=", safe="")
    starred = f"attachment; filename=\"_.txt\"; filename*=UTF-8''{quote('周报.txt')}"
    async with claw.running():
        wecom.post(escaped)
        wecom.post(wecom.file("", b"y" * 32, disposition=starred, url_safe=True))
        wecom.post(wecom.file("", b"z", disposition="attachment; filename=原样.txt; size=1"))
        wecom.post(wecom.file("", b"%PDF-1.7"))
        wecom.say("read them")
        await answer(wecom, "read them")
        files = files_in(claw.agent.prompts[0])
    assert files == {"a b.txt": b"x" * 15, "周报.txt": b"y" * 32, "原样.txt": b"z", "file.pdf": b"%PDF-1.7"}
