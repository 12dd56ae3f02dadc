"""The real tree, store, log and chores in this process, between an instant link and an instant agent."""

import itertools
import tempfile
import time
from collections import Counter, deque
from contextlib import asynccontextmanager
from pathlib import Path

import trio

from claw.agents.registry import Registry
from claw.app.health import report
from claw.app.tree import Account, App
from claw.chat.access import EVERYONE, Policy
from claw.config.paths import Paths
from claw.config.profiles import ProfileFile
from claw.config.settings import Settings, Workflow
from claw.core.inbound import Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import Abilities
from claw.core.outbound import Text
from claw.core.turns import TextDelta, TurnStarted, Workspace
from claw.service.garbage import collect_if_quick, deferring_full_collections
from claw.service.heartbeat import Heartbeat, Notifier
from claw.service.lifecycle import own
from claw.service.logs import open_logs
from claw.store.store import open_store
from claw.store.upkeep import keep_up

ACCOUNT = "bench"
HANG = "hang"  # begins a prompt whose turn runs until it is stopped
TIMEOUT = 600  # seconds for one measure, with those that its clock skips


def check(what, found, expected):
    """No figure is given for work that was not done."""
    if found != expected:
        raise RuntimeError(f"{what}: expected {expected}, found {found}")


class InstantAgent:
    """An agent that echoes at once, unless the prompt begins with `HANG`."""

    trouble = None

    def __init__(self):
        self.turns = self.threads = 0
        self.hanging = deque()  # prompts, oldest first

    async def serve(self):
        await trio.sleep_forever()

    async def end_commands(self, thread):
        await trio.lowlevel.checkpoint()

    async def run_turn(self, request, emit):
        self.turns += 1
        self.threads += request.thread is None
        emit(TurnStarted(request.thread or f"thread-{self.threads}", "instant"))
        if request.prompt.startswith(HANG):
            self.hanging.append(request.prompt)
            try:
                await trio.sleep_forever()
            finally:
                self.hanging.remove(request.prompt)
        await trio.lowlevel.checkpoint()
        emit(TextDelta("answer", answer := f"echo: {request.prompt}"))
        return answer


class InstantRegistry(Registry):
    """The real registry, with the instant agent in place of Codex."""

    def __init__(self, agent, *arguments):
        self._agent = agent
        super().__init__(*arguments)

    def _make(self, profile):
        return self._agent


class InstantLink:
    """It has no rate limit, and keeps nothing of what it is sent."""

    abilities = Abilities()

    def __init__(self):
        self.port = None
        self.online = trio.Event()
        self.awaited = {}  # events, by peer and text

    async def serve(self, port):
        self.port = port
        port.connected()
        self.online.set()
        await trio.sleep_forever()

    def split(self, markdown):
        return [markdown]

    async def send(self, chat, item):
        await trio.lowlevel.checkpoint()
        if isinstance(item, Text) and (chat.peer, item.markdown) in self.awaited:
            self.awaited.pop((chat.peer, item.markdown)).set()


class InProcessClaw:
    """The app between the instant link and agent, and the ways to load it."""

    def __init__(self, settings, store):
        self.agent, self._link, self._ids = InstantAgent(), InstantLink(), itertools.count()
        self.settings, self._store = settings, store
        profiles = ProfileFile(settings.profiles_file)
        profiles.create()
        agents = InstantRegistry(self.agent, settings, profiles, {}, store.thread_history)
        accounts = {ACCOUNT: Account(self._link, Policy((EVERYONE,)))}
        self.app = App(settings, store, agents, accounts, profiles=profiles)

    async def tell(self, peer, text):
        ref = MessageRef(f"m{next(self._ids)}", peer, time.time())
        await self._link.port.hand_on(Message(chat=ChatKey(ACCOUNT, "private", peer), ref=ref, text=text))

    async def ask(self, peer, text, reply):
        """Return once the link has been sent exactly that reply for that peer."""
        replied = self._link.awaited[peer, reply] = trio.Event()
        await self.tell(peer, text)
        await replied.wait()

    async def turns(self, peers, at_once):
        """One turn for each of the peers, so many at a time. Returns the seconds that they took."""

        async def talk():
            for peer in waiting:
                prompt = f"Prompt {next(self._ids)}."
                await self.ask(peer, prompt, f"echo: {prompt}")

        waiting, began = iter(peers), time.perf_counter()
        async with trio.open_nursery() as nursery:
            for _ in range(at_once):
                nursery.start_soon(talk)
        await self.app.outboxes[ACCOUNT].wait_until_flushed()
        return time.perf_counter() - began

    async def check_store(self, **states):
        await self.app.outboxes[ACCOUNT].wait_until_flushed()
        found = self._store.database.read("SELECT state, count(*) FROM messages GROUP BY state")
        check("messages in the store", Counter(dict(found)), Counter(states))
        check("replies still unsent", self._store.unsent.count(ACCOUNT), 0)

    @asynccontextmanager
    async def serving(self, owner):
        """With the chores that `claw run` gives the tree."""

        def on_heartbeat():
            collect_if_quick(self.app.router.conversations)
            return report(self.app)

        heartbeat = Heartbeat(self.settings.paths, owner, Notifier({}), on_heartbeat)
        async with trio.open_nursery() as chores:
            chores.start_soon(heartbeat.serve)
            chores.start_soon(keep_up, self._store, lambda: self.settings.max_message_age)
            async with trio.open_nursery() as tree:
                tree.start_soon(self.app.serve, heartbeat.stop_requested)
                await self._link.online.wait()
                yield
                heartbeat.ask_to_stop()
            chores.cancel_scope.cancel()


def run_scenario(scenario, clock=None):
    """Return what `await scenario(claw)` does, on a new claw that hides nothing and takes no checkpoints."""

    async def main():
        claw = InProcessClaw(settings, store)
        with trio.fail_after(TIMEOUT):
            async with claw.serving(owner):
                return await scenario(claw)

    with tempfile.TemporaryDirectory(prefix="claw-bench-") as scratch:
        paths = Paths(Path(scratch, "claw.json"))
        workspace = Workspace(Path(scratch, "project"))
        settings = Settings(paths=paths, workspace=workspace, hide=(), workflow=Workflow(undo=False))
        with (
            own(paths) as owner,
            open_store(paths.store) as store,
            open_logs(paths.log, settings.log_level, terminal=False),
            deferring_full_collections(),
        ):
            figures = trio.run(main, clock=clock)
        check("the log was written", paths.log.stat().st_size > 0, expected=True)
    return figures
