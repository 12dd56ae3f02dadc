"""What `AttachedFiles` adds to a request. That real agents can then read is in `test_contract_files`."""

import os

import pytest
import trio

from claw.agents.assistant.reading import PAGE, reading_tools
from claw.agents.attached import MAX_PICTURES, MAX_THREAD_FILES, AttachedFiles, text_of
from claw.core.turns import AgentError, Failure, TurnRequest, TurnStarted, Workspace


class Recorder:
    """An agent that keeps its last request, and whose prompt says how the turn ends."""

    def __init__(self, folder):
        self.folder = folder
        self.started = trio.Event()

    async def run_turn(self, request, emit):
        self.request = request
        emit(TurnStarted(request.thread or "t", ""))
        self.started.set()
        if request.prompt == "hang":
            await trio.sleep_forever()
        if request.prompt == "fail":
            raise AgentError(Failure.MODEL_ERROR)
        return "done"

    async def ask(self, prompt="go", thread=None, **fields):
        request = TurnRequest(prompt, Workspace(self.folder), thread, **fields)
        await AttachedFiles(self.folder / "threads").run_turn(
            self, request, lambda _: None, reads_anywhere=False
        )
        return self.request

    def make(self, *names):
        for name in names:
            (self.folder / name).touch()
        return tuple(self.folder / name for name in names)


@pytest.fixture
def agent(tmp_path):
    return Recorder(tmp_path)


async def test_the_files_of_a_stopped_or_failed_turn_stay_readable_until_they_expire(agent):
    first, second = agent.make("a", "b")
    async with trio.open_nursery() as nursery:
        nursery.start_soon(lambda: agent.ask("hang", files=(first,)))
        await agent.started.wait()
        nursery.cancel_scope.cancel()
    with pytest.raises(AgentError):
        await agent.ask("fail", "t", files=(second,))
    assert (await agent.ask(thread="t")).files == (first, second)
    first.unlink()
    assert (await agent.ask(thread="t")).files == (second,)
    assert (await agent.ask(thread="another")).files == ()


async def test_the_lists_are_private_and_bounded(agent):
    files = agent.make(*map(str, range(MAX_THREAD_FILES + 1)))
    await agent.ask(thread="old", files=files[:1])
    [old] = (agent.folder / "threads").iterdir()
    assert old.stat().st_mode & 0o777 == 0o600
    os.utime(old, (0, 0))
    await agent.ask(files=files)
    assert not old.exists()
    assert (await agent.ask(thread="t")).files == files[1:]


async def test_a_turn_runs_although_its_list_cannot_be_written(agent):
    files = agent.make("threads")
    assert (await agent.ask(files=files)).files == files


async def test_a_long_picture_is_shown_in_parts_while_the_prompt_has_room(agent):
    long, *parts = agent.make("[a].png", "[a].png.part01.png", "[a].png.part02.jpg")
    others = agent.make(*map(str, range(MAX_PICTURES - 1)))
    assert (await agent.ask(images=(long, *others[1:]))).images == (*parts, *others[1:])
    crowded = await agent.ask(images=(long, *others))
    assert crowded.images == (long, *others) and all(str(part) in crowded.prompt for part in parts)


async def test_the_assistant_reads_a_long_file_by_pages_and_no_binary_one(agent):
    log, archive = files = agent.make("a.log", "a.zip")
    log.write_text("x" * PAGE + "the end")
    archive.write_bytes(b"PK\3\4\0")
    [tool] = reading_tools(TurnRequest("", Workspace(agent.folder), files=files))
    assert f"next offset is {PAGE}" in (await tool.call({"path": str(log)})).text
    for offset in (PAGE, -7):
        assert (await tool.call({"path": str(log), "offset": offset})).text == "the end"
    assert not (await tool.call({"path": str(archive)})).ok
    assert not (await tool.call({})).ok


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_a_large_file_is_decoded_in_pieces_so_that_other_threads_can_run(encoding):
    class OnlyInPieces(bytes):
        def decode(self, *_, **__):
            pytest.fail("decoded in one call, which holds the GIL throughout")

    text = "连接失败 a\n" * 100_000
    assert text_of(OnlyInPieces(text.encode(encoding))) == text
    assert text_of(OnlyInPieces(b"a" * 300_000 + b"\xff")) == "a" * 300_000 + "\ufffd"
