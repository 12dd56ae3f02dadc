"""One claw on all its links, with its agents, and the ledger of what happens."""

import random
import re
import signal
import sys
import time
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from itertools import cycle
from pathlib import Path

import httpx
import trio
from trio_websocket import HandshakeError

from claw.config.paths import Paths
from claw.service.status import read_status
from tests.agents.binaries import dead_proxy
from tests.e2e.harness import open_world
from tests.links.rigs import FRIEND, OWNER, RIGS, STRANGER
from tests.processes import is_alive
from tests.soak import leaks, tap
from tests.soak.agents import AGENTS, write_profiles
from tests.soak.commands import COMMANDS, Commands
from tests.soak.ledger import GROUP, Chat, Ledger, Message
from tests.soak.model import LINE_BYTES, Model
from tests.soak.views import VIEWS

ROOT = Path(__file__).parents[2]
CHANNELS = ("telegram", "feishu", "wechat", "dingtalk", "wecom", "slack", "discord")
TIMEOUT = 180  # seconds; only a failing run waits this long
PATIENCE = 15  # seconds after which a person who waits looks whether the reply is held
FILES = {"read file": 1, "read album": 3, "files only": 2}  # by task: how many its message brings
MESSAGES = {"long answer": 2, "huge answer": 6}  # by task: how many its answer would fill
# By task. To collect held replies takes a command, since a word might find none held, and so reach the model.
NO_PROMPTS = {"stop": "/stop", "more": "/more", "collect": "/status", "files only": ""}
_WEB_PORT = re.compile(r"http://127\.0\.0\.1:(\d+)/#")


@asynccontextmanager
async def open_soak(scratch, service, *, others=CHANNELS, agents=AGENTS, web_agents=None, bugs=()):
    """Start claw, and wait until every link is online.

    `scratch` must lie outside /tmp, or claw would not follow its config file.
    `service` is "classic" or "paired". With `web_agents`, the web chat's friend asks those instead.
    """
    async with open_world(scratch) as world, AsyncExitStack() as stack:
        rigs = {service: RIGS[service](world.im)}
        for link in *others, "web":
            rigs[link] = await stack.enter_async_context(RIGS[link].open())
        nursery = await stack.enter_async_context(trio.open_nursery())
        soak = Soak(world, rigs, agents, web_agents, bugs)
        try:
            await soak.begin(nursery)
            yield soak
        finally:
            soak.read_tap()
            soak.commands.kill(soak.commands.look())
        nursery.cancel_scope.cancel()


class Soak:
    """A running claw, its fake IMs, and the ledger of what happens."""

    def __init__(self, world, rigs, agents, web_agents, bugs):
        self.rigs = rigs
        self.views = {link: VIEWS[link](rig) for link, rig in rigs.items()}
        self.ledger = Ledger(list(_chats(self.views, agents)))
        if web_agents:
            self.chat("web", FRIEND).agents = web_agents
        self.node = node = _set_up_node(world, rigs.values(), (*agents, *(web_agents or ())))
        self.model = world.script = Model(self.ledger, world.model.requests, node.workspace)
        self.commands = Commands(self.ledger, node.workspace, httpx.URL(world.model.url).port)
        self.grace = 30  # seconds for the processes of a dead agent or claw to end
        self.descriptors = []  # after the first answers, and after the last
        self._world, self._bugs = world, bugs
        self._tap_read = {}  # by run of claw: how much of its output

    def chat(self, link, name=OWNER):
        return next(chat for chat in self.ledger.chats if (chat.link, chat.name) == (link, name))

    async def begin(self, nursery):
        await self.start_claw()
        assert await self.until(lambda: all(view.online for view in self.views.values()), "every link")
        nursery.start_soon(self.commands.watch)
        for chat in self.ledger.chats:
            if (chat.link, chat.name) != ("web", STRANGER):  # who has no chat
                nursery.start_soon(self._keep_reading, chat)
        await self.ask_everyone()
        self.descriptors.append(leaks.descriptors(self.node.service.process))

    async def finish(self):
        """Wait for all that is owed, then stop claw and look for what it has left."""
        ledger, node = self.ledger, self.node
        await self.ask_everyone()
        if paused := [chat for chat in ledger.chats for _ in range(chat.pauses)]:
            for chat in paused:  # a kill may have cut short the `/more` that its people sent
                await self.say(chat, "more")
            await self.ask_everyone()
        if not node.service.ended:
            # An agent may be closing just now, so only what stays is a leak.
            if not await self.until(lambda: not self._left_open(), "descriptors and agents to close"):
                ledger.leaks += self._left_open()
            self.descriptors.append(leaks.descriptors(node.service.process))
        self.rigs["web"].port = None
        self.commands.look()
        ledger.shut_down = time.time()
        node.service.signal(signal.SIGTERM)
        await node.service.wait()
        everything = [process for run in self._world.runs for process in run.descendants()]
        await self.expect_end(everything, lambda asked: True, "claw")
        ledger.leaks += leaks.files(node)
        *killed, last = (run.status for run in self._world.runs)
        if last != 0 or set(killed) - {-signal.SIGKILL}:
            ledger.errors.append(f"claw exited with {[*killed, last]}")
        for source in (*(rig.violations for rig in self.rigs.values()), self._world.model.errors):
            ledger.errors += map(str, source)
        ledger.errors += leaks.bugs_logged(self._world.runs)

    async def start_claw(self):
        """Return when it serves the page, or has died."""
        run = self.node.service = await self.node.spawn("-m", "tests.soak.patched", *self._bugs)
        await self.until(lambda: run.link or run.ended, "claw to start")
        if run.link and not run.ended:
            self.rigs["web"].port = int(_WEB_PORT.match(run.link)[1])
            with suppress(OSError, HandshakeError, httpx.TransportError):
                await self.rigs["web"].wait_online()

    async def say(self, chat, task="answer", *, agent=None, by=None, addressed=True):
        """Send a message that asks for one of `people.TASKS`, and return it."""
        view, tag = self.views[chat.link], f"job-{chat.link}-{chat.name}-{len(chat.messages) + 1}"
        by = by or (OWNER if chat.name == GROUP else chat.name)
        message = Message(tag, task, agent or chat.agents[0], by, time.time(), addressed)
        message.files = dict(_file(f"{tag}-{letter}.txt") for letter in "abc"[: FILES.get(task, 0)])
        message.lines = MESSAGES.get(task, 0) * view.message_bytes // LINE_BYTES
        self.model.expect(message, self.commands.prepare(message) if task in COMMANDS else "")
        chat.messages.append(message)
        text = NO_PROMPTS.get(task, f"use {message.agent} to please {task} {tag}")
        with trio.move_on_after(TIMEOUT):  # the audit then finds that it never ended
            await view.send(chat, message, text)
        return message

    async def ask(self, chat, task="answer", **how):
        """Like `say`, but wait until the message has ended."""
        message = await self.say(chat, task, **how)
        await self.until_ended([(chat, message)], f"the end of {message.tag}")
        return message

    async def ask_everyone(self):
        """A chat keeps its order, so whatever came before has ended once this has."""
        self.model.refusals.clear()
        asked = [(chat, await self.say(chat)) for chat in self.ledger.chats if chat.name != STRANGER]
        await self.until_ended(asked, "an answer in every chat")

    async def until_ended(self, asked, what, *, unless=lambda: False):
        """Wait for the end of each message in a list of chats and messages."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._keep_collecting, asked)
            await self.until(lambda: unless() or all(chat.has_ended(each) for chat, each in asked), what)
            nursery.cancel_scope.cancel()

    async def _keep_collecting(self, asked):
        """A fault can cost the very message that asks for a word. `claw status` still says what is held."""
        while True:
            await trio.sleep(PATIENCE)
            links = read_status(Paths(self.node.config_file))["links"]
            holding = {account.partition(":")[0] for account, link in links.items() if link.get("held")}
            waiting = {(chat.link, chat.name): chat for chat, each in asked if not chat.has_ended(each)}
            for chat in waiting.values():
                if chat.link in holding:
                    asked.append((chat, await self.say(chat, "collect")))

    async def expect_end(self, family, is_orphaned, of_what):
        """After a death, these processes must end, and the commands whose "asked" event `is_orphaned`."""

        def commands():
            self.read_tap()
            asked = (self.ledger.first_event("asked", tag) for tag in self.commands.look())
            return [event.subject for event in asked if event and is_orphaned(event)]

        with trio.move_on_after(self.grace):
            while commands() or any(map(is_alive, family)):  # noqa: ASYNC110
                await trio.sleep(0.1)
        self.ledger.leaks += [f"{process} outlived {of_what}" for process in filter(is_alive, family)]
        left = commands()
        self.ledger.leaks += [f"the command of {tag} outlived {of_what}" for tag in left]
        self.commands.kill(left)  # or every later check would find them again

    async def until(self, probe, what):
        """A wait in vain goes into the ledger, and the run goes on."""
        with trio.move_on_after(TIMEOUT):
            while not probe():  # noqa: ASYNC110
                await trio.sleep(0.05)
            return True
        self.ledger.errors.append(f"gave up waiting for {what} at {time.time():.2f}")
        return False

    def read_tap(self):
        """Bring the ledger's events up to date."""
        for run in self._world.runs:
            output, start = run.output, self._tap_read.get(run, 0)
            end = self._tap_read[run] = output.rfind("\n") + 1
            for event in tap.events_in(output[start:end]):
                self.ledger.events[event.subject].append(event)

    def _left_open(self):
        claw = self.node.service.process
        extra = leaks.extra_descriptors(self.descriptors[0], leaks.descriptors(claw))
        return extra + leaks.spare_agents(claw, self.ledger.chats)

    async def _keep_reading(self, chat):
        while True:
            with suppress(httpx.HTTPError):
                chat.deliveries += (news := await self.views[chat.link].news(chat))
                if any(each.endings for each in news):
                    self.commands.look()  # at once, in case this confirms a stop
                if news and chat.is_asked_to_write:
                    await self.say(chat, "collect")
            await trio.sleep(0.5 if chat.link == "web" else 0.1)


def _chats(views, agents):
    """The owner asks Codex, each link's friend asks one of the other agents, and a group asks them all."""
    others = cycle(agents[1:] or agents)
    for link, view in views.items():
        yield from (Chat(link, OWNER), Chat(link, FRIEND, (next(others),)), Chat(link, STRANGER))
        if view.has_groups:
            yield Chat(link, GROUP, agents)


def _file(name):
    """A text that is unlike any other, and longer than one read of a socket."""
    return name, random.Random(name).randbytes(40_000).hex("\n", 40).encode()


def _set_up_node(world, rigs, agents):
    node = world.node(registered=False, executable=sys.executable)
    (temporary := node.home / "tmp").mkdir()
    # Python would cache a module's code cut short by the full disk.
    node.env |= {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1"}
    # Codex ignores TEMP. With a TMPDIR of its own, it would remove the mount points of other tests' Codex.
    node.env |= {"TEMP": str(temporary)} | dead_proxy()
    keys, channels = {"maxConcurrent": 6, "lang": "en"}, {}
    for rig in rigs:
        keys |= rig.config()
        channels |= keys.get("channels", {})
    node.configure(**keys | {"channels": channels})
    write_profiles(node, agents)
    return node
