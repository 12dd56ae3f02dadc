"""Adopting a terminal's thread, and living with a full disk or a damaged store."""

import json
import subprocess

import psutil
import trio

from claw.texts import Say
from tests.phrases import says


async def test_the_owner_adopts_a_thread_from_a_terminal(world, node):
    command = [node.env["CLAW_CODEX_BIN"], "exec", "--json", "--skip-git-repo-check", "from a terminal"]
    done = await trio.run_process(
        command, cwd=node.workspace, env=node.env, capture_stdout=True, stderr=subprocess.DEVNULL
    )
    thread = json.loads(done.stdout.splitlines()[0])["thread_id"]
    chat = node.chat()
    assert says(await chat.ask(f"/switch {thread[:-12]}{'0' * 12}"), Say.NOT_IN_WORKSPACE)
    assert says(await chat.ask(f"/switch {thread}"), Say.SWITCHED, id=thread)
    assert await chat.ask("go on") == "echo: go on"
    assert thread in await chat.ask("/sessions")


async def test_a_full_disk_holds_work_and_a_damaged_store_is_left_alone(world, node):
    chat, process = node.chat(), node.service.process
    usual = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, usual[1]))
    assert says(await chat.ask("task"), Say.CANNOT_RECORD)
    assert not world.prompts
    process.rlimit(psutil.RLIMIT_FSIZE, usual)
    assert await chat.reply() == "echo: task"
    assert await node.stop() == 0
    assert "Traceback" not in node.service.output

    (store,) = (file for file in node.files() if file.read_bytes().startswith(b"SQLite"))
    sound = store.read_bytes()
    store.write_bytes(damaged := sound[:4096] + b"\xff" * 4096 + sound[8192:])
    run = await node.cli("run")
    assert run.status == 1 and "damaged" in run.output and "Traceback" not in run.output
    assert store.read_bytes() == damaged
