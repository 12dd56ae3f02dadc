import pytest

from claw.config.settings import Project
from claw.core.outbound import Question
from claw.core.turns import Workspace
from claw.texts import Say
from claw.workspace import files
from tests.chat.race.rig import assert_nothing_is_left, race_of
from tests.chat.workflow.rig import ShellAgent, chatting, hook, needs_sandbox
from tests.fakes.world import memory_store
from tests.phrases import says
from tests.workspace.rig import sh

ONE, TWO = "sed -i 's/line 3$/one/' a.txt; rm b.txt; touch one", "sed -i 's/line 3$/two/' a.txt; touch two"


async def test_a_pick_survives_a_restart_is_one_undo_and_the_winners_thread_goes_on(shop):
    store = memory_store()
    async with chatting(shop, store=store) as chat:
        await chat.say("touch earlier")
        await chat.say(race_of(ONE, TWO))
        buttons = chat.buttons()
        [winner] = [number for number, each in enumerate(chat.agent.prompts, 1) if '.1"' in each]
        assert f"thread-{winner}" not in await chat.say("/sessions")
    sh(shop, "sed -i 's/line 18$/mine/' a.txt")
    async with chatting(shop, store=store) as chat:
        said = await chat.say(buttons["Pick 1"], pressed=True)
        assert says(said, Say.RACE_PICKED) and "3 files changed, +1 −21" in said
        assert sh(shop, "grep -v line a.txt; ls") == "one\nmine\na.txt\nearlier\none"
        assert says(await chat.say(buttons["Pick 2"], pressed=True), Say.RACE_STALE)
        await assert_nothing_is_left(chat, shop)
        await chat.say("/undo")
        assert sh(shop, "grep -v line a.txt; ls") == "mine\na.txt\nb.txt\nearlier"
        await chat.say("true")
        await chat.say("true")
        first, second = chat.agent.requests
        assert (first.thread, first.workspace.folder) == (f"thread-{winner}", shop)
        assert "picked your result" in first.prompt and second.prompt == "true"


async def test_the_chat_goes_on_with_the_winners_agent_and_model(shop, home):
    (home / "claw").mkdir()
    profile = '{"name": "other", "command": "x", "enabled": true, "models": ["big"]}'
    (home / "claw/external_coding_tools.json").write_text(f'{{"profiles": [{profile}]}}')
    async with chatting(shop) as chat:
        other = chat.world.app.pool.agents.by_name["other"] = ShellAgent()
        await chat.say(race_of(ONE, TWO, agents="codex,other:big=minimal"))
        assert other.requests[0].model == "big" and '"minimal"' in other.prompts[0]
        assert "`other` goes on" in await chat.say("/race pick other")
        await chat.say("true")
        assert (other.requests[-1].thread, other.requests[-1].model) == ("thread-1", "big")


async def test_a_conflict_changes_nothing_and_leaves_every_result_open(shop):
    async with chatting(shop) as chat:
        said = await chat.say(race_of(f"{ONE}; sed -i 's/line 3$/mine/' {shop}/a.txt", "touch two"))
        assert says(said, Say.RACE_FOLDER_CHANGED)
        assert says(await chat.say("/race pick 1"), Say.RACE_CONFLICT)
        assert sh(shop, "git status -s") == " M a.txt"
        assert says(await chat.say("/race pick 2"), Say.RACE_PICKED)


@needs_sandbox
async def test_a_file_that_setup_made_and_the_entrant_changed_arrives_whole(shop):
    async with chatting(shop, setup="echo old >lock; touch only-setups") as chat:
        await chat.say(race_of("echo new >>lock", TWO))
        await chat.say("/race pick 1")
        assert sh(shop, "cat lock; git status -s") == "old\nnew\n?? lock"


async def test_a_file_that_was_moved_out_of_sight_is_kept_and_unsaved_work_is_named(shop):
    sh(shop, "echo mine >notes; echo old >copied.log")
    moves = (
        "mkdir private; mv notes private; echo private/ >>.gitignore; mv a.txt x.log; echo new >copied.log"
    )
    async with chatting(shop, copy=("*.log",)) as chat:
        names = "`copied.log`, `private/`, `x.log`"
        assert names in await chat.say(race_of(f"{moves}; mkdir __pycache__; touch __pycache__/x", TWO))
        said = await chat.say("/race pick 1")
        assert names in said and says(said, Say.RACE_KEPT_MOVED, files="`a.txt`, `notes`")
        assert sh(shop, "git status -s") == " M .gitignore\n?? notes"


async def test_a_pick_needs_the_races_branch_and_says_if_it_changes_nothing(shop):
    async with chatting(shop) as chat:
        await chat.say("/branch fix")
        await chat.say(race_of("touch one", TWO))
        await chat.say("/branch off")
        assert "`/branch fix`" in await chat.say("/race pick 1") and sh(shop, "git status -s") == ""
        await chat.say("/branch fix")
        turn = await chat.start("touch one ## wait now")
        assert says(await chat.say("/race"), Say.RACE_RESULTS)  # even while a turn runs
        chat.agent.may_go_on["now"].set()
        await chat.finish(turn)
        assert says(await chat.say("/race pick 1"), Say.RACE_PICK_CHANGED_NOTHING)


async def test_after_half_a_pick_only_the_same_result_can_follow(shop, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    async with chatting(shop) as chat:
        await chat.say(race_of(ONE, TWO))
        with monkeypatch.context() as patch:
            patch.setattr(files, "write", full_disk)
            assert "No space" in await chat.say("/race pick 1")
        assert says(await chat.say("/race pick 2"), Say.RACE_HALF_APPLIED)
        await chat.say("/race pick 1")
        assert sh(shop, "git status -s") == " M a.txt\n D b.txt\n?? one"


async def test_the_results_stay_until_they_are_discarded(shop):
    async with chatting(shop) as chat:
        await chat.say(race_of(ONE, TWO, "true"))
        await chat.say("/stop")
        for text, phrase in {
            "/race": Say.RACE_RESULTS,
            "/race status": Say.RACE_RESULTS,
            "/race touch x": Say.RACE_ALREADY_OPEN,
            "/race pick": Say.RACE_WHICH,
            "/race pick 4": Say.RACE_WHICH,
            "/race pick codex": Say.RACE_WHICH,
            "/race pick 2 colours": Say.RACE_WHICH,
            "/race pick 3": Say.ENTRANT_HAS_NO_RESULT,
            "/race diff 3": Say.ENTRANT_REPORT,
        }.items():
            assert says(await chat.say(text), phrase), text
        assert says(await chat.say("/race pick 1", sender="bob"), Say.RACE_NONE)
        assert "`one`" not in await chat.say("/race diff 1 a.txt") and "race." not in await chat.say(
            "/branch"
        )
        assert says(await chat.say("/race pick none"), Say.RACE_DISCARDED)
        assert sh(shop, "git status -s") == "" and len(chat.agent.requests) == 4
        await assert_nothing_is_left(chat, shop)


async def test_a_long_diff_has_a_button_for_each_file(shop):
    async with chatting(shop) as chat:
        await chat.say(race_of("seq 2000 >long; echo short >短", TWO))
        await chat.press("Diff 1")
        assert b"+2000" in chat.link.files["changes.diff"] and [*chat.buttons()] == ["Pick 1", "All results"]
        files_offer = [item for _, item in chat.link.sent if isinstance(item, Question)][-2]
        assert "+short" in await chat.say(files_offer.buttons[1].command, pressed=True)
        assert says(await chat.press("All results"), Say.RACE_RESULTS)


async def test_a_pick_needs_the_races_project_and_the_right_to_write(shop, home):
    (home / "blog").mkdir()
    async with chatting(
        shop, level="edit", settings={"projects": (Project("blog", Workspace(home / "blog")),)}
    ) as chat:
        await chat.say(race_of(ONE, TWO))
        await chat.say("/project blog")
        assert "`/project default`" in await chat.say("/race pick 1") and "+one" in await chat.say(
            "/race diff 1"
        )
        await chat.say("/project default")
        await chat.say("/access read")
        assert says(await chat.say("/race pick 1"), Say.NOT_AT_READ)
        assert sh(shop, "git status -s; ls ~/blog") == ""


@pytest.mark.parametrize(("level", "status"), [("edit", "?? one"), ("full", " M hooks/pre-commit\n?? one")])
async def test_a_pick_writes_no_file_that_the_sandbox_protects(shop, level, status):
    hook(shop, "pre-commit", "true", "hooks")
    sh(shop, "git add -A; git commit -qm Hook; git config core.hooksPath $PWD/hooks")
    async with chatting(shop, level=level) as chat:
        await chat.say(race_of("echo date >>hooks/pre-commit; touch one", TWO))
        assert says(await chat.say("/race pick 1"), Say.RACE_LEFT_PROTECTED) == (level == "edit")
        assert sh(shop, "git status -s") == status


async def test_it_works_with_undo_off_and_an_entrant_cannot_commit(shop):
    async with chatting(shop, level="develop", undo=False) as chat:
        await chat.say(race_of("touch one ## commit Mine", TWO))
        assert "Leave your changes uncommitted" in await chat.say("/race diff 1")
        await chat.say("/race pick 1")
        assert sh(shop, "git status -s") == "?? one"
