import pytest
import trio

from claw.core.files import Attachment
from claw.core.outbound import Settled, Text
from claw.core.turns import TurnStarted
from claw.texts import Say
from tests.chat.rig import all_ended, delete, edit, offers, press, sent
from tests.fakes.world import FakeAgent, FakeLink, open_world
from tests.phrases import says


class Steerable(FakeAgent):
    def __init__(self, takes=True):
        super().__init__()
        self.takes, self.steered = takes, []

    async def _act(self, prompt, emit):
        emit(TurnStarted("0a1-thread", "fake-model", self._steer))
        return await super()._act(prompt, emit)

    async def _steer(self, text):
        await trio.sleep(0.1)
        self.steered += [text] * self.takes
        return self.takes


def with_buttons(agent=None, **options):
    return open_world(link=FakeLink(buttons=True), agent=agent or Steerable(), **options)


def labels(question):
    return [button.label for button in question.buttons]


async def test_the_queue_shows_only_this_chats_words(autojump_clock):
    async with open_world() as world:
        await world.ask("hang secret", sender="bob")
        await world.ask("hang mine")
        await world.ask("next `one`")
        (said,) = await world.ask("/queue")
    assert "`hang mine`" in said and "1. `next  one`" in said and "secret" not in said
    assert says(said, Say.QUEUE_ELSEWHERE, count=1) and says(said, Say.QUEUE_USAGE)


async def test_the_notice_can_add_the_words_to_the_running_turn_once(autojump_clock):
    async with with_buttons() as world:
        await world.ask("sleep 10")
        queued = await world.tell("use pytest")
        await trio.sleep(1)
        [notice] = offers(world)
        assert says(notice.markdown, Say.QUEUED, ahead=1) and notice.reply_to == queued.ref
        await world.tell(notice.buttons[0].command, pressed=True)
        assert says("".join(await press(world, Say.ADD_TO_RUNNING)), Say.STEERED)
        await trio.sleep(10)
        assert (world.agent.prompts, world.agent.steered) == (["sleep 10"], ["use pytest"])
        assert [each.id for each in offers(world, Settled)] == [notice.id] and all_ended(world)


async def test_a_correction_of_words_that_are_being_added_is_said_to_be_too_late(autojump_clock):
    class Slow(Steerable):
        async def _steer(self, text):
            await trio.sleep_forever()

    async with with_buttons(Slow()) as world:
        await world.ask("hang")
        added = await world.tell("more")
        await world.ask("/queue add 1")
        assert says("".join(await edit(world, added, "less")), Say.EDITED_WHILE_RUNNING)
        assert says("".join(await delete(world, added)), Say.DELETED_WHILE_RUNNING)


async def test_words_that_the_agent_declines_keep_their_place(autojump_clock):
    async with with_buttons(Steerable(takes=False)) as world:
        for text in ("sleep 10", "one", "two"):
            await world.ask(text)
        assert says(*await world.ask("/queue add 1"), Say.NOT_ADDED)
        await trio.sleep(10)
        assert world.agent.prompts == ["sleep 10", "one", "two"]
        assert [each.outcome for each in offers(world, Settled)] == [Say.WAIT_STARTED.english] * 2


async def test_the_notice_can_cancel_and_an_old_button_touches_nothing_else(autojump_clock):
    async with with_buttons() as world:
        for text in ("sleep 10", "one", "two"):
            await world.ask(text)
        first = offers(world)[0]
        assert await press(world, Say.CANCEL, first, sender="eve", group="g") == []
        assert says(*await press(world, Say.CANCEL, first, sender="bob"), Say.NOT_WAITING)  # another chat
        assert says(*await press(world, Say.CANCEL, first), Say.CANCELLED, what="one")
        assert sent(world, Text)[-1].reply_to == first.reply_to
        assert says(*await press(world, Say.CANCEL, first), Say.NOT_WAITING)
        await trio.sleep(10)
        assert world.agent.prompts == ["sleep 10", "two"] and world.states()["m2"] == "stopped"


async def test_a_turn_that_waits_for_a_slot_can_be_cancelled(autojump_clock):
    async with with_buttons(max_concurrent=1) as world:
        await world.ask("sleep 10", sender="bob")
        await world.ask("mine")
        assert labels(offers(world)[0]) == [Say.CANCEL.english]
        await press(world, Say.CANCEL, wait=20)
        assert world.agent.prompts == ["sleep 10"] and world.app.pool.statistics() == (0, 0)


async def test_adding_is_offered_only_where_it_can_work(files, autojump_clock):
    async with with_buttons(files=files) as world:
        await world.ask("hang")
        await world.ask("/new")
        await world.ask("look", attachments=(Attachment("a.png"),))
        assert list(map(labels, offers(world))) == [[Say.CANCEL.english]] * 2
        assert says(*await world.ask("/queue add 2"), Say.CANNOT_ADD)
    async with with_buttons(FakeAgent()) as world:
        await world.ask("hang")
        await world.ask("more")
        assert labels(offers(world)[0]) == [Say.CANCEL.english]


async def test_the_list_has_buttons_too(autojump_clock):
    async with with_buttons() as world:
        for text in ("sleep 10", "one", "two", "/queue"):
            await world.ask(text)
        add_one, _, _, cancel_two = offers(world)[-1].buttons
        for button in (add_one, cancel_two):
            await world.ask(button.command, pressed=True)
        await trio.sleep(10)
        assert (world.agent.prompts, world.agent.steered) == (["sleep 10"], ["one"])


@pytest.mark.parametrize("typed", ["/queue cancel 2", "/Queue　CANCEL　＃２", "/queue 取消 2", "/cancel 2"])
async def test_a_message_is_cancelled_by_its_number(typed, autojump_clock):
    async with open_world() as world:
        for text in ("sleep 10", "one", "two", "three"):
            await world.ask(text)
        assert says(*await world.ask(typed), Say.CANCELLED, what="two")
        await trio.sleep(10)
        assert world.agent.prompts == ["sleep 10", "one", "three"]


@pytest.mark.parametrize(
    ("typed", "phrase"), [("/queue cancel 9", Say.NOT_WAITING), ("/queue cancel", Say.QUEUE_USAGE)]
)
async def test_a_wrong_name_cancels_nothing(typed, phrase, autojump_clock):
    async with open_world() as world:
        await world.ask("hang")
        assert says(*await world.ask(typed), phrase) and world.agent.running


@pytest.mark.parametrize("typed", ["/cancel", "/Cancel that"])
async def test_cancel_means_stop(typed, autojump_clock):
    async with open_world() as world:
        await world.ask("hang")
        await world.ask("next")
        [said] = await world.ask(typed)
        assert says(said, Say.STOPPED_TURN) and says(said, Say.DISCARDED, count=1)


async def test_taking_buttons_away_never_delays_an_answer(autojump_clock):
    async with open_world(link=FakeLink(buttons=True, chat_gap=3)) as world:
        await world.ask("hang")
        for number in range(10):
            await world.ask(str(number), wait=10)
        await world.ask("/stop")
        assert await world.ask("next", wait=7) == ["echo: next"]
        await trio.sleep(100)
        assert len(offers(world, Settled)) == 10
