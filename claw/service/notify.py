"""What claw tells systemd: that it is ready, alive, or on its way out. See sd_notify(3)."""

import os
import socket
from collections.abc import Mapping
from contextlib import suppress

BEATS_PER_WATCHDOG = 3  # so that one lost beat does no harm


class Notifier:
    """Outside systemd its methods do nothing. They never block and never fail."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        address = environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        # The most seconds that may pass between two beats; None if no watchdog waits for them.
        self.interval: float | None = _interval(environ) if address else None

    def ready(self) -> None:
        self._send(b"READY=1")

    def beat(self) -> None:
        if self.interval is not None:
            self._send(b"WATCHDOG=1")

    def stopping(self) -> None:
        self._send(b"STOPPING=1")

    def _send(self, state: bytes) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.setblocking(False)
                sender.sendto(state, self._address)


def _interval(environ: Mapping[str, str]) -> float | None:
    microseconds = environ.get("WATCHDOG_USEC", "")
    ours = environ.get("WATCHDOG_PID", "") in ("", str(os.getpid()))
    if not (ours and microseconds.isdecimal()):
        return None
    return int(microseconds) / 1e6 / BEATS_PER_WATCHDOG or None
