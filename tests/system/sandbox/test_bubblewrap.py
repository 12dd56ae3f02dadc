"""Finding bubblewrap, and the processes in a sandbox."""

import os
import platform
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import trio

from claw.core.access import Obstacle, SandboxPolicy
from claw.system import process_tree
from claw.system.process import StartError
from claw.system.process_tree import signal_branches
from claw.system.sandbox import bubblewrap
from claw.system.sandbox.bubblewrap import find_bubblewrap, find_obstacle
from claw.system.sandbox.mounts import masked_inodes, mount_options
from claw.system.supervisor import children_of
from tests.agents.codex.rig import until
from tests.ordinary_user import ROOT, UID, only_as_root
from tests.processes import ask as ask_process
from tests.processes import is_alive, working_in
from tests.system.sandbox.rig import ONLY_HIDING, SECRET, ask, write

in_each_kind = pytest.mark.parametrize("level", [ONLY_HIDING, "edit", "develop"])


@pytest.mark.parametrize("entry", ["", ".", "bin", "{project}/bin"])
async def test_a_bwrap_that_a_turn_planted_on_the_path_is_never_run(machine, monkeypatch, entry):
    for name in ("bwrap", "bin/bwrap"):
        write(machine.project / name, f"#!/bin/sh\n: >{machine.root}/ran").chmod(0o755)
    monkeypatch.chdir(machine.project)
    monkeypatch.setenv("PATH", f"{entry.format(project=machine.project)}:{os.defpath}")
    assert await find_obstacle() is None and (await machine.sh("echo fine")).output == "fine\n"
    assert not (machine.root / "ran").exists()


def test_the_empty_folder_that_codex_makes_for_a_command_is_no_mount_point(tmp_path):
    """It may be gone by the time that another agent's sandbox starts."""
    (folder := tmp_path / ".aws").mkdir()
    policy = SandboxPolicy(hidden=(folder,))
    assert str(folder) not in mount_options(policy) and masked_inodes(policy) == ()
    (folder / "credentials").write_text("decoy")
    assert str(folder) in mount_options(policy) and masked_inodes(policy) != ()


async def test_a_cancelled_trial_leaves_no_process(tmp_path, monkeypatch):
    pid = tmp_path / "pid"
    write(tmp_path / "bwrap", f"#!/bin/sh\n/bin/sleep 300 2>&- &\necho $! >{pid}\nwait").chmod(0o755)
    monkeypatch.setattr(bubblewrap, "find_bubblewrap", lambda: str(tmp_path / "bwrap"))
    async with trio.open_nursery() as nursery:
        nursery.start_soon(find_obstacle)
        await until(lambda: pid.exists() and pid.read_text())
        nursery.cancel_scope.cancel()
    await until(lambda: not is_alive(int(pid.read_text())))


async def test_without_the_systems_the_one_that_comes_with_codex_does_it_all(machine, monkeypatch):
    pytest.importorskip("codex_cli_bin")
    monkeypatch.setattr(bubblewrap, "SYSTEM_FOLDERS", (str(machine.root),))
    assert "codex-resources" in str(find_bubblewrap()) and await find_obstacle() is None
    own, key = write(machine.project / "file"), write(machine.home / ".ssh/key")
    assert await machine.readable(own, key, machine.paths.config, level="edit") == [own]
    assert await machine.writable(own, machine.root / "outside", level="edit") == [own]


async def test_with_neither_the_command_never_runs(machine, monkeypatch):
    monkeypatch.setattr(bubblewrap, "SYSTEM_FOLDERS", (str(machine.root),))
    monkeypatch.setitem(sys.modules, "codex_cli_bin", None)
    assert await find_obstacle() is Obstacle.NO_BUBBLEWRAP
    with pytest.raises(StartError, match="not installed"):
        await machine.sh("touch ran")
    assert not (machine.project / "ran").exists()


async def test_another_processor_is_not_supported(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "riscv64")
    assert await find_obstacle() is Obstacle.UNSUPPORTED_SYSTEM


def test_a_system_that_refuses_namespaces_is_found_out_with_bubblewraps_own_words():
    refusing = [find_bubblewrap(), "--unshare-user", "--disable-userns", "--dev-bind", "/", "/"]
    code = "import trio, claw.system.sandbox.bubblewrap as b; print(*trio.run(b.try_bubblewrap))"
    said = subprocess.check_output([*refusing, sys.executable, "-c", code], cwd=ROOT, text=True)
    assert said.startswith("no_namespaces bwrap: ")


@only_as_root
@pytest.mark.parametrize("level", [ONLY_HIDING, "edit"])
async def test_root_can_work_in_another_users_project_and_still_reads_no_key(machine, level):
    own, key = write(machine.project / "file"), write(machine.home / ".ssh/key")
    for path in (own, machine.project, machine.home):
        os.chown(path, UID, UID)
        path.chmod(0o700)
    by_proc = Path(f"/proc/{os.getpid()}/root{key}")
    assert await machine.readable(own, key, by_proc, machine.paths.config, level=level) == [own]
    assert await machine.writable(own, machine.paths.config, level=level) == [own]
    assert SECRET not in (await machine.sh(f"umount {key.parent}; cat {key}", level=level)).output


def sleepers(machine):
    """By its command line, which a new program gets a moment after its name."""
    found = working_in(machine.project)
    return [each for each in found if (ask_process(each, "cmdline") or [""])[0] == "sleep"]


@in_each_kind
async def test_background_commands_are_seen_by_their_own_names_and_can_be_ended(machine, level):
    async with machine.open_shell(machine.sandbox(level)) as shell:
        await ask(shell, ":")
        assert (await shell.tree.scan()).branches == ()
        await ask(shell, "setsid sleep 601 >/dev/null & (sleep 602 >/dev/null &)")
        await until(lambda: len(sleepers(machine)) == 2)
        branches = (await shell.tree.scan()).branches
        found = {each.argv: each.is_orphan for each in branches}
        assert found == {("sleep", "601"): False, ("sleep", "602"): True}
        await signal_branches(branches, signal.SIGKILL)
        await until(lambda: not sleepers(machine))
        assert await ask(shell, "echo alive") == "alive\n"


@in_each_kind
async def test_a_command_whose_parent_ends_during_a_scan_is_still_seen(machine, level, monkeypatch):
    async with machine.open_shell(machine.sandbox(level)) as shell:
        await ask(shell, "(setsid sh -c 'sleep 603; true' >/dev/null &)")
        await until(lambda: sleepers(machine))
        (sleeper,) = sleepers(machine)
        parent = sleeper.parent()

        def ending_the_parent(pid):
            if pid == parent.pid and sleeper.ppid() == pid:
                parent.kill()
                trio.from_thread.run(until, lambda: sleeper.ppid() != pid)
            return children_of(pid)

        monkeypatch.setattr(process_tree, "children_of", ending_the_parent)
        assert ("sleep", "603") in [each.argv for each in (await shell.tree.scan()).branches]
        assert sleeper.ppid() != parent.pid


@in_each_kind
async def test_closing_ends_a_command_that_detached_and_ignores_sigterm(machine, level):
    async with machine.open_shell(machine.sandbox(level)) as shell:
        await ask(shell, "(trap '' TERM; env -i setsid sleep 600 >/dev/null &)")
        await until(lambda: sleepers(machine))
    await until(lambda: not working_in(machine.project))


@pytest.mark.parametrize("hosts", [None, ()])
async def test_a_killed_claw_leaves_nothing_running(machine, hosts):
    code = f"""
import os, pathlib, sys, trio
from claw.core.access import SandboxPolicy
from claw.system.sandbox.command import run_command
argv = ["/bin/sh", "-c", "trap '' TERM; (setsid sleep 600 &); sleep 600"]
policy = SandboxPolicy(writable=(), hosts={hosts})
trio.run(run_command, policy, argv, os.environ, pathlib.Path(sys.argv[1]), print, print)
"""
    claw = await trio.lowlevel.open_process([sys.executable, "-c", code, machine.project], cwd=ROOT)
    try:
        await until(lambda: len(sleepers(machine)) == 2)
        started = working_in(machine.project)
    finally:
        claw.kill()
        await claw.wait()
    await until(lambda: not any(map(is_alive, started)))


async def test_a_level_keeps_other_processes_out_of_sight(machine):
    count = await machine.sh("cd /proc && echo [0-9]*")
    assert count.output == "1 2\n"
