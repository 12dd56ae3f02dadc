"""One entrant's part in a race: its folder, its turn, the measuring of its result, and its check."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial

import trio
from msgspec import Struct, field
from msgspec.structs import replace

from claw.chat.chat import Chat, Refused, shortened
from claw.chat.race.rules import Attempt, CheckRun, Race, Result
from claw.chat.services import Services
from claw.chat.turn.blocked import MAX_ITEMS, BlockNotices
from claw.chat.turn.files import PromptFiles
from claw.chat.turn.prompt import Prompt, Setup
from claw.chat.turn.run import AgentRun
from claw.chat.turn.usage import UsageMeter
from claw.chat.workflow.check import describe_run
from claw.chat.workflow.job import place_of
from claw.chat.workflow.wording import explain
from claw.config.settings import Project, Settings
from claw.core.capabilities import end_commands
from claw.core.files import FileRefused
from claw.core.inquiries import Ask
from claw.core.log import log
from claw.core.outbound import Progress
from claw.core.pool import Slot
from claw.core.turns import AgentError, Blocked, Remark, TurnEvent, TurnStarted
from claw.delivery.markdown_blocks import encodable
from claw.texts import Say, paragraphs
from claw.workspace.checkpoints import Checkpoints
from claw.workspace.diffs import diff_of_turn
from claw.workspace.git import Declined, as_declined
from claw.workspace.left_behind import Stamps, left_behind, stamps_of
from claw.workspace.objects import Objects, Snapshot, names_in
from claw.workspace.patches import FilePatch, read_patch
from claw.workspace.race_folders import ExtraFiles, make_folder, moved_into
from claw.workspace.sandboxed import run_line
from claw.workspace.screen import Rules, Screen
from claw.workspace.touched_tests import touched_tests

MAX_REPORT = 6_000  # characters that are kept of an agent's answer
MAX_FLAGGED = 200  # files that are kept by name, for each warning
FOR_REVIEW = 40_000  # bytes of a result's diff


def entrants_project(settings: Settings, project: Project, race: Race, number: int) -> Project:
    return moved_into(
        project, settings.paths.race_folder(project.own_folder, race.id, number) / race.subfolder
    )


class Shared(Struct, frozen=True):
    """What all the entrants of one race have in common."""

    services: Services
    chat: Chat
    prompt: Prompt
    project: Project  # the chat's, as it was when the race began
    files: PromptFiles
    on_change: Callable[[], None]  # of what the live message shows
    blocks: set[Blocked] = field(default_factory=set)  # that the chat hears of, so that it does so once


def setup_turn(race: Race) -> str:
    """The id under which an entrant's folder checkpoints `setup`. The agent's turn has the race's id."""
    return f"{race.id}-setup"


class _EntrantRun(AgentRun):
    """An agent's turn, whose thread and words stay out of the chat unless it wins.

    It asks for approvals as usual, but no questions: an answer would help one entrant alone.
    """

    may_commit = False

    def __init__(self, shared: Shared, title: str) -> None:
        super().__init__(shared.services, shared.chat, shared.prompt, shared.files, title=title)
        self.model = ""
        self._shared = shared

    def _asker(self, slot: Slot, agent: str) -> Ask | None:
        return None

    def _on_event(self, setup: Setup, blocks: BlockNotices, usage: UsageMeter, event: TurnEvent) -> None:
        if isinstance(event, TurnStarted):
            self.model = event.model
            self._services.background(self._chat).include(setup.agent, event.thread)
        if isinstance(event, Blocked):
            event = replace(event, subject=event.subject.removeprefix(f"{setup.workspace.folder}/"))
            if event in self._shared.blocks or len(self._shared.blocks) >= MAX_ITEMS:
                return
            self._shared.blocks.add(event)
        if not isinstance(event, Remark):
            super()._on_event(setup, blocks, usage, event)
        self._shared.on_change()

    def _count_turn(self, setup: Setup, thread: str, model: str) -> None:
        """The chat lists only the winner's thread."""


class EntrantWork:
    """The tasks of one entrant. A failure becomes a part of their result, so that the race goes on."""

    def __init__(self, shared: Shared, setup: Setup, title: str) -> None:
        """`setup` has the entrant's own folder, agent and model."""
        self.run = _EntrantRun(shared, title)
        self.title = title
        self.has_slot = False
        self.diff = ""  # of its result, for the review
        self._services = shared.services
        self._chat = shared.chat
        self._project = shared.project
        self._user = shared.prompt.user
        self._on_change = shared.on_change
        self._setup = setup
        self._place = place_of(shared.services, setup.project)
        self._workflow = setup.project.workflow
        self._extra_files = ExtraFiles([], [])

    @property
    def progress(self) -> Progress:
        return self.run.indicators.preview.snapshot()

    async def prepare(self, race: Race, number: int, source: Project, saved: tuple[Objects, Snapshot]) -> str:
        """Make its folder. Return why that failed, or nothing."""
        top = self._services.settings.paths.race_folder(source.own_folder, race.id, number)
        try:
            self._extra_files = await make_folder(
                place_of(self._services, source), saved, top, self._place, self._workflow.copy
            )
        except (Declined, OSError) as why:
            return self._explain(why)
        return ""

    async def work(self, race: Race) -> Attempt:
        attempt, folder = Attempt(missing=_flagged(self._extra_files.missing)), self._place.folder
        try:
            async with self._services.pool.slot(lambda _: None) as slot:
                self.has_slot = True
                self._on_change()
                await self._require_access()
                attempt = replace(attempt, setup_trouble=await self._set_up(race))
                copied = await trio.to_thread.run_sync(stamps_of, folder, self._extra_files.copied)
                async with self._between_checkpoints(race.id):
                    attempt = await self._take_turn(attempt, slot)
            return await self._services.workspaces.ask(folder, partial(self._measure, race, attempt, copied))
        except (Refused, Declined, OSError) as why:
            return replace(attempt, failure=self._explain(why))

    async def check(self, race: Race) -> CheckRun:
        try:
            await self._require_access()
            ran = await run_line(self._place, race.check)
        except (Refused, Declined, OSError) as why:
            return CheckRun("not_run", self._explain(why))
        details = encodable(describe_run(self._chat, race.check, ran))
        return CheckRun("timed_out" if ran.status is None else "failed" if ran.status else "passed", details)

    async def _require_access(self) -> None:
        """It may have been taken away while the entrant waited. Raises `Refused`."""
        services, chat = self._services, self._chat
        if not await services.store.retry(partial(services.roster(chat).allows, self._user)):
            raise Refused(chat.text(Say.SENDER_REVOKED))
        if not await services.store.retry(partial(services.choices(chat).still_permits, self._project)):
            raise Refused(chat.text(Say.SETTINGS_NARROWED))

    @asynccontextmanager
    async def _between_checkpoints(self, turn: str) -> AsyncIterator[None]:
        """The race reports the changes itself, so a restart must not sum them up. Raises `Declined`."""
        workspaces, key, folder = self._services.workspaces, self._chat.key, self._place.folder
        try:
            begun = await workspaces.ask(
                folder, lambda each: each.begin(turn, key, lambda: True, is_quiet=True)
            )
            if not begun.has_checkpoint:
                raise begun.trouble or Declined(Say.FOLDER_TOO_LARGE)
            yield
            await workspaces.ask(folder, lambda each: each.end(turn, has_run=True))
        except BaseException:  # or the folder's actor would wait for the turn's end for ever
            await workspaces.tell(folder, lambda each: each.end(turn, has_run=False))
            raise

    async def _set_up(self, race: Race) -> str:
        """Return what went wrong, or nothing. The agent may well manage without."""
        if not (line := self._workflow.setup):
            return ""
        async with self._between_checkpoints(setup_turn(race)):
            try:
                ran = await run_line(self._place, line)
            except Declined as why:
                return self._explain(why)
        return "" if ran.status == 0 else encodable(describe_run(self._chat, line, ran))

    async def _take_turn(self, attempt: Attempt, slot: Slot) -> Attempt:
        run, agent, answer, failure, began = self.run, self._setup.agent, "", "", trio.current_time()
        try:
            answer = await run.answer(self._setup, slot)
        except AgentError as error:
            log.warning("entrant failed", chat=self._chat.key.tag, outcome=error.failure.value)
            failure = self._chat.explain(error, agent)
        except Exception:
            log.exception("entrant failed", chat=self._chat.key.tag)
            failure = self._chat.text(Say.CRASHED, what=self._chat.text(Say.THIS_TASK))
        finally:
            seconds = trio.current_time() - began
            run.withdraw_questions()
            await run.release()
        if run.thread:  # a command that is left running could change the result, or upset the checks
            await end_commands(self._services.pool.agents, agent, run.thread)
        return replace(
            attempt,
            failure=encodable(failure),
            report=encodable(shortened(answer or paragraphs(*run.commentary), MAX_REPORT)),
            thread=run.thread or "",
            model=run.model,
            seconds=seconds,
            tokens=self.progress.usage,
        )

    async def _measure(self, race: Race, attempt: Attempt, copied: Stamps, folder: Checkpoints) -> Attempt:
        """It comes before the check, so nothing that the check leaves behind is a part of the result."""
        if (turn := folder.changes_of(race.id)) is None:
            return attempt
        objects = folder.objects
        changes = await objects.changes(*turn)
        before, after = [await objects.entries(each, names_in(changes)) for each in turn]
        deleted = {name: entry for name, entry in before.items() if name not in after}
        left = await trio.to_thread.run_sync(left_behind, objects, *turn, deleted, copied)
        parts = await self._read_diff(objects, *turn)
        self.diff = await trio.to_thread.run_sync(_for_review, parts)
        tests = await trio.to_thread.run_sync(touched_tests, before, after, parts, race.check)
        added, removed = (
            sum(each.added for each in changes.values()),
            sum(each.removed for each in changes.values()),
        )
        result = Result(len(changes), added, removed, *map(_flagged, tests))
        moved = tuple(map(encodable, left.moved))
        return replace(attempt, result=result, unsaved=_flagged(left.unsaved), moved=moved)

    async def _read_diff(self, objects: Objects, before: Snapshot, after: Snapshot) -> list[FilePatch]:
        """The reviewer is shown no more than someone other than the owner would be."""
        settings = self._services.settings
        rules = Rules(settings, self._services.profiles.all(), for_owner=False)
        with suppress(FileRefused):
            screen = await trio.to_thread.run_sync(Screen, settings.paths, self._place.workspace, rules)
            changes = await diff_of_turn(objects, before, after, screen, "")
            parts = await trio.to_thread.run_sync(read_patch, changes.patch)
            return [part._replace(name=part.name.removeprefix(changes.prefix)) for part in parts]
        return []

    def _explain(self, why: Refused | Declined | OSError) -> str:
        return encodable(str(why) if isinstance(why, Refused) else explain(self._chat, as_declined(why)))


def _flagged(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(map(encodable, names[:MAX_FLAGGED]))


def _for_review(parts: Sequence[FilePatch]) -> str:
    """The shortest files come first, so that a lock file does not crowd out the code."""
    whole = b"".join(part.readable for part in sorted(parts, key=lambda part: len(part.readable)))
    shown = whole[:FOR_REVIEW].decode(errors="replace")
    return f"{shown}\n[the rest is left out]" if len(whole) > FOR_REVIEW else shown
