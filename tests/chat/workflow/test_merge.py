from contextlib import asynccontextmanager

import pytest

from claw.texts import Say
from tests.chat.workflow.rig import chatting, hook, needs_sandbox
from tests.workspace.rig import sh
from tests.workspace.test_checkpoints_model import read_folder

STATE = "git for-each-ref; git ls-files --stage; git status -s"


@asynccontextmanager
async def on_branch(shop, script="sed -i 's/line 3$/agent/' a.txt; echo x >new"):
    async with chatting(shop) as chat:
        await chat.say("/branch fix")
        await chat.say(script)
        await chat.say("/commit Fix")
        yield chat, chat.agent.requests[0].workspace.folder


@pytest.mark.parametrize("meanwhile", ["true", "git mv a.txt c.txt; echo x >>c.txt; git commit -qam Other"])
async def test_it_merges_around_uncommitted_work_and_can_be_taken_back(shop, meanwhile):
    async with on_branch(shop) as (chat, _):
        sh(shop, f"{meanwhile}; echo staged >>b.txt; git add b.txt; echo unstaged >>b.txt")
        before = sh(shop, STATE), read_folder(shop)
        assert "Merged `fix` into `main`. Files changed: 2." in await chat.press("Merge")
        assert (
            sh(shop, "git merge-base --is-ancestor fix main; git status -s; grep -h agent *")
            == "MM b.txt\nagent"
        )
        take_back = chat.buttons()["Take it back"]
        assert "has all of this branch's commits" in await chat.say("/merge")
        await chat.say(take_back, pressed=True)
        assert (sh(shop, STATE), read_folder(shop)) == before


@pytest.mark.parametrize(
    ("work", "name"),
    [
        ("echo x >>a.txt", "a.txt"),
        ("echo mine >new", "new"),
        ("echo mine >new; echo new >.git/info/exclude", "new"),
        ("mkdir new; touch new/mine", "new/mine"),
    ],
)
async def test_it_never_touches_uncommitted_work(shop, work, name):
    async with on_branch(shop) as (chat, _):
        before = sh(shop, f"{work}; {STATE}"), read_folder(shop)
        assert f"uncommitted work in `{name}`" in await chat.say("/merge")
        assert (sh(shop, STATE), read_folder(shop)) == before


async def test_a_conflict_changes_nothing_and_the_agent_can_resolve_it(shop):
    async with on_branch(shop) as (chat, worktree):
        sh(shop, "sed -i 's/line 3$/person/' a.txt; echo x >>b.txt; git commit -qam Other")
        before = [(sh(each, STATE), read_folder(each)) for each in (shop, worktree)]
        for ending in ("/merge abort", "/commit"):
            assert "conflict in `a.txt`" in await chat.say("/merge")
            assert [(sh(each, STATE), read_folder(each)) for each in (shop, worktree)] == before
            chat.agent.instead = ["grep -q '^<<<<<<<' a.txt"]
            await chat.press("Resolve")
            assert "still conflict markers in `a.txt`" in await chat.say("/commit")
            await chat.say("sed -i '/^[<=>]/d' a.txt")
            assert await chat.say("/merge") == Say.MERGE_UNDER_WAY.english
            await chat.say(ending)
        await chat.press("Commit")
        await chat.press("Merge")
        assert sh(shop, "git log -1 --format=%s; sed -n 3,4p a.txt") == "Merge branch 'main'\nagent\nperson"
        assert sh(worktree, "git status -s; git rev-parse -q --verify MERGE_HEAD || true") == ""


async def test_a_button_merges_only_what_it_was_shown_with(shop):
    async with on_branch(shop) as (chat, _):
        sh(shop, "git checkout -qb release")
        assert await chat.press("Merge") == Say.CHANGED_SINCE_SHOWN.english and not (shop / "new").exists()


@needs_sandbox
async def test_a_hook_runs_in_the_sandbox_or_is_named(shop, home):
    async with on_branch(shop) as (chat, _):
        sh(shop, "git commit -q --allow-empty -m Other")
        hook(shop, "post-merge", "touch ~/outside; touch ran.log")
        hook(shop, "pre-merge-commit", "touch ~/outside")
        assert "did not run for the merge: `pre-merge-commit`" in await chat.say("/merge")
    assert (shop / "ran.log").exists() and not (home / "outside").exists()
