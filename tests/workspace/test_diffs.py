import hashlib
import os
import subprocess

import pytest

from claw.config.paths import Paths
from claw.core.files import FileRefused, Refusal
from claw.core.turns import Workspace
from claw.workspace import diffs
from tests.attachments.slow_disk import no_disk_work_on_the_loop

COMMIT = "git add -A; git -c user.name=t -c user.email=t@example.com commit -qm c"


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    sh(tmp_path, "git init -q repo; cd repo; mkdir sub; echo old >a; echo old >sub/b")
    return tmp_path / "repo"


def sh(folder, script):
    env = {name: os.environ[name] for name in ("HOME", "PATH")}
    subprocess.run(["sh", "-ec", script], cwd=folder, env=env, check=True, capture_output=True)


async def diff(folder):
    return (await diffs.diff(Workspace(folder), Paths.beside(folder.home() / "node.json"))).patch.decode()


async def refusal(folder):
    with pytest.raises(FileRefused) as caught:
        await diff(folder)
    return caught.value.refusal


async def test_every_kind_of_change_shows_and_nothing_is_written(repo):
    assert (await diff(repo)).count("+old") == 2
    sh(repo, COMMIT)
    assert await diff(repo) == ""
    sh(repo, "echo staged >a; git add a; echo unstaged >sub/b; echo 新 >sub/说明.md; git init -q nested")
    sh(repo, "echo hidden >x; echo x >.git/info/exclude; echo hidden >../node.json; ln ../node.json own")
    sh(repo, "git update-index --split-index")
    before = {file: file.stat().st_mtime_ns for file in repo.rglob("*")}
    whole, part = await diff(repo), await diff(repo / "sub")
    assert all(line in whole for line in ("+staged", "+unstaged", "+++ b/sub/说明.md", "+新"))
    assert "hidden" not in whole
    assert "+++ b/说明.md" in part
    assert "+staged" not in part
    assert before == {file: file.stat().st_mtime_ns for file in repo.rglob("*")}


@pytest.mark.parametrize(
    ("trap", "trigger"),
    [
        ("git config filter.x.clean ~/helper", "git diff"),
        ("git config filter.x.process ~/helper", "git diff"),
        ("git config filter.x.smudge ~/helper", "git cat-file --filters HEAD:a"),
        ("git config diff.x.textconv ~/helper", "git diff"),
        ("git config diff.external ~/helper", "git diff"),
        ("git config core.fsmonitor ~/helper", "git diff"),
        ("cp ~/helper .git/hooks/post-index-change", "git add a"),
        (
            f"git init -q s; cd s; touch f; {COMMIT}; cd ..; git add s;"
            "git -C s config core.fsmonitor ~/helper",
            "git diff",
        ),
        (
            "git config remote.o.promisor true; git config remote.o.url ~/repo;"
            "git config remote.o.uploadpack ~/helper;"
            "rm .git/objects/$(git rev-parse HEAD:a | sed 's,..,&/,')",
            "git diff",
        ),
    ],
)
async def test_no_helper_runs_though_plain_git_runs_it(repo, trap, trigger):
    sh(repo, "printf '#!/bin/sh\\ntouch ~/marker; exit 1' >~/helper; chmod +x ~/helper")
    sh(
        repo,
        f"{COMMIT}; echo new >a; echo '* filter=x diff=x' >.gitattributes;"
        f"git config core.pager ~/helper; {trap}",
    )
    if "promisor" in trap:
        assert await refusal(repo) == Refusal.GIT_FAILED
    else:
        assert "+new" in await diff(repo)
    assert not (repo.parent / "marker").exists()
    sh(repo, f"{trigger} || true")
    assert (repo.parent / "marker").exists()


async def test_git_is_not_led_outside_but_a_linked_work_tree_works(repo, tmp_path):
    sh(repo, f"{COMMIT}; git worktree add -q ../linked; echo new >../linked/a")
    assert "+new" in await diff(tmp_path / "linked")
    sh(repo, "mkdir ~/other; echo secret >~/other/a; git config core.worktree ~/other")
    assert await diff(repo) == ""
    sh(repo, "git config --unset core.worktree; mkdir -p zz/other; touch zz/other/a; git add zz")
    index = repo / ".git/index"
    body = index.read_bytes()[:-20].replace(b"zz/other/a", b"../other/a")
    index.write_bytes(body + hashlib.sha1(body).digest())
    assert await refusal(repo) == Refusal.GIT_FAILED
    sh(tmp_path, "mkdir thief; echo gitdir: ~/repo/.git >thief/.git")
    assert await refusal(tmp_path / "thief") == Refusal.GIT_FAILED


async def test_limits(repo, tmp_path, monkeypatch):
    assert await refusal(tmp_path) == Refusal.NO_REPOSITORY
    monkeypatch.setattr(diffs, "MAX_FILE_BYTES", 200)
    assert await refusal(repo) == Refusal.TOO_LARGE
    monkeypatch.setattr(diffs, "MAX_SECONDS", 0.2)
    sh(repo, "rm .git/config; mkfifo .git/config")
    assert await refusal(repo) == Refusal.GIT_FAILED


async def test_the_scratch_repository_is_made_and_deleted_off_the_event_loop(repo, tmp_path):
    with no_disk_work_on_the_loop():
        assert await diff(repo)
    assert not list((tmp_path / "node-attachments").iterdir())


async def test_an_index_cannot_spell_a_withheld_file_another_way(repo):
    sh(repo, "echo hidden >../node.json; ln ../node.json sub/own; touch sub/xown; git add sub/xown")
    index = repo / ".git/index"
    body = index.read_bytes()[:-20].replace(b"sub/xown", b"sub//own")
    index.write_bytes(body + hashlib.sha1(body).digest())
    assert [await refusal(folder) for folder in (repo, repo / "sub")] == [Refusal.GIT_FAILED] * 2


async def test_the_users_own_ignore_list_applies(repo):
    sh(repo, "echo a >~/ignored; git config --global core.excludesFile '~/ignored'")
    assert (await diff(repo)).count("+old") == 1


async def test_a_project_may_hold_claws_own_folder(repo):
    changes = await diffs.diff(Workspace(repo), Paths.beside(repo / "node.json"))
    assert (changes.patch.count(b"diff --git"), changes.left_out) == (2, frozenset())
