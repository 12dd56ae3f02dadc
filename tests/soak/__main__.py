"""`make soak`: half of the faults with the classic ClawMessenger service, and half with the paired one."""

import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import click
import trio

from tests.soak.audit import Audit
from tests.soak.faults import cycle, inject_faults, plan
from tests.soak.soak import open_soak

PAUSE = 0.8  # seconds between faults, on average
RUNS_PER_FAULT = 3  # prompts that reach the model, at least


async def run(scratch, service, seed, faults):
    async with open_soak(scratch, service) as soak:
        try:
            seed = f"{seed} {service}"
            await inject_faults(soak, seed, plan(seed, cycle(soak.rigs), faults), PAUSE, RUNS_PER_FAULT)
            await soak.finish()
        finally:
            soak.read_tap()
            (scratch / "ledger.txt").write_text(soak.ledger.timeline(), encoding="utf-8")
            (scratch / "output.txt").write_text("\n".join(r.output for r in soak.node.world.runs), "utf-8")
    click.echo(f"{service}: descriptors at first and at last: {[sum(d.values()) for d in soak.descriptors]}")
    discord = soak.rigs["discord"].discord
    click.echo(f"{service}: Discord saw {len(discord.identifies)} log-ins and {discord.resumes} resumes")
    return Audit(soak.ledger)


@click.command()
@click.option("--seed", default=1, show_default=True)
@click.option("--faults", default=520, show_default=True, type=click.IntRange(10, 10_000))
@click.option("--service", "services", multiple=True, default=["classic", "paired"], show_default=True)
def main(seed, faults, services):
    """Run claw under traffic and faults, and check its promises."""
    scratch, began = Path(tempfile.mkdtemp(prefix="claw-soak-", dir="/var/tmp")), time.monotonic()
    counts, findings = Counter(), []
    click.echo(f"{faults} faults from seed {seed}, in {scratch}")
    for service in services:
        audit = trio.run(run, scratch / service, service, seed, faults // len(services))
        counts += audit.counts
        findings += audit.findings
        for promise, what in audit.findings:
            click.echo(f"{service}: {promise.upper()}: {what}")
    for name, count in sorted(counts.items()):
        click.echo(f"{count:6}  {name}")
    click.echo(f"{len(findings)} findings in {time.monotonic() - began:.0f} s")
    if findings:
        sys.exit(f"The ledgers and claw's output are kept in {scratch}.")
    shutil.rmtree(scratch)


main()
