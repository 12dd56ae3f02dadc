from types import SimpleNamespace

import trio
import trio.testing
from hypothesis import given
from hypothesis import strategies as st

from claw.chat.conversation import Conversation
from claw.chat.job import Job, Placement
from claw.core.link import Abilities
from claw.texts import Say
from tests.fakes.world import open_world


async def test_a_prompt_that_must_wait_is_told_and_one_too_many_is_refused(autojump_clock):
    async with open_world(max_queued_per_chat=1) as world:
        assert await world.ask("sleep 10") == []
        assert await world.ask("two") == ["Queued, with 1 ahead in this chat."]
        assert await world.ask("three") == [Say.QUEUE_FULL.text("en", limit=1)]
        await trio.sleep(10)
        assert world.agent.prompts == ["sleep 10", "two"]


async def test_a_busy_chat_cannot_starve_another(autojump_clock):
    async with open_world(max_concurrent=1) as world:
        for number in range(3):
            await world.tell(f"sleep 10 a{number}")
        assert Say.WAITING_FOR_SLOT.text("en", place=1) in await world.ask("b", sender="bob")
        await trio.sleep(40)
        assert world.agent.prompts == ["sleep 10 a0", "b", "sleep 10 a1", "sleep 10 a2"]


class ScriptedJob(Job):
    """A job of a given kind that takes some seconds, and writes what happens to it in a shared story."""

    def __init__(self, number, kind, seconds, story):
        self.number, self.kind, self.seconds, self.story = number, kind, seconds, story
        self.event = number
        self.placement = PLACEMENTS[kind]
        self.changes_choices = kind == "choice"
        self.scope, self.offer = trio.CancelScope(), trio.CancelScope()

    def fix_choices(self):
        self.story.append(("fixed", self))

    async def try_early(self):
        with self.offer:
            await trio.sleep(self.seconds)
            if self.kind == "steer declined":
                return False
            self.story.append(("taken", self))
        return True

    async def run(self):
        self.story.append(("began", self))
        with self.scope:
            await trio.sleep(self.seconds)
        self.story.append(("ended", self))

    def cancel(self):
        self.story.append(("cancelled", self))
        self.scope.cancel()
        self.offer.cancel()


PLACEMENTS = {
    "task": Placement.QUEUE,
    "choice": Placement.QUEUE,
    "files": Placement.FILES,
    "steer taken": Placement.STEER,
    "steer declined": Placement.STEER,
    "status": Placement.AT_ONCE,
    "stop": Placement.STOP,
}
SECONDS = st.sampled_from([0, 1, 3])


@given(st.lists(st.tuples(st.sampled_from(list(PLACEMENTS)), SECONDS, SECONDS), max_size=14))
def test_any_messages_run_once_in_order_and_one_at_a_time(arrivals):
    story, refused, idle = [], [], []
    jobs = [ScriptedJob(number, kind, seconds, story) for number, (kind, seconds, _) in enumerate(arrivals)]

    async def play():
        chat = SimpleNamespace(
            abilities=Abilities(), text=lambda *_, **__: "", refuse=lambda number, _: refused.append(number)
        )
        conversation = Conversation(chat, lambda job, _: job, max_queued=lambda: 3)

        async def retire(received):
            idle.append(received)
            conversation.retire()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(conversation.serve, retire)
            for job, (_, _, pause) in zip(jobs, arrivals, strict=True):
                conversation.deliver_nowait(job)
                await trio.sleep(pause)

    trio.run(play, clock=trio.testing.MockClock(autojump_threshold=0))

    def whose(what):
        return [job for happened, job in story if happened == what]

    in_line = [(what, job) for what, job in story if what in ("began", "ended") and job.kind != "status"]
    ran = [job for _, job in in_line[::2]]
    assert in_line == [(what, job) for job in ran for what in ("began", "ended")]
    assert [job.number for job in ran] == sorted({job.number for job in ran})
    assert idle == [len(jobs)]
    for job in jobs:
        outcomes = (job in whose("began")) + (job in whose("taken")) + (job.number in refused)
        assert outcomes == 1 or (outcomes == 0 and job in whose("cancelled"))
    for job in (job for job in ran if job.kind not in ("choice", "stop")):
        fixed = story.index(("fixed", job))
        assert fixed < story.index(("began", job))
        for choice in (each for each in ran if each.kind == "choice" and each not in whose("cancelled")):
            assert (story.index(("ended", choice)) < fixed) == (choice.number < job.number)
