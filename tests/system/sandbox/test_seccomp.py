"""The host's Unix sockets are out of reach at every level, and what programs use as pipes still works."""

import os
import socket

import pytest

REACH = """
import socket, sys
way, address = sys.argv[1], sys.argv[2].replace("@", "\\0")
if way == "stream":
    socket.socket(socket.AF_UNIX).connect(address)
elif way == "datagram":
    socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"x", address)
else:
    socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"x", address)
"""


@pytest.mark.parametrize("way", ["stream", "datagram", "pair"])
@pytest.mark.parametrize("is_abstract", [False, True])
async def test_a_socket_is_unreachable_even_in_the_project(machine, way, is_abstract):
    address = f"@claw-{os.urandom(8).hex()}" if is_abstract else str(machine.project / "socket")
    with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM if way == "stream" else socket.SOCK_DGRAM) as ours:
        ours.bind(address.replace("@", "\0"))
        if way == "stream":
            ours.listen()
        assert (await machine.python(REACH, way, address, level="full")).status == 0
        for level in ("read", "develop"):
            assert "PermissionError" in (await machine.python(REACH, way, address, level=level)).errors


async def test_no_socket_to_a_virtual_machines_host_can_be_made(machine):
    assert "PermissionError" in (await machine.python("import socket; socket.socket(socket.AF_VSOCK)")).errors


async def test_rings_and_keyrings_seem_not_to_exist(machine):
    code = """
import ctypes, errno, platform
first = {"x86_64": 248, "aarch64": 217}[platform.machine()]
for call in (425, first, first + 1, first + 2):
    ctypes.CDLL(None, use_errno=True).syscall(call, 0, 0, 0, 0, 0)
    print(errno.errorcode[ctypes.get_errno()])
"""
    assert (await machine.python(code)).output.split() == ["ENOSYS"] * 4


async def test_socket_pairs_and_a_commands_own_loopback_work_with_no_network(machine):
    code = """
import socket
socket.socketpair(), socket.socketpair(type=socket.SOCK_SEQPACKET)
with socket.create_server(("127.0.0.1", 0)) as server:
    socket.create_connection(server.getsockname())
"""
    assert (await machine.python(code, level="edit")).status == 0
