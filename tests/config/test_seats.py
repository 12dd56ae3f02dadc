from pathlib import Path

import pytest

from claw.config.profiles import Profile
from claw.config.seats import Candidates, CannotSeat
from claw.config.settings import Settings
from claw.core.roundtable import SeatSpec
from claw.core.turns import BUILTIN, Workspace
from claw.texts.roundtable import SeatTexts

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
    ("typed", "seats"),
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
def test_a_list_comes_before_the_topic(typed, seats):
    assert CANDIDATES.read_request(f"{typed}\u3000Tea,\nor not？ ") == (seats, "Tea,\nor not？")
    assert CANDIDATES.read_seats(typed) == seats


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
    ("typed", "reason"),
    [
        ("codex,claud Tea", SeatTexts.UNKNOWN_AGENT),
        ("codex,gemini Tea", SeatTexts.AGENT_DISABLED),
        ("codex,aider Tea", SeatTexts.AGENT_CAN_WRITE),
        ("codex:o9 Tea", SeatTexts.MODEL_NOT_ALLOWED),
        ("codex*7 Tea", SeatTexts.WRONG_SEAT_COUNT),
        ("codex*1 Tea", SeatTexts.WRONG_SEAT_COUNT),
        ("codex=poet,claude=Poet Tea", SeatTexts.WRONG_ROLES),
        ("codex,claude", SeatTexts.NO_TOPIC),
        (" ", SeatTexts.NO_TOPIC),
        pytest.param("x" * 4001, SeatTexts.TOPIC_TOO_LONG, id="long"),
    ],
)
def test_a_refusal_names_its_cause_in_both_languages(typed, reason):
    with pytest.raises(CannotSeat) as refusal:
        CANDIDATES.read_request(typed)
    assert refusal.value.reason == reason
    assert refusal.value.text("en") == str(refusal.value) != refusal.value.text("zh")
