"""What claw remembers of a working folder's turns: the file `history.json`, beside the folder's snapshots.

It holds ids and the names of files, and none of anybody's words. Its functions block.
"""

import json
import time
from pathlib import Path

import msgspec
from msgspec import Struct, field

from claw.core.keys import ChatKey
from claw.core.log import log
from claw.texts import Say
from claw.workspace.git import Declined
from claw.workspace.objects import Snapshot

VERSION = 1
NAME = "history.json"
DAY = 86_400.0

KEEP_TURNS_FOR = 14 * DAY
MAX_TURNS = 200  # of one folder, that changed something
MAX_CHATS = 200
MAX_NAMES = 20_000  # files that one chat has changed and not committed


class TurnRecord(Struct, omit_defaults=True):
    """A turn that runs, or that has changed files."""

    id: str
    chat: ChatKey
    began_at: float  # Unix time
    before: Snapshot
    after: Snapshot | None = None  # None while it runs
    is_undone: bool = False
    is_half_reverted: bool = False  # an undo or a redo has begun, and has not ended
    is_shared: bool = False  # another chat changed the folder at the same time
    was_cut_off: bool = False  # claw died, so `after` was taken at its next start
    is_reported: bool = False  # its chat has had the summary
    committed: Snapshot | None = None  # the folder when the turn last made a commit
    message: str = ""  # the id of the message that began it


class ChatRecord(Struct, omit_defaults=True):
    """One chat's part in the folder."""

    chat: ChatKey
    # By name, when it first and last changed each file since its last commit.
    changed: dict[str, tuple[float, float]] = field(default_factory=dict)
    committed_at: float = 0.0
    may_have_others: bool = False  # some of those changes may be another chat's or a person's
    knows_of_no_checkpoints: bool = False

    def note_changed(self, names: list[str], began_at: float) -> None:
        now = time.time()
        for name in names:
            self.changed[name] = min(self.changed.pop(name, (began_at,))[0], began_at), now
        self.changed = dict(list(self.changed.items())[-MAX_NAMES:])

    def note_undone(self, names: list[str], began_at: float) -> None:
        """A file that only this turn had changed is no longer the chat's, unless the turn was committed."""
        self.note_changed(names, began_at)
        for name in names if began_at > self.committed_at else ():
            if name in self.changed and self.changed[name][0] == began_at:
                del self.changed[name]


class History(Struct):
    """The whole file."""

    version: int
    folder: str
    turns: list[TurnRecord] = field(default_factory=list)  # by when each last ran, or was undone or redone
    chats: list[ChatRecord] = field(default_factory=list)  # the last used is last
    too_large_at: float = 0.0
    pruned_at: float = field(default_factory=time.time)
    size: int = 0  # bytes of its snapshots, when they were last pruned

    def of(self, chat: ChatKey) -> ChatRecord:
        record = next((each for each in self.chats if each.chat == chat), None) or ChatRecord(chat)
        self.chats = [*(each for each in self.chats if each is not record), record][-MAX_CHATS:]
        return record

    def drop(self, turn: TurnRecord) -> None:
        """It may be gone already, if it ran for longer than turns are kept."""
        self.turns = [each for each in self.turns if each is not turn]

    def move_to_end(self, turn: TurnRecord) -> None:
        self.drop(turn)
        self.turns.append(turn)

    def drop_old(self, keep: int = MAX_TURNS) -> None:
        since = time.time() - KEEP_TURNS_FOR
        young = [each for each in self.turns if each.after and each.began_at > since]
        kept = {each.id for each in young[max(0, len(young) - keep) :]}
        self.turns = [each for each in self.turns if each.after is None or each.id in kept]


def load(home: Path) -> History | None:
    """None if there is none, or if a power cut has damaged it. Raises `Declined` for a newer version."""
    try:
        document = json.loads((home / NAME).read_bytes())
        if document["version"] > VERSION:
            raise Declined(Say.CHECKPOINTS_TOO_NEW)
        return msgspec.convert(document, History)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, LookupError, TypeError):
        log.warning("a folder's checkpoint history is damaged, and starts afresh")
        return None


def save(home: Path, history: History) -> None:
    """It does not wait for the disk, which would slow every turn."""
    draft = home / f"{NAME}.draft"
    draft.write_text(json.dumps(msgspec.to_builtins(history)))  # it can hold a name that is not UTF-8
    draft.replace(home / NAME)
