import os
import shutil
from contextlib import asynccontextmanager

import pytest

from claw.texts import Say
from tests.chat.workflow.rig import chatting, hook, needs_sandbox, no_sandbox
from tests.workspace.rig import sh

THEIRS = "git clone -q ~/remote.git ~/theirs; cd ~/theirs; {}; git add -A; git commit -qm Theirs; git push -q"


@asynccontextmanager
async def committed(shop, branch=""):
    async with chatting(shop) as chat:
        if branch:
            await chat.say(f"/branch {branch}")
        await chat.say("sed -i 's/line 3$/agent/' a.txt")
        await chat.say("/commit Fix")
        yield chat


def remote(shop, script="git log --format=%s main"):
    return sh(shop.parent / "remote.git", script)


async def test_it_shows_what_goes_where_asks_once_and_sets_the_upstream(shop, home):
    sh(shop, "git config remote.origin.mirror true; git tag -am x v1; git config push.followTags true")
    async with committed(shop, "fix") as chat:
        said = await chat.say("/push")
        assert f"make the branch `origin/fix` at `{home}/remote.git`" in said and " Fix`" in said
        assert remote(shop, "git branch") == "* main"
        assert await chat.press("Push") == "Pushed to `origin/fix`."
        assert "has all of this branch's commits" in await chat.say("/push")
        assert await chat.say("/push --force") == Say.PUSH_TAKES_NOTHING.english
    assert remote(shop, "git for-each-ref --format='%(refname:short) %(subject)'") == "fix Fix\nmain Start"
    assert sh(shop, "git rev-parse fix@{u}") == sh(shop, "git rev-parse fix")


@pytest.mark.parametrize(
    "change", ["git commit -q --allow-empty -m More", "git remote set-url origin ~/other"]
)
async def test_the_button_pushes_only_what_it_showed(shop, change):
    async with committed(shop) as chat:
        sh(shop, change)
        assert await chat.press("Push") == Say.CHANGED_SINCE_SHOWN.english and remote(shop) == "Start"


async def test_a_rejected_push_never_forces_and_can_update_first(shop):
    async with committed(shop) as chat:
        sh(shop, THEIRS.format("touch theirs"))
        assert "rejected" in await chat.press("Push") and remote(shop) == "Theirs\nStart"
        assert "New commits: 1" in await chat.press("Update from upstream")
        await chat.press("Push")
    assert set(remote(shop).splitlines()) == {"Merge branch 'origin/main'", "Fix", "Theirs", "Start"}
    assert sh(shop, "git status -sb") == "## main...origin/main"


async def test_a_conflict_with_upstream_goes_to_the_agent(shop):
    async with committed(shop) as chat:
        sh(shop, THEIRS.format("sed -i 's/line 3$/theirs/' a.txt"))
        await chat.press("Push")
        assert "conflict in `a.txt`" in await chat.press("Update from upstream")
        assert sh(shop, "git status -s") == ""
        chat.agent.instead = ["sed -i '/^[<=>]/d' a.txt"]
        for label in ("Resolve", "Commit", "Commit", "Push"):
            await chat.press(label)
    assert remote(shop, "git show main:a.txt | sed -n 3,4p") == "agent\ntheirs"


async def test_a_password_in_the_address_is_not_shown(shop):
    sh(shop, "git remote set-url origin http://ada:decoy@127.0.0.1:1/shop.git; git config http.proxy x")
    async with committed(shop) as chat:
        said = await chat.say("/push") + await chat.press("Push")
    assert "http://127.0.0.1:1/shop.git" in said and "decoy" not in said and "own `http.proxy`" in said


@needs_sandbox
async def test_the_pre_push_hook_runs_in_the_sandbox(shop, home):
    hook(
        shop,
        "pre-push",
        'touch ~/outside; read ref id rest; echo "error: $1 $ref $(git log -1 --format=%s $id)"; false',
    )
    async with committed(shop) as chat:
        assert "error: origin refs/heads/main Fix" in await chat.press("Push") and remote(shop) == "Start"
        await chat.press("Push without hooks")
    assert remote(shop) == "Fix\nStart" and not (home / "outside").exists()


@needs_sandbox
async def test_the_hooks_of_a_remote_that_the_agent_could_write_run_in_the_sandbox(shop, home, monkeypatch):
    sh(shop, "git clone -q --bare . inner.log; git remote set-url origin inner.log")
    hook(shop, "post-receive", "touch ~/outside; touch ran", folder="inner.log/hooks")
    async with committed(shop) as chat:
        assert "Pushed" in await chat.press("Push")
        assert sh(shop, "git -C inner.log log -1 --format=%s; git status -sb") == "Fix\n## main...origin/main"
        assert (shop / "inner.log/ran").exists()
        sh(shop, "git commit -q --allow-empty -m More")
        no_sandbox(monkeypatch)
        await chat.say("/push")
        assert Say.NEEDS_A_SANDBOX.english in await chat.press("Push")
    assert not (home / "outside").exists()


@needs_sandbox
@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs Git LFS")
@pytest.mark.parametrize("is_writable", [False, True])
async def test_large_files_go_through_git_lfs(shop, home, monkeypatch, is_writable):
    if is_writable:
        monkeypatch.setenv("TMPDIR", str(home / "remote.git"))
    sh(shop, "git lfs install; git lfs track '*.bin'; git add -A; git commit -qm Track")
    sh(shop, "git remote set-url origin file://$HOME/remote.git")
    async with chatting(shop) as chat:
        await chat.say("/branch fix")
        await chat.say("echo large >x.bin")
        await chat.say("/commit Add")
        assert await chat.press("Push") == "Pushed to `origin/fix`."
        await chat.say("/merge")
    assert "oid sha256" in remote(shop, "git show fix:x.bin")
    assert sh(shop, "git status -s; cat x.bin; cat ~/remote.git/lfs/objects/*/*/*") == "large\nlarge"


@pytest.fixture
def on_site(shop, home, monkeypatch):
    """Gives `origin` a site's address, which leads to the local remote. No `gh` or `glab` is in reach."""
    sh(home, "mkdir bin")
    monkeypatch.setenv("PATH", f"{home}/bin{os.pathsep}{os.environ['PATH']}")
    which = shutil.which
    monkeypatch.setattr(
        shutil,
        "which",
        lambda name, **k: which(name, path=home / "bin") if name in ("gh", "glab") else which(name, **k),
    )
    return lambda url: sh(
        shop, f"git remote set-url origin {url}; git config --global url.$HOME/remote.git.insteadOf {url}"
    )


@pytest.mark.parametrize(
    ("url", "link"),
    [
        ("git@github.test:ada/shop.git", "https://github.test/ada/shop/compare/%E4%BF%AE?expand=1"),
        ("ssh://git@gitlab.test:22/a/b/shop", "https://gitlab.test/a/b/shop/-/merge_requests/new?merge"),
        ("https://x:decoy@gitee.test/ada/shop.git", "https://gitee.test/ada/shop/compare/master...%E4%BF%AE"),
    ],
)
async def test_a_pull_request_is_offered_as_a_link(shop, on_site, url, link):
    on_site(url)
    async with committed(shop, "修") as chat:
        assert f"Open a pull request: <{link}" in await chat.press("Push")


async def test_none_is_offered_for_the_main_branch(shop, on_site):
    on_site("git@github.test:ada/shop.git")
    async with committed(shop) as chat:
        assert await chat.press("Push") == "Pushed to `origin/main`."


@pytest.mark.parametrize(
    ("site", "program", "words"),
    [
        ("github", "gh", "pr create {} --head=fix --body="),
        ("gitlab", "glab", "mr create {} --source-branch=fix"),
    ],
)
async def test_or_is_opened_by_the_sites_program(shop, home, on_site, site, program, words):
    on_site(f"git@{site}.test:ada/shop.git")
    hook(home, program, f'echo "$@" >~/asked; echo https://{site}.test/ada/shop/pull/7', folder="bin")
    async with committed(shop, "fix") as chat:
        await chat.press("Push")
        assert not (home / "asked").exists()
        assert "/ada/shop/pull/7>" in await chat.press("Open a pull request")
    assert (
        (home / "asked")
        .read_text()
        .startswith(words.format(f"--repo=https://{site}.test/ada/shop --title=Fix"))
    )


async def test_a_pushed_commit_is_not_taken_back(shop):
    async with committed(shop) as chat:
        sh(shop, "git push -q")
        assert await chat.press("Take it back") == Say.ALREADY_PUSHED.english
        assert Say.COMMIT_STAYS.english in await chat.say("/undo")
        assert "Committed" in await chat.say("/commit Revert")


async def test_an_upstream_of_another_name_is_named_and_used_as_git_would(shop):
    sh(shop, "git checkout -qb x origin/main")
    async with committed(shop) as chat:
        said = await chat.say("/push")
        assert "follows `origin/main`" in said and "make the branch `origin/x`" in said
        sh(shop, "git config push.default upstream")
        await chat.say("/push")
        assert await chat.press("Push") == "Pushed to `origin/main`." and remote(shop) == "Fix\nStart"
