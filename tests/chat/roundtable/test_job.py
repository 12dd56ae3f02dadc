import pytest
import trio
import trio.testing

from claw.core.files import Attachment
from claw.core.outbound import Ended, File, Progress, Question, Settled, Text
from claw.core.roundtable import MAX_ROUNDS
from claw.discussion.local.record import MAX_INTERJECTION_LENGTH, MAX_INTERJECTIONS
from claw.texts import Say
from tests.chat.rig import START, all_ended, buttons, kept, open_roundtable, says, sent
from tests.fakes.roundtable import ROUND, Debater
from tests.fakes.world import FakeLink


async def test_from_a_topic_to_its_implementation(tmp_path, autojump_clock):
    async with open_roundtable(tmp_path) as world:
        assert "/continue [focus]" in await says(world, START, ROUND)
        scenes = [(t.scene.kind, t.markdown.splitlines()[0]) for t in sent(world, Text) if t.scene]
        assert scenes == [
            ("seats", "**Roundtable**"),
            ("contribution", "**Codex 1 · Architect · round 1**"),
            ("contribution", "**Codex 2 · Skeptic · round 1**"),
            ("checkpoint", "**Checkpoint · round 1**"),
        ]
        assert "Checkpoint · round 2" in await says(world, "／Continue the cost", ROUND)
        assert "the cost" in world.agent.prompts[3]
        assert {request.workspace.sandbox for request in world.agent.requests} == {"read-only"}
        for text in ("/finish", "/finish", "now implement it", "and more"):
            await world.tell(text)
        await trio.sleep(ROUND)
        assert [minutes.name[-3:] for minutes in sent(world, File)] == [".md"]
        assert world.agent.prompts[-2].startswith("now implement it")
        assert "> Use two files." in world.agent.prompts[-2]
        assert world.agent.prompts[-1] == "and more"
        assert kept(world.store) == [0, 0] and all_ended(world)


async def test_text_is_an_interjection_and_commands_go_on(tmp_path, autojump_clock):
    async with open_roundtable(tmp_path) as world:
        await world.tell(START)
        assert Say.ROUNDTABLE_NOTED.english in await says(world, "mind Windows")
        assert Say.ROUNDTABLE_NOTED.english in await says(world, "/steer and macOS")
        assert "are speaking" in await says(world, "/status")
        assert "Split it?" in await says(world, "/queue")
        assert await says(world, "/continue") == Say.ROUNDTABLE_IN_ROUND.english
        assert await says(world, START) == Say.ROUNDTABLE_ALREADY_OPEN.english
        assert await says(world, "x" * 5000) == Say.ROUNDTABLE_FULL.english
        attached = (Attachment(name="a.txt", url="", size=1),)
        assert await says(world, "see", attachments=attached) == Say.ROUNDTABLE_TAKES_NO_FILES.english
        assert await says(world, "hello", sender="bob") == "echo: hello"
        await trio.sleep(ROUND)
        assert "mind Windows" in world.agent.prompts[2] and "and macOS" in world.agent.prompts[2]
        assert "/finish" in await says(world, "mind Linux")
        assert await says(world, START) == Say.ROUNDTABLE_ALREADY_OPEN.english
        assert "waiting after round 1" in await says(world, "/queue")
        await world.ask("/continue")
        assert "mind Linux" in world.agent.prompts[-1]


async def test_a_button_works_once_and_only_for_its_checkpoint(tmp_path, autojump_clock):
    async with open_roundtable(tmp_path, link=FakeLink(buttons=True, preview_every=1)) as world:
        await world.ask(START, wait=ROUND)
        go_on, finish = buttons(world)
        await world.tell(go_on, pressed=True)
        for command in (go_on, finish):
            assert await says(world, command, pressed=True) == Say.ROUNDTABLE_STALE.english
        await trio.sleep(ROUND)
        assert await says(world, go_on, pressed=True) == Say.ROUNDTABLE_STALE.english
        assert len(world.agent.requests) == 6
        assert not any(go_on.split()[1] in prompt for prompt in world.agent.prompts)
        for _ in range(2):
            await world.ask(buttons(world)[1], wait=ROUND, pressed=True)
        assert len(sent(world, File)) == 1 and all_ended(world)
        assert [each.id for each in sent(world, Settled)] == [each.id for each in sent(world, Question)]


@pytest.mark.parametrize("edits", [False, True])
@pytest.mark.parametrize("stopped", [False, True])
async def test_previews_name_the_speaker_and_are_taken_down(tmp_path, autojump_clock, edits, stopped):
    link = FakeLink(buttons=True, preview_every=1, edits_previews=edits)
    async with open_roundtable(tmp_path, link=link) as world:
        await world.ask(START, wait=ROUND)
        await world.ask(buttons(world)[0], wait=5, pressed=True)
        last = sent(world, Progress)[-1]
        assert last.text.startswith("**Codex 1 · Architect · round 2**") and last.scene.round == 2
        await world.ask("/stop" if stopped else "/status", wait=ROUND)
        for ref in {progress.ref for progress in sent(world, Progress)}:
            assert [ended.ref for ended in sent(world, Ended)].count(ref) == 1


async def test_at_the_cap_only_finish_is_left(tmp_path, autojump_clock):
    async with open_roundtable(tmp_path, link=FakeLink(buttons=True)) as world:
        for text in (START, *["/continue"] * (MAX_ROUNDS - 1)):
            await world.ask(text, wait=ROUND)
        assert [command.split()[0] for command in buttons(world)] == ["/finish"]
        assert await says(world, "/continue") == Say.ROUNDTABLE_AT_CAP.english
        assert Say.ROUNDTABLE_MINUTES.english in await says(world, "/finish", ROUND)


@pytest.mark.parametrize("after", [0, 5, ROUND])
async def test_stop_ends_the_roundtable_at_once(tmp_path, autojump_clock, after):
    async with open_roundtable(tmp_path, link=FakeLink(buttons=True)) as world:
        await world.ask(START, wait=after)
        await world.tell("/stop")
        assert (await world.ask("hello"))[-1] == "echo: hello"
        assert Say.ROUNDTABLE_STOPPED.english in world.link.texts()
        assert not world.agent.running and kept(world.store) == [0, 0] and all_ended(world)
        assert len(sent(world, Settled)) == len(sent(world, Question))
        assert await says(world, "/finish") == Say.ROUNDTABLE_NONE.english


async def test_failures_are_said_aloud(tmp_path, autojump_clock):
    async with open_roundtable(tmp_path, agent=Debater(failures=2)) as world:
        said = await says(world, START, ROUND)
        assert "Codex 1 failed, and gets one more try" in said and "Codex 1 failed, and is skipped" in said
        assert "Checkpoint" in said and Say.MODEL_ERROR.text("en", detail="") in said
    async with open_roundtable(tmp_path, agent=Debater(failures=4)) as world:
        assert Say.ROUNDTABLE_FAILED.english in await says(world, START, ROUND)
        assert kept(world.store) == [0, 0] and world.states() == {"m1": "failed"}


async def test_an_agent_that_could_write_has_no_seat(tmp_path, autojump_clock, file):
    async with open_roundtable(tmp_path) as world:
        refusal = await says(world, "/roundtable codex,claude Split it?")
        assert "gets no seat" in refusal and "Settings" in refusal and '"sandbox": true' in refusal
        assert await says(world, "/roundtable") == Say.ROUNDTABLE_USAGE.english
        assert not world.agent.requests and kept(world.store) == [0, 0]
        assert "changing files: `claude`" in await says(world, "/roundtable Split it?")


async def test_any_agent_gets_the_minutes(tmp_path, autojump_clock, claude):
    async with open_roundtable(tmp_path) as world:
        for text in (START, "/finish", "fail model_error", "use claude to implement it"):
            await world.ask(text, wait=ROUND)
        assert claude.prompts[0].startswith("implement it") and "Use two files." in claude.prompts[0]


async def test_a_chinese_topic_gets_a_chinese_roundtable(tmp_path, autojump_clock):
    async with open_roundtable(tmp_path) as world:
        said = await says(world, "/roundtable codex*2 这个模块该不该拆分？", ROUND)
        assert "**圆桌讨论**" in said and "**小结 · 第 1 轮**" in said


def test_the_refusal_of_a_comment_names_the_real_limits():
    for text in Say.ROUNDTABLE_FULL:
        words = text.replace(",", "").split()
        assert str(MAX_INTERJECTIONS) in words and str(MAX_INTERJECTION_LENGTH) in words
