"""Whatever a person sends arrives as one task, on every link, through the real tree and loopback sockets.

Messages that belong together are sent behind a running turn, so that no test depends on a short wait.
"""

import pytest

from claw.chat import joining
from claw.chat.turn import rereading
from claw.texts import Say
from tests.attachments import samples
from tests.fakes import discord
from tests.fakes.slack import BOB, GENERAL
from tests.fakes.telegram import ALICE, GROUP
from tests.links.contract import eventually, open_claw
from tests.links.rigs import OWNER, RIGS
from tests.phrases import says

PICTURE = samples.encoded(samples.quadrants(8, 8), "PNG")
IMS = [kind for kind in RIGS if kind != "web"]


@pytest.fixture
async def claw(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(joining, "TOGETHER", 60)
    monkeypatch.setattr(rereading, "REREAD_AFTER", 0)
    async with open_claw(kind, tmp_path) as claw:
        yield claw


def on(*kinds):
    return pytest.mark.parametrize("kind", kinds)


async def keep_busy(claw):
    await claw.rig.say("draft")
    await eventually(lambda: claw.agent.running)
    await claw.rig.say("/status")  # so that nothing joins the running task's message
    await claw.shows("running for")


async def run_the_rest(claw, last):
    """Let the running turn end, once claw has taken the message `last`. Returns the later prompts."""
    await eventually(lambda: claw.rig.acknowledged(last))
    claw.agent.go_on.set()
    await claw.settled()
    return claw.agent.prompts[1:]


async def take(claw, notice, label):
    """Press a notice's button, or where the link shows none, type its command."""
    shown = await claw.shows(notice)
    if shown.buttons:
        return await claw.rig.press(shown, label.english)
    [line] = [line for line in shown.text.splitlines() if f"{label.english}:" in line]
    return await claw.rig.say(line.split("`")[1])


@on(*RIGS)
async def test_a_source_file_reaches_the_agent_unchanged_unless_the_account_is_safe(claw, kind, idle_clock):
    async with claw.running():
        await claw.rig.send_file("main.py", b"print(1)\r\n")
        reply = await claw.shows("main.py")
        await claw.rig.say("read it")
        await claw.shows("echo: read it")
    files = [path.read_bytes() for path in claw.agent.requests[0].files]
    if kind in ("classic", "paired"):
        assert "attachments" in reply.text and files == []
    else:
        assert files == [b"print(1)\r\n"]


@on(*IMS)
async def test_the_queued_notice_can_cancel_its_message(claw, idle_clock):
    async with claw.running():
        await keep_busy(claw)
        await claw.rig.say("never mind")
        if "press" in claw.rig.lacks:  # there, only the queue's list says what to type
            await claw.shows("ahead in this chat")
            await claw.rig.say("/queue")
            await claw.shows("/queue cancel")
            pressed = await claw.rig.say("/queue cancel 1")
        else:
            pressed = await take(claw, "ahead in this chat", Say.CANCEL)
        await claw.shows("Cancelled: ")
        assert await run_the_rest(claw, pressed) == []


@on("telegram", "feishu", "matrix", "slack", "discord", "web")
async def test_a_task_that_a_restart_cut_short_runs_from_the_services_copy(claw, idle_clock):
    async with claw.running():
        await keep_busy(claw)
        waiting = await claw.rig.say("修复 the test")
        await eventually(
            lambda: len(claw.store.messages.unfinished()) == 2 and claw.rig.acknowledged(waiting)
        )
    async with claw.running():
        shown = await claw.shows(Say.WAS_WAITING.chinese)
        assert claw.agent.prompts == ["draft"]
        await claw.rig.press(shown, Say.RUN_NOW.chinese)
        await claw.shows("echo: 修复 the test")
    assert claw.agent.prompts == ["draft", "修复 the test"]


@on(*(kind for kind in IMS if "edit" not in RIGS[kind].lacks))
async def test_an_edit_changes_a_waiting_message(claw, kind, idle_clock):
    async with claw.running():
        await keep_busy(claw)
        rig, said = claw.rig, await claw.rig.say("delete branch main")
        await claw.shows("ahead in this chat")
        if kind == "feishu":
            rig.feishu.edit(said.message, "delete branch main-old")
        elif kind == "matrix":
            await rig.people[OWNER].edit(await rig.room(), said, "delete branch main-old")
            await claw.shows(Say.EDITED.english)
        elif kind in ("slack", "discord"):
            getattr(rig, kind).edit(said, "delete branch main-old")
            await claw.shows(Say.EDITED.english)
        elif kind == "telegram":
            rig.telegram.edit(said, "delete branch main-old")
            await claw.shows(Say.EDITED.english)
        else:
            await rig.mock.edit(rig.user, said, "delete branch main-old")
            await claw.shows(Say.EDITED.english)
        assert await run_the_rest(claw, said) == ["delete branch main-old"]


@on("feishu", "matrix", "slack", "discord", "classic", "paired")
async def test_a_recall_cancels_a_waiting_message(claw, kind, idle_clock):
    async with claw.running():
        await keep_busy(claw)
        rig, said = claw.rig, await claw.rig.say("delete branch main")
        await claw.shows("ahead in this chat")
        if kind == "feishu":
            await rig.feishu.recall(said.message)
        elif kind == "matrix":
            await rig.people[OWNER].delete(await rig.room(), said)
        elif kind in ("slack", "discord"):
            getattr(rig, kind).delete(said)
        else:
            await rig.mock.recall(rig.user, said)
        await claw.shows(Say.MESSAGE_DELETED.english)
        assert await run_the_rest(claw, said) == []


@on("feishu", "classic", "slack", "wechat", "dingtalk", "wecom")
async def test_the_services_transcript_is_shown_and_is_no_command(claw, kind, idle_clock):
    async with claw.running():
        rig = claw.rig
        if kind == "feishu":
            await rig.feishu.send_voice(f"ou_{OWNER}", transcript="/status")
        elif kind in ("slack", "wechat", "dingtalk"):
            getattr(rig, kind).send_voice(transcript="/status")
        elif kind == "wecom":
            rig.wecom.post(rig.wecom.voice("/status"))
        else:
            await rig.mock.send_voice(rig.user, OWNER, transcript="/status")
        await claw.shows("echo:")
        assert says((await claw.settled())[0], Say.HEARD)
    assert claw.agent.prompts[0].endswith("\n/status")


@on("telegram")
@pytest.mark.parametrize("at_lines", [False, True])
async def test_a_long_paste_arrives_whole_and_as_typed(claw, at_lines, idle_clock):
    paste = "fix __init__.py and run a || b || c\n" + "\n".join(
        f"line_{n}_😀_`x`" + "-" * 80 for n in range(120)
    )
    async with claw.running():
        await keep_busy(claw)
        pieces = claw.rig.telegram.paste(paste, at_lines=at_lines)
        assert len(pieces) > 2 and await run_the_rest(claw, pieces[-1]) == [paste]


@on("telegram")
@pytest.mark.parametrize("as_album", [False, True])
async def test_a_comment_with_forwards_is_one_turn_on_telegram(claw, as_album, idle_clock):
    async with claw.running():
        await keep_busy(claw)
        things = "It **crashes**", (PICTURE, "like this"), PICTURE
        updates = claw.rig.telegram.forward(*things, author="Carol", comment="why?", as_album=as_album)
        [prompt] = await run_the_rest(claw, updates[-1])
    assert prompt.startswith("why?") and prompt.count('"Carol"') >= 2
    assert "> It **crashes**" in prompt and "> like this" in prompt
    assert len(claw.agent.requests[1].images) == 2


@on("discord")
async def test_a_long_paste_that_the_app_sends_as_a_file_is_the_prompt(claw, idle_clock):
    paste = "fix __init__.py\n" + "\n".join(f"第{n}行_😀_`x`" + "-" * 80 for n in range(120))
    async with claw.running():
        await keep_busy(claw)
        assert await run_the_rest(claw, claw.rig.discord.paste(paste)) == [paste]


@on("discord")
async def test_a_forward_and_its_comment_are_one_turn_on_discord(claw, idle_clock):
    async with claw.running():
        await keep_busy(claw)
        comment = claw.rig.discord.forward("It **crashes**", files={"a.png": PICTURE}, comment="why?")
        [prompt] = await run_the_rest(claw, comment)
    assert prompt.startswith("why?") and "> It **crashes**" in prompt
    assert len(claw.agent.requests[1].images) == 1


@on("slack")
async def test_a_shared_message_and_its_comment_are_one_turn_on_slack(claw, idle_clock):
    async with claw.running():
        slack = claw.rig.slack
        slack.share(slack.send_file("a.png", PICTURE, "It crashes", user=BOB, channel=GENERAL), "why?")
        [prompt] = await eventually(lambda: claw.agent.prompts)
    assert prompt.startswith("why?") and '"Bob"' in prompt and "> It crashes" in prompt
    assert len(claw.agent.requests[0].images) == 1


@on("feishu")
async def test_a_merged_forward_and_its_comment_are_one_turn_on_feishu(claw, idle_clock):
    async with claw.running():
        await keep_busy(claw)
        feishu = claw.rig.feishu
        await feishu.forward(
            f"ou_{OWNER}", [("ou_carol", "It crashes"), ("ou_dave", feishu.picture(PICTURE))]
        )
        [prompt] = await run_the_rest(claw, await claw.rig.say("why?"))
    assert prompt.startswith("why?") and "> It crashes" in prompt
    assert "carol" in prompt.lower() and "dave" in prompt.lower() and len(claw.agent.requests[1].images) == 1


@on("telegram", "wechat", "slack", "discord")
async def test_a_reply_to_the_bots_file_passes_it_to_the_agent(claw, kind, idle_clock):
    async def files():
        return [each for each in await claw.rig.arrived() if each.file]

    (claw.project / "report.txt").write_text("figures")
    async with claw.running():
        await claw.rig.say("/get report.txt")
        [sent] = await eventually(files)
        fake = getattr(claw.rig, kind)
        if kind == "wechat":
            fake.quote(sent.source, "shorten it", by_id=True)
        else:
            fake.say("shorten it", **{"thread" if kind == "slack" else "reply_to": sent.source})
        await claw.shows("echo: shorten it")
    assert [path.read_text() for path in claw.agent.requests[0].files] == ["figures"]


@on("telegram", "feishu", "matrix", "slack", "discord")
async def test_a_listening_group_needs_no_mention_and_the_agent_hears_who_speaks(claw, kind, idle_clock):
    async def say(text, *, mention=False):
        if kind == "feishu":
            return await claw.rig.feishu.say(f"ou_{OWNER}", text, group="oc_team", mention=mention)
        if kind == "matrix":
            return await claw.rig.say_in_group(text, mention=mention)
        if kind == "slack":
            return claw.rig.slack.say("@claw " * mention + text.replace("/", "!"), channel=GENERAL)
        if kind == "discord":
            return claw.rig.discord.say(text.replace("/", "!"), channel=discord.GENERAL, mention=mention)
        telegram = claw.rig.telegram
        return telegram.say(f"@{telegram.username} " * mention + text, sender=ALICE, chat=GROUP)

    async with claw.running():
        await say("small talk")
        await say("/listen on", mention=True)
        await eventually(lambda: claw.store.database.scalar("SELECT count(*) FROM chats WHERE listens"))
        await say("fix it")
        [prompt] = await eventually(lambda: claw.agent.prompts)
    assert prompt.startswith("fix it\n\n[This is a group chat")
