from types import SimpleNamespace

import pytest
import trio

from claw.core.keys import ChatKey, MessageRef
from claw.core.link import SendLater, SendRefused, SendTooLong
from claw.core.outbound import File, Progress, Text
from claw.links.slack.link import SlackLink
from tests.fakes.slack import ALICE, BOB, GENERAL
from tests.links.slack.rig import channel_of

CHAT = ChatKey("slack:work", "private", ALICE)


@pytest.fixture
def link(slack):
    return SlackLink(channel_of(slack))


async def test_an_answer_pings_nobody_unfurls_nothing_and_keeps_its_code(slack, link):
    code = f"npm i @here/cli && echo '<@{BOB}> &amp;'"
    words = f"<!channel> <@{BOB}> @here __init__.py"
    await link.send(
        CHAT, Text(f"{words} [a](https://example.com)\n\n- **b**\n- c\n\n> d\n\n```sh\n{code}\n```")
    )
    [shown] = slack.sent[0].versions
    assert shown.text == f"{words} a\n\n• b\n• c\nd\n{code}"
    assert (shown.code, shown.links, slack.pinged) == ([code], ["https://example.com"], [])
    [call] = slack.called("chat.postMessage")
    assert call.params["unfurl_links"] is call.params["unfurl_media"] is False


async def test_each_error_gets_its_own_treatment(slack, link):
    slack.fail("chat.postMessage", "invalid_blocks")
    await link.send(CHAT, Text("**a**"))
    assert slack.texts() == ["**a**"]
    for error, status, outcome in [
        ("msg_blocks_too_long", 200, SendTooLong),
        ("is_archived", 200, SendRefused),
        ("internal_error", 200, SendLater),
        ("anything", 503, SendLater),
        ("token_revoked", 200, SendLater),
    ]:
        slack.fail("chat.postMessage", error, status=status)
        with pytest.raises(outcome) as raised:
            await link.send(CHAT, Text("b"))
        assert raised.type is outcome


@pytest.mark.parametrize("in_thread", [False, True])
async def test_an_unconfirmed_message_is_sent_again_only_if_it_is_missing_even_after_a_restart(
    slack, in_thread
):
    async def send_after_restart(text):
        link = SlackLink(channel_of(slack))
        link._messages.unconfirmed.keep_in(notes)
        await link.send(chat, Text(text, key=text))

    kept = {}
    notes = SimpleNamespace(recall=kept.get, remember=kept.__setitem__)
    chat = ChatKey("slack:work", "private", ALICE, slack.say("hi").ts if in_thread else "")
    for text in "arrived", "failed", "unsure":
        slack.fail("chat.postMessage") if text == "failed" else slack.lose_answer()
        with pytest.raises(SendLater):
            await send_after_restart(text)
        slack.scopes -= {"im:history"} if text == "unsure" else set()
        await send_after_restart(text)
    assert slack.texts() == ["arrived", "failed", "unsure", "unsure"]
    assert kept == {"unconfirmed": "{}"}


async def test_a_scripts_id_names_no_thread(slack, link):
    await link.send(CHAT, Text("done", during="press:run:deploy-in-prod"))
    assert [(each.text, each.thread) for each in slack.sent] == [("done", None)]


async def test_a_file_goes_into_its_thread_once_even_if_its_upload_fails_at_first(slack, link, tmp_path):
    root = slack.say("hi", channel=GENERAL)
    (path := tmp_path / "copy").write_bytes(b"abc")
    send = ChatKey("slack:work", "group", GENERAL, root.ts), File(str(path), "结果.txt", "text/plain", 3)
    slack.fail("upload", status=500)
    with pytest.raises(SendLater):
        await link.send(*send)
    await link.send(*send)
    assert [(each.file, each.thread) for each in slack.sent] == [(("结果.txt", b"abc"), root.ts)]


async def test_previews_share_the_workspaces_edits_and_a_refused_one_delays_no_answer(
    slack, link, idle_clock
):
    async def stream(person):
        for number in range(30):
            await link.send(ChatKey("slack:work", "private", person), Progress(ref, text=f"step {number}"))

    ref, idle_clock.step = MessageRef("m", ALICE, 0), 0.3
    async with trio.open_nursery() as nursery:
        nursery.start_soon(stream, ALICE)
        nursery.start_soon(stream, BOB)
    assert slack.texts(ALICE) == slack.texts(BOB) == ["step 29"]
    assert [call.error for call in slack.called("chat.update")] == [""] * 58
    slack.throttle(60, "chat.update")
    for text in "held", "skipped":
        await link.send(CHAT, Progress(ref, text=text))  # a `SendLater` would pause the whole chat
    assert len(slack.called("chat.update")) == 59
