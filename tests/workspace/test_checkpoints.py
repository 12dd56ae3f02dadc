import json
import os
import time

import pytest

from claw.texts import Say
from claw.workspace import checkpoints as module
from claw.workspace import files, history, snapshots
from claw.workspace.git import Declined, Git
from tests.workspace.rig import CHAT, LINES, open_checkpoints, sh
from tests.workspace.test_checkpoints_model import read_folder


async def turn(checkpoints, folder, script):
    name = os.urandom(4).hex()
    assert (await checkpoints.begin(name, CHAT, lambda: True)).has_checkpoint
    sh(folder, script)
    return await checkpoints.end(name, has_run=True)


async def undo(checkpoints, *, is_redo=False):
    await checkpoints.undo(CHAT, plan := await checkpoints.plan_undo(CHAT, is_redo=is_redo))
    return plan.reversal


def stored(checkpoints):
    objects = checkpoints.objects
    return b"".join(objects.get(file.parent.name + file.name) for file in objects.home.glob("objects/??/*"))


async def test_the_users_git_folder_is_never_written(shop):
    sh(shop, "echo x >>b.txt; git stash -q; echo staged >>b.txt; git add b.txt")
    before, checkpoints = read_folder(shop / ".git"), open_checkpoints(shop)
    summary = await turn(checkpoints, shop, "echo one >>a.txt; mv b.txt c.txt; echo two >new")
    assert (summary.files, summary.added, summary.removed) == (3, 2, 0)
    await undo(checkpoints)
    await undo(checkpoints, is_redo=True)
    await checkpoints.prune()
    assert read_folder(shop / ".git") == before


async def test_bytes_come_back_exactly_and_no_filter_or_hook_runs(shop):
    sh(shop, r"printf 'a\r\nb\n$Id$' >mixed; echo '* text eol=lf ident filter=x' >.gitattributes")
    sh(shop, "for key in filter.x.clean core.fsmonitor; do git config --global $key 'touch ~/ran; cat'; done")
    odd = os.fsdecode(b"gbk-\xd6\xd0 \n*")
    (shop / odd).write_text("x")
    before, checkpoints = read_folder(shop), open_checkpoints(shop)
    await turn(checkpoints, shop, "rm mixed gbk-*")
    await undo(open_checkpoints(shop))
    assert read_folder(shop) == before and not (shop.parent / "ran").exists()


@pytest.mark.parametrize(
    ("before", "during", "survivor"),
    [
        ("echo mine >x.log", "echo >.gitignore", "x.log"),
        ("mkdir build; echo mine >build/x; echo build/ >.gitignore", "echo >.gitignore", "build/x"),
        ("head -c 2000 /dev/zero >big", "echo small >big", "big"),
        ("echo mine >x.log; touch -d yesterday x.log", "mv x.log notes", "notes"),
    ],
)
async def test_a_file_that_was_skipped_is_never_deleted(shop, monkeypatch, before, during, survivor):
    monkeypatch.setattr(snapshots, "MAX_FILE_BYTES", 1000)
    sh(shop, before)
    checkpoints = open_checkpoints(shop)
    await turn(checkpoints, shop, f"{during}; touch new")
    content = (shop / survivor).read_bytes()
    await undo(checkpoints)
    assert (shop / survivor).read_bytes() == content and not (shop / "new").exists()


async def test_every_ignore_list_applies_and_hidden_files_are_not_copied(shop):
    sh(
        shop,
        "git config --global core.excludesFile '~/ignored'; echo mine >~/ignored; mkdir -p app/node_modules",
    )
    sh(shop, "echo local >.git/info/exclude; echo /app/out >>.gitignore; echo decoy >app/key")
    checkpoints = open_checkpoints(shop / "app", hide=("key",))
    assert await turn(checkpoints, shop / "app", "touch mine local out x.log node_modules/x") is None
    assert (await turn(checkpoints, shop / "app", "echo kept >code")).files == 1
    assert b"kept" in stored(checkpoints) and b"decoy" not in stored(checkpoints)


async def test_a_file_that_comes_to_be_ignored_leaves_later_summaries(shop):
    checkpoints = open_checkpoints(shop)
    await turn(checkpoints, shop, "touch out")
    await turn(checkpoints, shop, "echo out >>.gitignore")
    assert await turn(checkpoints, shop, "echo more >>out") is None


async def test_a_link_in_place_of_a_folder_is_a_conflict(shop, home):
    sh(shop, "mkdir d ~/outside; echo old >d/x")
    checkpoints = open_checkpoints(shop)
    await turn(checkpoints, shop, "rm d/x; echo new >>a.txt")
    plan = await checkpoints.plan_undo(CHAT, is_redo=False)
    sh(shop, "rmdir d; ln -s ~/outside d")
    for attempt in (checkpoints.undo(CHAT, plan), undo(checkpoints)):
        with pytest.raises(Declined) as caught:
            await attempt
        assert caught.value.values == {"files": ["d/x"]}
    assert not list((home / "outside").iterdir()) and (shop / "a.txt").read_text() == f"{LINES}new\n"


async def test_a_link_that_is_swapped_in_while_git_reads_brings_nothing_into_the_store(shop, monkeypatch):
    sh(shop, "mkdir d ~/outside; echo decoy >~/outside/x")
    checkpoints, attempt = open_checkpoints(shop), Git.attempt

    async def swap_and_attempt(git, *arguments, **options):
        if "--info-only" not in arguments or not (shop / "d/x").exists():
            return await attempt(git, *arguments, **options)
        sh(shop, "mv d ~/kept; mv ~/outside d")  # what git would read through a link that it had missed
        try:
            return await attempt(git, *arguments, **options)
        finally:
            sh(shop, "mv d ~/outside; mv ~/kept d")

    monkeypatch.setattr(Git, "attempt", swap_and_attempt)
    with pytest.raises(Declined):
        await turn(checkpoints, shop, "echo plain >d/x")
    assert b"decoy" not in stored(checkpoints)
    monkeypatch.setattr(Git, "attempt", attempt)
    assert (await turn(checkpoints, shop, "echo more >>d/x")).files == 1


async def test_a_file_that_never_stops_changing_is_left_out(shop, monkeypatch):
    checkpoints, read = open_checkpoints(shop), files.read

    def read_and_change(folder, name, limit):
        content = read(folder, name, limit)
        sh(folder, "echo more >>busy")
        return content

    sh(shop, "touch busy")
    monkeypatch.setattr(files, "read", read_and_change)
    assert (await turn(checkpoints, shop, "echo more >>a.txt")).files == 1


async def test_no_folder_is_listed_again_until_a_name_or_a_rule_changes(shop, monkeypatch):
    checkpoints, attempt, calls, now = open_checkpoints(shop), Git.attempt, [], time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: now() + 10 * snapshots.TICK)  # so no change is recent
    monkeypatch.setattr(Git, "attempt", lambda git, *a, **k: calls.append(a[0]) or attempt(git, *a, **k))
    await turn(checkpoints, shop, "mkdir -p d/e; touch d/e/x.log; echo '*' >d/e/.gitignore")
    await turn(checkpoints, shop, "true")
    calls.clear()
    assert (await turn(checkpoints, shop, "sed -i 1d a.txt; chmod +x b.txt")).files == 2
    assert "status" not in calls
    for script in ("mkdir -p f/g; touch f/g/x", "touch f/g/y", "rm f/g/x", "mv f h", "rm b.txt"):
        assert (await turn(checkpoints, shop, script)).files == 1
    await turn(checkpoints, shop, "echo '!x.log' >d/e/.gitignore")
    assert (await turn(checkpoints, shop, "echo more >d/e/x.log")).files == 1


async def test_a_file_is_covered_from_when_it_is_small_enough(shop, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_FILE_BYTES", 1000)
    checkpoints = open_checkpoints(shop)
    for script in ("head -c 2000 /dev/zero >big", "echo more >>big", "echo small >big"):
        assert await turn(checkpoints, shop, script) is None
    assert (await turn(checkpoints, shop, "echo more >>big")).added == 1


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_NEW_BYTES", "MAX_LISTING_SECONDS", "home"])
async def test_a_chat_hears_once_of_a_folder_that_is_too_large(shop, home, monkeypatch, limit):
    if limit != "home":
        monkeypatch.setattr(snapshots, limit, 0)
    folder = home if limit == "home" else shop
    first, second = [await open_checkpoints(folder).begin("t", CHAT, lambda: True) for _ in range(2)]
    assert (first.has_checkpoint, first.trouble.phrase, second) == (
        False,
        Say.FOLDER_TOO_LARGE,
        (False, None),
    )


@pytest.mark.parametrize("cause", ["age", "size"])
async def test_pruning_frees_the_older_turns(shop, monkeypatch, cause):
    checkpoints = open_checkpoints(shop)
    await turn(checkpoints, shop, "head -c 900000 /dev/urandom >data")
    await turn(checkpoints, shop, "echo small >data")
    boundary = time.time()
    await turn(checkpoints, shop, "echo more >>a.txt")
    await checkpoints.prune()
    assert checkpoints.objects.size() > 900_000
    if cause == "age":
        monkeypatch.setattr(time, "time", lambda: boundary + history.KEEP_TURNS_FOR)
    else:
        monkeypatch.setattr(module, "MAX_BYTES", 500_000)
    await checkpoints.prune()
    assert checkpoints.objects.size() < 500_000
    assert list((await undo(checkpoints)).steps) == ["a.txt"]
    with pytest.raises(Declined) as caught:
        await undo(checkpoints)
    assert caught.value.phrase == Say.NO_TURN_CHANGED_FILES


async def test_a_damaged_history_starts_afresh_and_a_newer_one_is_left_alone(shop):
    await turn(checkpoints := open_checkpoints(shop), shop, "echo x >>a.txt")
    file = checkpoints.objects.home / history.NAME
    file.write_text(json.dumps(json.loads(file.read_text()) | {"version": history.VERSION + 1}))
    with pytest.raises(Declined):
        open_checkpoints(shop)
    file.write_text("")
    assert (await turn(open_checkpoints(shop), shop, "echo y >>a.txt")).added == 1


async def test_a_file_that_the_repository_has_is_covered_although_it_is_ignored(shop):
    checkpoints = open_checkpoints(shop)
    await turn(checkpoints, shop, "mkdir out node_modules; echo out/ >>.gitignore")
    sh(shop, "touch x.log y.log out/x node_modules/x; git add -f x.log out/x node_modules/x")
    await turn(checkpoints, shop, "echo more | tee x.log y.log out/x node_modules/x")
    assert list((await undo(checkpoints)).steps) == ["node_modules/x", "out/x", "x.log"]


async def test_a_file_that_is_away_just_while_git_looks_is_not_taken_for_a_later_turns(shop, monkeypatch):
    checkpoints = open_checkpoints(shop)
    await turn(checkpoints, shop, "true")
    await checkpoints.begin("t", CHAT, lambda: True)
    attempt = Git.attempt

    async def attempt_without_it(git, *arguments, **options):
        if arguments[0] != "status":
            return await attempt(git, *arguments, **options)
        sh(shop, "mv saved ~")
        try:
            return await attempt(git, *arguments, **options)
        finally:
            sh(shop, "mv ~/saved .")

    sh(shop, "touch saved")
    monkeypatch.setattr(Git, "attempt", attempt_without_it)
    await checkpoints.end("t", has_run=True)
    monkeypatch.setattr(Git, "attempt", attempt)
    assert (await turn(checkpoints, shop, "touch new")).files == 1
