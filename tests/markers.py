"""A pytest plugin for the markers of the tests that `make quick` leaves out.

A test gets a marker from a fixture that it uses, directly or not, or else states it: on the test, the module
or one `pytest.param`. A test that starts a real agent or browser without the marker fails.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.tripwire import sitecustomize as tripwire

MARKERS = {
    "agent_binary": "starts a real Codex, Claude Code or OpenCode",
    "browser": "starts Chromium",
    "package_index": "needs packages from npm or PyPI that `make quick` does not install",
    "other_agent": "starts a real Gemini, Qwen, Kimi or Copilot; only `make test-agents` runs it",
    "speech_model": "needs the `voice` extra and a real Whisper model; only `make test-voice` runs it",
    "synapse": "starts a real Matrix server; only `make test-matrix` runs it",
}
ONLY_WHEN_NAMED = ("other_agent", "speech_model", "synapse")
MARKER_OF_FIXTURE = {"agent_binary": "agent_binary", "browser": "browser"}


@pytest.fixture(scope="session")
def agent_binary():
    """A fixture that may start a real agent asks for this one, and so marks every test that uses it."""


def pytest_configure(config):
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    config.pluginmanager.register(Guard(config))


def pytest_itemcollected(item):
    for fixture in MARKER_OF_FIXTURE.keys() & item.fixturenames:
        item.add_marker(MARKER_OF_FIXTURE[fixture])
    if item.get_closest_marker("browser"):
        item.add_marker("agent_binary")  # the page is served by a real claw
    if item.get_closest_marker("other_agent"):
        item.add_marker("agent_binary")


def pytest_collection_modifyitems(config, items):
    """Leave out the tests that have a `make` target of their own, unless `-m` names their marker."""
    for marker in ONLY_WHEN_NAMED:
        if marker not in config.option.markexpr:
            items[:] = [item for item in items if not item.get_closest_marker(marker)]


class Guard:
    """Fails a test if it, or a claw that it started, starts a real program without the marker."""

    def __init__(self, config):
        self._test = None
        folder = tempfile.TemporaryDirectory(prefix="claw-tripwire-")
        self._report = Path(folder.name, "report")
        patches = pytest.MonkeyPatch()
        patches.setattr(subprocess.Popen, "__init__", self._arming_children(subprocess.Popen.__init__))
        config.add_cleanup(folder.cleanup)
        config.add_cleanup(patches.undo)
        tripwire.refuse_real_programs(self._allows, self._report.write_text)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        self._test = item
        try:
            return (yield)
        finally:
            self._test = None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self):
        try:
            return (yield)
        finally:
            if self._report.exists():
                complaint = self._report.read_text()
                self._report.unlink()
                pytest.fail(complaint, pytrace=False)

    def _allows(self, marker):
        return self._test is not None and self._test.get_closest_marker(marker) is not None

    def _arming_children(self, start):
        """claw finds the Codex of the `codex` extra by itself, so it needs the tripwire too."""

        def start_armed(process, args, *more, env=None, **options):
            if _runs_our_code(args) and not self._allows("agent_binary"):
                env = dict(os.environ if env is None else env)
                folders = [env.get("PYTHONPATH"), str(Path(tripwire.__file__).parent)]
                env["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
                env[tripwire.REPORT_VARIABLE] = str(self._report)
            start(process, args, *more, env=env, **options)

        return start_armed


def _runs_our_code(command):
    """Whether it is the `claw` command, a module, or a script that names claw, and so no fake agent."""
    if not isinstance(command, list | tuple):
        return False
    program, *words = map(os.fsdecode, command)
    if program != sys.executable:
        return Path(program).parent == Path(sys.executable).parent and "claw" in Path(program).name
    return "-m" in words or any("claw" in word for word in words)
