"""Finding the threads that Claude Code has saved."""

import json
import os
import re
import threading
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

import pytest
import trio

from claw.agents.claude.agent import ClaudeAgent
from claw.agents.claude.threads import ENOUGH, HEAD, find_threads, threads_in
from claw.config.profiles import Profile
from tests.agents.claude.scripts import heard, lookup, put


@pytest.mark.agent_binary
async def test_a_terminals_thread_is_listed_and_goes_on_but_a_discussions_is_not(rig):
    argv, environ = [rig.profile.command, "-p"], rig.profile.env
    await trio.run_process(argv, stdin="修复登录".encode(), env=environ, cwd=rig.folder, capture_stdout=True)
    async with rig.serving():
        await rig.ask("Discuss", toolless=True, unlisted=True)
        agent = rig.real_agent
        (found,) = await agent.recent_threads(rig.folder)
        assert (found.title, found.folder) == ("修复登录", rig.folder)
        assert await agent.describe_thread(found.id) == found
        await rig.ask("And now?", found.id, access="edit")
        assert "修复登录" in heard(rig)
        await rig.ask("Login", found.id, access="edit", purpose="command", command="rename")
        names = [found.id, str(uuid.uuid4()), "../x"]
        assert await agent.thread_titles(await lookup(rig), names) == {found.id: "Login"}


def save(home, folder, *records, used_at=0):
    name = re.sub(r"[^A-Za-z0-9]", "-", str(folder))
    name = name if len(name) <= 200 else f"{name[:200]}-hash"
    path = home / "projects" / name / f"{uuid.uuid4()}.jsonl"
    put(path, "".join(f"{json.dumps({'cwd': str(folder), **each})}\n" for each in records))
    os.utime(path, (used_at, used_at))
    return path


def said(text, **more):
    return {"type": "user", "message": {"content": text}, **more}


@pytest.mark.parametrize("folder", [Path("/nonexistent/项目"), Path("/nonexistent", "long" * 60, "项目")])
def test_only_what_people_began_in_that_folder_is_listed_newest_first(tmp_path, folder):
    older = save(tmp_path, folder, said("Caveat", isMeta=True), said("First"), said("Second"), used_at=1)
    save(
        tmp_path,
        folder,
        said("<command-name>/fix</command-name>\n<command-args>it</command-args>"),
        used_at=2,
    )
    save(tmp_path, folder, said("x" * 2 * HEAD), said("Hi"), {"aiTitle": "After an image"}, used_at=3)
    save(tmp_path, folder.with_name("别的"), said("Another project's"))
    save(tmp_path, folder, said("A sub-agent's", isSidechain=True))
    os.mkfifo(older.with_stem(str(uuid.uuid4())))
    older.with_stem(str(uuid.uuid4())).symlink_to(older)
    older.with_stem(str(uuid.uuid4())).write_bytes(b"\xff{\n[]\n")
    older.with_stem(str(uuid.uuid4())).mkdir()
    assert [each.title for each in threads_in(tmp_path, folder)] == ["After an image", "/fix it", "First"]
    assert find_threads(tmp_path, [older.stem])[older.stem].folder == folder


def test_a_link_leads_to_no_thread_of_another_home(tmp_path):
    hidden, projects = save(tmp_path / "hidden", "/nonexistent", said("DECOY")), tmp_path / "home/projects"
    projects.mkdir(parents=True)
    (projects / hidden.parent.name).symlink_to(hidden.parent)
    assert not threads_in(projects.parent, Path("/nonexistent"))
    assert not find_threads(projects.parent, [hidden.stem])


async def test_a_stop_does_not_wait_for_a_slow_search(tmp_path, monkeypatch):
    began, released, ended = trio.Event(), threading.Event(), threading.Event()
    token = trio.lowlevel.current_trio_token()

    def search(home, folder):
        token.run_sync_soon(began.set)
        released.wait(30)
        ended.set()

    monkeypatch.setattr("claw.agents.claude.agent.threads_in", search)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(ClaudeAgent(Profile(name="a"), {"HOME": str(tmp_path)}).recent_threads, tmp_path)
        await began.wait()
        nursery.cancel_scope.cancel()
    assert not ended.is_set()
    released.set()


def at(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def test_a_thread_is_as_old_as_its_last_message_however_late_its_file_changed(tmp_path):
    folder, closed = Path("/nonexistent"), {"type": "cost-state", "timestamp": at(900)}
    for _ in range(ENOUGH):
        save(tmp_path, folder, said("Old", timestamp=at(10)), closed, used_at=900)
    answer = {"type": "assistant", "timestamp": at(30)}
    save(tmp_path, folder, said("New", timestamp=at(5)), answer, used_at=30)
    save(tmp_path, folder, said("Future", timestamp=at(10**10)), used_at=25)
    save(tmp_path, folder, said("Undated", timestamp="soon"), said("Still", timestamp=[]), used_at=20)
    found = [(each.title, each.used_at) for each in threads_in(tmp_path, folder)]
    assert found == [("New", 30), ("Future", 25), ("Undated", 20), *[("Old", 10)] * (ENOUGH - 3)]


@pytest.mark.agent_binary
async def test_closing_its_process_does_not_make_a_thread_newer(rig):
    async with rig.serving():
        await rig.ask("Hello")
        answered = time.time()
        await rig.real_agent.hand_off(rig.thread, rig.folder)
        (found,) = await rig.real_agent.recent_threads(rig.folder)
    assert 0 < found.used_at <= answered


def test_the_list_is_bounded(tmp_path):
    assert threads_in(tmp_path, Path("/nonexistent")) == []
    for number in range(ENOUGH + 1):
        save(tmp_path, "/nonexistent", said("Hi"), used_at=number)
    assert [each.used_at for each in threads_in(tmp_path, Path("/nonexistent"))] == [*range(ENOUGH, 0, -1)]
