"""The cursor, the context tokens, and what is kept of each chat."""

from claw.chat.access import issue_code
from claw.core.keys import ChatKey
from claw.core.outbound import Text
from claw.links import reply_tokens
from tests.fakes.wechat import BOB, MALLORY
from tests.fakes.wechat.server import as_json
from tests.links.contract import eventually
from tests.links.wechat.rig import ACCOUNT, CHAT, answer, held


async def test_what_came_before_the_first_connection_only_pairs(claw, wechat, idle_clock):
    wechat.say("run by another program", age=5)
    wechat.say(f"/pair {issue_code(claw.store, ACCOUNT)}", user=MALLORY, age=5)
    async with claw.running():
        await wechat.until(lambda: wechat.texts(MALLORY))
        await claw.ask("new")
    wechat.say("while claw was down", age=30)
    async with claw.running():
        await answer(wechat, "echo: while claw was down")
    assert claw.agent.prompts == ["new", "while claw was down"]


async def test_a_new_user_can_be_written_to_after_a_restart_whatever_strangers_sent(
    claw, wechat, idle_clock, monkeypatch
):
    monkeypatch.setattr(reply_tokens, "MAX_CHATS", 2)
    async with claw.running():
        wechat.say(f"/pair {issue_code(claw.store, ACCOUNT)}", user=MALLORY)
        strangers = [wechat.say("hi", user=f"{number}@im.wechat") for number in range(3)]
        await wechat.until(lambda: strangers[-1].acked and wechat.texts(MALLORY))
    kept = claw.store.notes.get(ACCOUNT, "reply.tokens")
    assert not any(each.wire["context_token"] in kept for each in strangers)
    async with claw.running():
        claw.app.outboxes[ACCOUNT].post(ChatKey(ACCOUNT, "private", MALLORY), Text("from a schedule"))
        await answer(wechat, "from a schedule", MALLORY)


async def test_after_a_new_scan_replies_wait_for_the_new_bots_first_message(claw, wechat, idle_clock):
    async with claw.running():
        await claw.ask("before")
    wechat.revoke()
    claw.configure(token=wechat.token)
    async with claw.running():
        claw.app.outboxes[ACCOUNT].post(CHAT, Text("from a schedule"))
        await eventually(lambda: held(claw))
        await claw.ask("what is new?")
    assert wechat.texts() == ["echo: before", "from a schedule", "echo: what is new?"]


async def test_both_sides_can_be_quoted_by_id_and_no_text_is_stored(claw, wechat, idle_clock):
    async with claw.running():
        mine = wechat.say("my words", user=BOB)
        theirs = await answer(wechat, "echo: my words", BOB)
        for number, message in enumerate((mine, theirs)):
            wechat.quote(message, f"about {number}", by_id=True, user=BOB)
            await answer(wechat, f"echo: about {number}", BOB)
    _, first, second = claw.agent.prompts
    assert "my words" in first and "echo" not in first and "echo: my words" in second
    assert "words" not in str(claw.store.notes._db.read("SELECT value FROM notes"))


async def test_half_a_character_in_one_message_blocks_no_poll(claw, wechat, idle_clock, monkeypatch):
    def with_halves(answer):
        status, headers, body = as_json(answer)
        return status, headers, body.replace(b"CUT", "汉".encode()[:2] + rb"\ud83d")

    monkeypatch.setattr("tests.fakes.wechat.server.as_json", with_halves)
    async with claw.running():
        wechat.say("words CUT short")
        await answer(wechat, "echo: words \ufffd\ufffd")


async def test_a_few_failed_polls_keep_the_connection_and_more_name_the_cure(claw, wechat, idle_clock):
    async with claw.running():
        wechat.fail("getupdates", status=502, times=2)
        await claw.ask("one")
        await claw.ask("two")
        assert len(wechat.called("msg/notifystart")) == 1
        for status, times, words in (401, 1, "Scan again"), (502, 3, "keeps trying"):
            wechat.fail("getupdates", status=status, times=times)
            wechat.say("/status")  # the poll that is waiting ends
            assert words in await eventually(lambda: claw.app.links[ACCOUNT].trouble)
            await eventually(lambda: wechat.polling and not claw.app.links[ACCOUNT].trouble)
        wechat.oldest_version = (3, 0, 0)
        wechat.cut()
        trouble = await eventually(lambda: claw.app.links[ACCOUNT].trouble)
        assert "channels.wechat.work.clientVersion" in trouble
    claw.configure(clientVersion="3.0.0")
    async with claw.running():
        await claw.ask("three")
