"""The router, conversations, pool and outbox together, under generated orders of events."""

import re

import trio
from hypothesis import given, settings
from hypothesis import strategies as st
from trio.testing import MockClock

from claw.core.link import SendLater
from tests.fakes.world import FakeLink, open_world

USERS = ("alice", "bob", "carol")
SLOTS, QUEUE, RATE = 2, 3, 5

users = st.sampled_from(USERS)
steps = st.lists(
    st.one_of(
        st.tuples(
            st.just("prompt"), users, st.sampled_from(["now", "sleep 0.1", "sleep 2", "fail model_error"])
        ),
        st.tuples(st.just("prompt"), users, st.just("sleep 1")),
        st.tuples(st.just("stop"), users),
        st.tuples(st.just("repeat"), st.integers(0, 50)),
        st.tuples(st.just("wait"), st.sampled_from([0, 0.1, 1, 2, 60])),
        st.tuples(st.sampled_from(["cut", "throttle"])),
    ),
    min_size=5,
    max_size=40,
)


async def play(world, script):
    """Return the prompts that were sent, in order."""
    prompts = []
    for step in script:
        match step:
            case ("prompt", user, cue):
                prompts.append(await world.tell(f"{cue} {user} #{len(prompts)}", sender=user))
            case ("stop", user):
                await world.tell("/stop", sender=user)
            case ("repeat", which) if prompts:
                await world.push(prompts[which % len(prompts)])
            case ("wait", seconds):
                await trio.sleep(seconds)
            case ("cut",):
                world.link.cut()
            case ("throttle",):
                world.link.faults.append(SendLater(1))
        running = [request.prompt.split()[-2] for request in world.agent.running]
        assert len(running) == len(set(running)), "a chat runs one turn at a time"
        for user in USERS:
            unfinished = [m for m in world.store.messages.unfinished() if m.chat.peer == user]
            if not any(step == ("stop", user) for step in script):
                assert len(unfinished) <= QUEUE + 2  # one running, and one still in the mailbox
    await trio.sleep(3600)
    return prompts


def check_chat(world, user, prompts):
    states, heard = world.states(), world.link.texts(user)
    ending = {prompt.text: states[prompt.ref.id] for prompt in prompts if prompt.chat.peer == user}
    ran = [text for text in world.agent.prompts if text in ending]
    assert ran == [text for text in ending if text in ran], "each runs at most once, and in order"

    def ended(state):
        return [text for text in ending if ending[text] == state]

    assert set(ending.values()) <= {"answered", "failed", "refused", "stopped"}
    assert [t.removeprefix("echo: ") for t in heard if t.startswith("echo: ")] == ended("answered")
    assert sum(t.startswith("The model failed") for t in heard) == len(ended("failed"))
    assert sum("queue is full" in t for t in heard) == len(ended("refused"))
    assert not set(ran) & set(ended("refused"))
    discarded = sum(int(count) for t in heard for count in re.findall(r"discarded: (\d+)", t))
    assert discarded + sum(t.startswith("Stopped the running") for t in heard) == len(ended("stopped"))


@settings(max_examples=150)
@given(steps)
def test_order_is_kept_limits_hold_and_every_prompt_ends_once(script):
    async def main():
        link = FakeLink(sends_per_second=RATE)
        async with open_world(
            link=link, allow=USERS, max_concurrent=SLOTS, max_queued_per_chat=QUEUE
        ) as world:
            prompts = await play(world, script)
            for user in USERS:
                check_chat(world, user, prompts)
            assert world.agent.most_running <= SLOTS
            assert all(b - a >= 1 for a, b in zip(link.attempts, link.attempts[RATE:], strict=False))
            assert world.app.pool.statistics() == (0, 0)
            assert world.app.router.conversations == world.store.unsent.count("im") == 0

    trio.run(main, clock=MockClock(autojump_threshold=0))
