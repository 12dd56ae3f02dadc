"""`claw setup`, `doctor` and `pair` on the paired service, with a fake server."""

import json
import os
import pty
import re
import signal
from contextlib import suppress
from functools import partial

import pytest
import trio

from tests.cli.rig import CLAW, claw_in_thread
from tests.fakes.paired import PairedService
from tests.fakes.rongcloud import open_mock

# With an assistant, setup starts no Codex.
MINE = {"assistant": {"baseUrl": "http://127.0.0.1:9", "model": "m"}, "备注": "mine"}
CLASSIC_KEYS = {"serverUrl", "token", "accountId", "nodeName", "appKey", "version", *MINE}


@pytest.fixture
async def service():
    async with open_mock() as mock:
        service = PairedService(mock)
        service.interval = 0.02
        yield service
        assert not mock.violations


@pytest.fixture
def config(tmp_path, service):
    path = tmp_path / "claw.json"
    path.write_text(json.dumps(MINE | {"serverUrl": service.mock.server_url}) + "\r\n")
    return path


@pytest.fixture
def saved(config, service):
    config.write_text(json.dumps(keys := MINE | service.bound("alice")))
    return keys


@pytest.fixture
def claw(bare_environ, config, service):
    """Run a command in this process. `user` acts while a pairing waits for approval."""

    async def act(user):
        await approval_is_awaited(service)
        user()

    async def run(*words, user=None, **options):
        async with trio.open_nursery() as nursery:
            if user:
                nursery.start_soon(act, user)
            done = await claw_in_thread("--config", config, *words, **options)
        assert_no_secret(service, done.output)
        return done.exit_code, done.output

    return run


async def approval_is_awaited(service):
    pairing = await service.wait_claimed()
    await service.mock.until(lambda: pairing.polls)


def assert_no_secret(service, said):
    assert not [secret for secret in service.secrets() if secret in said]


async def test_a_user_approves_and_becomes_the_owner(claw, config, service):
    status, said = await claw("setup", user=lambda: service.approve("alice"))
    (pairing,) = service.pairings
    keys = json.loads(config.read_text())
    assert status == 0 and config.stat().st_mode & 0o777 == 0o600
    assert f"/pair?code={pairing.code}\n" in said and f"  {pairing.code}\n" in said and "█▀" in said
    assert re.search(r"1[45]:\d\d left", said) and "The owner is alice" in said and "  /pair " not in said
    assert keys["token"] not in said
    assert keys == MINE | service.bound("alice", pairing.machine_id) | {"token": keys["token"], "version": 1}


@pytest.mark.parametrize(("ending", "words"), [("refuse", "refused"), ("expire", "expired")])
async def test_without_an_approval_the_file_is_untouched(claw, config, service, ending, words):
    before = config.read_bytes()
    status, said = await claw("setup", user=getattr(service, ending))
    assert (status, config.read_bytes()) == (1, before)
    assert words in said


async def test_ctrl_c_leaves_the_file_untouched(config, service, tmp_path):
    before = config.read_bytes()
    with (tmp_path / "output").open("w") as output:
        options = {"env": {"HOME": str(tmp_path)}, "stdout": output, "stderr": output, "check": False}
        async with trio.open_nursery() as nursery:
            process = await nursery.start(
                partial(trio.run_process, [CLAW, "--config", config, "setup"], **options)
            )
            await approval_is_awaited(service)
            process.send_signal(signal.SIGINT)
    said = (tmp_path / "output").read_text()
    assert (process.returncode, config.read_bytes()) == (1, before)
    assert "cancelled" in said and "Traceback" not in said
    assert_no_secret(service, said)


async def test_a_terminal_sees_the_countdown_run_out(config, service, tmp_path):
    service.lifetime = 3
    screen, terminal = pty.openpty()
    command = [CLAW, "setup", "--config", config]
    environ = {"HOME": str(tmp_path)}
    done = await trio.run_process(command, env=environ, stdout=terminal, capture_stderr=True, check=False)
    os.close(terminal)
    shown = b""
    with os.fdopen(screen, "rb", 0) as reader, suppress(OSError):  # a terminal ends with an error
        while chunk := reader.read(4096):
            shown += chunk
    assert len(set(re.findall(rb"\rWaiting for approval: (00:0\d)", shown))) > 1
    assert done.returncode == 1 and b"expired" in done.stderr


async def test_a_changed_owner_is_pinned_only_once_confirmed(claw, config, service, saved):
    service.owner = "bob"
    for typed, status, owner in [(b"", 1, "alice"), (b"\n", 0, "alice"), (b"Y\n", 0, "bob")]:
        assert (await claw("setup", typed=typed))[0] == status
        assert json.loads(config.read_text())["ownerId"] == owner
    keys = json.loads(config.read_text())
    assert {key for key in saved if keys[key] != saved[key]} == {"token", "ownerId"}
    assert not service.pairings


async def test_a_revoked_node_is_approved_again_under_the_same_id(claw, config, service, saved):
    service.revoke()
    status, _ = await claw("setup", user=lambda: service.approve("alice"))
    keys = json.loads(config.read_text())
    assert (status, keys["accountId"], keys["credential"]) == (
        0,
        saved["accountId"],
        service.agent.credential,
    )


async def test_a_server_that_names_no_owner_gets_a_pair_code(claw, config, service):
    status, said = await claw("setup", user=lambda: service.approve(None))
    assert status == 0 and "  /pair " in said and "ownerId" not in config.read_text()


async def test_moving_between_the_services_leaves_nothing_behind(claw, config, service, saved):
    async with open_mock() as classic:
        status, said = await claw("doctor", CLAW_SERVER_URL=classic.server_url)
        assert status == 2 and "not the server that gave the credential" in said
        assert (await claw("setup", "--server", classic.server_url))[0] == 0
        old = json.loads(config.read_text())
        assert old.keys() == CLASSIC_KEYS
        assert not [secret for secret in service.secrets() if secret in json.dumps(classic.requests)]
        back = await claw("setup", "--server", service.mock.server_url, user=lambda: service.approve("bob"))
    assert back[0] == 0 and json.loads(config.read_text())["ownerId"] == "bob"
    assert old["token"] not in config.read_text() and old["accountId"] + '"' not in config.read_text()


async def test_one_address_that_turns_classic_loses_the_paired_keys(claw, config, saved):
    async with open_mock() as classic:
        config.write_text(json.dumps(saved | {"serverUrl": classic.server_url, "appKey": "old"}))
        status, said = await claw("doctor")
        assert status == 1 and "set up for the other kind" in said
        assert (await claw("setup"))[0] == 0
    keys = json.loads(config.read_text())
    assert (keys.keys(), keys["appKey"]) == (CLASSIC_KEYS, classic.appkey)


@pytest.mark.parametrize("is_default", [True, False])
async def test_only_a_silent_default_server_names_the_newer_one(claw, service, monkeypatch, is_default):
    if is_default:
        monkeypatch.setattr("claw.cli.setup.DEFAULT_SERVER_URL", service.mock.server_url)
    service.faults["config"] = 502
    status, said = await claw("setup", "--server", service.mock.server_url)
    assert (status, len(service.mock.requests)) == (1, 1)
    assert ("--server https://agents.quukk.com" in said) == is_default


async def test_doctor_and_pair_know_the_owner(claw, config, service, saved):
    config.chmod(0o600)
    service.switches["allowGroup"] = True
    status, said = await claw("doctor", CLAW_APPROVALS="ask")
    assert status == 0 and "paired service" in said and "the owner (alice)" in said and "on: groups." in said
    assert "CLAW_APPROVALS has no effect" in said and "pinned" not in said
    service.owner = "bob"
    assert "names bob as the owner, but alice is pinned" in (await claw("doctor"))[1]
    service.revoke()
    status, said = await claw("doctor")
    assert status == 1 and "no longer accepts this node" in said
    assert (service.refreshes, service.heartbeats) == (0, 0)

    assert await claw("pair", "--list") == (0, "alice\towner\n")
    assert "needs no code" in (await claw("pair"))[1]
    status, said = await claw("pair", "--revoke", "alice")
    assert status == 1 and "remove ownerId" in said
