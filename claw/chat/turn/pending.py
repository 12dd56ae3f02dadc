"""Files and forwards that come without words. They wait for the chat's next prompt."""

from functools import partial
from itertools import takewhile

import trio

from claw.chat.chat import Chat, Refused
from claw.chat.job import Activity, Job, Placement
from claw.chat.joining import parts_of
from claw.chat.services import Services
from claw.chat.turn.companions import CompanionWait
from claw.chat.turn.files import MAX_NAME, PromptFiles
from claw.chat.turn.prompt import Prompt
from claw.chat.turn.voice import transcribed
from claw.core.files import Files
from claw.core.inbound import Forward, Message
from claw.delivery.markdown_blocks import encodable
from claw.store.store import Store
from claw.texts import Say, paragraphs


class FilesJob(Job):
    """The job of a message that has only files or forwards: it keeps them for the chat's next prompt.

    It waits in the chat's queue, which keeps a burst of files in order.
    """

    placement = Placement.FILES

    def __init__(self, services: Services, chat: Chat, prompt: Prompt) -> None:
        self.event = prompt.event
        self.refused = False  # any of it
        self._services = services
        self._store = services.store
        self._chat = chat
        self._prompt = prompt
        self._companions = CompanionWait(chat)
        self._files = PromptFiles(chat, services.roster(chat), services.store, services.files)
        self._ended = False
        self._scope = trio.CancelScope()

    @property
    def is_preparing(self) -> bool:
        return not self._ended and not self._scope.cancel_called

    def expect_companion(self) -> None:
        self._companions.extend()

    def cancel(self) -> None:
        self._scope.cancel()

    async def run(self) -> None:
        try:
            with self._scope:
                try:
                    write = partial(self._add_pending, await self._fetch())
                    self.refused = bool(self._files.refused)
                except Refused as why:
                    write = partial(self._refuse, str(why))
                    self.refused = True
                if self.is_preparing:  # or whatever cancelled it ends the message
                    self._ended = True
                    self._files.keep()
                    self._store.save(self._chat.key, write)
        finally:
            self._files.discard()

    async def _fetch(self) -> Prompt:
        chat, store = self._chat, self._store
        await self._companions.wait()
        await store.retry(self._services.choices(chat).require_project, after=chat.key)
        prompt = await store.retry(partial(self._files.screen, self._prompt))
        return await self._files.fetch(await transcribed(self._services, chat, prompt))

    def _add_pending(self, prompt: Prompt) -> None:
        """Each thing is stored with the message that brought it, so that deleting that takes it back."""
        chat, files, pending = self._chat, self._files, self._store.pending_files
        parts = parts_of(self.event)
        brought_by = {file: part.ref.id for part in parts for file in Prompt.from_message(part).files}
        for attachment, file in files.fetched.items():
            pending.add(chat.key, file, brought_by[attachment])
        for name in files.refused:
            pending.add_refused(chat.key, encodable(name))
        for part, forward in zip(_one_per_forward(parts), prompt.forwards, strict=True):
            pending.add_forward(chat.key, _storable(forward), part.ref.id)
        if prompt.quote and prompt.quote.text:  # the words of a quoted voice note
            pending.add_forward(chat.key, _storable(Forward("", prompt.quote.text)), self.event.ref.id)

        kept = [chat.names(list(files.fetched.values()))] if files.fetched else []
        if count := len(prompt.forwards) + bool(prompt.quote and prompt.quote.text):
            kept.append(chat.text(Say.FORWARDS, count=count))
        got = chat.text(Say.FILES_PENDING, names=chat.listed(kept)) if kept else ""
        chat.end(
            self.event,
            "answered" if kept and not files.reasons else "refused",
            paragraphs(*files.reasons, got),
        )

    def _refuse(self, why: str) -> None:
        for file in self._prompt.attachments:
            self._store.pending_files.add_refused(
                self._chat.key, encodable(file.name[:MAX_NAME]) or "(unnamed)"
            )
        self._chat.end(self.event, "refused", why)


def _storable(forward: Forward) -> Forward:
    """An app may leave half an emoji, which the store cannot hold."""
    return Forward(encodable(forward.author), encodable(forward.text))


def _one_per_forward(parts: tuple[Message, ...]) -> list[Message]:
    return [part for part in parts for _ in part.forwards]


def drop_pending_files(chat: Chat, store: Store, files: Files) -> list[str]:
    """Delete the files and forwards that wait for a prompt. Returns the sentences that say so."""
    pending, forwards = store.pending_files.files(chat.key), store.pending_files.forwards(chat.key)
    store.pending_files.clear(chat.key)
    if pending:
        files.discard(pending)
    counts = {Say.FILES_DROPPED: len(pending), Say.FORWARDS_DROPPED: len(forwards)}
    return [chat.text(phrase, count=count) for phrase, count in counts.items() if count]


def files_on_their_way(activity: Activity) -> list[FilesJob]:
    """The messages with only files or forwards that came just before."""
    latest = takewhile(lambda job: isinstance(job, FilesJob), reversed(activity.jobs))
    return [job for job in latest if isinstance(job, FilesJob)]
