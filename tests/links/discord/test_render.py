"""Markdown in Discord's dialect, as the fake's model of the app shows it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from claw.delivery.markdown_blocks import read_blocks, text_of, utf16_units
from claw.links.discord.render import MAX_UNITS, render, split
from tests.fakes.discord.markup import spans, visible


@pytest.mark.parametrize(
    ("markdown", "content"),
    [
        ("# a\n#### b\n---", "# a\n\n**b**\n\n————————"),
        ("* a\n  + b\n\n1) c", "- a\n  - b\n1. c"),
        ("> a\n> > b", "> a\n\n> b"),
        ("| 名 | b |\n|-|-|\n| 1 | 22 |", "```\n名 | b\n-- | --\n1  | 22\n```"),
        ("| a | b |\n|-|-|\n| 1 | [x](https://a.org) |", "a: 1\nb: [x](<https://a.org>)"),
        ("- run:\n  ```sh\n  ls\n  ```", "- run:\n\n```sh\nls\n```"),
        ("见 https://a.org/x_y_。", "见 <https://a.org/x_y_>。"),
        ("[https://good.org](https://bad.org)", "<https://good.org> (<https://bad.org>)"),
        ("snake_case, a || b, <@1>", r"snake\_case, a \|| b, \<@1>"),
    ],
)
def test_what_discord_lacks_is_written_another_way(markdown, content):
    assert render(markdown) == content


def test_styles_and_code_survive():
    found = spans(render("**粗体：**后 *a*~~b~~ `` `c` ``\n\n````md\n```\n*d*\n```\n````"))
    styled = [(styles, text.replace("\u200b", "")) for styles, text in found if styles]
    assert styled == [
        (("bold",), "粗体："),
        (("italic",), "a"),
        (("strikethrough",), "b"),
        (("code",), "`c`"),
        (("pre",), "```\n*d*\n```"),
    ]


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*"a中 _*`~|\\<>#-[]()", "**", "__", "~~", "\\*", "\\_", "\\`", "\\~", "<@1>"]))
)
def test_a_paragraph_shows_the_same_characters_as_in_commonmark(pieces):
    markdown = "x " + "".join(pieces)
    [block] = read_blocks(markdown)
    assert visible(render(markdown)).split() == text_of(block.spans).split()


@pytest.mark.parametrize(
    "text", ["*" * 5000, "😀_ " * 2000, "```py\n" + "x = 1\n" * 900 + "```", "\ud800" * 3000]
)
def test_every_part_fits_once_rendered(text):
    parts = split(text)
    assert len(parts) > 1 and all(0 < utf16_units(render(part)) <= MAX_UNITS for part in parts)
