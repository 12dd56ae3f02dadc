"""Looking at processes, any of which may end at any moment.

psutil raises when it is asked about a process that has just ended. Nothing here does: such a process is not
alive, has no children, and is left out of every search. A zombie counts as ended.
"""

import signal
from contextlib import suppress

import psutil

MYSELF = psutil.Process()


def with_pid(pid):
    """The process, or None if it has gone. Unlike its id, the result never comes to mean another process."""
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid)
    return None


def is_alive(process):
    """`process` is a psutil process, an id or None."""
    process = with_pid(process) if isinstance(process, int) else process
    with suppress(psutil.NoSuchProcess):
        return process is not None and process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def ask(process, question, default=None):
    """The answer of a psutil method such as "cmdline", or `default` if the process has gone or is private."""
    # Older versions of psutil pass on the system's own error for a process that is just exiting.
    with suppress(psutil.NoSuchProcess, psutil.AccessDenied, FileNotFoundError, ProcessLookupError):
        return getattr(process, question)()
    return default


def children(parent=MYSELF, *, recursive=False):
    """The living children of `parent`, which may be None."""
    with suppress(psutil.NoSuchProcess):
        return list(filter(is_alive, parent.children(recursive=recursive))) if parent else []
    return []


def agents_of(claw=MYSELF):
    """The programs that a claw has started. Each is the oldest child of a supervisor, until it exits."""
    supervisors = [each for each in children(claw) if "supervisor.py" in str(ask(each, "cmdline", [])[:3])]
    with_orphans = (children(supervisor) for supervisor in supervisors)
    return [min(each, key=lambda child: (child.create_time(), child.pid)) for each in with_orphans if each]


def children_with(variable, value):
    """The living children and agents of this process that have that variable in their environment."""
    found = [*children(), *agents_of()]
    return [child for child in found if ask(child, "environ", {}).get(variable) == str(value)]


def working_in(folder):
    """Whatever runs in that folder, orphans included."""
    return [process for process in psutil.process_iter() if ask(process, "cwd") == str(folder)]


def kill(processes, signum=signal.SIGKILL):
    """Signal those that are still there."""
    for process in filter(None, processes):
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signum)
