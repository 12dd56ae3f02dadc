"""Finding out what a sandbox has blocked, so that the chat can be told how to permit it.

A sandbox makes a call fail, and tells nobody. So claw reads the output of each tool call for the usual
errors, and counts one only if the turn's policy would explain it. claw's own proxy does say what it refused.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from claw.agents.blocked_hosts import unreached_hosts
from claw.core.access import SandboxPolicy
from claw.core.turns import AgentError, Blocked, Emit, Retrying, ToolActivity, TurnEvent, TurnRequest
from claw.system.process import Child
from claw.system.sandbox.disk import GUARDED_BY_CODEX, real
from claw.system.sandbox.protected import AGENT_SETTINGS

MAX_REPORTS = 32  # in one turn
MAX_LINES, MAX_PATHS = 8, 8  # of one output, the last lines that show an error, and the paths in each

_NOT_READ = re.compile(
    r"permission denied|not permitted|no such file|not found|does not exist|EACCES|ENOENT"
    r"|权限不够|没有那个文件",
    re.IGNORECASE,
)
_NOT_WRITTEN = re.compile(
    r"read-only file system|EROFS|resource busy|EBUSY|只读文件系统|资源忙", re.IGNORECASE
)
_NO_SOCKET = re.compile(r"not permitted|EPERM|cannot connect|permission denied", re.IGNORECASE)
_SOCKET = re.compile(
    r"(?:dial unix |unix://|(?<![\w./-]))(/[\w./-]+\.sock(?:et)?)\b|AF_UNIX|connecting to agent"
)
# In quotes; between two colons, as a shell writes it; or a bare word with a slash.
_PATH = re.compile(
    r"""['"‘“`]([^'"‘’“”`]+)['"’”`]|(?<=: )([/~.][^:'"]+|[^\s:'"]+)(?=: |$)"""
    r"""|(?<![^\s(])([~.\w-]*+/[^\s:'"`,)]+)"""
)
# Of a repository, a submodule or a linked worktree. Beside them lies what a commit writes.
_GIT_SETTINGS = re.compile(
    r"/\.git/(?:modules/.+/|worktrees/[^/]+/)?(?:hooks|config|config\.worktree|commondir|gitdir)/"
)
_PROGRAM = re.compile(r"^\S*/(?:ba|da|z)?sh: ")  # a shell begins its errors with its own path


def reporting_blocks(request: TurnRequest, home: Path, emit: Emit) -> Emit:
    """`emit`, wrapped so that a tool call which was blocked is followed by `Blocked`, once for each thing."""
    reported: set[Blocked] = set()

    def watch(event: TurnEvent) -> None:
        found = [event] if isinstance(event, Blocked) else []
        if not found:
            emit(event)
        if isinstance(event, ToolActivity) and event.status != "running":
            found = blocks_in(event, request, home)
        for blocked in found:
            is_vaguer = not blocked.subject and any(each.kind == blocked.kind for each in reported)
            if blocked not in reported and not is_vaguer and len(reported) < MAX_REPORTS:
                reported.add(blocked)
                emit(blocked)

    return watch


def blocks_in(
    call: ToolActivity, request: TurnRequest, home: Path, *, by_codex: bool = False
) -> list[Blocked]:
    """What a finished tool call was kept from, going by its output.

    Codex's sandbox limits the network further than the policy says, so it is read `by_codex` as well.
    """
    policy, workspace = request.policy, request.workspace
    if policy is None or (call.kind != "command" and call.status != "failed"):
        return []
    found = []
    errors = (_NOT_READ, _NOT_WRITTEN, _NO_SOCKET)
    lines = [line for line in call.detail.splitlines() if any(error.search(line) for error in errors)]
    for line in (_PROGRAM.sub(": ", each) for each in lines[-MAX_LINES:]):
        paths = _paths_in(line, workspace.folder, home) or _paths_in(call.label, workspace.folder, home)
        if hidden := hidden_block(paths, policy):
            found.append(hidden)
        elif _NOT_WRITTEN.search(line):
            found += _write_blocked(paths, request, is_sure="busy" not in line.lower())
        elif not policy.only_hides and _NO_SOCKET.search(line) and (socket := _SOCKET.search(line)):
            found.append(Blocked("socket", socket[1] or ""))
    allowed = () if by_codex and policy.only_hides and not workspace.network else policy.hosts
    if allowed is not None or (by_codex and not policy.only_hides):
        found += (Blocked("network", host) for host in unreached_hosts(call, allowed))
    # A command that succeeds may merely print an error's words, as from a log.
    return [blocked for blocked in found if blocked.subject or call.status == "failed"]


def _paths_in(text: str, folder: Path, home: Path) -> list[Path]:
    names = [name.strip() for match in _PATH.findall(text) for name in match if re.search(r"[/.]\w", name)]
    paths = (home / name[2:] if name.startswith("~/") else folder / name for name in names[:MAX_PATHS])
    return [real(path) for path in paths if "\0" not in str(path)]


def hidden_block(paths: list[Path], policy: SandboxPolicy) -> Blocked | None:
    """For the first of these real paths that is hidden. It names the policy's entry, as `hide` does."""
    unreadable = [path for path in paths if not policy.may_read(path)]
    entries = (each for path in unreadable for each in policy.hidden if path.is_relative_to(each))
    return next((Blocked("read", str(each)) for each in entries), None)


def write_block(path: Path) -> Blocked:
    """For a write that was refused. Some paths open only at `full`, and no chat command changes them."""
    is_settings = any(f"/{name}/" in f"{path}/" for name in (*AGENT_SETTINGS, ".husky"))
    return Blocked("protected" if is_settings or _GIT_SETTINGS.search(f"{path}/") else "write", str(path))


def _write_blocked(paths: list[Path], request: TurnRequest, *, is_sure: bool) -> list[Blocked]:
    """The last path that is named is the target, since a line begins with the program."""
    path = next((each for each in reversed(paths) if not _is_writable(each, request)), None)
    if path is None:
        return [Blocked("write")] if is_sure else []
    blocked = write_block(path)
    return [blocked] if is_sure or blocked.kind == "protected" else []


def _is_writable(path: Path, request: TurnRequest) -> bool:
    """Where the policy only hides, this goes by the `sandbox` setting, as Codex applies it."""
    policy, workspace = request.policy, request.workspace
    if policy and not policy.only_hides:
        return policy.may_write(path)
    folders = () if workspace.sandbox == "read-only" else (workspace.folder, *workspace.extra_folders)
    inside = (path.relative_to(folder) for folder in map(real, folders) if path.is_relative_to(folder))
    return any(set(each.parts[:1]).isdisjoint(GUARDED_BY_CODEX) for each in inside)


@contextmanager
def reporting_refused_hosts(child: Child, request: TurnRequest, emit: Emit) -> Iterator[Emit]:
    """`emit`, wrapped so that the hosts which the process's proxy refuses during a turn are reported.

    Agents also call home by themselves, and do without. So a host counts only if a tool call was running, or
    else if the turn went wrong.
    """
    if request.policy is None or request.policy.hosts is None:
        yield emit
        return
    running: set[str] = set()
    unexplained: dict[str, None] = {}
    child.blocked_hosts.clear()

    def collect() -> None:
        while child.blocked_hosts:
            host = child.blocked_hosts.popleft()
            if running:
                emit(Blocked("network", host))
            elif len(unexplained) < MAX_REPORTS:
                unexplained[host] = None

    def blame_the_rest() -> None:
        collect()
        for host in unexplained:
            emit(Blocked("model_host", host))

    def watch(event: TurnEvent) -> None:
        collect()
        emit(event)
        if isinstance(event, ToolActivity):
            (running.add if event.status == "running" else running.discard)(event.item)
        elif isinstance(event, Retrying):
            blame_the_rest()

    try:
        yield watch
    except AgentError:
        blame_the_rest()
        raise
    collect()
