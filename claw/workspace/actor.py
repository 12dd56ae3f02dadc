"""The actor that owns a working folder's checkpoints, and the handle by which chats reach it."""

import os
import secrets
import shutil
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import trio
from msgspec import Struct

from claw.config.paths import folder_id
from claw.config.profiles import ProfileFile
from claw.config.settings import Settings
from claw.core.keys import ChatKey
from claw.core.log import log
from claw.core.mailbox import Mailbox, Reply
from claw.core.recent import Recent
from claw.system.sandbox.disk import real
from claw.workspace import history
from claw.workspace.checkpoints import Checkpoints, Summary
from claw.workspace.git import Declined, as_declined
from claw.workspace.history import DAY, History
from claw.workspace.location import SCRATCH
from claw.workspace.screen import Rules

MAILBOX_SIZE = 256  # past it a sender waits
RETIRE_AFTER = 300.0  # quiet seconds
PRUNE_EVERY = 3600.0  # seconds, when it retires; a folder that is never quiet is pruned once a day
# Past these, the checkpoints of the folders that were used longest ago are deleted.
KEEP_FOLDERS_FOR = 30 * DAY
MAX_FOLDERS = 200
MAX_BYTES = 5 * 2**30

_T = TypeVar("_T")


class _Request(Struct, frozen=True):
    """One step to take on the folder's checkpoints."""

    step: Callable[[Checkpoints], Awaitable[Any]]
    reply: Reply[Any] | None = None


class _Hold(Struct, frozen=True):
    """A request that the actor take no step, and grant no other hold, until the caller is done."""

    done: trio.Event
    reply: Reply[None]


class _FolderActor:
    """Takes one folder's steps in order. Each needs the last one's result, so the loop awaits it.

    Nothing slow happens here: checks, hooks and pushes run in their chat's own job.
    """

    def __init__(self, load: Callable[[], Checkpoints], rules: Callable[[], Rules]) -> None:
        self.mailbox = Mailbox[_Request | _Hold](MAILBOX_SIZE)
        self.callers = 0  # that are about to send, so it must not retire
        self._load = load
        self._rules = rules
        self._checkpoints: Checkpoints | None = None

    async def serve(self) -> None:
        """Run until there has been nothing to do for a while."""
        with self.mailbox:
            while True:
                request = None
                with trio.move_on_after(RETIRE_AFTER):
                    request = await anext(aiter(self.mailbox))
                match request:
                    case _Request():
                        await self._handle(request)
                    case _Hold(done, reply) if reply.send(None):
                        await done.wait()
                checkpoints, patience = self._checkpoints, DAY if request else PRUNE_EVERY
                is_due = checkpoints and time.time() > checkpoints.pruned_at + patience
                if checkpoints and is_due and not self.callers and checkpoints.objects.home.is_dir():
                    await self._handle(_Request(Checkpoints.prune))
                if not (
                    request or self.callers or len(self.mailbox) or (checkpoints and checkpoints.is_in_use)
                ):
                    return

    async def _handle(self, request: _Request) -> None:
        reply = request.reply
        try:
            with reply.while_wanted() if reply else nullcontext():
                if self._checkpoints is None or not self._checkpoints.objects.home.is_dir():
                    self._checkpoints = await trio.to_thread.run_sync(self._load)
                self._checkpoints.rules = self._rules()
                result = await request.step(self._checkpoints)
                if reply:
                    reply.send(result)
        except (Declined, OSError) as error:
            log.debug("a step on checkpoints was declined")
            if reply:
                reply.fail(as_declined(error))
        except Exception as bug:
            log.exception("a step on checkpoints failed")
            if reply:
                reply.fail(bug)


class Workspaces:
    """The handle of all the folders' actors. Each is born on demand, and retires when idle."""

    def __init__(self, settings: Settings, profiles: ProfileFile) -> None:
        self.settings = settings
        self._profiles = profiles
        self._root = settings.paths.checkpoints
        self._actors: dict[Path, _FolderActor] = {}
        self._told = Recent[tuple[ChatKey, str], None]()
        self._searches: set[trio.Event] = set()  # for the turns that an earlier claw left open
        self._nursery: trio.Nursery | None = None

    async def serve(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> NoReturn:
        async with trio.open_nursery() as self._nursery:
            if self._root.is_dir():
                self._discard(self._root / SCRATCH)  # what a killed claw was working on
                self._nursery.start_soon(self._sweep)
            task_status.started()
            await trio.sleep_forever()
        raise AssertionError

    async def ask(self, folder: Path, step: Callable[[Checkpoints], Awaitable[_T]]) -> _T:
        """Take a step when it is its turn. Raises `Declined`. Cancelling the call cancels the step."""
        for search in list(self._searches):  # so that an old turn's summary comes before any new reply
            await search.wait()
        actor = self._actor_of(folder)
        actor.callers += 1
        try:
            result: _T = await actor.mailbox.ask(partial(_Request, step))
        finally:
            actor.callers -= 1
        return result

    @asynccontextmanager
    async def holding(self, folder: Path) -> AsyncIterator[None]:
        """Have the folder alone for a moment, as when a branch moves. The block must not ask its actor."""
        actor, done = self._actor_of(folder), trio.Event()
        actor.callers += 1
        try:
            await actor.mailbox.ask(partial(_Hold, done))
            yield
        finally:
            actor.callers -= 1
            done.set()

    async def tell(self, folder: Path, step: Callable[[Checkpoints], Awaitable[object]]) -> None:
        """Have a step taken, without waiting for it. It works in a cancelled task too."""
        actor = self._actor_of(folder)
        actor.callers += 1
        await actor.mailbox.notify(_Request(step))
        actor.callers -= 1

    async def finish_steps(self) -> None:
        """Return once every step that was asked for so far is done."""
        for folder in list(self._actors):
            async with self.holding(folder):
                pass

    def recover(self, account: str, report: Callable[[Summary], None]) -> None:
        """Soon report what this account's turns had changed when an earlier claw died."""

        async def step(checkpoints: Checkpoints) -> None:
            for summary in await checkpoints.recover(account):
                report(summary)

        async def search(done: trio.Event) -> None:
            for _, _, found in await trio.to_thread.run_sync(self._stores):
                turns = found.turns if found else ()
                if found and any(turn.chat.account == account and not turn.is_reported for turn in turns):
                    await self.tell(Path(found.folder), step)
            self._searches.remove(done)
            done.set()

        if self._nursery and self._root.is_dir():
            self._searches.add(done := trio.Event())
            self._nursery.start_soon(search, done)

    def is_news(self, chat: ChatKey, trouble: Declined) -> bool:
        """True once for each chat and trouble, where there is no store that could remember it."""
        was_told = (chat, trouble.phrase.english) in self._told
        self._told[chat, trouble.phrase.english] = None
        return not was_told

    def saved_folders(self) -> list[Path]:
        """Those that have checkpoints. It blocks."""
        return [Path(found.folder) for _, _, found in self._stores() if found]

    async def forget_within(self, top: Path) -> list[Path]:
        """Delete the checkpoints of the folders in a worktree that goes, and return those folders."""
        assert self._nursery
        known = await trio.to_thread.run_sync(self.saved_folders)
        folders = [folder for folder in {*known, *self._actors} if folder.is_relative_to(real(top))]
        for folder in folders:
            async with self.holding(folder):
                self._discard(self._root / folder_id(folder))
        self._nursery.start_soon(self._sweep)
        return folders

    def _actor_of(self, folder: Path) -> _FolderActor:
        assert self._nursery
        if (folder := real(folder)) not in self._actors:
            self._actors[folder] = _FolderActor(
                lambda: Checkpoints(folder, self.settings, self._profiles),
                lambda: Rules(self.settings, self._profiles.all()),
            )
            self._nursery.start_soon(self._run, folder)
        return self._actors[folder]

    async def _run(self, folder: Path) -> None:
        await self._actors[folder].serve()
        del self._actors[folder]
        await self._sweep()

    async def _sweep(self) -> None:
        stores, size = await trio.to_thread.run_sync(self._stores), 0
        in_use = {folder_id(folder) for folder in self._actors}
        for count, (used_at, home, found) in enumerate(stores):
            size += found.size if found else 0
            is_stale = used_at < time.time() - KEEP_FOLDERS_FOR or count >= MAX_FOLDERS or size > MAX_BYTES
            if is_stale and home.name not in in_use:
                self._discard(home)
        await trio.to_thread.run_sync(self._delete_discarded, abandon_on_cancel=True)

    def _stores(self) -> list[tuple[float, Path, History | None]]:
        """When each folder's store was last used, where it is, and its history. The newest is first."""
        found = []
        with suppress(OSError):
            for home in self._root.iterdir():
                if home.name != SCRATCH and not home.name.startswith("."):
                    with suppress(OSError, Declined):
                        found.append((home.stat().st_mtime, home, history.load(home)))
        return sorted(found, key=lambda each: -each[0])

    def _discard(self, home: Path) -> None:
        """Renaming is instant, so no actor can begin to use a store that is half deleted."""
        with suppress(OSError):
            home.rename(self._root / f".{secrets.token_hex(8)}")

    def _delete_discarded(self) -> None:
        with suppress(OSError):
            for name in os.listdir(self._root):  # noqa: PTH208 - only the names matter
                if name.startswith("."):
                    shutil.rmtree(self._root / name, ignore_errors=True)
