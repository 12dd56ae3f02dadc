"""One prompt's life: fetch its files, wait for a slot, run on the agent, and end in exactly one way."""

from collections.abc import Sequence
from functools import partial

import trio
from msgspec.structs import replace

from claw.chat import models
from claw.chat.approvals import Asker
from claw.chat.backlog import Backlog
from claw.chat.chat import Chat
from claw.chat.enclosures import Enclosures
from claw.chat.hold import Hold
from claw.chat.reading import prompt_of
from claw.chat.refusal import Refused
from claw.chat.roundtable import minutes
from claw.chat.routing import asked_for
from claw.chat.turns.afterwords import Afterwords
from claw.chat.turns.delegation import Delegation
from claw.chat.turns.signs import Signs
from claw.chat.turns.tools import tools_for
from claw.config.settings import Project
from claw.core.inbound import Message
from claw.core.log import log
from claw.core.outbound import Ending
from claw.core.silence import Silence
from claw.core.turns import (
    ASSISTANT,
    BUILTIN,
    AgentError,
    Failure,
    Remark,
    Steer,
    TurnEvent,
    TurnRequest,
    TurnStarted,
)
from claw.store.database import persist
from claw.texts import Say

MAX_UNSAVED = 100  # writes that wait for a failing store; further remarks are dropped


class Turn:
    def __init__(self, chat: Chat, work: Message, behind: Sequence[Hold] = ()) -> None:
        """`behind` are the files that were still on their way when the prompt came."""
        self.work = work
        self.started_at: float | None = None  # Trio time
        self._chat = chat
        self._behind = behind
        self._files = Enclosures(chat, work)
        self._unsaved = Backlog()
        self._asker = Asker(chat, work, self._unsaved.save)
        self.signs = Signs(chat, work.ref, self._say, self._asker)
        self._afterwords = Afterwords(chat, work.ref)
        self._steer: Steer | None = None
        self._ended = False
        self._has_minutes = False
        self._scope = trio.CancelScope()

    @property
    def finishing(self) -> bool:
        """Ended or stopped, and only unwinding now."""
        return self._ended or self._scope.cancel_called

    def cancel(self) -> None:
        self._asker.close()
        self._scope.cancel()

    async def steer(self, text: str) -> bool:
        """False if the agent certainly did not take the words."""
        return self._steer is not None and not self.finishing and await self._steer(text)

    async def run(self) -> None:
        """Store the answer or the failure. Whoever cancels a turn writes its ending instead."""
        with self._scope:
            try:
                if any(hold.refused for hold in self._behind):
                    raise Refused(await persist(partial(self._chat.words, Say.FILE_MISSED)))
                await self._files.fetch()
                await self._run_in_slot()
            except Refused as why:
                self._unsaved.save(partial(self._refuse, str(why)))
                self._ended = True
            finally:
                self._asker.close()
                self._files.discard()
        try:
            await self._unsaved.drain()  # outside the scope, so that a stop cannot lose a held answer
        finally:
            self._afterwords.release()

    async def _run_in_slot(self) -> None:
        async with self._chat.runner.slot(self.signs.tell_place), trio.open_nursery() as nursery:
            self.signs.start(nursery)
            try:
                # No checkpoint lies between having the answer and storing it, so a stop cannot lose it.
                ending, reply = await self._outcome()
            finally:
                self.signs.stop()
            self._unsaved.save(
                partial(self._chat.end, self.work, ending, reply, self.signs.preview.snapshot())
            )
            self._ended = True

    def _refuse(self, why: str) -> None:
        self._chat.end(self.work, "refused", self._chat.words(Say.NOT_RUN, why=why))

    def _say(self, text: str) -> None:
        if len(self._unsaved) < MAX_UNSAVED:
            self._unsaved.save(partial(self._chat.reply, self.work, text))

    async def _outcome(self) -> tuple[Ending, str]:
        chat = self._chat
        if not chat.roster.allows(self.work.ref.sender):
            return "refused", chat.words(Say.REVOKED)
        try:
            await persist(self._files.check)
            project = await persist(chat.require_project)
            agent, prompt = await persist(partial(self._destination, project))
        except Refused as why:
            return "refused", chat.words(Say.NOT_RUN, why=why)
        await persist(partial(chat.store.messages.mark, chat.key, self.work.ref, "running"))
        self.started_at = trio.current_time()
        try:
            answer = await self._ask_afresh_if_gone(agent, prompt, project)
        except AgentError as error:
            log.warning("turn failed", chat=chat.key.tag, msg=self.work.ref.id, outcome=error.failure.value)
            return "failed", chat.explain(error, agent)
        if self._has_minutes:
            self._unsaved.save(partial(chat.store.roundtables.erase_minutes, chat.key))
        return "answered", answer if answer.strip() else chat.words(Say.NO_ANSWER)

    def _destination(self, project: Project) -> tuple[str, str]:
        """The agent, and the message as it is to read it. Raises `Refused`."""
        chat, work, profiles = self._chat, self.work, self._chat.profiles.all()
        usual = chat.routing_in(project, profiles).agent(chat.runner.agents.main)
        agent, text = asked_for(work.text, profiles) or (usual, work.text)
        if agent not in (BUILTIN, ASSISTANT) and (trouble := chat.profiles.trouble):
            self._say(chat.words(Say.PROFILES_BROKEN, trouble=trouble))
        if agent is None:
            raise Refused(chat.words(Say.NEEDS_CODER))
        note = "" if work.relayed_by else minutes.note(chat, project.place)
        self._has_minutes = bool(note)
        return agent, prompt_of(replace(work, text=text)) + note

    async def _ask_afresh_if_gone(self, agent: str, prompt: str, project: Project) -> str:
        chat = self._chat
        thread = chat.store.chats.current_threads(chat.key).get(agent)
        try:
            return await self._ask(agent, prompt, project, thread)
        except AgentError as error:
            if error.failure is not Failure.THREAD_GONE or thread is None:
                raise
        self._unsaved.save(partial(chat.store.chats.forget_thread, chat.key, thread))
        self._say(chat.explain(AgentError(Failure.THREAD_GONE), agent))
        return await self._ask(agent, prompt, project, None)

    async def _ask(self, agent: str, prompt: str, project: Project, thread: str | None) -> str:
        chat, files = self._chat, self._files
        silence, hear = Silence(chat.patience(agent)), partial(self._on_event, agent)
        tools, workspace = tools_for(chat, self.work), project.workspace
        approve = self._asker.approve if chat.settings.approvals == "ask" else None
        if agent in (BUILTIN, ASSISTANT):
            tools += (Delegation(chat, workspace, silence, hear, approve).tool,)
        model = models.in_force(chat, project) if agent == BUILTIN else None
        request = TurnRequest(
            prompt + files.note,
            workspace,
            thread,
            model,
            files.images,
            tools,
            approve=approve,
            on_afterword=self._afterwords.hear,
        )
        return await silence.watch(chat.runner.agents.named(agent), request, hear)

    def _on_event(self, agent: str, event: TurnEvent) -> None:
        chat = self._chat
        self.signs.take(event)
        match event:
            case TurnStarted(thread, model, steer):
                self._steer = steer
                self._unsaved.save(partial(chat.store.chats.count_turn, chat.key, thread, model, agent))
                self._files.keep()
                self._unsaved.save(self._files.release_held)
                log.info("turn started", chat=chat.key.tag, msg=self.work.ref.id, thread=thread)
            case Remark(text) if text.strip():
                self._say(text)
