"""A coordinator on a bad network: its frames are reordered, repeated and dropped, and it cancels at will."""

import re
from collections import defaultdict
from math import inf

import trio
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from claw.core.turns import AgentError, Failure, TextDelta
from tests.discussion.rig import FINAL_KINDS, kind, simulate
from tests.discussion.samples import (
    IDENTITY,
    ack_for,
    cancel,
    chunks,
    finish,
    host_turn,
    roundtable_assignment,
)

MINUTES = "纪要😀" * 2000
SPEECHES = {
    "quick": ["Yes"],
    "stream": [TextDelta("m", "One"), 0.3, TextDelta("m", " "), 0.3, TextDelta("m", "two"), 1, "One two"],
    "long": [0.2, "字" * 8000],
    "fail": [TextDelta("m", "One"), 0.3, AgentError(Failure.MODEL_ERROR)],
    "hang": [TextDelta("m", "One"), inf],
}
DECISIONS = {"minutes": [0.1, finish(MINUTES)], "prose": [0.1, "No JSON"]}
places = st.fixed_dictionaries(
    {"discussionId": st.sampled_from("ab"), "stateVersion": st.integers(1, 3), "round": st.integers(0, 1)}
)


def covers(stop, work):
    return stop["discussionId"] == work["discussionId"] and (
        work["stateVersion"] < stop["stateVersion"]
        or (work["stateVersion"], work["round"]) == (stop["stateVersion"], stop["round"])
    )


def request_of(turn):
    return re.search(r"job-\d+", turn.prompt)[0]


class Coordinator:
    """Acts on the running router, and keeps its own account of what the router owes."""

    def __init__(self, rig):
        self.rig = rig
        self.works, self.scripts, self.cancels = {}, {}, []
        self.in_transit, self.delivered = [], []  # a message, and the request that it is part of
        self.missing = {}  # by request: the parts that the router does not hold
        self.arrived, self.acked = set(), set()
        self.replies = defaultdict(list)
        rig.latency = 0.05
        rig.agent.script_for = lambda turn: self.scripts[request_of(turn)]
        rig.on_frame = self.read

    def offer(self, place, script, long, at_once):
        name = f"job-{len(self.works)}"
        work = (roundtable_assignment if script in SPEECHES else host_turn)(None, requestId=name, **place)
        self.works[name] = work = work | {"goal": "字" * 1600 * long}
        self.scripts[name] = (SPEECHES | DECISIONS)[script]
        self.missing[name] = chunks(work)
        for part in chunks(work):
            self.post(part, name, at_once)

    def post(self, fields, name, at_once):
        self.in_transit.append((fields, name))
        if at_once:
            self.deliver(-1)

    def deliver(self, index):
        if self.in_transit:
            self.delivered.append(self.in_transit.pop(index % len(self.in_transit)))
            self.repeat(-1)

    def drop(self, index):
        if self.in_transit:
            del self.in_transit[index % len(self.in_transit)]

    def repeat(self, index):
        if not self.delivered:
            return
        fields, name = self.delivered[index % len(self.delivered)]
        if name:
            self.missing[name] = [part for part in self.missing[name] if part != fields]
            if not self.missing[name]:
                self.arrived.add(name)
        elif kind(fields) == "cancel":
            self.cancels.append(fields)
            for other, work in self.works.items():
                if work["discussionId"] == fields["discussionId"]:
                    self.missing[other] = chunks(work)
        else:
            self.acked.add(fields["updateId"])
        self.rig.give(fields)

    def impersonate(self, place):
        self.rig.give(cancel(**place), *(fields for fields, _ in self.in_transit), sender="alice")

    def cancelled(self, name):
        return any(covers(stop, self.works[name]) for stop in self.cancels)

    def read(self, frame):
        """Only notes are taken here: the router would catch a failed assertion as its own bug."""
        name = frame["requestId"]
        earlier = [one for one in self.replies[name] if kind(one) == "artifact_update"]
        unacked = any(one["idempotencyKey"] not in self.acked for one in earlier)
        self.replies[name].append(frame | {"late": self.cancelled(name), "unacked": unacked})
        if kind(frame) == "artifact_update":
            self.post(ack_for(frame), None, at_once=frame["round"] == 0)

    def check(self, *, settled=False):
        calls = [request_of(turn) for turn in self.rig.agent.requests]
        assert len(calls) == len(set(calls))
        assert set(calls) <= self.arrived
        assert self.rig.agent.running <= 2
        for name, work in self.works.items():
            frames = self.replies[name]
            assert all(frame[key] == work[key] for frame in frames for key in IDENTITY)
            assert len({frame["idempotencyKey"] for frame in frames}) == len(frames)
            assert not any(frame["late"] for frame in frames)
            assert not any(frame["unacked"] for frame in frames if kind(frame) != "node_error")
            assert not any(kind(frame) in FINAL_KINDS for frame in frames[:-1])
            deltas = [frame["seq"] for frame in frames if "seq" in frame]
            assert deltas == list(range(len(deltas)))
            if frames and frames[-1].get("decision") == "finish":
                assert "".join(frame["content"] for frame in frames[:-1]) == MINUTES
            if settled and name in self.arrived and not self.cancelled(name):
                assert frames and kind(frames[-1]) in FINAL_KINDS


class BadNetwork(RuleBasedStateMachine):
    """The rules write a story, and its end plays it in one Trio run, checking after every step."""

    def __init__(self):
        super().__init__()
        self.steps = []
        self.spare_offers = 0  # cancels are rationed, or hardly any work would outlive them

    @rule(
        place=places, script=st.sampled_from([*DECISIONS, *SPEECHES]), long=st.booleans(), now=st.booleans()
    )
    def offer(self, place, script, long, now):
        self.spare_offers += 1
        self.steps.append(lambda coordinator: coordinator.offer(place, script, long, now))

    @precondition(lambda self: self.spare_offers > 0)
    @rule(place=places, now=st.booleans(), overtakes=st.booleans())
    def cancel(self, place, now, overtakes):
        self.spare_offers -= 2
        self.steps.append(lambda coordinator: coordinator.post(cancel(**place), None, now))
        if overtakes:
            self.steps.append(lambda coordinator: coordinator.offer(place, "quick", False, True))

    @rule(
        act=st.sampled_from([Coordinator.deliver, Coordinator.repeat, Coordinator.drop]), at=st.integers(0, 9)
    )
    def network(self, act, at):
        self.steps.append(lambda coordinator: act(coordinator, at))

    @rule(place=places)
    def impersonate(self, place):
        self.steps.append(lambda coordinator: coordinator.impersonate(place))

    @rule(seconds=st.sampled_from([0, 0.07, 0.16, 0.33, 1.01, 16]))
    def wait(self, seconds):
        self.steps.append(seconds)

    def teardown(self):
        simulate(self._play)

    async def _play(self, rig):
        coordinator = Coordinator(rig)
        for step in self.steps:
            if callable(step):
                step(coordinator)
            else:
                await trio.sleep(step)
                await trio.testing.wait_all_tasks_blocked()
            coordinator.check()
        for index in range(len(coordinator.delivered)):  # and in the end, everything comes once more
            coordinator.repeat(index)
        await trio.sleep(8000 * (len(coordinator.works) + 1))
        coordinator.check(settled=True)
        assert (rig.router.live, rig.agent.running, tuple(rig.pool.statistics())) == (0, 0, (0, 0))


TestBadNetwork = BadNetwork.TestCase
TestBadNetwork.settings = settings(max_examples=40, stateful_step_count=30)
