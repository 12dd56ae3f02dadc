"""A message with files and no words: its files are fetched, and held for the chat's next prompt."""

from functools import partial

import trio

from claw.chat.chat import Chat, Work
from claw.chat.enclosures import Enclosures, files_of
from claw.chat.reading import prompt_of
from claw.chat.refusal import Refused
from claw.core.inbound import Message
from claw.store.database import persist
from claw.texts import Say

MAX_NAME = 255  # characters kept of a refused file's name


def is_files_only(work: Work) -> bool:
    return isinstance(work, Message) and bool(files_of(work)) and not prompt_of(work).strip()


def drop_held(chat: Chat) -> list[str]:
    """Delete the held files. Return the sentence that says so, if there were any."""
    files = chat.store.pending_files.files(chat.key)
    chat.store.pending_files.clear(chat.key)
    if not files:
        return []
    chat.files.discard(files)
    return [chat.words(Say.HELD_DROPPED, count=len(files))]


class Hold:
    """It takes its turn in the chat's queue, which keeps a burst in order."""

    def __init__(self, chat: Chat, work: Message) -> None:
        self.work = work
        self.refused = False
        self._chat = chat
        self._files = Enclosures(chat, work)
        self._scope = trio.CancelScope()

    def cancel(self) -> None:
        self._scope.cancel()

    async def run(self) -> None:
        """Whoever cancels it writes its ending instead."""
        with self._scope:
            try:
                await self._files.fetch()
                await persist(self._hold)
                self._files.keep()
            except Refused as why:
                self.refused = True
                await persist(partial(self._refuse, str(why)))
            finally:
                self._files.discard()

    def _hold(self) -> None:
        chat, saved = self._chat, self._files.saved
        with chat.store.transaction():
            for file in saved:
                chat.store.pending_files.add(chat.key, file)
            chat.end(self.work, "answered", chat.words(Say.HELD, names=chat.names(saved)))

    def _refuse(self, why: str) -> None:
        chat = self._chat
        with chat.store.transaction():
            for name in [file.name for file in self.work.attachments] or [""]:
                chat.store.pending_files.add_refused(chat.key, name[:MAX_NAME] or "(unnamed)")
            if len(self.work.attachments) > 1:
                why = f"{why} {chat.words(Say.NONE_KEPT)}"
            chat.end(self.work, "refused", why)
