"""A program that was written against the release, with its own link and agent, still runs."""

import hashlib
import time
from pathlib import Path

import trio

from claw.core.files import Attachment, SavedFile
from claw.core.link import SendLater
from claw.core.outbound import File
from claw.core.turns import Agent, ThreadFacts, TurnStarted
from claw.texts import Say
from tests.phrases import says
from tests.released import world as frozen
from tests.released.world import FakeLink, memory_store, open_world

SHA256 = "f45868ad29b1312f95912a11f86b96f3d56bd4d33b09188758ce0a673469726d"


def test_the_copy_is_untouched():
    assert hashlib.sha256(Path(frozen.__file__).read_bytes()).hexdigest() == SHA256


async def test_a_prompt_is_answered_and_its_follow_up_keeps_the_thread(autojump_clock):
    async with open_world() as world:
        assert await world.ask("hello") == ["echo: hello"]
        assert await world.ask("remark again") == ["by the way", "echo: remark again"]
        assert [request.thread for request in world.agent.requests] == [None, "0a1-thread"]
        assert world.states() == {"m1": "answered", "m2": "answered"}


async def test_a_stranger_reaches_no_agent(autojump_clock):
    async with open_world() as world:
        [hint] = await world.ask("hello", sender="eve")
        assert says(hint, Say.STRANGER) and not world.agent.requests


async def test_stop_ends_the_turn_and_its_background_commands(autojump_clock):
    async with open_world() as world:
        await world.ask("hang")
        [notice] = await world.ask("/stop")
        assert says(notice, Say.STOPPED_TURN)
        assert not world.agent.running and "0a1-thread" in world.agent.commands_ended
        assert world.states() == {"m1": "stopped", "m2": "answered"}


async def test_a_thread_is_handed_off_to_a_terminal(autojump_clock):
    async with open_world() as world:
        await world.ask("work")
        [reply] = await world.ask("/handoff")
        assert "cd /project && agent resume 0a1-thread" in reply


async def test_the_agents_own_threads_are_listed_and_adopted(autojump_clock):
    listed, unlisted = (f"01a2ae87-05aa-7000-8000-0000{letter * 8}" for letter in "ab")
    async with open_world() as world:
        world.agent.recent = [ThreadFacts(listed, Path("/project"), "from a terminal", time.time())]
        world.agent.elsewhere[unlisted] = "/project"
        [listing] = await world.ask("/sessions all")
        assert "from a terminal" in listing
        for name in ("aaaaaaaa", unlisted):
            await world.ask(f"/switch {name}")
            await world.ask("go on")
        assert [request.thread for request in world.agent.requests] == [listed, unlisted]


async def test_a_restart_keeps_the_thread_and_the_unsent_answer_and_repeats_no_turn(autojump_clock):
    store, link = memory_store(), FakeLink()
    link.faults = [SendLater(after=3600)]
    async with open_world(store=store, link=link) as world:
        message = await world.tell("hello")
        await trio.sleep(1)
    assert not link.texts()
    async with open_world(store=store) as world:
        await world.push(message)
        await world.ask("again")
        assert world.link.texts() == ["echo: hello", "echo: again"]
        assert [(each.prompt, each.thread) for each in world.agent.requests] == [("again", "0a1-thread")]


async def test_a_link_that_is_cut_is_served_again(autojump_clock):
    async with open_world() as world:
        await world.ask("sleep 5")
        world.link.cut()
        await trio.sleep(10)
        assert len(world.link.connections) == 2 and world.link.texts() == ["echo: sleep 5"]


class Shouter(Agent):
    """A subclass of the protocol, which inherited every optional method as one that does nothing."""

    async def serve(self):
        await trio.sleep_forever()

    async def run_turn(self, request, emit):
        emit(TurnStarted("its-thread", "its-model"))
        await trio.sleep(60 if request.prompt == "hang" else 0)
        return request.prompt.upper()


async def test_a_subclass_of_agent_needs_only_to_serve_and_run_turns(autojump_clock):
    async with open_world(agent=Shouter()) as world:
        assert await world.ask("hello") == ["HELLO"]
        await world.ask("hang")
        assert says(*await world.ask("/stop"), Say.STOPPED_TURN)
        assert says(*await world.ask("/handoff"), Say.NO_RESUME_COMMAND)
        assert await world.ask("still here") == ["STILL HERE"]
        assert "failed" not in world.states().values()


class OwnFiles:
    """The five methods of the released `Files`."""

    def __init__(self, folder):
        self.folder, self.discarded = folder, []

    async def fetch(self, account, attachments):
        return tuple(SavedFile(each.name, self._write(each.name, b"received"), False) for each in attachments)

    def discard(self, files):
        self.discarded += [file.name for file in files]

    async def stage(self, path, workspace):
        return await self.stage_bytes(path, b"asked for")

    async def stage_bytes(self, name, content):
        return File(str(self._write(name, content)), name, "text/plain", len(content))

    async def diff(self, workspace):
        return b"+a changed line\n"

    def _write(self, name, content):
        (path := self.folder / name / name).parent.mkdir()
        path.write_bytes(content)
        return path


async def test_the_programs_own_files_are_used(tmp_path, autojump_clock):
    async with open_world(files=(files := OwnFiles(tmp_path))) as world:
        await world.ask("read this", attachments=(Attachment("notes.txt"),))
        assert str(tmp_path / "notes.txt/notes.txt") in world.agent.prompts[0]
        await world.ask("", attachments=(Attachment("unwanted.txt"),))
        await world.ask("/new")
        assert files.discarded == ["unwanted.txt"]
        await world.ask("/get report.txt")
        assert [item.name for _, item in world.link.sent if isinstance(item, File)] == ["report.txt"]
        assert "+a changed line" in "".join(await world.ask("/diff"))
