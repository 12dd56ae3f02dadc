"""The part of a turn in which the agent works: its request, its events, and its questions to people."""

from functools import partial

from claw.chat.agent_names import title_of
from claw.chat.chat import Chat
from claw.chat.levels import rights_in
from claw.chat.plans import ChatPlan
from claw.chat.services import Services
from claw.chat.turn.approvals import Approvals
from claw.chat.turn.blocked import BlockNotices
from claw.chat.turn.delegation import Delegation, silence_timeout
from claw.chat.turn.files import PromptFiles
from claw.chat.turn.inquiries import Inquiries
from claw.chat.turn.moving import after_moving
from claw.chat.turn.progress import Indicators, LateMessages
from claw.chat.turn.prompt import Prompt, Setup
from claw.chat.turn.tools import ToolContext, tools_for
from claw.chat.turn.usage import UsageMeter
from claw.core.inbound import Event
from claw.core.inquiries import Ask
from claw.core.log import log
from claw.core.pool import Slot
from claw.core.silence import Silence
from claw.core.turns import (
    AgentError,
    Approve,
    Commentary,
    Failure,
    Planned,
    Remark,
    Steer,
    Tool,
    TurnEvent,
    TurnRequest,
    TurnStarted,
    Workspace,
)


class AgentRun:
    """Gives one turn to its agent, and keeps what the turn's ending needs."""

    may_commit = True
    is_untrusted = False

    def __init__(
        self, services: Services, chat: Chat, prompt: Prompt, files: PromptFiles, *, title: str = ""
    ) -> None:
        """`title` tells a race's entrant from the others."""
        store, roster, timeout = services.store, services.roster(chat), services.settings.question_timeout
        self._services = services
        self._store = store
        self._chat = chat
        self._prompt = prompt
        self._event = prompt.event
        self._files = files
        self._approvals = Approvals(
            prompt, chat, roster, store, services.questions, services.chat, timeout, title
        )
        self._late_messages = LateMessages(chat, prompt.event.ref, roster, store)
        self._blocks: BlockNotices | None = None  # once an agent has been asked
        self._usage: UsageMeter | None = None  # likewise
        self.inquiries = Inquiries(prompt, chat, services.questions, timeout)
        self.indicators = Indicators(chat, prompt.event, is_asking=self._is_asking)
        self.commentary: list[str] = []
        self.thread: str | None = None  # once the agent has the prompt
        self.steer: Steer | None = None
        self.steers: list[Event] = []  # one for each person whose words were added
        self.has_only_planned = False

    @property
    def waits_for(self) -> list[str]:
        """What a person has yet to answer, for `/status`."""
        return list(filter(None, (self.inquiries.describe(), self._approvals.describe())))

    def may_have_written(self, setup: Setup) -> bool:
        """Whether the agent has used a tool so far, or would not say."""
        traits = self._services.pool.agents.traits(setup.agent)
        return bool(self.indicators.preview.step_count) or not traits.reports_progress

    def withdraw_questions(self) -> None:
        self._approvals.close()
        self.inquiries.close()

    async def answer(self, setup: Setup, slot: Slot) -> str:
        """Run the turn, on a new thread if the agent has lost its own. Raises `AgentError`."""
        chat = self._chat
        if setup.thread_folder and setup.purpose != "compact":
            setup = await after_moving(self._services, chat, self._event, setup)
        try:
            return await self._ask(setup, slot, setup.thread)
        except AgentError as error:
            if error.failure is not Failure.THREAD_GONE or setup.thread is None:
                raise
            self._store.save(chat.key, partial(self._store.chats.forget_thread, chat.key, setup.thread))
            if setup.needs_thread:
                raise
        chat.notify(self._event, chat.explain(AgentError(Failure.THREAD_GONE), setup.agent))
        return await self._ask(setup, slot, None)

    async def release(self) -> None:
        """Send what follows the turn's ending. Call it however the turn ended, even in a cancelled scope."""
        if self._usage:
            self._usage.record()
        if self._blocks:
            await self._blocks.release()
        self._late_messages.release()

    def _is_asking(self) -> bool:
        return self._approvals.is_waiting or self.inquiries.current is not None

    async def _ask(self, setup: Setup, slot: Slot, thread: str | None) -> str:
        services, chat, workspace = self._services, self._chat, setup.workspace
        agents, settings = services.pool.agents, services.settings
        self._blocks = blocks = BlockNotices(
            services, chat, self._event, setup.project, is_planning=setup.purpose == "plan"
        )
        self._usage = usage = UsageMeter(services, chat, self._event, setup.agent)
        traits = agents.traits(setup.agent)
        silence = Silence(silence_timeout(traits, settings))
        approve = self._approver(slot, workspace)
        tools = tools_for(
            ToolContext(
                services, chat, self._event, setup.project, workspace, silence, self.steers, self.may_commit
            )
        )
        if traits.delegates:
            delegation = Delegation(
                services,
                chat,
                self._event,
                workspace,
                approve,
                partial(self._asker, slot),
                silence,
                self.indicators,
                self._late_messages,
                blocks,
            )
            tools += (delegation.tool,)
        request = TurnRequest(
            setup.text,
            workspace,
            thread,
            setup.model,
            setup.images,
            self._offered(tools),
            approve=approve,
            on_afterword=self._late_messages.add,
            on_commands_ended=self._late_messages.commands_ended,
            files=setup.files,
            purpose=setup.purpose,
            command=setup.command,
            effort=setup.effort,
            ask=self._asker(slot, setup.agent),
            on_recount=usage.recount,
            is_untrusted=self.is_untrusted,
        )
        try:
            with self.indicators.watching(silence):
                on_event = partial(self._on_event, setup, blocks, usage)
                return await silence.watch(agents.named(setup.agent), request, on_event)
        finally:
            if self.indicators.preview.step_count or not traits.reports_progress:
                services.background_watch.watch(chat.key, services.background(chat))

    def _offered(self, tools: tuple[Tool, ...]) -> tuple[Tool, ...]:
        return tools

    def _approver(self, slot: Slot, workspace: Workspace) -> Approve | None:
        asks = self._services.settings.approvals == "ask"
        return partial(self._approvals.approve, slot, workspace) if asks else None

    def _asker(self, slot: Slot, agent: str) -> Ask | None:
        """A task that was relayed or triggered has nobody watching."""
        if self._prompt.origin != "person":
            return None
        return partial(self.inquiries.ask, slot, title_of(agent))

    def _on_event(self, setup: Setup, blocks: BlockNotices, usage: UsageMeter, event: TurnEvent) -> None:
        key = self._chat.key
        self.indicators.take(event)
        blocks.take(setup.agent, event)
        usage.take(event)
        match event:
            case TurnStarted(thread, model, steer):
                self.thread = blocks.thread = thread
                self.steer = steer
                self._store.save(key, partial(self._count_turn, setup, thread, model))
                self._files.hand_over()
                log.info("turn started", chat=key.tag, msg=self._event.ref.id, thread=thread)
            case Remark(text) if text.strip():
                self._chat.notify(self._event, text)
            case Commentary(text):
                self.commentary.append(text)
            case Planned():
                self.has_only_planned = True

    def _count_turn(self, setup: Setup, thread: str, model: str) -> None:
        # These are the chat's rights even in a plan, since an earlier turn's commands may still run.
        rights = rights_in(setup.project.workspace)
        self._store.chats.count_turn(self._chat.key, thread, model, setup.agent, rights)
        folders, project = self._store.chat_folders, setup.project
        if (project.branch or setup.thread_folder) and setup.purpose != "compact":
            folders.move_thread(self._chat.key, thread, project.workspace.folder if project.branch else None)
        if setup.tells_of_undo:
            folders.set_reverted(self._chat.key, project.place, [])
        if setup.purpose in ("task", "command") and not setup.needs_thread:
            ChatPlan(self._chat, self._store).pass_over(thread)
