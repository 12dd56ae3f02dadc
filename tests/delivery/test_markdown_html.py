"""Markdown as a chat message's HTML."""

import pytest

from claw.delivery.markdown_html import json_size, split_for_html, to_html


@pytest.mark.parametrize(
    ("markdown", "html"),
    [
        ("# A\n**b** ~~c~~\n`<d>`", "<h1>A</h1><p><strong>b</strong> <s>c</s><br><code>&lt;d&gt;</code></p>"),
        ("```py\na<br>\n  b\n```", '<pre><code class="language-py">a&lt;br&gt;\n  b\n</code></pre>'),
        ("<img src=x> Vec<std::string>", "<p>&lt;img src=x&gt; Vec&lt;std::string&gt;</p>"),
        ("handlers[0](event) [a](javascript:b)", "<p>handlers[0](event) [a](javascript:b)</p>"),
        ('![a](https://example.org/"b)', '<p>!<a href="https://example.org/%22b">a</a></p>'),
        ("[1]: https://example.org \ud83d", "<p>[1]: https://example.org \ufffd</p>"),
    ],
)
def test_markup_becomes_tags_and_all_else_stays_text(markdown, html):
    assert to_html(markdown) == html


def test_what_is_too_costly_to_parse_is_escaped_whole():
    assert to_html("<a>\n" * 20_000).count("&lt;a&gt;") == 20_000


def test_each_part_fits_as_html_too():
    parts = split_for_html("a < b\n\n" * 300, 1000)
    assert "".join(parts).count("<") == 300 and max(json_size(to_html(part)) for part in parts) <= 1000
