import msgspec
import pytest

from claw.links.slack.text import shown_text, words_of
from claw.links.slack.wire import Post
from tests.fakes.slack import BOB
from tests.fakes.slack.typed import compose


def post(**fields):
    return msgspec.convert({"ts": "1.0", **fields}, Post)


@pytest.mark.parametrize(
    "typed",
    [
        "if a < b && c > d: print('&lt; &amp;amp; &copy')",
        "see main.py, `setup.py` and https://example.com/?a=1&b=2, or ask ann@example.com",
        "```List<String> a = b -> c;\n  d```",
        "你好 😀 at 10:30:45, std::vector::size :custom_emoji:",
        "ask @bob in #general, not <@U0BOB00001>",
    ],
)
def test_the_agent_gets_what_was_typed(typed):
    assert words_of(post(**compose(typed)), {BOB: "bob"}) == typed


def test_a_labelled_link_keeps_its_address_and_an_emoji_its_tone():
    emoji = {"type": "emoji", "name": "+1", "skin_tone": 2, "unicode": "1f44d-1f3fb"}
    blocks = [{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [emoji]}]}]
    text = "<https://a.example/x|docs> <tel:5551234|5551234> <!here> <!subteam^S1|@ops> :+1::skin-tone-2:"
    assert (
        words_of(post(text=text, blocks=blocks), {}) == "[docs](https://a.example/x) 5551234 @here @ops 👍🏻"
    )


def test_a_pasted_table_and_an_apps_blocks_are_not_lost():
    rows = [[{"type": "raw_text", "text": cell} for cell in row] for row in (["a", "b"], ["1", "2"])]
    pasted = post(text="sum", attachments=[{"blocks": [{"type": "table", "rows": rows}]}])
    assert words_of(pasted, {}) == "sum\n\n| a | b |\n| 1 | 2 |"
    section = {"type": "section", "text": {"type": "mrkdwn", "text": "disk &gt; 90%"}}
    alert = post(text="Alert", blocks=[section, {"type": "actions", "elements": [{"text": "Mute"}]}, 7])
    assert shown_text(alert, {}) == "disk > 90%"
