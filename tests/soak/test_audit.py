"""Each check of the soak can fail, and excuses only what it should."""

from collections import Counter

import psutil
import pytest

from claw.texts import Say
from tests.interruptions import exact_clock
from tests.soak import leaks
from tests.soak.audit import Audit
from tests.soak.faults import plan
from tests.soak.ledger import Chat, Delivery, Fault, Ledger, Prompt, Run

DIED = Say.AGENT_DIED.text("en", detail="")
RAN, WAITED = Say.WAS_RUNNING, Say.WAS_WAITING
BOTH_RAN = {1: Run(10, 11), 2: Run(20, 21)}
NEITHER_RAN = {}


def answer(number, at, **how):
    return Delivery(f"finished job-im-alice-{number}", at, **how)


def interrupted(at, **states):
    """For example `s1=RAN`, for the prompt that was sent in the first second."""
    lines = (f"{exact_clock(int(name[1]))} {state.english}" for name, state in states.items())
    return Delivery("\n".join(lines), at)


def fault(kind, at, link=""):
    return Fault(kind, link, at, at + 0.5)


CASES = {
    "clean": (BOTH_RAN, [answer(1, 12), answer(2, 22)], [], None),
    "silence": (NEITHER_RAN, [], [], "never ended"),
    "a dropped answer": (BOTH_RAN, [answer(2, 22)], [], "answer lost"),
    "swapped runs": ({1: Run(20), 2: Run(10)}, [answer(1, 22), answer(2, 23)], [], "out of order"),
    "swapped answers": (BOTH_RAN, [answer(2, 22), answer(1, 23)], [], "out of order"),
    "a repeat": (BOTH_RAN, [answer(1, 12), answer(1, 15), answer(2, 22)], [], "ended twice"),
    "an unconfirmed repeat": (
        BOTH_RAN,
        [answer(1, 12, confirmed=False), answer(1, 15), answer(2, 22)],
        [],
        None,
    ),
    "a repeat after a cut": (
        BOTH_RAN,
        [answer(1, 12), answer(1, 19), answer(2, 22)],
        [fault("cut", 12.1, "im")],
        None,
    ),
    "a repeat after a late cut": (
        BOTH_RAN,
        [answer(1, 12), answer(1, 19), answer(2, 22)],
        [fault("cut", 18, "im")],
        "ended twice",
    ),
    "a repeat after another link's cut": (
        BOTH_RAN,
        [answer(1, 12), answer(1, 19), answer(2, 22)],
        [fault("cut", 12.1, "other")],
        "ended twice",
    ),
    "an answer and a failure": (
        BOTH_RAN,
        [answer(1, 12), Delivery(DIED, 13), answer(2, 22)],
        [fault("kill agent", 12)],
        "ended twice",
    ),
    "two failures": (NEITHER_RAN, [Delivery(DIED, 5), Delivery(DIED, 6)], [fault("kill agent", 4)], None),
    "a failure without a cause": (NEITHER_RAN, [Delivery(DIED, 5), answer(2, 22)], [], "error"),
    "a kill as the answer came": (
        {1: Run(10, 11)},
        [interrupted(30, s1=RAN, s2=WAITED)],
        [fault("kill claw", 11.1)],
        None,
    ),
    "a kill long after the answer": (
        {1: Run(10, 11)},
        [interrupted(30, s1=RAN, s2=WAITED)],
        [fault("kill claw", 19)],
        "answer lost",
    ),
    "a notice that names another time": (
        NEITHER_RAN,
        [interrupted(30, s1=RAN, s7=WAITED)],
        [fault("kill claw", 19)],
        "never ended",
    ),
    "a run that is denied": (
        {1: Run(10)},
        [interrupted(30, s1=WAITED, s2=WAITED)],
        [fault("kill claw", 11)],
        "error",
    ),
}


@pytest.mark.parametrize(("runs", "deliveries", "faults", "broken"), CASES.values(), ids=CASES)
def test_a_chat_of_two_prompts_is_judged(runs, deliveries, faults, broken):
    prompts = [Prompt(f"job-im-alice-{number}", number, number + 0.1) for number in (1, 2)]
    runs = {f"job-im-alice-{number}": [run] for number, run in runs.items()}
    audit = Audit(Ledger([Chat("im", "alice", prompts, deliveries)], runs, faults), moment=2)
    assert broken in audit.broken if broken else not audit.findings


@pytest.mark.skipif(not psutil.LINUX, reason="reads /proc")
def test_a_file_left_open_is_a_leak(tmp_path):
    before = leaks.descriptors(myself := psutil.Process())
    with (tmp_path / "forgotten").open("w"):
        found = leaks.extra_descriptors(before, leaks.descriptors(myself))
    assert "1 more descriptors of forgotten" in found


def test_a_plan_follows_its_seed_and_spares_claw_at_the_end():
    links = ["classic", "telegram", "feishu", "web"]
    faults = plan(1, links, 270)
    assert faults == plan(1, links, 270) != plan(2, links, 270)
    assert Counter(faults)["kill claw", ""] == 20
    assert ("kill claw", "") not in faults[-80:]
