"""Ending races, and removing the worktrees that no open race needs.

A race's row is stored before its first worktree is made. So a worktree without a row is left over, whether
its race was picked from, stopped, cut short by a crash, or has expired.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import inf
from pathlib import Path
from typing import NoReturn

import trio

from claw.chat.chat import Chat
from claw.config.paths import RACE_FOLDER
from claw.config.settings import Settings
from claw.core.keys import ChatKey
from claw.core.outbound import Settled, Text
from claw.core.supervision import Wakeup
from claw.store.store import Store
from claw.system.sandbox.disk import real
from claw.texts import Phrase, Say
from claw.workspace.actor import Workspaces

MAX_RACES = 20  # that run or wait for a pick, in all chats; each has up to six copies of its project
KEEP_DAYS = 7
LOOK_EVERY = 3600.0  # seconds, while there is a race or a worktree that would not go


class RaceUpkeep:
    """Ends races. Their worktrees go in its own task, so that no reply waits for a large folder to go."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        workspaces: Workspaces,
        chat_of: Callable[[ChatKey], Chat | None],
    ) -> None:
        """`chat_of` gives None for an account that claw no longer has."""
        self.settings = settings
        self._store = store
        self._workspaces = workspaces
        self._chat_of = chat_of
        self._wakeup = Wakeup()

    def wake(self) -> None:
        """Call it when a race has begun or ended."""
        self._wakeup.ring()

    def end(self, chat: Chat, outcome: str = "") -> None:
        """Forget the chat's race, and take its buttons away. It writes to the store."""
        self.settle(chat, outcome)
        self._store.races.erase(chat.key)
        self.wake()

    def settle(self, chat: Chat, outcome: str) -> None:
        if (row := self._store.races.of(chat.key)) and row.question:
            chat.post(Settled(row.question, chat.text(Say.RACE_ASK), outcome, optional=True))

    def recover(self, chat: Chat) -> None:
        """Once nothing runs in the chat: a race that has no results was cut short."""
        if (row := self._store.races.of(chat.key)) and not row.saved:
            self.end(chat)
            chat.post_answer(Text(chat.text(Say.RACE_CUT_SHORT)))

    def facts(self, chat: Chat) -> dict[Phrase, str]:
        """The race's line in `/status`."""
        if (row := self._store.races.of(chat.key)) is None:
            return {}
        return {Say.RACE: chat.text(Say.RACE_AWAITS_PICK if row.saved else Say.RACE_UNDER_WAY)}

    async def serve(self) -> NoReturn:
        while True:
            with trio.move_on_after(LOOK_EVERY if await self.sweep() else inf):
                await self._wakeup.wait()

    async def sweep(self) -> bool:
        """False if that has left no race and no worktree of one."""
        # The disk is read first, or a race that began in between would seem to have no row.
        has_any = os.access(self.settings.paths.worktrees, os.F_OK)
        found = await trio.to_thread.run_sync(self._worktrees) if has_any else {}
        for key, row in (await self._store.retry(self._store.races.all)).items():
            if row.since < time.time() - KEEP_DAYS * 86400:
                self._store.save(key, partial(self._expire, key, row.since))
        needed = {row.id for row in (await self._store.retry(self._store.races.all)).values()}
        for top in (top for top, race in found.items() if race not in needed):
            from claw.workspace.race_folders import remove_folder  # most people never race

            await remove_folder(self.settings, self._workspaces, top)
        return bool(needed) or any(map(os.path.lexists, found))

    def _expire(self, key: ChatKey, since: float) -> None:
        if (row := self._store.races.of(key)) is None or row.since != since:
            return
        if chat := self._chat_of(key):
            self.end(chat, notice := chat.text(Say.RACE_EXPIRED, days=KEEP_DAYS))
            chat.post(Text(notice))
        else:
            self._store.races.erase(key)

    def _worktrees(self) -> dict[Path, str]:
        """Each with its race's id, even if someone has deleted it and only git still knows it. It blocks."""
        home, tops = self.settings.paths.worktrees, list[Path]()
        for folder in self._workspaces.saved_folders():
            if folder.is_relative_to(real(home)):
                tops.append(home.joinpath(*folder.relative_to(real(home)).parts[:2]))
        with suppress(OSError):
            tops += home.glob("*/race.*")
        return {top: found[1] for top in tops if (found := RACE_FOLDER.fullmatch(top.name))}
