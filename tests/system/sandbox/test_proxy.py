"""The network of a sandbox. Every host here is a server of the test's own, on loopback."""

import os
import socket

import psutil
import pytest
import trio
from msgspec.structs import replace

from claw.system.sandbox import proxy
from claw.system.sandbox.model_hosts import ModelHosts
from tests.agents.codex.rig import until
from tests.system.sandbox.rig import ask, web_server

SEND = """
import os, socket, sys
with socket.create_connection(("127.0.0.1", int(os.environ["HTTP_PROXY"].rpartition(":")[2]))) as proxy:
    proxy.sendall(os.fsencode(sys.argv[1]))
    print(proxy.makefile().read())
"""


@pytest.fixture(autouse=True)
def dialled(monkeypatch):
    """The names that claw connects to. Each leads to loopback, so no resolver is ever asked."""
    names, connect = [], trio.open_tcp_stream

    async def connect_to_loopback(host, port):
        names.append(host)
        return await connect("127.0.0.1", port)

    monkeypatch.setattr(trio, "open_tcp_stream", connect_to_loopback)
    return names


@pytest.fixture
def machine(machine):
    machine.configure(allow_hosts=("listed.test", "*.wild.test"))
    return machine


@pytest.mark.parametrize("level", ["read", "edit"])
async def test_below_develop_not_even_a_listed_host_is_reached(machine, server, level):
    outcome = await machine.sh(f"curl -f http://listed.test:{server.port}/", level=level)
    assert outcome.blocked == ["listed.test"] and not server.requests


async def test_the_machines_own_ports_are_reached_only_with_the_whole_network(machine, server):
    direct = f"curl -s --noproxy '*' http://127.0.0.1:{server.port}/"
    assert (await machine.sh(direct)).status == 7
    assert (await machine.sh(f"curl --noproxy '' http://127.0.0.1:{server.port}/")).blocked == ["127.0.0.1"]
    machine.configure(allow_hosts=None)
    assert (await machine.sh(direct)).output == "hello" and len(server.requests) == 1


@pytest.mark.parametrize("option", ["", "--proxytunnel"])
async def test_only_listed_hosts_are_reached_and_each_refused_one_is_named_once(
    machine, server, dialled, option
):
    listed, refused = ["listed.test", "a.b.wild.test"], ["wild.test", "a.listed.test", "notwild.test"]
    urls = [f"http://{host}:{server.port}/" for host in (*listed, *refused, *refused[-1:] * 20)]
    outcome = await machine.sh(f'curl -sf {option} "$@"', *urls)
    assert (outcome.output, outcome.blocked, dialled) == ("hello" * 2, refused, listed)


@pytest.mark.parametrize("header", ["Expect:", "Expect: 100-continue", "Transfer-Encoding: chunked"])
async def test_a_large_body_goes_both_ways(machine, server, header):
    (machine.project / "body").write_bytes(os.urandom(3_000_000))
    url = f"http://listed.test:{server.port}/"
    assert (
        await machine.sh('curl -s -H "$1" --data-binary @body "$2" | cmp - body', header, url)
    ).status == 0


async def test_a_refused_upload_is_told_why(machine, server):
    code = """
import sys, urllib.request as web
try:
    web.urlopen(sys.argv[1], bytes(5_000_000))
except web.HTTPError as error:
    print(error.read())
"""
    assert "allowHosts" in (await machine.python(code, f"http://other.test:{server.port}/")).output


async def test_a_client_that_keeps_its_connection_never_sends_one_hosts_request_to_another(machine, server):
    with web_server({"/": b"second"}) as second:
        urls = [f"http://listed.test:{server.port}/?q=1", f"http://a.wild.test:{second.port}/"]
        outcome = await machine.sh('curl -s -U me:pw -H "Host: other.test" "$@"', *urls)
    assert outcome.output == "hellosecond"
    [(path, headers)] = server.requests
    assert (path, headers["Host"]) == ("/?q=1", f"listed.test:{server.port}")
    assert "Proxy-Authorization" not in headers


async def test_a_second_request_on_a_connection_goes_nowhere(machine, server):
    heads = (
        f"GET http://{host}:{server.port}/ HTTP/1.1\r\nHost: x\r\n\r\n" for host in ("listed.test", "b.test")
    )
    answer = (await machine.python(SEND, "".join(heads))).output
    assert "Connection: close" in answer and len(server.requests) == 1


@pytest.mark.parametrize(
    "line",
    [
        "\x16\x03\x01 hello",
        "GET / HTTP/1.1",
        "GET ftp://listed.test/ HTTP/1.1",
        "CONNECT listed.test:99999 HTTP/1.1",
        "CONNECT [::1 HTTP/1.1",
        "CONNECT other.test%00.wild.test:443 HTTP/1.1",
        "CONNECT `x`.test:443 HTTP/1.1",
        pytest.param(f"CONNECT {'a' * 300}.wild.test:443 HTTP/1.1", id="long name"),
        pytest.param(f"GET http://listed.test/{'a' * 100_000} HTTP/1.1", id="long head"),
    ],
)
async def test_a_malformed_request_is_refused(machine, dialled, line):
    outcome = await machine.python(SEND, f"{line}\r\nHost: x\r\n\r\n"[:90_000])
    assert outcome.output.startswith("HTTP/1.1 400") and not dialled and not outcome.blocked


async def test_a_host_that_is_down_is_not_called_blocked(machine):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        outcome = await machine.sh(f"curl -s http://listed.test:{closed.getsockname()[1]}/")
    assert "could not connect" in outcome.output and not outcome.blocked


async def test_a_silent_client_is_let_go(machine, monkeypatch):
    monkeypatch.setattr(proxy, "CONNECT_WAIT", 0.01)
    assert "timed out" in (await machine.python(SEND, "")).output


async def test_the_users_own_proxy_is_gone_through_and_its_password_stays_outside(machine, server, dialled):
    asked = []
    upstream = proxy.Proxy(["listed.test"], {}, asked.append)
    async with trio.open_nursery() as nursery:
        [listener] = await trio.open_tcp_listeners(0, host="127.0.0.1")
        nursery.start_soon(proxy.accept_all, listener, upstream.serve)
        machine.environ["http_proxy"] = f"http://me:hush@127.0.0.1:{listener.socket.getsockname()[1]}"
        urls = [f"http://{host}:{server.port}/" for host in ("listed.test", "a.wild.test", "other.test")]
        outcome = await machine.sh('curl -sf "$@"; env | grep hush', *urls)
        nursery.cancel_scope.cancel()
    assert (outcome.output, asked, outcome.blocked) == ("hello", ["a.wild.test"], ["other.test"])


async def test_a_models_port_on_loopback_is_forwarded_and_no_other(machine, server):
    sandbox = replace(machine.sandbox("read"), own_hosts=ModelHosts(loopback_ports=(server.port,)))
    with web_server({"/": b"other"}) as other:
        async with machine.open_shell(sandbox) as shell:
            assert await ask(shell, f"curl 127.0.0.1:{server.port} 127.0.0.1:{other.port}") == "hello"


async def test_nothing_stays_open_after_a_sandbox_with_a_tunnel_in_use(machine, dialled):
    def sockets():
        return {(each.fd, each.laddr) for each in psutil.Process().net_connections("all")}

    with socket.create_server(("127.0.0.1", 0)) as silent:
        before = sockets()
        tasks = trio.lowlevel.current_statistics().tasks_living
        async with machine.open_shell(machine.sandbox()) as shell:
            await ask(shell, f"curl -p http://listed.test:{silent.getsockname()[1]}/ &")
            await until(lambda: dialled)
        assert sockets() <= before and trio.lowlevel.current_statistics().tasks_living == tasks
