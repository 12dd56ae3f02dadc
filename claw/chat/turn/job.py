"""A turn: one prompt's way through prepare, start, run and finish. It ends in exactly one way."""

import weakref
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import trio

from claw.chat.chat import Chat, Refused
from claw.chat.choices import agent_named_in
from claw.chat.job import Job, Placement
from claw.chat.parsing import with_quote
from claw.chat.roundtable.checkpoints import minutes_note
from claw.chat.services import Services
from claw.chat.turn.approvals import Approvals
from claw.chat.turn.delegation import Delegation, silence_timeout
from claw.chat.turn.files import FilesJob, PromptFiles
from claw.chat.turn.progress import Indicators, LateMessages, paragraphs
from claw.chat.turn.prompt import Plan, Prompt
from claw.chat.turn.tools import ToolContext, tools_for
from claw.config.settings import Project
from claw.core.log import log
from claw.core.outbound import Ending, Progress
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

STEER_TIMEOUT = 30.0  # seconds for the agent to say whether it took the words


class Turn(Job):
    """The job that runs one prompt on an agent."""

    stop_notice = Say.STOPPED_TURN

    def __init__(
        self, services: Services, chat: Chat, prompt: Prompt, behind: Sequence[FilesJob] = ()
    ) -> None:
        """`behind` are the files that were still on their way when the prompt came."""
        self.event = prompt.event
        self._services = services
        self._store = store = services.store
        self._chat = chat
        self._prompt = prompt
        self._behind = behind
        self._choices = services.choices(chat)
        self._roster = roster = services.roster(chat)
        self._files = PromptFiles(prompt, chat, roster, store, services.files)
        self._approvals = Approvals(prompt, chat, roster, store, services.questions, services.chat)
        self._indicators = Indicators(chat, prompt.event, is_asking=lambda: self._approvals.is_waiting)
        self._late_messages = LateMessages(chat, prompt.event.ref, roster, store)
        self._commentary: list[str] = []
        self._project: Project | None = None
        self._agent: str | None = None
        self._steer: Steer | None = None
        self._ended = False
        self._scope = trio.CancelScope()

    @property
    def is_working(self) -> bool:
        return not self._ended and not self._scope.cancel_called

    @property
    def progress(self) -> Progress:
        return self._indicators.preview.snapshot()

    def fix_choices(self) -> None:
        def read() -> None:
            self._project = self._choices.project
            self._agent = self._choices.agent_in(self._project)

        self._store.save(self._chat.key, read)  # behind any write that an earlier command still has to make

    def was_told_to_wait(self) -> None:
        self._indicators.told_to_wait = True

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
                    self._finish("refused", str(why))
        finally:
            self._approvals.close()
            self._files.discard()
            if self._commentary and not self._ended:  # the preview that showed it is about to go
                self._chat.notify(
                    self.event, paragraphs(self._chat.text(Say.SAID_BEFORE_STOP), *self._commentary)
                )
            self._late_messages.release()

    async def _run_steps(self) -> None:
        plan = await self._prepare()
        async with self._services.pool.slot(self._indicators.show_place) as slot:
            await self._store.retry(self._start, after=self._chat.key)
            self.started_at = trio.current_time()
            async with trio.open_nursery() as nursery:
                self._indicators.start(nursery)
                # No checkpoint lies between having the answer and saving it, so a stop cannot lose it.
                self._finish(*await self._run(plan, slot))
                nursery.cancel_scope.cancel()

    # Prepare: fetch the files, and decide everything.

    async def _prepare(self) -> Plan:
        """It holds no slot, so a slow download delays no other chat. Raises `Refused`."""
        chat = self._chat
        try:
            if any(job.refused for job in self._behind):
                raise Refused(chat.text(Say.FILE_MISSED))
            if (project := await self._store.retry(lambda: self._project, after=chat.key)) is None:
                raise Refused(chat.text(Say.PROJECT_MISSING))
            await self._files.fetch()
            return await self._store.retry(partial(self._plan, project))
        except Refused as why:
            raise self._not_run(why) from None

    def _plan(self, project: Project) -> Plan:
        chat, prompt, profiles = self._chat, self._prompt, self._services.profiles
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
        return Plan(
            text=with_quote(text, prompt.quote) + minutes + self._files.note,
            images=self._files.images,
            files=self._files.paths,
            project=project,
            agent=agent,
            model=model,
            thread=thread,
            has_minutes=bool(minutes),
        )

    def _not_run(self, why: Refused) -> Refused:
        return Refused(self._chat.text(Say.NOT_RUN, why=why))

    # Start: check what may have changed during the wait for a slot.

    def _start(self) -> None:
        """Raises `Refused`."""
        if not self._roster.allows(self._prompt.user):
            raise Refused(self._chat.text(Say.REVOKED))
        try:
            self._files.check()
        except Refused as why:
            raise self._not_run(why) from None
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
        traits, on_event = agents.traits(plan.agent), partial(self._on_event, plan.agent)
        silence = Silence(silence_timeout(traits, settings))
        approve = partial(self._approvals.approve, slot) if settings.approvals == "ask" else None
        tools = tools_for(ToolContext(self._chat, self.event, workspace, services.files, self._store))
        if traits.delegates:
            delegation = Delegation(
                services, self._chat, workspace, approve, silence, self._indicators, self._late_messages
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

    def _on_event(self, agent: str, event: TurnEvent) -> None:
        key = self._chat.key
        self._indicators.take(event)
        match event:
            case TurnStarted(thread, model, steer):
                self._steer = steer
                self._store.save(key, partial(self._store.chats.count_turn, key, thread, model, agent))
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


class Steering(Turn):
    """The job of `/steer`: words for a running turn, which run as a turn of their own if it declines them."""

    placement = Placement.STEER

    def __init__(
        self, services: Services, chat: Chat, prompt: Prompt, behind: Sequence[FilesJob], running: Turn
    ) -> None:
        super().__init__(services, chat, prompt, behind)
        self._running = weakref.ref(running)  # or a chain of declined steers would keep every turn alive
        self._offer = trio.CancelScope()

    def cancel(self) -> None:
        self._offer.cancel()
        super().cancel()

    async def try_early(self) -> bool:
        """End the message, unless the agent certainly did not get it. In doubt it is never run again."""
        chat, store = self._chat, self._store
        mark = partial(store.messages.mark, chat.key, self.event.ref)
        with self._offer:
            await store.retry(partial(mark, "running"), after=chat.key)
            running, taken = self._running(), None
            text = with_quote(self._prompt.text, self._prompt.quote)
            with trio.move_on_after(STEER_TIMEOUT), suppress(AgentError):
                taken = running is not None and await running.steer(text)
            if taken is False:
                store.save(chat.key, partial(mark, "queued"))
                return False
            if taken:
                self._finish("answered", chat.text(Say.STEERED))
            else:
                self._finish("unknown", chat.text(Say.STEER_UNSURE))
        return True
