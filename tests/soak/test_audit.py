"""Each check of the soak can fail, and excuses only what it should."""

import hashlib
import os
import subprocess
import sys
from collections import Counter
from itertools import count
from types import SimpleNamespace

import psutil
import pytest

from claw.texts import Say
from tests.links.rigs import OWNER, STRANGER
from tests.soak import labels, leaks
from tests.soak.audit import Audit
from tests.soak.faults import cycle, plan
from tests.soak.ledger import Chat, Command, Delivery, Fault, Ledger, Message, Run
from tests.soak.model import report_for
from tests.soak.tap import Event

CLAW, NEXT_CLAW, AGENT, OTHER_AGENT = 100, 101, 200, 201  # process ids
linux_only = pytest.mark.skipif(not psutil.LINUX, reason="reads /proc")


class Story:
    """Writes a ledger of one chat, step by step. The steps are a millisecond apart, unless it waits."""

    def __init__(self, link="telegram"):
        self.chat = Chat(link, OWNER)
        self.ledger = Ledger([self.chat])
        self.claw, self._now, self._numbers = CLAW, 0, count(1)

    @property
    def broken(self):
        return Audit(self.ledger).broken

    def wait(self, seconds=0.001):
        self._now += seconds
        return self._now

    def tap(self, subject, *steps):
        for what in steps:
            self.ledger.events[subject].append(Event(what, subject, self.wait(), self.claw, AGENT))

    def say(self, task="answer", by=OWNER, **how):
        number = next(self._numbers)
        message = Message(f"job-im-alice-{number}", task, "codex", by, self.wait(), id=f"m{number}", **how)
        self.chat.messages.append(message)
        self.tap(message.id, "heard")
        return message

    def start(self, message=None, **how):
        """The model gets the prompt, and has its answer ready."""
        message = message or self.say()
        self.tap(message.tag, "asked")
        self.ledger.runs[message.tag].append(Run(self.wait(), said=[f"finished {message.tag}"], **how))
        return message

    def answer(self, message=None, saved=("received", "saved")):
        message = message or self.start()
        self.tap(message.tag, *saved)
        return self.end({message: "answered"}, f"finished {message.tag}")

    def end(self, endings, text=""):
        return self.deliver(f"{labels.label({each.id: how for each, how in endings.items()})}\n\n{text}")

    def deliver(self, text, file=None):
        self.chat.deliveries.append(delivery := Delivery(text, self.wait(), file))
        return delivery

    def stop(self, *cut_short):
        self.end(dict.fromkeys(cut_short, "stopped") | {self.say("stop"): "answered"})

    def kill_claw(self):
        self.fault("kill claw", victims=(self.claw,))
        self.claw = NEXT_CLAW

    def fault(self, kind, target="", seconds=0, victims=()):
        self.ledger.faults.append(Fault(kind, target, began := self.wait(), began + seconds, victims))

    def command_runs(self, message):
        """It is last seen now, and is gone a moment later."""
        self.ledger.commands[message.tag] = Command(self.wait(), self.wait())


@pytest.fixture
def story():
    return Story()


def remark(phrase):
    return phrase.english.replace("{", "").replace("}", "")


# Running once, and ending once.


def test_answers_in_order_are_no_finding(story):
    story.answer()
    story.deliver(remark(Say.QUEUED))
    story.answer()
    assert not story.broken


def test_a_prompt_without_a_reply_never_ended(story):
    story.say()
    assert story.broken == {"never ended"}


def test_a_second_run_is_found_at_the_model(story):
    story.ledger.runs[(message := story.start()).tag].append(
        Run(story.wait(), said=[f"finished {message.tag}"])
    )
    story.answer(message)
    assert story.broken == {"ran twice"}


def test_a_second_run_is_found_even_if_the_model_saw_one(story):
    story.tap((message := story.start()).tag, "asked")
    story.answer(message)
    assert story.broken == {"ran twice"}


def test_an_answer_and_a_notice_end_a_message_twice(story):
    story.answer(message := story.start())
    story.end({message: "failed"})
    assert story.broken == {"ended twice"}


@pytest.mark.parametrize("swapped", [Story.start, Story.answer])
def test_prompts_run_and_are_answered_in_order(story, swapped):
    messages = [story.say(), story.say()]
    for step in Story.start, Story.answer:
        for message in reversed(messages) if step is swapped else messages:
            step(story, message)
    assert story.broken == {"out of order"}


@pytest.mark.parametrize("ending", ["stopped", "unknown", "failed", "refused", "expired"])
def test_a_notice_needs_a_cause(story, ending):
    story.fault("kill agent", "codex")
    story.stop()
    story.end({story.say(): ending})
    assert story.broken == {"ended for no reason"}


@pytest.mark.parametrize(("victim", "broken"), [(AGENT, set()), (OTHER_AGENT, {"ended for no reason"})])
def test_only_the_death_of_its_own_agent_fails_a_turn(story, victim, broken):
    message = story.start()
    story.fault("kill agent", "codex", victims=(victim,))
    story.end({message: "failed"})
    assert story.broken == broken


@pytest.mark.parametrize(("agent", "broken"), [("codex", set()), ("opencode", {"ended for no reason"})])
def test_a_turn_may_fail_because_claw_had_to_kill_its_agent(story, agent, broken):
    message = story.start()
    story.tap(agent, "forced")
    story.end({message: "failed"})
    assert story.broken == broken


def test_a_stop_must_spare_what_came_after_it(story):
    stop, later = story.say("stop"), story.say()
    story.end({later: "stopped", stop: "answered"})
    assert story.broken == {"ended for no reason"}


def test_a_task_that_ran_may_not_be_called_unstarted(story):
    message = story.start()
    story.kill_claw()
    story.end({message: "unknown"}, Say.WAS_WAITING.english)
    assert story.broken == {"run denied"}


@pytest.mark.parametrize("phrase", [Say.REPLY_BROKEN, Say.WHOLE_FOLLOWS, Say.COMMANDS_LOST])
def test_an_unexplained_remark_is_an_error(story, phrase):
    story.deliver(remark(phrase))
    assert story.broken == {"error"}


@pytest.mark.parametrize(
    ("kind", "phrase"), [("full disk", Say.WHOLE_FOLLOWS), ("kill claw", Say.COMMANDS_LOST)]
)
def test_a_fault_explains_its_remark(story, kind, phrase):
    story.fault(kind)
    story.deliver(remark(phrase))
    assert not story.broken


@pytest.mark.parametrize(
    ("how", "broken"), [({"by": STRANGER}, "stranger obeyed"), ({"addressed": False}, "spoke unasked")]
)
def test_what_must_be_ignored_may_neither_run_nor_get_a_reply(how, broken):
    ignored, ran, answered = Story(), Story(), Story()
    ignored.say(**how)
    ran.start(ran.say(**how))
    answered.end({answered.say("stop", **how): "answered"})
    assert (ignored.broken, ran.broken, answered.broken) == (set(), {broken}, {broken})


@pytest.mark.parametrize(("phrase", "broken"), [(Say.STRANGER, set()), (Say.QUEUED, {"stranger obeyed"})])
def test_a_stranger_is_told_only_how_to_pair(story, phrase, broken):
    story.chat.name = STRANGER
    story.deliver(remark(phrase))
    assert story.broken == broken


# Lost answers.


@pytest.mark.parametrize(
    ("steps", "broken"),
    [
        ((), set()),
        (("received",), set()),
        (("received", "waited"), {"answer lost"}),
        (("received", "saved"), {"answer lost"}),
    ],
)
def test_a_kill_of_claw_excuses_only_what_it_had_no_chance_to_save(story, steps, broken):
    story.tap((message := story.start()).tag, *steps)
    story.kill_claw()
    story.end({message: "unknown"})
    assert story.broken == broken


@pytest.mark.parametrize(("steps", "broken"), [((), set()), (("received",), {"answer lost"})])
def test_a_kill_of_the_agent_excuses_nothing_that_claw_had(story, steps, broken):
    story.tap((message := story.start()).tag, *steps)
    story.fault("kill agent", "codex", victims=(AGENT,))
    story.end({message: "failed"})
    assert story.broken == broken


@pytest.mark.parametrize(("later", "broken"), [(0, set()), (1.1, {"answer lost"})])
def test_a_full_disk_excuses_only_a_kill_while_it_is_full(story, later, broken):
    story.fault("full disk", seconds=1)
    story.tap((message := story.start()).tag, "received", "refused")
    story.wait(later)
    story.kill_claw()
    story.end({message: "unknown"})
    assert story.broken == broken


def test_a_stop_drops_only_an_answer_that_came_after_it():
    early, late = Story(), Story()
    early.tap((message := early.start()).tag, "received")
    early.stop(message)
    message, stop = late.start(), late.say("stop")
    late.tap(message.tag, "received")
    late.end({message: "stopped", stop: "answered"})
    assert (early.broken, late.broken) == ({"answer lost"}, set())


def test_a_saved_answer_that_never_comes_is_lost(story):
    story.tap(story.start().tag, "received", "saved")
    assert story.broken == {"answer lost"}


def test_an_answer_without_its_commentary_is_lost(story):
    story.ledger.runs[(message := story.start()).tag][0].said.insert(0, f"about {message.tag}")
    story.answer(message)
    assert story.broken == {"answer lost"}


def test_an_answer_that_the_model_never_gave_is_a_finding(story):
    story.answer(story.say())
    assert story.broken == {"answer lost"}


def test_an_answer_must_be_saved_at_once_even_if_no_kill_comes(story):
    story.answer(saved=("received", "waited", "saved"))
    assert story.broken == {"answer at risk"}


def test_a_tap_that_misses_answers_is_noticed(story):
    story.answer(saved=())
    assert story.broken == {"error"}


@pytest.mark.parametrize("text", ["finished job-im-bob-1", labels.label({"m7": "stopped"})])
def test_a_reply_to_another_chat_is_a_finding(story, text):
    story.deliver(text)
    assert story.broken == {"wrong chat"}


@pytest.mark.parametrize(("link", "broken"), [("classic", set()), ("telegram", {"flood"})])
def test_a_long_answer_goes_as_a_file_where_files_are_private(link, broken):
    story = Story(link)
    message = story.start()
    lines = [f"line {number} of {message.tag}" for number in range(5)]
    story.ledger.runs[message.tag][0].said[:0] = lines
    story.answer(message)
    for line in lines:
        story.deliver(line)
    assert story.broken == broken


# Repeats.


@pytest.mark.parametrize(
    ("link", "first_send", "is_killed", "broken"),
    [
        ("telegram", ["failed"], False, set()),
        ("telegram", [], True, set()),
        ("telegram", ["received"], True, set()),
        ("telegram", ["received"], False, {"sent twice"}),
        ("telegram", ["received", "waited"], True, {"sent twice"}),
        ("telegram", ["received", "refused"], True, {"sent twice"}),
        ("telegram", ["received", "saved"], True, {"sent twice"}),
        ("feishu", ["failed"], False, {"sent twice"}),
        ("discord", ["failed"], False, {"sent twice"}),
    ],
)
def test_a_reply_may_repeat_only_if_its_confirmation_was_lost(link, first_send, is_killed, broken):
    story = Story(link)
    reply = story.answer()
    story.tap(reply.key, "sending", *first_send)
    if is_killed:
        story.kill_claw()
    story.tap(reply.key, "sending", "received", "saved")
    story.deliver(reply.text)
    assert story.broken == broken


def test_a_link_that_repeats_by_itself_has_no_excuse(story):
    story.tap((reply := story.answer()).key, "sending", "received", "saved")
    story.deliver(reply.text)
    assert story.broken == {"sent twice"}


# Files.

WHOLE = {"a.txt": hashlib.sha256(b"whole").hexdigest()}


@pytest.mark.parametrize("has_words", [True, False])
@pytest.mark.parametrize(
    ("read", "broken"),
    [
        (WHOLE, set()),
        ({}, {"file lost"}),
        ({"a.txt": "0"}, {"file lost"}),
        (WHOLE | {"b": "0"}, {"file lost"}),
    ],
)
def test_the_agent_must_read_just_the_files_that_were_sent(story, has_words, read, broken):
    message = story.say("read file" if has_words else "files only", files={"a.txt": b"whole"})
    if not has_words:
        story.end({message: "answered"})
        message = story.say()
    story.answer(story.start(message, files=read))
    assert story.broken == broken


@pytest.mark.parametrize(
    ("is_taken", "length", "broken"),
    [(True, None, set()), (True, 100, {"file lost"}), (False, None, {"file lost"})],
)
def test_the_agents_file_must_arrive_whole(story, is_taken, length, broken):
    message = story.start(story.say("send file"), sent_file=is_taken)
    story.deliver("", report_for(message.tag)[:length])
    story.answer(message)
    assert story.broken == broken


# Stops and commands.


def test_a_stop_that_ends_everything_is_no_finding(story):
    running, waiting, stop = story.start(), story.say(), story.say("stop")
    story.command_runs(running)
    story.end({running: "stopped", waiting: "stopped", stop: "answered"})
    assert not story.broken


def test_a_command_may_not_outlive_the_confirmation(story):
    story.answer(message := story.start())
    story.stop()
    story.command_runs(message)
    assert story.broken == {"not stopped"}


def test_the_model_may_not_work_on_after_a_stop(story):
    story.stop(message := story.start())
    story.ledger.runs[message.tag][0].active = story.wait(10)
    assert story.broken == {"not stopped"}


def test_a_discarded_task_may_never_run(story):
    story.stop(message := story.say())
    story.kill_claw()
    story.start(message)
    assert story.broken == {"not stopped"}


@pytest.mark.parametrize(("is_told", "broken"), [(True, set()), (False, {"command ended"})])
def test_a_command_may_not_end_without_a_word(story, is_told, broken):
    story.answer(message := story.start())
    story.fault("kill agent", "codex", victims=(OTHER_AGENT,))
    story.command_runs(message)
    story.stop()
    if is_told:
        story.deliver(remark(Say.COMMANDS_WERE_ENDED))
    assert story.broken == broken


def test_a_command_may_end_with_an_agent_that_claw_had_to_kill(story):
    story.answer(message := story.start())
    story.tap("codex", "forced")
    story.command_runs(message)
    assert not story.broken


# Leaks.


def test_the_ledgers_leaks_and_errors_are_findings():
    assert Audit(Ledger(leaks=["a pipe"], errors=["a crash"])).broken == {"leak", "error"}


@linux_only
def test_a_file_left_open_is_a_leak(tmp_path):
    before = leaks.descriptors(myself := psutil.Process())
    with (tmp_path / "forgotten").open("w"):
        found = leaks.extra_descriptors(before, leaks.descriptors(myself))
    assert "1 more descriptors of forgotten" in found


@linux_only
def test_a_pipe_is_a_leak_only_once_its_process_is_gone():
    before = leaks.descriptors(myself := psutil.Process())["pipe"]
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as child:
        assert leaks.descriptors(myself)["pipe"] == before
        child.kill()
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        assert leaks.descriptors(myself)["pipe"] == before + 1
        assert any(f"pid={child.pid}," in leak for leak in leaks.spare_agents(myself, []))


def test_more_processes_of_an_agent_than_chats_are_a_leak(monkeypatch):
    monkeypatch.setattr(leaks, "processes_of", lambda agent, claw: [AGENT] * (agent == "claude"))
    claw = SimpleNamespace(children=list)
    assert leaks.spare_agents(claw, [Chat("web", OWNER, ("claude",))]) == []
    assert leaks.spare_agents(claw, [Chat("web", OWNER)]) == ["claw has 1 processes of claude"]


def test_a_staged_file_and_a_temporary_one_are_leaks(tmp_path):
    staged, received = (
        tmp_path / "clawmessenger-attachments" / each / "job-im-alice-1" for each in ("out", "in")
    )
    (temporary := tmp_path / "forgotten").touch()
    (workspace := tmp_path / "opencode").mkdir()
    node = SimpleNamespace(
        config_file=tmp_path / "clawmessenger.json",
        files=lambda: [staged, received],
        workspace=workspace,
        env={"TEMP": tmp_path},
    )
    assert leaks.files(node) == [f"{staged} was left", f"{temporary} was left"]


def test_a_bug_that_claw_survived_is_found_in_its_output():
    assert leaks.bugs_logged([SimpleNamespace(output="link down\nconversation failed\n")]) == [
        "conversation failed"
    ]


def test_a_plan_follows_its_seed_and_spares_claw_at_the_end():
    every_fault = cycle(["classic", "telegram", "feishu", "web"])
    faults = plan(1, every_fault, length := 10 * len(every_fault))
    assert faults == plan(1, every_fault, length) != plan(2, every_fault, length)
    assert Counter(faults)["kill claw", ""] == 20
    assert ("kill claw", "") not in faults[-80:]
