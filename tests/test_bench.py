"""The benchmark's arithmetic, and one short run of it."""

import re
import subprocess
import sys

import pytest

from bench import checkpoints, repository, sandbox
from bench.bare import open_bare_codex
from bench.bridged import start_claw
from bench.figures import Result, Series, Verdict, over_floor, render, tally, times_faster
from tests.e2e.harness import open_world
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


def test_the_repository_is_committed_source_whose_copies_differ(tmp_path):
    names = repository.sources(12)
    repository.build(tmp_path, names, 2)
    assert repository.git(tmp_path, "status", "--porcelain", "--ignored") == b"!! build/\n"
    one, other = ((tmp_path / repository.path_of(names[0], copy)).read_bytes() for copy in range(2))
    assert one != other
    assert one.startswith((repository.PACKAGES / names[0]).read_bytes())


@pytest.mark.agent_binary
async def test_checkpoints_are_measured_in_a_tiny_repository(tmp_path):
    async with open_world(tmp_path) as world:
        result = await checkpoints.in_repository(10, world, 1, files=3)
    assert result.title == "Checkpoints in a repository of 30 files"
    assert [len(series.values) for series in result.series] == [1] * 7
    (verdict,) = result.verdicts
    assert re.fullmatch(r".* ms added up to the summary line .*; target at most 1,000 ms", verdict.text)


@pytest.mark.agent_binary
async def test_checkpoints_are_measured_in_the_empty_folder(tmp_path):
    async with open_world(tmp_path) as world:
        result = await checkpoints.in_empty_folder(world, 1)
    assert "what checkpoints add" in render(result)


@pytest.mark.agent_binary
async def test_a_turn_without_checkpoints_gives_no_figure(tmp_path):
    async with open_world(tmp_path) as world:
        claw = checkpoints.Checkpointed(await start_claw(world, undo=False))
        with pytest.raises(checkpoints.NoCheckpoint):
            await claw.turn("hi", new_chat=True)
