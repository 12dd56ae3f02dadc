from pathlib import Path

import pytest

from claw.chat.turn import moving
from claw.texts import Say
from claw.workspace import worktrees
from tests.chat.workflow.rig import chatting, needs_sandbox
from tests.fakes.world import memory_store
from tests.workspace.rig import sh


async def where(chat, **fields):
    await chat.say("true", **fields)
    return chat.agent.requests[-1].workspace.folder


async def test_a_chat_works_apart_until_it_goes_back_and_keeps_its_thread(shop):
    store = memory_store()
    async with chatting(shop, store=store) as chat:
        await chat.say("touch uncommitted")
        said = await chat.say("/branch 修复　登录")
        assert "new branch `修复-登录`" in said and Say.CHANGES_STAY_BEHIND.english in said
        await chat.say("touch mine")
        assert "You now work in" in chat.agent.prompts[-1] and chat.agent.requests[-1].thread == "thread-1"
    async with chatting(shop, store=store) as chat:
        folder = await where(chat)
        assert sh(folder, "git status -sb") == "## 修复-登录\n?? mine" and chat.agent.prompts == ["true"]
        assert await where(chat, sender="bob") == shop and not (shop / "mine").exists()
        assert "- `修复-登录` · has a folder (current)" in await chat.say("/branch 列表")
        await chat.press("main")
        assert await where(chat) == shop and (folder / "mine").exists()


async def test_a_task_that_was_sent_first_runs_where_it_was_meant(shop):
    async with chatting(shop) as chat:
        for text in ("## wait now", "touch before", "/branch fix"):
            await chat.start(text)
        last = await chat.start("touch after")
        chat.agent.may_go_on["now"].set()
        await chat.finish(last)
        assert [sh(each, "git status -s") for each in (shop, await where(chat))] == ["?? before", "?? after"]


async def test_a_thread_that_cannot_move_is_summarised_for_a_new_one(shop, monkeypatch):
    monkeypatch.setattr(moving, "_moves_threads", lambda *_: False)
    async with chatting(shop) as chat:
        await chat.say("true")
        await chat.say("/branch fix")
        chat.agent.instead = ["true"]
        assert "starts with a summary" in await chat.say("touch x")
        _, asked, task = chat.agent.requests
        assert (asked.thread, asked.workspace.folder, asked.workspace.level) == ("thread-1", shop, "read")
        assert task.thread is None and task.prompt.endswith("> done")
        assert await chat.say("true") == "done"


async def test_an_existing_or_remote_branch_is_checked_out_and_a_subfolder_stays_one(shop):
    sh(
        shop,
        "mkdir app; touch app/x; git add -A; git commit -qm c; git branch Local; git push -q origin main:far",
    )
    async with chatting(shop / "app") as chat:
        assert "works on `Local`" in await chat.say("/branch local")
        assert "works on `far`" in await chat.say("/branch origin/far")
        assert sh(await where(chat), "git rev-parse --show-prefix --abbrev-ref @{u}") == "app/\norigin/far"


@pytest.mark.parametrize("name", ["--force", "a..b", "../x", "HEAD", "x" * 101])
async def test_a_bad_name_is_refused(shop, name):
    async with chatting(shop) as chat:
        assert "cannot be a branch's name" in await chat.say(f"/branch {name}")
    assert sh(shop, "git branch") == "* main"


async def test_other_refusals_name_their_cure(shop, monkeypatch):
    sh(shop, "git worktree add -q ~/own")
    monkeypatch.setattr(worktrees, "MAX_WORKTREES", 1)
    async with chatting(shop) as chat:
        assert "is checked out in" in await chat.say("/branch own")
        await chat.say("/branch one")
        assert "/branch remove" in await chat.say("/branch two")
        sh(shop, f"rm -r {await where(chat)}")
        assert "is gone" in await chat.say("true") and "is gone" in await chat.say("/undo")
        await chat.say("/branch one")
        assert (await where(chat) / "a.txt").exists()
        await chat.say("/access read")
        assert (
            await chat.say("/branch two") == await chat.say("/branch remove one") == Say.NOT_AT_READ.english
        )


@needs_sandbox
async def test_files_are_copied_and_the_setup_runs_once_in_the_sandbox(shop, home):
    sh(shop, "mkdir conf; echo A=1 | tee .env conf/x.local key; chmod 600 .env; ln -s ~ conf/home")
    setup = "touch ~/outside; test -e go && echo ran >>setup.log"
    copy = (".env", "conf/*.local", "key", "conf/home/.gitconfig", "missing")
    async with chatting(shop, copy=copy, setup=setup, settings={"hide": ("key",)}) as chat:
        said = await chat.say("/branch fix")
        assert (
            "Copied `.env`, `conf/x.local`." in said and "did not copy `key`, `conf/home/.gitconfig`" in said
        )
        assert Say.SETUP_RUNS_AGAIN.english in said
        await chat.say("touch go")
        assert "✅" in await chat.say("/branch fix") and "✅" not in await chat.say("/branch fix")
        assert sh(await where(chat), "cat setup.log; stat -c %a .env") == "ran\n600"
    assert not (home / "outside").exists()


@pytest.mark.parametrize(
    "work",
    [
        "echo x >>a.txt",
        "touch new",
        "touch notes.log",
        "git init -q n; touch n/x",
        "git update-index --skip-worktree a.txt; echo x >>a.txt",
        "git checkout -q --detach",
    ],
)
async def test_unsaved_work_is_never_removed_without_asking(shop, work):
    async with chatting(shop) as chat:
        await chat.say("/branch fix")
        folder = await where(chat)
        sh(folder, work)
        assert await chat.say("/branch remove fix", sender="bob") == Say.WORKTREE_IS_FOR_OWNER.english
        assert "would be lost" in await chat.say("/branch remove fix")
        sh(folder, "touch more")
        assert "- `more`" in await chat.press("Remove it") and folder.exists()
        assert Say.BACK_IN_PROJECT.english in await chat.press("Remove it") and not folder.exists()
        assert await where(chat) == shop and "fix" in sh(shop, "git branch")


async def test_a_clean_worktree_goes_at_once(shop):
    sh(shop, "echo A=1 >.env; printf '.env\\nnode_modules' >.git/info/exclude")
    async with chatting(shop, copy=(".env",)) as chat:
        await chat.say("/branch fix")
        await chat.say("mkdir node_modules; touch node_modules/x")
        await chat.say("/branch OFF")
        assert "Removed" in await chat.press("Remove the folder")
    assert not list(Path.home().glob("claw/claw-worktrees/*/*"))


@pytest.mark.parametrize("entry", ["a.txt", "~/shop/a.txt", "{shop}/a.*"])
async def test_a_tracked_file_that_is_hidden_is_so_in_a_worktree_too(shop, entry):
    async with chatting(shop, settings={"hide": (entry.format(shop=shop),)}) as chat:
        await chat.say("/branch fix")
        await chat.say("echo x >>a.txt")
        assert await chat.say("/diff") == Say.DIFF_LEFT_HIDDEN.english
