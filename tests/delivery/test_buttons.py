import pytest

from claw.core.outbound import Button, Question
from claw.delivery.buttons import in_rows, with_long_labels
from claw.delivery.durable import without_buttons
from claw.delivery.markdown_blocks import read_blocks, text_of

LONG = "Keep the old schema and add a view on top of it"


def buttons(*labels):
    return tuple(Button(label, f"/answer q {number}") for number, label in enumerate(labels))


@pytest.mark.parametrize(
    ("labels", "sizes"),
    [
        ([], []),
        (["Allow", "Deny"], [1, 1]),
        (["gpt-6.2-sol", "gpt-6.2-mini", LONG, "low", "medium", "high", "max"], [2, 1, 3, 1]),
        (["保留旧的数据库表结构"] * 5, [1] * 5),
    ],
)
def test_many_short_labels_share_rows(labels, sizes):
    rows = in_rows(buttons(*labels))
    assert [len(row) for row in rows] == sizes
    assert [button.label for row in rows for button in row] == labels


def test_buttons_about_the_same_thing_share_a_row():
    buttons = [Button(label, "/x", column=column) for column in (1, 2) for label in ("Diff", "Pick")]
    assert [len(row) for row in in_rows([*buttons, Button("None", "/x")])] == [2, 2, 1]


def test_a_label_that_would_be_cut_off_is_in_the_text_once():
    assert with_long_labels(Question("q", "Which?", buttons("Short", LONG))) == f"Which?\n\n- {LONG}"
    assert with_long_labels(Question("q", "Which?", buttons(LONG), optional=True)) == "Which?"
    listed = f"Which?\n\n1. **{LONG}** for now"
    assert with_long_labels(Question("q", listed, buttons(f"1. {LONG}…"))) == listed


@pytest.mark.parametrize("write", [with_long_labels, without_buttons])
@pytest.mark.parametrize(
    "label", ["[a](https://example.org)", "**a** <at id=all>", "# a", "1. a", "a\n\n> b"]
)
def test_a_label_stays_text(write, label):
    label = f"{label} {LONG}"
    _, item = read_blocks(write(Question("q", "Which?", buttons(label))))
    assert text_of(item.spans).startswith(" ".join(label.split()))
    assert all(not span.url and span.styles <= {"code"} for span in item.spans)


def test_a_chinese_label_gets_a_chinese_colon():
    typed = without_buttons(Question("q", "Which?", buttons("重试", "Retry")))
    assert typed.splitlines()[2:] == ["- 重试：`/answer q 0`", "- Retry: `/answer q 1`"]
