"""The fetcher: the actor that downloads every link's attachments, a few at a time, and stages outgoing files.

`Fetcher` is the handle that chats hold. The actor behind it owns the download slots and the stored files.
It gives each request a child task, which it cancels if the caller is cancelled.
"""

import secrets
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import trio
from msgspec import Struct

from claw.attachments import policy
from claw.attachments.file_store import DAY, SWEEP_EVERY, UNFINISHED, FileStore, Limits, write_chunks
from claw.attachments.outgoing import StagedCopies
from claw.config.paths import Paths
from claw.core.errors import ClawError
from claw.core.files import (
    MAX_FILE_BYTES,
    Attachment,
    Download,
    FileRefused,
    Refusal,
    SavedFile,
    picture_parts,
)
from claw.core.log import log
from claw.core.mailbox import Mailbox, MailboxClosed, Reply
from claw.core.outbound import File
from claw.core.turns import Workspace
from claw.workspace.screen import OWN_FILES_ONLY, Rules

if TYPE_CHECKING:
    from claw.attachments.download import Connect, Resolve

MAX_CONVERSIONS = 2  # pictures that are decoded at once; others wait
MAX_DOWNLOADS = 4  # at once; others wait, and a message goes to the back of the line after each of its files
DEADLINE = 180.0  # seconds for one file
CLEAN_UP_WAIT = 1.0  # seconds that a cancelled caller waits for its files to go; /stop must not wait longer
MAILBOX_SIZE = 1024  # past it a request waits, and discarded files are left to the sweep
LIMITS = Limits(
    max_bytes=2**30,
    max_age=7 * DAY,
    min_age=DAY,  # a younger file may belong to a waiting or running prompt
    min_file_bytes=64 * 1024,  # which bounds the number of files too
)

_T = TypeVar("_T")
_Open = Callable[[str, Attachment], AbstractAsyncContextManager[AsyncIterator[bytes]]]


def received_files(paths: Paths) -> FileStore:
    """The store of received files. A folder is named RANDOM, or GROUP.RANDOM after `Attachment.group`."""
    return FileStore(paths.attachments / "in", LIMITS)


class _Fetch(Struct, frozen=True):
    """A request to save the files of one message."""

    account: str
    setting: policy.Setting
    attachments: tuple[Attachment, ...]
    reply: Reply[tuple[SavedFile, ...]]


class _StageFile(Struct, frozen=True):
    """A request to copy a file of the workspace, to be sent."""

    path: str
    workspace: Workspace
    rules: Rules
    reply: Reply[File]


class _StageBytes(Struct, frozen=True):
    """A request to store something that claw made, to be sent."""

    name: str
    content: bytes
    reply: Reply[File]


_Request = _Fetch | _StageFile | _StageBytes


class _Discard(Struct, frozen=True):
    """A request to delete files that no prompt will use."""

    files: tuple[SavedFile, ...]


class _AwaitCleanUp(Struct, frozen=True):
    """A cancelled caller's request to be told when cancelled work has left nothing behind."""

    reply: Reply[None]


class _Finished(Struct, frozen=True):
    """A child task's report that its request is answered, or else cleaned up."""

    request: _Request


_Message = _Request | _Discard | _AwaitCleanUp | _Finished


class Fetcher:
    """The fetcher's handle, which implements `Files`. Requests wait until `serve` runs.

    `downloads` has the accounts whose files have no public URL, and `setting_of` says which files an account
    takes. `resolve` and `connect` replace the network.
    """

    def __init__(
        self,
        paths: Paths,
        downloads: Mapping[str, Download],
        setting_of: Callable[[str], policy.Setting] = lambda _: "safe",
        *,
        resolve: "Resolve | None" = None,
        connect: "Connect | None" = None,
    ) -> None:
        self._paths = paths
        self._downloads = downloads
        self._setting_of = setting_of
        self._resolve = resolve
        self._connect = connect
        self._mailbox = Mailbox[_Message](MAILBOX_SIZE)

    async def serve(self) -> None:
        """Run the actor until it is cancelled. After a bug it can be run again.

        Either way, requests that are still open raise `MailboxClosed`.
        """
        try:
            await _Actor(self._mailbox, self._paths, self._open).serve()
        except Exception:
            self._mailbox = Mailbox(MAILBOX_SIZE)  # so that new requests wait for the restart
            raise

    async def fetch(self, account: str, attachments: Sequence[Attachment]) -> tuple[SavedFile, ...]:
        if not attachments:
            return ()
        return await self._ask(partial(_Fetch, account, self._setting_of(account), tuple(attachments)))

    def discard(self, files: Sequence[SavedFile]) -> None:
        """Returns at once, and the files go a moment later."""
        try:
            self._mailbox.send_nowait(_Discard(tuple(files)))
        except (trio.WouldBlock, MailboxClosed):
            log.warning("discarded files are left to the sweep", files=len(files))

    async def stage(self, path: str, workspace: Workspace, rules: Rules = OWN_FILES_ONLY) -> File:
        return await self._ask(partial(_StageFile, path, workspace, rules))

    async def stage_bytes(self, name: str, content: bytes) -> File:
        return await self._ask(partial(_StageBytes, name, content))

    async def diff(self, workspace: Workspace) -> bytes:
        """Runs in the caller's task, since it needs no slot and stores no file."""
        from claw.workspace.diffs import diff  # rarely needed

        return (await diff(workspace, self._paths)).patch

    async def _ask(self, request: Callable[[Reply[_T]], _Request]) -> _T:
        try:
            return await self._mailbox.ask(request)
        except trio.Cancelled:
            with trio.move_on_after(CLEAN_UP_WAIT, shield=True), suppress(MailboxClosed):
                await self._mailbox.ask(_AwaitCleanUp)
            raise

    def _open(self, account: str, file: Attachment) -> AbstractAsyncContextManager[AsyncIterator[bytes]]:
        if file.handle and account in self._downloads:
            return self._downloads[account](file.handle)
        from claw.attachments.download import open_url  # here, so that a claw with no IM never imports httpx

        return open_url(file.url, self._resolve, self._connect)


class _Actor:
    """The task behind a `Fetcher`. Its loop only counts requests; child tasks do the waiting."""

    def __init__(self, mailbox: Mailbox[_Message], paths: Paths, open_attachment: _Open) -> None:
        self._mailbox = mailbox
        self._open_attachment = open_attachment
        self._received = received_files(paths)
        self._staged = StagedCopies(paths)
        self._slots = trio.Semaphore(MAX_DOWNLOADS)  # only its own child tasks take them
        self._conversions = trio.Semaphore(MAX_CONVERSIONS)
        self._unfinished: set[Reply[Any]] = set()  # the requests that have a child task
        self._awaiting_clean_up: list[Reply[None]] = []

    async def serve(self) -> None:
        async with trio.open_nursery() as children:
            children.start_soon(self._sweep_hourly)
            with self._mailbox:  # closed before the children are waited for, so none waits for the loop
                try:
                    async for message in self._mailbox:
                        self._handle(message, children)
                finally:
                    await self._finish_discards()

    def _handle(self, message: _Message, children: trio.Nursery) -> None:
        match message:
            case _Fetch() | _StageFile() | _StageBytes():
                self._unfinished.add(message.reply)
                children.start_soon(self._answer, message)
            case _Finished(request):
                self._unfinished.remove(request.reply)
            case _Discard(files):
                children.start_soon(self._received.delete, _paths_of(files))
            case _AwaitCleanUp(reply):
                self._awaiting_clean_up.append(reply)
        self._confirm_clean_up()

    def _confirm_clean_up(self) -> None:
        """Let cancelled callers go, once no child task is still cleaning up: its reply would be closed."""
        if self._awaiting_clean_up and all(reply.is_open for reply in self._unfinished):
            for caller in self._awaiting_clean_up:
                caller.send(None)
        self._awaiting_clean_up = [caller for caller in self._awaiting_clean_up if caller.is_open]

    async def _finish_discards(self) -> None:
        """A shutdown stops the turns, and their files are discarded just before the actor is cancelled."""
        self._mailbox.close()
        with trio.CancelScope(shield=True):
            async for message in self._mailbox:
                if isinstance(message, _Discard):
                    await self._received.delete(_paths_of(message.files))

    # The methods below run in child tasks.

    async def _sweep_hourly(self) -> NoReturn:
        while True:
            with suppress(OSError):  # the next download meets it too, and tells its chat
                await self._received.sweep()
            await trio.sleep(SWEEP_EVERY)

    async def _answer(self, request: _Request) -> None:
        try:
            with request.reply.while_wanted():
                match request:
                    case _Fetch(account, setting, attachments, reply):
                        saved = await self._fetch(account, setting, attachments)
                        if not reply.send(saved):
                            await self._received.delete(_paths_of(saved))
                    case _StageFile(path, workspace, rules, reply):
                        await self._hand_over(await self._staged.add_file(path, workspace, rules), reply)
                    case _StageBytes(name, content, reply):
                        await self._hand_over(await self._staged.add_bytes(name, content), reply)
        except Exception as error:  # a refusal, or a bug, which then ends this request alone
            request.reply.fail(error)
        await self._mailbox.notify(_Finished(request))

    async def _hand_over(self, copy: File, reply: Reply[File]) -> None:
        if not reply.send(copy):
            await self._staged.delete(copy)

    async def _fetch(
        self, account: str, setting: policy.Setting, attachments: Sequence[Attachment]
    ) -> tuple[SavedFile, ...]:
        names = [_checked_name(each, setting) for each in attachments]  # all, before any is downloaded
        folder_name = ".".join(filter(None, (attachments[0].group, secrets.token_hex(8))))
        final, saved = self._received.root / folder_name, []
        with _refusing(attachments[0]):
            async with self._received.adding(final.name + UNFINISHED) as folder:
                incoming = folder / secrets.token_hex(8)  # a name that no sender can guess
                for attachment, name in zip(attachments, names, strict=True):
                    with _refusing(attachment):
                        await self._download(account, attachment, incoming)
                        file = await self._save(incoming, name, _setting_for(attachment, setting))
                    picture = file.picture and final / file.picture.name
                    saved.append(SavedFile(file.name, final / file.name, file.is_image, picture))
                await trio.to_thread.run_sync(folder.rename, final)
        log.info("attachments saved", account=account, files=len(saved))
        return tuple(saved)

    async def _save(self, incoming: Path, name: str, setting: policy.Setting) -> SavedFile:
        """Judge and name a downloaded file. If it is a picture, make sure that a model can look at it."""
        verdict = await trio.to_thread.run_sync(_accept, incoming, name, setting)
        path, shown = incoming.with_name(verdict.name), None
        if verdict.is_picture:
            from claw.attachments.pictures import picture_for_model  # here, to keep an idle claw small

            async with self._conversions:
                shown = await picture_for_model(path)
        return SavedFile(path.name, path, shown is not None, None if shown == path else shown)

    async def _download(self, account: str, attachment: Attachment, path: Path) -> None:
        async with self._slots:
            if not await self._received.sweep(room_for=MAX_DOWNLOADS * MAX_FILE_BYTES):
                raise FileRefused(Refusal.NO_ROOM)
            with trio.move_on_after(DEADLINE):
                async with (
                    self._open_attachment(account, attachment) as chunks,
                    aclosing(_up_to_the_limit(chunks)) as limited,
                ):
                    await write_chunks(path, limited)
                return
            raise FileRefused(Refusal.TOO_SLOW)


def _setting_for(attachment: Attachment, setting: policy.Setting) -> policy.Setting:
    """A voice note is only transcribed, and no agent gets the file."""
    return "any" if attachment.is_voice else setting


def _checked_name(attachment: Attachment, setting: policy.Setting) -> str:
    with _refusing(attachment):
        if attachment.size > MAX_FILE_BYTES:
            raise FileRefused(Refusal.TOO_LARGE)
        return policy.checked_name(attachment.name, _setting_for(attachment, setting))


@contextmanager
def _refusing(attachment: Attachment) -> Iterator[None]:
    """Turn every expected failure into a refusal that names the file."""
    name = policy.shown_name(attachment.name)
    try:
        yield
    except FileRefused as refused:
        refused.name = refused.name or name
        raise
    except ClawError as error:
        raise FileRefused(Refusal.DOWNLOAD_FAILED, name, str(error)) from None
    except OSError as error:
        raise FileRefused(Refusal.NO_ROOM, name, error.strerror or "") from None


async def _up_to_the_limit(chunks: AsyncIterator[bytes]) -> AsyncGenerator[bytes]:
    size = 0
    async for chunk in chunks:
        size += len(chunk)
        if size > MAX_FILE_BYTES:
            raise FileRefused(Refusal.TOO_LARGE)
        yield chunk


def _accept(path: Path, name: str, setting: policy.Setting) -> policy.Verdict:
    """Judge a downloaded file, and rename it. If its name is taken it becomes `name (2)`, and so on."""
    with path.open("rb") as file:
        verdict = policy.judge(name, file.read(policy.SAMPLE_BYTES), setting)
    names = (verdict.name if number == 1 else policy.numbered(verdict.name, number) for number in count(1))
    free = next(name for name in names if not (path.parent / name).exists())
    path.rename(path.parent / free)
    return policy.Verdict(free, verdict.is_picture)


def _paths_of(files: Sequence[SavedFile]) -> Iterator[Path]:
    """The files and their copies. It reads the disk as it goes, so the store's thread must consume it."""
    for file in files:
        if file.picture:
            yield from (*picture_parts(file.picture), file.picture)
        yield file.path
