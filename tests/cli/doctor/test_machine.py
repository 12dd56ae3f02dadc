import os
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from claw.service.lifecycle import own
from claw.store.store import open_store
from tests.outside_tmp import folder_outside_tmp


def contents(paths):
    return {path.name: path.read_bytes() for path in paths.config.parent.iterdir() if path != paths.config}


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


async def test_an_open_backup_of_the_store_is_warned_about(check, paths):
    (backup := paths.store.with_name(f"{paths.store.name}.v1.backup")).touch()
    backup.chmod(0o644)
    assert (await check("files")).startswith(f"warn {backup} is open")


async def test_a_service_that_is_not_yet_running_is_warned_about(check, paths):
    assert (await check("service")).startswith("ok claw is not running")
    with own(paths):
        assert (await check("service")).startswith("warn claw's state is starting")


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo git version 2.32.0", "ok git 2.32.0."),
        ("echo git version 2.9.5", "too old"),
        ("exit 2", "no git"),
    ],
)
async def test_git_must_be_new_enough(check, monkeypatch, script, words):
    with folder_outside_tmp() as folder:
        (folder / "git").write_text(f"#!/bin/sh\n{script}\n")
        (folder / "git").chmod(0o755)
        monkeypatch.setenv("PATH", str(folder))
        assert words in await check("git")
