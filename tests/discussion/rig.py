"""A running discussion router and pool, between a scripted coordinator and a scripted agent."""

import base64
import itertools
import json
from collections import deque
from contextlib import asynccontextmanager
from pathlib import Path

import trio
import trio.testing

from claw.agents.pool import Pool
from claw.app.released import as_registry
from claw.config.profiles import ProfileFile
from claw.config.settings import Settings
from claw.core.inbound import Frame
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import SendRefused
from claw.core.outbound import Ended
from claw.core.turns import AgentError, Failure, TurnStarted, Workspace
from claw.discussion.router import DiscussionRouter
from tests.discussion.samples import NODE, ack_for
from tests.fakes.world import FakeAgents

PRIVATE = ChatKey("clawmessenger", "private", "system")
WORKSPACE = Workspace(Path("/project"), network=True)
DONE = "contribution_completed"
FINAL_KINDS = (DONE, "host_decision", "node_error")


def kind(frame):
    return frame["msg_type"].removeprefix("discussion_")


class ScriptedAgent:
    """Each turn takes a script: numbers are pauses, events are emitted, errors raised and text returned."""

    def __init__(self):
        self.scripts = deque()
        self.script_for = lambda request: self.scripts.popleft() if self.scripts else ["An answer"]
        self.requests = []
        self.running = 0
        self.gone = set()
        self._threads = itertools.count(1)

    def will(self, *steps):
        self.scripts.append(steps)

    async def serve(self):
        await trio.sleep_forever()

    async def run_turn(self, request, emit):
        await trio.lowlevel.checkpoint()
        if request.thread in self.gone:
            raise AgentError(Failure.THREAD_GONE)
        self.requests.append(request)
        self.running += 1
        try:
            emit(TurnStarted(request.thread or f"thread-{next(self._threads)}", "model"))
            for step in self.script_for(request):
                match step:
                    case str():
                        return step
                    case int() | float():
                        await trio.sleep(step)
                    case Exception():
                        raise step
                    case _:
                        emit(step)
        finally:
            self.running -= 1


def pool_of(agent, slots, **others):
    """A real pool, whose built-in agent is `agent`."""
    no_profiles = ProfileFile(Path("/nonexistent/profiles.json"))
    return Pool(as_registry(FakeAgents(agent, **others), no_profiles), slots)


class Rig:
    """Gives the router frames, and collects what it sends."""

    def __init__(self, slots=3, **settings):
        self.agent = ScriptedAgent()
        self.pool = pool_of(self.agent, slots)
        settings = Settings(paths=None, workspace=WORKSPACE, **settings)
        self.node_id = NODE
        self.router = DiscussionRouter(settings, self.pool, lambda: self.node_id, self._send)
        self.frames = []  # whole, as the coordinator reads them
        self.messages = []  # (chat, bytes), as they travel
        self.results = []  # of relayed turns
        self.latency = 0.01
        self.refuses = lambda frame: False
        self.on_frame = lambda frame: None
        self._slices = {}
        self._ids = itertools.count()

    @property
    def kinds(self):
        return [frame.get("category") or kind(frame) for frame in self.frames]

    def give(self, *frames, sender="system", chat=PRIVATE, coordinator=None, **more):
        for fields in frames:
            frame = Frame(chat=chat, ref=MessageRef(f"m{next(self._ids)}", sender, 0), fields=fields, **more)
            trusted = sender == "system" if coordinator is None else coordinator
            self.router.deliver_nowait(frame, from_coordinator=trusted)

    async def play(self, *frames, wait=5, **source):
        self.give(*frames, **source)
        await trio.sleep(wait)

    def acknowledge_all(self):
        self.on_frame = lambda frame: kind(frame) == "artifact_update" and self.give(ack_for(frame))

    async def _send(self, chat, item):
        await trio.sleep(self.latency)
        if isinstance(item, Ended):
            self.results.append(item)
            return
        frame = json.loads(item.body)
        if self.refuses(frame):
            raise SendRefused
        self.messages.append((chat, item.body))
        if kind(frame) == "wire_chunk":
            slices = self._slices.setdefault(frame["sha256"], [])
            slices.append(base64.b64decode(frame["data"]))
            if len(slices) < frame["chunkCount"]:
                return
            frame = json.loads(b"".join(self._slices.pop(frame["sha256"])))
        self.frames.append(frame)
        self.on_frame(frame)


@asynccontextmanager
async def open_rig(**options):
    rig = Rig(**options)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(rig.pool.serve)
        nursery.start_soon(rig.router.serve)
        yield rig
        nursery.cancel_scope.cancel()
    assert all(len(body) <= 9000 for _, body in rig.messages)


def run_on_mock_clock(main):
    trio.run(main, clock=trio.testing.MockClock(autojump_threshold=0))


def simulate(story, **options):
    """Run `story(rig)` on a clock of its own, as each of hypothesis's examples needs."""

    async def main():
        async with open_rig(**options) as rig:
            await story(rig)

    run_on_mock_clock(main)
