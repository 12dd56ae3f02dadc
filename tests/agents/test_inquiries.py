import pytest

from claw.agents.inquiries import ask_in_turn, elicit
from claw.core.inquiries import Inquiry, Response

FORM = {
    "properties": {
        "size": {"type": "string", "enum": ["s", "l"], "enumNames": ["Small", "Large"]},
        "tags": {"type": "array", "items": {"anyOf": [{"const": "a", "title": "A"}, {"const": "b"}]}},
        "count": {"type": "integer", "title": "How many", "default": 1},
        "gift": {"type": "boolean"},
        "note": {"type": "string"},
    },
    "required": ["size", "count"],
}


def answering(*results):
    """A person who gives these results in turn. A secret is refused, as a chat does."""
    left = iter(results)

    async def ask(inquiry):
        ask.asked.append(inquiry)
        return "secret" if inquiry.is_secret else next(left)

    ask.asked = []
    return ask


async def test_a_form_is_filled_in_a_field_at_a_time():
    ask = answering(Response("Large", (1,)), Response("b, A", (1, 0)), "skipped", Response("no"), "skipped")
    content = {"size": "l", "tags": ["b", "a"], "count": 1, "gift": False}
    assert await elicit(ask, "shop", "Your order", FORM) == {"action": "accept", "content": content}
    assert [each.expects for each in ask.asked] == ["option", "option", "integer", "yes_or_no", "words"]
    assert [option.label for option in ask.asked[0].options] == ["Small", "Large"]
    assert ask.asked[2].text == "Your order\n\nHow many"


@pytest.mark.parametrize(("result", "action"), [("timed_out", "cancel"), ("skipped", "decline")])
async def test_a_form_without_a_required_field_is_not_sent(result, action):
    assert await elicit(answering(result), "shop", "", FORM) == {"action": action}


@pytest.mark.parametrize(("said", "action"), [("yes", "accept"), ("no", "decline")])
async def test_a_form_without_fields_is_a_confirmation(said, action):
    assert (await elicit(answering(Response(said)), "shop", "Go on?", {}))["action"] == action


@pytest.mark.parametrize("field", [{"format": "password"}, {"title": "API key"}, {"writeOnly": True}])
async def test_a_form_that_needs_a_secret_is_declined_before_anything_else_is_asked(field):
    ask, form = answering(), {"properties": {"user": {}, "x": field}, "required": ["x"]}
    assert await elicit(ask, "shop", "Sign in", form) == {"action": "decline"}
    assert len(ask.asked) == 1


@pytest.mark.parametrize("schema", ["text", {"properties": {"a": 1}}, {"properties": {"a": {}}}])
async def test_a_form_that_is_malformed_or_has_nobody_to_ask_is_cancelled(schema):
    assert await elicit(None, "shop", "", schema) == {"action": "cancel"}


async def test_after_a_timeout_the_rest_of_a_series_is_not_asked():
    ask = answering("skipped", "timed_out")
    assert await ask_in_turn(ask, [Inquiry("?")] * 3) == ["skipped", "timed_out", "timed_out"]
