"""One entrant's part in a race: its folder, its turn, the measuring of its result, and its check."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import trio
from msgspec.structs import replace

from claw.chat.chat import Chat, Refused, shortened
from claw.chat.race.rules import Attempt, CheckRun, Race, Result
from claw.chat.services import Services
from claw.chat.turn.blocked import BlockNotices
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
from claw.core.turns import AgentError, Remark, TurnEvent, TurnStarted
from claw.delivery.markdown_blocks import encodable
from claw.texts import Say, paragraphs
from claw.workspace.checkpoints import Checkpoints
from claw.workspace.diffs import diff_of_turn
from claw.workspace.git import Declined, as_declined
from claw.workspace.objects import Objects, Snapshot, names_in
from claw.workspace.patches import FilePatch, read_patch
from claw.workspace.race_folders import make_folder, moved_into
from claw.workspace.sandboxed import run_line
from claw.workspace.screen import Rules, Screen
from claw.workspace.touched_tests import touched_tests

MAX_REPORT = 6_000  # characters that are kept of an agent's answer
MAX_FLAGGED = 200  # tests that are kept by name
FOR_REVIEW = 40_000  # bytes of a result's diff


def entrants_project(settings: Settings, project: Project, race: Race, number: int) -> Project:
    return moved_into(
        project, settings.paths.race_folder(project.own_folder, race.id, number) / race.subfolder
    )


class _EntrantRun(AgentRun):
    """An agent's turn, whose thread and words stay out of the chat unless it wins.

    It asks for approvals as usual, but no questions: an answer would help one entrant alone.
    """

    may_commit = False

    def __init__(
        self,
        services: Services,
        chat: Chat,
        prompt: Prompt,
        files: PromptFiles,
        title: str,
        on_change: Callable[[], None],
    ) -> None:
        super().__init__(services, chat, prompt, files, title=title)
        self.model = ""
        self._on_change = on_change

    def _asker(self, slot: Slot, agent: str) -> Ask | None:
        return None

    def _on_event(self, setup: Setup, blocks: BlockNotices, usage: UsageMeter, event: TurnEvent) -> None:
        if isinstance(event, TurnStarted):
            self.model = event.model
            self._services.background(self._chat).include(setup.agent, event.thread)
        if not isinstance(event, Remark):
            super()._on_event(setup, blocks, usage, event)
        self._on_change()

    def _count_turn(self, setup: Setup, thread: str, model: str) -> None:
        """The chat lists only the winner's thread."""


class EntrantWork:
    """The tasks of one entrant. A failure becomes a part of their result, so that the race goes on."""

    def __init__(
        self,
        services: Services,
        chat: Chat,
        prompt: Prompt,
        files: PromptFiles,
        setup: Setup,
        title: str,
        on_change: Callable[[], None],
    ) -> None:
        """`setup` has the entrant's own folder, agent and model."""
        self.run = _EntrantRun(services, chat, prompt, files, title, on_change)
        self.has_slot = False
        self.diff = ""  # of its result, for the review
        self._services = services
        self._chat = chat
        self._user = prompt.user
        self._setup = setup
        self._place = place_of(services, setup.project)
        self._workflow = setup.project.workflow
        self._on_change = on_change

    @property
    def progress(self) -> Progress:
        return self.run.indicators.preview.snapshot()

    async def prepare(self, race: Race, number: int, source: Project, saved: tuple[Objects, Snapshot]) -> str:
        """Make its folder. Return why that failed, or nothing."""
        top = self._services.settings.paths.race_folder(source.own_folder, race.id, number)
        try:
            await make_folder(place_of(self._services, source), saved, top, self._place, self._workflow.copy)
        except (Declined, OSError) as why:
            return self._explain(why)
        return ""

    async def work(self, race: Race) -> Attempt:
        chat, ask, attempt = self._chat, partial(self._services.workspaces.ask, self._place.folder), Attempt()
        try:
            async with self._services.pool.slot(lambda _: None) as slot:
                self.has_slot = True
                self._on_change()
                await self._require_access()
                attempt = Attempt(setup_trouble=await self._set_up())
                # The race reports the changes itself, so a restart must not sum them up as a turn's.
                begun = await ask(lambda folder: folder.begin(race.id, chat.key, lambda: True, is_quiet=True))
                try:
                    if not begun.has_checkpoint:
                        raise begun.trouble or Declined(Say.FOLDER_TOO_LARGE)
                    attempt = await self._take_turn(attempt, slot)
                except BaseException:  # or the folder's actor would wait for the turn's end for ever
                    await self._services.workspaces.tell(
                        self._place.folder, lambda folder: folder.end(race.id, has_run=False)
                    )
                    raise
            return replace(attempt, result=await ask(partial(self._measure, race)))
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
        if not await self._services.store.retry(
            partial(self._services.roster(self._chat).allows, self._user)
        ):
            raise Refused(self._chat.text(Say.SENDER_REVOKED))

    async def _set_up(self) -> str:
        """Return what went wrong, or nothing. The agent may well manage without."""
        if not (line := self._workflow.setup):
            return ""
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

    async def _measure(self, race: Race, folder: Checkpoints) -> Result | None:
        """It comes before the check, so nothing that the check leaves behind is a part of the result."""
        if (summary := await folder.end(race.id, has_run=True)) is None:
            return None
        record, objects = folder.find_turn(self._chat.key, race.id), folder.objects
        assert record.after
        names = names_in(await objects.changes(record.before, record.after))
        before, after = [await objects.entries(each, names) for each in (record.before, record.after)]
        parts = await self._read_diff(objects, record.before, record.after)
        self.diff = await trio.to_thread.run_sync(_for_review, parts)
        found = await trio.to_thread.run_sync(touched_tests, before, after, parts, race.check)
        changed, removed = (tuple(map(encodable, each[:MAX_FLAGGED])) for each in found)
        return Result(summary.files, summary.added, summary.removed, changed, removed)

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


def _for_review(parts: Sequence[FilePatch]) -> str:
    """The shortest files come first, so that a lock file does not crowd out the code."""
    whole = b"".join(part.readable for part in sorted(parts, key=lambda part: len(part.readable)))
    return whole[:FOR_REVIEW].decode(errors="replace") + "\n[the rest is left out]" * (
        len(whole) > FOR_REVIEW
    )
