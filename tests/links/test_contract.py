"""What every link promises, through the real tree and loopback sockets."""

import json
import re
from pathlib import Path

import pytest
import trio

from claw.chat.turn.progress import LONG_TURN
from claw.texts import Say
from tests.links.contract import PARAGRAPHS, eventually, needs, open_claw
from tests.links.rigs import FRIEND, OWNER, RIGS, STRANGER


@pytest.fixture(params=list(RIGS))
def kind(request):
    return request.param


@pytest.fixture
async def claw(kind, tmp_path):
    async with open_claw(kind, tmp_path) as claw:
        yield claw


@pytest.fixture
def rig(claw):
    return claw.rig


async def test_a_prompt_is_answered_once_in_its_own_chat(claw, rig, idle_clock):
    async with claw.running():
        said = await claw.ask("你好 😀")
        await claw.ask("hello", FRIEND)
        await eventually(lambda: rig.acknowledged(said))
        assert await claw.settled() == ["echo: 你好 😀"]
        assert await rig.texts(FRIEND) == ["echo: hello"]
    assert claw.agent.prompts == ["你好 😀", "hello"]


async def test_a_stranger_runs_nothing_and_gets_at_most_the_pairing_hint(claw, rig, idle_clock):
    async with claw.running():
        for words in "hello", "/status", "/allow":
            await rig.say(words, STRANGER)
        await claw.ask("mine")
        hints = await claw.settled(STRANGER)
        assert len(hints) <= 1 and all("This bot is private" in hint for hint in hints)
        assert await rig.texts() == ["echo: mine"]
    assert claw.agent.prompts == ["mine"]


async def test_redelivery_runs_nothing_twice_even_after_a_restart(claw, rig, idle_clock):
    async with claw.running():
        said = await claw.ask("one")
        await rig.redeliver(said)
        await claw.ask("two")
    async with claw.running():
        await rig.redeliver(said)
        await claw.ask("three")
        assert await claw.settled() == ["echo: one", "echo: two", "echo: three"]
    assert claw.agent.prompts == ["one", "two", "three"]


@needs("acknowledgement")
async def test_what_cannot_be_recorded_is_not_acknowledged_and_runs_at_the_next_start(claw, rig, idle_clock):
    database = claw.store.database
    async with claw.running():
        await claw.ask("before")
        await claw.settled()
        database.read("PRAGMA query_only = ON")
        said = await rig.say("precious")
        await eventually(lambda: database.trouble)
        await trio.sleep(1)  # the clock stands still while a wrong acknowledgement is on its way
    assert not rig.acknowledged(said)
    database.read("PRAGMA query_only = OFF")
    async with claw.running():
        await claw.shows("echo: precious")
        await eventually(lambda: rig.acknowledged(said))
    assert claw.agent.prompts == ["before", "precious"]


@needs("backlog")
async def test_what_was_sent_while_claw_was_down_is_caught_up_in_order(claw, rig, idle_clock):
    async with claw.running():
        await claw.ask("one")
    for words in "two", "three":
        await rig.say(words)
    async with claw.running():
        await claw.shows("echo: three")
        answers = [text for text in await claw.settled() if "echo" in text]
        assert answers == ["echo: one", "echo: two", "echo: three"]
    assert claw.agent.prompts == ["one", "two", "three"]


@needs("cut")
async def test_a_turn_and_a_message_both_outlive_a_cut(claw, rig, idle_clock):
    async with claw.running():
        await rig.say("draft")
        await eventually(lambda: claw.agent.running)
        await rig.cut()
        claw.agent.go_on.set()
        await claw.ask("meanwhile", FRIEND)
        await claw.shows("first words and the rest")
    assert claw.agent.prompts == ["draft", "meanwhile"]


@needs("go_silent")
async def test_a_silent_connection_is_replaced(claw, rig, monkeypatch, idle_clock):
    claw.hurry(monkeypatch)
    async with claw.running():
        await claw.ask("one")
        await claw.settled()
        rig.go_silent()
        await claw.ask("two")
    assert claw.agent.prompts == ["one", "two"]


@needs("withhold_acknowledgement")
async def test_an_unconfirmed_answer_is_sent_again_and_its_turn_is_not_run_again(
    claw, rig, monkeypatch, idle_clock
):
    claw.hurry(monkeypatch)
    async with claw.running():
        rig.withhold_acknowledgement()
        await rig.say("/new")
        await eventually(rig.texts)
        await claw.ask("next")
        *copies, last = await claw.settled()
        assert (len(set(copies)), last) == (1, "echo: next")
        assert (len(copies) == 1) == claw.abilities.wants_keys  # only with a key can the IM drop the repeat
    assert claw.agent.prompts == ["next"]


async def test_a_long_answer_arrives_whole_and_in_order(claw, rig, monkeypatch, idle_clock):
    for limit in "MAX_MESSAGES", "MAX_RATIONED":  # or where messages are short or few, it would go as a file
        monkeypatch.setattr(f"claw.delivery.durable.{limit}", 10)
    async with claw.running():
        await rig.say("long")
        await claw.shows(PARAGRAPHS[-1])
        assert "\n".join(await claw.settled()).split() == PARAGRAPHS


async def test_an_answer_with_an_email_address_arrives_readable(kind, claw, rig, idle_clock):
    async with claw.running():
        await rig.say("Author: alice@example.com")
        answer = await claw.shows("example.com")
    assert ("Author: a⟨…⟩example.com" if kind == "feishu" else "Author: alice@example.com") in answer.text


@pytest.mark.parametrize("kind", ["feishu", "dingtalk", "discord", "classic"])
async def test_a_blocked_word_costs_only_a_passage_and_the_gap_is_named(claw, rig, idle_clock):
    paragraphs = [f"Paragraph {number} " + "word " * 30 + "end" for number in range(20)]
    rig.block_word("Paragraph 10")
    async with claw.running():
        await rig.say("\n\n".join(paragraphs))
        await claw.shows(paragraphs[-1])
        texts = await claw.settled()
    assert sum(each in "".join(texts) for each in paragraphs) >= 15
    assert sum("refused" in text for text in texts) == 1


@pytest.mark.parametrize("kind", ["feishu"])
async def test_a_post_brings_its_files_or_says_why_not(claw, rig, idle_clock):
    async with claw.running():
        await rig.feishu.send_files(f"ou_{OWNER}", {"a.txt": b"a", "src": None}, "first")
        assert "it is a folder" in (await claw.shows("src")).text
        await rig.feishu.send_files(f"ou_{OWNER}", {"a.txt": b"a", "b.txt": b"b"}, "compare")
        await claw.shows("compare")
        answered = len(await claw.settled())
        await rig.feishu.send_files(f"ou_{OWNER}", {}, mention=True)
        await rig.feishu.until(lambda: len(rig.feishu.sent) > answered)
    assert re.search(r"compare.*a\.txt.*b\.txt", claw.agent.prompts[0], re.DOTALL)


@needs("previews")
async def test_a_preview_gives_way_to_the_whole_answer(claw, rig, idle_clock):
    async def only_the_answer_is_left():
        return await rig.texts() == ["first words and the rest"]

    async with claw.running():
        await rig.say("draft")
        await eventually(lambda: any("first words" in text for text in rig.previews()))
        claw.agent.go_on.set()
        await eventually(only_the_answer_is_left)
    assert claw.agent.prompts == ["draft"]


@pytest.mark.parametrize("kind", ["telegram", "feishu", "dingtalk", "matrix", "slack", "discord"])
async def test_the_answer_arrives_whole_after_a_quarter_of_an_hour(claw, rig, idle_clock):
    async def only_the_answer_is_left():
        return await rig.texts() == ["first words and the rest"]

    async with claw.running():
        await rig.say("build")
        await claw.shows("first words")
        usual, idle_clock.step = idle_clock.step, 3
        await trio.sleep(15 * 60)
        idle_clock.step = usual
        claw.agent.go_on.set()
        await eventually(only_the_answer_is_left)
    assert claw.agent.prompts == ["build"]


@pytest.mark.parametrize(
    "kind", ["telegram", "feishu", "dingtalk", "wecom", "matrix", "slack", "discord", "paired"]
)
async def test_with_previews_off_a_long_task_shows_a_sign_of_life_instead(claw, rig, idle_clock):
    claw.configure(previews=False)
    async with claw.running():
        await rig.say("build")
        await eventually(lambda: claw.agent.prompts)
        usual, idle_clock.step = idle_clock.step, 0.3
        await trio.sleep(LONG_TURN)
        idle_clock.step = usual
        [sign] = await eventually(rig.texts)
        claw.agent.go_on.set()
        await claw.shows("the rest")
        assert await claw.settled() == [sign, "first words and the rest"]
    assert sign.startswith("Still working")
    assert "first words" not in rig.previews()


async def test_a_file_reaches_the_agent_and_one_comes_back(claw, rig, idle_clock):
    content = "第一行\r\n--\r\n".encode() * 5000
    (claw.project / "结果 2.txt").write_bytes(content[::-1])
    async with claw.running():
        await rig.send_file("报告 1.txt", content)
        await claw.ask("read it")
        [prompt] = claw.agent.prompts
        saved = Path(json.loads(prompt.rpartition("\n- ")[2]))
        assert (saved.name, saved.read_bytes()) == ("报告 1.txt", content)

        async def files():
            return [arrival.file for arrival in await rig.arrived() if arrival.file]

        await rig.say("/get 结果 2.txt")
        assert await eventually(files) == [("结果 2.txt", content[::-1])]


@needs("send_unreadable")
async def test_a_voice_note_gets_a_clear_reply(claw, rig, idle_clock):
    async with claw.running():
        await rig.send_unreadable()
        await eventually(rig.texts)
        assert await claw.settled() == [Say.UNSUPPORTED.english]
    assert claw.agent.prompts == []


@needs("press")
@pytest.mark.parametrize(("label", "consent"), [("Allow once", "once"), ("Deny", "deny")])
async def test_only_the_owners_press_settles_an_approval(claw, rig, label, consent, idle_clock):
    async with claw.running():
        await rig.say("consent")
        question = await claw.shows("make clean")
        assert question.buttons == ("Allow once", "Allow for this thread", "Deny")
        await rig.press(question, "Allow for this thread", STRANGER)
        await rig.press(question, label)
        await claw.shows("consent was")
        assert (await claw.settled())[-1] == f"consent was {consent}"
        assert any(arrival.buttons for arrival in await rig.arrived()) == ("button_removal" in rig.lacks)
    assert claw.agent.prompts == ["consent"]


@pytest.mark.parametrize("kind", [kind for kind, rig in RIGS.items() if "press" in rig.lacks])
async def test_without_buttons_only_the_owners_command_settles_an_approval(claw, rig, idle_clock):
    async with claw.running():
        await rig.say("consent")
        await claw.shows("make clean")
        for text, by in ("/allow", STRANGER), ("/allow", FRIEND), ("/deny", OWNER):
            await rig.say(text, by)
        await claw.shows("consent was deny")
    assert claw.agent.prompts == ["consent"]


@pytest.mark.parametrize("kind", ["telegram", "feishu", "wecom", "slack", "discord", "classic"])
async def test_an_approval_whose_buttons_are_refused_can_be_answered_by_typing(claw, rig, idle_clock):
    async with claw.running():
        rig.refuse_buttons()
        await rig.say("consent")
        assert not (await claw.shows("make clean")).buttons
        question = await claw.shows(f"{claw.abilities.command_prefix}allow ")  # on WeCom, the next message
        await claw.allow(question)
        await claw.shows("consent was")
        assert (await claw.settled())[-2:] == [Say.OUTCOME_ONCE.english, "consent was once"]


async def test_a_roundtable_outlives_a_restart_and_its_minutes_come_once(claw, rig, idle_clock):
    has_buttons = "press" not in rig.lacks

    async def checkpoint():
        asking = (
            each for each in await rig.arrived() if (each.buttons if has_buttons else "/finish" in each.text)
        )
        return next(asking, None)

    async def finish(by):
        await (rig.press(question, "Finish", by) if has_buttons else rig.say("/finish", by))

    async with claw.running():
        await rig.say("/roundtable codex*2 Tea or coffee?")
        question = await eventually(checkpoint)
        await claw.settled()
    assert (question.buttons, len(claw.agent.prompts)) == (("Continue", "Finish") * has_buttons, 3)
    async with claw.running():
        await finish(STRANGER)
        await finish(OWNER)
        await claw.shows(Say.ROUNDTABLE_MINUTES.with_prefix(claw.abilities.command_prefix).english)
        await rig.say("/finish")
        await claw.shows("No roundtable is open")
        texts = await claw.settled()
        [(name, minutes)] = [each.file for each in await rig.arrived() if each.file]
    assert name.endswith(".md") and minutes.startswith(b"# Tea or coffee?")
    speeches = [text for text in texts if "I have heard" in text and "Positions" not in text]
    assert len(speeches) == 2 and "Architect" in speeches[0] and "Skeptic" in speeches[1]
    assert len(claw.agent.prompts) == 4


@needs("throttle")
async def test_a_refused_send_is_repeated_only_after_the_wait_that_was_asked_for(
    claw, rig, monkeypatch, idle_clock
):
    monkeypatch.setattr("claw.links.wecom.wire.THROTTLE_WAIT", 1)  # WeCom names no wait, so claw has its own
    async with claw.running():
        rig.throttle(1)
        began = trio.current_time()
        await rig.say("/new")
        await eventually(rig.texts)
        assert trio.current_time() - began >= 1
        assert (rig.throttled(), len(await claw.settled())) == (1, 1)


@needs("throttle", "long_throttle")
async def test_one_throttled_chat_delays_no_other(claw, rig, monkeypatch, idle_clock):
    monkeypatch.setattr("claw.app.tree.FLUSH_UNTIL", 0)  # the held answer is not worth waiting for
    async with claw.running():
        rig.throttle(45, OWNER)
        await rig.say("held")
        await eventually(rig.throttled)
        await claw.ask("free", FRIEND)
        assert await rig.texts(OWNER) == []
    assert claw.agent.prompts == ["held", "free"]
