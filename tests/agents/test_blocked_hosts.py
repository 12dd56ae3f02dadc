"""The errors that programs print when a sandbox keeps them from a host."""

import pytest

from claw.agents.blocked_hosts import unreached_hosts
from claw.core.turns import ToolActivity


def hosts(output, allowed=(), status="failed", command="make"):
    return unreached_hosts(ToolActivity("1", "command", command, status, output), allowed)


@pytest.mark.parametrize(
    "output",
    [
        "Looking in indexes: https://me:key@a.test/simple\nWARNING: [Errno -2] Name or service not known",
        "connect EPERM 127.0.0.1:7890\nrequest to https://a.test/x failed, reason: connect EPERM ::1",
        "fatal: unable to access 'https://a.test/x/': Failed to connect to 127.0.0.1 port 7890 after 0 ms",
        "fatal: unable to access 'https://a.test/x/': CONNECT tunnel failed, response 403",
        "ssh: Could not resolve hostname a.test: Temporary failure in name resolution",
        "ssh: connect to host a.test port 22: Operation not permitted",
        "wget: unable to resolve host address ‘a.test’",
        "error: Failed to fetch: `https://a.test/x/`\n  Caused by: failed to lookup address information",
        "error: Failed to fetch: `https://a.test/x/`\n  tcp connect error: Operation not permitted",
        "[6] Couldn't resolve host name (Could not resolve host: a.test)",
        "dial tcp: lookup a.test on 127.0.0.53:53: dial udp 127.0.0.53:53: socket: operation not permitted",
        'go: x@v1: Get "https://a.test/x/@v/list": Forbidden',
        "error Error: getaddrinfo ENOTFOUND a.test",
        " WARN  GET https://a.test/x error (EPERM). Will retry in 10 seconds.",
        " ERR_PNPM_FETCH_403  GET https://a.test/x: Forbidden - 403",
        "npm error 403 403 Forbidden - GET https://a.test/x",
    ],
)
def test_a_failed_download_names_its_host(output):
    assert hosts(output) == ["a.test"]
    assert "a.test" not in hosts(output, ("a.test",)) + hosts(output, None)


def test_the_command_names_a_host_that_the_output_does_not():
    output = "Failed to establish a new connection: [Errno 1] Operation not permitted"
    assert hosts(output) == [""]
    assert hosts(output, command="pip install -i https://a.test/simple x") == ["a.test"]


@pytest.mark.parametrize("allowed", [None, (), ("a.test",)])
@pytest.mark.parametrize(
    ("output", "name"),
    [
        ("Error: connect ECONNREFUSED 127.0.0.1:5432", "127.0.0.1"),
        ("Error: connect ECONNREFUSED ::1:5432", "localhost"),
        ("curl: (7) Failed to connect to localhost port 80 after 0 ms", "localhost"),
        (
            'server at "localhost" (127.0.0.1), port 5432 failed: Connection refused',
            "localhost",
        ),
        ("ConnectionRefusedError: [Errno 111] Connection refused", "127.0.0.1"),
    ],
)
def test_a_refused_connection_is_to_this_machine_unless_that_name_is_listed(output, name, allowed):
    assert hosts(output, allowed) == [name]
    assert hosts(output, (name,)) == hosts(output, allowed, "done") == []


@pytest.mark.parametrize(
    "output",
    [
        "AssertionError: 403 Forbidden",
        "GET http://localhost:3000/admin: 403 Forbidden",
        "Error: connect EPERM /var/run/docker.sock",
        "Error: connect ECONNREFUSED /tmp/app.sock",
        "chown: changing ownership of 'a': Operation not permitted",
        "ModuleNotFoundError: No module named 'a'",
    ],
)
def test_other_errors_name_no_host(output):
    assert hosts(output) == []
