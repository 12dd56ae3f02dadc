"""A line of shell that was typed without its quotes."""

import shlex

import pytest

from claw.config.paths import Paths
from tests.cli.rig import claw

JEST = '{"verbose": true}\n'


@pytest.mark.parametrize(
    "line",
    [
        "config set check npx jest --config jest.config.json",
        "config set check 'npx jest' --config jest.config.json",
        "config set projects.shop.setup=jest --config jest.config.json",
        "config set check ruff --config missing.toml",
        "project add --check jest --config jest.config.json",
        "project add --check npm test",
        "project add --setup=npm test",
        "init --yes --run no --check jest --config jest.config.json",
        "send Run jest --config jest.config.json",
        "ask Run jest --config jest.config.json",
    ],
)
def test_it_is_refused_and_no_file_is_touched(in_project, line):
    (in_project / "test").mkdir()
    (jest := in_project / "jest.config.json").write_text(JEST)
    refused = claw(*shlex.split(line))
    assert refused.exit_code == 2 and "in quotes" in refused.stderr
    assert jest.read_text() == JEST and len(list(in_project.iterdir())) == 2
    assert not Paths.beside().config.exists()


def test_a_config_file_that_is_meant_is_written_and_named(in_project):
    for line in (
        "--config work.json config set check make",
        "config set check tox --config work.json",
        "project add --check make ~/shop --config work.json",
    ):
        assert f"Saved in {in_project / 'work.json'}" in claw(*shlex.split(line)).stdout
