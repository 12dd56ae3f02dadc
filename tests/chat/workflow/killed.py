"""A program that kills claw at each step of one operation, and checks what is left. It needs a scratch HOME.

A step is the start of a program that may write, or claw's own write to a working file. Each try is a fork.
"""

import ctypes
import os
import signal
import sys
import traceback
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

import trio

from claw.chat.race import commands  # noqa: F401
from claw.chat.workflow import branch, check, commit, diff, merge, push, undo  # noqa: F401
from claw.core.log import log
from claw.store.store import open_store
from claw.workspace import files
from tests.chat.workflow.rig import chatting
from tests.workspace.rig import LINES, sh

HOME = Path.home()
SHOP = HOME / "shop"
EDIT = "sed -i 's/line 3$/agent/' a.txt; mkdir -p d; echo x >d/new"
USERS_WORK = "git stash list; git diff --cached b.txt; git diff b.txt; git rev-parse other"
CLEAN = "MM b.txt"
ONLY_READ = {
    "rev-parse",
    "rev-list",
    "symbolic-ref",
    "for-each-ref",
    "merge-base",
    "var",
    "log",
    "status",
    "--list",
}
ONLY_READ |= {"ls-files", "ls-tree", "diff-files", "diff-tree", "check-ref-format", "--unshare-net"}
ON_BRANCH = ["/branch fix", EDIT, "/commit Fix"]

# What leads up to it, the operation, what finishes it after a restart, and a script with what it must print.
OPERATIONS = {
    "turn": ([], [EDIT], ["/undo", "press Undo"], "git status -s", CLEAN),
    "undo": ([EDIT], ["/undo"], ["/undo"], "git status -s", CLEAN),
    "redo": ([EDIT, "/undo"], ["/redo"], ["/redo"], "git status -s", f" M a.txt\n{CLEAN}\n?? d/"),
    "commit": (
        [EDIT],
        ["/commit Fix"],
        ["/commit Fix"],
        "git log --format=%s; git status -s",
        f"Fix\nStart\n{CLEAN}",
    ),
    "branch": ([], ["/branch fix"], ["/branch fix", "cp a.txt ~/seen"], "cat ~/seen", LINES.rstrip()),
    "remove": (ON_BRANCH, ["/branch remove fix"], ["/branch remove fix"], "git worktree list | wc -l", "1"),
    "merge": (
        [*ON_BRANCH, "sh git commit -q --allow-empty --only -m Other"],
        ["/merge"],
        ["/merge"],
        "git status -s; cat d/new",
        f"{CLEAN}\nx",
    ),
    "pick": (
        [f"/race codex*2 {EDIT} ||| touch other"],
        ["/race pick 1"],
        ["/race pick 1", "/race pick 2", "sweep"],
        "git status -s; git worktree list | wc -l; ls ~/claw/claw-worktrees/*",
        f" M a.txt\n{CLEAN}\n?? d/\n1",
    ),
    "race": (
        [],
        ["/race codex*2 touch one ||| true"],
        ["/race pick none", "sweep"],
        "git status -s; git worktree list | wc -l; find ~/claw -name 'race.*'",
        f"{CLEAN}\n1",
    ),
    "push": (
        [EDIT, "/commit Fix"],
        ["/push", "press Push"],
        ["/push", "press Push"],
        "git -C ~/remote.git log --format=%s",
        "Fix\nStart",
    ),
}


async def play(texts, before=lambda: None):
    with open_store(HOME / "claw/state.db") as store:
        async with chatting(SHOP, store=store) as chat:
            before()
            for text in texts:
                verb, _, rest = text.partition(" ")
                if verb == "sh":
                    sh(SHOP, rest)
                elif verb == "sweep":
                    await chat.world.app.services.races.sweep()
                elif verb != "press":
                    await chat.say(text)
                else:
                    with suppress(LookupError):  # nothing was left to confirm
                        await chat.press(rest)


def die_at(step):
    steps, start = count(), trio.lowlevel.open_process

    def pass_step():
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    async def start_and_pass(*arguments, **options):
        process = await start(*arguments, **options)
        if not ONLY_READ.intersection(arguments[0]):
            pass_step()
        return process

    def passing(function, *arguments):
        function(*arguments)
        pass_step()

    trio.lowlevel.open_process = start_and_pass
    files._write_draft, files.remove = partial(passing, files._write_draft), partial(passing, files.remove)


def in_fork(*arguments):
    """Return its exit status, once the programs that it left behind have ended too."""
    if (pid := os.fork()) == 0:
        try:
            trio.run(play, *arguments)
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return status


def main(name):
    earlier, operation, again, script, expected = OPERATIONS[name]
    log.remove()
    ctypes.CDLL(None).prctl(36, 1)  # PR_SET_CHILD_SUBREAPER: the orphans are ours to wait for
    sh(SHOP, "git branch other; echo x >>b.txt; git stash -q; echo 1 >>b.txt; git add b.txt; echo 2 >>b.txt")
    assert in_fork(earlier) == 0
    users_work = sh(SHOP, f"mkdir ~/saved; cp -a ~/shop ~/claw ~/remote.git ~/saved; {USERS_WORK}")
    for step in count():
        sh(HOME, "rm -rf shop claw remote.git seen; cp -a saved/* .")
        status = in_fork(operation, partial(die_at, step))
        assert status in (0, -signal.SIGKILL), step
        assert sh(SHOP, f"git fsck --no-dangling; find .git -name '*.lock'; {USERS_WORK}") == users_work, step
        assert in_fork(again) == 0
        assert (left := sh(SHOP, script)) == expected, (step, left)
        if status == 0:
            print(step)
            return


if __name__ == "__main__":
    main(sys.argv[1])
