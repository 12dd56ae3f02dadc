"""A turn: one prompt's way through prepare, start, run and finish. It ends in exactly one way."""

from collections.abc import Sequence
from functools import partial

import trio
from msgspec.structs import replace

from claw.chat.chat import Chat, Refused
from claw.chat.choices import agent_named_in
from claw.chat.job import Job
from claw.chat.levels import rights_in
from claw.chat.roundtable.checkpoints import minutes_note
from claw.chat.services import Services
from claw.chat.turn.approvals import Approvals
from claw.chat.turn.blocked import BlockNotices
from claw.chat.turn.companions import CompanionWait
from claw.chat.turn.delegation import Delegation, silence_timeout
from claw.chat.turn.files import PartlyRefused, PromptFiles
from claw.chat.turn.pending import FilesJob
from claw.chat.turn.progress import Indicators, LateMessages, paragraphs
from claw.chat.turn.prompt import Plan, Prompt
from claw.chat.turn.rereading import reread
from claw.chat.turn.tools import ToolContext, tools_for
from claw.chat.turn.voice import NotHeard, transcribed
from claw.config.settings import Project
from claw.core.inbound import Message
from claw.core.log import log
from claw.core.outbound import Ending, Progress, Question
from claw.core.pool import Slot
from claw.core.silence import Silence
from claw.core.turns import (
    AgentError,
    Commentary,
    Failure,
    Remark,
    Steer,
    TurnEvent,
    TurnRequest,
    TurnStarted,
)
from claw.texts import Say


class Turn(Job):
    """The job that runs one prompt on an agent."""

    stop_notice = Say.STOPPED_TURN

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
        self._approvals = Approvals(prompt, chat, roster, store, services.questions, services.chat)
        self._indicators = Indicators(chat, prompt.event, is_asking=lambda: self._approvals.is_waiting)
        self._late_messages = LateMessages(chat, prompt.event.ref, roster, store)
        self._blocks: BlockNotices | None = None  # once an agent has been asked
        self._commentary: list[str] = []
        self._project: Project | None = None
        self._agent: str | None = None
        self._steer: Steer | None = None
        self._may_be_steered = True  # until the agent says otherwise
        self._ended = False
        self._scope = trio.CancelScope()

    @property
    def is_working(self) -> bool:
        return not self._ended and not self._scope.cancel_called

    @property
    def is_preparing(self) -> bool:
        return self.is_working and self.started_at is None

    @property
    def takes_steering(self) -> bool:
        return self.is_working and self._may_be_steered

    @property
    def can_steer(self) -> bool:
        return self.prompt.origin == "person" and not self.prompt.files

    @property
    def progress(self) -> Progress:
        return self._indicators.preview.snapshot()

    def fix_choices(self) -> None:
        def read() -> None:
            self._project = self._choices.project
            self._agent = self._choices.agent_in(self._project)

        self._store.save(self._chat.key, read)  # behind any write that an earlier command still has to make

    def expect_companion(self) -> None:
        self._companions.extend()

    def cancel(self) -> None:
        self._approvals.close()
        self._scope.cancel()

    async def steer(self, text: str) -> bool:
        """Add words to the running turn. False if the agent certainly did not take them."""
        return self._steer is not None and self.is_working and await self._steer(text)

    async def run(self) -> None:
        try:
            with self._scope:
                try:
                    await self._run_steps()
                except Refused as why:
                    self._refuse(why)
        finally:
            self._approvals.close()
            self._files.discard()
            if self._commentary and not self._ended:  # the preview that showed it is about to go
                self._chat.notify(
                    self.event, paragraphs(self._chat.text(Say.SAID_BEFORE_STOP), *self._commentary)
                )
            if self._blocks:
                await self._blocks.release()
            self._late_messages.release()

    async def _run_steps(self) -> None:
        plan = await self._prepare()
        async with self._services.pool.slot(self._indicators.show_place) as slot:
            if await self._take_in_edits() or await self._files.pending_has_changed():
                plan = await self._prepare()
            await self._store.retry(self._start, after=self._chat.key)
            if not self.is_working:
                return  # it was stopped or replaced at the last moment
            self.started_at = trio.current_time()
            async with trio.open_nursery() as nursery:
                self._indicators.start(nursery)
                # No checkpoint lies between having the answer and saving it, so a stop cannot lose it.
                self._finish(*await self._run(plan, slot))
                nursery.cancel_scope.cancel()

    # Prepare: gather the words and the files, and decide everything.

    async def _prepare(self) -> Plan:
        """It holds no slot, so a slow download delays no other chat. Raises `Refused`."""
        chat, store = self._chat, self._store
        await self._companions.wait()
        if any(job.refused for job in self.behind) and not self.prompt.skips_refused:
            raise PartlyRefused(chat.text(Say.EARLIER_FILE_REFUSED))
        if (project := await store.retry(lambda: self._project, after=chat.key)) is None:
            raise Refused(chat.text(Say.PROJECT_MISSING))
        await self._put_into_words()
        prompt = await self._files.fetch(self.prompt)
        if self._files.reasons and not prompt.skips_refused:
            raise PartlyRefused(paragraphs(*self._files.reasons))
        return await store.retry(partial(self._plan, prompt, project))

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

    def _plan(self, prompt: Prompt, project: Project) -> Plan:
        chat, profiles = self._chat, self._services.profiles
        agent, text = agent_named_in(prompt.text, profiles.all()) or (self._agent, prompt.text)
        traits = self._services.pool.agents.traits(agent or "")
        minutes = (
            minutes_note(self._store.roundtables, chat.key, project) if prompt.origin == "person" else ""
        )
        model = self._choices.model_in(project)[0] if traits.takes_model else None
        thread = self._store.chats.current_threads(chat.key).get(agent or "")
        if traits.is_profile and profiles.trouble:
            chat.notify(self.event, chat.text(Say.PROFILES_BROKEN, trouble=profiles.trouble))
        if agent is None:
            raise Refused(chat.text(Say.NEEDS_CODER))
        words = replace(prompt, text=text).for_agent(self._files.pending_forwards)
        return Plan(
            text=words + minutes + self._files.note,
            images=self._files.images,
            files=self._files.paths,
            project=project,
            agent=agent,
            model=model,
            thread=thread,
            has_minutes=bool(minutes),
        )

    # Start: check what may have changed during the wait for a slot.

    def _start(self) -> None:
        """Raises `Refused`."""
        if not self.is_working:
            return
        if not self._roster.allows(self.prompt.user):
            raise Refused(self._chat.text(Say.SENDER_REVOKED))
        self._files.check()
        self._chat.mark_running(self.event)

    # Run: the agent works.

    async def _run(self, plan: Plan, slot: Slot) -> tuple[Ending, str]:
        chat = self._chat
        try:
            answer = await self._ask_afresh_if_gone(plan, slot)
        except AgentError as error:
            log.warning("turn failed", chat=chat.key.tag, msg=self.event.ref.id, outcome=error.failure.value)
            return "failed", paragraphs(*self._commentary, chat.explain(error, plan.agent))
        if plan.has_minutes:
            self._store.save(chat.key, partial(self._store.roundtables.erase_minutes, chat.key))
        return "answered", paragraphs(*self._commentary, answer) or chat.text(Say.NO_ANSWER)

    async def _ask_afresh_if_gone(self, plan: Plan, slot: Slot) -> str:
        chat = self._chat
        try:
            return await self._ask(plan, slot, plan.thread)
        except AgentError as error:
            if error.failure is not Failure.THREAD_GONE or plan.thread is None:
                raise
        self._store.save(chat.key, partial(self._store.chats.forget_thread, chat.key, plan.thread))
        chat.notify(self.event, chat.explain(AgentError(Failure.THREAD_GONE), plan.agent))
        return await self._ask(plan, slot, None)

    async def _ask(self, plan: Plan, slot: Slot, thread: str | None) -> str:
        services, workspace = self._services, plan.project.workspace
        agents, settings = services.pool.agents, services.settings
        self._blocks = blocks = BlockNotices(services, self._chat, self.event, plan.project)
        traits, on_event = agents.traits(plan.agent), partial(self._on_event, plan, blocks)
        silence = Silence(silence_timeout(traits, settings))
        approve = partial(self._approvals.approve, slot, workspace) if settings.approvals == "ask" else None
        tools = tools_for(ToolContext(self._chat, self.event, workspace, services.files, self._store))
        if traits.delegates:
            delegation = Delegation(
                services,
                self._chat,
                workspace,
                approve,
                silence,
                self._indicators,
                self._late_messages,
                blocks,
            )
            tools += (delegation.tool,)
        request = TurnRequest(
            plan.text,
            workspace,
            thread,
            plan.model,
            plan.images,
            tools,
            approve=approve,
            on_afterword=self._late_messages.add,
            on_commands_ended=self._late_messages.commands_ended,
            files=plan.files,
        )
        try:
            with self._indicators.watching(silence):
                return await silence.watch(agents.named(plan.agent), request, on_event)
        finally:
            if self._indicators.preview.step_count or not traits.reports_progress:
                services.background_watch.watch(self._chat.key, services.background(self._chat))

    def _on_event(self, plan: Plan, blocks: BlockNotices, event: TurnEvent) -> None:
        key = self._chat.key
        self._indicators.take(event)
        blocks.take(plan.agent, event)
        match event:
            case TurnStarted(thread, model, steer):
                self._steer, self._may_be_steered = steer, steer is not None
                turn = (key, thread, model, plan.agent, rights_in(plan.project.workspace))
                self._store.save(key, partial(self._store.chats.count_turn, *turn))
                blocks.thread = thread
                self._files.hand_over()
                log.info("turn started", chat=key.tag, msg=self.event.ref.id, thread=thread)
            case Remark(text) if text.strip():
                self._chat.notify(self.event, text)
            case Commentary(text):
                self._commentary.append(text)

    # Finish: store the ending with its reply.

    def _finish(self, ending: Ending, reply: str) -> None:
        self._ended = True
        self._store.save(self._chat.key, partial(self._chat.end, self.event, ending, reply, self.progress))

    def _refuse(self, why: Refused) -> None:
        """End a turn that has not started. If a file or a voice note is the cause, offer to run the rest."""
        chat, event, offers = self._chat, self.event, self._services.offers
        if not self.is_working:
            return  # whatever cancelled it ends the message
        reply = chat.text(Say.NOT_RUN, why=why)
        if not (isinstance(why, PartlyRefused | NotHeard) and isinstance(event, Message)) or event.relayed_by:
            self._finish("refused", reply)
            return

        def write() -> None:
            if isinstance(why, NotHeard):
                offer = offers.make(chat, event, chat.text(Say.ASK_TRY_AGAIN), Say.TRY_AGAIN)
            else:
                asked, saved = chat.text(Say.ASK_RUN_WITHOUT), self._files.fetched
                offer = offers.make(chat, event, asked, Say.RUN_WITHOUT, "run_without_refused", saved)
            if isinstance(offer, Question):
                chat.end(event, "refused", reply)
                chat.post_answer(offer)
            else:
                chat.end(event, "refused", paragraphs(reply, offer.markdown))

        self._ended = True
        self._files.keep()
        self._store.save(chat.key, write)
