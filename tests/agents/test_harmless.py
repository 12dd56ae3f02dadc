"""Which commands need no question."""

import pytest

from claw.agents.harmless import only_looks
from claw.core.access import SandboxPolicy

HIDING, CONFINING = SandboxPolicy(), SandboxPolicy(writable=())


def is_harmless(command, folder, policy=HIDING):
    return only_looks(command, folder, policy)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    (tmp_path / "project/.git").mkdir(parents=True)
    (tmp_path / "diary").touch()
    (tmp_path / "project/link").symlink_to(tmp_path / "diary")
    return tmp_path / "project"


@pytest.mark.parametrize(
    "command",
    [
        *(
            "ls",
            " ls -la src ",
            "pwd",
            "git status",
            "git status --short && git diff --stat",
            "git branch -a",
        ),
        *("git log --oneline -5 HEAD~3 | head", "cat '说明 书.md'", 'grep -rn "/api/(a|b)" . 2>/dev/null'),
        "wc -l a.py; echo done",
    ],
)
def test_commands_that_only_look(command, project):
    assert is_harmless(command, project)


@pytest.mark.parametrize(
    "command",
    [
        *(
            "",
            "npm test",
            "./ls",
            "ls; rm a",
            "ls && make",
            "ls | sh",
            "ls & rm a",
            "ls\nrm a",
            "X=1 ls",
            "ls;;",
        ),
        *("ls > a", "cat < a", "echo $(rm a)", "echo `rm a`", 'echo "$KEY"', "echo $KEY", "ls *", "ls \\; a"),
        *(
            "git commit",
            "git branch -D a",
            "git -c core.pager=sh log",
            "git -C sub status",
            "git stash",
            "git",
        ),
        *("git diff --output=a", "git diff '--out'put=a", "git diff --ext-diff", "git log --format=%G?"),
        *(
            "cat ../diary",
            "cat link",
            "ls /",
            "ls ~",
            "grep -f../diary a",
            "wc --files0-from=list",
            "cat 'a\0'",
        ),
        "ls " + "a" * 3000,
        "echo " + "'a'" * 600 + "$",
    ],
)
def test_commands_that_may_do_more(command, project):
    assert not is_harmless(command, project)


def test_git_is_asked_about_where_the_agent_could_have_made_up_the_repository(tmp_path):
    assert is_harmless("ls", tmp_path) and not is_harmless("git status", tmp_path)


@pytest.mark.parametrize(
    ("config", "is_safe"),
    [
        ('[filter "lfs"]\n\tclean = git-lfs clean -- %f\n[core]\n\tfsmonitor = true', True),
        ("[include]\n\tpath = ../.gitconfig", False),
        ("[core]\n\thooksPath = scripts/hooks", False),
        ('[filter "tidy"]\n\tclean = python tidy.py', False),
    ],
)
def test_without_a_level_git_is_asked_about_if_an_edit_could_choose_what_it_runs(project, config, is_safe):
    (project / ".git/config").write_text(config)
    assert is_harmless("git status", project) == is_safe
    assert is_harmless("git status", project, CONFINING)
