"""`python -m bench`; docs/performance.md explains the method."""

import os
import platform
import tempfile
from importlib.metadata import version
from pathlib import Path

import click
import trio

from bench.bare import open_bare_codex
from bench.bridged import BridgedCodex
from bench.figures import Timing, report
from tests.e2e.harness import open_world

ROUNDS_PER_THREAD = 10  # a turn slows as its thread grows
PAUSE = 0.25  # seconds before each turn: Codex settles, and claw stays under five sends a second
IDLE = 2  # seconds of quiet before memory is read


async def timed_turn(side, model, prompt):
    await trio.sleep(PAUSE)
    began, ended = await side.turn(prompt)
    return Timing(whole=(ended - began) * 1000, to_model=(model.requests[-1].received - began) * 1000)


async def compare(bare, bridged, model, rounds):
    pairs = []
    for number in range(rounds):
        sides = (bare, bridged) if number % 2 else (bridged, bare)
        if number % ROUNDS_PER_THREAD == 0:
            for side in sides:
                await trio.sleep(PAUSE)
                await side.new_thread()
                await timed_turn(side, model, "first turn")
        timings = {side: await timed_turn(side, model, f"round {number}") for side in sides}
        pairs.append((timings[bare], timings[bridged]))
    return pairs


async def measure(scratch, rounds):
    async with open_world(scratch) as world, open_bare_codex(scratch / "bare", world.model.url) as bare:
        node = world.node()
        service = await node.start()
        pairs = await compare(bare, BridgedCodex(node), world.model, rounds)
        await trio.sleep(IDLE)
        idle_mib = service.process.memory_info().rss / 2**20
        await node.stop()
    return report(pairs, idle_mib)


@click.command()
@click.option("--rounds", type=click.IntRange(min=2), default=100, show_default=True)
def main(rounds):
    """Time a follow-up turn through claw and on a bare app-server, then read claw's idle memory."""
    click.echo(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, "
        f"Python {platform.python_version()}, Codex {version('openai-codex-cli-bin')}\n"
    )
    with tempfile.TemporaryDirectory(prefix="claw-bench-") as scratch:
        click.echo(trio.run(measure, Path(scratch), rounds))


if __name__ == "__main__":
    main()
