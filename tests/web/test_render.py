import pytest

from claw.web.render import render_blocks


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        ("edit __init__.py", "edit __init__.py"),
        ("x**2 + y**2", "x**2 + y**2"),
        ("**注意：**请备份", "<strong>注意：</strong>请备份"),
        ("| a | b |\n|-|-|\n| `x|y` | last |", "<td>last</td>"),
        (">" * 200 + " deep", "deep"),
    ],
    ids=["name", "sum", "chinese", "table", "nesting"],
)
def test_none_of_an_answer_is_eaten_as_markup(markdown, shown):
    assert shown in "".join(render_blocks(markdown))


def test_hostile_markdown_stays_inert():
    html = "".join(
        render_blocks(
            "<script>x</script> [a](javascript:x) [b](/api) ![<b>](https://example.test/p.png)\n\n"
            '```"><img>\n<img>\n```'
        )
    )
    assert not any(part in html for part in ("<script", "<img", "<b>", 'href="j', 'href="/'))
    assert '<a href="https://example.test/p.png" rel="noopener noreferrer"' in html


def test_tables_and_code_need_no_inline_style():
    table, code = render_blocks("| a |\n|--:|\n| 1 |\n\n```python\nimport os\n```")
    assert 'class="align-right"' in table and "style" not in table
    assert '<code class="language-python"><span class="kn">import' in code
