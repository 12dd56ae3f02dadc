"""What goes wrong, and when. Signals and limits reach only our own claw and its descendants."""

import json
import math
import random
import resource
import signal
import time
from contextlib import suppress
from itertools import product, takewhile

import psutil
import trio

from claw.config.changes import stamp_of
from claw.config.paths import Paths
from claw.service.status import read_status
from tests.links.rigs import FRIEND, OWNER, RIGS, STRANGER
from tests.processes import ask, children, kill
from tests.soak.agents import AGENTS, processes_of
from tests.soak.ledger import Fault
from tests.soak.people import talk

# Kind -> how many are in each cycle.
OF_THE_MACHINE = {"kill claw": 2, "full disk": 2, "model rate limit": 1}
OF_THE_MACHINE |= {"edited config": 2, "broken config": 1}
OF_EACH_IM = {"cut": 2, "silence": 1, "withheld acknowledgement": 1, "redelivery": 1, "rate limit": 1}
OF_EACH_IM |= {"edited account": 1, "closed window": 1}
# Kind -> the method that a rig needs for it.
NEEDS = {"rate limit": "throttle", "closed window": "close_reply_window"}
OF_ONE_IM = [("lost session", "discord"), ("reconnect request", "dingtalk")]
OF_ONE_IM += product(("reconnect request", "slow history"), ("slack", "discord"))
CONFIG_EDITS = ("edited config", "broken config", "edited account")
# A file cannot grow past this many bytes. With some room, a write is torn.
ROOM = (0, 0, 10_000, 60_000)


def cycle(links):
    """Every fault on every link and agent, each as its kind and its target."""
    faults = [(kind, "") for kind, times in OF_THE_MACHINE.items() for _ in range(times)]
    faults += [("kill agent", agent) for agent in AGENTS]
    for link in links:
        kinds = {"redelivery": 1} if link == "web" else OF_EACH_IM
        faults += [(kind, link) for kind, times in kinds.items() for _ in range(times)]
    return [fault for fault in faults if _is_possible(*fault)] + [
        each for each in OF_ONE_IM if each[1] in links
    ]


def _is_possible(kind, link):
    return kind not in NEEDS or (hasattr(RIGS[link], NEEDS[kind]) and NEEDS[kind] not in RIGS[link].lacks)


def plan(seed, every_fault, count):
    """Shuffled cycles. claw outlives the last third, or its death would hide what it leaks."""
    rng, faults = random.Random(seed), []
    while len(faults) < count:
        faults += rng.sample(every_fault, len(every_fault))
    early, late = faults[: count * 2 // 3], faults[count * 2 // 3 : count]
    for fault in late:
        if fault[0] == "kill claw":
            early.insert(rng.randrange(len(early)), fault)
    return early + [fault for fault in late if fault[0] != "kill claw"]


async def inject_faults(soak, seed, planned, pause, runs_per_fault):
    """Inject the `planned` faults, `pause` seconds apart on average, while everybody talks.

    The faults also keep step with the work, or on a slow machine no task would live to its end.
    """
    faults, rng, done = Faults(soak, seed), random.Random(f"{seed} pauses"), trio.Event()
    waiting, runs_before = list(planned), len(soak.ledger.runs)

    def is_due():
        has_worked = len(soak.ledger.runs) - runs_before >= runs_per_fault * (len(planned) - len(waiting))
        return has_worked and any(map(faults.can_inject, waiting))

    async with trio.open_nursery() as nursery:
        for chat in soak.ledger.chats:
            nursery.start_soon(talk, soak, chat, seed, done)
        while waiting:
            await trio.sleep(rng.uniform(0, 2 * pause))
            if not await soak.until(is_due, "something to break"):
                break
            if fault := next(filter(faults.can_inject, waiting), None):  # an agent may have just closed
                waiting.remove(fault)
                await nursery.start(faults.inject, *fault)
        done.set()


class Faults:
    """Injects faults into a running soak. Each kind is the method of the same name."""

    def __init__(self, soak, seed=0):
        self._soak, self._rng = soak, random.Random(f"{seed} details")
        self._busy = set()  # the kinds and targets of the faults that still last
        self._disk_is_recovering = False

    def can_inject(self, fault):
        """Only what works can be broken, so every fault that is counted did happen."""
        kind, target = fault
        if fault in self._busy or ("kill claw", "") in self._busy or self._run.ended:
            return False
        if kind in ("kill claw", *CONFIG_EDITS) and any(other in CONFIG_EDITS for other, _ in self._busy):
            return False  # claw would not start on a broken file, and one edit could hide another
        if kind == "kill claw":
            return not self._disk_is_recovering
        if kind == "kill agent":
            return bool(processes_of(target, self._run.process))
        if kind == "redelivery" and not any(self._tasks_that_ran(target)):
            return False
        return not target or self._soak.views[target].online

    async def inject(self, kind, target="", task_status=trio.TASK_STATUS_IGNORED):
        """Return once the fault is over."""
        self._soak.ledger.faults.append(fault := Fault(kind, target, time.time()))
        self._busy.add((kind, target))
        task_status.started()
        await getattr(self, f"_{kind.replace(' ', '_')}")(fault)
        self._busy.remove((kind, target))
        fault.ended = time.time()

    @property
    def _run(self):
        return self._soak.node.service

    async def _kill_claw(self, fault):
        soak, run = self._soak, self._run
        soak.rigs["web"].port, fault.victims = None, (run.process.pid,)
        run.signal(signal.SIGKILL)
        await run.wait()
        await trio.sleep(self._rng.uniform(0, 1))
        if "discord" in soak.rigs and self._rng.random() < 0.5:  # as after minutes of downtime
            soak.rigs["discord"].discord.expire_sessions()
        await soak.start_claw()
        await soak.expect_end(run.descendants(), lambda asked: asked.claw in fault.victims, "a killed claw")

    async def _kill_agent(self, fault):
        """One process of the agent, and nothing else."""
        soak, run = self._soak, self._run
        run.descendants()  # so that the harness knows them, and ends any that stay
        if not (candidates := processes_of(fault.target, run.process)):
            return  # it has just been closed
        agent = self._rng.choice(candidates)
        lineage = [agent, *takewhile(lambda parent: parent != run.process, ask(agent, "parents", []))]
        fault.victims, family = tuple(each.pid for each in lineage), children(agent, recursive=True)
        kill([agent])
        await soak.expect_end(
            [agent, *family], lambda asked: asked.agent in fault.victims, "its killed agent"
        )
        await soak.until(lambda: not lineage[-1].is_running() or run.ended, "claw to notice an agent's death")

    async def _full_disk(self, fault):
        """A kill comes while the disk is full, or after claw has caught up, and never in between.

        So an answer that was lost to a kill after the disk had room again needs no excuse.
        """
        soak, run = self._soak, self._run
        _limit_files(run.process, self._rng.choice(ROOM))
        await trio.sleep(self._rng.uniform(0.2, 2))
        _limit_files(run.process, None)
        self._disk_is_recovering = True
        await trio.sleep(0.2)  # for the tap's last reports
        await soak.until(lambda: run.ended or not self._has_refused_writes(run), "claw to write again")
        self._disk_is_recovering = False

    def _has_refused_writes(self, run):
        self._soak.read_tap()
        latest = (events[-1] for events in self._soak.ledger.events.values())
        return any((event.what, event.claw) == ("refused", run.process.pid) for event in latest)

    async def _model_rate_limit(self, fault):
        self._soak.model.refusals.append(True)

    async def _edited_config(self, fault):
        """Limits, projects and users change, but take nothing from those who talk."""
        node, number = self._soak.node, len(self._soak.ledger.faults)
        keys = {"maxConcurrent": self._rng.randint(3, 8), "maxQueuedPerChat": 100 + number}
        keys |= {"projects": {f"extra{number}": str(node.workspace)}, "approvers": [f"nobody{number}"]}
        await self._save_config(json.dumps(node.config | keys))

    async def _broken_config(self, fault):
        good = self._soak.node.config_file.read_text()
        await self._save_config(good[: self._rng.randrange(len(good))], is_good=False)
        await self._save_config(good)

    async def _edited_account(self, fault):
        """claw makes a new link for it, in the middle of whatever the old one was doing."""
        config = self._soak.node.config
        if account := config["channels"].get(fault.target, {}).get("work"):
            account["previews"] = not account.get("previews", True)
        else:
            config["nodeName"] = f"node {len(self._soak.ledger.faults)}"
        await self._save_config(json.dumps(config))
        await self._until_online(fault.target)

    async def _save_config(self, text, *, is_good=True):
        """In place, as some editors do. Return once `claw status` says what became of it."""
        node = self._soak.node
        node.config_file.write_text(text)

        def is_examined():
            state = read_status(Paths(node.config_file)).get("config")
            is_current = state and state["stamp"] == stamp_of(node.config_file)
            return is_current and not state["waitsForReload"] and bool(state["problems"]) != is_good

        await self._soak.until(is_examined, "claw to read its config file")

    async def _cut(self, fault):
        await self._soak.rigs[fault.target].cut()
        await self._until_online(fault.target)

    async def _silence(self, fault):
        self._soak.rigs[fault.target].go_silent()
        await self._until_online(fault.target)

    async def _reconnect_request(self, fault):
        self._soak.views[fault.target].ask_to_reconnect()
        await self._until_online(fault.target)

    async def _lost_session(self, fault):
        """It cannot be resumed, so what was sent into the silence is only in the history."""
        discord = self._soak.rigs[fault.target].discord
        discord.go_silent()
        await discord.until(lambda: not any(each.silent for each in discord.connections), math.inf)
        discord.expire_sessions()
        await self._until_online(fault.target)

    async def _slow_history(self, fault):
        """After a cut, the history meets a rate limit, so that new messages could overtake missed ones."""
        self._soak.views[fault.target].throttle_history(self._rng.randint(1, 3))
        await self._cut(fault)

    async def _withheld_acknowledgement(self, fault):
        self._soak.rigs[fault.target].withhold_acknowledgement()

    async def _rate_limit(self, fault):
        rig = self._soak.rigs[fault.target]
        seconds = 1 if "long_throttle" in rig.lacks else self._rng.randint(1, 3)
        rig.throttle(seconds, self._rng.choice([OWNER, FRIEND]))

    async def _closed_window(self, fault):
        """The IM takes nothing more for the owner, who is not told, and in the end writes anyway."""
        soak = self._soak
        await soak.say(chat := soak.chat(fault.target))
        soak.rigs[fault.target].close_reply_window()
        await trio.sleep(self._rng.uniform(1, 4))
        await soak.say(chat, "collect")

    async def _redelivery(self, fault):
        """In each chat: the latest task, which may still be running, the latest stop, and any other task."""
        soak = self._soak
        for chat, ran in self._tasks_that_ran(fault.target):
            stops = [each for each in chat.messages if each.handle and each.is_stop and chat.has_ended(each)]
            for message in ran[-1], *stops[-1:], self._rng.choice(ran):
                if soak.views[chat.link].online:
                    await soak.rigs[chat.link].redeliver(message.handle)

    def _tasks_that_ran(self, link):
        """Each chat of the link that has any, with them. Early in a run, a chat may have none."""
        ledger = self._soak.ledger
        for chat in ledger.chats:
            ran = [each for each in chat.messages if each.handle and each.tag in ledger.runs]
            if ran and chat.link == link and chat.name != STRANGER:
                yield chat, ran

    async def _until_online(self, link):
        await self._soak.until(lambda: self._soak.views[link].online, f"{link} to reconnect")


def _limit_files(process, size):
    """None lifts the limit."""
    with suppress(psutil.NoSuchProcess):
        _, hard = process.rlimit(resource.RLIMIT_FSIZE)
        process.rlimit(resource.RLIMIT_FSIZE, (hard if size is None else size, hard))
