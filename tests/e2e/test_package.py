"""What users install: the wheel, in a clean environment outside the checkout."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
pytestmark = [pytest.mark.package_index, pytest.mark.timeout(240)]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def wheel(tmp_path):
    """Built from a git URL, as `pip install git+…` builds it, so a file that git ignores would be missed."""
    repository = tmp_path / "repository"
    run("git", "init", "--quiet", repository, cwd=tmp_path)
    git = ("git", f"--git-dir={repository}/.git", f"--work-tree={ROOT}", "-c", "commit.gpgsign=false")
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-qm", "x", cwd=ROOT)
    pip = (sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation")
    run(*pip, f"git+{repository.as_uri()}", cwd=tmp_path)
    (built,) = tmp_path.glob("claw-*.whl")
    return built


@pytest.fixture
def installed(wheel, tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", "clean", cwd=tmp_path)
    scripts = tmp_path / "clean/bin"
    pip = (sys.executable, "-m", "pip", "--python", scripts / "python")
    run(*pip, "install", "--quiet", "--no-compile", wheel, cwd=tmp_path)
    return scripts


async def test_the_wheel_holds_the_package_alone_and_runs_a_turn(wheel, installed, world):
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    source = (path for path in (ROOT / "claw").rglob("*") if path.is_file() and path.suffix != ".pyc")
    assert shipped == {path.relative_to(ROOT).as_posix() for path in source}

    node = world.node(executable=installed / "codex-clawmessenger")
    await node.start()
    assert await node.chat().ask("hi") == "echo: hi"
    assert (installed / "claw").exists()
