"""What the chat learns when the real Codex's sandbox is in the way of a command."""

import json
import shutil
import socket
import sys
from pathlib import Path

import pytest

from claw.agents.codex.blocked import refused_hosts
from claw.core.access import Obstacle
from claw.core.turns import Blocked, LevelRefused
from tests.agents.binaries import dead_address, dead_proxy

NO_PROXY = f"unset {' '.join(dead_proxy())};"


async def run(box, agent, command, level=None):
    arguments = json.dumps({"cmd": command, "yield_time_ms": 30_000})
    return await box.run(agent, box.request(f"[[tool:exec_command {arguments} ]]", level))


def pip(index):
    options = "--disable-pip-version-check --no-cache-dir --retries 1 -t site"
    return f"PIP_CONFIG_FILE=/dev/null {sys.executable} -m pip install {options} -i {index} tiny"


def npm(registry):
    if not (program := shutil.which("npm")):
        pytest.skip("npm is not installed")
    options = "--no-audit --no-update-notifier --fetch-retries 0 --cache cache --prefix ."
    return f"PATH={Path(program).parent}:$PATH npm {options} --registry {registry} install tiny"


@pytest.mark.parametrize("level", [None, "edit"])
@pytest.mark.parametrize("install", [pip, npm])
async def test_an_install_with_no_network_names_the_host(box, install, level):
    cases = [
        (f"{NO_PROXY} {install('https://packages.test')}", "packages.test"),
        (install("https://packages.test"), "packages.test"),  # through the user's proxy, on loopback
        (install(dead_address()), "127.0.0.1"),
    ]
    async with box.serving() as agent:
        for command, host in cases:
            answer = await run(box, agent, command, level)
            assert box.blocked == [("network", host)], answer


@pytest.mark.parametrize("hosts", [None, ("listed.test",)])
async def test_a_service_on_this_machine_is_reported_at_develop(box, hosts):
    box.settings["allow_hosts"] = hosts
    # In the sandbox, Codex's proxy listens on two random ports of 127.0.0.1, and might get the same one.
    with socket.create_server(("127.0.0.2", 0)) as service:
        program = f"import socket; socket.create_connection({service.getsockname()})"
        async with box.serving() as agent:
            answer = await run(box, agent, f'{sys.executable} -c "{program}"', "develop")
    assert box.blocked == [("network", "127.0.0.2")], answer


def test_a_listed_name_with_a_private_address_is_reported():
    said = 'Network access to "db.test" was blocked: local/private network addresses are blocked'
    assert refused_hosts(said) == refused_hosts(json.dumps(said)) == [Blocked("network", "db.test")]


async def test_printing_an_error_is_no_block(box):
    async with box.serving() as agent:
        await run(box, agent, "echo 'Read-only file system: foo.txt'")
        assert not box.blocked
        await run(box, agent, "echo 'Read-only file system: foo.txt'; false")
        assert box.blocked == [("write", "")]
        await run(box, agent, "echo 'bwrap: Creating new namespace failed'; false")
        assert not box.seen(LevelRefused)


@pytest.mark.parametrize("hide", [("default",), ()])
async def test_a_sandbox_that_cannot_be_made_is_reported_once(box, without_namespaces, hide):
    box.settings["hide"] = hide
    async with box.serving(without_namespaces) as agent:
        await run(box, agent, "ls")
    assert box.seen(LevelRefused) == [LevelRefused("edit", Obstacle.NO_NAMESPACES)]
