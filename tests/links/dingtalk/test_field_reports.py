"""What has gone wrong for the users of other bridges to DingTalk."""

import json
import time
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
import trio

from claw.links.dingtalk import api, render
from claw.links.quotable import FORGOTTEN
from claw.texts import dingtalk as say
from tests.fakes.dingtalk import ALICE, BOB, GROUP
from tests.fakes.dingtalk.markup import show_markdown
from tests.fakes.dingtalk.people import PNG
from tests.links.contract import eventually
from tests.links.dingtalk.rig import answer, channel_of, link_of, start_draft


@pytest.mark.parametrize(("chat", "symptom"), [(ALICE, "ended"), (GROUP, "ended"), (ALICE, "status 500")])
async def test_a_long_task_s_answer_outlives_its_webhook_and_its_token(
    claw, dingtalk, idle_clock, chat, symptom
):
    """The webhook ends long before the time that it names, and an older app's robot has a code of its own."""
    dingtalk.robot_code = "older-robot"
    async with claw.running():
        said = await start_draft(claw, group=GROUP if chat == GROUP else None)
        await dingtalk.until(lambda: said.emotions and dingtalk.cards)
        dingtalk.expire_tokens()
        dingtalk.expire_webhooks() if symptom == "ended" else dingtalk.fail("webhook", times=100)
        dingtalk.throttle("direct")  # which fails under status 200
        claw.agent.go_on.set()
        assert (await answer(dingtalk, "and the rest", chat)).via == "api"


async def test_a_routine_disconnect_loses_nothing_and_leaves_no_socket_behind(claw, dingtalk, idle_clock):
    async with claw.running():
        dingtalk.ping()
        dingtalk.push("not JSON")
        dingtalk.disconnect()
        await dingtalk.until(lambda: dingtalk.connects == 2)
        await claw.ask("hello")
        await eventually(lambda: len(dingtalk.connections) == 1)
        assert (dingtalk.pongs, dingtalk.connects) == (1, 2)
    await eventually(lambda: not dingtalk.connections)  # or it would take some of the next claw's messages


async def test_a_revoked_secret_stops_the_link_and_says_what_to_do(claw, dingtalk, idle_clock):
    async with claw.running():
        dingtalk.revoke()
        await eventually(lambda: claw.app.links["dingtalk:work"].trouble == say.BAD_CREDENTIALS.english)


async def test_pictures_in_a_rich_text_and_a_quoted_file_reach_the_agent(claw, dingtalk, idle_clock):
    async with claw.running():
        dingtalk.send_rich_text("look", "\n", PNG, "at this", group=GROUP)
        await answer(dingtalk, "echo: look", GROUP)
        dingtalk.say("/status", user=BOB)  # a quote does not tell his staff id, but this does
        await dingtalk.until(lambda: dingtalk.shown(BOB))
        connections, dingtalk.connections = dingtalk.connections, []  # a group's file mentions no bot
        file = dingtalk.send_file("笔记.txt", b"notes", group=GROUP, user=BOB)
        dingtalk.connections = connections
        dingtalk.say("read it", quote=file, group=GROUP)
        await answer(dingtalk, "echo: read it", GROUP)
    assert claw.agent.prompts[0].startswith("look\nat this")
    files = (Path(json.loads(prompt.rpartition("\n- ")[2])) for prompt in claw.agent.prompts)
    assert [file.read_bytes() for file in files] == [PNG, b"notes"]


async def test_a_quoted_answer_reaches_the_agent_though_it_comes_without_words(
    claw, dingtalk, idle_clock, monkeypatch
):
    now, answers = float(int(time.time())), []
    monkeypatch.setattr(time, "time", lambda: now)
    async with claw.running():
        for word in "apples", "pears":
            await claw.ask(word)
            await claw.settled()
            answers.append(dingtalk.shown()[-1])
            now += 10
        for user in ALICE, BOB:
            dingtalk.say("why", quote=answers[0], user=user)
            await answer(dingtalk, "echo: why", user)
    own, of_another_chat = claw.agent.prompts[2:]
    assert "> echo: apples" in own and "pears" not in own
    assert FORGOTTEN in of_another_chat


async def test_a_download_address_in_plain_http_is_fetched_over_https(dingtalk, monkeypatch):
    @asynccontextmanager
    async def download(url, headers):
        yield url, headers

    monkeypatch.setattr(api, "download", download)
    address = "://files.oss-cn-shenzhen.aliyuncs.com/ddmedia%2Fa.png?Signature=a%2B"
    dingtalk._download_url = lambda **_: {"downloadUrl": f"http{address}"}
    async with api.Api(channel_of(dingtalk)).download("code") as requested:
        assert requested == (f"https{address}", {})


async def test_a_card_that_a_restart_left_spinning_is_finished(claw, dingtalk, idle_clock):
    async with claw.running():
        await start_draft(claw)
        [card] = await dingtalk.until(dingtalk.shown)
        await trio.sleep(1)
        fault = dingtalk.fail("card_update", times=1000)
    assert card.is_open
    fault.times = 0
    claw.configure(previews=False)
    async with claw.running():
        await dingtalk.until(lambda: card.recalled and not card.is_open)


async def test_when_the_month_s_messages_are_used_up_the_user_learns_why(claw, dingtalk, idle_clock):
    async with claw.running():
        dingtalk.message_quota_used_up = True
        dingtalk.say("hello")
        await answer(dingtalk, say.OUT_OF_MESSAGES.chinese)
        assert link_of(claw).warning() == say.OUT_OF_MESSAGES.english
        dingtalk.message_quota_used_up = False
        await claw.ask("again")
        assert link_of(claw).warning() is None and dingtalk.texts()[-1] == "echo: again"


async def test_html_in_code_is_sent_as_plain_text_since_phones_show_it_blank(claw, dingtalk, idle_clock):
    async with claw.running():
        dingtalk.say("`<div>a</div>`")
        assert (await answer(dingtalk, "<div>a</div>")).kind == "text"


@pytest.mark.parametrize(
    ("markdown", "seen"),
    [
        ("one\ntwo\n\n- a\n  - b\n\n3. c\n   d", "one\ntwo\n• a\n  • b\n3. c\n   d"),
        (f"|k|v|\n|-|-|\n|a|{'x' * 50}|", f"k: a\nv: {'x' * 50}"),
        (
            "List<String> in __init__.py &amp;lt; **注意：**这里",
            "List<String> in __init__.py &lt; 注意：这里",
        ),
        ("> ***a***`b`*c*\n> \\# d\n> \\===", "abc\n# d\n==="),
    ],
)
def test_line_breaks_indentation_tables_and_angle_brackets_survive(markdown, seen):
    shown = show_markdown(render.render(markdown))
    assert (shown.text.replace("\u200b", ""), shown.links) == (seen, [])
