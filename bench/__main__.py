"""`python -m bench`; docs/performance.md explains the method."""

import os
import platform
import signal
import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path

import click
import trio

from bench import baseline, checkpoints, hard_cases, idle, latency, load, sandbox
from bench.figures import render, tally
from tests.e2e.harness import open_world

# A sandbox may write in /tmp, so a home there needs mounts that no real home does.
OUTSIDE_TMP = "/var/tmp"


def side_by_side(measure, rounds, parent=None):
    """Each measure has fakes and processes of its own."""

    async def run(scratch):
        async with open_world(scratch) as world:
            return await measure(world, rounds)

    with tempfile.TemporaryDirectory(prefix="claw-bench-", dir=parent, ignore_cleanup_errors=True) as scratch:
        try:
            result = trio.run(run, Path(scratch))
        except* KeyboardInterrupt:
            raise click.Abort from None
    return [result]


def each_agent(rounds):
    for agent in sandbox.AGENTS:
        yield from side_by_side(partial(sandbox.measure, agent), rounds, OUTSIDE_TMP)


def each_folder(rounds):
    yield from side_by_side(checkpoints.in_empty_folder, rounds, OUTSIDE_TMP)
    for copies in checkpoints.TARGETS:
        yield from side_by_side(partial(checkpoints.in_repository, copies), rounds, OUTSIDE_TMP)


MEASURES = {  # with the usual number of rounds
    "follow-up": (partial(side_by_side, latency.follow_up), 100),
    "first-turn": (partial(side_by_side, latency.first_turn), 40),
    "first-text": (partial(side_by_side, latency.first_text), 12),
    "sandbox": (each_agent, 20),
    "checkpoints": (each_folder, 40),
    "idle": (partial(side_by_side, idle.idle, parent=OUTSIDE_TMP), 3),
    "load": (load.measure, 5),
    "hard-cases": (hard_cases.measure, 1),
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(MEASURES), case_sensitive=False))
@click.option("--rounds", type=click.IntRange(min=1), help="Rounds of each measure.")
@click.option(
    "--scale",
    type=click.FloatRange(0, 1000, min_open=True),
    default=1.0,
    help="Multiply the usual rounds: 0.2 for a quick look, 4 for narrow intervals.",
)
def main(names, rounds, scale):
    """Compare claw with the Node stack and with a bare app-server. With no names, run every measure."""
    baseline.isolate()
    for signum in (signal.SIGTERM, signal.SIGHUP):  # unwind, or the contenders would live on
        signal.signal(signum, lambda *_: signal.raise_signal(signal.SIGINT))
    click.echo(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, "
        f"Python {platform.python_version()}, Codex {version('openai-codex-cli-bin')}\n"
    )
    results = []
    for name in names or MEASURES:
        measure, usual = MEASURES[name]
        for result in measure(rounds or max(1, round(usual * scale))):
            click.echo(render(result))
            results.append(result)
    click.echo(tally(results))
    if obstacle := baseline.obstacle():
        click.echo(f"No target was checked against the baseline: {obstacle}.")


if __name__ == "__main__":
    main()
