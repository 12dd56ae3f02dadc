from pathlib import Path

import pytest

from claw.config.exposure import exposure_warning
from claw.config.paths import Paths
from claw.config.settings import Settings
from claw.core.turns import Workspace

CONFIG = Path("/home/me/.config/codex/claw.json")
HOME = Path("/home/me")
PROJECT = HOME / "project"


def warning(config, workspace, **fields):
    return exposure_warning(Settings(paths=Paths(config), workspace=workspace, **fields))


@pytest.mark.parametrize(
    ("config", "workspace", "cure"),
    [
        (CONFIG, Workspace(HOME), "CLAW_CODEX_DIR"),
        (CONFIG, Workspace(PROJECT, extra_folders=(CONFIG.parent,)), "additionalDirs"),
        (Path("/tmp/claw.json"), Workspace(PROJECT), "--config"),
        (CONFIG, Workspace(PROJECT, "danger-full-access"), '"access": "develop"'),
        (CONFIG, Workspace(PROJECT).at("full"), "set access to develop"),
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


def test_the_widest_level_that_a_chat_can_get_counts():
    assert "its working folder" in warning(CONFIG, Workspace(HOME).at("read"), max_access="edit")
    assert "set maxAccess to develop" in warning(CONFIG, Workspace(PROJECT), max_access="full")


def test_hidden_files_are_not_called_editable_and_a_hidden_folder_is_safe():
    assert "can edit" in warning(CONFIG, Workspace(HOME), hide=())
    assert "The sandbox hides them" in warning(CONFIG, Workspace(HOME))
    assert warning(CONFIG, Workspace(HOME), hide=(".config/codex",)) is None
    assert warning(CONFIG, Workspace(CONFIG.parent), hide=(str(HOME),))
