from pathlib import Path

import pytest
from msgspec.structs import replace

from claw.config.profiles import Profile, default_profiles
from claw.config.seats import Candidates, CannotSeat, stand_ins
from claw.config.settings import Settings
from claw.core.roundtable import SeatSpec
from claw.core.turns import ASSISTANT, BUILTIN, Workspace
from claw.texts.roundtable import SeatTexts

SETTINGS = Settings(paths=None, workspace=Workspace(Path("/project")), models=("gpt-5",))
PROFILES = (
    Profile(name="claude", aliases=("claude-code",), models=("opus",), enabled=True),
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
        ("codex * 2", (CODEX, CODEX)),
        ("codex,claude:opus", (CODEX, SeatSpec("claude", "opus"))),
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
        "qwen、kimi 哪个更好",
        "Copilot, Claude and Cursor compared",
        "qwen3:8b or llama?",
        "timeout*2 on retry?",
        "price*3是不是太贵",
        "codex,claude's roles",
        "x*2 or x<<1?",
        "2*3 is 5",
        "code, tests and docs",
        "code:style matters",
        "assistant or codex?",
        "codex,claude哪个好",
        "timeout=5 is too short",
        "claude's idea",
    ],
)
def test_a_topic_that_looks_a_little_like_a_list_stays_whole(topic):
    assert CANDIDATES.read_request(topic) == ((CODEX, CLAUDE), topic)


@pytest.mark.parametrize("seats", ["codex*2", "codex＊2", "codex,codex", "codex，codex", "codex、codex"])
@pytest.mark.parametrize(
    ("mark", "topic"),
    [
        *((mark, "喝茶吗") for mark in ("", " ", "，", "：", "。", ",")),
        *((mark, "Tea?") for mark in (": ", ", ", ". ", "，")),
    ],
)
def test_punctuation_or_a_chinese_word_ends_a_list(seats, mark, topic):
    assert CANDIDATES.read_request(seats + mark + topic) == ((CODEX, CODEX), topic)


@pytest.mark.parametrize(
    ("typed", "has_codex", "agents"),
    [
        ("assistant*2 Tea", True, [ASSISTANT] * 2),
        ("codex*2，助手 Tea", True, [BUILTIN, BUILTIN, ASSISTANT]),
        ("Tea", True, [ASSISTANT, BUILTIN]),
        ("Tea", False, [ASSISTANT] * 3),
    ],
)
def test_the_assistant_takes_a_seat(typed, has_codex, agents):
    seats, topic = Candidates(replace(SETTINGS, assistant=object()), (), bool, has_codex).read_request(typed)
    assert ([seat.agent for seat in seats], topic) == (agents, "Tea")


def test_a_missing_codex_gets_a_seat_only_if_nobody_else_does():
    assert replace(CANDIDATES, has_codex=False).read_seats("") == (CLAUDE,) * 3
    assert Candidates(SETTINGS, (), bool, False).read_seats("") == (CODEX,) * 3


def test_a_lone_agent_takes_three_seats():
    assert Candidates(SETTINGS, (), bool).read_seats("") == (CODEX,) * 3


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ("codex,claud Tea", SeatTexts.UNKNOWN_AGENT),
        ("codex, claud Tea", SeatTexts.UNKNOWN_AGENT),
        ("claud*2 Tea", SeatTexts.UNKNOWN_AGENT),
        ("claud＊２ Tea", SeatTexts.UNKNOWN_AGENT),
        ("claud*2，喝茶吗", SeatTexts.UNKNOWN_AGENT),
        ("claud,codx Tea", SeatTexts.UNKNOWN_AGENT),
        ("claud:opus Tea", SeatTexts.UNKNOWN_AGENT),
        ("claud=poet Tea", SeatTexts.UNKNOWN_AGENT),
        ("gpt*2 Tea", SeatTexts.UNKNOWN_AGENT),
        ("mine,codex Tea", SeatTexts.UNKNOWN_AGENT),
        ("codex,mine,claude Tea", SeatTexts.UNKNOWN_AGENT),
        ("cursor*2 Tea", SeatTexts.UNKNOWN_AGENT),
        ("codex*two Tea", SeatTexts.UNKNOWN_AGENT),
        ("assistant*2 Tea", SeatTexts.UNKNOWN_AGENT),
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


def test_a_stand_in_differs_from_its_stock_profile_only_in_running_live_with_no_grants():
    claude, codex, opencode = (replace(each, env={"A": "b"}, sandbox=False) for each in default_profiles())
    changed = [replace(claude, args=("--bare", *claude.args)), replace(opencode, command="docker")]
    made = stand_ins([claude, codex, opencode, *changed])
    assert [(each.command, each.type, each.args, each.env, each.sandbox, each.allow) for each in made] == [
        ("claude", "claude", (), {"A": "b"}, False, ()),
        ("opencode", "acp", ("acp",), {"A": "b"}, False, ()),
    ]
