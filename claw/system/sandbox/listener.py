"""The first program in a sandbox that has a network of its own. It opens ports for claw, and steps aside.

    listener.py SOCKET PORT,PORT... PROGRAM [ARGUMENT...]

It listens on each port of the sandbox's loopback, hands the listening sockets to claw over SOCKET, and then
becomes the program. So claw serves those ports from outside, and no relay has to stay in the sandbox.

It runs without site-packages, and is passed as text, since claw's own folder may be hidden.
"""

# ruff: noqa: PTH123

import os
import signal
import socket
import sys

if __name__ == "__main__":
    with socket.socket(fileno=int(sys.argv[1])) as to_claw:
        for port in sys.argv[2].split(","):
            try:
                with socket.create_server(("127.0.0.1", int(port)), backlog=1024) as listening:
                    socket.send_fds(to_claw, [port.encode()], [listening.fileno()])
            except PermissionError:
                sys.exit(f"A sandbox cannot use port {port} of this machine. Serve on a port above 1023.")
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    with open("/proc/self/environ", "rb") as file:  # as it was before Python added to it
        environ = dict(entry.split(b"=", 1) for entry in file.read().split(b"\0") if b"=" in entry)
    try:
        os.execve(sys.argv[3], sys.argv[3:], environ)
    except OSError as error:
        sys.exit(f"{sys.argv[3]}: {error.strerror}")
