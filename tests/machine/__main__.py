"""The long run of the state machine: `python -m tests.machine`."""

import secrets

import click

from tests.machine.search import search


@click.command()
@click.option("--seed", type=int, help="Repeat an earlier search. The default is a new one.")
@click.option("--runs", default=500, show_default=True)
@click.option("--steps", default=60, show_default=True, help="The most steps in a run.")
@click.option("--shrink/--no-shrink", default=True, help="Cut a failing run down to the steps that matter.")
def main(seed, runs, steps, shrink):
    seed = secrets.randbelow(10**6) if seed is None else seed
    click.echo(f"state machine: --seed {seed} --runs {runs} --steps {steps}")
    seen = search(seed, runs, steps, shrink=shrink)
    click.echo(
        "every promise held: " + ", ".join(f"{number} {what}" for what, number in sorted(seen.items()))
    )


main()
