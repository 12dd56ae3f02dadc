"""Rationed replies, through the real actors, against a service that counts for itself."""

import math
import re
import tempfile
import time
from contextlib import asynccontextmanager, closing
from pathlib import Path

import pytest
import trio
import trio.testing
from hypothesis import given, settings
from hypothesis import strategies as st

from claw.core.inbound import Unsupported
from claw.core.inquiries import Inquiry
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import Ration, SendHeld, SendLater
from claw.core.outbound import File, Text, Typing
from claw.core.triggers import Triggered, triggered_id
from claw.core.turns import Permission, Remark
from claw.delivery.ration_rules import RESERVE
from claw.store.rations import MAX_HELD
from claw.store.script_requests import Send
from claw.texts import Say
from claw.triggers import scripts
from tests.fakes.roundtable import StagedFiles
from tests.fakes.world import EPOCH, FakeAgent, FakeLink, memory_store, open_world
from tests.phrases import says

ALICE = ChatKey("im", "private", "alice")
WINDOW = 1000
PART = 2000
TEN = Ration(messages=10, window=WINDOW)


class Service(FakeLink):
    """It takes `limit` messages after each of the user's, for `window` seconds."""

    def __init__(self, ration=TEN, limit=10, window=WINDOW):
        super().__init__(part_size=PART, ration=ration, private_files=True)
        self.limit, self.window = limit, window
        self.left, self.closes_at = 0, 0
        self.refusals = []  # for each message of the user's, how many sends were refused after it
        self.contents = []  # of the files
        self.loses_confirmations = 0

    def user_writes(self):
        self.left, self.closes_at = self.limit, time.time() + self.window
        self.refusals.append(0)

    async def send(self, chat, item):
        if isinstance(item, Typing):
            return
        await trio.lowlevel.checkpoint()
        if self.faults:
            raise self.faults.pop(0)
        if not self.left or time.time() >= self.closes_at:
            self.refusals[-1] += 1
            raise SendHeld(-2)
        self.left -= 1
        self.sent.append((chat, item))
        if isinstance(item, File):
            self.contents.append(Path(item.path).read_text("utf-8-sig"))
        await trio.sleep(0.1)
        if self.loses_confirmations:
            self.loses_confirmations -= 1
            raise SendLater

    def everything(self):
        return "\n".join([*self.texts(), *self.contents])


class Agent(FakeAgent):
    """`work NAME REMARKS SECONDS LENGTH [ask|approve]...`"""

    async def _act(self, prompt, emit):
        if not prompt.startswith("work"):
            return await super()._act(prompt, emit)
        _, name, remarks, seconds, length, *asks = prompt.split()
        for number in range(int(remarks)):
            emit(Remark(f"remark-{name}-{number}."))
            await trio.sleep(1)
        await trio.sleep(int(seconds))
        request, reply = self.running[0], ""
        for kind in asks:
            if kind == "ask":
                reply = await request.ask(Inquiry("Which colour?"))
            else:
                reply = await request.approve(Permission("command", "make clean"))
        return f"{'x' * int(length)} result-{name}. {reply}"


class Phone:
    """A user, a service and a store, which all outlive each `running`."""

    def __init__(self, folder, store, link):
        self.link, self.store, self.agent, self._files = link, store, Agent(), StagedFiles(Path(folder))

    @asynccontextmanager
    async def running(self, **keys):
        parts = {"link": self.link, "agent": self.agent, "store": self.store, "files": self._files}
        async with open_world(**parts, **keys) as self.world:
            await trio.sleep(1)
            yield

    async def say(self, text, wait=5):
        """Returns the texts that arrive meanwhile."""
        self.link.user_writes()
        return await self.world.ask(text, wait=wait, at=time.time() - EPOCH)

    def post(self, text):
        self.world.app.services.chat(ALICE).post_answer(Text(text))

    async def post_files(self, count):
        for number in range(count):
            self.world.app.services.chat(ALICE).post(await self.stage(b"%d" % number))

    async def stage(self, content):
        return await self._files.stage_bytes("a.txt", content)

    @property
    def held(self):
        return self.store.rations.held_by("im")


@pytest.fixture
def phone(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "time", mock_time)
    with closing((store := memory_store()).database):
        yield Phone(tmp_path, store, Service())


def mock_time():
    return EPOCH + (trio.current_time() if trio.lowlevel.in_trio_run() else 0)


async def test_remarks_leave_the_sends_that_a_question_and_a_long_result_need(phone, autojump_clock):
    async with phone.running(approvals="ask", question_timeout=20):
        texts = await phone.say("work a 15 0 9000 approve", wait=50)
    assert [text for text in texts if text.startswith("remark")] == [
        f"remark-a-{number}." for number in range(10 - RESERVE)
    ]
    question, _outcome, excerpt, late = texts[10 - RESERVE :]
    assert "make clean" in question and "result-a." in excerpt and len(phone.link.contents) == 1
    # The remarks that were passed over follow as one message, which says that they are older.
    assert says(late, Say.HELD_SINCE, "en", time=time.strftime("%m-%d %H:%M", time.localtime(EPOCH)))
    assert re.findall(r"remark-a-(\d+)", late) == [str(number) for number in range(10 - RESERVE, 15)]
    assert phone.link.refusals == [0]


@pytest.mark.parametrize(("length", "texts", "files"), [(3900, 2, 0), (4100, 1, 1)])
async def test_an_answer_never_takes_more_than_two_sends(phone, length, texts, files, autojump_clock):
    async with phone.running():
        assert len(await phone.say(f"work a 0 0 {length}")) == texts
    assert len(phone.link.contents) == files


@pytest.mark.parametrize(("language", "word"), [("en", "ok"), ("zh", "好的"), ("zh", "[微笑]"), ("en", "👍")])
async def test_a_task_that_outlives_its_window_warns_and_any_word_collects_it(
    phone, language, word, autojump_clock
):
    async with phone.running(lang=language):
        texts = await phone.say(f"work a 0 {WINDOW + 100} 0", wait=WINDOW + 200)
        assert [says(text, Say.WINDOW_CLOSING, language) for text in texts].count(True) == 1
        assert phone.held == 1
    async with phone.running(lang=language):
        await trio.sleep(WINDOW)
        assert phone.held == 1 and "result-a" not in phone.link.everything()
        result, note = await phone.say(word)
        assert "result-a" in result and says(note, Say.ONLY_COLLECTED, language)
        assert await phone.say(word) == [f"echo: {word}"]
    assert len(phone.agent.prompts) == 2 and not phone.held and not any(phone.link.refusals)


async def test_a_word_after_the_warning_keeps_the_window_open(phone, autojump_clock):
    async with phone.running():
        await phone.say(f"work a 0 {WINDOW + 100} 0", wait=WINDOW - 20)
        note, result = await phone.say("here", wait=200)
    assert says(note, Say.ONLY_COLLECTED, "en") and "result-a" in result and len(phone.agent.prompts) == 1


async def test_once_the_result_has_come_a_warning_no_longer_swallows_a_word(phone, autojump_clock):
    async with phone.running():
        *_, warning, result = await phone.say(f"work a 0 {WINDOW - 50} 0", wait=WINDOW - 40)
        assert says(warning, Say.WINDOW_CLOSING, "en") and "result-a" in result
        assert await phone.say("yes") == ["echo: yes"]


@pytest.mark.parametrize(
    ("text", "then"),
    [("run the tests", "echo: run the tests"), ("跑一下测试", "echo: 跑一下测试"), ("/queue", "")],
)
async def test_a_task_or_a_command_collects_too_and_is_carried_out(phone, text, then, autojump_clock):
    async with phone.running():
        phone.post("before the user ever wrote")
        await trio.sleep(60)
        assert phone.held == 1 and not phone.link.sent
        first, second = await phone.say(text)
    assert first == "before the user ever wrote" and then in second
    assert not says(second, Say.ONLY_COLLECTED, "en")


async def test_a_sticker_collects_and_a_redelivered_message_does_not(phone, autojump_clock):
    async with phone.running():
        phone.link.user_writes()
        old = await phone.world.tell("hello there")
        await trio.sleep(2 * WINDOW)
        phone.post("late")
        await phone.world.push(old)
        await trio.sleep(60)
        assert phone.held == 1
        phone.link.user_writes()
        await phone.world.push(phone.world.event(Unsupported))
        await trio.sleep(5)
    _, late, note = phone.link.texts()
    assert late == "late" and says(note, Say.ONLY_COLLECTED, "en") and not any(phone.link.refusals)


@pytest.mark.parametrize(
    ("asks", "early", "answer"), [("ask", "yes do it", "red"), ("approve", "/allow", "/allow")]
)
async def test_nobody_answers_a_question_that_was_held(phone, asks, early, answer, autojump_clock):
    async with phone.running(approvals="ask"):
        await phone.say(f"work a 0 {WINDOW + 10} 0 {asks}", wait=WINDOW + 20)
        shown = "\n".join(await phone.say(early))
        assert ("Which colour?" in shown or "make clean" in shown) and "result-a" not in shown
        [result] = (text for text in await phone.say(answer) if "result-a" in text)
    assert ("red" if asks == "ask" else "once") in result


@pytest.mark.parametrize("ahead", [8, 40])
async def test_nobody_answers_a_question_that_waits_behind_a_backlog(phone, ahead, autojump_clock):
    async with phone.running():
        await phone.say(f"work a 0 {WINDOW + 10} 0 ask", wait=WINDOW)
        for number in range(ahead):
            phone.post(f"news-{number} {'y' * 1500}")
        await trio.sleep(20)
        await phone.say("hi", wait=0.25)
        await phone.say("and run the tests")  # while the backlog is arriving
        for _ in range(ahead // 10):
            if "Which colour?" not in phone.link.everything():
                await phone.say("hi")
        assert "Which colour?" in phone.link.everything() and "result-a" not in phone.link.everything()


async def test_a_last_send_that_only_closes_a_question_asks_for_a_word(phone, autojump_clock):
    async with phone.running(approvals="ask", question_timeout=20):
        texts = await phone.say("work a 4 0 0 approve approve approve", wait=100)
        assert len(texts) == 10 and says(texts[-1], Say.WRITE_FOR_MORE, "en")
        assert "result-a" in (await phone.say("hi"))[0]


async def test_a_dozen_files_leave_room_for_the_result_and_all_arrive_in_order(phone, autojump_clock):
    async with phone.running():
        await phone.say("work a 0 20 0", wait=1)
        await phone.post_files(12)
        await trio.sleep(30)
        result, request = phone.link.texts()
        assert "result-a" in result and says(request, Say.WRITE_FOR_MORE, "en") and phone.held == 4
        await phone.say("hi")
    assert phone.link.contents == [str(number) for number in range(12)] and len(phone.agent.prompts) == 1


@pytest.mark.parametrize("has_file", [False, True])
async def test_a_scripts_text_overtakes_held_files_and_only_its_file_is_held(phone, has_file, autojump_clock):
    async with phone.running():
        await phone.say("work a 0 50 0", wait=1)
        await phone.post_files(12)
        await trio.sleep(5)
        send = Send("news", (await phone.stage(b"figures"),) if has_file else ())
        scripts.submit(phone.store, "id", ALICE, send, "", keeps_answer=False)
        watch = scripts.SendWatch(phone.store, "id", ALICE, send)
        assert watch.is_held() is None
        await trio.sleep(5)
        watch.is_held()
        assert watch.is_held() is has_file and phone.link.texts() == ["news"]


async def test_scheduled_results_are_held_and_each_says_since_when(phone, autojump_clock):
    async with phone.running(time_zone="UTC"):
        await phone.say("/schedule 30 * * * * check the build")  # `EPOCH` is on the hour
        await trio.sleep(7 * 3600)
        assert len(phone.agent.prompts) == phone.held == 7 and len(phone.link.sent) == 1
        collected = "\n".join(await phone.say("hi"))
    times = [time.strftime("%m-%d %H:%M", time.localtime(EPOCH + 1800 + 3600 * hour)) for hour in range(7)]
    assert re.findall(r"Held since (.*)\)", collected) == times
    assert not any(phone.link.refusals)


@pytest.mark.parametrize(("limit", "refusals"), [(10, [0, 0]), (0, [0, 1])])
async def test_a_notice_about_a_failing_store_counts_and_so_does_its_refusal(
    phone, limit, refusals, autojump_clock
):
    async with phone.running():
        await phone.say("hello there")
        phone.post("its row outlasts the failure")
        phone.store.database.read("PRAGMA query_only = ON")
        phone.link.limit = limit
        async with trio.open_nursery() as nursery:
            nursery.start_soon(phone.say, "work a 0 0 0")
            await trio.sleep(60)
            phone.store.database.read("PRAGMA query_only = OFF")
        for number in range(12):
            phone.post(f"news-{number} {'y' * 1500}")
        await trio.sleep(60)
        assert phone.link.refusals == refusals and phone.held
        phone.link.limit = 10
        assert len(await phone.say("hi")) >= 5


@pytest.mark.parametrize("jump", [-2 * WINDOW, 2 * WINDOW])
async def test_a_clock_that_jumps_loses_nothing(phone, jump, monkeypatch, autojump_clock):
    async with phone.running():
        await phone.say("work a 3 20 0")
        monkeypatch.setattr(time, "time", lambda: mock_time() + jump)
        await trio.sleep(30)
        await phone.say("what is the news")
        assert phone.link.everything().count("result-a") == 1 and not phone.held


async def test_one_word_answers_a_question_that_took_the_last_send(phone, autojump_clock):
    async with phone.running():
        await phone.say("work a 0 20 0 ask", wait=1)
        for number in range(9):
            phone.post(f"news {number}")
            await trio.sleep(1)
        await trio.sleep(20)
        assert not phone.link.left and "Which colour?" in phone.link.texts()[-1]
        assert not says(phone.link.texts()[-1], Say.WRITE_FOR_MORE, "en")
        assert "red" in (await phone.say("red"))[-1]


async def test_a_backlog_is_joined_in_order_and_the_last_send_asks_for_a_word(phone, autojump_clock):
    async with phone.running():
        for number in range(60):
            phone.post(f"news-{number} {'y' * 400}")
        await trio.sleep(1)
        first = await phone.say("hi")
        assert len(first) == 10 and says(first[-1], Say.WRITE_FOR_MORE, "en") and phone.held
        await phone.say("hi")
    assert re.findall(r"news-(\d+)", phone.link.everything()) == [str(number) for number in range(60)]
    assert max(map(len, phone.link.texts())) <= PART and not phone.agent.prompts


@pytest.mark.parametrize("ration", [TEN, Ration()], ids=["stricter than declared", "nothing declared"])
async def test_a_refusal_is_never_retried_even_after_a_restart(phone, ration, autojump_clock):
    phone.link = Service(ration, limit=1)
    async with phone.running():
        await phone.say("work a 1 0 0", wait=100)
        phone.link.cut()
        await trio.sleep(100)
    async with phone.running():
        await trio.sleep(100)
        assert phone.link.refusals == [1] and phone.held == 1
        assert "result-a" in (await phone.say("hi"))[0]


async def test_an_outage_spends_nothing(phone, autojump_clock):
    async with phone.running():
        phone.link.faults = [SendLater(is_unsent=True)] * 12
        assert await phone.say("hello there", wait=WINDOW * 0.8) == ["echo: hello there"]


async def test_a_stranger_leaves_no_row_and_a_refused_hint_is_not_retried(phone, autojump_clock):
    phone.link = Service(limit=0)
    async with phone.running():
        phone.link.user_writes()
        await phone.world.ask("hello", sender="mallory", wait=60)
    assert phone.link.refusals == [1] and not phone.store.database.read("SELECT * FROM rations")


async def test_a_full_chat_takes_no_more_runs_or_sends_and_says_so_once(phone, monkeypatch, autojump_clock):
    monkeypatch.setattr("claw.delivery.outbox.MAX_UNSENT", MAX_HELD)  # held items must not shut the user out
    async with phone.running():
        for number in range(MAX_HELD):
            phone.post(f"news-{number}")
        await trio.sleep(1)
        for number in range(3):
            ref = MessageRef(triggered_id("schedule", str(number)), "alice", time.time())
            await phone.world.app.router.route(Triggered(chat=ALICE, ref=ref, text="hi", trigger="schedule"))
        with pytest.raises(scripts.TooManyWaiting, match="any word"):
            scripts.submit(phone.store, "id", ALICE, Send("more"), "", keeps_answer=False)
        await trio.sleep(1)
        texts = await phone.say("hi")
    assert [says(text, Say.TOO_MANY_HELD, "en", limit=MAX_HELD) for text in texts].count(True) == 1
    assert not phone.agent.prompts and f"news-{MAX_HELD - 1}" in phone.link.everything()


async def test_a_new_schedule_says_that_its_results_may_be_held(phone, autojump_clock):
    phone.link = Service(Ration(messages=10, window=86400))
    async with phone.running():
        [reply] = await phone.say("/schedule 0 9 * * * check the build")
    assert says(reply, Say.RESULTS_MAY_BE_HELD, "en", hours=24)


TASK = st.tuples(
    st.sampled_from([0, 3, 12]), st.sampled_from([0, 30, 1200]), st.sampled_from([0, 3000, 9000])
)
STEP = st.one_of(
    st.tuples(st.just("task"), TASK),
    st.tuples(st.just("post"), st.lists(st.sampled_from([0, 1980, 9000]), min_size=1, max_size=12)),
    st.tuples(st.just("word"), st.sampled_from([0, 0.35, 20])),  # how long it takes to reach claw
    st.tuples(st.just("wait"), st.sampled_from([0, 0.05, 0.25, 10, WINDOW - 50, WINDOW])),
    st.tuples(st.sampled_from(["cut", "lose a confirmation", "fail a send", "restart", "crash"]), st.none()),
)


class Scenario:
    """Plays steps, and remembers what the user is owed."""

    def __init__(self, phone, steps):
        self.phone, self.steps = phone, list(steps)
        self.posted, self.tasks = [], {}

    async def play(self):
        while self.steps:
            with trio.CancelScope() as crash:
                async with self.phone.running():
                    while self.steps and (step := self.steps.pop(0))[0] != "restart":
                        await self._take(*step, crash)

    async def _take(self, action, value, crash):
        phone, link = self.phone, self.phone.link
        match action:
            case "task":
                link.user_writes()
                name = f"t{len(self.tasks)}"
                event = await phone.world.tell(
                    "work {} {} {} {}".format(name, *value), at=time.time() - EPOCH
                )
                self.tasks[name] = event.ref.id
            case "post":
                for length in value:
                    self.posted.append(name := f"post-{len(self.posted)}.")
                    phone.post(f"{name} {'y' * length}")
            case "word":
                link.user_writes()
                await trio.sleep(value)
                await phone.world.tell("hi", age=value + 0.001, at=time.time() - EPOCH - value)
            case "wait":
                await trio.sleep(value)
            case "cut":
                link.cut()
            case "lose a confirmation":
                link.loses_confirmations += 1
            case "fail a send":
                link.faults.append(SendLater(is_unsent=True))
            case "crash":
                crash.cancel()
                await trio.lowlevel.checkpoint()

    async def collect(self):
        async with self.phone.running():
            for _ in range(200):
                await self.phone.say("hi", wait=100)
                if not self.phone.store.unsent.count("im"):
                    return


async def without_thread(work, text):
    """A thread would make the order of events differ from run to run."""
    await trio.lowlevel.checkpoint()
    return work(text)


@settings(max_examples=100)
@given(
    st.lists(STEP, min_size=3, max_size=20), st.sampled_from([(10, 10), (3, 3), (10, 4), (None, math.inf)])
)
def test_in_any_order_the_ration_is_never_overspent_and_no_answer_is_lost(steps, limits):
    declared, real = limits

    async def run(phone):
        await (scenario := Scenario(phone, steps)).play()
        await scenario.collect()
        return scenario

    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as folder:
        patch.setattr(time, "time", mock_time)
        for module in ("durable", "long_texts"):
            patch.setattr(f"claw.delivery.{module}.offload", without_thread)
        with closing((store := memory_store()).database):
            phone = Phone(folder, store, Service(Ration(messages=declared, window=WINDOW), limit=real))
            scenario = trio.run(run, phone, clock=trio.testing.MockClock(autojump_threshold=0))
            states, unsent = phone.world.states(), store.unsent.count("im")

    if declared is None or declared <= real:
        assert not any(phone.link.refusals)
    assert not unsent
    answered = [
        f"result-{name}." for name, message in scenario.tasks.items() if states[message] == "answered"
    ]
    assert all(result in phone.link.everything() for result in answered)
    in_texts = re.findall(r"post-\d+\.", "\n".join(phone.link.texts()))
    assert list(dict.fromkeys(in_texts)) == scenario.posted  # a lost confirmation repeats one
