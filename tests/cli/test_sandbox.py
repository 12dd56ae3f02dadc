"""`claw sandbox`, as a process, with real bubblewrap around decoy files."""

import json
import os
import signal
import subprocess
import sys
from subprocess import PIPE

import pytest

from claw.system.sandbox.bubblewrap import find_bubblewrap
from tests.ordinary_user import ROOT
from tests.processes import working_in
from tests.system.sandbox.conftest import machine  # noqa: F401
from tests.system.sandbox.rig import SECRET, write


class Terminal:
    def __init__(self, machine):  # noqa: F811
        self.home, self.project, self._config = machine.home, machine.project, machine.paths.config
        self.environ = machine.environ | {"PYTHONPATH": str(ROOT)}
        self.configure()

    def configure(self, **keys):
        always = {"serverUrl": "http://127.0.0.1:9", "codexDir": str(self.project)}
        self._config.write_text(json.dumps(always | keys))

    def start(self, *words, before=(), cwd=None):
        argv = [*before, sys.executable, "-m", "claw", "sandbox", *map(str, words)]
        streams = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE}
        return subprocess.Popen(argv, env=self.environ, cwd=cwd or self.home, text=True, **streams)

    def run(self, *words, typed="", **options):
        with self.start(*words, **options) as process:
            output, errors = process.communicate(typed)
        assert "Traceback" not in errors, errors
        return process.returncode, output, errors


@pytest.fixture
def terminal(machine):  # noqa: F811
    return Terminal(machine)


def test_a_command_has_its_input_output_and_status_but_no_secret(terminal):
    terminal.configure(assistant={"baseUrl": "http://127.0.0.1:9", "model": "m", "apiKeyEnv": "MY_KEY"})
    terminal.environ["MY_KEY"] = SECRET
    script = 'tee copy; echo "$MY_KEY"; cat "$0"; touch ../outside; exit 7'
    status, output, errors = terminal.run("sh", "-c", script, write(terminal.home / ".ssh/key"), typed="hi")
    assert (status, output, (terminal.project / "copy").read_text()) == (7, "hi\n", "hi")
    assert "Permission denied" in errors or "No such file" in errors
    assert not (terminal.home / "outside").exists()


def test_the_project_gives_the_level_unless_one_is_named(terminal):
    script = write(terminal.home / "shop/sub/make", "#!/bin/sh\ntouch made")
    script.chmod(0o755)
    terminal.configure(projects={"shop": {"folder": str(terminal.home / "shop"), "access": "read"}})
    assert terminal.run("--project", "Shop", "--", "sub/make")[0] == 1
    assert terminal.run("--project", "shop", "--access", "edit", "--", "./make", cwd=script.parent)[0] == 0
    assert script.with_name("made").exists()


@pytest.mark.parametrize(("level", "cure"), [("edit", "--access develop"), ("develop", "allowHosts")])
def test_refused_hosts_and_moved_settings_are_named(terminal, level, cure):
    terminal.configure(allowHosts=["listed.test"])
    script = "touch .mcp.json; curl -sf --noproxy '' http://127.0.0.1:9/"
    status, _, errors = terminal.run("--access", level, "--", "sh", "-c", script)
    assert status == 22 and "refused these hosts: 127.0.0.1." in errors and cure in errors
    assert ".mcp.json" in errors and os.listdir(terminal.project) == [".mcp.json.blocked"]  # noqa: PTH208


@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGTERM])
def test_output_streams_and_a_signal_ends_everything(terminal, signum):
    with terminal.start("sh", "-c", "setsid sleep 600 & echo started; sleep 600") as process:
        assert process.stdout.readline() == "started\n"
        process.send_signal(signum)
        assert (process.wait(), process.stderr.read()) == (128 + signum, "")
    assert not working_in(terminal.project)


def test_ctrl_c_works_while_nobody_reads_the_output(terminal):
    with terminal.start("sh", "-c", "head -c 66000 /dev/zero; echo written >&2; yes") as process:
        assert process.stderr.readline() == "written\n"  # which is more than claw's own pipe holds
        process.send_signal(signal.SIGINT)
        assert process.wait() == 128 + signal.SIGINT


def test_a_reader_that_has_had_enough_ends_the_command_quietly(terminal):
    with terminal.start("yes") as process:
        assert process.stdout.readline() == "y\n"
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (128 + signal.SIGPIPE, "")


def test_without_a_command_the_policy_is_shown(terminal):
    terminal.configure(allowHosts=["listed.test"], hide=["*.pem"])
    write(terminal.project / "a\x1b.pem")
    write(terminal.project / ".mcp.json")
    status, output, _ = terminal.run("--access", "develop")
    sections = dict(part.split(":\n") for part in output.split("\n\n")[1:-1])
    assert status == 0 and "no further than edit" in output
    assert (sections["Hidden"], sections["Hosts"]) == (f"  {terminal.project}/a?.pem", "  listed.test")
    assert f"  {terminal.project}" in sections["Writable"].splitlines()
    assert sections["Read-only, like everything that is not listed"] == f"  {terminal.project}/.mcp.json"


def test_full_access_says_that_there_is_no_sandbox(terminal):
    status, output, errors = terminal.run("--access", "full", "cat", write(terminal.home / ".ssh/key"))
    assert (status, output) == (0, SECRET) and "no sandbox" in errors


@pytest.mark.parametrize(
    ("words", "status", "cure"),
    [(["--project", "none"], 2, "one of: default"), (["ls -l"], 127, "sh -c"), (["./none"], 127, "its name")],
)
def test_a_mistake_is_explained(terminal, words, status, cure):
    found, _, errors = terminal.run(*words)
    assert found == status and cure in errors


def test_where_no_sandbox_can_be_made_nothing_runs(terminal):
    refusing = [find_bubblewrap(), "--unshare-user", "--disable-userns", "--dev-bind", "/", "/"]
    status, _, errors = terminal.run("touch", "ran", before=refusing)
    assert status == 1 and "The error was: bwrap: " in errors and not (terminal.project / "ran").exists()
