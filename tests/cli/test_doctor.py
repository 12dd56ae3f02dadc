"""`claw doctor`: each check by itself, then the installed command with the real Codex and a fake server."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from claw.cli.checks import table
from claw.config.paths import Paths
from claw.service.ownership import own
from claw.store.store import open_store
from tests.cli.test_setup import claw
from tests.e2e.harness import open_world
from tests.fakes.rongcloud import open_mock


@pytest.fixture
def paths(tmp_path):
    (tmp_path / "50% ?#").mkdir(0o700)
    return Paths(tmp_path / "50% ?#/claw.json")


@pytest.fixture
def check(paths, monkeypatch):
    """Run one check on a file with these keys, and return its findings as lines."""
    checks = table.CHECKS

    async def run(name, **keys):
        paths.config.touch(0o600)
        paths.config.write_text(json.dumps({"serverUrl": "http://127.0.0.1:9", **keys}))
        monkeypatch.setattr(table, "CHECKS", {name: checks[name]})
        return "\n".join(f"{each.mark} {each.text}" for each in (await table.examine(paths, {}))[name])

    return run


def contents(paths):
    return {path.name: path.read_bytes() for path in paths.config.parent.iterdir() if path != paths.config}


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf\r\n", b"{}"])
async def test_an_empty_config_file_is_a_warning(check, paths, content):
    assert (await check("settings")).startswith("ok Read")
    paths.config.write_bytes(content)
    (finding,) = (await table.examine(paths, {}))["settings"]
    assert finding.mark != "ok" and f"{paths.config} is empty" in finding.text


async def test_the_store_is_never_made_or_changed(check, paths):
    assert (await check("store")).startswith("ok There is no")
    assert not contents(paths)
    with open_store(paths.store) as store:
        store.access.pair("account", "ann")
        assert (await check("store")).endswith("is sound.")
    before = contents(paths)
    assert (await check("store")).endswith("is sound.")
    assert contents(paths) == before


@pytest.mark.parametrize("offset", [0, 4096])
async def test_a_damaged_store_fails_and_stays(check, paths, offset):
    with open_store(paths.store):
        pass
    with paths.store.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 4096)
    before = contents(paths)
    assert (await check("store")).startswith(f"FAIL {paths.store} is damaged. Stop claw")
    assert contents(paths) == before


async def test_a_newer_store_asks_for_an_upgrade(check, paths):
    with closing(sqlite3.connect(paths.store)) as connection:
        connection.execute("PRAGMA user_version = 999")
    assert "Upgrade claw" in await check("store")


async def test_a_full_or_read_only_disk_fails(check, monkeypatch):
    assert (await check("disk")).startswith("ok")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    assert "is full" in await check("disk")
    monkeypatch.setattr(os, "access", lambda _, mode: not mode & os.W_OK)  # modes do not bind root
    assert "cannot write" in await check("disk")
    assert (await check("workspace")).startswith("FAIL You may not read and write")
    assert (await check("workspace", sandbox="read-only")).startswith("ok")


async def test_open_files_come_with_the_command_that_closes_them(check, paths):
    assert (await check("files")).startswith("ok")
    paths.log.touch()
    for path, mode in {paths.config: 0o640, paths.log: 0o644, paths.config.parent: 0o777}.items():
        path.chmod(mode)
    folder, config, log = (await check("files")).splitlines()
    assert folder.startswith("warn") and "chmod go-w" in folder
    assert config.startswith("FAIL") and config.endswith(f"chmod 600 '{paths.config}'")
    assert log.startswith(f"warn {paths.log}")


async def test_risky_settings_are_warned_about(check, paths):
    assert (await check("access", allowFrom=["ann"])).startswith("ok")
    assert (await check("access", allowFrom="ann，＊")).startswith("warn allowFrom is *")
    assert "can edit claw's own files" in await check("workspace", codexDir=str(paths.config.parent))
    listed = await check("keys", codexSandbox="secret")
    assert "'codexSandbox'" in listed and "means sandbox" in listed and "secret" not in listed


async def test_the_token_is_tried_by_navigation_alone(check):
    async with open_mock() as mock:
        node = {"serverUrl": mock.server_url, "token": mock.add_user("node7"), "accountId": "node7"}
        assert await check("token", **node) == "ok RongCloud accepts the token."
        assert "another node" in await check("token", **node | {"accountId": "node8"})
        assert "cannot be refreshed" in await check("token", **node | {"accountId": None})
        assert "not the server's" in await check("server", **node, appKey="other")
        for status, cure in {401: "claw setup", 416: "operator", 500: "network"}.items():
            mock.refuse("node7", navi=status)
            found = await check("token", **node)
            assert found.startswith("FAIL") and cure in found and "node7" not in found
        mock.fail_route("config")
        assert (await check("server", **node)).startswith("FAIL")
    assert {request["path"].partition("?")[0] for request in mock.requests} == {
        "/im/api/config/rongcloud",
        "/v2/navi.json",
    }


async def test_the_command_leaves_a_running_link_alone_and_exits_by_what_it_found(tmp_path):
    async with open_world(tmp_path) as world:
        node = world.node(config={"theirs": 1})
        environ = node.env | {"CLAW_SERVER_URL": world.im.server_url, "CLAW_CODEX_DIR": str(node.workspace)}
        await node.start()
        link = await world.im.wait_online(node.id)
        status, out, _ = await claw(environ, "doctor")
        assert status == 0, out
        assert {line.split()[1] for line in out.splitlines()[:-2]} == set(table.CHECKS) - {
            "channels",
            "models",
            "approvals",
            "binding",
        }
        assert "'theirs'" in out and "not running" not in out
        assert node.id not in out and node.config["token"] not in out
        assert world.im.links[node.id] is link and not world.prompts

        status, out, _ = await claw(environ | {"CLAW_CODEX_BIN": str(tmp_path / "absent")}, "doctor")
        assert status == 1 and "no Codex at" in out

        node.config_file.write_text('{\n  "lang" "zh"}')
        status, out, _ = await claw(environ, "doctor")
        assert status == 2 and "line 2, column 10" in out and "is sound" in out
        assert node.config_file.read_text() == '{\n  "lang" "zh"}'


async def test_a_service_that_is_not_yet_running_is_warned_about(check, paths):
    assert (await check("service")).startswith("ok claw is not running")
    with own(paths):
        assert (await check("service")).startswith("warn claw's state is starting")
