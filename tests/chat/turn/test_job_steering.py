from pathlib import Path

import pytest
import trio
import trio.testing
from msgspec.structs import replace

from claw.config.settings import Project
from claw.core.outbound import Ended
from claw.core.turns import TurnStarted, Workspace
from claw.texts import Say
from tests.fakes.world import FakeAgent, FakeLink, open_world


async def test_a_steer_that_had_to_queue_counts_as_waiting(autojump_clock):
    async with open_world() as world:
        await world.ask("hang")
        await world.ask("/steer more")
        assert world.states() == {"m1": "running", "m2": "queued"}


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


@pytest.mark.parametrize("later", ["/project other", "/route direct", "/new", "second"])
@pytest.mark.parametrize("delay", [0.5, 8], ids=["during the turn", "after the turn"])
async def test_a_declined_steer_keeps_its_place_project_agent_and_thread(later, delay, autojump_clock):
    other = Project("other", Workspace(Path("/other")))
    async with open_world(agent=SteerableAgent(takes=False, delay=delay), projects=(other,)) as world:
        await world.ask("sleep 5")
        await world.tell("/steer delete the build folder")
        await world.ask(later, wait=30)
        assert set(world.states().values()) == {"answered"}
    steered = world.agent.requests[1]
    assert steered.prompt == "delete the build folder"
    assert (steered.workspace.folder, steered.thread) == (Path("/project"), "0a1-thread")


async def test_a_full_queue_refuses_a_steer_only_if_the_agent_declines_it(autojump_clock):
    async with open_world(agent=SteerableAgent(), max_queued_per_chat=1) as world:
        await world.ask("hang")
        await world.ask("waits")
        assert await world.ask("/steer taken") == [Say.STEERED.english]
        world.agent.takes = False
        assert await world.ask("/steer declined") == [Say.QUEUE_FULL.text("en", limit=1)]


async def test_the_queue_keeps_its_limit_behind_a_steer_that_outlives_its_turn(autojump_clock):
    async with open_world(agent=SteerableAgent(delay=20), max_queued_per_chat=2) as world:
        await world.ask("sleep 2")
        await world.ask("/steer late", wait=5)
        for text in ("one", "two"):
            await world.ask(text)
        assert await world.ask("three") == [Say.QUEUE_FULL.text("en", limit=2)]
