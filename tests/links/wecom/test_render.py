"""Markdown for WeCom."""

from claw.links.wecom.render import render, split, title_of


def test_wecoms_own_markup_is_disarmed_but_code_stays_exact():
    code = "`vec![1]`\n\n```rust\n#![allow] <font> <@all>\n```"
    assert render(f"<@all> <think> List<T> {code}") == f"<\u200b@all> <\u200bthink> `List<T>` {code}"
    assert "![" not in render("![x](https://a.example/b) \\![x](https://a.example/b)")
    assert render("见a/__init__.py和 1 < 2") == "见`a/__init__.py`和 1 < 2"


def test_each_part_fits_once_it_is_rendered():
    parts = split("<@汉 " * 10_000)
    assert "".join(parts).count("汉") == 10_000
    assert max(len(render(part).encode()) for part in parts) <= 20_480


def test_a_cards_title_is_plain_and_short():
    assert title_of("**Run** `this`?\n\nmore") == "Run this?"
    assert title_of("长" * 99) == "长" * 25 + "…"
