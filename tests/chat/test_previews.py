import trio

from claw.chat.turns.preview import MAX_STEPS, SLOWS_AT, Preview
from claw.core.keys import MessageRef
from claw.core.outbound import Ended, Progress
from claw.core.turns import TextDelta, TextDropped, ToolActivity
from tests.fakes.world import FakeLink, open_world


def sent(world, kind):
    return [item for _, item in world.link.sent if isinstance(item, kind)]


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
    for number in range(MAX_STEPS + 1):
        preview.take(ToolActivity(str(number), "command", "ls", "done"))
    shown = preview.snapshot()
    assert (shown.text, shown.steps[0].item, preview.pause(1)) == ("x" * SLOWS_AT, "1", 2)
