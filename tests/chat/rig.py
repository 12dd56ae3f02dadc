"""What the tests of chats share."""

import trio
import trio.testing

from claw.config.profiles import Profile
from claw.core.files import FileRefused, Refusal, SavedFile
from claw.core.outbound import File, Question
from tests.fakes import world as fakes
from tests.fakes.roundtable import Debater, StagedFiles
from tests.fakes.world import FakeLink, open_world

START = "/roundtable codex*2 Split it?"


def open_roundtable(folder, *, agent=None, link=None, **settings):
    return open_world(
        agent=agent or Debater(), link=link or FakeLink(), files=StagedFiles(folder), **settings
    )


async def says(world, text, wait=1, **fields):
    return "\n".join(await world.ask(text, wait=wait, **fields))


def sent(world, kind):
    return [item for _, item in world.link.sent if isinstance(item, kind)]


def buttons(world):
    return [button.command for button in sent(world, Question)[-1].buttons]


def kept(store):
    return [store.database.scalar(f"SELECT count(*) FROM {name}") for name in ("roundtables", "minutes")]


def all_ended(world):
    return not world.store.messages.unfinished()


def read_only(store, on=True):
    store.database.read(f"PRAGMA query_only = {on}")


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


def sent_files(world):
    return [item.name for _, item in world.link.sent if isinstance(item, File)]


CLAUDE = Profile(name="claude", aliases=("claude-code",), type="claude", command="x", enabled=True)


PRIVATE = Profile(name="private", command="x", enabled=True, delegate=False, session_mode="native")


class Delegator(fakes.FakeAgent):
    """Takes "hand PROFILE TASK"."""

    async def _act(self, prompt, emit):
        if not prompt.startswith("hand "):
            return await super()._act(prompt, emit)
        _, profile, task = prompt.split(" ", 2)
        tool = next(tool for tool in self.requests[-1].tools if tool.name == "external_coding_agent")
        return (await tool.call({"profile": profile, "task": task})).text
