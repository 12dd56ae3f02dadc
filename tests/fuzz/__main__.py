"""`make fuzz`: runs each target under atheris, one at a time, and fails if any finds something."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from tests.fuzz import TARGETS


@click.command()
@click.argument("targets", nargs=-1, type=click.Choice(TARGETS))
@click.option("--seconds", default=180, show_default=True, help="For each target.")
@click.option("--seed", default=1, show_default=True)
def main(targets, seconds, seed):
    folder = Path(tempfile.mkdtemp(prefix="claw-fuzz-"))
    click.echo(f"Corpora, logs and findings go to {folder}")
    click.echo(f"{'target':<12}{'runs':>10}{'edges, seeds':>14}{'edges, end':>12}{'findings':>10}")
    clean = [fuzz(target, folder / target, seconds, seed) for target in targets or TARGETS]
    if not all(clean):
        raise click.ClickException(f"Each finding's input and traceback are in {folder}/*/findings.")


def fuzz(target, folder, seconds, seed):
    findings = folder / "findings"
    findings.mkdir(parents=True)
    options = [f"-max_total_time={seconds}", f"-seed={seed}", f"-artifact_prefix={findings}/"]
    options += ["-max_len=16384", "-timeout=30", "-rss_limit_mb=1024", "-print_final_stats=1"]
    with (folder / "log").open("w") as log:
        command = [sys.executable, "-m", "tests.fuzz.engine", target, folder, *options]
        status = subprocess.run(command, stdout=log, stderr=log).returncode
    said = (folder / "log").read_text(errors="replace")
    runs, edges = (
        re.search(r"executed_units: (\d+)", said),
        re.findall(r"(?:INITED|NEW|DONE) +cov: (\d+)", said),
    )
    if not (runs and edges):
        raise click.ClickException(f"The fuzzer did not finish; see {folder / 'log'}.")
    found = len({path.stem for path in findings.iterdir()})
    click.echo(f"{target:<12}{int(runs[1]):>10,}{edges[0]:>14}{edges[-1]:>12}{found:>10}")
    return not (status or found)


if __name__ == "__main__":
    main()
