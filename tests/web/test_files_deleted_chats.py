"""A deleted chat leaves nothing in the store or among the attachments, and takes nothing of others."""

import time

from claw.agents.attached import AttachedFiles
from claw.core.inbound import Forward, Message
from claw.core.outbound import Text
from claw.core.turns import TurnRequest, Workspace
from claw.store.due_retries import DueRetry
from claw.store.races import OpenRace
from claw.store.roundtables import OpenRoundtable
from claw.store.unsent import Kind
from claw.web.entries import key_of, ref_of
from tests.web.rig import eventually, open_rig
from tests.web.test_files import upload


def contents(home):
    return sorted(path.read_text() for path in home.glob("claw-attachments/*/*/*"))


def tables_naming(store, words):
    tables = [name for (name,) in store.database.read("SELECT name FROM sqlite_master WHERE type = 'table'")]
    return {name for name in tables if words in str(store.database.read(f"SELECT * FROM {name}"))}


async def attach(rig, chat, name, text):
    file = (await upload(rig, chat, f"{name}.txt", name.encode())).json()
    await rig.http.post(f"/api/chats/{chat}/messages", json={"id": name, "text": text, "files": [file]})


async def test_used_waiting_and_unsent_files_go_even_while_a_turn_runs(store, tmp_path):
    async with open_rig(store, tmp_path) as rig:
        other, idle, busy = [await rig.new_chat() for _ in range(3)]
        await attach(rig, other, "kept", "see")
        await attach(rig, idle, "used", "see")
        await attach(rig, idle, "waiting", "")
        await upload(rig, idle, "unsent.txt", b"unsent")
        await eventually(lambda: len(rig.agent.prompts) == 2 and store.pending_files.files(key_of(idle)))
        await attach(rig, busy, "running", "hang")
        await attach(rig, busy, "queued", "then this")
        await eventually(lambda: len(rig.agent.prompts) == 3)
        assert contents(tmp_path).count("used") == contents(tmp_path).count("running") == 2
        for chat in idle, busy:
            await rig.http.delete(f"/api/chats/{chat}")
        await eventually(lambda: len(list(tmp_path.glob("claw-attachments/*/*"))) == 2)
        await eventually(lambda: tables_naming(store, idle) | tables_naming(store, busy) == {"messages"})
        assert contents(tmp_path) == ["kept", "kept"] and not rig.agent.running
        assert store.chats.threads(key_of(other))


async def test_a_start_finishes_a_deletion_that_a_crash_cut_short(store, tmp_path):
    gone, kept = key_of("0123abcd"), key_of(store.web_chats.create())
    (lists := tmp_path / "claw-attachments/threads").mkdir(parents=True)
    for chat, words in (gone, "secret"), (kept, "kept"):
        (folder := lists.with_name("in") / f"web.{chat.peer}.00").mkdir(parents=True)
        (folder / "a.txt").write_text(words)
        request = TurnRequest("", Workspace(tmp_path), words, files=(folder / "a.txt",))
        AttachedFiles(lists)._write_list(request)
        for thread in "shared", f"thread-{chat.peer}":
            store.chats.switch(chat, thread)
        store.thread_history.add(f"thread-{chat.peer}", "user", words)
        store.pending_files.add_refused(chat, words)
        store.pending_files.add_forward(chat, Forward("", words), "m")
        store.roundtables.put(chat, OpenRoundtable("", time.time(), 1, saved=words.encode(), question="q"))
        store.roundtables.keep_minutes(chat, "", words)
        store.races.put(chat, OpenRace("abcd1234", time.time(), words.encode()))
        store.unsent.add(chat, Text(words), Kind.LONG)
        store.unsent.pause(chat, max_asides=0)
    store.thread_history.add("shared", "user", "in both chats")
    failed, running = (ref_of(gone.peer, name, time.time()) for name in ("failed", "running"))
    for ref in failed, running:
        store.messages.record(Message(chat=gone, ref=ref, text=""))
    store.messages.mark(gone, failed, "failed")
    store.database.write("UPDATE messages SET offer = 'secret' WHERE id = ?", failed.id)
    store.due_retries.add(DueRetry(gone, failed, ref_of(gone.peer, "press", time.time() + 3600)))
    had = tables_naming(store, "kept")

    async with open_rig(store, tmp_path):
        await eventually(lambda: len(list(lists.iterdir())) == 1 and not tables_naming(store, "secret"))
    assert contents(tmp_path) == ["kept"] and AttachedFiles(lists)._list_of("kept").exists()
    assert tables_naming(store, gone.peer) == {"messages", "races"}  # the race's worktrees have unmerged work
    assert tables_naming(store, "kept") == had and store.thread_history.recent("shared", 1)
