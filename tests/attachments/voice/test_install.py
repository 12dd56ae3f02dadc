"""The command that installs the extra suits the way that claw was installed."""

import shlex
import sys

import pytest

from claw.attachments.voice import install


@pytest.fixture
def source(tmp_path, monkeypatch):
    (folder := tmp_path / "my claw").mkdir()
    monkeypatch.setattr(install, "SOURCE", folder)
    monkeypatch.setattr(install, "find_spec", lambda name: name == "pip")
    requirements = [
        "trio>=0.31",
        "av>=14; extra == 'voice'",
        'a<2,>=1; extra == "voice"',
        "b; extra == 'dev'",
    ]
    monkeypatch.setattr(install, "requires", lambda _: requirements)
    return folder


def command():
    return shlex.split(install.install_command())


def test_a_clone_is_named_by_its_path(source, monkeypatch):
    for name in ("pyproject.toml", "Makefile"):
        (source / name).touch()
    assert command() == [sys.executable, "-m", "pip", "install", "--editable", f"{source}[voice]"]
    monkeypatch.setattr(sys, "prefix", str(source / ".venv"))
    assert command() == ["make", "-C", str(source), "voice"]


def test_an_installed_claw_gets_only_the_libraries(source, monkeypatch):
    assert command() == [sys.executable, "-m", "pip", "install", "av>=14", "a<2,>=1"]
    monkeypatch.setattr(install, "find_spec", lambda _: None)
    assert command() == ["uv", "pip", "install", "--python", sys.executable, "av>=14", "a<2,>=1"]
