import pytest

from claw.agents.acp.permissions import permits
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
    ],
)
def test_a_request_is_held_to_the_profile_and_the_workspace(tmp_path, kind, paths, allow, workspace, granted):
    (tmp_path / "link").symlink_to(tmp_path.parent)
    assert permits(kind, paths, TurnRequest("", Workspace(tmp_path, **workspace)), allow) is granted
