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
