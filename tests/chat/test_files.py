from pathlib import Path

import pytest
import trio

from claw.core.files import MAX_FILES, Attachment, FileRefused, Refusal, SavedFile
from claw.core.inbound import Quote
from claw.core.link import SendRefused
from claw.core.outbound import File
from claw.texts import Say
from tests.fakes.world import memory_store, open_world


class FakeFiles:
    """An attachment's size is the seconds that it takes, and its URL the refusal that it meets."""

    def __init__(self, folder):
        self.folder, self.fetched, self.changes, self._count = folder, [], b"", 0

    @property
    def on_disk(self):
        return sorted(path.name for path in self.folder.glob("*/*"))

    async def fetch(self, account, attachments):
        for file in attachments:
            self.fetched.append(file.name)
            await trio.sleep(file.size)
            if file.url:
                raise FileRefused(Refusal(file.url), file.name)
        return tuple(SavedFile(f.name, self._write(f.name), f.name.endswith(".png")) for f in attachments)

    def discard(self, files):
        for file in files:
            file.path.unlink()

    async def stage(self, path, workspace):
        if path not in ("a b.txt", "图（1）.png"):
            raise FileRefused(Refusal.NO_SUCH_FILE, path)
        return await self.stage_bytes(path, b"x")

    async def stage_bytes(self, name, content):
        return File(str(self._write(name)), name, "text/plain", len(content))

    async def diff(self, workspace):
        return self.changes

    def _write(self, name):
        self._count += 1
        (folder := self.folder / str(self._count)).mkdir()
        (folder / name).touch()
        return folder / name


@pytest.fixture
def files(tmp_path):
    return FakeFiles(tmp_path)


@pytest.fixture
async def world(files):
    async with open_world(files=files, max_concurrent=1, max_queued_per_chat=2) as world:
        yield world


def file(name, seconds=0, refusal=""):
    return {"attachments": (Attachment(name, refusal, size=seconds),)}


def images(request):
    return [path.name for path in request.images]


def sent_files(world):
    return [item.name for _, item in world.link.sent if isinstance(item, File)]


async def test_a_burst_keeps_its_order_and_goes_with_one_prompt(world, autojump_clock):
    for name, seconds in (("b.png", 9), ("a.png", 0), ("a.png", 1), ("日志 1.log", 0)):
        await world.tell("", **file(name, seconds))
    await world.ask("why?", **file("own.png"), wait=20)
    await world.ask("next")
    first, second = world.agent.requests
    assert images(first) == ["b.png", "a.png", "a.png", "own.png"] and '/日志 1.log"' in first.prompt
    assert all(path.exists() for path in first.images)
    assert (second.prompt, second.images) == ("next", ())
    assert [text[:4] for text in world.link.texts()] == ["Got "] * 4 + ["echo"] * 2


async def test_a_download_holds_no_slot_and_stop_cancels_it(world, files, autojump_clock):
    await world.tell("look", **file("slow.png", 100))
    assert await world.ask("hi", sender="bob") == ["echo: hi"]
    await world.ask("/stop")
    await world.ask("", **file("slow.png", 100))
    await world.ask("/stop", wait=200)
    assert (world.agent.prompts, files.on_disk) == (["hi"], [])
    assert world.states()["m1"] == world.states()["m4"] == "stopped"


@pytest.mark.parametrize("command", ["/stop", "/new"])
async def test_held_files_are_dropped(world, files, command, autojump_clock):
    await world.ask("", **file("a.png"))
    assert (await world.ask(command))[0].endswith("Held files dropped: 1.")
    assert (await world.ask("hi"), files.on_disk) == (["echo: hi"], [])


async def test_held_files_outlive_retirement_and_a_restart(files, autojump_clock):
    store = memory_store()
    async with open_world(files=files, store=store) as world:
        await world.ask("", **file("a.png"), wait=100)
        assert world.app.router.conversations == 0
    async with open_world(files=files, store=store) as world:
        await world.ask("why?")
    store.database.close()
    assert images(world.agent.requests[0]) == ["a.png"]


async def test_a_question_behind_a_refused_file_is_not_run_and_a_later_one_knows(world, autojump_clock):
    await world.tell("", **file("a.png", 2, "fake_ip"))
    refusal, not_run = await world.ask("why?", wait=5)
    assert "`a.png`" in refusal and "fake-ip-filter" in refusal
    assert not_run.startswith("Not run.") and not world.agent.prompts
    assert 'do not have them.]\n- "a.png"' in (await world.ask("why?"))[0]


async def test_a_prompt_whose_file_is_refused_or_gone_is_not_run(world, files, autojump_clock):
    assert (await world.ask("看看", **file("a.sh", 0, "is_code")))[0].startswith("未执行。已拒收 `a.sh`")
    await world.ask("", **file("a.png"))
    (files.folder / "1/a.png").unlink()
    assert "no longer have `a.png`" in (await world.ask("why?", **file("b.png")))[0]
    assert (world.agent.prompts, files.on_disk) == ([], [])


async def test_the_file_past_the_limit_is_refused_unfetched(world, files, autojump_clock):
    for number in range(MAX_FILES + 1):
        await world.tell("", **file(f"{number}.png", 1))
    await trio.sleep(30)
    assert world.link.texts()[-1].startswith("No room for `16.png`") and len(files.fetched) == MAX_FILES


async def test_only_the_files_of_allowed_people_are_fetched(world, files, autojump_clock):
    await world.ask("look", sender="mallory", **file("own.png"))
    notice, _ = await world.ask("look", quote=Quote("mallory", "", **file("bad.png")))
    await world.ask("look", quote=Quote("bob", "", **file("good.png")))
    assert "left out the quoted `bad.png`" in notice and files.fetched == ["good.png"]
    assert [images(request) for request in world.agent.requests] == [[], ["good.png"]]


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("refusal", sorted(set(Refusal) - {Refusal.NO_REPOSITORY, Refusal.GIT_FAILED}))
def test_every_refusal_names_the_file(refusal, language):
    assert "a.txt" in Say[refusal.name].text(language, name="a.txt", detail="", limit=25)


async def test_get_reads_paths_as_people_type_them_and_leaves_no_copy(world, files, autojump_clock):
    for typed in ("a b.txt", '"a b.txt"', "`a b.txt`", "“a b.txt”", "ａ　ｂ．ｔｘｔ", "图（1）.png"):
        assert await world.ask(f"／ＧＥＴ　{typed}") == []
    assert sent_files(world) == ["a b.txt"] * 5 + ["图（1）.png"] and not list(files.folder.iterdir())
    assert "cannot find or read `no pe`" in (await world.ask("/get no`pe"))[0]
    assert (await world.ask("/get"))[0].startswith("Name a file")


async def test_diff_is_fenced_when_short_and_a_file_when_long_or_not_utf8(world, files, autojump_clock):
    assert await world.ask("/diff") == [Say.NO_CHANGES.text("en")]
    files.changes = b"+```\n"
    assert await world.ask("/diff") == ["````diff\n+```\n````"]
    for changes in (b"+x\n" * 2000, "+中".encode("gbk")):
        files.changes = changes
        await world.ask("/diff")
    assert sent_files(world) == ["changes.diff"] * 2


async def test_send_file_checks_its_arguments_and_is_bounded(world, autojump_clock):
    await world.ask("hang")
    tool = world.agent.requests[0].tools[0]
    paths = [7, "nope", *["a b.txt"] * MAX_FILES]
    results = [(await tool.call({"path": path})).ok for path in paths]
    await trio.sleep(1)
    assert results == [False] * 2 + [True] * (MAX_FILES - 2) + [False] * 2
    assert len(sent_files(world)) == MAX_FILES - 2


async def test_a_refused_or_missing_copy_becomes_a_notice(world, files, autojump_clock):
    world.link.faults = [SendRefused(7)]
    assert "did not take `a b.txt` (code 7)" in (await world.ask("/get a b.txt"))[0]
    assert not list(files.folder.iterdir())
    gone = File(str(Path(files.folder, "9", "c.txt")), "c.txt", "text/plain", 1)
    world.app.outboxes["im"].post(world.link.sent[0][0], gone)
    await trio.sleep(1)
    assert world.link.texts()[-1].startswith("My copy of `c.txt`") and not sent_files(world)
