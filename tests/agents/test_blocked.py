"""Reading from a tool call's output, and from the proxy, what a sandbox has blocked."""

from collections import deque
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from claw.agents.blocked import blocks_in, reporting_blocks, reporting_refused_hosts
from claw.core.access import SandboxPolicy
from claw.core.turns import AgentError, Blocked, Failure, ToolActivity, TurnRequest, Working, Workspace

HOME, PROJECT = Path("/people/ann"), Path("/people/ann/my shop")
POLICY = SandboxPolicy(
    hidden=(HOME / ".ssh",), writable=(PROJECT,), read_only=(PROJECT / ".git",), hosts=("pypi.org",)
)
REQUEST = TurnRequest("", Workspace(PROJECT).at("develop"), policy=POLICY)


def ran(output, status="failed"):
    return ToolActivity("1", "command", "make", status, output)


@pytest.mark.parametrize(
    ("output", "kind", "subject"),
    [
        ("cat: /people/ann/.ssh/id: No such file or directory", "read", "/people/ann/.ssh"),
        ("ls: cannot open directory '../.ssh': Permission denied", "read", "/people/ann/.ssh"),
        ("cat: /people/ann/.ssh/id: 权限不够", "read", "/people/ann/.ssh"),
        ("/bin/bash: line 1: /people/ann/a b.txt: Read-only file system", "write", "/people/ann/a b.txt"),
        ("OSError: [Errno 30] Read-only file system: '/opt/x'", "write", "/opt/x"),
        (
            "fatal: Unable to create '.git/index.lock': Read-only file system",
            "write",
            f"{PROJECT}/.git/index.lock",
        ),
        *(
            (
                f"fatal: Unable to create '/main/.git/{name}': Read-only file system",
                kind,
                f"/main/.git/{name}",
            )
            for name, kind in {
                "worktrees/fix/index.lock": "write",
                "modules/libs/part/index.lock": "write",
                "refs/heads/hooks/new.lock": "write",
                "worktrees/fix/commondir": "protected",
                "modules/libs/part/hooks/a": "protected",
            }.items()
        ),
        ("sh: 1: cannot create .git/hooks/a: Read-only file system", "protected", f"{PROJECT}/.git/hooks/a"),
        (
            "error: could not write config file .git/config: Device or resource busy",
            "protected",
            f"{PROJECT}/.git/config",
        ),
        ("curl: (6) Could not resolve host: example.com", "network", "example.com"),
        ("npm error getaddrinfo EAI_AGAIN registry.example.com", "network", "registry.example.com"),
        ("connect: Network is unreachable", "network", ""),
        ("dial unix /var/run/docker.sock: socket: operation not permitted", "socket", "/var/run/docker.sock"),
    ],
)
def test_the_usual_errors_say_what_was_blocked(output, kind, subject):
    assert blocks_in(ran(f"starting\n{output}\n"), REQUEST, HOME) == [Blocked(kind, subject)]


@pytest.mark.parametrize(
    "output",
    [
        "cat: notes.txt: No such file or directory",
        "cat: /etc/shadow: Permission denied",
        "rm: cannot remove '/mnt/disk': Device or resource busy",
        "curl: (6) Could not resolve host: pypi.org",
        "the key is kept in /people/ann/.ssh/id",
    ],
)
def test_an_error_that_the_policy_does_not_explain_is_no_block(output):
    assert blocks_in(ran(output), REQUEST, HOME) == []


def test_a_shells_own_path_is_not_taken_for_the_file():
    request = TurnRequest("", Workspace(PROJECT).at("read"), policy=SandboxPolicy(writable=()))
    found = blocks_in(ran("/bin/bash: line 1: post.txt: Read-only file system"), request, HOME)
    assert found == [Blocked("write", f"{PROJECT}/post.txt")]


def test_a_file_that_was_read_may_speak_of_errors():
    read = ToolActivity("1", "tool", "Read", "done", "touch: /opt/x: Read-only file system")
    assert blocks_in(read, REQUEST, HOME) == []


def test_each_block_is_reported_once_and_after_its_call():
    events, call = [], ran("touch: cannot touch '/opt/x': Read-only file system", "done")
    emit = reporting_blocks(REQUEST, HOME, events.append)
    emit(call)
    emit(call)
    assert events == [call, Blocked("write", "/opt/x"), call]


@pytest.mark.parametrize("fails", [False, True])
def test_a_host_that_the_agent_itself_asks_for_is_reported_only_if_the_turn_fails(fails):
    child, events = SimpleNamespace(blocked_hosts=deque(["from.an.earlier.turn"])), []
    with suppress(AgentError), reporting_refused_hosts(child, REQUEST, events.append) as emit:
        child.blocked_hosts.append("own.example")
        emit(Working())
        emit(ran("", "running"))
        child.blocked_hosts.append("asked.example")
        emit(ran(""))
        if fails:
            raise AgentError(Failure.MODEL_ERROR)
    expected = [Blocked("network", "asked.example"), *[Blocked("model_host", "own.example")] * fails]
    assert [event for event in events if isinstance(event, Blocked)] == expected


@pytest.mark.parametrize(
    "output", ["Read-only file system: foo.txt", "connect: Network is unreachable", "AF_UNIX: not permitted"]
)
def test_a_notice_that_names_nothing_needs_a_failed_call(output):
    assert [blocked.subject for blocked in blocks_in(ran(output), REQUEST, HOME)] == [""]
    assert blocks_in(ran(output, "done"), REQUEST, HOME) == []


def test_without_a_level_only_codex_is_kept_from_the_network():
    request = TurnRequest("", Workspace(PROJECT), policy=SandboxPolicy())
    call = ran("curl: (6) Could not resolve host: a.test")
    assert blocks_in(call, request, HOME) == []
    assert blocks_in(call, request, HOME, by_codex=True) == [Blocked("network", "a.test")]


def test_a_service_on_this_machine_is_out_of_reach_only_where_the_hosts_are_limited():
    call = ran("Error: connect ECONNREFUSED 127.0.0.1:5432")
    assert blocks_in(call, REQUEST, HOME) == [Blocked("network", "127.0.0.1")]
    assert blocks_in(call, TurnRequest("", REQUEST.workspace, policy=SandboxPolicy(writable=())), HOME) == []
