"""A turn can commit at develop, and can never leave behind something that Git would run."""

import pytest

from claw.system.sandbox.protected import UnmountedPaths
from tests.system.sandbox.rig import write

COMMIT = "echo more >>README && git commit -qam second"


@pytest.mark.parametrize(("level", "commits"), [("edit", "1"), ("develop", "2")])
async def test_only_develop_commits(machine, level, commits):
    machine.make_repository()
    assert (await machine.sh("git status && git log", level=level)).status == 0
    await machine.sh(COMMIT, level=level)
    assert machine.git("rev-list", "--count", "HEAD").strip() == commits


@pytest.mark.parametrize("level", ["edit", "develop"])
async def test_hooks_and_config_cannot_be_changed_or_moved_away(machine, level):
    git = machine.make_repository() / ".git"
    assert await machine.writable(git / "config", git / "hooks/pre-commit", level=level) == []
    script = "git config a.b c || mv .git/hooks h || mv .git/config c || mv .git g || rm .git/config"
    assert (await machine.sh(script, level=level)).status != 0


@pytest.mark.parametrize("name", ["commondir", "config.worktree", "hooks/pre-commit", "modules/x/config"])
async def test_what_was_missing_is_made_read_only_or_moved_aside(machine, name):
    git = machine.make_repository() / ".git"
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
    assert (
        await machine.writable(*(project / name for name in (".git", ".store/config", ".store/hooks/x")))
        == []
    )
    assert (await machine.sh(COMMIT)).status == 0


async def test_a_linked_worktree_commits_and_touches_nothing_else_of_its_repository(machine):
    main = machine.make_repository(machine.root / "main")
    machine.git("worktree", "add", machine.project, at=main)
    assert (await machine.sh(COMMIT, level="edit")).status != 0
    assert (await machine.sh(COMMIT)).status == 0
    assert machine.git("log", "-1", "--format=%s") == "second\n"
    names = (
        "config",
        "hooks/x",
        "HEAD",
        "../README",
        "worktrees/project/commondir",
        "worktrees/project/gitdir",
    )
    assert await machine.writable(machine.project / ".git", *(main / ".git" / name for name in names)) == []
    machine.work_in(main)
    assert await machine.writable(main / ".git/worktrees/project/commondir") == []


@pytest.mark.parametrize("project", [".", "libs/part"])
async def test_a_submodule_commits_from_either_project_and_keeps_its_hooks(machine, project):
    top = machine.make_repository()
    machine.git("submodule", "add", machine.make_repository(machine.root / "part"), "libs/part")
    machine.work_in(top / project)
    assert (await machine.sh(f'cd "$1" && {COMMIT}', top / "libs/part", level="edit")).status != 0
    assert (await machine.sh(f'cd "$1" && {COMMIT}', top / "libs/part")).status == 0
    module = top / ".git/modules/libs/part"
    assert await machine.writable(module / "config", module / "hooks/x", top / "libs/part/.git") == []


@pytest.mark.parametrize("named", [".git", ".git/worktrees/theirs", "."])
async def test_a_project_cannot_name_another_repository_to_write_in_it(machine, named):
    other = machine.make_repository(machine.root / "other")
    machine.git("worktree", "add", machine.root / "theirs", at=other)
    write(machine.project / ".git", f"gitdir: {other / named}")
    assert await machine.writable(other / named / "new", other / ".git/objects/new") == []


async def test_a_forged_repository_cannot_link_to_another_folder_to_write_in_it(machine):
    forged, outside = machine.root / "forged", write(machine.root / "outside/file")
    write(forged / "HEAD", "ref: refs/heads/main")
    write(forged / "worktrees/x/gitdir", str(machine.project / ".git"))
    (forged / "objects").symlink_to(outside.parent)
    write(machine.project / ".git", f"gitdir: {forged}/worktrees/x")
    assert await machine.writable(outside, forged / "objects/file") == []


@pytest.mark.parametrize(("file", "text"), [("gitdir", "{}/.git"), ("config", "[core]\nworktree = {}")])
async def test_another_project_cannot_pose_as_this_ones_repository(machine, file, text):
    other = write(machine.home / "worktrees/other" / file, text.format(machine.project)).parent
    write(machine.project / ".git", f"gitdir: {other}")
    assert await machine.writable(other / "new", write(machine.home / "logs/file")) == []


async def test_a_commondir_that_a_background_command_left_is_moved_aside_by_the_next_turn(machine):
    planted = write(machine.make_repository() / ".git/commondir", "../elsewhere")
    assert (await machine.sh("true")).moved == [planted]


def test_the_users_first_worktree_is_left_alone_even_if_it_is_made_during_a_turn(machine):
    machine.make_repository()
    unmounted = UnmountedPaths(machine.policy().absent)
    machine.git("worktree", "add", machine.root / "second")
    assert unmounted.restore() == []
    assert machine.git("status", "--short", at=machine.root / "second") == ""
