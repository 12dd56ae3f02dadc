import os
import socket

import pytest

from claw.service.notify import Notifier


@pytest.mark.parametrize("abstract", [False, True])
def test_each_state_reaches_the_socket_and_a_full_one_never_blocks(tmp_path, abstract):
    address = f"@claw-test-{os.getpid()}" if abstract else str(tmp_path / "s")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address.replace("@", "\0"))
        notifier = Notifier({"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "1000000"})
        notifier.ready()
        notifier.stopping()
        for _ in range(2000):
            notifier.beat()
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"STOPPING=1", b"WATCHDOG=1"]
    notifier.beat()  # nor does one that is gone fail


@pytest.mark.parametrize(
    ("changes", "interval"),
    [
        ({}, 20),
        ({"WATCHDOG_PID": str(os.getpid())}, 20),
        ({"WATCHDOG_PID": str(os.getpid() + 1)}, None),
        ({"WATCHDOG_USEC": "0"}, None),
        ({"WATCHDOG_USEC": "soon"}, None),
        ({"NOTIFY_SOCKET": ""}, None),
    ],
    ids=["any pid", "our pid", "another pid", "zero", "no number", "no systemd"],
)
def test_beats_are_due_only_for_a_watchdog_of_our_own(tmp_path, changes, interval):
    environ = {"NOTIFY_SOCKET": str(tmp_path / "s"), "WATCHDOG_USEC": "60000000", **changes}
    assert Notifier(environ).interval == interval
