"""Stopping a claw from outside: ask, then insist, and never touch a process that may be someone else."""

import subprocess
import time
from contextlib import suppress

import psutil

from claw.config.paths import Paths
from claw.core.errors import ClawError
from claw.service.orphans import end_orphans
from claw.service.ownership import Owner, is_running, read_owner
from claw.service.records import read_record, write_record
from claw.service.status import write_status

PATIENCE = 10.0  # seconds for each step; a shutdown takes under five
KILL_WAIT = 5.0


def stop_service(paths: Paths, patience: float = PATIENCE) -> str:
    """Return what happened, once the process is gone."""
    owner = read_owner(paths)
    if owner is None and is_running(paths):
        raise ClawError(f"claw is running, but {paths.pid} names no process. Try again, or end it by hand.")
    if owner and not is_running(paths):  # it crashed; none of this needs the pid, which may be reused
        if owner.unit:
            with suppress(ClawError):  # the unit may be gone; systemctl has said why
                systemctl("stop", owner.unit)  # systemd may be about to start it again
        end_orphans(owner.mark)
    if owner is None or (process := verified_process(paths, owner)) is None:
        if owner:
            _clear_up_after(paths, owner)
        return "claw is not running."
    try:
        if _ask(paths, owner) and _ends(process, patience):
            return "claw stopped."
        outcome = _insist(process, owner, patience)
        _clear_up_after(paths, owner)
        return outcome
    finally:
        with suppress(OSError):
            paths.stop.unlink()


def verified_process(paths: Paths, owner: Owner) -> psutil.Process | None:
    """The process that the pid file names, or None if it has ended. Raises if it may not be this claw."""
    try:
        process = psutil.Process(owner.pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            raise psutil.ZombieProcess(owner.pid)
        doubt = _doubt(paths, owner, process)
    except psutil.NoSuchProcess:
        if not is_running(paths):
            return None
        doubt = "there is no such process here, though a claw holds the pid file"
    except psutil.AccessDenied:
        doubt = "it belongs to another user"
    if doubt is None:
        return process
    cure = (
        "Find claw with `ps`, and end it by hand."
        if is_running(paths)
        else "claw is not running, and the old pid file does not hinder `claw start`."
    )
    raise ClawError(f"Refusing to stop process {owner.pid}, which {paths.pid} names: {doubt}. {cure}")


def systemctl(action: str, unit: str) -> None:
    command = ["systemctl", "--user", action, "--", unit]
    try:
        subprocess.run(command, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise ClawError(
            f"systemd runs this claw, and `systemctl --user {action} {unit}` failed. "
            "Run that from a login session of the same user."
        ) from error


def _doubt(paths: Paths, owner: Owner, process: psutil.Process) -> str | None:
    if process.cmdline() != owner.command:
        return "its command line is not the one that claw recorded, so the pid has been reused"
    if read_record(paths.status).get("token") != owner.token:
        return f"the ownership token is not the one in {paths.status}"
    if str(paths.pid.resolve()) not in (file.path for file in process.open_files()):
        return "it does not hold the pid file, so the pid has been reused"
    return None


def _ask(paths: Paths, owner: Owner) -> bool:
    try:
        write_record(paths.stop, {"token": owner.token})
    except OSError:
        return False  # a full disk: a signal still gets through
    return True


def _insist(process: psutil.Process, owner: Owner, patience: float) -> str:
    """psutil checks before each signal that the pid still means the same process."""
    if owner.unit:
        systemctl("stop", owner.unit)  # it would take our kill for a failure, and start claw again
        if _ends(process, KILL_WAIT):
            return "claw did not answer, so systemd stopped it."
        raise ClawError(f"Process {owner.pid} outlived its unit, {owner.unit}. End it by hand.")
    with suppress(psutil.NoSuchProcess):
        process.terminate()
    if _ends(process, patience):
        return "claw stopped on SIGTERM."
    with suppress(psutil.NoSuchProcess):
        process.kill()
    if _ends(process, KILL_WAIT):
        return "claw did not answer, and was killed."
    raise ClawError(f"Process {owner.pid} outlived SIGKILL. It may be waiting for a disk; check the mounts.")


def _clear_up_after(paths: Paths, owner: Owner) -> None:
    """Do what a run that was cut short could not."""
    end_orphans(owner.mark)
    if not is_running(paths):
        with suppress(OSError):
            write_status(paths, owner, {"state": "stopped"})


def _ends(process: psutil.Process, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    with suppress(psutil.NoSuchProcess):
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.02)
    return True
