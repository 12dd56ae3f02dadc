"""Each target runs without atheris, so that it cannot rot."""

import importlib
import random

import pytest

from tests.fuzz import TARGETS
from tests.fuzz.mutation import Mutator


@pytest.fixture(params=TARGETS)
def target(request):
    return importlib.import_module(f"tests.fuzz.{request.param}")


def test_most_seeds_get_all_the_way_through(target):
    assert sum(bool(target.run(seed)) for seed in target.SEEDS) > len(target.SEEDS) * 2 / 3


def test_the_mutator_makes_new_inputs_that_the_target_takes(target):
    mutator, rng = Mutator(target.SEEDS), random.Random(1)
    mutants = [mutator.mutate(rng.choice(target.SEEDS), rng) for _ in range(60)]
    novel = [mutant for mutant in mutants if mutant and mutant not in target.SEEDS]
    assert 0 < sum(bool(target.run(mutant)) for mutant in novel) < len(novel)
