import pytest

from claw.cli import obstacles
from claw.core.access import Obstacle


@pytest.mark.parametrize("obstacle", Obstacle)
def test_every_obstacle_has_a_cure_and_shows_the_error_on_one_line(obstacle):
    assert obstacles.explain(obstacle, "bwrap: no\x1b\nway\n").endswith(". The error was: bwrap: no way")


@pytest.mark.parametrize(
    ("files", "cure"), [([], "sysctl"), (["apparmor"], "Ubuntu 24.04"), (["apparmor", "docker"], "Docker")]
)
def test_the_cure_for_refused_namespaces_fits_the_machine(tmp_path, monkeypatch, files, cure):
    monkeypatch.setattr(obstacles, "APPARMOR_SWITCH", tmp_path / "apparmor")
    monkeypatch.setattr(obstacles, "CONTAINER_SIGNS", [tmp_path / "docker"])
    for name in files:
        (tmp_path / name).write_text("1\n")
    assert cure in obstacles.explain(Obstacle.NO_NAMESPACES)
