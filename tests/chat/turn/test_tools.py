from types import SimpleNamespace

import trio
import trio.testing

from claw.chat.turn.tools import ToolContext, tools_for
from claw.core.files import MAX_FILES
from claw.core.outbound import File
from claw.store.database import StoreError
from tests.chat.rig import sent_files
from tests.fakes.world import memory_store


async def test_send_file_checks_its_arguments_and_is_bounded(files_world, autojump_clock):
    world = files_world
    await world.ask("hang")
    tool = world.agent.requests[0].tools[0]
    paths = [7, "nope", *["a b.txt"] * MAX_FILES]
    results = [(await tool.call({"path": path})).ok for path in paths]
    await trio.sleep(1)
    assert results == [False] * 2 + [True] * (MAX_FILES - 2) + [False] * 2
    assert len(sent_files(world)) == MAX_FILES - 2


async def test_a_turn_that_ends_on_a_full_disk_leaves_no_staged_copy(tmp_path, autojump_clock):
    copy = tmp_path / "staged" / "report.txt"

    async def stage(asker, path, workspace):
        copy.parent.mkdir()
        return File(str(copy), path, "text/plain", copy.write_text("figures"))

    def reply(work, file):
        raise StoreError("full")

    chat, files = SimpleNamespace(key=None, reply=reply), SimpleNamespace(stage_for=stage)
    services = SimpleNamespace(files=files, store=memory_store())
    send_file, *_ = tools_for(ToolContext(services, chat, None, None, None, None))
    with trio.move_on_after(60) as turn:
        await send_file.call({"path": "report.txt"})
    assert turn.cancelled_caught and not copy.parent.exists()
