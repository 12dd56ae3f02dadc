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
            assert "- `a.txt`" in await chat.say(ending) and sh(worktree, "git rev-parse MERGE_HEAD")
            await chat.press(next(iter(chat.buttons())))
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


async def test_resolving_loses_no_file_whose_conflict_has_no_markers(shop):
    sh(shop, r"printf '\0a' >bin; git add -A; git commit -qm c")
    async with on_branch(shop, r"printf '\0ours' >bin; echo ours >>b.txt") as (chat, worktree):
        sh(shop, r"printf '\0theirs' >bin; git rm -q b.txt; git commit -qam Other")
        await chat.say("/merge")
        chat.agent.instead = ["true"]
        await chat.press("Resolve")
        assert sh(worktree, "tail -c 4 bin; tail -1 b.txt") == "oursours"
        assert "- `b.txt` (had a conflict)\n- `bin` (had a conflict)" in await chat.say("/commit Done")


async def test_a_persons_own_merge_is_neither_finished_nor_given_up_unasked(shop):
    sh(shop, "git checkout -qb x; touch x; git add x; git commit -qm x; git checkout -q main")
    merging = sh(shop, "git merge -q --no-ff --no-commit x; git rev-parse MERGE_HEAD")
    async with chatting(shop, level="develop") as chat:
        for text in ("touch y ## commit Typo", "/commit Typo"):
            assert Say.FINISHES_A_MERGE.english in await chat.say(text)
        await chat.say("/merge abort")
        sh(shop, "echo more >>x")
        assert Say.ASK_ABORT.english in await chat.press("Give it up")
    assert sh(shop, "git rev-parse MERGE_HEAD") == merging


async def test_the_repositorys_own_way_of_merging_a_file_is_followed(shop):
    sh(shop, "echo 'a.txt merge=union' >.gitattributes; git add -A; git commit -qm c")
    async with on_branch(shop) as (chat, _):
        sh(shop, "sed -i 's/line 3$/person/' a.txt; git commit -qam Other")
        assert "Merged" in await chat.say("/merge") and sh(shop, "sed -n 3,4p a.txt") == "person\nagent"


async def test_a_pushed_branchs_merge_can_be_taken_back_and_a_running_turn_is_not_blamed(shop):
    async with on_branch(shop) as (chat, _):
        await chat.press("Push")
        await chat.say("/merge")
        bobs = await chat.start("true ## wait now", sender="bob")
        await chat.agent.waiting["now"].wait()
        assert "Took the merge back" in await chat.press("Take it back")
        chat.agent.may_go_on["now"].set()
        assert Say.SHARED_FOLDER.english in await chat.finish(bobs)
