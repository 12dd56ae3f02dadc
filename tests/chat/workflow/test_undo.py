"""The summary after a turn, and `/undo` and `/redo`."""

import threading

import pytest
import trio
import trio.testing

from claw.texts import Say
from claw.workspace.actor import Workspaces
from tests.chat.workflow.rig import chatting
from tests.fakes.world import memory_store
from tests.workspace.rig import CHAT, LINES, open_checkpoints, sh

EDIT = "sed -i 's/line 3$/agent/' a.txt"


async def test_a_change_is_summed_up_undone_further_and_further_back_and_redone(home):
    (folder := home / "notes").mkdir()  # no repository
    async with chatting(folder) as chat:
        assert await chat.say("true") == "done"
        assert await chat.say("seq 3 >one") == "done\n\n1 file changed, +3 −0"
        assert await chat.say("seq 2 >one; echo x >二") == "done\n\n2 files changed, +1 −1"
        assert list(chat.buttons()) == ["Diff", "Undo"]
        assert "- `one`\n- `二` (deleted)" in await chat.press("Undo")
        await chat.say("／ＵＮＤＯ")
        assert not list(folder.iterdir())
        assert await chat.say("/undo") == Say.NO_TURN_CHANGED_FILES.english
        await chat.say("/redo")
        assert sh(folder, "cat *") == "1\n2\n3"
        await chat.say("true")
        await chat.say("true")
        told, again = chat.agent.prompts[-2:]
        assert '- "one"\n- "二"' in told and again == "true"


async def test_a_persons_later_edit_is_kept_or_else_nothing_changes(shop):
    async with chatting(shop) as chat:
        await chat.say(f"{EDIT}; touch new")
        sh(shop, "sed -i s/agent/person/ a.txt")
        assert "later edits are in the way in `a.txt`" in await chat.say("/undo") and (shop / "new").exists()
        sh(shop, "sed -i s/person/agent/ a.txt; echo person >>a.txt")
        await chat.say("/undo")
        assert (shop / "a.txt").read_text() == f"{LINES}person\n" and not (shop / "new").exists()


async def test_a_button_undoes_its_own_turn_and_only_once(shop):
    async with chatting(shop) as chat:
        await chat.say("touch first")
        button = chat.buttons()["Undo"]
        await chat.say("touch second")
        await chat.say(button, pressed=True)
        assert await chat.say(button, pressed=True) == Say.ALREADY_UNDONE.english
        assert await chat.say(button, pressed=True, sender="bob") == Say.CHECKPOINT_GONE.english
        assert sh(shop, "git status -s") == "?? second"


async def test_a_stopped_or_failed_turn_is_summed_up_in_place_of_a_warning(shop):
    async with chatting(shop) as chat:
        await chat.start("touch half ## wait now")
        await chat.agent.waiting["now"].wait()
        assert await chat.say("/stop") == "Stopped the task.\n\n1 file changed, +0 −0"
        said = await chat.say("echo x >other ## fail agent_died")
        assert said.endswith("1 file changed, +1 −0") and "half done" not in said


async def test_a_turn_that_a_shutdown_stops_is_summed_up_once(shop):
    store = memory_store()
    async with chatting(shop, store=store) as chat:
        await chat.start("touch half ## wait now")
        await chat.agent.waiting["now"].wait()
    async with chatting(shop, store=store) as again:
        await again.say("/undo")
        await again.say("/status")
    said = "\n".join(getattr(item, "markdown", "") for _, item in (*chat.link.sent, *again.link.sent))
    assert said.count("1 file changed") == 1 and "half done" not in said


@pytest.mark.parametrize("options", [{"undo": False}, {"level": "read"}])
async def test_without_checkpoints_nothing_is_stored_and_the_warning_stays(shop, home, options):
    async with chatting(shop, **options) as chat:
        said = await chat.say("touch x ## fail agent_died")
        assert Say.MAY_BE_HALF_DONE.english in said and "changed" not in said
        assert (
            await chat.say("/undo")
            == (Say.NOT_AT_READ if "level" in options else Say.CHECKPOINTS_OFF).english
        )
    assert not list(home.glob("claw/claw-checkpoints/*"))


async def test_a_home_folder_runs_without_checkpoints_and_the_chat_is_told_once(home):
    async with chatting(home) as chat:
        assert Say.FOLDER_TOO_LARGE.english in await chat.say("touch x")
        assert await chat.say("touch y") == "done"
        assert await chat.say("/undo") == Say.NO_CHECKPOINTS_HERE.english


async def test_without_buttons_the_line_names_the_commands(shop):
    async with chatting(shop, buttons=False, settings={"lang": "zh"}) as chat:
        assert await chat.say(EDIT) == "done\n\n改动了 1 个文件，+1 −1 · `/diff last` `/undo` `/commit`"


async def test_chats_that_write_at_the_same_time_are_both_told_and_undo_asks_first(shop):
    async with chatting(shop) as chat:
        alices = await chat.start("touch hers ## wait now")
        await chat.agent.waiting["now"].wait()
        assert Say.SHARED_FOLDER.english in await chat.say("touch his", sender="bob")
        chat.agent.may_go_on["now"].set()
        assert Say.SHARED_FOLDER.english in await chat.finish(alices)
        assert all(chat.buttons(who)["Use my own branch"].startswith("/branch ") for who in ("alice", "bob"))
        assert "- `hers` (deleted)\n- `his` (deleted)" in await chat.say("/undo") and (shop / "his").exists()
        await chat.say("/undo", sender="bob")
        await chat.press("Undo", sender="bob")
        assert Say.ASK_UNDO.english in await chat.press("Undo")  # it is no longer what she was shown
        await chat.press("Undo")
        assert sh(shop, "git status -s") == ""


async def test_a_chat_that_only_talks_meanwhile_has_no_part_in_the_changes(shop):
    async with chatting(shop) as chat:
        bobs = await chat.start("## wait now", sender="bob")
        await chat.agent.waiting["now"].wait()
        assert await chat.say("touch hers") == "done\n\n1 file changed, +0 −0"
        chat.agent.may_go_on["now"].set()
        assert await chat.finish(bobs) == "done"


async def test_a_turn_that_a_crash_cut_off_is_summed_up_at_the_next_start_and_its_undo_asks(shop):
    await open_checkpoints(shop).begin("0123abcd", CHAT, lambda: True)  # and that claw dies
    sh(shop, "echo x >half")
    async with chatting(shop) as chat:
        while not chat.link.sent:  # noqa: ASYNC110
            await trio.sleep(0.005)
        assert chat.link.sent[0][1].markdown == "1 file changed, +1 −0"
        assert Say.UNDO_WAS_CUT_OFF.english in await chat.press("Undo") and (shop / "half").exists()
        await chat.press("Undo")
    assert not (shop / "half").exists()


async def test_that_summary_comes_before_the_reply_to_a_command_that_was_waiting(shop, monkeypatch):
    await open_checkpoints(shop).begin("0123abcd", CHAT, lambda: True)
    sh(shop, "echo x >half")
    disk_answers, read = threading.Event(), Workspaces._stores
    monkeypatch.setattr(Workspaces, "_stores", lambda self: disk_answers.wait() and read(self))
    async with chatting(shop) as chat:
        started = await chat.start("/undo")
        await trio.testing.wait_all_tasks_blocked(cushion=0.3)  # longer than a git command
        disk_answers.set()
        assert (await chat.finish(started)).startswith("1 file changed")
        await chat.press("Undo")
    assert not (shop / "half").exists()
