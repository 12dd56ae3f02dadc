"""The files as chats and reviews get them: whatever goes out is screened for the person who asked."""

from collections.abc import Callable, Sequence

import trio

from claw.attachments.fetcher import Fetcher
from claw.attachments.outgoing import check_by_name
from claw.chat.services import Services
from claw.config.profiles import ProfileFile
from claw.config.settings import Settings
from claw.core.files import Attachment, Changes, DiffScope, Files, SavedFile
from claw.core.inbound import Event
from claw.core.outbound import File
from claw.core.turns import Workspace
from claw.workspace.screen import Rules


class ScreenedFiles:
    """Makes `ChatFiles` of any `Files`.

    claw's own `Fetcher` judges each file as it opens it. For a program's own `Files`, claw can only judge the
    path beforehand, and passes its diff on as it is.
    """

    def __init__(self, files: Files, services: Callable[[], Services]) -> None:
        self._files = files
        self._fetcher = files if type(files) is Fetcher else None  # a subclass may have its own `stage`
        self._services = services

    async def stage_for(self, asker: Event, path: str, workspace: Workspace) -> File:
        rules = await self._services().rules_for(asker)
        if self._fetcher:
            return await self._fetcher.stage(path, workspace, rules)
        await trio.to_thread.run_sync(check_by_name, path, workspace, self._services().settings.paths, rules)
        return await self._files.stage(path, workspace)

    async def changes_for(
        self, asker: Event, workspace: Workspace, scope: DiffScope | None = None
    ) -> Changes:
        if self._fetcher or (scope and scope != DiffScope()):
            from claw.workspace.diffs import diff  # rarely needed

            rules = await self._services().rules_for(asker)
            return await diff(workspace, self._services().settings.paths, rules, scope)
        return Changes(await self._files.diff(workspace))

    # The rest is passed through.

    async def fetch(self, account: str, attachments: Sequence[Attachment]) -> tuple[SavedFile, ...]:
        return await self._files.fetch(account, attachments)

    def discard(self, files: Sequence[SavedFile]) -> None:
        self._files.discard(files)

    async def stage(self, path: str, workspace: Workspace) -> File:
        return await self._files.stage(path, workspace)

    async def stage_bytes(self, name: str, content: bytes) -> File:
        return await self._files.stage_bytes(name, content)

    async def diff(self, workspace: Workspace) -> bytes:
        return await self._files.diff(workspace)


async def changes_to_review(settings: Settings, profiles: ProfileFile, workspace: Workspace) -> Changes:
    """The uncommitted changes, for an agent that has no shell to find them. Raises `FileRefused`.

    They are screened as `/diff` screens them for someone other than the owner.
    """
    from claw.workspace.diffs import diff

    return await diff(workspace, settings.paths, Rules(settings, profiles.all(), for_owner=False))
