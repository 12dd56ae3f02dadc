import random
import re
import shutil

import pytest
import trio

from claw.chat.race import job, upkeep
from claw.chat.race.review import COMPARE
from claw.core.files import Attachment
from claw.core.outbound import Progress, Question, Settled
from claw.core.turns import Workspace
from claw.texts import Say
from claw.workspace import worktrees
from tests.chat.race.rig import assert_nothing_is_left, copies, race_of
from tests.chat.rig import FakeFiles
from tests.chat.workflow.rig import SUMMARY, chatting, needs_sandbox
from tests.fakes.world import memory_store
from tests.phrases import says
from tests.workspace.rig import sh

EVERYTHING = "find . -name .git -prune -o ! -type d -printf '%p %m %l\\n' | sort; cat a.txt"


@needs_sandbox
async def test_the_table_has_the_facts_and_then_a_blind_opinion(shop):
    sh(shop, "mkdir tests; echo x >tests/t1; echo x >tests/t2; git add -A; git commit -qm Tests")
    before = sh(shop, f"{EVERYTHING}; git status -sb; git branch -a")
    scripts = ("echo good >fix", "echo bad >fix", "echo good >fix; rm tests/t1; echo y >tests/t2", "true")
    async with chatting(shop, check="grep good fix && touch left-by-check") as chat:
        said = await chat.say(race_of(*scripts, "touch half ## fail rate_limited"))
        facts, opinion = said.split("**A model's opinion.**")
        assert re.search(r"1 · Codex \| ✓ passed \| 1 file, \+1 −0 \| \d+ s \| 1,500 \|", facts)
        assert "| 2 · Codex | ✗ failed | 1 file, +1 −0 |" in facts
        assert "| 3 · Codex | ✓ passed ⚠ | 3 files, +2 −2 |" in facts
        assert "| 4 · Codex | – | no changes |" in facts
        assert "⚠ **3 · Codex** Removed existing tests: `tests/t1`" in facts and facts.count("⚠") == 3
        assert "⚠ **3 · Codex** Changed existing tests, or how they run: `tests/t2`" in facts
        assert says(facts.partition("✗ **5 · Codex**")[2], Say.RATE_LIMITED)
        assert "**1 · Codex** It adds good." in opinion and "**2 · Codex** It adds bad." in opinion
        assert [*chat.buttons()] == [
            *(f"{verb} {n}" for n in "1235" for verb in ("Diff", "Pick")),
            "Discard all",
        ]

        [review] = [each for each in chat.agent.requests if each.prompt.startswith(COMPARE)]
        assert (review.workspace.level, review.toolless, review.thread) == ("read", True, None)
        assert "codex" not in review.prompt.lower() and "race." not in review.prompt
        shown = await chat.press("Diff 2")
        assert "+bad" in shown and "failed" in shown and "> done" in shown
    assert sh(shop, f"{EVERYTHING}; git status -sb; git branch -a") == before


@pytest.mark.parametrize("kind", ["repository", "subfolder", "no commit", "no repository", "branch"])
async def test_each_entrant_starts_from_the_chats_present_files(shop, home, kind):
    sh(shop, "mkdir sub; cp a.txt b.txt .gitignore sub; git add -A; git commit -qm More")
    folder = shop / "sub" if kind == "subfolder" else shop
    if kind.startswith("no "):
        sh(shop, "rm -rf .git" + "; git init -q" * (kind == "no commit"))
    async with chatting(folder, copy=("*.log",)) as chat:
        if kind == "branch":
            await chat.say("/branch fix")
        edit = "echo mine >>a.txt; rm b.txt; chmod 600 a.txt; ln -s a.txt link; echo x >新.log"
        await chat.say(f"{edit}; git init -q inner; touch inner/file; ({EVERYTHING}) >~/theirs")
        look = f"({EVERYTHING}) >~/seen$N; git log -1 --format=%s >~/log 2>&1 || true; echo $N >result"
        said = await chat.say(race_of(look.replace("$N", "1"), look.replace("$N", "2")))
        assert (home / "seen1").read_text() == (home / "seen2").read_text() == (home / "theirs").read_text()
        assert ((home / "log").read_text() == "More\n") == (not kind.startswith("no "))
        assert said.count("not tested | 1 file, +1 −0") == 2 and says(said, Say.RACE_UNTESTED)
        await chat.press("Pick 2")
        await chat.say("cp result ~/picked")
        assert (home / "picked").read_text() == "2\n"
        await assert_nothing_is_left(chat, shop)


async def test_so_it_does_for_large_files_and_those_beside_the_project(shop, home, monkeypatch):
    sh(shop, "mkdir sub; echo old >sub/large; git add -A; git commit -qm More")
    sh(
        shop,
        "truncate -s 26M sub/large; echo new >beside; rm b.txt; cd sub; touch 1.log 2.log 3.log 4.log",
    )
    monkeypatch.setattr(worktrees, "MAX_COPIED", 3)
    async with chatting(shop / "sub", copy=("*.log",)) as chat:
        said = await chat.say(race_of(f"cmp large {shop}/sub/large; ls .. >~/seen; touch a", "touch b"))
        assert (home / "seen").read_text().split() == ["a.txt", "beside", "sub"]
        assert says(said, Say.RACE_COPIES_LACK)


async def test_entrants_get_a_summary_of_the_conversation_and_the_pick_uses_up_its_plan(shop):
    async with chatting(shop) as chat:
        await chat.say("/plan true")
        approve = chat.buttons()["Approve"]
        await chat.say(race_of("touch a", "touch b"))
        _, summing_up, *others = chat.agent.requests
        assert (summing_up.thread, summing_up.workspace.level) == ("thread-1", "read")
        assert [SUMMARY in each.prompt for each in others] == [True] * 3
        await chat.press("Pick 1")
        assert says(await chat.say(approve, pressed=True), Say.PLAN_PASSED_OVER)


@pytest.mark.parametrize("ending", ["bug", "stop", "shutdown"])
async def test_results_that_are_in_outlast_whatever_ends_the_review(shop, ending):
    store, has_begun = memory_store(), trio.Event()

    async def before_review():
        has_begun.set()
        if ending == "bug":
            raise RuntimeError("a bug")
        await trio.sleep_forever()

    async with chatting(shop, store=store) as chat:
        chat.agent.before_review = before_review
        race = await chat.start(race_of("touch a", "touch b"))
        await has_begun.wait()
        if ending != "shutdown":
            await (chat.say("/stop") if ending == "stop" else chat.finish(race))
    assert says(
        "\n".join(chat.link.texts()), Say.RACE_NO_REVIEW if ending == "bug" else Say.RACE_REVIEW_STOPPED
    )
    async with chatting(shop, store=store) as chat:
        await chat.say("/race pick 2")
        assert sh(shop, "git status -s") == "?? b"


async def test_hidden_files_and_extra_folders_do_not_open_the_users_own(shop, home):
    sh(shop, "echo decoy >.env; mkdir ~/cache")
    async with chatting(
        shop, settings={"hide": (".env",)}, extra_folders=(home, shop / ".git", home / "cache")
    ) as chat:
        await chat.say(race_of("touch x", "touch y"))
        assert [(each / ".env").exists() for each in copies()] == [False, False]
        wanted = {Workspace(each, extra_folders=(home / "cache",)) for each in copies()}
        assert {each.workspace for each in chat.agent.requests[:2]} == wanted


async def test_entrants_run_within_max_concurrent_behind_other_chats_and_one_message_shows_them(shop):
    abilities = {"preview_every": 0.01}
    async with chatting(shop, abilities=abilities, settings={"max_concurrent": 2}) as chat:
        race = await chat.start(race_of("touch a ## wait 1", "touch b ## wait 2", "touch c ## wait 3"))
        await chat.agent.waiting["1"].wait()
        await chat.agent.waiting["2"].wait()
        wanted = "**2 · Codex** working… · `touch b`\n- **3 · Codex** waiting its turn"
        while not any(wanted in getattr(item, "text", "") for _, item in chat.link.sent):  # noqa: ASYNC110
            await trio.sleep(0.01)
        assert says(await chat.say("/steer touch x"), Say.RACE_TAKES_NO_STEERING)
        assert wanted in await chat.say("/race") and says(await chat.say("/race pick 1"), Say.RACE_STILL_RUNS)
        assert {item.ref for _, item in chat.link.sent if isinstance(item, Progress)} == {race[1].ref}
        bobs = await chat.start("## wait bob", sender="bob")
        while chat.world.app.pool.statistics().waiting == 0:  # noqa: ASYNC110
            await trio.sleep(0.01)
        chat.agent.may_go_on["1"].set()
        await chat.agent.waiting["bob"].wait()
        assert not chat.agent.waiting["3"].is_set()
        for name in ("bob", "2", "3"):
            chat.agent.may_go_on[name].set()
        await chat.finish(bobs)
        assert says(await chat.finish(race), Say.RACE_RESULTS)


async def test_every_entrant_gets_the_attachments(shop, tmp_path):
    async with chatting(shop, files=FakeFiles(tmp_path)) as chat:
        await chat.say("", attachments=(Attachment("earlier.txt", "", size=0),))
        await chat.say(race_of("touch a", "touch b"), attachments=(Attachment("shot.png", "", size=0),))
        for request in chat.agent.requests[:2]:
            assert [each.name for each in request.files if each.exists()] == ["earlier.txt", "shot.png"]
            assert request.images == request.files[1:] and str(request.files[0]) in request.prompt


async def test_an_approval_says_which_entrant_asks(shop):
    async with chatting(shop, settings={"approvals": "ask"}) as chat:
        race = await chat.start(race_of("touch a", "touch b ## ask make"))
        while not (asked := [item for _, item in chat.link.sent if isinstance(item, Question)]):  # noqa: ASYNC110
            await trio.sleep(0.01)
        assert asked[0].markdown.startswith("**Race entrant 2 · Codex**") and "`make`" in await chat.say(
            "/status"
        )
        assert says(await chat.say("/race"), Say.ENTRANT_AWAITS_APPROVAL)
        await chat.press("Allow once")
        await chat.finish(race)
        assert "> once" in await chat.say("/race diff 2")


async def test_a_stop_ends_every_entrant_and_leaves_nothing(shop):
    async with chatting(shop) as chat:
        await chat.start(race_of("touch a ## wait 1", "touch b ## wait 2", "touch c"))
        await chat.agent.waiting["1"].wait()
        await chat.agent.waiting["2"].wait()
        said = await chat.say("/stop")
        assert says(said, Say.RACE_STOPPED) and "changed" not in said
        assert len(chat.agent.requests) == len(chat.agent.commands_ended) == 2
        await assert_nothing_is_left(chat, shop)
        assert sh(shop, "git status -s") == "" and says(await chat.say("/race pick 1"), Say.RACE_NONE)


@pytest.mark.parametrize("seed", range(8))
async def test_a_stop_at_any_moment_leaks_no_worktree(shop, monkeypatch, seed):
    start, programs_left, is_time = (
        trio.lowlevel.open_process,
        random.Random(seed).randrange(75),
        trio.Event(),
    )

    async def counting(*arguments, **options):
        nonlocal programs_left
        if (programs_left := programs_left - 1) < 0:
            is_time.set()
        return await start(*arguments, **options)

    async with chatting(shop) as chat:
        monkeypatch.setattr(trio.lowlevel, "open_process", counting)
        await chat.start(race_of("touch a", "touch b", "touch c", "touch d"))
        await is_time.wait()
        await chat.say("/stop")
        await chat.say("/race pick none")
        await assert_nothing_is_left(chat, shop)
        assert sh(shop, "git status -s; find .git -name '*.lock' -o -name 'race.*'") == ""


async def test_an_unfinished_race_is_reported_and_never_replayed(shop):
    store = memory_store()
    async with chatting(shop, store=store) as chat:
        await chat.start(race_of("touch a ## wait 1", "touch b ## wait 2"))
        await chat.agent.waiting["2"].wait()
    said = chat.link.texts()
    async with chatting(shop, store=store) as chat:
        await chat.say("/status")
        said = "\n".join([*said, *chat.link.texts()])
        assert says(said, Say.RACE_CUT_SHORT) and "half done" not in said and "changed," not in said
        assert chat.agent.requests == []
        await assert_nothing_is_left(chat, shop)


async def test_an_abandoned_race_expires_even_with_locked_or_read_only_parts(shop, monkeypatch):
    async with chatting(shop) as chat:
        await chat.say(
            race_of("mkdir d; touch d/a; chmod 500 d; git worktree lock .", "touch b; rm .git", "touch c")
        )
        shutil.rmtree(copies()[2])
        assert says(await chat.say("/race pick 3"), Say.RACE_FOLDER_GONE)
        await chat.world.app.services.races.sweep()
        assert len(copies()) == 2 and says(await chat.say("/status"), Say.RACE_AWAITS_PICK)
        monkeypatch.setattr(upkeep, "KEEP_DAYS", 0)
        await assert_nothing_is_left(chat, shop)
        assert says(await chat.press("Pick 1"), Say.RACE_STALE)
        assert says("\n".join(chat.link.texts()), Say.RACE_EXPIRED)
        assert any(isinstance(item, Settled) for _, item in chat.link.sent)


async def test_a_race_with_no_result_is_over_at_once(shop):
    async with chatting(shop) as chat:
        said = await chat.say(race_of("## fail signed_out", "## fail signed_out", "exit 1"))
        assert says(said, Say.RACE_NO_RESULTS) and "✗ **1 · Codex**, **2 · Codex** " in said
        assert len(chat.agent.requests) == 3
        await assert_nothing_is_left(chat, shop)


@needs_sandbox
async def test_setup_runs_in_each_copy_and_is_no_part_of_the_result(shop):
    async with chatting(shop, setup="touch made; case $PWD in *.2) exit 3; esac", check="ls made") as chat:
        said = await chat.say(race_of("touch a", "touch b"))
        assert (
            said.count("1 file, +0") == said.count("✓ passed") == 2
            and "⚠ **2 · Codex** Its `setup` command failed." in said
        )


async def test_alone_it_implements_the_roundtables_minutes(shop):
    async with chatting(shop) as chat:
        assert says(await chat.say("/race"), Say.RACE_USAGE)
        key, rows = chat.link.sent[-1][0], chat.world.store.roundtables
        rows.keep_minutes(key, "", "Use Decimal.")
        chat.agent.instead = ["touch a", "touch b", "touch c"]
        await chat.say("/race")
        assert [each.startswith(job.IMPLEMENT) for each in chat.agent.prompts] == [True, True, True, False]
        assert all("> Use Decimal." in each for each in chat.agent.prompts)
        await chat.press("Pick 3")
        assert rows.minutes(key) is None


async def test_refusals_start_no_agent(shop, monkeypatch):
    async with chatting(shop, level="read") as chat:
        assert says(await chat.say("/race touch a"), Say.NOT_AT_READ)
    async with chatting(shop) as chat:
        assert 'no agent "claud"' in await chat.say("/race claud*2 touch a")
        monkeypatch.setattr(job, "MAX_RACES", 0)
        assert says(await chat.say("/race touch a"), Say.TOO_MANY_RACES)
        assert chat.agent.requests == [] and copies() == []


async def test_the_task_decides_the_language_and_a_pick_does_not(shop):
    async with chatting(shop, buttons=False, settings={"lang": "auto"}) as chat:
        chat.agent.instead = ["touch a", "touch b"]
        said = await chat.say("/race codex,codex 修 bug")
        assert Say.RACE_RESULTS.chinese in said and "`/race pick 1`" in said
        assert "in Chinese" in chat.agent.prompts[-1]
        assert "的结果已用到你的目录里" in await chat.say("/race pick 1")
