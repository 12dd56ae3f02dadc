import resource
import sqlite3
import stat
from contextlib import ExitStack, closing, contextmanager

import pytest

from claw.core.outbound import Text
from claw.store import database
from claw.store.chats import AccessChoice, Rights
from claw.store.database import StoreError
from claw.store.schema import MIGRATIONS
from claw.store.store import open_store
from tests.store.rig import ALICE, other_program

LATEST = len(MIGRATIONS)


@contextmanager
def opened_by_version(version, path):
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(database, "MIGRATIONS", MIGRATIONS[:version])
            store = stack.enter_context(open_store(path))
        yield store


def version_and_notes(file):
    with other_program(file) as raw:
        assert raw.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        return raw.execute("PRAGMA user_version").fetchone()[0], raw.execute(
            "SELECT value FROM notes"
        ).fetchall()


def names_beside(path):
    return sorted(file.name for file in path.parent.iterdir())


def test_migrations_keep_data_and_an_older_claw_refuses_the_result(path, monkeypatch):
    with open_store(path) as store:
        store.notes.put("im", "cursor", "7")
    with monkeypatch.context() as newer:
        newer.setattr(database, "MIGRATIONS", (*database.MIGRATIONS, "ALTER TABLE notes ADD extra TEXT"))
        with open_store(path) as store:
            assert store.database.read("SELECT value, extra FROM notes") == [("7", None)]
    with pytest.raises(StoreError, match="newer claw"), open_store(path):
        pass
    with closing(sqlite3.connect(path)) as raw:
        assert raw.execute("PRAGMA journal_mode").fetchone() == ("wal",)


@pytest.mark.parametrize("version", range(1, LATEST))
def test_an_older_store_is_backed_up_with_what_is_still_in_its_wal(path, version):
    with opened_by_version(version, path) as old:
        old.notes.write("im", "cursor", "7")
        with open_store(path):
            pass
    backup = path.with_name(f"state.db.v{version}.backup")
    assert names_beside(path) == [path.name, backup.name]
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert (version_and_notes(backup), version_and_notes(path)) == ((version, [("7",)]), (LATEST, [("7",)]))
    backup.replace(path)
    with opened_by_version(version, path) as restored:
        assert restored.notes.get("im", "cursor") == "7"


def test_a_new_or_current_store_gets_no_backup(path):
    for _ in range(2):
        with open_store(path):
            assert not list(path.parent.glob("*backup*"))


def test_old_backups_and_drafts_go_and_the_users_own_files_stay(path):
    path.parent.mkdir()
    kept = ["other.db.v1.backup", "state.db.v1.backup.mine"]
    for name in [*kept, "state.db.v1.backup.99", "state.db.v1.backup.99-journal"]:
        path.with_name(name).touch()
    for version in range(1, 6):
        with opened_by_version(version, path):
            pass
    assert names_beside(path) == sorted([*kept, "state.db", "state.db.v3.backup", "state.db.v4.backup"])


@contextmanager
def no_room(path):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size - 1, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


@contextmanager
def name_taken(path):
    (folder := path.with_name("state.db.v3.backup")).mkdir()
    yield
    folder.rmdir()


@pytest.mark.parametrize("obstacle", [no_room, name_taken])
def test_without_a_backup_the_store_is_not_touched(path, obstacle):
    with opened_by_version(3, path) as old:
        old.notes.write("im", "cursor", "7" * 100_000)
    before = path.read_bytes()
    with obstacle(path), pytest.raises(StoreError, match=r"cannot back it up.*unchanged"), open_store(path):
        pass
    assert (path.read_bytes(), names_beside(path)) == (before, [path.name])


def test_a_failed_migration_leaves_the_old_version(path, monkeypatch):
    with opened_by_version(3, path):
        pass
    monkeypatch.setattr(database, "MIGRATIONS", (*MIGRATIONS, "ALTER TABLE missing ADD extra"))
    with pytest.raises(StoreError), open_store(path):
        pass
    assert version_and_notes(path) == version_and_notes(path.with_name("state.db.v3.backup")) == (3, [])


@pytest.mark.parametrize("left", [[], ["b", "c"]])
def test_an_old_outbox_keeps_its_rows_and_never_reuses_a_number(path, left):
    with opened_by_version(7, path) as old:
        for text in (*left, "sent"):
            row = f'{{"type": "text", "markdown": "{text}"}}'.encode()
            old.database.write("INSERT INTO outbox VALUES (NULL, 'im', ?, ?)", ALICE, row)
        old.database.write("DELETE FROM outbox WHERE number = last_insert_rowid()")
    with open_store(path) as store:
        store.unsent.add(ALICE, Text("new"))
        for text in (*left, "new"):
            row = store.unsent.oldest(ALICE)
            assert row.item == Text(text)
            store.unsent.remove(row)
    assert row.number == len(left) + 2


def test_chats_from_before_access_levels_keep_their_choices_and_have_no_level(path):
    with opened_by_version(9, path) as old:
        old.database.write("INSERT INTO chats (chat, model, used_at) VALUES (?, 'mine', 1)", ALICE)
        old.database.write("INSERT INTO threads VALUES (1, ?, 't', NULL, 'm', 4, 1, 'builtin', 1, '')", ALICE)
    with open_store(path) as store:
        chats = store.chats
        assert (chats.model(ALICE), chats.access(ALICE)) == ("mine", AccessChoice())
        assert (chats.current_threads(ALICE), chats.turns_since_told(ALICE, "t")) == ({"builtin": "t"}, {})
        chats.set_access(ALICE, AccessChoice("develop", ""))
        chats.count_turn(ALICE, "t", "m", rights=Rights("develop", True))
    with open_store(path) as store:
        assert store.chats.access(ALICE) == AccessChoice("develop", "")
        assert store.chats.last_rights(ALICE) == {"t": ("", Rights("develop", True))}
