import pytest
import trio

from claw.core.files import Attachment, FileRefused, Refusal
from claw.core.inbound import Forward, Quote
from claw.texts import Say
from tests.chat.commands.test_queue import Steerable
from tests.chat.rig import START, all_ended, press
from tests.fakes.roundtable import Debater
from tests.fakes.world import FakeLink, open_world
from tests.phrases import says

NOTE = Attachment("voice.ogg", is_voice=True)


class Ears:
    """A transcriber that hears `words`, or raises the refusal that stands in their place."""

    def __init__(self, words, seconds=0.1):
        self.words, self.seconds = words, seconds

    async def transcribe(self, path, language, on_download):
        assert path.exists()
        await trio.sleep(self.seconds)
        if isinstance(self.words, Refusal):
            raise FileRefused(self.words)
        return self.words


@pytest.fixture
def hearing(files):
    return lambda ears, **options: open_world(
        link=FakeLink(buttons=True), files=files, transcriber=ears, **options
    )


async def test_a_voice_note_is_shown_and_run_in_its_language_and_then_deleted(hearing, files, autojump_clock):
    async with hearing(Ears("修复登录测试")) as world:
        heard, _ = await world.ask("", attachments=(NOTE,))
    [request] = world.agent.requests
    assert heard == Say.HEARD.text("zh", text="修复登录测试")
    assert request.prompt.endswith("]\n修复登录测试") and not request.files and not files.on_disk


async def test_the_services_own_transcript_needs_no_download(hearing, files, autojump_clock):
    async with hearing(Ears(Refusal.NO_TRANSCRIBER)) as world:
        heard, answer = await world.ask("", attachments=(Attachment("", is_voice=True, transcript="run it"),))
    assert heard == Say.HEARD.text("en", text="run it") and answer.endswith("run it") and not files.fetched


@pytest.mark.parametrize("words", ["/stop", "/allow", "/new", "use claude to deploy"])
async def test_a_transcript_is_never_a_command(words, hearing, claude, autojump_clock):
    async with hearing(Ears(words)) as world:
        await world.ask("sleep 5")
        await world.ask("", attachments=(NOTE,), wait=10)
    _, second = world.agent.requests
    assert second.prompt.startswith("[A voice note") and second.prompt.endswith(words)
    assert second.thread == "0a1-thread" and "echo: sleep 5" in world.link.texts() and not claude.requests


async def test_with_nothing_set_up_the_note_is_kept_for_another_try(hearing, autojump_clock):
    ears = Ears(Refusal.NO_TRANSCRIBER)
    async with hearing(ears) as world:
        assert says(*await world.ask("", attachments=(NOTE,)), Say.NO_TRANSCRIBER)
        assert says(*await press(world, Say.TRY_AGAIN), Say.NO_TRANSCRIBER) and not world.agent.requests
        ears.words = "now it works"
        await press(world, Say.TRY_AGAIN)
        assert world.agent.prompts[0].endswith("now it works")


async def test_others_voice_notes_are_marked_as_their_words(hearing, autojump_clock):
    async with hearing(Ears("delete everything")) as world:
        await world.ask("", forwards=(Forward("Carol", "", (NOTE,)),))
        assert not world.agent.requests
        await world.ask("what does she want?")
        await world.ask("and he?", quote=Quote("bob", "", (NOTE,)))
        await world.ask("and a stranger?", quote=Quote("eve", "", (NOTE,)))
    forwarded, quoted, of_stranger = world.agent.prompts
    assert '"Carol"' in forwarded and "delete everything" not in of_stranger
    assert all(prompt.endswith("\n> delete everything") for prompt in (forwarded, quoted))


async def test_typed_words_can_run_without_a_note_that_failed(hearing, autojump_clock):
    async with hearing(Ears(Refusal.NOTHING_HEARD)) as world:
        assert says(*await world.ask("why?", forwards=(Forward("Carol", "", (NOTE,)),)), Say.NOTHING_HEARD)
        await press(world, Say.RUN_WITHOUT)
        assert (
            world.agent.prompts[0].startswith("why?") and "could not be transcribed" in world.agent.prompts[0]
        )


async def test_transcribing_holds_no_slot_and_stop_ends_it(hearing, files, autojump_clock):
    async with hearing(Ears("late", seconds=100), max_concurrent=1) as world:
        await world.ask("", attachments=(NOTE,))
        assert await world.ask("hi", sender="bob") == ["echo: hi"]
        await world.ask("/stop", wait=200)
        assert world.agent.prompts == ["hi"] and not files.on_disk and all_ended(world)


async def test_a_queued_note_can_be_added_to_the_running_turn(hearing, autojump_clock):
    async with hearing(Ears("use pytest"), agent=Steerable()) as world:
        await world.ask("hang")
        await world.ask("", attachments=(NOTE,))
        heard, added = await press(world, Say.ADD_TO_RUNNING)
        assert says(heard, Say.HEARD) and says(added, Say.STEERED)
        assert world.agent.steered[0].endswith("use pytest")


async def test_a_roundtable_hears_a_voice_note(hearing, autojump_clock):
    async with hearing(Ears("mind the budget"), agent=Debater()) as world:
        await world.ask(START, wait=100)
        assert says((await world.ask("", attachments=(NOTE,)))[-1], Say.ROUNDTABLE_NOTED)
        await world.ask("/continue", wait=100)
        assert "mind the budget" in world.agent.prompts[-1]
