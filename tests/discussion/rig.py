"""A running desk and pool under a mock clock, between a scripted coordinator and a scripted agent."""

import base64
import itertools
import json
from collections import deque
from contextlib import asynccontextmanager
from pathlib import Path

import trio
import trio.testing

from claw.agents.pool import Pool
from claw.config.settings import Settings
from claw.core.inbound import Frame
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import SendRefused
from claw.core.turns import AgentError, Failure, TurnStarted, Workspace
from claw.discussion.router import DiscussionRouter
from claw.discussion.wire import to_chunks
from tests.fakes.world import FakeAgents

NODE = "node-1"
PRIVATE = ChatKey("clawmessenger", "private", "system")
WORKSPACE = Workspace(Path("/project"), network=True)
IDENTITY = ("discussionId", "chatroomId", "requestId", "stateVersion", "round")
TERMINAL = ("contribution_completed", "host_decision", "node_error")


def envelope(kind, **changes):
    head = {"msg_type": f"discussion_{kind}", "protocolVersion": 2, "timestamp": 1}
    return head | dict(zip(IDENTITY, ("d1", "room", "r1", 1, 1), strict=True)) | changes


def assignment(**changes):
    own = {"assignmentId": "a1", "targetId": NODE, "task": "Speak", "topic": "Tea", "goal": ""}
    return envelope("assignment", **own | changes)


def routed(model, **changes):
    seat = {"mode": "roundtable", "role": {"roleName": "Critic", "roleInstructions": ""}, "speakingOrder": 0}
    lists = {"priorContributions": [], "roundSummaries": [], "userInterjections": []}
    return assignment(model=model, roundFocus="", attempt=1, **seat, **lists, **changes)


def host_turn(model=None, **changes):
    role = {"memberId": "h", "nodeId": NODE, "nickname": "", "roleName": "", "roleInstructions": ""}
    role |= {"capabilities": [], "isHost": True} | ({"model": model} if model else {})
    own = {"topic": "Tea", "goal": "", "roles": {"h": role}, "allowedDecisions": ["finish", "fail"]}
    own |= {"remainingRounds": 1, "eventSummary": "", "currentArtifact": None}
    return envelope("host_turn", **own | changes)


def cancel(**changes):
    return envelope("cancel", **{"reason": "", "requestId": "c1"} | changes)


def ack(update, **changes):
    key = update["idempotencyKey"]
    own = {"updateId": key, "idempotencyKey": key, "artifactId": "doc"}
    own |= {"artifactVersion": update["baseVersion"] + 1} | {name: update[name] for name in IDENTITY}
    return envelope("artifact_ack", **own | changes)


def finish(content):
    artifact = {
        "artifactType": "markdown",
        "title": "纪要",
        "content": content,
        "baseVersion": 0,
        "final": True,
    }
    return json.dumps({"action": "finish", "summary": "Done", "artifact": artifact})


def chunks(fields):
    return [json.loads(body) for body in to_chunks(json.dumps(fields).encode())]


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


class Rig:
    def __init__(self, slots=3, **settings):
        self.agent = ScriptedAgent()
        self.pool = Pool(FakeAgents(self.agent), slots)
        settings = Settings(paths=None, workspace=WORKSPACE, **settings)
        self.desk = DiscussionRouter(settings, self.pool, lambda: NODE, self._send)
        self.frames = []  # whole, as the coordinator reads them
        self.messages = []  # (chat, bytes), as they travel
        self.latency = 0.01
        self.refuses = lambda frame: False
        self.on_frame = lambda frame: None
        self._slices = {}
        self._ids = itertools.count()

    @property
    def kinds(self):
        return [frame.get("category") or kind(frame) for frame in self.frames]

    def give(self, *frames, sender="system", chat=PRIVATE, coordinator=None):
        for fields in frames:
            frame = Frame(chat=chat, ref=MessageRef(f"m{next(self._ids)}", sender, 0), fields=fields)
            trusted = sender == "system" if coordinator is None else coordinator
            self.desk.deliver_nowait(frame, from_coordinator=trusted)

    async def play(self, *frames, wait=5, **source):
        self.give(*frames, **source)
        await trio.sleep(wait)

    def acknowledge_all(self):
        self.on_frame = lambda frame: kind(frame) == "artifact_update" and self.give(ack(frame))

    async def _send(self, chat, signal):
        await trio.sleep(self.latency)
        frame = json.loads(signal.body)
        if self.refuses(frame):
            raise SendRefused
        self.messages.append((chat, signal.body))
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
        nursery.start_soon(rig.desk.serve)
        yield rig
        nursery.cancel_scope.cancel()
    assert all(len(body) <= 9000 for _, body in rig.messages)


def simulate(story, **options):
    """Run `story(rig)` on a clock of its own, as each of hypothesis's examples needs."""

    async def main():
        async with open_rig(**options) as rig:
            await story(rig)

    trio.run(main, clock=trio.testing.MockClock(autojump_threshold=0))
