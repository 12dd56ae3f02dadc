"""The fake Slack, and the blocks that claw sends, against slack_sdk."""

from tests.fakes.sdk_checks.child import open_child
from tests.fakes.slack import ALICE, APP, BOB, BOT, GENERAL, direct, open_slack
from tests.links.contract import open_claw

BUTTON = {"type": "button", "text": {"type": "plain_text", "text": "允许"}, "action_id": "a", "value": "q1"}
QUESTION = [{"type": "markdown", "text": "**Run** `a < b`?"}, {"type": "actions", "elements": [BUTTON]}]


def open_sdk(slack, home):
    return open_child("slack_client.py", slack.url, slack.app_token, slack.bot_token, home=home)


async def test_slacks_own_sdk_and_the_fake_agree(tmp_path):
    async with open_slack(rate_limits=False) as slack, open_sdk(slack, tmp_path) as sdk:

        async def api(method, **arguments):
            return await sdk.call("call", method, arguments)

        for check in (connecting, events, messages, files, history, refusals):
            await check(slack, sdk, api)
        assert slack.violations == ["chat.update: the text of an update is too long"]


async def connecting(slack, sdk, api):
    me = await api("auth_test")
    assert me["user_id"] == BOT and set(me["headers"]["x-oauth-scopes"].split(",")) == slack.scopes
    assert (await api("bots_info", bot=me["bot_id"]))["bot"]["app_id"] == APP
    assert (await api("users_info", user=BOB))["user"]["real_name"] == "Bob"
    missed = slack.say("while offline")
    await sdk.call("listen")
    await slack.until(lambda: slack.pings, timeout=110)
    slack.disconnect()
    await slack.until(lambda: slack.connects == 2 and slack.online)
    assert [envelope.deliveries for envelope in missed.envelopes] == [0]


async def events(slack, sdk, api):
    slack.retry_delays = ()  # on a busy machine, an acknowledgement can be late
    said = slack.say("@claw 你好 🙂 *a* <b> & main.py\n- c\n> d\n```\ne\n```", channel=GENERAL)
    mention, message = [(await sdk.next("events_api"))["payload"]["event"] for _ in range(2)]
    assert (mention["type"], message["type"], mention["ts"]) == ("app_mention", "message", message["ts"])
    assert message["text"] == (
        f"<@{BOT}> 你好 :slightly_smiling_face: *a* &lt;b&gt; &amp; <http://main.py|main.py>\n"
        "• c\n&gt; d\n```e```"
    )
    assert await sdk.call("through_models", message["blocks"]) == message["blocks"]
    await slack.until(lambda: said.acked)
    slack.redeliver(said.envelopes[0])
    assert await sdk.next("events_api") == {"payload": said.envelopes[0].payload, "retry_attempt": 1}


async def messages(slack, sdk, api):
    made = await api("chat_postMessage", channel=ALICE, text="Run?", blocks=QUESTION)
    [sent] = slack.sent
    assert (made["channel"], made["ts"], sent.text) == (direct(ALICE), sent.ts, "Run a < b?")
    press = slack.press(sent, "允许")
    [action] = (await sdk.next("interactive"))["payload"]["actions"]
    assert action["value"] == "q1"
    await slack.until(lambda: press.acked)

    await api("chat_update", channel=sent.channel, ts=sent.ts, text=f"&lt;!here&gt; <@{BOB}>")
    assert (sent.buttons, slack.pinged) == ({}, [BOB])
    await api("reactions_add", channel=sent.channel, timestamp=sent.ts, name="eyes")
    assert sent.reactions == ["eyes"]
    assert (await api("chat_update", channel=sent.channel, ts=sent.ts, text="汉" * 1400))[
        "error"
    ] == "msg_too_long"
    await api("chat_delete", channel=sent.channel, ts=sent.ts)
    assert slack.shown() == []


async def files(slack, sdk, api):
    root = slack.say("the report, please", user=BOB)
    channel = (await api("conversations_open", users=BOB))["channel"]["id"]
    await api("files_upload_v2", filename="报告.txt", content="one\r\n", channel=channel, thread_ts=root.ts)
    [sent] = slack.shown(BOB)
    assert (sent.file, sent.thread) == (("报告.txt", b"one\r\n"), root.ts)


async def history(slack, sdk, api):
    root = slack.say("first", channel=GENERAL)
    a, b, c = [slack.say(text, channel=GENERAL).ts for text in "abc"]
    x, y, z = [slack.say(text, thread=root).ts for text in "xyz"]
    span = {"channel": GENERAL, "oldest": root.ts, "limit": 2}
    assert await sdk.call("pages", "conversations_history", span) == [[b, a], [c]]
    assert await sdk.call("pages", "conversations_history", span | {"latest": z}) == [[c, b], [a]]
    replies = await sdk.call("pages", "conversations_replies", span | {"ts": root.ts})
    assert replies == [[root.ts, x, y], [root.ts, z]]


async def refusals(slack, sdk, api):
    slack.throttle(7)
    refused = await api("chat_postMessage", channel=GENERAL, text="x")
    assert (refused["error"], refused["headers"]["retry-after"]) == ("ratelimited", "7")
    slack.scopes.remove("channels:history")
    assert (await api("conversations_history", channel=GENERAL))["needed"] == "channels:history"
    slack.bot_token = "xoxb-another"
    assert (await api("auth_test"))["error"] == "invalid_auth"


async def test_the_sdks_models_take_the_blocks_that_claw_sends(tmp_path):
    answer = (
        "# 标题\n\n**a** [b](https://example.com)\n\n- c\n  1. d\n\n> e\n\n|f|\n|-|\n|g|\n\n```py\nh\n```"
    )
    async with (
        open_claw("slack", tmp_path) as claw,
        claw.running(),
        open_sdk(claw.rig.slack, tmp_path) as sdk,
    ):
        slack = claw.rig.slack
        slack.post({"text": f"\n{answer}".replace(">", "&gt;")})
        await claw.shows("标题")
        slack.fail("chat.postMessage", "invalid_blocks")  # so that the plain form is sent too
        await claw.rig.say("consent")
        await claw.rig.press(await claw.shows("make clean"), "Deny")
        await claw.shows("consent was")
        sent = [call.params["blocks"] for call in slack.calls if "blocks" in call.params]
        assert slack.called("chat.update") and any(
            block["type"] == "actions" for each in sent for block in each
        )
        assert [await sdk.call("through_models", blocks) for blocks in sent] == sent
        assert "cannot exceed" in await sdk.call(
            "through_models", [{"type": "markdown", "text": "x" * 12_001}]
        )
