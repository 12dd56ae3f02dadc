from pathlib import Path

import trio
import trio.testing

from claw.core.link import SendRefused
from claw.core.outbound import File
from claw.texts import Say
from tests.chat.rig import sent_files


async def test_get_reads_paths_as_people_type_them_and_leaves_no_copy(files_world, files, autojump_clock):
    world = files_world
    for typed in ("a b.txt", '"a b.txt"', "`a b.txt`", "“a b.txt”", "ａ　ｂ．ｔｘｔ", "图（1）.png"):
        assert await world.ask(f"／ＧＥＴ　{typed}") == []
    assert sent_files(world) == ["a b.txt"] * 5 + ["图（1）.png"] and not list(files.folder.iterdir())
    assert "cannot find or read `no pe`" in (await world.ask("/get no`pe"))[0]
    assert (await world.ask("/get"))[0].startswith("Name a file")


async def test_diff_is_fenced_when_short_and_a_file_when_long_or_not_utf8(files_world, files, autojump_clock):
    world = files_world
    assert await world.ask("/diff") == [Say.NO_CHANGES.text("en")]
    files.changes = b"+```\n"
    assert await world.ask("/diff") == ["````diff\n+```\n````"]
    for changes in (b"+x\n" * 2000, "+中".encode("gbk")):
        files.changes = changes
        await world.ask("/diff")
    assert sent_files(world) == ["changes.diff"] * 2


async def test_a_refused_or_missing_copy_becomes_a_notice(files_world, files, autojump_clock):
    world = files_world
    world.link.faults = [SendRefused(7)]
    assert "did not take `a b.txt` (code 7)" in (await world.ask("/get a b.txt"))[0]
    assert not list(files.folder.iterdir())
    gone = File(str(Path(files.folder, "9", "c.txt")), "c.txt", "text/plain", 1)
    world.app.outboxes["im"].post(world.link.sent[0][0], gone)
    await trio.sleep(1)
    assert world.link.texts()[-1].startswith("My copy of `c.txt`") and not sent_files(world)
