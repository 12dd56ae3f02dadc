"""A turn: one prompt's way through prepare, start, run and finish. It ends in exactly one way."""

from collections.abc import Sequence
from functools import partial

import trio
from msgspec.structs import replace

from claw.chat.agent_names import title_of
from claw.chat.chat import Chat, Refused
from claw.chat.job import Job, Placement
from claw.chat.joining import is_all_from, parts_of
from claw.chat.offers import is_failed_task
from claw.chat.plans import ChatPlan
from claw.chat.roundtable.checkpoints import minutes_note
from claw.chat.services import Services
from claw.chat.turn.changes import TurnChanges, undo_note
from claw.chat.turn.companions import CompanionWait
from claw.chat.turn.failure import end_failed
from claw.chat.turn.files import PartlyRefused, PromptFiles
from claw.chat.turn.inquiries import Inquiries
from claw.chat.turn.pending import FilesJob
from claw.chat.turn.prompt import PLAN_ONLY, Prompt, Setup
from claw.chat.turn.rereading import reread
from claw.chat.turn.run import AgentRun
from claw.chat.turn.voice import NotHeard, transcribed
from claw.config.settings import Project, Settings
from claw.core.capabilities import obstacle_for
from claw.core.inbound import Event, Message
from claw.core.log import log
from claw.core.outbound import Ending, Progress
from claw.core.pool import Slot
from claw.core.turns import AgentError, Failure
from claw.store.plans import SavedPlan
from claw.system.sandbox.disk import real
from claw.texts import Say, paragraphs


class Turn(Job):
    """The job that runs one prompt on an agent."""

    stop_notice = Say.STOPPED_TURN_UNSAVED
    _run_kind = AgentRun

    def __init__(
        self, services: Services, chat: Chat, prompt: Prompt, behind: Sequence[FilesJob] = ()
    ) -> None:
        """`behind` are the files that were still on their way when the prompt came."""
        self.event = prompt.event
        self.prompt = prompt
        self.behind = behind
        self._services = services
        self._store = store = services.store
        self._chat = chat
        self._companions = CompanionWait(chat, is_needed=prompt.may_have_companions)
        self._choices = services.choices(chat)
        self._roster = roster = services.roster(chat)
        self._files = PromptFiles(chat, roster, store, services.files)
        self._plans = ChatPlan(chat, store)
        self._run = self._run_kind(services, chat, prompt, self._files)
        self._changes = TurnChanges(services, chat, reports=not prompt.event.relayed_by)
        self._project: Project | None = None
        self._agent: str | None = None
        self._chosen_under: Settings | None = None  # the settings that those two were read from
        self._is_planning = prompt.purpose == "plan"
        self._ended = False
        self._scope = trio.CancelScope()

    @property
    def is_working(self) -> bool:
        return not self._ended and not self._scope.cancel_called

    @property
    def is_preparing(self) -> bool:
        return self.is_working and self.started_at is None

    @property
    def has_ended(self) -> bool:
        return self._ended

    @property
    def takes_steering(self) -> bool:
        return self.is_working and (self._run.thread is None or self._run.steer is not None)

    @property
    def can_steer(self) -> bool:
        return self.prompt.origin == "person" and self.prompt.is_plain and not self.prompt.files

    @property
    def progress(self) -> Progress:
        return self._run.indicators.preview.snapshot()

    @property
    def waits_for(self) -> list[str]:
        return self._run.waits_for

    @property
    def inquiries(self) -> Inquiries:
        return self._run.inquiries

    def fix_choices(self) -> None:
        # Behind any write that an earlier command still has to make.
        self._store.save(self._chat.key, self._read_choices)

    def _read_choices(self) -> None:
        self._project = self._find_project()
        self._agent = self._choices.agent_in(self._project)
        self._chosen_under = self._services.settings

    def _find_project(self) -> Project | None:
        return self._choices.project

    def _missing_project(self) -> str:
        return self._chat.text(Say.PROJECT_MISSING)

    @property
    def _settings_have_changed(self) -> bool:
        return self._chosen_under is not self._services.settings

    def _require_project(self) -> Project:
        """The project with the rights that the settings give now. Raises `Refused`.

        A task stays with the agent and the folder that it was sent to.
        """
        if self._settings_have_changed and (earlier := self._project):
            self._project, self._chosen_under = self._find_project(), self._services.settings
            if self._project and self._project.own_folder != earlier.own_folder:
                self._project = None
                raise Refused(self._chat.text(Say.SETTINGS_NARROWED))
        project = self._project
        # A folder under a root may have been replaced by a link since it was found.
        if project is None or (project.is_found and real(project.own_folder) != project.own_folder):
            raise Refused(self._missing_project())
        return project

    def expect_companion(self) -> None:
        self._companions.extend()

    def cancel(self) -> None:
        self._run.withdraw_questions()
        self._changes.hold_summary()
        self._scope.cancel()

    def after_stop(self) -> None:
        self._changes.release_summary()

    async def steer(self, text: str, source: Event) -> bool:
        """Add words to the running turn. False if the agent certainly did not take them."""
        known = {part.ref.sender for each in self._run.steers for part in parts_of(each)}
        if not is_all_from(source, known):
            self._run.steers.append(source)
        return self._run.steer is not None and self.is_working and await self._run.steer(text)

    def share_purpose(self, message: Message) -> None:
        """A message is meant for this turn. If it runs by itself after all, it only plans if this does."""
        if self._is_planning and self.is_working:
            key = self._chat.key
            self._store.save(key, partial(self._store.messages.set_only_plans, key, message.ref))

    async def run(self) -> None:
        try:
            with self._scope:
                try:
                    await self._run_steps()
                except Refused as why:
                    self._refuse(why)
        finally:
            self._run.withdraw_questions()
            self._files.discard()
            if self._run.commentary and not self._ended:  # the preview that showed it is about to go
                said = paragraphs(self._chat.text(Say.SAID_BEFORE_STOP), *self._run.commentary)
                self._chat.notify(self.event, said)
            await self._changes.end(has_run=self.started_at is not None)
            await self._run.release()

    async def _run_steps(self) -> None:
        setup = await self._prepare()
        async with self._services.pool.slot(self._run.indicators.show_place) as slot:
            is_outdated = await self._take_in_edits() or await self._files.pending_has_changed()
            if is_outdated or self._settings_have_changed:
                setup = await self._prepare()
            if setup.purpose != "compact":
                await self._changes.begin(
                    setup.project,
                    setup.workspace,
                    partial(self._run.may_have_written, setup),
                    self.event.ref.id,
                )
            await self._store.retry(partial(self._start, setup), after=self._chat.key)
            if not self.is_working:
                return  # it was stopped or replaced at the last moment
            self.started_at = trio.current_time()
            async with trio.open_nursery() as nursery:
                self._run.indicators.start(nursery)
                # Nothing is awaited between having the answer and saving it, so a stop cannot lose it.
                await self._run_and_finish(setup, slot)
                nursery.cancel_scope.cancel()

    # Prepare: gather the words and the files, and decide everything.

    async def _prepare(self) -> Setup:
        """It holds no slot, so a slow download delays no other chat. Raises `Refused`."""
        chat, store = self._chat, self._store
        await self._companions.wait()
        if any(job.refused for job in self.behind) and not self.prompt.skips_refused:
            raise PartlyRefused(chat.text(Say.EARLIER_FILE_REFUSED))
        project = await store.retry(self._require_project, after=chat.key)
        if is_failed_task(self.event) and self.event.place != project.place:  # a queued /project has moved it
            raise Refused(chat.text(Say.RETRY_PROJECT_LEFT))
        if project.branch and not project.workspace.folder.is_dir():
            raise Refused(chat.text(Say.WORKTREE_GONE, name=chat.name(project.branch)))
        await self._put_into_words()
        # Files that wait for the next task must not be lost to a summary.
        prompt = self.prompt if self.prompt.purpose == "compact" else await self._files.fetch(self.prompt)
        if self._files.reasons and not prompt.skips_refused:
            raise PartlyRefused(paragraphs(*self._files.reasons))
        setup = await store.retry(partial(self._decide, prompt, project))
        await store.retry(partial(self._require_same_target, setup))
        self._is_planning = setup.purpose == "plan"
        if self._is_planning:
            await self._require_read_only(setup.agent)
        return setup

    def _require_same_target(self, setup: Setup) -> None:
        """A retried `/compact` must not replace another thread by a summary. Raises `Refused`."""
        target = self._store.messages.target(self._chat.key, self.event.ref)
        if target and (target.agent != setup.agent or target.thread not in (None, setup.thread)):
            raise Refused(self._chat.text(Say.RETRY_TARGET_LEFT))

    async def _require_read_only(self, agent: str) -> None:
        """An agent's own plan mode still lets its shell write. Raises `Refused`."""
        chat, agents = self._chat, self._services.pool.agents
        if not agents.reads_only(agent) and (obstacle := await obstacle_for(agents, agent)):
            title, why = title_of(agent), chat.text(Say[obstacle.name])
            raise Refused(chat.text(Say.CANNOT_PLAN, agent=title, why=why))

    async def _put_into_words(self) -> None:
        """Transcribe the voice notes that the prompt may use. A second call finds none left."""
        self.prompt = await self._store.retry(partial(self._files.screen, self.prompt))
        self.prompt = await transcribed(self._services, self._chat, self.prompt)

    async def _take_in_edits(self) -> bool:
        """Where the service tells of no edit, look for one. True if the prompt has changed."""
        if edited := await reread(self._services, self._chat, self.event, self.prompt.arrived_at):
            self.event, self.prompt = edited, Prompt.from_message(edited)
            return True
        return False

    def _decide(self, prompt: Prompt, project: Project) -> Setup:
        chat, profiles = self._chat, self._services.profiles
        agent, text, purpose = self._services.renames.current(self._agent), prompt.text, prompt.purpose
        if prompt.is_plain and self._store.messages.only_plans(chat.key, self.event.ref.id):
            followed, purpose = self._plans.waiting_in(project.place), "plan"
        else:
            followed = self._followed_plan(project)
        if followed:
            agent, purpose = followed.agent, "plan" if prompt.is_plain else purpose
        elif purpose in ("task", "plan"):
            agent, text = self._choices.addressee(text, agent)
        if self._services.pool.agents.traits(agent or "").is_profile and profiles.trouble:
            chat.notify(
                self.event, chat.text(Say.PROFILES_BROKEN, trouble=profiles.trouble_in(chat.language))
            )
        if agent is None:
            raise Refused(chat.text(Say.NEEDS_CODER))
        takes_minutes = prompt.origin == "person" and purpose in ("task", "plan")
        minutes = minutes_note(self._store.roundtables, chat.key, project) if takes_minutes else ""
        words = replace(prompt, text=text).for_agent(self._files.pending_forwards)
        model, effort = self._choices.model_for(agent, project)
        folders = self._store.chat_folders
        undone = undo_note(folders.reverted(chat.key, project.place)) if purpose in ("task", "plan") else ""
        thread = followed.thread if followed else self._store.chats.current_threads(chat.key).get(agent)
        thread_folder = (folders.of_thread(chat.key, thread) or project.own_folder) if thread else None
        return Setup(
            text=words + minutes + undone + self._files.note + (PLAN_ONLY if purpose == "plan" else ""),
            images=self._files.images,
            files=self._files.paths,
            project=project,
            agent=agent,
            model=model,
            effort=effort,
            thread=thread,
            purpose=purpose,
            command=prompt.command,
            needs_thread=followed is not None or purpose == "compact",
            has_minutes=bool(minutes),
            tells_of_undo=bool(undone),
            thread_folder=thread_folder if thread_folder != project.workspace.folder else None,
        )

    def _followed_plan(self, project: Project) -> SavedPlan | None:
        """The agent's plan that this turn revises or carries out, if any. Raises `Refused`."""
        if not (self.prompt.is_plain and self.prompt.origin == "person") or is_failed_task(self.event):
            return None
        return self._plans.revised_by(parts_of(self.event)[0].ref.sender, project.place)

    # Start: check what may have changed during the wait for a slot.

    def _start(self, setup: Setup) -> None:
        """Raises `Refused`."""
        if not self.is_working:
            return
        if not self._roster.allows(self.prompt.user):
            raise Refused(self._chat.text(Say.SENDER_REVOKED))
        if self._require_project().workspace != setup.project.workspace:
            raise Refused(self._chat.text(Say.SETTINGS_NARROWED))  # in the moment since it was prepared
        self._files.check()
        with self._store.transaction():
            self._mark_started()
            if self._changes.has_checkpoint:
                self.stop_notice = Say.STOPPED_TURN
                self._store.messages.set_has_checkpoint(self._chat.key, self.event.ref)
            if self._is_planning:  # for a retry, and for the rest of a long paste
                self._store.messages.set_only_plans(self._chat.key, self.event.ref)
            if target := setup.target:
                self._store.messages.set_target(self._chat.key, self.event.ref, target)

    def _mark_started(self) -> None:
        self._chat.mark_running(self.event)

    # Run, and finish: store the ending with its reply.

    async def _run_and_finish(self, setup: Setup, slot: Slot) -> None:
        chat = self._chat
        try:
            answer = await self._run.answer(setup, slot)
        except AgentError as error:
            log.warning("turn failed", chat=chat.key.tag, msg=self.event.ref.id, outcome=error.failure.value)
            if error.failure is Failure.THREAD_GONE and setup.needs_thread:
                self._finish("failed", chat.text(Say.THREAD_NEEDED))
                return
            self._ended, said = True, paragraphs(*self._run.commentary)
            end_failed(
                self._services,
                chat,
                self.event,
                self._files,
                setup.agent,
                error,
                said,
                self.progress,
                has_checkpoint=self._changes.has_checkpoint,
            )
            return
        self._ended, answer = True, paragraphs(*self._run.commentary, answer)
        self._store.save(chat.key, partial(self._end_answered, setup, answer, self.progress))

    def _end_answered(self, setup: Setup, answer: str, shown: Progress) -> None:
        chat, thread = self._chat, self._run.thread
        if setup.has_minutes:
            self._store.roundtables.erase_minutes(chat.key)
        is_plan = bool(answer) and (setup.purpose == "plan" or self._run.has_only_planned)
        reply = answer or chat.text(Say.COMPACTED if setup.purpose == "compact" else Say.NO_ANSWER)
        reply = self._choices.signed(reply, setup.agent, self.prompt.text, follows_plan=setup.needs_thread)
        if chat.end(self.event, "answered", reply, shown) and is_plan and thread:
            chat.post_answer(self._plans.offer(self.event, setup.project.place, setup.agent, thread))

    def _finish(self, ending: Ending, reply: str) -> None:
        self._ended = True
        self._store.save(self._chat.key, partial(self._chat.end, self.event, ending, reply, self.progress))

    def _refuse(self, why: Refused) -> None:
        """End a turn that has not started."""
        if not self.is_working:
            return  # whatever cancelled it ends the message
        self._ended = True
        if self._may_run_later(why):
            self._files.keep()
        self._store.save(self._chat.key, partial(self._end_refused, why))

    def _may_run_later(self, why: Refused) -> bool:
        return isinstance(why, PartlyRefused | NotHeard) and not self.event.relayed_by

    def _end_refused(self, why: Refused) -> None:
        """If a file or a voice note is the cause, offer to run the rest."""
        chat, event, offers = self._chat, self.event, self._services.offers
        if not (self._may_run_later(why) and isinstance(event, Message)):
            chat.end(event, "refused", self._refusal(why))
            return
        if isinstance(why, NotHeard):
            offer = offers.make(chat, event, chat.text(Say.ASK_TRY_AGAIN), Say.TRY_AGAIN)
        else:
            asked, saved = chat.text(Say.ASK_RUN_WITHOUT), self._files.fetched
            offer = offers.make(chat, event, asked, Say.RUN_WITHOUT, "run_without_refused", saved)
        chat.end_with_offer(event, "refused", self._refusal(why), offer)

    def _refusal(self, why: Refused) -> str:
        return self._chat.text(Say.NOT_RUN, why=why)


class CheckedTurn(Turn):
    """A turn that is checked as soon as it arrives. If that ends it, it does not wait for those ahead."""

    placement = Placement.STEER

    def __init__(
        self, services: Services, chat: Chat, prompt: Prompt, behind: Sequence[FilesJob] = ()
    ) -> None:
        super().__init__(services, chat, prompt, behind)
        self._checking = trio.CancelScope()

    def cancel(self) -> None:
        self._checking.cancel()
        super().cancel()

    async def try_early(self) -> bool:
        with self._checking:
            try:
                await self._check()
            except Refused as why:
                self._refuse(why)
        return not self.is_working

    async def _check(self) -> None:
        """Return to let the turn run in its place in the queue, unless it has ended. Raises `Refused`."""
        raise NotImplementedError
