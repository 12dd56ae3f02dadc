"""The files that claw reads and writes for an agent."""

import os
from pathlib import Path

import trio

from claw.agents.acp import files
from claw.agents.acp.prompt import RunningPrompt
from claw.agents.acp.quirks import Quirks
from claw.agents.acp.wire import FileRequest
from claw.agents.line_buffer import CUT_MARK
from claw.agents.rpc import RpcError
from claw.config.profiles import Profile
from claw.core.turns import TurnRequest, Workspace


async def test_a_file_is_written_whole_and_where_it_is_allowed_or_not_at_all(tmp_path):
    folder = tmp_path / "project"
    async with trio.open_nursery() as nursery:
        prompt = RunningPrompt(TurnRequest("", Workspace(folder)), Profile(name="a"), Quirks(), nursery)
        assert await prompt.write(FileRequest("s", "new/笔记", "one\r\n")) is None
        for path, text in (("new/笔记", f"start{CUT_MARK}"), ("../outside", "x"), ("new", "x"), ("a\0", "x")):
            assert isinstance(await prompt.write(FileRequest("s", path, text)), RpcError)
    assert await files.read(folder / "new/笔记") == "one\r\n"
    assert list(tmp_path.iterdir()) == [folder]


async def test_a_file_that_an_edit_would_corrupt_or_that_never_ends_is_not_read(tmp_path):
    (tmp_path / "gbk").write_bytes("你好".encode("gbk"))
    (tmp_path / "huge").write_bytes(b"x" * (files.MAX_FILE + 1))
    os.mkfifo(tmp_path / "pipe")
    for name in ("gbk", "huge", "pipe", "absent"):
        assert isinstance(await files.read(tmp_path / name), RpcError)


async def test_claws_own_process_is_not_read_as_if_it_were_the_agents(tmp_path):
    (tmp_path / "link").symlink_to("/proc/self/status")
    for path in (Path("/proc/self/status"), Path("/proc/thread-self/status"), tmp_path / "link"):
        assert isinstance(await files.read(path), RpcError)
