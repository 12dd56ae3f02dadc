"""One target under atheris, in a process of its own: `engine TARGET FOLDER [libFuzzer's options]`."""

import importlib
import random
import sys
import traceback
from pathlib import Path

import atheris

from tests.fuzz.mutation import Mutator


def main(name, folder, *options):
    with atheris.instrument_imports(include=["claw", "pure_protobuf"]):
        target = importlib.import_module(f"tests.fuzz.{name}")
        importlib.import_module("claw.core.log").log.remove()
    corpus, findings = Path(folder, "corpus"), Path(folder, "findings")
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(target.SEEDS):
        (corpus / f"seed-{number}").write_bytes(seed)
    mutator = Mutator(target.SEEDS)

    def run(data):
        try:
            target.run(data)
        except Exception as error:
            keep(findings, data, error)  # and go on, so that one bug hides no other

    def mutate(data, limit, seed):
        return (mutator.mutate(data, random.Random(seed)) or atheris.Mutate(data, limit))[:limit]

    atheris.Setup([name, str(corpus), *options], run, custom_mutator=mutate)
    atheris.Fuzz()


def keep(findings, data, error):
    """The first input for each kind of error and place."""
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    place = traceback.extract_tb(error.__traceback__)[-1]
    path = findings / f"{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}.input"
    if not path.exists():
        path.write_bytes(data)
        path.with_suffix(".txt").write_text("".join(traceback.format_exception(error)), errors="replace")


if __name__ == "__main__":
    main(*sys.argv[1:])
