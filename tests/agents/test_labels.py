import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw.agents.labels import command_label, own_words
from claw.agents.reporting import MAX_TOOL_TEXT
from claw.chat.parsing import quoted_block
from claw.chat.turn.prompt import PLAN_ONLY
from claw.core.files import listing


@pytest.mark.parametrize("words", ["", "修复登录", "[Bug] Fix it.", "[Bug in the login page]\n\nFix a[0]"])
@pytest.mark.parametrize(
    "note",
    ["", PLAN_ONLY, quoted_block("Someone else wrote this.", "Hi"), listing("The user sent these.", "a")],
)
def test_a_title_has_only_the_users_words(words, note):
    assert own_words(words + note) == words


@pytest.mark.parametrize(
    "shell",
    [
        *("/bin/bash -lc", "/opt/homebrew/bin/zsh -c", "sh -c", "fish -l -c", "bash -c -l"),
        *("/usr/bin/env bash --noprofile --norc -c", "bash -euo pipefail -c"),
    ],
)
def test_the_shell_is_left_out(shell):
    assert command_label(f"{shell} 'make test | tail'") == "make test | tail"
    assert command_label(f"{shell} ls") == "ls"


def test_double_quotes_and_a_second_shell_are_undone():
    assert command_label(r'''/bin/bash -lc "grep 'a\\.b' \"\$HOME\""''') == r'''grep 'a\.b' "$HOME"'''
    assert command_label("""/bin/bash -lc "sh -c 'ls -l'" """) == "ls -l"


@pytest.mark.parametrize(
    "line",
    [
        *("bash -c 'true' && rm -r build", "bash -c true;rm x", "bash -c 'echo $1' _ a", "bash -c ''"),
        *("bash build.sh -c x", "ssh -c aes host", "sudo sh -c 'id'", "python -c 'print(1)'", ""),
    ],
)
def test_any_other_line_stays_whole(line):
    assert command_label(line) == line


@given(st.text("ab '\"\\$;\n图", min_size=1).map(str.strip).filter(bool))
def test_any_quoted_script_comes_back(script):
    assert command_label(shlex.join(["/bin/bash", "-lc", script])) == script


def test_a_huge_script_is_cut_after_the_shell_is_left_out():
    assert (
        command_label(f"/bin/bash -lc 'echo {'x' * 10**6}'") == f"echo {'x' * MAX_TOOL_TEXT}"[:MAX_TOOL_TEXT]
    )
