"""What the tests of chats share."""

import trio
import trio.testing
from msgspec.structs import replace

from claw.config.profiles import Profile
from claw.core.files import FileRefused, Refusal, SavedFile
from claw.core.inbound import Deletion, Edit
from claw.core.inquiries import Inquiry, Option
from claw.core.outbound import File, Question
from claw.core.turns import Permission, TurnStarted
from tests.fakes import world as fakes
from tests.fakes.roundtable import Debater, StagedFiles
from tests.fakes.world import FakeLink, open_world

ANSWER_TIMEOUT = 300  # for `question_timeout`; an hour of the mock clock is slow
START = "/roundtable codex*2 Split it?"


def open_roundtable(folder, *, agent=None, link=None, **settings):
    return open_world(
        agent=agent or Debater(), link=link or FakeLink(), files=StagedFiles(folder), **settings
    )


async def says(world, text, wait=1, **fields):
    return "\n".join(await world.ask(text, wait=wait, **fields))


def sent(world, kind):
    """Without the offers, such as the buttons of a queued message, for which no task waits."""
    items = (item for _, item in world.link.sent if isinstance(item, kind))
    return [item for item in items if not getattr(item, "optional", False)]


def offers(world, kind=Question):
    return [item for _, item in world.link.sent if isinstance(item, kind) and item.optional]


async def press(world, label, question=None, wait=1, **fields):
    """Press a button of the latest offer, or of the given one."""
    [button] = [each for each in (question or offers(world)[-1]).buttons if each.label == label.english]
    return await world.ask(button.command, pressed=True, wait=wait, **fields)


async def edit(world, message, text, wait=1, **fields):
    before, group = len(world.link.texts()), message.chat.peer if message.chat.kind == "group" else None
    fields = {"sender": message.ref.sender, "group": group, **fields}
    await world.push(world.event(Edit, message=replace(message, text=text), **fields))
    await trio.sleep(wait)
    return world.link.texts()[before:]


async def delete(world, message, **fields):
    before = len(world.link.texts())
    await world.push(world.event(Deletion, target=message.ref.id, **fields))
    await trio.sleep(1)
    return world.link.texts()[before:]


class LinkWithCopies(FakeLink):
    """A service that can show a message again. `copies` outlives claw, by each message's `source`."""

    def __init__(self, copies=None, **abilities):
        super().__init__(buttons=True, **abilities)
        self.copies = {} if copies is None else copies
        self.fetched = []

    async def tell(self, world, text, **fields):
        message = world.event(text=text, source=f"copy-{len(self.copies)}", **fields)
        self.copies[message.source] = message
        return await world.push(message)

    async def fetch_copy(self, chat, ref, source):
        self.fetched.append(source)
        await trio.sleep(0.2)
        if isinstance(copy := self.copies[source], Exception):
            raise copy
        return copy


async def never_answers(_):
    await trio.sleep_forever()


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


COLOURS = (Option("Red"), Option("Blue"))


class CuriousAgent(fakes.FakeAgent):
    """After "ask", it asks what is joined by `;` in turn, and by `&` at once. `!` marks an approval."""

    def __init__(self, **fields):
        super().__init__()
        self.fields = {"options": COLOURS, **fields}
        self.heard = []

    async def run_turn(self, request, emit):
        async def ask(text):
            if text.startswith("!"):
                self.heard.append((text, await request.approve(Permission("command", text))))
            else:
                self.heard.append((text, await request.ask(Inquiry(text, **self.fields))))

        if not request.prompt.startswith("ask "):
            return await super().run_turn(request, emit)
        emit(TurnStarted("thread", "model"))
        for batch in request.prompt.removeprefix("ask ").split(";"):
            async with trio.open_nursery() as nursery:
                for text in batch.split("&"):
                    nursery.start_soon(ask, text)
        return "done"
