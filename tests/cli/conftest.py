import os

import pytest

from tests.fakes.systemd import FakeSystemd

AWKWARD = '100%h 项目 $HOME "a" [b]'


@pytest.fixture
def bare_environ(tmp_path, monkeypatch):
    """None of the developer's variables, and a home of the test's own."""
    for name in [name for name in os.environ if not name.startswith("PYTEST")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def systemd(bare_environ, tmp_path, monkeypatch):
    """A fake systemd that is alone on PATH, a home with an awkward name, and a node."""
    fake = FakeSystemd(tmp_path / "bin")
    (tmp_path / AWKWARD / "work").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / AWKWARD / "work")
    monkeypatch.setenv("HOME", str(tmp_path / AWKWARD))
    monkeypatch.setenv("PATH", f"{fake.folder}:relative")
    monkeypatch.setenv("CLAW_TOKEN", "secret-token")
    monkeypatch.setenv("CLAW_ACCOUNT_ID", "secret-node")
    monkeypatch.setenv("CLAW_SERVER_URL", "http://127.0.0.1:9")
    return fake


@pytest.fixture
def in_project(bare_environ, tmp_path, monkeypatch):
    """The current folder is `~/shop`."""
    (folder := tmp_path / "shop").mkdir()
    monkeypatch.chdir(folder)
    return folder
