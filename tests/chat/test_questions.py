"""The question broker, against a model of which answers must count."""

from contextlib import closing

import trio
import trio.testing
from hypothesis import given, settings
from hypothesis import strategies as st

from claw.core.inquiries import Response
from claw.core.outbound import Question, Settled
from tests.chat.rig import ANSWER_TIMEOUT, CuriousAgent
from tests.fakes.world import FakeLink, memory_store, open_world

CHAT, PERSON = st.sampled_from("ggh"), st.sampled_from(["alice", "alice", "alice", "bob", "stranger"])
STEP = st.one_of(
    st.tuples(st.just("press"), CHAT, PERSON, st.integers(0, 2), st.integers(0, 1)),
    st.tuples(st.just("type"), CHAT, PERSON),
    st.tuples(st.sampled_from(["prompt", "prompt", "stop"]), CHAT),
    st.tuples(st.just("wait"), st.sampled_from([4, ANSWER_TIMEOUT * 0.6, ANSWER_TIMEOUT + 1])),
    st.just(("redeliver",)),
)


class People:
    """What happens in two groups, across restarts. Alice is the owner, and sends every task that asks."""

    def __init__(self):
        self.world = None
        self.questions = {}  # each with its chat, and when it was shown
        self.settled = []
        self.closed = set()
        self.expected = {}  # by each question's text, the answer that the agent must get
        self._events = []

    def link(self):
        people = self

        class Watched(FakeLink):
            async def send(self, chat, item):
                await super().send(chat, item)
                if isinstance(item, Question) and not item.optional:
                    people.questions[item] = (chat.peer, trio.current_time())
                elif isinstance(item, Settled) and not item.optional:
                    people.settled.append(item.id)

        return Watched(buttons=True)

    async def prompt(self, chat):
        number = len(self._events)
        # Said plainly, it would be the answer to an open question.
        await self._tell(f"/steer ask a{number}&b{number}&!c{number};d{number}", chat, "alice")

    async def stop(self, chat):
        self.closed.update(self.open_in(chat))
        await self._tell("/stop", chat, "bob")

    async def wait(self, seconds):
        await trio.sleep(seconds)

    async def redeliver(self):
        for event in self._events:
            await self.world.push(event)

    async def type(self, chat, sender):
        words = f"words {len(self._events)}"
        for question in self.open_in(chat):
            if sender == "alice" and not question.buttons[0].consent:
                self._expect(question, Response(words))
        await self._tell(words, chat, sender)

    async def press(self, chat, sender, back, place):
        question = list(self.questions)[-1 - back % len(self.questions)]
        button = question.buttons[place]
        counts_in = self.questions[question][0] if button.consent else chat  # the owner approves anywhere
        if sender == "alice" and question in self.open_in(counts_in):
            self._expect(question, button.consent or Response(button.label, (place,)))
        await self._tell(button.command, chat, sender, pressed=True)

    def open_in(self, chat):
        since = trio.current_time() - ANSWER_TIMEOUT
        shown = (each for each, (peer, at) in self.questions.items() if peer == chat and at > since)
        return [question for question in shown if question not in self.closed]

    def _expect(self, question, answer):
        self.closed.add(question)
        self.expected[question.markdown.split("\n")[3 if question.buttons[0].consent else 2]] = answer

    async def _tell(self, text, chat, sender, **fields):
        self._events.append(await self.world.tell(text, group=chat, sender=sender, **fields))


@settings(max_examples=60)
@given(st.lists(st.lists(STEP, max_size=10), min_size=1, max_size=3))
def test_no_order_of_events_answers_twice_answers_the_wrong_question_or_leaks_a_slot(runs):
    """Each list of steps is one run of claw, on the same store."""
    store, agent, people = memory_store(), CuriousAgent(), People()
    options = {"approvals": "ask", "max_concurrent": 1, "question_timeout": ANSWER_TIMEOUT}

    async def play():
        for steps in [*runs, [("stop", "g"), ("stop", "h")]]:
            async with open_world(link=people.link(), agent=agent, store=store, **options) as people.world:
                for name, *arguments in [("prompt", "g"), *steps]:
                    await getattr(people, name)(*arguments)
                    await trio.sleep(0.2)
                assert await people.world.ask("the one slot is free") == ["echo: the one slot is free"]
                waiting = {chat for chat in "gh" if people.open_in(chat)}
                assert people.world.app.pool.statistics() == (len(waiting), 0)
            people.closed.update(people.questions)

    with closing(store.database):
        trio.run(play, clock=trio.testing.MockClock(autojump_threshold=0))
    answered = [(text, got) for text, got in agent.heard if got not in ("timed_out", "nobody", "deny")]
    assert sorted(answered, key=str) == sorted(people.expected.items(), key=str)
    assert sorted(people.settled) == sorted(question.id for question in people.questions)
