"""claw under load, with nothing else in the way; docs/performance.md explains the method."""

import multiprocessing
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from statistics import median

import psutil
import trio
import trio.testing

from bench.figures import Result, Series, Verdict, percentile
from bench.in_process import HANG, check, run_scenario
from claw.chat.conversation import RETIRE_AFTER
from claw.texts import Say

QUEUED = 1_000
STOPS = 200  # in a round
STOP_PAUSE = 0.005  # seconds before each
STOP_TARGET_MS = 50  # at p99
WORST_STOP_MS = 100

TURNS = 1_000  # in one sample; about a second, so that it includes its share of the chores
CROWD = 50  # chats that talk at once, so that nearly every prompt is also told to wait
RATE_TARGET = 500

FEW, MANY = 1_000, 10_000
WAVES = 3
RETIRE_SKIPS = 600  # of the clock, while a wave retires
SLOWDOWN_TARGET = 1.5
GROWTH_ALLOWED = 100  # bytes for each retired chat; its key alone would take more


def measure(rounds):
    """Each scenario has a process of its own, so that none inherits a heap."""
    skipping = trio.testing.MockClock(rate=1)  # real time, but the wait for retirement can be skipped
    scenarios = [(partial(stopping, rounds), None), (partial(routing, rounds), None), (growing, skipping)]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as processes:
        return [processes.submit(run_scenario, scenario, clock).result() for scenario, clock in scenarios]


async def stopping(rounds, claw):
    """A chat whose turn was stopped joins the end of the line again, so the line keeps its length."""
    slots, confirmation, waits = claw.settings.max_concurrent, Say.STOPPED_TURN_UNSAVED.text("en"), []

    def is_settled():
        return claw.app.pool.statistics() == (slots, QUEUED) and len(claw.agent.hanging) == slots

    for number in range(slots + QUEUED):
        await claw.tell(f"user{number}", f"{HANG} user{number}")
    for _ in range(rounds * STOPS):
        await _until(is_settled)
        peer = (prompt := claw.agent.hanging[0]).split()[1]
        due = trio.current_time() + STOP_PAUSE  # timed from here, so a stall that delays its arrival counts
        await trio.sleep_until(due)
        await claw.ask(peer, "/stop", confirmation)
        waits.append((trio.current_time() - due) * 1000)
        check("the turn runs after its confirmation", prompt in claw.agent.hanging, expected=False)
        await claw.tell(peer, prompt)
    await _until(is_settled)
    await claw.check_store(stopped=len(waits), answered=len(waits), running=slots, queued=QUEUED)
    p99, worst = percentile(waits, 99), max(waits)
    return Result(
        f"/stop with {QUEUED:,} prompts queued in other chats",
        [Series("/stop to confirmed", "ms", waits)],
        [
            Verdict(f"{p99:.1f} ms at p99; target at most {STOP_TARGET_MS} ms", p99 <= STOP_TARGET_MS),
            Verdict(f"{worst:.1f} ms at worst; target at most {WORST_STOP_MS} ms", worst <= WORST_STOP_MS),
        ],
    )


async def routing(rounds, claw):
    slots = claw.settings.max_concurrent
    peers, rates = [f"user{number % 100}" for number in range(TURNS)], {slots: [], CROWD: []}
    await claw.turns(peers, slots)  # first turns, and Python's warm-up
    for _ in range(rounds):
        for at_once, samples in rates.items():
            samples.append(TURNS / await claw.turns(peers, at_once))
    await _check_turns(claw, TURNS * (1 + rounds * len(rates)), chats=100)
    rate = median(rates[slots])
    return Result(
        "Routing with an instant agent, store and log on",
        [
            Series(f"{slots} chats at once, a slot for each", "turns/s", rates[slots]),
            Series(f"{CROWD} at once, each told to wait", "turns/s", rates[CROWD]),
        ],
        [Verdict(f"{rate:,.0f} turns a second; target at least {RATE_TARGET:,}", rate >= RATE_TARGET)],
    )


async def growing(claw):
    """Each wave brings chats that claw has never seen, and ends when all of them have retired."""
    slots, draw = claw.settings.max_concurrent, random.Random(0)
    times, full, retired, blocks = {FEW: [], MANY: []}, [], [], []
    fewest = MANY  # on a very slow machine, the first chats of a wave retire before it is timed
    for wave in range(WAVES):
        for known, size in pairwise((0, *times)):
            await claw.turns((f"user{wave}-{number}" for number in range(known, size)), slots)
            peers = (f"user{wave}-{number}" for number in draw.sample(range(size), TURNS))
            times[size].append(await claw.turns(peers, slots) / TURNS * 1000)
        fewest = min(fewest, claw.app.router.conversations)
        full.append(_resident_mib())
        await _let_retire(claw)
        retired.append(_resident_mib())
        blocks.append(sys.getallocatedblocks())
    await _check_turns(claw, WAVES * (MANY + 2 * TURNS), chats=WAVES * MANY)
    slowdown = median(many / few for few, many in zip(times[FEW], times[MANY], strict=True))
    growth = (retired[-1] - retired[-2]) * 2**20 / MANY
    return Result(
        f"{FEW:,} and then {MANY:,} conversations",
        [
            *(Series(f"a turn among {size:,}", "ms", samples) for size, samples in times.items()),
            Series(f"memory with {MANY:,} live", "MiB", full),
        ],
        [
            Verdict(
                f"{slowdown:.2f} times as long with {fewest:,} live; target under {SLOWDOWN_TARGET}",
                slowdown < SLOWDOWN_TARGET and fewest == MANY,
            ),
            Verdict(
                f"the last wave left {growth:.0f} bytes for each retired chat; target under {GROWTH_ALLOWED}",
                growth < GROWTH_ALLOWED,
            ),
        ],
        [
            f"After each wave retired: {', '.join(f'{mib:.1f}' for mib in retired)} MiB resident, "
            f"and {', '.join(map(str, blocks))} blocks held by Python."
        ],
    )


async def _let_retire(claw):
    """In small skips, so that chats retire in the order they went quiet, as in real time."""
    while claw.app.router.conversations:
        trio.lowlevel.current_clock().jump(RETIRE_AFTER / RETIRE_SKIPS)
        await trio.testing.wait_all_tasks_blocked()


async def _until(holds):
    while not holds():  # noqa: ASYNC110 (the tree announces none of these)
        await trio.sleep(0.001)


def _resident_mib():
    return psutil.Process().memory_info().rss / 2**20


async def _check_turns(claw, turns, chats):
    check("turns that the agent ran", claw.agent.turns, turns)
    check("threads that it began", claw.agent.threads, chats)
    await claw.check_store(answered=turns)
