"""The actor that brings in every link's attachments, a few at a time."""

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import trio

from claw.attachments import policy
from claw.attachments.storage import Storage, free_path
from claw.config.paths import Paths
from claw.core.errors import ClawError
from claw.core.files import MAX_FILE_BYTES, Attachment, Download, FileRefused, Refusal, SavedFile
from claw.core.log import log
from claw.core.outbound import File
from claw.core.turns import Workspace

if TYPE_CHECKING:
    from claw.attachments.download import Connect
    from claw.attachments.guard import Resolve

MAX_DOWNLOADS = 4  # at once
DEADLINE = 180.0  # seconds for one file
SWEEP_EVERY = 3600.0
_INCOMING = ".incoming"  # which the policy refuses as a name, so no saved file has it


class Fetcher:
    """Implements `Files`. A download runs in its caller's task, so cancelling the caller ends it."""

    def __init__(
        self,
        paths: Paths,
        downloads: Mapping[str, Download],
        *,
        resolve: "Resolve | None" = None,
        connect: "Connect | None" = None,
    ) -> None:
        self._paths = paths
        self._downloads = downloads
        self._resolve = resolve
        self._connect = connect
        self._storage = Storage(paths.attachments / "in")
        self._slots = trio.Semaphore(MAX_DOWNLOADS)

    async def serve(self) -> NoReturn:
        while True:
            self._storage.sweep()
            await trio.sleep(SWEEP_EVERY)

    async def fetch(self, account: str, attachments: Sequence[Attachment]) -> tuple[SavedFile, ...]:
        if not attachments:
            return ()
        names = [_vetted_name(attachment) for attachment in attachments]  # all, before any is downloaded
        saved = []
        with _refusing(attachments[0]), self._storage.new_folder() as (folder, final):
            for attachment, name in zip(attachments, names, strict=True):
                with _refusing(attachment):
                    await self._download(account, attachment, folder / _INCOMING)
                    verdict = policy.judge(name, *_ends(folder / _INCOMING))
                    path = (folder / _INCOMING).rename(free_path(folder, verdict.name))
                saved.append(SavedFile(path.name, final / path.name, verdict.is_image))
        log.info("attachments saved", account=account, files=len(saved))
        return tuple(saved)

    def discard(self, files: Sequence[SavedFile]) -> None:
        for file in files:
            self._storage.remove(file.path)

    # The imports below wait for the first use, to keep an idle service small.
    async def stage(self, path: str, workspace: Workspace) -> File:
        from claw.attachments import outgoing

        return await outgoing.stage(path, workspace, self._paths)

    async def stage_bytes(self, name: str, content: bytes) -> File:
        from claw.attachments import outgoing

        return await outgoing.stage_bytes(name, content, self._paths)

    async def diff(self, workspace: Workspace) -> bytes:
        from claw.attachments import gitdiff

        return await gitdiff.diff(workspace, self._paths)

    async def _download(self, account: str, attachment: Attachment, path: Path) -> None:
        async with self._slots:
            if not await trio.to_thread.run_sync(self._storage.sweep, MAX_DOWNLOADS * MAX_FILE_BYTES):
                raise FileRefused(Refusal.NO_ROOM)
            with trio.move_on_after(DEADLINE):
                async with self._open(account, attachment) as chunks:
                    await _write(chunks, path)
                return
        raise FileRefused(Refusal.TOO_SLOW)

    def _open(self, account: str, file: Attachment) -> AbstractAsyncContextManager[AsyncIterator[bytes]]:
        if file.handle and account in self._downloads:
            return self._downloads[account](file.handle)
        from claw.attachments.download import open_url
        from claw.attachments.guard import system_resolve
        from claw.net.http import open_client

        return open_url(file.url, self._resolve or system_resolve, self._connect or open_client)


def _vetted_name(attachment: Attachment) -> str:
    with _refusing(attachment):
        if attachment.size > MAX_FILE_BYTES:
            raise FileRefused(Refusal.TOO_LARGE)
        return policy.checked_name(attachment.name)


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


async def _write(chunks: AsyncIterator[bytes], path: Path) -> None:
    await trio.Path(path).touch(0o600)
    async with await trio.open_file(path, "wb") as file:
        size = 0
        async for chunk in chunks:
            size += len(chunk)
            if size > MAX_FILE_BYTES:
                raise FileRefused(Refusal.TOO_LARGE)
            await file.write(chunk)


def _ends(path: Path) -> tuple[bytes, bytes]:
    with path.open("rb") as file:
        head = file.read(policy.SAMPLE_BYTES)
        file.seek(max(0, path.stat().st_size - policy.SAMPLE_BYTES))
        return head, file.read()
