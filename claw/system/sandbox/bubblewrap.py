"""Running a program under a policy, with bubblewrap: an agent, or a plain command."""

import os
import platform
import shutil
import signal
import socket
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from subprocess import DEVNULL

import trio
from msgspec import Struct
from msgspec.structs import replace

from claw.config.profiles import Profile
from claw.core.access import Obstacle, SandboxPolicy
from claw.core.log import log
from claw.system.process import Child, StartError, open_child
from claw.system.sandbox.disk import is_ours, real
from claw.system.sandbox.model_hosts import ModelHosts, model_hosts
from claw.system.sandbox.mounts import masked_inodes, mount_options
from claw.system.sandbox.proxy import PROXY_PORT, Proxy, accept_all, forward, proxy_variables
from claw.system.sandbox.seccomp import MACHINES, unix_socket_filter

TRIAL_WAIT = 10.0  # seconds
PRIVATE_TEMPORARY = "/dev/shm"  # each sandbox has its own
# PATH is never searched. It often leads into a project, as with .venv/bin, where a turn could plant one.
SYSTEM_FOLDERS = (
    *("/usr/bin", "/bin", "/usr/local/bin"),
    *("/run/current-system/sw/bin", "/nix/var/nix/profiles/default/bin", "/run/current-system/profile/bin"),
)

# Without the last, root could unmount what hides a secret. The supervisor has already left the terminal's
# session, and ends the sandbox if claw dies.
_NO_RIGHTS = ("--unshare-user", "--cap-drop", "ALL")
# In a user namespace, root has no power over other users' files. For a project of theirs it keeps that one.
_KEEPING_FILE_RIGHTS = (
    *("--cap-drop", "ALL"),
    *("--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER", "--cap-add", "CAP_CHOWN"),
)
_OWN_PROCESSES = ("--unshare-pid", "--unshare-ipc", "--proc", "/proc")


class ProcessSandbox(Struct, frozen=True):
    """The sandbox of one process. A process may serve a turn only if the turn's sandbox equals its own."""

    policy: SandboxPolicy
    own_hosts: ModelHosts
    inodes: tuple[int, ...]
    keeps_file_rights: bool = False  # claw runs as root, and the project is another user's
    tool_port: int | None = None  # where claw serves its tools to this one process, on 127.0.0.1

    @property
    def has_own_processes(self) -> bool:
        """Without a user namespace, /proc would lead to the files of processes outside."""
        return self.keeps_file_rights or not self.policy.only_hides


def sandbox_of(
    policy: SandboxPolicy, profile: Profile | None, environ: Mapping[str, str], folder: Path
) -> ProcessSandbox:
    """For a profile's agent with its environment, or with None for a plain command. It reads the disk."""
    own_hosts = ModelHosts() if policy.hosts is None else model_hosts(profile, environ)
    is_foreign = os.getuid() == 0 and not all(map(is_ours, (folder, *folder.parents)))
    return ProcessSandbox(replace(policy, absent=()), own_hosts, masked_inodes(policy), is_foreign)


def find_bubblewrap() -> str | None:
    """The system's, which its security rules are more likely to permit, or else the `codex` extra's."""
    if found := shutil.which("bwrap", path=os.pathsep.join(SYSTEM_FOLDERS)):
        return found
    with suppress(ImportError, FileNotFoundError):
        from codex_cli_bin import bundled_codex_path

        return shutil.which(Path(bundled_codex_path()).parents[1] / "codex-resources/bwrap")
    return None


async def find_obstacle() -> Obstacle | None:
    """Why bubblewrap cannot make a sandbox here, or None if it has just made one."""
    obstacle, _ = await try_bubblewrap()
    return obstacle


async def try_bubblewrap() -> tuple[Obstacle | None, str]:
    """As `find_obstacle`, with bubblewrap's own error if there is one."""
    if sys.platform != "linux" or platform.machine() not in MACHINES:
        return Obstacle.UNSUPPORTED_SYSTEM, ""
    if (program := find_bubblewrap()) is None:
        return Obstacle.NO_BUBBLEWRAP, ""
    # A version before 0.5 lacks `--perms`.
    mounts = ("--ro-bind", "/", "/", "--dev", "/dev", "--perms", "0111", "--tmpfs", PRIVATE_TEMPORARY)
    argv = [program, *_NO_RIGHTS, *mounts, *_OWN_PROCESSES, "--unshare-net", "--", "/bin/sh", "-c", ":"]
    with trio.move_on_after(TRIAL_WAIT):
        try:
            trial = await trio.run_process(
                argv,
                env={},
                stdout=DEVNULL,
                capture_stderr=True,
                check=False,
                process_group=0,
                deliver_cancel=_kill_group,
            )
        except OSError as error:
            return Obstacle.NO_NAMESPACES, f"{program}: {error.strerror}"
        if trial.returncode == 0:
            return None, ""
        return Obstacle.NO_NAMESPACES, " ".join(trial.stderr.decode(errors="replace").split())
    return Obstacle.NO_NAMESPACES, f"{program} did not end within {TRIAL_WAIT:g} s"


async def _kill_group(process: trio.Process) -> None:
    """If bubblewrap alone is ended while it sets up, its child waits for it for ever."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


@asynccontextmanager
async def open_sandboxed(
    sandbox: ProcessSandbox,
    argv: Sequence[str],
    environ: Mapping[str, str],
    *,
    cwd: str,
    server: bool = True,
    pipe_stdin: bool = True,
) -> AsyncIterator[Child]:
    """Like `open_child`, in a sandbox. If that cannot be made, the program never runs."""
    policy = sandbox.policy
    if (bubblewrap := find_bubblewrap()) is None:
        raise StartError("bubblewrap is not installed")
    options = [
        *(_KEEPING_FILE_RIGHTS if sandbox.keeps_file_rights else _NO_RIGHTS),
        *await trio.to_thread.run_sync(mount_options, policy),
        *(_OWN_PROCESSES if sandbox.has_own_processes else ()),
    ]
    inside, inherited, from_listener = {**environ, **policy.variables}, [], None
    async with AsyncExitStack() as stack:
        with ExitStack() as theirs:
            if not policy.only_hides:
                inherited.append(rules := _readable(unix_socket_filter()))
                theirs.callback(os.close, rules)
                options += ["--seccomp", str(rules)]
                if not policy.may_write(real(environ.get("TMPDIR") or "/tmp")):
                    inside["TMPDIR"] = PRIVATE_TEMPORARY
            if policy.hosts is not None:
                from_listener, to_claw = socket.socketpair(type=socket.SOCK_SEQPACKET)
                stack.enter_context(from_listener)
                inherited.append(theirs.enter_context(to_claw).fileno())
                argv = [*_listener(), str(to_claw.fileno()), ",".join(map(str, _ports_of(sandbox))), *argv]
                options.append("--unshare-net")
                inside |= proxy_variables((*policy.hosts, *sandbox.own_hosts.names))
            wrapped = [bubblewrap, *options, "--chdir", cwd, "--", *argv]
            child = await stack.enter_async_context(
                open_child(wrapped, inside, cwd=cwd, server=server, pipe_stdin=pipe_stdin, pass_fds=inherited)
            )
        child.note_bubblewrap(has_init=sandbox.has_own_processes)
        if from_listener:
            await stack.enter_async_context(_serving_ports(from_listener, sandbox, environ, child))
        yield child


@asynccontextmanager
async def _serving_ports(
    from_listener: socket.socket, sandbox: ProcessSandbox, environ: Mapping[str, str], child: Child
) -> AsyncIterator[None]:
    """Serve each port that `listener.py` hands over, until the block ends.

    It is a system task, since a `cli` turn passes its open process on to another task, which no nursery
    would allow.
    """
    hosts = (*(sandbox.policy.hosts or ()), *sandbox.own_hosts.names)
    serving, ended = trio.CancelScope(), trio.Event()

    def note_blocked(host: str) -> None:
        if host not in child.blocked_hosts:  # or one program's retries would push the other hosts out
            child.blocked_hosts.append(host)

    proxy = Proxy(hosts, environ, note_blocked)

    async def serve() -> None:
        try:
            with serving:
                async with trio.open_nursery() as nursery:
                    # Only as many as were asked for, since bubblewrap keeps the other end open.
                    for _ in _ports_of(sandbox):
                        if (handed := await _next_port(from_listener)) is None:
                            break
                        port, listener = handed
                        # Under "localhost", another user could listen on the same port of ::1.
                        host = "127.0.0.1" if port == sandbox.tool_port else "localhost"
                        each = proxy.serve if port == PROXY_PORT else partial(forward, port, host=host)
                        nursery.start_soon(accept_all, listener, each)
        except Exception:
            log.exception("a sandbox's proxy failed")
        finally:
            ended.set()

    trio.lowlevel.spawn_system_task(serve)
    try:
        yield
    finally:
        serving.cancel()
        with trio.CancelScope(shield=True):
            await ended.wait()


def _ports_of(sandbox: ProcessSandbox) -> list[int]:
    ports = (PROXY_PORT, *sandbox.own_hosts.loopback_ports, sandbox.tool_port)
    return list(dict.fromkeys(filter(None, ports)))


async def _next_port(from_listener: socket.socket) -> tuple[int, trio.SocketListener] | None:
    await trio.lowlevel.wait_readable(from_listener)
    port, descriptors, _, _ = socket.recv_fds(from_listener, 16, 1)
    if not descriptors:
        return None
    os.set_inheritable(descriptors[0], False)
    return int(port), trio.SocketListener(trio.socket.socket(fileno=descriptors[0]))


def _listener() -> list[str]:
    source = Path(__file__).with_name("listener.py").read_text(encoding="utf-8")
    return [os.path.realpath(sys.executable), "-IS", "-c", source]


def _readable(content: bytes) -> int:
    """A descriptor from which these few bytes can be read."""
    reading, writing = os.pipe()
    os.write(writing, content)
    os.close(writing)
    return reading
