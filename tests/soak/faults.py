"""What goes wrong, and when. Signals and limits reach only our own claw and its descendants."""

import random
import resource
import signal
import time
from contextlib import suppress

import psutil
import trio

from claw.store.database import RETRY_EVERY
from tests.links.rigs import FRIEND, OWNER
from tests.processes import children, is_alive, kill
from tests.soak.ledger import Fault

# Kind -> how many are in each cycle.
OF_THE_MACHINE = {"kill claw": 2, "kill agent": 3, "full disk": 2, "model rate limit": 1}
OF_EACH_IM = {"cut": 2, "silence": 1, "withheld acknowledgement": 1, "redelivery": 1, "rate limit": 1}
# A file cannot grow past this many bytes. With some room, a write is torn.
ROOM = (0, 0, 10_000, 60_000)


def plan(seed, links, count):
    """Shuffled cycles, each with every fault on every link.

    claw outlives the last third, or its death would hide what it leaks.
    """
    rng, faults = random.Random(seed), []
    cycle = [(kind, "") for kind, times in OF_THE_MACHINE.items() for _ in range(times)]
    for link in links:
        kinds = {"redelivery": 1} if link == "web" else OF_EACH_IM
        cycle += [(kind, link) for kind, times in kinds.items() for _ in range(times)]
    while len(faults) < count:
        faults += rng.sample(cycle, len(cycle))
    early, late = faults[: count * 2 // 3], faults[count * 2 // 3 : count]
    for fault in late:
        if fault[0] == "kill claw":
            early.insert(rng.randrange(len(early)), fault)
    return early + [fault for fault in late if fault[0] != "kill claw"]


async def inject_faults(soak, seed, count, pause):
    """Inject `count` faults, `pause` seconds apart on average, while everybody talks."""
    faults, rng, done = Faults(soak, seed), random.Random(f"{seed} pauses"), trio.Event()
    waiting = plan(seed, soak.rigs, count)
    async with trio.open_nursery() as nursery:
        for chat in soak.ledger.chats:
            nursery.start_soon(soak.talk, chat, seed, done)
        while waiting:
            await trio.sleep(rng.uniform(0, 2 * pause))
            if not await soak.until(lambda: any(map(faults.can_inject, waiting)), "something to break"):
                break
            waiting.remove(fault := next(filter(faults.can_inject, waiting)))
            await nursery.start(faults.inject, *fault)
        done.set()


class Faults:
    """Injects faults into a running soak. Each kind is the method of the same name."""

    def __init__(self, soak, seed=0):
        self._soak, self._rng = soak, random.Random(f"{seed} details")
        self._busy = set()  # the kinds and links of the faults that still last

    def can_inject(self, fault):
        """Only what works can be broken, so every fault that is counted did happen."""
        kind, link = fault
        if fault in self._busy or ("kill claw", "") in self._busy or self._run.ended:
            return False
        if kind == "kill agent":
            return bool(self._agents())
        return not link or self._soak.views[link].online

    async def inject(self, kind, link="", task_status=trio.TASK_STATUS_IGNORED):
        """Return once the fault is over."""
        self._soak.ledger.faults.append(fault := Fault(kind, link, time.time()))
        self._busy.add((kind, link))
        task_status.started()
        await getattr(self, f"_{kind.replace(' ', '_')}")(*filter(None, [link]))
        self._busy.remove((kind, link))
        fault.ended = time.time()

    @property
    def _run(self):
        return self._soak.node.service

    def _agents(self):
        return children(self._run.process)

    async def _kill_claw(self):
        self._soak.rigs["web"].port = None
        self._run.signal(signal.SIGKILL)
        await self._run.wait()
        await trio.sleep(self._rng.uniform(0, 1))
        await self._soak.start_claw()

    async def _kill_agent(self):
        run, family = self._run, []
        run.descendants()  # so that the harness knows them, and ends any that stay
        for agent in self._agents():
            family += [agent, *children(agent, recursive=True)]
            kill([agent])
        if not await self._soak.until(lambda: not any(map(is_alive, family)), "an agent's end", timeout=20):
            self._soak.ledger.leaks += [f"{each} outlived its agent" for each in filter(is_alive, family)]

    async def _full_disk(self):
        run = self._run
        _limit_files(run.process, self._rng.choice(ROOM))
        await trio.sleep(self._rng.uniform(0.2, 2))
        _limit_files(run.process, None)
        for child in run.descendants():
            _limit_files(child, None)
        await trio.sleep(RETRY_EVERY)  # until claw has tried again

    async def _model_rate_limit(self):
        self._soak.model.refusals.append(True)

    async def _cut(self, link):
        await self._soak.rigs[link].cut()
        await self._until_online(link)

    async def _silence(self, link):
        self._soak.rigs[link].go_silent()
        await self._until_online(link)

    async def _withheld_acknowledgement(self, link):
        self._soak.rigs[link].withhold_acknowledgement()

    async def _rate_limit(self, link):
        rig = self._soak.rigs[link]
        seconds = 1 if "long_throttle" in rig.lacks else self._rng.randint(1, 3)
        rig.throttle(seconds, self._rng.choice([OWNER, FRIEND]))

    async def _redelivery(self, link):
        """The latest message that has run in each chat, which may still be running, and any other."""
        soak = self._soak
        for person in OWNER, FRIEND:
            ran = [p for p in soak.chat(link, person).prompts if p.handle and p.tag in soak.ledger.runs]
            for prompt in ran[-1], self._rng.choice(ran):
                if soak.views[link].online:
                    await soak.rigs[link].redeliver(prompt.handle)

    async def _until_online(self, link):
        await self._soak.until(lambda: self._soak.views[link].online, f"{link} to reconnect")


def _limit_files(process, size):
    """None lifts the limit."""
    with suppress(psutil.NoSuchProcess):
        _, hard = process.rlimit(resource.RLIMIT_FSIZE)
        process.rlimit(resource.RLIMIT_FSIZE, (hard if size is None else size, hard))
