from contextlib import closing
from itertools import pairwise

import trio
from hypothesis import given, settings
from hypothesis import strategies as st

from claw.core.keys import ChatKey
from claw.core.link import LinkDown, LinkStopped
from claw.core.outbound import Text
from claw.delivery.outbox import Outbox
from claw.links.actor import CONNECTING, FAILED, LinkActor
from tests.fakes.world import FakeLink, memory_store, open_world

CHAT = ChatKey("im", "private", "alice")
# What can end a connection, and the trouble that it leaves.
ENDINGS = [(LinkDown("cut"), "cut"), (RuntimeError("a bug"), FAILED)] * 2 + [
    (LinkStopped("kicked"), "kicked")
]


async def test_reconnects_back_off_with_jitter_and_never_give_up(autojump_clock):
    link = FakeLink()
    link.reachable = False
    async with open_world(link=link) as world:
        await trio.sleep(3600)
        gaps = [later - earlier for earlier, later in pairwise(link.connections)]
        assert gaps[0] <= 0.5 and all(30 <= gap <= 60 for gap in gaps[8:]) and len(set(gaps[8:])) > 10
        assert world.app.links["im"].trouble == "unreachable"
        link.reachable = True
        await trio.sleep(60)
        assert world.app.links["im"].trouble is None


async def test_a_stopped_link_stays_down_and_a_buggy_one_comes_back(autojump_clock):
    async with open_world() as world:
        await trio.sleep(1)
        world.link.cut(RuntimeError("a bug"))
        await trio.sleep(1)
        world.link.cut(LinkStopped("kicked"))
        await trio.sleep(3600)
        assert (len(world.link.connections), world.app.links["im"].trouble) == (2, "kicked")


class ScriptedLink(FakeLink):
    """Each connection waits for the test to open it, and to end it."""

    def __init__(self):
        super().__init__()
        self.serving = 0

    async def serve(self, port):
        self.connections.append(trio.current_time())
        self._cut, self.port = trio.Event(), port
        self.serving += 1
        try:
            await self._cut.wait()
        finally:
            self.serving -= 1
        raise self._reason


class Call:
    """One call of `hand_on`. It stands in for its event too, which the actor never looks into."""

    def __init__(self):
        self.scope, self.answered = trio.CancelScope(), trio.Event()
        self.error = None  # what the router raises
        self.times_routed = 0
        self.is_in_router = False
        self.outcome = None


class Model:
    """The actor between a scripted link and a scripted router, and what must be true of it."""

    def __init__(self, store, nursery):
        self.link, self.nursery = ScriptedLink(), nursery
        self.outbox = Outbox("im", self.link, store, None)
        self.actor = LinkActor("im", self.link, self.outbox, store, router=self)
        self.lifetime, self.phase = trio.CancelScope(), "not started"
        self.trouble, self.is_stopped, self.tries = CONNECTING, False, 0
        self.open_calls, self.calls, self.routed, self.posted = [], [], [], []

    async def route(self, call):
        self.routed.append(call)
        call.times_routed += 1
        call.is_in_router = True
        try:
            await call.answered.wait()
        finally:
            call.is_in_router = False
        if call.error:
            raise call.error

    async def hand_on(self, call, hand_on, task_status):
        with call.scope:
            try:
                task_status.started()
                await hand_on(call)
                call.outcome = "acknowledged"
            except RuntimeError as error:
                call.outcome = error

    async def serve(self):
        with self.lifetime:
            await self.actor.serve()

    async def step(self, name, number):
        is_running, link = self.phase == "running", self.link
        call = self.open_calls[number % len(self.open_calls)] if self.open_calls else None
        match name:
            case "start" if self.phase == "not started":
                self.phase, self.tries = "running", 1
                self.nursery.start_soon(self.serve)
            case "shut down" if is_running and number == 0:
                self.phase = "ended"
                self.lifetime.cancel()
            case "connect" if link.serving:
                link.port.connected()
                self.trouble = None
            case "end" if link.serving:
                reason, self.trouble = ENDINGS[number % len(ENDINGS)]
                self.is_stopped = isinstance(reason, LinkStopped)
                link.cut(reason)
            case "wait":
                self.tries += is_running and not link.serving and not self.is_stopped
                await trio.sleep(61)  # longer than any pause before a reconnect
            case "post":
                self.posted.append(str(len(self.posted)))
                self.outbox.post(CHAT, Text(self.posted[-1]))
            case "events":
                for _ in range(1 + number % 3):
                    self.calls.append(call := Call())
                    self.open_calls.append(call)
                    await self.nursery.start(self.hand_on, call, (link.port or self.actor).hand_on)
            case "answer" | "fail" if call and is_running:
                self.open_calls.remove(call)
                call.error = RuntimeError("a bug in the router") if name == "fail" else None
                call.answered.set()
            case "cancel" if call:
                self.open_calls.remove(call)
                call.scope.cancel()

    def check(self):
        is_running, link = self.phase == "running", self.link
        assert (self.actor.trouble, len(link.connections)) == (self.trouble, self.tries)
        assert link.serving <= is_running, "one connection at most, and none after the end"
        assert link.texts() == self.posted[: len(link.texts())]
        if is_running and self.trouble is None:
            assert link.serving and link.texts() == self.posted
        assert self.routed == [call for call in self.calls if call.times_routed], "each once, and in order"
        for call in self.calls:
            # Every open call is at the router, however many before it are held there.
            assert call.is_in_router == (is_running and call in self.open_calls)
            assert call.outcome == (call.error or "acknowledged" if call.answered.is_set() else None)


STEPS = ["start", "connect", "end", "wait", "post", "events", "answer", "fail", "cancel", "shut down"]


@settings(max_examples=40)
@given(
    st.booleans(), st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 5)), min_size=10, max_size=30)
)
def test_any_order_of_connections_events_and_cancellations(starts_first, steps):
    async def play(store):
        async with trio.open_nursery() as nursery:
            model = Model(store, nursery)
            for step in [("start", 0)] * starts_first + steps:
                sent_before, was_offline = len(model.link.attempts), model.trouble is not None
                await model.step(*step)
                await trio.testing.wait_all_tasks_blocked()
                model.check()
                if was_offline and model.trouble is not None:
                    assert len(model.link.attempts) == sent_before, "nothing is sent without a connection"
            nursery.cancel_scope.cancel()

    with closing((store := memory_store()).database):
        trio.run(play, store, clock=trio.testing.MockClock(autojump_threshold=0))


async def test_events_are_routed_while_the_link_is_down_and_after_it_has_stopped(autojump_clock):
    link = FakeLink()
    link.reachable = False
    async with open_world(link=link) as world:
        await world.tell("early")
        link.reachable = True
        await trio.sleep(60)
        link.cut(LinkStopped("kicked"))
        await trio.sleep(1)
        await world.ask("late")
    assert (world.agent.prompts, link.texts()) == (["early", "late"], ["echo: early"])
