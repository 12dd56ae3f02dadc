import pytest
import trio
from msgspec.structs import replace

from claw.core.inbound import AppRequest, Unsupported
from claw.core.outbound import AppResponse, Ended
from claw.core.turns import TurnStarted
from claw.texts import Say
from tests.fakes.world import FakeAgent, FakeLink, memory_store, open_world


class SteerableAgent(FakeAgent):
    def __init__(self, takes=True, delay=0.5):
        super().__init__()
        self.takes, self.delay, self.steered = takes, delay, []

    async def run_turn(self, request, emit):
        def with_steer(event):
            emit(replace(event, steer=self._steer) if isinstance(event, TurnStarted) else event)

        return await super().run_turn(request, with_steer)

    async def _steer(self, text):
        await trio.sleep(self.delay)
        if took := self.takes and bool(self.running):
            self.steered.append(text)
        return took


@pytest.mark.parametrize(
    ("agent", "steered"),
    [
        (SteerableAgent, ["a", "/new"]),
        (lambda: SteerableAgent(takes=False), []),
        (lambda: SteerableAgent(delay=6), []),
        (FakeAgent, []),
    ],
    ids=["taken", "declined", "too late", "cannot"],
)
async def test_a_steer_joins_the_turn_or_queues_and_never_both(agent, steered, autojump_clock):
    async with open_world(agent=agent(), link=FakeLink(preview_every=1)) as world:
        await world.ask("sleep 5")
        await world.tell("/steer a")
        await world.ask("/steer /new", wait=30)
    assert getattr(world.agent, "steered", []) == steered
    assert world.agent.prompts[1:] == ([] if steered else ["a", "/new"])
    assert sorted(i.ref.id for _, i in world.link.sent if isinstance(i, Ended)) == ["m1", "m2", "m3"]


async def test_a_steer_that_is_stopped_or_unconfirmed_is_not_queued(autojump_clock):
    async with open_world(agent=SteerableAgent(delay=100)) as world:
        assert await world.ask("/steer") == [Say.STEER_USAGE.english]
        await world.ask("/steer hang")
        assert await world.ask("/steer a", wait=40) == [Say.STEER_UNSURE.english]
        world.agent.delay = 5
        await world.ask("/steer b")
        await world.ask("/stop", wait=30)
        assert world.agent.prompts == ["hang"] and world.states()["m4"] == "stopped"


@pytest.mark.parametrize(("previews", "count"), [(None, 1), (1, 0)])
async def test_a_long_turn_gets_one_progress_message_where_previews_are_missing(
    previews, count, autojump_clock
):
    async with open_world(link=FakeLink(preview_every=previews)) as world:
        said = await world.ask("tick 200", wait=210)
    assert said == [Say.STILL_WORKING.text("en", steps=0)] * count + ["echo: tick 200"]


async def test_the_queue_shows_only_this_chats_words(autojump_clock):
    async with open_world() as world:
        await world.ask("hang secret", sender="bob")
        await world.ask("hang mine")
        await world.ask("next `one`")
        (said,) = await world.ask("/queue")
    assert "`hang mine`" in said and "1. `next  one`" in said and "secret" not in said
    assert said.endswith(Say.QUEUE_ELSEWHERE.text("en", count=1))


async def test_a_model_is_this_chats_own_and_lasts_while_it_is_allowed(autojump_clock):
    store = memory_store()
    async with open_world(store=store, model="small", models=("Big",)) as world:
        assert "1. `small`\n2. `Big`" in (await world.ask("/model"))[0]
        await world.ask("/model ＢＩＧ")
        assert (await world.ask("/model huge"))[0].startswith(Say.NO_SUCH_MODEL.english)
    for models, expected in [(("Big",), "Big"), ((), "small")]:
        async with open_world(store=store, model="small", models=models) as world:
            await world.ask("hi")
            await world.ask("hi", sender="bob")
        assert [request.model for request in world.agent.requests] == [expected, "small"]


async def test_an_afterword_is_labelled_and_is_not_the_next_answer(autojump_clock):
    async with open_world(link=FakeLink(preview_every=1)) as world:
        first = await world.tell("hi")
        await trio.sleep(1)
        await world.ask("sleep 5")
        world.agent.requests[0].on_afterword("one more thing")
        await trio.sleep(10)
    assert world.link.texts() == ["echo: hi", f"{Say.AFTERWORD.english}\n\none more thing", "echo: sleep 5"]
    (late,) = (item for _, item in world.link.sent if "one more" in getattr(item, "markdown", ""))
    assert (late.reply_to, late.ends) == (first.ref, "")


async def test_the_owner_needs_no_pairing_but_the_services_switches_bar_anyone(autojump_clock):
    async with open_world(allow=(), owner="olga") as world:
        assert await world.ask("hi", sender="olga") == ["echo: hi"]
        assert await world.ask("hi", sender="olga", barred=True) == []


async def test_a_barred_voice_note_still_closes_its_preview(autojump_clock):
    async with open_world(link=FakeLink(preview_every=1)) as world:
        note = replace(world.event(Unsupported), barred=True)
        await world.push(note)
        await trio.sleep(1)
    assert [item for _, item in world.link.sent] == [Ended(note.ref, "refused")]


async def test_only_the_coordinator_relays_and_never_a_command_or_for_a_stranger(autojump_clock):
    async with open_world() as world:
        forged = await world.tell("/help", group="g", relayed_by="eve")
        await world.ask("hi", group="g", sender="eve", relayed_by="system")
        assert not world.agent.prompts
        await world.push(replace(forged, relayed_by="system"))
        await trio.sleep(1)
        assert world.agent.prompts == ["/help"]


async def test_a_button_is_never_a_prompt_and_a_stranger_gets_no_preview(autojump_clock):
    async with open_world(link=FakeLink(preview_every=1)) as world:
        assert await world.ask("/gone", pressed=True) == [Say.STALE_BUTTON.english]
        assert await world.ask("hi", sender="eve") == [Say.STRANGER.text("en", account="im")]
    assert len(world.link.sent) == 2


async def test_the_apps_stop_and_the_coordinators_reset(autojump_clock):
    async with open_world() as world:
        await world.ask("hang", group="g")
        for sender, action in [("alice", "stop"), ("alice", "stop"), ("alice", "reset")]:
            order = await world.push(world.event(AppRequest, group="g", sender=sender, action=action))
            await trio.sleep(1)
        assert world.store.chats.current_threads(order.chat)
        await world.push(world.event(AppRequest, group="g", sender="system", action="reset"))
        await trio.sleep(1)
        assert not world.store.chats.current_threads(order.chat)
    assert [i.outcome for _, i in world.link.sent if isinstance(i, AppResponse)] == ["ok", "not_found"]
