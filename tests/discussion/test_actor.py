"""One discussion's actor, driven through its handle alone."""

from math import inf

import trio
import trio.testing
from hypothesis import given, settings
from hypothesis import strategies as st

from claw.discussion.actor import IDLE_SECONDS, MAILBOX_SIZE, Discussion, Idle, TurnEnded
from claw.discussion.replies import Completed
from claw.discussion.seat import Seat
from tests.discussion.rig import WORKSPACE, ScriptedAgent, pool_of, run_on_mock_clock
from tests.discussion.samples import NODE, ack, assignment, cancel, parsed

STRAY_ACK = parsed(ack())


class Owner:
    """Stands in for the router. It keeps the actor's reports unread until `read_reports`."""

    def __init__(self, nursery):
        self.agent = ScriptedAgent()
        self.pool = pool_of(self.agent, 2)
        self.submitted, self.answered, self.ended, self.unread = [], [], [], []
        self._nursery = nursery
        self._open(thread=None)
        nursery.start_soon(self.pool.serve)

    def _open(self, thread):
        self.discussion = Discussion(thread, self._report)
        self._nursery.start_soon(self.discussion.serve)

    async def _report(self, report):
        self.unread.append(report)

    async def _send(self, reply):
        assert isinstance(reply, Completed)
        self.answered.append(reply.envelope.state_version)

    async def submit(self):
        """Each piece of work has the next state version, which also names it."""
        self.submitted.append(version := len(self.submitted) + 1)
        seat = Seat(node_id=NODE, pool=self.pool, workspace=WORKSPACE)
        await self.discussion.submit(parsed(assignment(stateVersion=version)), seat, self._send)

    async def cancel_up_to(self, version):
        await self.discussion.cancel(parsed(cancel(stateVersion=version)))

    def read_reports(self):
        """Returns whether the actor retired. A new one then takes its place."""
        reports, self.unread, retired = self.unread, [], False
        for report in reports:
            assert not retired
            match report:
                case TurnEnded(work):
                    self.ended.append(work.envelope.state_version)
                case Idle() if self.discussion.retire(report):
                    assert self.ended == self.submitted
                    self._open(self.discussion.thread)
                    retired = True
        return retired


def with_owner(story):
    async def main():
        async with trio.open_nursery() as nursery:
            await story(Owner(nursery))
            nursery.cancel_scope.cancel()

    run_on_mock_clock(main)


@settings(max_examples=30)
@given(
    st.lists(
        st.sampled_from([1, 3, "cancel", "ack", "reset", "read", 0.7, IDLE_SECONDS + 5]),
        min_size=8,
        max_size=16,
    )
)
def test_work_runs_once_and_in_order_unless_cancelled_and_survives_retirement(steps):
    async def story(owner):
        owner.agent.script_for = lambda _request: [1, "An answer"]
        cancelled = set()
        for step in steps:
            match step:
                case int(count):
                    for _ in range(count):
                        await owner.submit()
                case "cancel" if owner.submitted:
                    await owner.cancel_up_to(owner.submitted[-1])
                    await trio.testing.wait_all_tasks_blocked()
                    cancelled |= set(owner.submitted) - set(owner.answered)
                    assert owner.agent.running == 0
                case "ack":
                    await owner.discussion.acknowledge(STRAY_ACK)
                case "reset":
                    await owner.discussion.reset_thread()
                case "read":
                    owner.read_reports()
                case float(seconds):
                    await trio.sleep(seconds)
            assert owner.agent.running <= 1
        await owner.submit()
        await trio.sleep(len(owner.submitted) + IDLE_SECONDS + 2)
        assert owner.read_reports()
        assert owner.ended == owner.submitted
        assert owner.answered == [version for version in owner.submitted if version not in cancelled]

    with_owner(story)


def test_a_cancel_gets_past_more_work_and_acks_than_the_mailbox_holds():
    async def story(owner):
        owner.agent.script_for = lambda _request: [inf]
        for _ in range(MAILBOX_SIZE + 1):
            await owner.submit()
            await owner.discussion.acknowledge(STRAY_ACK)
        await owner.cancel_up_to(owner.submitted[-1])
        await trio.testing.wait_all_tasks_blocked()
        owner.read_reports()
        assert (owner.ended, len(owner.agent.requests)) == (owner.submitted, 1)

    with_owner(story)


def test_a_thread_outlives_retirement_but_not_a_reset_that_crosses_it():
    async def story(owner):
        for resets in (False, True, False):
            await owner.submit()
            await trio.sleep(IDLE_SECONDS + 1)
            if resets:
                await owner.discussion.reset_thread()
            assert owner.read_reports() is not resets
        assert [request.thread for request in owner.agent.requests] == [None, "thread-1", None]

    with_owner(story)


def test_a_reset_during_a_turn_holds_from_the_next():
    async def story(owner):
        owner.agent.will(5, "Slow")
        await owner.submit()
        await owner.submit()
        await trio.sleep(1)
        await owner.discussion.reset_thread()
        await owner.submit()
        await trio.sleep(10)
        assert [request.thread for request in owner.agent.requests] == [None, None, "thread-2"]

    with_owner(story)


async def test_requests_to_an_actor_that_has_ended_are_dropped():
    discussion = Discussion(None, report=None)
    with trio.CancelScope() as scope:
        scope.cancel()
        await discussion.serve()
    await discussion.reset_thread()
    await discussion.acknowledge(STRAY_ACK)
