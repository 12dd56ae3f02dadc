from pathlib import Path

import pytest

from claw.config.profiles import Profile
from claw.config.seats import Candidates, CannotSeat
from claw.config.settings import Settings
from claw.core.roundtable import SeatSpec
from claw.core.turns import BUILTIN, Workspace

SETTINGS = Settings(paths=None, workspace=Workspace(Path("/project")), models=("gpt-5",))
PROFILES = (
    Profile(name="claude", aliases=("claude-code",), enabled=True),
    Profile(name="codex"),
    Profile(name="aider", enabled=True),
    Profile(name="gemini"),
)
CANDIDATES = Candidates(SETTINGS, PROFILES, lambda name: name != "aider")
CODEX, CLAUDE = SeatSpec(BUILTIN), SeatSpec("claude")


@pytest.mark.parametrize(
    ("typed", "wishes"),
    [
        ("claude,codex", (CLAUDE, CODEX)),
        ("\u3000Codex，Claude-Code、 ｃｏｄｅｘ", (CODEX, CLAUDE, CODEX)),
        ("codex*2", (CODEX, CODEX)),
        ("codex:GPT-5", (SeatSpec(BUILTIN, "gpt-5"),) * 3),
        (
            "codex:gpt-5*2, claude＝质疑者",
            (*[SeatSpec(BUILTIN, "gpt-5")] * 2, SeatSpec("claude", role="质疑者")),
        ),
        ("claude=skeptic", (SeatSpec("claude", role="skeptic"), CLAUDE, CLAUDE)),
    ],
)
def test_a_list_comes_before_the_topic(typed, wishes):
    assert CANDIDATES.read_request(f"{typed}\u3000Tea,\nor not？ ") == (wishes, "Tea,\nor not？")
    assert CANDIDATES.read_seats(typed) == wishes


@pytest.mark.parametrize(
    "topic",
    [
        "codex or claude?",
        "codex, why so slow",
        "Claude: good?",
        "codex，你觉得呢",
        "codex：好不好",
        "a,b or c",
        "x=1",
    ],
)
def test_a_topic_that_looks_a_little_like_a_list_stays_whole(topic):
    assert CANDIDATES.read_request(topic) == ((CODEX, CLAUDE), topic)


def test_a_lone_agent_takes_three_seats():
    assert Candidates(SETTINGS, (), bool).read_seats("") == (CODEX,) * 3


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ("codex,claud Tea", "unknown"),
        ("codex,gemini Tea", "disabled"),
        ("codex,aider Tea", "writes"),
        ("codex:o9 Tea", "model"),
        ("codex*7 Tea", "count"),
        ("codex*1 Tea", "count"),
        ("codex=poet,claude=Poet Tea", "role"),
        ("codex,claude", "no_topic"),
        (" ", "no_topic"),
        pytest.param("x" * 4001, "long_topic", id="long"),
    ],
)
def test_a_refusal_names_its_cause_in_both_languages(typed, problem):
    with pytest.raises(CannotSeat) as refusal:
        CANDIDATES.read_request(typed)
    assert refusal.value.problem == problem
    assert refusal.value.words("en") == str(refusal.value) != refusal.value.words("zh")
