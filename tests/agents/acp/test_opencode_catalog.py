"""The prompts that OpenCode's commands stand for."""

import pytest

from claw.agents.acp.opencode_catalog import expand


@pytest.mark.parametrize(
    ("template", "argument", "prompt"),
    [
        ("Fix $ARGUMENTS.", r"a\1 $1 登录", r"Fix a\1 $1 登录."),
        ("From $1 to $2", '"my file" b c', "From my file to b c"),
        ("From $1 to $2", "", "From  to"),
        ("Be tidy.", "here", "Be tidy.\n\nhere"),
        ("See !`git log $1`", "-3", "See [run `git log -3` first, and use its output here]"),
    ],
)
def test_a_command_is_filled_in(template, argument, prompt):
    assert expand(template, argument) == prompt
