from types import SimpleNamespace

import pytest
import trio
import trio.testing
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from claw.chat.chat import MAX_VERBATIM
from claw.chat.turn.approvals import MAX_OPEN_IN_TURN
from claw.core.keys import ChatKey
from claw.core.link import SendLater
from claw.core.outbound import MAX_QUESTION_BYTES, Ended, Question, Settled, Text
from claw.core.turns import Permission, TurnStarted
from claw.texts import Say
from tests.chat.rig import ANSWER_TIMEOUT, read_only, sent
from tests.fakes.world import EPOCH, FakeAgent, FakeLink, memory_store, open_world


class AskingAgent(FakeAgent):
    """Asks about commands joined by `;` in turn, and by `&` at once. It is slow to notice a stop."""

    def __init__(self):
        super().__init__()
        self.ran = []

    async def run_turn(self, request, emit):
        async def attempt(command):
            with trio.CancelScope(shield=True):
                consent = await request.approve(Permission("command", command, "/project", "because"))
            if consent != "deny":
                self.ran.append((command, consent))

        emit(TurnStarted("thread", "model"))
        for batch in request.prompt.split(";"):
            async with trio.open_nursery() as nursery:
                for command in batch.split("&"):
                    nursery.start_soon(attempt, command)
        return "done"


class TimedLink(FakeLink):
    def __init__(self, **abilities):
        super().__init__(**abilities)
        self.asked_at = {}

    async def send(self, chat, item):
        if isinstance(item, Question) and not item.optional:
            self.asked_at[item.id] = trio.current_time()
        await super().send(chat, item)


def asking(*, buttons=True, **options):
    link = TimedLink(buttons=buttons, preview_every=1 if buttons else None)
    return open_world(
        link=link, agent=AskingAgent(), approvals="ask", question_timeout=ANSWER_TIMEOUT, **options
    )


@pytest.fixture(autouse=True)
def wall_clock_of_the_fake_im(monkeypatch):
    monkeypatch.setattr("claw.chat.questions.time", SimpleNamespace(time=lambda: EPOCH))


async def test_nothing_is_asked_by_default(autojump_clock):
    async with open_world() as world:
        await world.ask("hi")
    assert world.agent.requests[0].approve is None


@pytest.mark.parametrize(("button", "ran"), [(0, [("ls", "once")]), (1, [("ls", "thread")]), (2, [])])
async def test_a_button_works_once_for_the_owner_alone_and_passes_the_queue(button, ran, autojump_clock):
    async with asking(silence_timeout=10) as world:
        await world.ask("ls", group="g")
        await world.ask("/new", group="g", wait=100)
        (question,) = sent(world, Question)
        assert "```\nls\n```" in question.markdown
        press = {"text": question.buttons[button].command, "group": "g", "pressed": True}
        assert await world.ask(**press, sender="bob") == [Say.ANSWER_NOT_OWNER.english]
        assert await world.ask(**press) == ["done", Say.NEW_THREAD.english]
        assert await world.ask(**press) == [Say.ANSWER_NOT_OPEN.english]
    assert world.agent.ran == ran
    assert [(item.id, item.markdown) for item in sent(world, Settled)] == [(question.id, question.markdown)]
    assert [item.ref.id for item in sent(world, Ended)] == ["m1", "m2"]


@pytest.mark.parametrize("fields", [{"sender": "bob"}, {"relayed_by": "system"}])
async def test_the_owner_is_asked_in_private_about_a_task_from_elsewhere(fields, autojump_clock):
    async with asking(buttons=False) as world:
        await world.ask("ls", group="g", **fields)
        assert world.link.texts("g") == [Say.WAITS_FOR_OWNER.english]
        assert "```\nls\n```" in world.link.texts("alice")[0]
        await world.ask("／ALLOW　Thread")
        assert world.agent.ran == [("ls", "thread")]


@pytest.mark.parametrize("clock", ["age", "sent_at"])
async def test_a_bare_allow_typed_before_the_question_approves_nothing(clock, autojump_clock):
    async with asking() as world:
        await world.ask("ls")
        early = world.event(text="/allow", age=5 if clock == "age" else 0)
        if clock == "sent_at":
            early = replace(early, ref=replace(early.ref, sent_at=EPOCH - 60))
        await world.push(early)
        await trio.sleep(1)
        assert world.link.texts() == [Say.ANSWER_UNCLEAR.english] and not world.agent.ran


async def test_a_doubled_or_ambiguous_bare_allow_approves_nothing_more(autojump_clock):
    async with asking() as world:
        await world.ask("a;b;c&d")
        await world.ask("/allow", wait=0.5)
        assert await world.ask("/allow", wait=5) == [Say.ANSWER_UNCLEAR.english]
        await world.ask("/deny", wait=5)
        assert await world.ask("/allow") == [Say.ANSWER_UNCLEAR.english]
        assert world.agent.ran == [("a", "once")]


async def test_an_answer_counts_before_the_question_is_confirmed(autojump_clock):
    async with asking(buttons=False) as world:
        await trio.sleep(1)
        world.link.faults = [SendLater(after=30)]
        await world.ask("ls", wait=0.1)
        ((_, question),) = world.store.questions.all()
        assert await world.ask(f"/allow `{question.upper()}`") == []
        assert world.agent.ran == [("ls", "once")]


async def test_silence_denies_and_no_progress_message_buries_the_question(autojump_clock):
    async with asking(buttons=False) as world:
        assert len(await world.ask("ls", wait=ANSWER_TIMEOUT - 1)) == 1
        await trio.sleep(2)
        assert world.link.texts()[1].endswith(Say.OUTCOME_TIMED_OUT.english) and not world.agent.ran


async def test_a_restart_takes_the_buttons_away(autojump_clock):
    store = memory_store()
    store.questions.add(ChatKey("im", "private", "alice"), "abc")
    async with asking(store=store) as world:
        assert await world.ask("/allow abc") == [Say.ANSWER_NOT_OPEN.english]
    assert [item.id for item in sent(world, Settled)] == ["abc"] and not store.questions.all()


async def test_a_long_request_is_shown_whole_or_denied(autojump_clock):
    async with asking() as world:
        assert await world.ask("x" * (MAX_VERBATIM + 1)) == [Say.CANNOT_SHOW.english, "done"]
        (text,) = await world.ask("x" * 3000)
        (question,) = sent(world, Question)
        assert "x" * 3000 in text and question.id in text
        assert len(question.markdown.encode()) <= MAX_QUESTION_BYTES
        await world.ask("/stop")


async def test_a_request_is_denied_without_an_owner_or_past_the_bound(autojump_clock):
    async with asking(allow=["*"]) as world:
        assert await world.ask("ls") == [Say.NO_OWNER.english, "done"]
    async with asking() as world:
        assert await world.ask("&".join("x" * (MAX_OPEN_IN_TURN + 1))) == [Say.TOO_MANY_QUESTIONS.english]
        await world.ask("/stop")


CLICK = st.tuples(
    st.sampled_from(["alice", "alice", "bob", "eve"]), st.integers(0, 2), st.integers(0, 2), st.booleans()
)


STEP = CLICK | st.sampled_from(["prompt", "prompt", "stop", "repeat", 100, 201, ANSWER_TIMEOUT])


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(STEP, max_size=16))
def test_no_order_of_events_runs_a_command_twice_or_without_consent(steps):
    async def play():
        consented, dead, events = [], set(), []
        async with asking() as world:
            asked_at = world.link.asked_at
            for number, step in enumerate(["prompt", *steps]):
                questions = sent(world, Question)
                if step == "prompt":
                    events.append(await world.tell(f"a{number}&b{number};c{number}", group="g"))
                elif step == "stop":
                    dead |= set(asked_at)
                    await world.tell("/stop", group="g", sender="bob")
                    continue  # the next click races the agent's unwinding
                elif step == "repeat":
                    for event in events:
                        await world.push(event)
                elif isinstance(step, tuple):
                    sender, back, button, pressed = step
                    question = questions[-1 - back % len(questions)]
                    choice = question.buttons[button]
                    events.append(await world.tell(choice.command, sender=sender, group="g", pressed=pressed))
                    if sender == "alice" and question.id not in dead:
                        dead.add(question.id)
                        if (
                            choice.consent != "deny"
                            and trio.current_time() < asked_at[question.id] + ANSWER_TIMEOUT
                        ):
                            consented.append((question.markdown.split("\n")[3], choice.consent))
                else:
                    await trio.sleep(step)
                await trio.sleep(0.01)
            await world.ask("/stop", group="g")
        assert world.agent.ran == consented
        assert sorted(item.id for item in sent(world, Settled)) == sorted(q.id for q in sent(world, Question))

    trio.run(play, clock=trio.testing.MockClock(autojump_threshold=0))


class WorkingAgent(AskingAgent):
    """Asks about a prompt that starts with "ask". Any other it works on, as `FakeAgent` does."""

    async def run_turn(self, request, emit):
        kind = AskingAgent if request.prompt.startswith("ask") else FakeAgent
        return await kind.run_turn(self, request, emit)


def three_chats(slots):
    link = FakeLink(buttons=True)
    return open_world(link=link, agent=WorkingAgent(), approvals="ask", max_concurrent=slots)


async def test_unanswered_approvals_hold_no_slot(autojump_clock):
    async with three_chats(slots=2) as world:
        await world.ask("ask one", group="one")
        await world.ask("ask two", group="two")
        assert await world.ask("third", sender="bob") == ["echo: third"]
        assert len(sent(world, Question)) == 2 and not sent(world, Settled)


async def test_an_answered_turn_gets_the_next_free_slot(autojump_clock):
    async with three_chats(slots=1) as world:
        await world.ask("ask", group="one")
        await world.ask("sleep 10", sender="bob")
        await world.ask("sleep 10 waited longer", group="two")
        await world.ask(sent(world, Question)[0].buttons[0].command, group="one", pressed=True)
        assert not world.agent.ran
        await trio.sleep(10)
        assert world.agent.ran == [("ask", "once")]
        assert [request.prompt for request in world.agent.running] == ["sleep 10 waited longer"]


@pytest.mark.parametrize("answered", [False, True])
async def test_stopping_a_turn_without_a_slot_runs_nothing_and_leaks_no_slot(answered, autojump_clock):
    async with three_chats(slots=1) as world:
        await world.ask("ask", group="one")
        await world.ask("sleep 10", sender="bob")
        if answered:
            await world.ask(sent(world, Question)[0].buttons[0].command, group="one", pressed=True)
        await world.ask("/stop", group="one")
        assert not world.store.messages.unfinished(ChatKey("im", "group", "one"))
        assert (await world.ask("next", group="two", wait=20))[-1] == "echo: next"
        assert not world.agent.ran and world.app.pool.statistics() == (0, 0)


async def test_a_question_waits_for_a_failing_store_and_then_counts(autojump_clock):
    async with asking() as world:
        await world.ask("a;b")
        await world.tell(sent(world, Question)[0].buttons[0].command, pressed=True)
        await trio.lowlevel.checkpoint()
        read_only(world.store)
        await trio.sleep(60)
        read_only(world.store, False)
        await trio.sleep(10)
        await world.ask(sent(world, Question)[1].buttons[0].command, pressed=True)
        assert world.agent.ran == [("a", "once"), ("b", "once")]


@pytest.mark.parametrize("buttons", [True, False])
async def test_what_to_type_is_explained_only_where_there_are_no_buttons(buttons, autojump_clock):
    async with asking(buttons=buttons) as world:
        await world.ask("ls")
        (shown,) = sent(world, Question) if buttons else sent(world, Text)
        assert ("/allow" in shown.markdown) != buttons
