import sys

import psutil

from claw.agents import process
from claw.agents.process import open_child
from tests.agents.codex.rig import until

STUBBORN = """
import signal, subprocess, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)
command = subprocess.Popen([sys.executable, "-c", "import signal; signal.pause()"], start_new_session=True)
sys.stderr.write("noise" * 1_000_000)
print(command.pid, flush=True)
signal.pause()
"""


def is_alive(child):
    try:
        return child.is_running() and child.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def test_a_child_that_heeds_its_stdin_is_not_signalled(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "GRACE", 60)
    async with open_child([sys.executable, "-c", "open(0).read()"], {}, cwd=str(tmp_path)) as child:
        pass
    assert await child.wait() == 0


async def test_a_noisy_stubborn_child_goes_with_a_command_in_another_session(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "GRACE", 0.05)
    async with open_child([sys.executable, "-c", STUBBORN], {}, cwd=str(tmp_path)) as child:
        command = psutil.Process(int(await child.stdout.receive_some()))
    assert await child.wait() == -9
    await until(lambda: not is_alive(command))
