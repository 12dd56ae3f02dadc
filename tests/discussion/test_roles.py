"""Which of a model's answers count as recommended roles."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw.discussion.roles import read_roles
from claw.discussion.values import Invalid
from tests.discussion.samples import OPEN_REQUEST, SEATED_REQUEST, loose_json_values


def role(name, order, **more):
    return {"role_name": name, "role_prompt": "说", "speaking_order": order, **more}


def recommend(roles, request=OPEN_REQUEST):
    return list(read_roles(json.dumps({"roles": roles}), request).roles)


def test_roles_are_trimmed_and_put_in_order():
    assert recommend([role("\u3000乙\ufeff", 1.0), role("甲", 0)]) == [role("甲", 0), role("乙", 1)]


def test_candidates_get_roles_with_their_own_models():
    roles = [role("甲", 0, node_id="n2", model=None), role("乙", 1, node_id="n1", model="codex/n1")]
    assert recommend(roles, SEATED_REQUEST) == roles


@pytest.mark.parametrize(
    ("roles", "frame"),
    [
        ([], OPEN_REQUEST),
        ([role(str(n), n) for n in range(3)], OPEN_REQUEST),
        ([role("a", 1)], OPEN_REQUEST),
        ([role("a", False)], OPEN_REQUEST),
        ([role("a", 0), role("b", 0)], OPEN_REQUEST),
        ([role("a", 0), role(" \uff21", 1)], OPEN_REQUEST),
        ([role("\u3000", 0)], OPEN_REQUEST),
        ([role("😀" * 40 + "a", 0)], OPEN_REQUEST),
        ([role("a", 0, model=None)], OPEN_REQUEST),
        ([role("a", 0)], SEATED_REQUEST),
        ([role("a", 0, node_id="n1")], SEATED_REQUEST),
        ([role("a", 0, node_id="n1", model="codex/n2")], SEATED_REQUEST),
        ([role(str(n), n, node_id="n1", model=None) for n in range(2)], SEATED_REQUEST),
    ],
)
def test_roles_that_break_a_rule_are_invalid(roles, frame):
    with pytest.raises(Invalid):
        recommend(roles, frame)


@given(st.sampled_from(["role_name", "role_prompt", "speaking_order", "node_id", "model"]), loose_json_values)
def test_any_answer_is_a_valid_choice_or_invalid(key, value):
    try:
        [chosen] = recommend([role("a", 0, node_id="n1", model=None) | {key: value}], SEATED_REQUEST)
    except Invalid:
        return
    assert chosen["speaking_order"] == 0
    assert chosen["model"] in (None, f"codex/{chosen['node_id']}")
