"""Everyday use: who gets an answer, what it looks like, and threads."""

import json
import re

from claw import texts
from tests.fakes.model import MODEL, Say
from tests.phrases import says

THREAD_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
CHINESE = re.compile(r"[\u4e00-\u9fff]")


def model_saw(world, words):
    """Whether the latest model call held `words` anywhere in its history."""
    return words in json.dumps(world.model.requests[-1].body, ensure_ascii=False)


async def test_only_allowed_people_who_address_the_bot_get_answers(world, node):
    stranger, team = node.chat("mallory"), node.chat(group="team")
    assert "/pair" in await stranger.ask("let me in")
    await stranger.say("please")
    await stranger.say("/status")
    await node.chat("mallory", group="team").say(f"@{node.id} and here?", mention=node.id)
    await team.say("lunch, anyone?")
    await team.say("@bob look at this", mention="bob")
    await world.im.push(node.id, "alice", {"msg_type": "discussion_x", "content": "x"}, classname="command")

    in_group = 'run the tests\n\n[This is a group chat. The speaker of this message is called "alice".]'
    assert await team.ask(f"@{node.id} run the tests", mention=node.id) == f"echo: {in_group}"
    assert await node.chat().ask("/etc/hosts is wrong") == "echo: /etc/hosts is wrong"
    assert not model_saw(world, "run the tests")

    assert await node.stop() == 0  # which flushes whatever else claw had to say
    assert world.prompts == [in_group, "/etc/hosts is wrong"]
    assert stranger.unread == team.unread == []


async def test_a_user_moves_between_threads_and_they_outlive_a_restart(world, node):
    chat = node.chat()
    await chat.ask("about apples")
    await chat.ask("go on")
    assert model_saw(world, "echo: about apples")
    status = await chat.ask("/status")
    apples = THREAD_ID.search(status)[0]
    assert str(node.workspace) in status
    assert MODEL in status

    await chat.ask("/new")
    await chat.ask("about pears")
    assert not model_saw(world, "about apples")
    pears = THREAD_ID.search(await chat.ask("/STATUS"))[0]
    assert set(THREAD_ID.findall(await chat.ask("/sessions"))) == {apples, pears}
    assert not THREAD_ID.search(await node.chat(group="team").ask("/sessions", mention=node.id))
    await chat.ask(f"/switch {apples}")

    assert await node.stop() == 0
    await node.start()
    assert await chat.ask("where were we?") == "echo: where were we?"
    assert model_saw(world, "echo: about apples")
    assert not model_saw(world, "about pears")

    await chat.ask(f"/delete {pears}")
    assert THREAD_ID.findall(await chat.ask("/sessions")) == [apples]
    assert list(node.home.rglob(f"*{pears}.jsonl")), "Codex's own record must stay"


async def test_a_user_writes_chinese_and_gets_a_long_answer_in_whole_parts(world, node):
    chat = node.chat()
    assert await chat.ask("你好，看看代码 🦀") == "echo: 你好，看看代码 🦀"
    status = await chat.ask("／status")
    assert THREAD_ID.search(status)
    assert CHINESE.search(status)

    code = [f"print('第 {number} 行，一个字也不能少')" for number in range(500)]
    world.script = lambda request: Say("\n".join(["开头", "", "```python", *code, "```", "", "结尾"]))
    parts = [await chat.ask("写长一点")]
    while not parts[-1].rstrip().endswith("结尾"):
        parts.append(await chat.reply())
    assert len(parts) >= 3
    assert all(len(part.encode()) <= 9000 and part.count("```") % 2 == 0 for part in parts)
    lines = [line for part in parts for line in part.splitlines() if line not in ("", "```", "```python")]
    assert lines == ["开头", *code, "结尾"]

    world.script = None
    await chat.ask("back to English, please")
    assert not CHINESE.search(await chat.ask("/status"))
    assert all(sent.status == 0 for sent in world.im.sent), "claw went over the IM's rate limit"


async def test_on_the_classic_service_a_question_is_numbered_and_a_number_answers_it(world, node):
    options = [{"label": label, "description": ""} for label in ("Red", "Blue")]
    question = {"id": "colour", "header": "Colour", "question": "Which colour?", "options": options}
    chat = node.chat()
    asked = await chat.ask(f"[[tool:request_user_input {json.dumps({'questions': [question]})} ]]")
    assert "2. **Blue**" in asked and says(asked, texts.Say.REPLY_WITH_OPTION)
    assert says(await chat.ask("2"), texts.Say.QUESTION_CHOSEN, labels="Blue")
    assert "Blue" in await chat.reply()
