"""The real actor tree and store, in memory, between a fake IM and a fake agent."""

import itertools
from contextlib import asynccontextmanager, closing
from pathlib import Path

import trio
from msgspec.structs import replace

from claw.app import Account, App
from claw.chat.access import Policy
from claw.config.paths import Paths
from claw.config.settings import Settings, Workflow
from claw.core.inbound import Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import Abilities, LinkDown, SendLater
from claw.core.outbound import Text
from claw.core.turns import (
    BUILTIN,
    AgentError,
    Failure,
    Remark,
    Resumption,
    TextDelta,
    ThreadFacts,
    TurnStarted,
    Working,
    Workspace,
)
from claw.store.database import Database
from claw.store.store import Store

EPOCH = 1_800_000_000
NODE_ID = "codex_1"


class FakeAgent:
    """Echoes, or acts on a first word: hang, sleep N, fail NAME, crash, remark, tick N, stream, mute."""

    trouble = None

    def __init__(self):
        self.requests = []
        self.running = []
        self.most_running = 0
        self.gone = set()
        self.elsewhere = {}  # the folders of threads that no chat started
        self.recent = []
        self.resumable = True
        self.commands_ended = []
        self._threads = itertools.count(1)

    @property
    def prompts(self):
        return [request.prompt for request in self.requests]

    async def serve(self):
        await trio.sleep_forever()

    async def end_commands(self, thread):
        self.commands_ended.append(thread)
        await trio.lowlevel.checkpoint()

    async def describe_thread(self, thread):
        await trio.sleep(0.5)
        return ThreadFacts(thread, Path(self.elsewhere[thread])) if thread in self.elsewhere else None

    async def recent_threads(self, folder):
        await trio.lowlevel.checkpoint()
        return self.recent

    async def hand_off(self, thread, folder):
        await trio.lowlevel.checkpoint()
        if any(request.thread == thread for request in self.running):
            raise AgentError(Failure.THREAD_BUSY)
        return Resumption(folder, ("agent", "resume", thread), {}) if self.resumable else None

    async def run_turn(self, request, emit):
        await trio.lowlevel.checkpoint()
        if request.thread in self.gone:
            raise AgentError(Failure.THREAD_GONE)
        self.requests.append(request)
        self.running.append(request)
        self.most_running = max(self.most_running, len(self.running))
        try:
            emit(TurnStarted(request.thread or f"0a{next(self._threads)}-thread", "fake-model"))
            return await self._act(request.prompt, emit)
        except trio.Cancelled:
            with trio.CancelScope(shield=True):
                await trio.sleep(0.1)  # a real agent takes a moment to stop
            raise
        finally:
            self.running.remove(request)

    async def _act(self, prompt, emit):
        match prompt.split():
            case ["hang", *_]:
                await trio.sleep_forever()
            case ["sleep", seconds, *_]:
                await trio.sleep(float(seconds))
            case ["tick", times, *_]:
                for _ in range(int(times)):
                    await trio.sleep(1)
                    emit(Working())
            case ["fail", name, *_]:
                raise AgentError(Failure(name))
            case ["crash", *_]:
                raise RuntimeError("a bug")
            case ["remark", *_]:
                emit(Remark("by the way"))
            case ["stream", *words]:
                for word in words:
                    emit(TextDelta("m", word + " "))
                    await trio.sleep(1)
            case ["mute"]:
                return ""
        return f"echo: {prompt}"


class FakeAgents:
    """The main agent, and any others by name."""

    def __init__(self, agent, main=BUILTIN, **others):
        self.main = main
        self.by_name = {main: agent, **others}

    def named(self, name):
        if name not in self.by_name:
            raise AgentError(Failure.NO_SUCH_AGENT, name)
        return self.by_name[name]

    def reads_only(self, name):
        return name in self.by_name

    def troubles(self):
        return {name: agent.trouble for name, agent in self.by_name.items()}

    async def serve(self):
        async with trio.open_nursery() as nursery:
            for agent in self.by_name.values():
                nursery.start_soon(agent.serve)


class FakeLink:
    """`faults` are raised by the coming sends, one each; None lets a send through."""

    def __init__(self, sends_per_second=None, part_size=10_000, **abilities):
        self.abilities = Abilities(sends_per_second=sends_per_second, **abilities)
        self.part_size = part_size
        self.port = None
        self.sent = []  # (chat, item)
        self.attempts = []  # Trio times
        self.faults = []
        self.reachable = True
        self.connections = []  # Trio times
        self._cut = trio.Event()
        self._reason = None

    async def serve(self, port):
        self.connections.append(trio.current_time())
        if not self.reachable:
            raise LinkDown("unreachable")
        self._cut, self.port = trio.Event(), port
        port.connected()
        await self._cut.wait()
        raise self._reason

    def cut(self, reason=None):
        self._reason = reason or LinkDown("cut")
        self._cut.set()

    def split(self, markdown):
        return [markdown[at : at + self.part_size] for at in range(0, len(markdown), self.part_size)]

    async def send(self, chat, item):
        self.attempts.append(trio.current_time())
        await trio.lowlevel.checkpoint()
        if self._cut.is_set():
            raise SendLater
        if self.faults and (fault := self.faults.pop(0)):
            raise fault
        self.sent.append((chat, item))

    def texts(self, peer=None):
        return [i.markdown for chat, i in self.sent if isinstance(i, Text) and peer in (None, chat.peer)]


class World:
    def __init__(self, app, link, agent, store, account, ids):
        self.app, self.link, self.agent, self.store, self.account = app, link, agent, store, account
        self._ids = ids

    def event(self, kind=Message, *, sender="alice", group=None, topic="", at=None, **fields):
        """`at` is when it was sent, in seconds. By default that is a second after the one before."""
        number = next(self._ids)
        chat = ChatKey(self.account, "group" if group else "private", group or sender, topic)
        return kind(
            chat=chat, ref=MessageRef(f"m{number}", sender, EPOCH + (number if at is None else at)), **fields
        )

    async def push(self, event):
        await self.app.links[self.account].hand_on(event)
        return event

    async def tell(self, text, **fields):
        return await self.push(self.event(text=text, **fields))

    async def ask(self, text, *, wait=1, **fields):
        """Send a message, let `wait` seconds of the mock clock pass, and return the texts sent meanwhile."""
        before = len(self.link.texts())
        await self.tell(text, **fields)
        await trio.sleep(wait)
        return self.link.texts()[before:]

    def states(self):
        return dict(self.store.database.read("SELECT id, state FROM messages"))


def memory_store():
    return Store(Database(":memory:"))


@asynccontextmanager
async def open_world(
    *,
    link=None,
    agent=None,
    files=None,
    transcriber=None,
    store=None,
    account="im",
    allow=("alice", "bob"),
    owner=None,
    **settings,
):
    """Leaving the block shuts down in the usual stages. Pass the same `store` again for a restart."""
    link, agent = link or FakeLink(), agent or FakeAgent()
    settings.setdefault("workspace", Workspace(Path("/project")))
    settings.setdefault("paths", Paths(Path("/nowhere/claw.json")))
    settings.setdefault(
        "workflow", Workflow(undo=False)
    )  # checkpoints would wait for git, and not for the clock
    projects = settings.get("projects", ())
    settings["projects"] = tuple(
        replace(each, workflow=settings["workflow"]) if each.workspace.folder.is_dir() else each
        for each in projects
    )
    with closing(Database(":memory:")) as scratch:
        store = store or Store(scratch)
        accounts = {account: Account(link, Policy(tuple(allow), "system", owner), node_id=lambda: NODE_ID)}
        app = App(
            Settings(**settings),
            store,
            FakeAgents(agent),
            accounts,
            files,
            transcriber=transcriber,
        )
        ids = itertools.count(store.database.scalar("SELECT count(*) FROM messages") + 1)
        done = trio.Event()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(app.serve, done.wait)
            yield World(app, link, agent, store, account, ids)
            done.set()
