"""The system call filter that keeps a sandbox from the host's Unix sockets.

No mount can do that: a socket may lie anywhere, and a read-only one can still be connected to. So, as in
Codex's sandbox, no Unix socket can be made at all, apart from the connected pairs that programs use as pipes.
It also shuts two other ways that no namespace does: a virtual machine's sockets, and the kernel's keyrings.
"""

import errno
import platform
import socket
import struct
from typing import NamedTuple


class _Machine(NamedTuple):
    """The numbers by which the kernel names an architecture and some of its calls."""

    audit: int
    socket: int
    socketpair: int
    add_key: int  # `request_key` and `keyctl` follow it


MACHINES = {"x86_64": _Machine(0xC000003E, 41, 53, 248), "aarch64": _Machine(0xC00000B7, 198, 199, 217)}

_IO_URING_SETUP = 425  # a ring can make sockets without the call that is filtered
_X32_CALLS = 0x40000000  # from here up are the same calls again, under other numbers
_AF_VSOCK = 40
_TYPE_MASK = 0xF  # a socket's type, without its flags

# Classic BPF. An instruction is an opcode, how many to skip if a test holds, how many if not, and a value.
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_CALL, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24  # offsets in `seccomp_data`
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000


def unix_socket_filter() -> bytes:
    """The filter for this machine, which must be one of `MACHINES`, as bubblewrap's `--seccomp` reads it."""
    machine = MACHINES[platform.machine()]
    allow, refuse = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _FAIL_WITH | errno.EPERM)
    unknown = (_RETURN, 0, 0, _FAIL_WITH | errno.ENOSYS)
    of_socket = [
        (_LOAD, 0, 0, _FIRST_ARGUMENT),
        *[(_IF_EQUAL, 0, 1, socket.AF_UNIX), refuse],
        *[(_IF_EQUAL, 0, 1, _AF_VSOCK), refuse],
        allow,
    ]
    of_socketpair = [  # one of a pair of datagram sockets can also send to any path
        (_LOAD, 0, 0, _SECOND_ARGUMENT),
        (_AND, 0, 0, _TYPE_MASK),
        *[(_IF_EQUAL, 0, 1, socket.SOCK_STREAM), allow],
        *[(_IF_EQUAL, 0, 1, socket.SOCK_SEQPACKET), allow],
        refuse,
    ]
    program = [
        *[(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, machine.audit), unknown],
        (_LOAD, 0, 0, _CALL),
        *[(_IF_AT_LEAST, 0, 1, _X32_CALLS), unknown],
        *[(_IF_EQUAL, 0, 1, _IO_URING_SETUP), unknown],
        *[(_IF_AT_LEAST, 0, 2, machine.add_key), (_IF_AT_LEAST, 1, 0, machine.add_key + 3), unknown],
        *[(_IF_EQUAL, 0, len(of_socket), machine.socket), *of_socket],
        *[(_IF_EQUAL, 0, len(of_socketpair), machine.socketpair), *of_socketpair],
        allow,
    ]
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in program)
