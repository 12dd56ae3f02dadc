import os
import signal
import subprocess
from contextlib import contextmanager

import psutil
import pytest

from claw.system.signals import MARK_VARIABLE, end_orphans, ends_within, kill, stop_signals, terminate
from tests import processes


@contextmanager
def shell(script, **env):
    """Yield the process, and the first line that it prints."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["sh", "-c", script], env={"PATH": os.defpath, **env}, **pipes) as child:
        try:
            yield psutil.Process(child.pid), child.stdout.readline()
        finally:
            child.kill()


@pytest.mark.parametrize(("handler", "stops"), [(signal.SIG_DFL, True), (signal.SIG_IGN, False)])
def test_a_hangup_stops_claw_unless_it_runs_under_nohup(monkeypatch, handler, stops):
    with monkeypatch.context() as patch:
        patch.setattr(signal, "getsignal", lambda _: handler)
        assert (signal.SIGHUP in stop_signals()) == stops


def test_a_process_that_ignores_sigterm_can_be_killed_and_one_that_is_gone_is_no_error():
    with shell("trap '' TERM; echo; read line") as (process, _):
        assert not terminate(process, 0)
        assert kill(process, 30)
    assert terminate(process, 0) and kill(process, 0)


def test_an_orphan_goes_with_its_children_that_lack_the_mark():
    mark = os.urandom(8).hex()
    with shell("env -i sh -c 'echo $$; read line'; :", **{MARK_VARIABLE: mark}) as (orphan, line):
        child = processes.with_pid(int(line))
        end_orphans(mark)
        assert ends_within(orphan, 30) and ends_within(child, 30)
