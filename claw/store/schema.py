"""The tables, as the steps that build them, and the backup that is made before a step is applied.

The file's `user_version` counts the steps applied. A released step never changes: add another.
Chats are stored as the JSON of their key, and times as Unix seconds.
"""

import os
import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

BACKUPS_KEPT = 2  # one for each version, counting the one just made

MIGRATIONS = (
    """
    CREATE TABLE messages (
        account TEXT NOT NULL, id TEXT NOT NULL, chat TEXT NOT NULL, sender TEXT NOT NULL,
        sent_at REAL NOT NULL, seen_at REAL NOT NULL, state TEXT NOT NULL,
        PRIMARY KEY (account, id)
    ) WITHOUT ROWID;
    CREATE INDEX messages_open ON messages (chat) WHERE state IN ('queued', 'running');

    CREATE TABLE chats (
        chat TEXT PRIMARY KEY, language TEXT, thread TEXT, next_alias TEXT, used_at REAL NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE threads (
        number INTEGER PRIMARY KEY, chat TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
        id TEXT NOT NULL, alias TEXT, model TEXT NOT NULL, turns INTEGER NOT NULL, used_at REAL NOT NULL,
        UNIQUE (chat, id)
    );

    CREATE TABLE pairings (
        number INTEGER PRIMARY KEY, account TEXT NOT NULL, user TEXT NOT NULL, paired_at REAL NOT NULL,
        UNIQUE (account, user)
    );
    CREATE TABLE codes (
        hash TEXT PRIMARY KEY, account TEXT NOT NULL, expires_at REAL NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE strangers (
        account TEXT NOT NULL, user TEXT NOT NULL, act TEXT NOT NULL,
        since REAL NOT NULL, times INTEGER NOT NULL,
        PRIMARY KEY (account, user, act)
    ) WITHOUT ROWID;

    CREATE TABLE notes (
        account TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (account, name)
    ) WITHOUT ROWID;

    CREATE TABLE outbox (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        account TEXT NOT NULL, chat TEXT NOT NULL, item BLOB NOT NULL
    );
    CREATE INDEX outbox_chat ON outbox (chat, number);
    """,
    """
    CREATE TABLE web_chats (id TEXT PRIMARY KEY, title TEXT NOT NULL, updated_at REAL NOT NULL) WITHOUT ROWID;
    CREATE TABLE web_entries (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, chat TEXT NOT NULL REFERENCES web_chats ON DELETE CASCADE,
        id TEXT, parcel INTEGER UNIQUE, open INTEGER NOT NULL, entry BLOB NOT NULL,
        UNIQUE (chat, id)
    );
    CREATE INDEX web_entries_chat ON web_entries (chat, seq);
    CREATE INDEX web_entries_open ON web_entries (seq, chat) WHERE open;
    CREATE TABLE web_keys (hash TEXT PRIMARY KEY, kind TEXT NOT NULL, expires_at REAL NOT NULL) WITHOUT ROWID;
    """,
    """
    CREATE TABLE held (
        number INTEGER PRIMARY KEY, chat TEXT NOT NULL,
        name TEXT NOT NULL, path TEXT, is_image INTEGER NOT NULL
    );
    CREATE INDEX held_chat ON held (chat, number);
    """,
    """
    ALTER TABLE threads ADD COLUMN agent TEXT NOT NULL DEFAULT 'builtin';
    ALTER TABLE threads ADD COLUMN is_current INTEGER NOT NULL DEFAULT 0;
    UPDATE threads SET is_current = 1 WHERE (chat, id) IN (SELECT chat, thread FROM chats);
    CREATE UNIQUE INDEX threads_current ON threads (chat, agent) WHERE is_current;
    ALTER TABLE chats RENAME COLUMN thread TO coder;
    UPDATE chats SET coder = NULL;
    ALTER TABLE chats ADD COLUMN mode TEXT;

    CREATE TABLE memories (
        number INTEGER PRIMARY KEY, thread TEXT NOT NULL,
        role TEXT NOT NULL, text TEXT NOT NULL, said_at REAL NOT NULL
    );
    CREATE INDEX memories_thread ON memories (thread, number);
    """,
    """
    ALTER TABLE chats ADD COLUMN model TEXT;
    CREATE TABLE questions (id TEXT PRIMARY KEY, chat TEXT NOT NULL) WITHOUT ROWID;
    """,
    """
    ALTER TABLE chats ADD COLUMN project TEXT;
    ALTER TABLE threads ADD COLUMN project TEXT NOT NULL DEFAULT '';
    ALTER TABLE held ADD COLUMN project TEXT NOT NULL DEFAULT '';
    DROP INDEX threads_current;
    CREATE UNIQUE INDEX threads_current ON threads (chat, project, agent) WHERE is_current;
    """,
    """
    CREATE TABLE roundtables (
        chat TEXT PRIMARY KEY, project TEXT NOT NULL, since REAL NOT NULL, round INTEGER NOT NULL,
        may_continue INTEGER NOT NULL, saved BLOB NOT NULL, question TEXT NOT NULL, set_aside INTEGER NOT NULL
    );
    CREATE TABLE minutes (
        chat TEXT PRIMARY KEY, project TEXT NOT NULL, since REAL NOT NULL, markdown TEXT NOT NULL
    );
    """,
    # The item stays the last column, so that reading the others never walks through a long text. The numbers
    # go on from where they were, since the web chat knows a repeat by its number.
    """
    ALTER TABLE outbox RENAME TO old_outbox;
    CREATE TABLE outbox (
        number INTEGER PRIMARY KEY AUTOINCREMENT, account TEXT NOT NULL, chat TEXT NOT NULL,
        lane TEXT NOT NULL, place INTEGER NOT NULL, part INTEGER NOT NULL,
        kind TEXT NOT NULL, about TEXT, since REAL NOT NULL, item BLOB NOT NULL
    );
    UPDATE sqlite_sequence SET name = 'outbox' WHERE name = 'old_outbox';
    INSERT INTO outbox
        SELECT number, account, chat, 'normal', number, 0, 'whole', NULL, 0, item FROM old_outbox;
    DROP TABLE old_outbox;
    CREATE INDEX outbox_order ON outbox (chat, lane, place, part);
    CREATE INDEX outbox_about ON outbox (chat, about) WHERE about IS NOT NULL;

    ALTER TABLE messages ADD COLUMN turned_away TEXT;
    CREATE INDEX messages_turned_away ON messages (account, seen_at) WHERE turned_away IS NOT NULL;
    CREATE INDEX strangers_since ON strangers (account, act, since);
    """,
    """
    ALTER TABLE messages ADD COLUMN source TEXT;
    ALTER TABLE messages ADD COLUMN room_left INTEGER;
    ALTER TABLE messages ADD COLUMN part_of TEXT;
    ALTER TABLE messages ADD COLUMN notice TEXT;
    ALTER TABLE messages ADD COLUMN offer TEXT;
    CREATE INDEX messages_parts ON messages (account, part_of) WHERE part_of IS NOT NULL;
    CREATE INDEX messages_offered ON messages (chat, seen_at) WHERE offer IS NOT NULL;

    ALTER TABLE chats ADD COLUMN listens INTEGER;
    ALTER TABLE held ADD COLUMN picture TEXT;
    ALTER TABLE held ADD COLUMN message TEXT;
    CREATE TABLE forwards (
        number INTEGER PRIMARY KEY, chat TEXT NOT NULL, project TEXT NOT NULL, since REAL NOT NULL,
        message TEXT NOT NULL, author TEXT NOT NULL, text TEXT NOT NULL
    );
    CREATE INDEX forwards_chat ON forwards (chat, number);
    """,
    """
    ALTER TABLE chats ADD COLUMN access TEXT;
    ALTER TABLE chats ADD COLUMN access_granted_in TEXT;
    ALTER TABLE threads ADD COLUMN level TEXT;
    ALTER TABLE threads ADD COLUMN level_is_chosen INTEGER;
    ALTER TABLE threads ADD COLUMN told TEXT NOT NULL DEFAULT '{}';
    """,
    """
    CREATE TABLE plans (
        chat TEXT PRIMARY KEY REFERENCES chats ON DELETE CASCADE, project TEXT NOT NULL, agent TEXT NOT NULL,
        thread TEXT NOT NULL, code TEXT NOT NULL, is_approved INTEGER NOT NULL,
        is_passed_over INTEGER NOT NULL, revisers BLOB NOT NULL
    ) WITHOUT ROWID;
    ALTER TABLE messages ADD COLUMN only_plans INTEGER;

    CREATE TABLE model_picks (
        number INTEGER PRIMARY KEY, chat TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
        agent TEXT NOT NULL, model TEXT, is_unlisted INTEGER NOT NULL, effort TEXT, effort_for TEXT,
        UNIQUE (chat, agent)
    );
    CREATE INDEX threads_agent ON threads (chat, agent);

    ALTER TABLE messages ADD COLUMN failed_in TEXT;
    ALTER TABLE messages ADD COLUMN resets_at REAL;
    ALTER TABLE messages ADD COLUMN for_agent TEXT;
    ALTER TABLE messages ADD COLUMN for_thread TEXT;
    CREATE TABLE due_retries (
        account TEXT NOT NULL, task TEXT NOT NULL, press TEXT NOT NULL, sender TEXT NOT NULL,
        due_at REAL NOT NULL, is_sent INTEGER NOT NULL,
        PRIMARY KEY (account, task)
    ) WITHOUT ROWID;

    ALTER TABLE threads ADD COLUMN usage BLOB;
    CREATE TABLE daily_usage (
        chat TEXT NOT NULL REFERENCES chats ON DELETE CASCADE, agent TEXT NOT NULL,
        day INTEGER NOT NULL, spent BLOB NOT NULL, PRIMARY KEY (chat, agent)
    ) WITHOUT ROWID;
    CREATE TABLE rate_limits (
        agent TEXT PRIMARY KEY, seen_at REAL NOT NULL, windows BLOB NOT NULL
    ) WITHOUT ROWID;
    """,
    """
    CREATE TABLE chat_folders (
        chat TEXT NOT NULL REFERENCES chats ON DELETE CASCADE, project TEXT NOT NULL,
        branch TEXT, folder TEXT, reverted TEXT, PRIMARY KEY (chat, project)
    ) WITHOUT ROWID;
    ALTER TABLE threads ADD COLUMN folder TEXT;
    ALTER TABLE messages ADD COLUMN has_checkpoint INTEGER;
    """,
    """
    CREATE TABLE races (
        chat TEXT PRIMARY KEY, id TEXT NOT NULL, since REAL NOT NULL, saved BLOB NOT NULL,
        question TEXT NOT NULL
    );
    ALTER TABLE threads ADD COLUMN summary TEXT;
    """,
    """
    CREATE TABLE schedules (
        id TEXT PRIMARY KEY, account TEXT NOT NULL, chat TEXT NOT NULL, state TEXT NOT NULL,
        since REAL NOT NULL, next_at REAL, saved BLOB NOT NULL
    );
    CREATE INDEX schedules_chat ON schedules (chat);
    CREATE TABLE hooks (
        name TEXT PRIMARY KEY, account TEXT NOT NULL, chat TEXT NOT NULL, since REAL NOT NULL,
        token TEXT NOT NULL, saved BLOB NOT NULL
    );
    CREATE TABLE hook_deliveries (
        hook TEXT NOT NULL REFERENCES hooks ON DELETE CASCADE, key TEXT NOT NULL, message TEXT NOT NULL,
        since REAL NOT NULL, PRIMARY KEY (hook, key)
    ) WITHOUT ROWID;
    CREATE TABLE script_requests (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, account TEXT NOT NULL, chat TEXT NOT NULL,
        since REAL NOT NULL, digest TEXT NOT NULL, keeps_answer INTEGER NOT NULL, request BLOB, answer TEXT
    );
    CREATE INDEX script_requests_waiting ON script_requests (number) WHERE request IS NOT NULL;
    CREATE TABLE daily_runs (
        day INTEGER NOT NULL, chat TEXT NOT NULL, turns INTEGER NOT NULL, is_told INTEGER NOT NULL,
        PRIMARY KEY (day, chat)
    ) WITHOUT ROWID;
    """,
    """
    CREATE TABLE rations (
        chat TEXT PRIMARY KEY, account TEXT NOT NULL, since REAL NOT NULL, used BLOB NOT NULL,
        is_holding INTEGER NOT NULL
    ) WITHOUT ROWID;
    """,
)


def back_up(source: sqlite3.Connection, file: Path, version: int) -> None:
    """Copy the store to `FILE.vN.backup`. A file of that name is always whole, and on disk on return."""
    backup = file.with_name(f"{file.name}.v{version}.backup")
    draft = backup.with_name(f"{backup.name}.{os.getpid()}")
    try:
        draft.unlink(missing_ok=True)
        draft.touch(mode=0o600, exist_ok=False)
        with closing(sqlite3.connect(draft)) as target:
            source.backup(target)
        draft.replace(backup)
    finally:
        draft.unlink(missing_ok=True)
    with suppress(OSError):  # some file systems cannot sync a folder
        folder = os.open(file.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    with suppress(OSError):
        _remove_old_backups(file, backup)


def _remove_old_backups(file: Path, newest: Path) -> None:
    """Also removes the drafts of a claw that was killed halfway."""
    pattern = re.compile(rf"{re.escape(file.name)}\.v(?P<version>\d+)\.backup(?P<draft>\.\d+(-journal)?)?")
    older = {}
    for other in file.parent.iterdir():
        if other != newest and (match := pattern.fullmatch(other.name)):
            if match["draft"]:
                other.unlink()
            else:
                older[int(match["version"])] = other
    for version in sorted(older, reverse=True)[BACKUPS_KEPT - 1 :]:
        older[version].unlink()
