from types import SimpleNamespace

import trio

from claw.chat.turns.tools import tools_for
from claw.core.outbound import File
from claw.store.database import StoreError


async def test_a_turn_that_ends_on_a_full_disk_leaves_no_staged_copy(tmp_path, autojump_clock):
    copy = tmp_path / "staged" / "report.txt"

    async def stage(path, workspace):
        copy.parent.mkdir()
        return File(str(copy), path, "text/plain", copy.write_text("figures"))

    def reply(work, file):
        raise StoreError("full")

    chat = SimpleNamespace(files=SimpleNamespace(stage=stage), workspace=None, reply=reply)
    [send_file] = tools_for(chat, None)
    with trio.move_on_after(60) as turn:
        await send_file.call({"path": "report.txt"})
    assert turn.cancelled_caught and not copy.parent.exists()
