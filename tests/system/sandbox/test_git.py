"""A turn can only read Git's files, and can never leave behind something that Git would run."""

import tempfile
from pathlib import Path

import pytest

from claw.system.sandbox.protected import UnmountedPaths
from tests.system.sandbox.rig import Machine, write

COMMIT = "echo more >>README && git commit -qam second"
LOOK = "git status && git diff && git log"

at_both_levels = pytest.mark.parametrize("level", ["edit", "develop"])


@pytest.fixture(params=["outside /tmp", "in /tmp"])
def elsewhere(request, machine):
    """A folder beside the project. In /tmp, a turn can write in it."""
    with tempfile.TemporaryDirectory(dir=machine.root if "outside" in request.param else "/tmp") as name:
        yield Path(name).resolve()


def open_git(machine):
    """Make a repository, and name its `.git` in `additionalDirs`."""
    git = machine.make_repository() / ".git"
    machine.work_in(machine.project, extra_folders=(git,))
    return git


@pytest.mark.parametrize(("level", "commits"), [("edit", "1"), ("develop", "1"), ("full", "2")])
async def test_only_full_commits(machine, level, commits):
    machine.make_repository()
    assert (await machine.sh(LOOK, level=level)).status == 0
    await machine.sh(COMMIT, level=level)
    assert machine.git("rev-list", "--count", "HEAD").strip() == commits


@at_both_levels
@pytest.mark.parametrize("project", [".", "web"])
async def test_a_git_folder_that_is_named_takes_commits(machine, level, project):
    git = open_git(machine)
    machine.work_in(machine.project / project, extra_folders=(git,))
    assert (await machine.sh("git commit --allow-empty -m second", level=level)).status == 0


@at_both_levels
async def test_hooks_and_config_cannot_be_changed_or_moved_away(machine, level):
    git = open_git(machine)
    assert await machine.writable(git / "config", git / "hooks/pre-commit", level=level) == []
    script = "git config a.b c || mv .git/hooks h || mv .git/config c || mv .git g || rm .git/config"
    assert (await machine.sh(script, level=level)).status != 0


@pytest.mark.parametrize("name", ["commondir", "config.worktree", "hooks/pre-commit", "modules/x/config"])
async def test_what_was_missing_is_made_read_only_or_moved_aside(machine, name):
    git = open_git(machine)
    (git / "hooks").rename(git / "old")
    outcome = await machine.sh('mkdir -p "$(dirname "$1")"; echo .. >"$1"', git / name)
    assert outcome.moved == ([] if "/" in name else [git / name]) and not (git / name).exists()


@pytest.mark.parametrize(
    ("file", "text", "protected"),
    [
        ("project/.git/config", "[core]\n\thooksPath = tools/hooks # ours", "tools/hooks/pre-commit"),
        ("project/.git/config", '[core] HooksPath = "my #1"', "my #1/pre-commit"),
        ("project/.git/config", "[core]\nhooksPath = .husky/_", ".husky/pre-commit"),
        ("project/.git/config", "[core]\nhooksPath = ~/project/h", "h/pre-commit"),
        ("project/.git/config", "[include]\npath = ../shared", "shared"),
        ("project/.git/config", "[include]\npath = ../first", "included/pre-commit"),
        ("project/.git/config.worktree", "[core]\nhooksPath = h", "h/pre-commit"),
        (".gitconfig", "[core]\nhooksPath = .githooks", ".githooks/pre-commit"),
    ],
)
async def test_what_a_config_names_is_read_only_too(machine, file, text, protected):
    project = machine.make_repository()
    write(project / "first", "[include]\npath = first\n[core]\nhooksPath = included")
    write(machine.home / file, text)
    assert await machine.writable(write(project / protected, ""), project / "README") == [project / "README"]


async def test_a_script_that_a_hook_links_to_is_read_only(machine):
    project = machine.make_repository()
    (project / ".git/hooks/pre-commit").symlink_to("../../scripts/check")
    files = [write(project / "scripts/other"), write(project / "scripts/check")]
    assert await machine.writable(*files) == files[:1]


async def test_hooks_that_a_repository_around_the_project_keeps_in_it_are_read_only(machine):
    machine.git("config", "core.hooksPath", "web/hooks", at=machine.make_repository())
    machine.work_in(machine.project / "web")
    assert await machine.writable(write(machine.project / "hooks/pre-commit")) == []


async def test_the_users_own_config_is_read_only_in_a_project_that_is_the_home_folder(machine):
    machine.work_in(machine.home)
    assert await machine.writable(write(machine.home / ".gitconfig", "")) == []


async def test_a_git_folder_under_another_name_is_protected(machine):
    project = machine.make_repository()
    (project / ".git").rename(project / ".store")
    write(project / ".git", "gitdir: .store")
    names = (".git", ".store/config", ".store/hooks/x", ".store/HEAD", "README")
    assert await machine.writable(*(project / name for name in names)) == [project / "README"]


@at_both_levels
@pytest.mark.parametrize("project", [".", "web"])
async def test_a_linked_worktree_only_reads_its_repository(machine, elsewhere, level, project):
    git, linked = machine.make_repository(elsewhere / "main") / ".git", elsewhere / "linked"
    machine.git("worktree", "add", linked, at=git.parent)
    machine.work_in(linked / project)
    assert (await machine.sh(LOOK, level=level)).status == 0
    names = ("config", "hooks/x", "HEAD", "objects/x", "refs/x", "logs/x", "worktrees/linked/index")
    files = [machine.project / "new", linked / ".git", *(git / name for name in names)]
    assert await machine.writable(*files, level=level) == files[:1]


async def test_a_repository_around_the_project_is_only_read(machine, elsewhere):
    machine.work_in(machine.make_repository(elsewhere) / "web")
    files = [machine.project / "new", elsewhere / ".git/HEAD", elsewhere / ".git/hooks/x"]
    assert await machine.writable(*files) == files[:1]


@pytest.mark.parametrize("project", [".", "libs/part"])
async def test_a_submodule_is_only_read_from_either_project(machine, elsewhere, project):
    top = machine.make_repository(elsewhere)
    machine.git("submodule", "add", machine.make_repository(machine.root / "part"), "libs/part", at=top)
    machine.work_in(top / project)
    part, module = top / "libs/part", top / ".git/modules/libs/part"
    assert (await machine.sh(f'cd "$1" && {LOOK}', part)).status == 0
    files = [part / "README", part / ".git", *(module / name for name in ("config", "hooks/x", "index"))]
    assert await machine.writable(*files) == files[:1]


@pytest.mark.parametrize("named", [".git", ".git/worktrees/theirs", "."])
async def test_a_project_cannot_name_another_repository_to_write_in_it(machine, named):
    other = machine.make_repository(machine.root / "other")
    machine.git("worktree", "add", machine.root / "theirs", at=other)
    write(machine.project / ".git", f"gitdir: {other / named}")
    assert await machine.writable(other / named / "new", other / ".git/objects/new") == []


async def test_a_commondir_that_a_background_command_left_is_moved_aside_by_the_next_turn(machine):
    planted = write(open_git(machine) / "commondir", "../elsewhere")
    assert (await machine.sh("true")).moved == [planted]


@at_both_levels
@pytest.mark.parametrize("prepare", [open_git, Machine.make_repository])
def test_the_first_worktree_is_left_alone_even_if_it_is_made_during_a_turn(machine, level, prepare):
    prepare(machine)
    unmounted = UnmountedPaths(machine.policy(level).absent)
    machine.git("worktree", "add", machine.root / "second")
    assert unmounted.restore() == []
    assert machine.git("status", "--short", at=machine.root / "second") == ""
