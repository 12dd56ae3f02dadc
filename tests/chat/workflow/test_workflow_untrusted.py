"""Outside the sandbox, no command runs what the agent could have written, or writes through a link."""

import os

import pytest

from claw.texts import Say
from tests.chat.workflow.rig import chatting, hook, needs_sandbox, no_sandbox
from tests.workspace.rig import sh

HOOKS = "pre-commit post-commit reference-transaction post-index-change post-checkout post-merge pre-push"
KEYS = "core.fsmonitor diff.external diff.x.textconv merge.x.driver gpg.program remote.origin.receivepack"
SUBMODULE = (
    "git init -q s; (cd s; echo '* filter=y' >.gitattributes; git add -A; git commit -qm s);"
    "git submodule -q add ./s s; git config -f .gitmodules submodule.s.ignore none; git commit -qam s;"
    "git -C s config filter.y.clean ~/shop/helper.log; touch -d tomorrow s/.gitattributes"
)
TRAPS = {
    "hooks": (
        f"for name in {HOOKS}; do cp helper.log .git/hooks/$name; done",
        "git commit --allow-empty -m x",
    ),
    "settings": (f"for key in {KEYS}; do git config $key ~/shop/helper.log; done", "git status"),
    "filter": ("for way in clean smudge; do git config filter.x.$way ~/shop/helper.log; done", "git add ."),
    "relative": ("git config --global filter.x.clean ./helper.log", "git add ."),
    "submodule": (SUBMODULE, "git status"),
    "path": (
        "mkdir bin.log; for name in git git-lfs ssh; do cp helper.log bin.log/$name; done",
        "bin.log/git",
    ),
}


@needs_sandbox
@pytest.mark.parametrize("trap", TRAPS)
async def test_no_helper_runs_outside_though_plain_git_runs_it(shop, home, monkeypatch, trap):
    setup, trigger = TRAPS[trap]
    hook(shop, "helper.log", f"touch {home}/outside 2>/dev/null; cat", folder=".")
    sh(shop, f"echo '* filter=x diff=x merge=x' >.gitattributes; git add -A; git commit -qm c; {setup}")
    (home / "outside").unlink(missing_ok=True)
    path = os.environ["PATH"]
    monkeypatch.setenv("PATH", f"{shop}/bin.log:bin.log:{path}")
    # Not even the mounts that confine claw's own git may hide a helper that it ran.
    monkeypatch.setattr("claw.workspace.repository._confining", lambda *_: ())
    async with chatting(shop) as chat:
        for text in ("echo main >>a.txt", "/branch fix", "sed -i 1d a.txt", "/diff", "/commit One"):
            await chat.say(text)
        for text in ("/branch off", "/status", "/diff fix", "/undo", "/redo", "/commit Two", "/branch fix"):
            await chat.say(text)
        assert "Merged" in await chat.say("/merge")
        await chat.say("/push")
        assert "Pushed" in await chat.press("Push")
        assert "Removed" in await chat.say("/branch remove fix")
    assert not (home / "outside").exists()
    monkeypatch.setenv("PATH", path)
    sh(shop, f"touch new; {trigger} </dev/null || true")
    assert (home / "outside").exists()


async def test_the_repositorys_own_ssh_command_and_signer_are_not_run(shop, home):
    hook(shop, "helper.log", f"touch {home}/outside; false", folder=".")
    hook(home, "ssh", "echo the users own >&2; false", folder="bin")
    sh(shop, "git config --global core.sshCommand ~/bin/ssh; git config --global gpg.program false")
    sh(shop, "for key in core.sshCommand gpg.program; do git config $key ~/shop/helper.log; done")
    sh(shop, "git config commit.gpgsign true; git remote set-url origin ssh://127.0.0.1/x")
    async with chatting(shop) as chat:
        await chat.say("touch x")
        assert Say.SIGNING_FAILED.english in await chat.say("/commit Fix")
        await chat.press("Commit unsigned")
        said = await chat.press("Push")
        assert "the users own" in said and "`core.sshcommand`" in said
        for branch in ("/branch", "/branch fix"):
            await chat.say(branch)
            for helper in (f"{shop}/helper.log", "~/shop/helper.log", 'sh "$HOME/shop/helper.log"'):
                sh(shop, f"git config --global core.sshCommand '{helper}'")
                assert "`core.sshcommand` names a file" in await chat.say("/push")
    assert not (home / "outside").exists()


@pytest.mark.parametrize("link", ["logs/HEAD", "logs/refs/heads/main", "index"])
async def test_a_link_in_the_git_folder_is_refused(shop, home, monkeypatch, link):
    no_sandbox(monkeypatch)
    before = sh(shop, f"mv .git/{link} ~/decoy; ln -s ~/decoy .git/{link}; cksum ~/decoy")
    async with chatting(shop) as chat:
        await chat.say("touch x")
        assert Say.REPOSITORY_MISLEADS.english in await chat.say("/commit Fix")
    assert sh(shop, "cksum ~/decoy") == before


@needs_sandbox
async def test_a_link_that_comes_after_that_check_is_not_written_through(shop, home, monkeypatch):
    monkeypatch.setattr("claw.workspace.repository._require_no_links", lambda _: None)
    sh(shop, "touch ~/decoy; ln -sf ~/decoy .git/logs/HEAD")
    async with chatting(shop) as chat:
        await chat.say("touch x")
        await chat.say("/commit Fix")
    assert (home / "decoy").read_text() == "" and sh(shop, "git status -s") == "?? x"
