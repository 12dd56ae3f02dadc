import pytest

from claw.agents.acp.permissions import guarded_arguments, guarded_environment, permits
from claw.config.profiles import Profile
from claw.core.turns import TurnRequest, Workspace

BOTH = ("edit", "shell")


@pytest.mark.parametrize(
    ("kind", "paths", "allow", "workspace", "granted"),
    [
        ("execute", [], ("edit",), {}, False),
        ("execute", [], ("edit",), {"sandbox": "danger-full-access"}, False),
        ("execute", [], BOTH, {}, True),
        ("execute", [], BOTH, {"sandbox": "read-only"}, False),
        ("other", [], ("edit",), {}, False),
        ("fetch", [], ("edit",), {}, False),
        ("fetch", [], (), {"network": True}, True),
        ("edit", ["a"], ("edit",), {}, True),
        ("edit", ["a"], (), {}, False),
        ("edit", [], ("edit",), {}, False),
        ("edit", ["a", "../b"], ("edit",), {}, False),
        ("edit", ["link/b"], ("edit",), {}, False),
        ("edit", [".Git/config"], ("edit",), {}, False),
        ("edit", [".github/hooks/run.json"], ("edit",), {}, False),
        ("edit", [".github/workflows/ci.yml"], ("edit",), {}, True),
        ("edit", [".codex/config.toml"], ("edit",), {}, False),
        ("edit", [".claude/settings.local.json"], ("edit",), {}, False),
        ("edit", [".claude/notes.md"], ("edit",), {}, True),
        ("edit", ["~/a"], ("edit",), {}, False),
    ],
)
def test_a_request_is_held_to_the_profile_and_the_workspace(tmp_path, kind, paths, allow, workspace, granted):
    (tmp_path / "link").symlink_to(tmp_path.parent)
    assert permits(kind, paths, TurnRequest("", Workspace(tmp_path, **workspace)), allow) is granted


def test_nothing_that_stops_copilot_from_asking_reaches_it():
    profile = Profile(
        name="a", command="copilot", args=("--acp", "--yolo", "--allow-all", "--allow-all-tools")
    )
    assert guarded_arguments(profile, "edit") == ["--acp"]
    assert "COPILOT_ALLOW_ALL" not in guarded_environment({"COPILOT_ALLOW_ALL": "1"}, "edit", "claw-1")


def test_without_a_sandbox_edit_alone_still_cannot_change_an_attachment(tmp_path):
    log = tmp_path / "in" / "app.log"
    request = TurnRequest("", Workspace(tmp_path / "work", "danger-full-access"), files=(log,))
    assert not permits("edit", ["../in/app.log"], request, ("edit",))
    assert permits("edit", [str(tmp_path / "notes.txt")], request, ("edit",))
