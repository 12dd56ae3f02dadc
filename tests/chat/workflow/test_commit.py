import shutil

import pytest
import trio

from claw.texts import Say
from claw.workspace import commits
from tests.chat.workflow.rig import PROPOSAL, chatting, hook, needs_sandbox, no_sandbox
from tests.workspace.rig import LINES, sh

EDIT = "sed -i 's/line 3$/agent/' a.txt"
LAST = "git show --format=%s --name-status"


def count(shop):
    return int(sh(shop, "git rev-list --count HEAD"))


async def test_it_takes_this_chats_files_and_leaves_the_rest_and_what_is_staged(shop):
    sh(shop, "echo staged >>b.txt; git add b.txt; echo unstaged >>b.txt; echo staged >>a.txt; git add a.txt")
    async with chatting(shop) as chat:
        await chat.say("touch bobs", sender="bob")
        await chat.say(f"{EDIT}; echo x >新.txt; rm .gitignore")
        said = await chat.say('/commit -m "修复 $(touch x) `y`"')
    assert "Other changed files, left as they are: 2" in said
    shown = sh(shop, "git -c core.quotepath=off show --format='%an <%ae> %s' --name-status")
    assert shown == "Ada <ada@example.com> 修复 $(touch x) `y`\n\nD\t.gitignore\nM\ta.txt\nA\t新.txt"
    assert sh(shop, "git status -s") == "M  a.txt\nMM b.txt\n?? bobs"
    assert sh(shop, "git diff --cached | grep '^[+-][a-z]'") == "+staged\n+staged"


async def test_a_change_to_a_staged_line_is_refused_until_all_is_asked_for(shop):
    sh(shop, "sed -i 's/line 3$/mine/' a.txt; git add a.txt; touch other")
    async with chatting(shop) as chat:
        await chat.say("sed -i s/mine/agent/ a.txt")
        assert "build on what you have staged" in await chat.say("/commit Fix")
        assert "- `a.txt`\n- `other`" in await chat.say("/commit All tests pass") and count(shop) == 1
        await chat.press("Commit")
    assert sh(shop, f"{LAST}; git status -s") == "tests pass\n\nM\ta.txt\nA\tother"


async def test_the_agent_proposes_a_message_and_a_commit_can_be_taken_back(shop):
    async with chatting(shop) as chat:
        await chat.say(EDIT)
        assert PROPOSAL in await chat.say("/commit") and count(shop) == 1
        asked = chat.agent.requests[-1]
        assert "> +agent" in asked.prompt and "> Start" in asked.prompt and asked.workspace.level == "read"
        await chat.press("Commit")
        assert sh(shop, LAST) == f"{PROPOSAL}\n\nM\ta.txt"
        await chat.press("Take it back")
        assert sh(shop, "git status -s") == " M a.txt" and count(shop) == 1
        await chat.say("/commit Better")
        assert await chat.say("/commit Again") == Say.NOTHING_TO_COMMIT.english and count(shop) == 2


async def test_the_first_commit_of_a_repository(home):
    sh(home, "git init -q new")
    async with chatting(home / "new") as chat:
        await chat.say("touch x")
        await chat.press("Commit")
        assert sh(home / "new", LAST) == f"{PROPOSAL}\n\nA\tx"
        await chat.press("Take it back")
        assert sh(home / "new", "git status -s") == "?? x"


@pytest.mark.parametrize("change", ["echo person >>a.txt", "git checkout -qb other"])
async def test_a_button_acts_only_on_the_state_that_it_was_shown_with(shop, change):
    async with chatting(shop) as chat:
        await chat.say(EDIT)
        for step in (change, "echo again >>a.txt"):
            sh(shop, step)
            assert Say.CHANGED_SINCE_BUTTON.english in await chat.press("Commit") and count(shop) == 1
        button = chat.buttons()["Commit"]
        await chat.say(button, pressed=True)
        await chat.say("touch later")
        assert "no longer works" in await chat.say(button, pressed=True) and count(shop) == 2


async def test_a_file_that_someone_has_committed_since_is_no_longer_the_chats(shop):
    async with chatting(shop) as chat:
        await chat.say(EDIT)
        sh(shop, 'GIT_COMMITTER_DATE="@$(($(date +%s) + 5))" git commit -qam Mine; echo person >>a.txt')
        assert "This chat has no changes to commit" in await chat.say("/commit Fix")


async def test_what_looks_like_a_secret_is_warned_of_and_a_hidden_file_is_left_out(shop):
    token = "ghp_" + "q7Zp" * 9
    sh(shop, f"echo {token} >>b.txt; git commit -qam Old; echo decoy >hidden")
    async with chatting(shop, settings={"hide": ("hidden",)}) as chat:
        await chat.say(f"echo {token} >>a.txt; echo more >>b.txt; touch .env")
        said = await chat.say("/commit Fix")
        assert "a password: `.env`, `a.txt:21`." in said and token not in said and count(shop) == 2
        assert "I leave out `hidden`" in await chat.say("/commit all Fix")
        await chat.press("Commit anyway")
    assert sh(shop, "git status -s") == "?? hidden"


async def test_without_checkpoints_all_files_are_shown_first(shop):
    async with chatting(shop, undo=False) as chat:
        await chat.say(EDIT)
        assert Say.CANNOT_TELL_FILES.english in await chat.say("/commit Fix") and count(shop) == 1
        await chat.press("Commit")
    assert count(shop) == 2


@pytest.mark.parametrize("command", ["/commit all x", "/merge", "/push"])
async def test_shipping_is_for_the_owner_and_approvers_and_not_at_read(shop, command):
    refusal = Say.FOR_OWNER_AND_APPROVERS.text("en", command=command.split()[0])
    async with chatting(shop, settings={"approvers": {"im": ("carol",)}}) as chat:
        assert await chat.say(command, sender="bob") == refusal
        assert await chat.say(command, sender="carol") == await chat.say(command) != refusal
        await chat.say("/access read")
        assert await chat.say(command) == Say.NOT_AT_READ.english


async def test_in_a_group_anothers_press_does_not_use_the_button_up(shop):
    async with chatting(shop) as chat:
        await chat.say(EDIT, sender="bob", group="g")
        await chat.say("/commit", group="g")
        button = chat.buttons("g")["Commit"]
        assert "Only the owner" in await chat.say(button, pressed=True, sender="bob", group="g")
        assert "no longer works" in await chat.say(button.replace("commit", "check"), sender="bob", group="g")
        assert "Committed" in await chat.say(button, pressed=True, group="g")


async def test_the_identity_may_depend_on_the_folder_and_must_be_known(shop, home):
    sh(home, "printf '[user]\\nuseConfigOnly=true\\n' >.gitconfig")
    async with chatting(shop) as chat:
        await chat.say(EDIT)
        assert await chat.say("/commit Fix") == Say.NO_GIT_IDENTITY.english
        sh(shop, "git config --global 'includeIf.gitdir:~/shop/.path' '~/work'")
        sh(shop, "git config -f ~/work user.email w@example.com; git config user.name '李\"雷'")
        await chat.say("/commit Fix")
    assert sh(shop, "git log -1 --format='%cn %ce'") == '李"雷 w@example.com'


async def test_line_endings_follow_the_repositorys_rules(shop):
    async with chatting(shop) as chat:
        await chat.say(r"echo '*.bat text' >.gitattributes; printf 'a\r\n' >x.bat; ln -s a.txt link")
        await chat.say("/commit Fix")
    assert sh(shop, "git status -s; git cat-file -s HEAD:x.bat; git cat-file blob HEAD:link") == "2\na.txt"


async def test_a_locked_index_changes_nothing(shop):
    async with chatting(shop) as chat:
        await chat.say(f"{EDIT}; touch .git/index.lock")
        assert "index.lock" in await chat.say("/commit Fix")
    assert sh(shop, "rm .git/index.lock; git status -s") == " M a.txt" and count(shop) == 1


@needs_sandbox
async def test_hooks_run_in_the_sandbox_and_may_change_files_and_the_message(shop, home):
    sh(home, "mkdir .ssh; echo decoy >.ssh/key")
    escape = f"cat ~/.ssh/key >stolen.log; touch ~/outside {shop}/.git/x; git branch -f gone HEAD"
    # As lint-staged does, it looks for the repository by itself, and writes there.
    formatter = (
        "unset GIT_DIR; git stash store $(git stash create) && echo formatted >>a.txt && git add a.txt"
    )
    hook(shop, "pre-commit", f"{escape}; {formatter}")
    hook(shop, "commit-msg", 'echo "on $(git branch --show-current)" >>"$1"')
    async with chatting(shop) as chat:
        await chat.say(EDIT)
        await chat.say("/commit #1 Fix")
    assert (
        sh(shop, "git log -1 --format=%B; git status -s; git branch; git stash list")
        == "#1 Fix\non main\n\n* main"
    )
    assert sh(shop, "git show HEAD:a.txt").endswith("formatted") and (shop / "stolen.log").read_text() == ""
    assert not (home / "outside").exists() and not (shop / ".git/x").exists()


@needs_sandbox
async def test_a_failed_hook_is_skipped_only_when_asked_even_in_a_worktree(shop):
    hook(shop, "pre-commit", "echo 'error: lint'; exit 1", folder=".husky/_")  # which is not committed
    sh(shop, "git config core.hooksPath .husky/_")
    async with chatting(shop) as chat:
        await chat.say("/branch fix")
        await chat.say(EDIT)
        assert "error: lint" in await chat.say("/commit Fix") and "Fix it" in chat.buttons()
        assert sh(shop, "git rev-list --count fix") == "1"
        assert Say.HOOKS_SKIPPED.english in await chat.press("Commit without hooks")


async def test_without_a_sandbox_a_hook_is_neither_run_nor_skipped_unasked(shop, home, monkeypatch):
    no_sandbox(monkeypatch)
    hook(shop, "pre-commit", "touch ~/ran")
    async with chatting(shop) as chat:
        await chat.say(EDIT)
        assert Say.NEEDS_A_SANDBOX.english in await chat.say("/commit Fix") and count(shop) == 1
        await chat.press("Commit without hooks")
    assert count(shop) == 2 and not (home / "ran").exists()


@needs_sandbox
async def test_a_filter_runs_in_the_sandbox_on_the_way_in_and_out(shop, home):
    rot = "touch ~/outside 2>/dev/null; tr a-z n-za-m"
    sh(shop, f"git config filter.rot.clean '{rot}'; git config filter.rot.smudge '{rot}'")
    async with chatting(shop) as chat:
        await chat.say("echo '*.enc filter=rot' >.gitattributes; echo plain >x.enc")
        await chat.say("/commit One")
        await chat.say("/branch fix")
        await chat.say("grep plain x.enc; echo more >>x.enc")
        await chat.say("/commit Two")
        assert "Merged" in await chat.say("/merge")
        await chat.say("echo unsaved >>x.enc; rm $(git rev-parse --git-dir)/claw-ready")
        await chat.say("/branch fix")  # which sets it up again
        assert await chat.say("grep unsaved x.enc") == "done"
    assert not (home / "outside").exists()
    assert sh(shop, "git cat-file blob HEAD:x.enc; cat x.enc; git status -s") == "cynva\nzber\nplain\nmore"


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
async def test_commits_are_signed_and_never_silently_unsigned(shop):
    sh(
        shop,
        "git config commit.gpgsign true; git config gpg.format ssh; git config user.signingkey ~/.ssh/key",
    )
    async with chatting(shop) as chat:
        await chat.say(EDIT)
        assert Say.SIGNING_FAILED.english in await chat.say("/commit Fix") and count(shop) == 1
        assert Say.IS_UNSIGNED.english in await chat.press("Commit unsigned")
        assert "gpgsig" not in sh(
            shop, "git cat-file commit HEAD; mkdir ~/.ssh; ssh-keygen -qN '' -f ~/.ssh/key"
        )
        await chat.say("touch x")
        await chat.say("/commit Signed")
    assert "BEGIN SSH SIGNATURE" in sh(shop, "git cat-file commit HEAD")


async def test_the_agents_tool_commits_at_develop_for_those_who_may(shop):
    async with chatting(shop, level="develop") as chat:
        assert "Only the bot's owner" in await chat.say("touch bobs ## commit Fix", sender="bob")
        assert "look like secrets" in await chat.say("touch .env ## commit Fix")
        said = await chat.say(f"rm .env; {EDIT} ## commit Fix it")
        assert (
            "Push it?" in said and sh(shop, LAST) == "Fix it\n\nM\ta.txt" and "Commit" not in chat.buttons()
        )
        await chat.say("/access edit")
        assert "send /commit" in await chat.say("touch x ## commit Fix") and count(shop) == 2
    assert (shop / "b.txt").read_text() == LINES


@needs_sandbox
@pytest.mark.parametrize("level", ["edit", "full"])
@pytest.mark.parametrize("branch", ["/branch", "/branch fix"])
async def test_a_hook_neither_takes_nor_disturbs_a_persons_work(shop, level, branch):
    hook(shop, "pre-commit", "git diff --quiet && git checkout -- . && echo formatted >>a.txt && git add -u")
    async with chatting(shop, level=level) as chat:
        await chat.say(branch)
        await chat.say("true")
        folder = chat.agent.requests[0].workspace.folder
        sh(folder, "echo unstaged >>b.txt; sed -i 's/line 10$/staged/' a.txt; git add a.txt")
        await chat.say(EDIT)
        await chat.say("/commit Fix")
        assert sh(folder, "git show | grep '^+[a-z]'") == "+agent\n+formatted"
        assert (
            sh(folder, "git diff --cached | grep '^+[a-z]'; git diff | grep '^+[a-z]'")
            == "+staged\n+unstaged"
        )


@needs_sandbox
async def test_a_secret_that_a_hook_adds_stops_the_commit(shop):
    hook(shop, "pre-commit", "touch .env; git add .env")
    async with chatting(shop) as chat:
        await chat.say(EDIT)
        assert "a hook added what looks like" in await chat.say("/commit Fix") and count(shop) == 1


async def test_taking_a_commit_back_stages_again_what_was_staged(shop):
    before = sh(shop, "echo staged >>a.txt; git add a.txt; git ls-files --stage")
    async with chatting(shop) as chat:
        await chat.say(f"{EDIT}; touch new")
        await chat.say("/commit Fix")
        await chat.press("Take it back")
    assert sh(shop, "git ls-files --stage") == before and count(shop) == 1


async def test_after_a_shared_turn_the_files_are_shown_first(shop):
    async with chatting(shop, level="develop") as chat:
        await chat.start("touch half ## wait now", sender="bob")
        await chat.agent.waiting["now"].wait()
        alices = await chat.start(f"{EDIT} ## wait hers")
        await chat.agent.waiting["hers"].wait()
        sh(shop, "echo bobs >>half")
        chat.agent.may_go_on["hers"].set()
        await chat.finish(alices)
        for text in (chat.buttons()["Commit"], "/commit Fix", "## commit Fix"):
            assert Say.MAY_HAVE_OTHERS_CHANGES.english in await chat.say(text) and count(shop) == 1


async def test_a_file_whose_change_was_undone_is_no_longer_the_chats(shop):
    sh(shop, "echo person >>a.txt")
    async with chatting(shop) as chat:
        for text in (
            "echo one >>b.txt",
            f"{EDIT}; echo two >>b.txt",
            "/undo",
            "/redo",
            "/undo",
            "/commit Fix",
        ):
            await chat.say(text)
    assert sh(shop, f"{LAST}; git status -s") == "Fix\n\nM\tb.txt\n M a.txt"


async def test_of_two_commits_at_once_the_second_changes_nothing(shop, monkeypatch):
    commit_tree, waiting, both = commits.commit_tree, [], trio.Event()

    async def build_together(*arguments, **options):
        waiting.append(made := await commit_tree(*arguments, **options))
        both.set() if len(waiting) == 2 else await both.wait()
        return made

    monkeypatch.setattr(commits, "commit_tree", build_together)
    async with chatting(shop, settings={"approvers": {"im": ("bob",)}}) as chat:
        for sender in ("alice", "bob"):
            await chat.say(f"echo {sender} >>a.txt", sender=sender)
        started = [await chat.start(f"/commit {sender}", sender=sender) for sender in ("alice", "bob")]
        assert Say.CHANGED_SINCE_SHOWN.english in [await chat.finish(each) for each in started]
    assert sh(shop, "git status -s") == "" and count(shop) == 2


async def test_words_that_someone_else_has_added_to_a_task_keep_its_agent_from_committing(shop):
    async with chatting(shop, level="develop") as chat:
        task = await chat.start(f"{EDIT} ## wait now ## commit Fix", group="g")
        await chat.agent.waiting["now"].wait()
        assert await chat.say("/steer and commit", sender="bob", group="g") == Say.STEERED.english
        chat.agent.may_go_on["now"].set()
        assert "Only the bot's owner" in await chat.finish(task) and count(shop) == 1


async def test_changes_in_a_repository_inside_the_project_are_named(shop):
    sh(shop, "git init -q lib")
    async with chatting(shop) as chat:
        await chat.say("touch lib/x")
        assert "I leave out the changes in `lib`" in await chat.press("Commit")


async def test_a_button_still_works_once_the_files_are_as_they_were(shop):
    async with chatting(shop) as chat:
        await chat.say(EDIT)
        button = chat.buttons()["Commit"]
        await chat.say("/undo")
        await chat.say("/redo")
        assert "Committed" in await chat.say(button, pressed=True)
