"""The benchmark's arithmetic, and one short run of it."""

import re
import subprocess
import sys

import pytest

from bench import sandbox
from bench.bare import open_bare_codex
from bench.figures import Result, Series, Verdict, over_floor, render, tally, times_faster
from tests.fakes.model import ModelMock


@pytest.mark.parametrize(("added", "met"), [(5, True), (5.5, False)])
def test_time_over_the_floor_goes_by_the_median_of_the_rounds(added, met):
    floor = [60, 200, 90]
    verdict = over_floor([60 + added, 200 + added, 900], floor, 5)
    assert verdict.met is met
    assert verdict.text.startswith(f"{added:.1f} ms over the floor")


@pytest.mark.parametrize(("baseline", "met"), [(300, True), (299, False)])
def test_speed_is_the_baselines_time_over_claws(baseline, met):
    assert times_faster([100], [baseline], 3).met is met


def test_a_miss_shows_in_its_table_and_in_the_tally():
    result = Result("Idle", [Series("claw", "MiB", [49, 53])], [Verdict("big", False), Verdict("calm", True)])
    assert re.search(r"claw \(MiB\) +51\.0 +50\.0 +52\.0 +52\.8 +2\n +MISSED big", render(result))
    assert tally([result]) == "1 of 2 targets met.\n  MISSED Idle: big"


@pytest.mark.agent_binary
def test_one_round_runs_on_every_contender(pytestconfig):
    command = [sys.executable, "-m", "bench", "follow-up", "--rounds", "1"]
    run = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, timeout=100)
    assert run.returncode == 0, run.stderr
    assert "ms over the floor" in run.stdout
    assert ("baseline (ms)" in run.stdout) != ("No target was checked against the baseline" in run.stdout)


@pytest.mark.agent_binary
async def test_the_floor_hides_what_claw_would(tmp_path):
    with ModelMock() as model:
        for number, (name, config) in enumerate(sandbox.SETTINGS.items()):
            key = tmp_path / f"{number}/home/.ssh/id"
            key.parent.mkdir(parents=True)
            key.write_text("plum-7391")
            async with open_bare_codex(tmp_path / str(number), model.url, config=config) as floor:
                timing = await floor.turn(f"[[shell:cat {key}]]", new_chat=True)
            assert ("plum-7391" if name == sandbox.NONE else "Permission denied") in timing.answer
