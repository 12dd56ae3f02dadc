"""Starting and stopping claw. One claw runs for each config file, and holds the lock on its pid file.

Stopping asks first, then sends signals, and never touches a process that may be someone else's.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from claw.config.file import make_private_folder
from claw.config.paths import Paths
from claw.core.errors import ClawError, ConfigError
from claw.service.installed import installed_build
from claw.service.status import (
    Instance,
    encode_record,
    is_running,
    read_instance,
    read_record,
    read_status,
    remove_drafts,
    write_record,
    write_status,
)
from claw.service.systemd import UserService
from claw.system.locks import try_lock
from claw.system.signals import end_orphans, ends_within, kill, terminate

START_TIMEOUT = 60.0  # seconds; the heartbeat leaves `starting` long before
STOP_TIMEOUT = 10.0  # seconds for each step; a shutdown takes under five
KILL_TIMEOUT = 5.0
RELOAD_SIGNAL = signal.SIGUSR1  # what `claw reload` sends


@contextmanager
def own(paths: Paths) -> Iterator[Instance]:
    """Make this process the config's one running claw, and clean up after a run that crashed."""
    try:
        make_private_folder(paths.pid.parent)
        descriptor = os.open(paths.pid, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise _unwritable(paths.pid, error) from error
    with os.fdopen(descriptor, "r+b", buffering=0) as file:
        if not try_lock(descriptor):
            raise ClawError(
                f"claw is already running with {paths.config}. "
                "End it with `claw stop`, or use another --config."
            )
        if crashed := read_instance(paths):
            end_orphans(crashed.mark)
        remove_drafts(paths.status)
        instance = _this_process()
        try:
            os.fchmod(descriptor, 0o600)
            file.write(encode_record(instance._asdict() | installed_build()._asdict()))
            file.truncate()
            write_status(paths, instance, {"state": "starting"})
        except OSError as error:
            raise _unwritable(paths.pid, error) from error
        try:
            yield instance
        finally:
            with suppress(OSError):
                write_status(paths, instance, {"state": "stopped"})
            with suppress(OSError):
                file.truncate(0)  # not removed: two starts could then lock two different files


def _this_process() -> Instance:
    process = psutil.Process()
    token, mark = os.urandom(16).hex(), os.urandom(16).hex()
    return Instance(
        process.pid, token, process.cmdline(), mark, process.cwd(), os.environ.get("CLAW_UNIT", "")
    )


def _unwritable(path: Path, error: OSError) -> ClawError:
    return ClawError(f"Cannot write {path}: {error.strerror}. Make room, or allow writing in its folder.")


def run_command(paths: Paths, *, detached: bool) -> list[str]:
    # -P: the current folder is often the workspace, and nothing that an agent wrote may be imported.
    options = ["--detached"] if detached else []
    return [sys.executable, "-P", "-m", "claw", "run", *options, "--config", str(paths.config)]


def start_daemon(paths: Paths, folder: str | None = None) -> tuple[dict[str, Any], str]:
    """Start claw in the background.

    Return its first status that is `running` or `degraded`, and the warnings that it printed until then.
    """
    child = subprocess.Popen(
        run_command(paths, detached=True),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        cwd=folder,
        env={name: value for name, value in os.environ.items() if name != "CLAW_UNIT"},
        start_new_session=True,
    )
    assert child.stderr
    os.set_blocking(child.stderr.fileno(), False)
    printed = b""
    deadline = time.monotonic() + START_TIMEOUT
    with child.stderr:
        while time.monotonic() < deadline:
            status, code = read_status(paths), child.poll()
            printed += child.stderr.read() or b""
            output = printed.decode(errors="replace").strip()
            if code is not None:
                failure = ConfigError if code == ConfigError.exit_status else ClawError
                raise failure(output or f"claw ended with status {code} as it started. See `claw logs`.")
            if status["pid"] == child.pid and status["state"] in ("running", "degraded"):
                return status, output
            time.sleep(0.05)
    child.kill()
    child.wait()
    raise ClawError(f"claw did not come up in {START_TIMEOUT:g} seconds, and was ended. See `claw logs`.")


def stop_service(paths: Paths, timeout: float = STOP_TIMEOUT) -> str:
    """Stop the config's claw, and return what happened once its process is gone."""
    instance = read_instance(paths)
    if instance is None and is_running(paths):
        raise ClawError(f"claw is running, but {paths.pid} names no process. Try again, or end it by hand.")
    if instance and not is_running(paths):  # it crashed; none of this needs the pid, which may be reused
        if instance.unit:
            with suppress(ClawError):  # the unit may be gone; systemctl has said why
                systemctl("stop", instance.unit)  # systemd may be about to start it again
        end_orphans(instance.mark)  # here too, since `verified_process` may raise
    if instance is None or (process := verified_process(paths, instance)) is None:
        if instance:
            _clean_up_after(paths, instance)
        return "claw is not running."
    try:
        if _request_stop(paths, instance) and ends_within(process, timeout):
            return "claw stopped."
        outcome = _force_stop(process, instance, timeout)
        _clean_up_after(paths, instance)
        return outcome
    finally:
        with suppress(OSError):
            paths.stop.unlink()


def running_claw(paths: Paths) -> tuple[Instance, psutil.Process] | None:
    """The config's claw, or None if none runs. Raises as `verified_process` does."""
    instance = read_instance(paths)
    if instance and is_running(paths) and (process := verified_process(paths, instance)):
        return instance, process
    return None


def variables_and_folder(paths: Paths) -> tuple[Mapping[str, str], str]:
    """Those of the running claw, else of its systemd unit, else of this shell."""
    service = UserService(paths)
    environ, folder = service.variables() or dict(os.environ), service.folder() or "."
    with suppress(ClawError, psutil.Error):  # it may be in another container, which shares the files
        if running := running_claw(paths):
            instance, process = running
            environ, folder = process.environ(), instance.folder
    return environ, folder if Path(folder).is_dir() else "."


def verified_process(paths: Paths, instance: Instance) -> psutil.Process | None:
    """The process that the pid file names, or None if it has ended. Raises if it may not be this claw."""
    try:
        process = psutil.Process(instance.pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            raise psutil.ZombieProcess(instance.pid)
        mismatch = _mismatch(paths, instance, process)
    except psutil.NoSuchProcess:
        if not is_running(paths):
            return None
        mismatch = "there is no such process here, though a claw holds the pid file"
    except psutil.AccessDenied:
        mismatch = "it belongs to another user"
    if mismatch is None:
        return process
    cure = (
        "Find claw with `ps`, and end it by hand."
        if is_running(paths)
        else "claw is not running, and the old pid file does not hinder `claw start`."
    )
    raise ClawError(f"Refusing to stop process {instance.pid}, which {paths.pid} names: {mismatch}. {cure}")


def systemctl(action: str, unit: str) -> None:
    """Have systemd stop or restart the unit that runs this claw. Its own output goes to the terminal."""
    command = ["systemctl", "--user", action, "--", unit]
    try:
        subprocess.run(command, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise ClawError(
            f"systemd runs this claw, and `systemctl --user {action} {unit}` failed. "
            "Run that from a login session of the same user."
        ) from error


def _mismatch(paths: Paths, instance: Instance, process: psutil.Process) -> str | None:
    """Why the process cannot be taken for the claw that wrote the pid file, or None if it is that one."""
    if process.cmdline() != instance.command:
        return "its command line is not the one that claw recorded, so the pid has been reused"
    if read_record(paths.status).get("token") != instance.token:
        return f"the ownership token is not the one in {paths.status}"
    if str(paths.pid.resolve()) not in (file.path for file in process.open_files()):
        return "it does not hold the pid file, so the pid has been reused"
    return None


def _request_stop(paths: Paths, instance: Instance) -> bool:
    try:
        write_record(paths.stop, {"token": instance.token})
    except OSError:
        return False  # a full disk: a signal still gets through
    return True


def _force_stop(process: psutil.Process, instance: Instance, timeout: float) -> str:
    """End a claw that did not answer the request, and return what happened."""
    if instance.unit:
        systemctl("stop", instance.unit)  # it would take our kill for a failure, and start claw again
        if ends_within(process, KILL_TIMEOUT):
            return "claw did not answer, so systemd stopped it."
        raise ClawError(f"Process {instance.pid} outlived its unit, {instance.unit}. End it by hand.")
    if terminate(process, timeout):
        return "claw stopped on SIGTERM."
    if kill(process, KILL_TIMEOUT):
        return "claw did not answer, and was killed."
    raise ClawError(
        f"Process {instance.pid} outlived SIGKILL. It may be waiting for a disk; check the mounts."
    )


def _clean_up_after(paths: Paths, instance: Instance) -> None:
    """Do what a run that was cut short could not."""
    end_orphans(instance.mark)
    if not is_running(paths):
        with suppress(OSError):
            write_status(paths, instance, {"state": "stopped"})
