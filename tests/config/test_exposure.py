from pathlib import Path

import pytest

from claw.config.exposure import exposure_warning
from claw.config.paths import Paths
from claw.config.settings import Settings
from claw.core.turns import Workspace

CONFIG = Path("/home/me/.config/codex/claw.json")
HOME = Path("/home/me")
PROJECT = HOME / "project"


def warning(config, workspace):
    return exposure_warning(Settings(paths=Paths(config), workspace=workspace))


@pytest.mark.parametrize(
    ("config", "workspace", "cure"),
    [
        (CONFIG, Workspace(HOME), "CLAW_CODEX_DIR"),
        (CONFIG, Workspace(PROJECT, extra_folders=(CONFIG.parent,)), "additionalDirs"),
        (Path("/tmp/claw.json"), Workspace(PROJECT), "--config"),
        (CONFIG, Workspace(PROJECT, "danger-full-access"), "workspace-write"),
    ],
)
def test_files_that_the_agent_may_write_bring_a_warning_with_its_cure(config, workspace, cure):
    assert cure in warning(config, workspace)


@pytest.mark.parametrize(
    "workspace", [Workspace(PROJECT), Workspace(HOME / ".con"), Workspace(HOME, "read-only")]
)
def test_files_out_of_reach_bring_none(workspace):
    assert warning(CONFIG, workspace) is None


def test_a_symlink_into_the_workspace_is_seen_through(tmp_path):
    (tmp_path / "claw.json").symlink_to(PROJECT / "claw.json")
    assert "its working folder" in warning(tmp_path / "claw.json", Workspace(PROJECT))
