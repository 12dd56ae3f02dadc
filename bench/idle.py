"""Memory and processor time of bridges that have answered a few prompts, and now wait side by side."""

import time
from statistics import mean

import trio

from bench import baseline
from bench.bridged import start_baseline, start_claw
from bench.figures import Result, Series, Verdict
from tests.processes import ask

TURNS = 5
SETTLE = 3  # seconds before the first window
WINDOW = 15  # seconds, which holds one of RongCloud's pings
MOST_MIB, MOST_CPU = 55, 0.2
CLAW, AGENTS, LEAN = "claw", "claw's agents", "baseline, lean"


async def idle(world, rounds):
    bridges = {CLAW: await start_claw(world)}
    if not baseline.obstacle():
        bridges |= {"baseline": await start_baseline(world), LEAN: await start_baseline(world, "--lean")}
    for number in range(TURNS):
        await trio.sleep(0.5)
        for bridge in bridges.values():
            assert (await bridge.turn("hi", new_chat=not number)).answer == "echo: hi"
    await trio.sleep(SETTLE)
    groups = {CLAW: [], AGENTS: bridges[CLAW].service.descendants()}
    groups |= {name: [bridge.service.process] for name, bridge in bridges.items()}
    memory, cpu = {name: [] for name in groups}, {name: [] for name in groups}
    for _ in range(rounds):
        began, before = time.monotonic(), {name: _cpu_seconds(group) for name, group in groups.items()}
        await trio.sleep(WINDOW)
        for name, group in groups.items():
            spent = sum(seconds - before[name][each] for each, seconds in _cpu_seconds(group).items())
            cpu[name].append(100 * spent / (time.monotonic() - began))
            memory[name].append(sum(info.rss for each in group if (info := ask(each, "memory_info"))) / 2**20)
    if ended := [name for name, bridge in bridges.items() if bridge.service.ended]:
        raise RuntimeError(f"no figure is given, since these ended while idle: {', '.join(ended)}")
    return _result(memory, cpu)


def _cpu_seconds(processes):
    """By process. An agent's helper may end at any time, and is then left out."""
    return {each: times.user + times.system for each in processes if (times := ask(each, "cpu_times"))}


def _result(memory, cpu):
    most, busy = max(memory[CLAW]), mean(cpu[CLAW])
    verdicts = [Verdict(f"{most:.1f} MiB at its highest; target at most {MOST_MIB} MiB", most <= MOST_MIB)]
    if LEAN in memory:
        least = min(memory[LEAN])
        text = f"{most:.1f} MiB; target below the lean baseline's lowest, {least:.1f} MiB"
        verdicts.append(Verdict(text, most < least))
    verdicts.append(Verdict(f"{busy:.2f}% of a core on average; target under {MOST_CPU}%", busy < MOST_CPU))
    series = [
        *(Series(f"memory: {name}", "MiB", values) for name, values in memory.items()),
        *(Series(f"CPU: {name}", "% of a core", values) for name, values in cpu.items()),
    ]
    return Result("Idle", series, verdicts, ["The baseline keeps no agent between turns."])
