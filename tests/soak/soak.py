"""One claw on all its links, and the people who write to it."""

import random
import re
import signal
import sys
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import httpx
import trio
from trio_websocket import HandshakeError

from tests.e2e.harness import open_world
from tests.links.rigs import FRIEND, OWNER, RIGS, STRANGER
from tests.soak import leaks
from tests.soak.ledger import Chat, Ledger, Prompt
from tests.soak.model import REPORT, TASKS, Model
from tests.soak.views import VIEWS

ROOT = Path(__file__).parents[2]
TIMEOUT = 90  # seconds; only a failing run waits this long
MAX_UNENDED = 4  # in a chat; then its person waits
_WEB_PORT = re.compile(r"http://127\.0\.0\.1:(\d+)/#")


@asynccontextmanager
async def open_soak(scratch, service, *, others=("telegram", "feishu"), broken="nothing"):
    """`service` is "classic" or "paired". The soak has started claw, and has had an answer in every chat."""
    async with (
        open_world(scratch) as world,
        RIGS["telegram"].open() as telegram,
        RIGS["feishu"].open() as feishu,
        RIGS["web"].open() as web,
        trio.open_nursery() as nursery,
    ):
        feishu.feishu.ping_interval = 2.5
        channels = {"telegram": telegram, "feishu": feishu}
        rigs = {service: RIGS[service](world.im), **{link: channels[link] for link in others}, "web": web}
        soak = Soak(world, rigs, nursery, broken)
        await soak.begin()
        yield soak
        nursery.cancel_scope.cancel()


class Soak:
    """A running claw, its fake IMs, and the ledger of what happens."""

    def __init__(self, world, rigs, nursery, broken):
        self.rigs, self.nursery = rigs, nursery
        self.views = {link: VIEWS[link](rig) for link, rig in rigs.items()}
        self.ledger = Ledger([Chat(link, person) for link in rigs for person in (OWNER, FRIEND, STRANGER)])
        self.model = world.script = Model(self.ledger, world.model.requests)
        self.node = _set_up_node(world, rigs.values())
        self.descriptors = []  # after the first answers, and after the last
        self._world, self._broken = world, broken
        self._friends = [chat for chat in self.ledger.chats if chat.person != STRANGER]

    def chat(self, link, person=OWNER):
        return next(chat for chat in self.ledger.chats if (chat.link, chat.person) == (link, person))

    async def begin(self):
        await self.start_claw()
        assert await self.until(lambda: all(view.online for view in self.views.values()), "every link")
        for chat in self.ledger.chats:
            if (chat.link, chat.person) != ("web", STRANGER):  # who has no chat
                self.nursery.start_soon(self._keep_reading, chat)
        await self.ask_everyone()
        self.descriptors.append(leaks.descriptors(self.node.service.process))

    async def finish(self):
        """Wait for all that is owed, then stop claw and look for what it has left."""
        ledger, node = self.ledger, self.node
        await self.ask_everyone()
        if not node.service.ended:
            await self.until(lambda: not self._extra_descriptors(), "descriptors to close")
            ledger.leaks += self._extra_descriptors()
            self.descriptors.append(leaks.descriptors(node.service.process))
            ledger.leaks += leaks.spare_agents(node.service.process)
        self.rigs["web"].port = None
        node.service.signal(signal.SIGTERM)
        await node.service.wait()
        await self.until(lambda: not leaks.processes(self._world.runs), "processes to end", timeout=10)
        ledger.leaks += leaks.processes(self._world.runs) + leaks.files(node)
        *killed, last = (run.status for run in self._world.runs)
        if last != 0 or set(killed) - {-signal.SIGKILL}:
            ledger.errors.append(f"claw exited with {[*killed, last]}")
        for source in (*(rig.violations for rig in self.rigs.values()), self._world.model.errors):
            ledger.errors += map(str, source)
        ledger.errors += leaks.bugs_logged(self._world.runs)

    async def start_claw(self):
        """Return when it serves the page, or has died."""
        run = self.node.service = await self.node.spawn("-m", "tests.soak.patched", self._broken, "run")
        await self.until(lambda: run.link or run.ended, "claw to start")
        if run.link and not run.ended:
            self.rigs["web"].port = int(_WEB_PORT.match(run.link)[1])
            with suppress(OSError, HandshakeError, httpx.TransportError):
                await self.rigs["web"].wait_online()

    async def say(self, chat, task="answer"):
        prompt = Prompt(f"job-{chat.link}-{chat.person}-{len(chat.prompts) + 1}", time.time())
        rig, view, is_page = self.rigs[chat.link], self.views[chat.link], chat.link == "web"
        if is_page and not await self.until(lambda: view.online, "the page"):
            return
        chat.prompts.append(prompt)
        prompt.handle = await rig.say(f"please {task} {prompt.tag}", chat.person)
        with trio.move_on_after(TIMEOUT):  # a page sends again what claw did not take
            while is_page and chat.person != STRANGER and not rig.acknowledged(prompt.handle):
                await trio.sleep(0.3)
                if view.online:
                    await rig.redeliver(prompt.handle)
        prompt.taken = time.time() + 0.1  # a fake's clock runs ahead by a millisecond for each message

    async def talk(self, chat, seed, done):
        """Write at a person's pace until `done` is set."""
        rng = random.Random(f"{seed} {chat.link} {chat.person}")
        while not done.is_set():
            if chat.person == STRANGER or chat.unended < MAX_UNENDED:
                await self.say(chat, *rng.choices(list(TASKS), TASKS.values()))
            with trio.move_on_after(rng.uniform(0, 20 if chat.person == STRANGER else 3)):
                await done.wait()

    async def ask_everyone(self):
        """A chat keeps its order, so whatever came before has ended once this is answered."""
        self.model.refusals.clear()
        for chat in self._friends:
            await self.say(chat)

        def is_answered(chat):
            return any(delivery.answers == chat.prompts[-1].tag for delivery in reversed(chat.deliveries))

        await self.until(lambda: all(map(is_answered, self._friends)), "an answer in every chat")

    async def until(self, probe, what, timeout=TIMEOUT):
        """A wait in vain goes into the ledger, and the run goes on."""
        with trio.move_on_after(timeout):
            while not probe():  # noqa: ASYNC110
                await trio.sleep(0.05)
            return True
        self.ledger.errors.append(f"gave up waiting for {what} at {time.time():.2f}")
        return False

    def _extra_descriptors(self):
        return leaks.extra_descriptors(self.descriptors[0], leaks.descriptors(self.node.service.process))

    async def _keep_reading(self, chat):
        while True:
            with suppress(httpx.HTTPError):
                chat.deliveries += await self.views[chat.link].news(chat)
            await trio.sleep(0.5 if chat.link == "web" else 0.1)


def _set_up_node(world, rigs):
    node = world.node(registered=False, executable=sys.executable)
    (node.workspace / REPORT).write_text("figures\n" * 100)
    (temporary := node.home / "tmp").mkdir()
    # Python would cache a module's code cut short by the full disk.
    node.env |= {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1", "TMPDIR": str(temporary)}
    keys, channels = {"maxConcurrent": 4, "lang": "en"}, {}
    for rig in rigs:
        keys |= rig.config()
        channels |= keys.get("channels", {})
    node.configure(**keys | {"channels": channels})
    return node
