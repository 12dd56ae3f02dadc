"""The store: one database, seen through a small class for each concern."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from claw.store.access import Access, SignIns
from claw.store.accounts import Accounts, Notes
from claw.store.chat_folders import ChatFolders
from claw.store.chats import Chats
from claw.store.database import Database, StaleRows, StoreError
from claw.store.deleted_chats import DeletedChats
from claw.store.due_retries import DueRetries
from claw.store.hooks import Hooks
from claw.store.messages import Messages, QuestionIds
from claw.store.pending_files import PendingFiles
from claw.store.pending_writes import PendingWrites
from claw.store.plans import Plans
from claw.store.races import OpenRaces
from claw.store.rations import Rations
from claw.store.roundtables import OpenRoundtables
from claw.store.schedules import Schedules
from claw.store.script_requests import ScriptRequests
from claw.store.thread_history import ThreadHistory
from claw.store.triggered_runs import TriggeredRuns
from claw.store.turned_away import TurnedAway
from claw.store.unsent import Unsent
from claw.store.usage import Usage
from claw.store.web_chats import WebChats


class Store:
    """All that claw remembers. It is shared by every task, so that one transaction can span several concerns.

    Its methods raise `StoreError`. Call them through `retry` or `save`, which wait for the store to recover.
    """

    def __init__(self, database: Database) -> None:
        self.database = database
        self.transaction = database.transaction
        self.messages = Messages(database)
        self.chats = Chats(database)
        self.chat_folders = ChatFolders(database)
        self.thread_history = ThreadHistory(database)
        self.pending_files = PendingFiles(database)
        self.access = Access(database)
        self.notes = Notes(database)
        self.accounts = Accounts(database, self.notes)
        self.turned_away = TurnedAway(database, self.notes)
        self.questions = QuestionIds(database)
        self.roundtables = OpenRoundtables(database)
        self.races = OpenRaces(database)
        self.usage = Usage(database)
        self.due_retries = DueRetries(database)
        self.plans = Plans(database)
        self.schedules = Schedules(database)
        self.hooks = Hooks(database)
        self.script_requests = ScriptRequests(database)
        self.triggered_runs = TriggeredRuns(database)
        self.unsent = Unsent(database)
        self.rations = Rations(database)
        self.web_chats = WebChats(database)
        self.deleted_chats = DeletedChats(database)
        self.sign_ins = SignIns(database)
        pending = self.pending_writes = PendingWrites(database)
        self.save, self.retry = pending.save, pending.retry

        # Released names, kept for programs that use them.
        self.memories, self.held = self.thread_history, self.pending_files
        self.tables, self.history = self.roundtables, self.web_chats

    def stale_rows(self, keep_ids: float) -> list[StaleRows]:
        """All that is past its bound, given for how many seconds a message's id must be remembered."""
        return [
            *self.messages.stale_rows(keep_ids),
            *self.chats.stale_rows(),
            *self.thread_history.stale_rows(),
            *self.pending_files.stale_rows(),
            *self.roundtables.stale_rows(),
            *self.usage.stale_rows(),
            *self.due_retries.stale_rows(),
            *self.schedules.stale_rows(),
            *self.hooks.stale_rows(),
            *self.script_requests.stale_rows(),
            *self.triggered_runs.stale_rows(),
            *self.unsent.stale_rows(),
            *self.rations.stale_rows(),
        ]


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    """Open the file, creating or migrating it as needed. Raises `StoreError`."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)  # SQLite gives its side files the same mode
    except OSError as error:
        raise StoreError(
            f"The store {path} cannot be opened: {error.strerror}. Make its folder writable, "
            "or choose another place with --config."
        ) from error
    with closing(Database(str(path))) as database:
        yield Store(database)
