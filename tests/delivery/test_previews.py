from hypothesis import given, settings
from hypothesis import strategies as st

from claw.core.keys import MessageRef
from claw.core.outbound import Progress
from claw.core.turns import Todo, ToolActivity
from claw.delivery.previews import preview_markdown

REF = MessageRef("m", "alice", 0)


def test_the_latest_steps_follow_the_text_and_stay_out_of_its_open_code_block():
    steps = tuple(ToolActivity(str(n), "command", f"echo `{n}`\nls", "done") for n in range(5))
    shown = preview_markdown(Progress(REF, text="```py\n" + "x = 1\n" * 1000 + "last", steps=steps), 1000)
    assert shown.startswith("…\n\n```\nx = 1\n")
    assert shown.endswith("last\n```\n\n- ✓ `echo '2' ls`\n- ✓ `echo '3' ls`\n- ✓ `echo '4' ls`")


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.sampled_from(["字" * 150, "😀" * 99, "\n", "\n```\n", "\n~~~~\n", "a b"]), max_size=40))
def test_a_preview_fits_and_shows_the_end(pieces):
    steps = (ToolActivity("1", "file", "😀" * 500, "running"),) * 4
    shown = preview_markdown(Progress(REF, text="".join(pieces) + "END", steps=steps), 1000)
    assert len(shown.encode()) <= 1000
    assert "END" in shown


def test_links_to_files_are_shortened_before_a_preview_is_cut_to_size():
    text = f"- [a.py](/{'deep/' * 30}a.py:1)\n" * 20 + "and [b.py](/home/me/pro"
    assert preview_markdown(Progress(REF, text=text), 1000) == "- `a.py:1`\n" * 20 + "and b.py"


def test_a_long_to_do_list_shows_the_items_around_the_one_in_hand():
    statuses = ["done"] * 9 + ["running"] + ["pending"] * 10
    todos = tuple(Todo(f"Step {number}", status) for number, status in enumerate(statuses, 1))
    assert preview_markdown(Progress(REF, text="Working", todos=todos), 3000) == (
        "Working\n\n**9/20**\n- ☑ Step 8\n- ☑ Step 9\n- ▸ Step 10\n- ☐ Step 11\n- ☐ Step 12\n- ☐ Step 13"
    )


def test_the_largest_to_do_list_leaves_room_for_the_text():
    todos, steps = (
        (Todo("`\ud83d" + "😀" * 500, "done"),) * 50,
        (ToolActivity("1", "file", "😀" * 500, "done"),) * 4,
    )
    shown = preview_markdown(Progress(REF, text="字" * 5000 + "END", steps=steps, todos=todos), 3000)
    assert len(shown.encode()) <= 3000 and "END\n\n**50/50**" in shown
