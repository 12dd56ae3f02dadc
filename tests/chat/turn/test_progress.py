import pytest
import trio
import trio.testing

from claw.chat.turn.progress import MAX_STEPS, SLOWS_AT, Preview
from claw.core.keys import MessageRef
from claw.core.outbound import Ended, Progress, Text, Typing
from claw.core.turns import TextDelta, TextDropped, ToolActivity
from claw.texts import Say
from tests.chat.rig import sent
from tests.fakes.world import FakeLink, open_world


async def test_a_long_turn_shows_typing_and_a_quick_one_does_not(autojump_clock):
    async with open_world() as world:
        await world.ask("quick")
        await world.ask("sleep 10", wait=30)
        assert [type(item) for _, item in world.link.sent] == [Text, Typing, Typing, Text]


@pytest.mark.parametrize(("previews", "count"), [(None, 1), (1, 0)])
async def test_a_long_turn_gets_one_progress_message_where_previews_are_missing(
    previews, count, autojump_clock
):
    async with open_world(link=FakeLink(preview_every=previews)) as world:
        said = await world.ask("tick 200", wait=210)
    assert said == [Say.STILL_WORKING.text("en", steps=0)] * count + ["echo: tick 200"]


async def test_a_late_message_is_labelled_and_is_not_the_next_answer(autojump_clock):
    async with open_world(link=FakeLink(preview_every=1)) as world:
        first = await world.tell("hi")
        await trio.sleep(1)
        await world.ask("sleep 5")
        world.agent.requests[0].on_afterword("one more thing")
        await trio.sleep(10)
    assert world.link.texts() == [
        "echo: hi",
        f"{Say.LATE_MESSAGE.english}\n\none more thing",
        "echo: sleep 5",
    ]
    (late,) = (item for _, item in world.link.sent if "one more" in getattr(item, "markdown", ""))
    assert (late.reply_to, late.ends) == (first.ref, "")


async def test_the_first_words_show_at_once_and_later_ones_at_the_links_pace(autojump_clock):
    async with open_world(link=FakeLink(preview_every=2.5)) as world:
        prompt = await world.tell("stream a b c d")
        await trio.sleep(0.1)
        assert sent(world, Progress)[-1].text == "a "
        await trio.sleep(10)
    assert [item.text for item in sent(world, Progress) if item.text] == ["a ", "a b c "]
    (_, ended), (_, answer) = world.link.sent[-2:]
    assert ended == Ended(prompt.ref, "answered", answer.markdown) and answer.ends == prompt.ref.id


async def test_waiting_prompts_move_up_and_each_gets_one_last_state(autojump_clock):
    async with open_world(link=FakeLink(preview_every=1, shows_place=True), max_queued_per_chat=2) as world:
        for text in ("sleep 5", "hang", "third", "too many"):
            await world.ask(text)
        await trio.sleep(5)
        await world.ask("/stop")
    assert [item.place for item in sent(world, Progress) if item.ref.id == "m3"] == [2, 1]
    endings = sorted((item.ref.id, item.ending) for item in sent(world, Ended))
    assert [ending for _, ending in endings] == ["answered", "stopped", "stopped", "refused", "answered"]


def test_a_preview_forgets_retried_text_keeps_the_latest_steps_and_slows_as_it_grows():
    preview = Preview(MessageRef("m", "alice", 0))
    for event in (TextDelta("a", "cut"), TextDropped("a"), TextDelta("b", "x" * SLOWS_AT)):
        preview.take(event)
    preview.take(ToolActivity("server", "command", "serve", "running"))
    for number in range(MAX_STEPS + 1):
        preview.take(ToolActivity(str(number), "command", "ls", "done"))
    preview.take(ToolActivity("server", "command", "serve", "done"))
    shown = preview.snapshot()
    assert (shown.text, preview.pause(1)) == ("x" * SLOWS_AT, 2)
    assert [step.item for step in shown.steps[:2]] == ["server", "2"] and shown.dropped_steps == 2
