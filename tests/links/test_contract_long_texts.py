"""A very long answer on the real links, through the real tree and loopback sockets."""

import codecs

import pytest

from claw.texts import Say
from tests.links.contract import eventually, open_claw
from tests.phrases import says

ANSWER = (
    "\n\n".join(f"第{number}段 " + "words and more words. " * 40 for number in range(200)) + "\n\nThe end."
)


async def ask_for_a_long_answer(claw, monkeypatch, times=1):
    async def answer(prompt, emit):
        return ANSWER * times

    monkeypatch.setattr(claw.agent, "_act", answer)
    await claw.rig.say("write a book")
    await eventually(claw.rig.texts)


@pytest.mark.parametrize(
    "kind", ["telegram", "feishu", "wechat", "dingtalk", "wecom", "matrix", "slack", "discord"]
)
async def test_it_arrives_as_one_message_and_one_file(kind, tmp_path, monkeypatch):
    async with open_claw(kind, tmp_path) as claw, claw.running():
        await ask_for_a_long_answer(claw, monkeypatch)
        await claw.settled()
        excerpt, file = await claw.rig.arrived()
    name, content = file.file
    assert says(excerpt.text, Say.WHOLE_IN_FILE, name=name) and excerpt.text.endswith("The end.")
    assert content == codecs.BOM_UTF8 + ANSWER.encode()
    assert not list(tmp_path.rglob("reply-*"))


@pytest.mark.parametrize("kind", ["classic", "paired"])
async def test_where_files_are_public_it_comes_in_messages_until_a_stop(kind, tmp_path, monkeypatch):
    async with open_claw(kind, tmp_path) as claw, claw.running():
        await ask_for_a_long_answer(claw, monkeypatch, times=5)  # half a minute's worth
        await claw.rig.say("/stop")
        await claw.shows(Say.FLOOD_PAUSED.english)
        assert "".join(await claw.settled()).count("The end.") < 5
        assert not any(arrival.file for arrival in await claw.rig.arrived())


async def test_the_web_chat_keeps_it_whole(tmp_path, monkeypatch):
    async with open_claw("web", tmp_path) as claw, claw.running():
        await ask_for_a_long_answer(claw, monkeypatch)
        assert await claw.settled() == [ANSWER]
