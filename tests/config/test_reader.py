from pathlib import Path

import pytest

from claw.config import values
from claw.config.reader import Key, Section

PORT = Key("webPort", "web.port", values.whole_number(0, 99), "CLAW_WEB_PORT", aliases=("port",))
NAME = Key("name", "name", values.word, if_missing="is missing")


def sentences(section):
    return [problem.sentence(Path("f.json")) for problem in section.problems]


@pytest.mark.parametrize("typed", ["webPort", " WEB_PORT", "ｐｏｒｔ"])
def test_a_key_fills_its_field_however_it_is_spelled(typed):
    section = Section({typed: "7", "name": "a"})
    assert section.read([PORT, NAME]) == {"web": {"port": 7}, "name": "a"}
    assert (section.problems, section.unknown_keys) == ([], [])


def test_snake_case_can_be_left_to_other_programs():
    section = Section({"web_port": 7})
    assert section.read([Key("webPort", "port", values.text, snake_case=False)]) == {}
    assert [(key.path, key.suggestion) for key in section.unknown_keys] == [("web_port", "webPort")]


def test_a_variable_overrides_the_file_and_is_named_in_its_problems():
    section = Section({"port": "wrong"})
    assert section.read([PORT], {"CLAW_WEB_PORT": "8"}) == {"web": {"port": 8}}
    section.reject("webPort", "is taken")
    assert sentences(section) == ["CLAW_WEB_PORT (in the environment) is taken."]


def test_blanks_are_unset_unless_the_key_wants_them():
    keys = [Key("a", "a", repr), Key("b", "b", repr, blank_is_unset=False)]
    assert Section({"a": " ", "A": None, "b": None}).read(keys) == {"b": "None"}


def test_problems_and_unknown_keys_are_gathered_from_every_depth():
    top = Section({"Port": 100, "bots": {"mine": {"nmae": "a", "port": 1, "webPort": 2}}, "extra": []})
    assert top.read([PORT]) == {}
    bots = top.child("bots")
    for name, content in bots.named_entries().items():
        assert bots.add_child(name, content).read([PORT, NAME]) == {}
    assert top.child("extra").is_empty
    assert sentences(top) == [
        "Port (in f.json) must be a whole number from 0 to 99.",
        "extra (in f.json) must be an object, in {braces}.",
        "bots.mine.port (in f.json) is given twice, and disagrees with webPort; keep one of them.",
        "bots.mine.name (in f.json) is missing.",
    ]
    assert [key.path for key in top.unknown_keys] == ["bots.mine.nmae"]


def test_an_expected_key_is_known_but_not_judged():
    section = Section({"port": "wrong"})
    section.expect([PORT, NAME])
    assert (section.problems, section.unknown_keys) == ([], [])
