"""Every released Python name still exists, and takes what it took. Adding to it is allowed."""

import json
from pathlib import Path

import pytest

from tests.released.surface import ANY_DEFAULT, REQUIRED, describe

RELEASED = json.loads(Path(__file__).with_name("surface.json").read_bytes())
# An agent need no longer have these. One that has them still works, as test_world.py shows.
MOVED = {
    "claw.core.turns:Agent.end_commands": "claw.core.capabilities:EndsCommands.end_commands",
    "claw.core.turns:Agent.describe_thread": "claw.core.capabilities:ListsThreads.describe_thread",
    "claw.core.turns:Agent.recent_threads": "claw.core.capabilities:ListsThreads.recent_threads",
    "claw.core.turns:Agent.hand_off": "claw.core.capabilities:HandsOff.hand_off",
}


def breaks(name, released):
    """What a caller of that name would now trip over."""
    try:
        now = describe(MOVED.get(name, name))
    except (ImportError, AttributeError):
        return ["is gone"]
    found = []
    for fact, was in released.items():
        if fact == "parameters":
            found += broken_calls(was, now.get(fact, []))
        elif not (set(was) <= set(now.get(fact, ())) if isinstance(was, list) else was == now.get(fact)):
            found.append(f"had the {fact} {was}, and now has {now.get(fact)}")
    return found


def broken_calls(released, now):
    present = {name: (place, kind, default) for place, (name, kind, default) in enumerate(now)}
    for place, (name, kind, default) in enumerate(released):
        if name not in present:
            yield f"lost the parameter {name}"
            continue
        new_place, new_kind, new_default = present.pop(name)
        if kind != "keyword_only" and (new_place, new_kind) != (place, kind):
            yield f"moved the parameter {name}"
        if default not in (REQUIRED, new_default) and (default != ANY_DEFAULT or new_default == REQUIRED):
            yield f"changed the default of {name}"
    for name, (_, kind, default) in present.items():
        if default == REQUIRED and not kind.startswith("var_"):
            yield f"requires the new parameter {name}"


def test_every_released_name_is_kept():
    assert [f"{name} {what}" for name, facts in RELEASED.items() for what in breaks(name, facts)] == []


POSITIONAL = "positional_or_keyword"
ID, SENDER = (["id", POSITIONAL, REQUIRED], ["sender", POSITIONAL, REQUIRED])


@pytest.mark.parametrize(
    ("name", "released", "complaint"),
    [
        ("claw.core.absent:Thing", {}, "is gone"),
        ("claw.app:App.absent", {}, "is gone"),
        ("claw.core.files:MAX_FILES", {"value": "-1"}, "had the value"),
        ("claw.core.keys:ChatKind", {"choices": ["'absent'"]}, "had the choices"),
        ("claw.core.keys:MessageRef", {"parameters": [["absent", POSITIONAL, REQUIRED]]}, "lost"),
        ("claw.core.keys:MessageRef", {"parameters": [SENDER, ID]}, "moved"),
        ("claw.core.keys:MessageRef", {"parameters": [["id", POSITIONAL, "''"]]}, "changed the default"),
        ("claw.core.keys:MessageRef", {"parameters": [ID, SENDER]}, "requires"),
    ],
)
def test_a_break_is_noticed(name, released, complaint):
    assert breaks(name, released)[0].startswith(complaint)
