"""The job of a workflow command, and what its action is given."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

import trio
from msgspec import Struct
from msgspec.structs import replace

from claw.chat.chat import Chat, Refused
from claw.chat.commands.job import Call, refusal
from claw.chat.job import Job, Placement
from claw.chat.joining import is_all_from
from claw.chat.offers import is_failed_task
from claw.chat.parsing import tidy
from claw.chat.questions import new_id
from claw.chat.services import Services
from claw.chat.turn.changes import TurnChanges
from claw.chat.turn.job import Turn
from claw.chat.turn.progress import TYPING_AFTER, keep_typing
from claw.chat.turn.prompt import Prompt, Setup
from claw.chat.workflow.open_choices import Action, Briefing, Choice, Shown
from claw.chat.workflow.wording import explain
from claw.config.settings import Project
from claw.core.files import FileRefused
from claw.core.inbound import Event
from claw.core.outbound import Button, Ending, Progress, Question, Settled, Text
from claw.core.turns import ToolActivity
from claw.texts import Say
from claw.workspace.checkpoints import Checkpoints
from claw.workspace.git import Declined, as_declined
from claw.workspace.sandboxed import ChatFolder

FOR_APPROVERS = ("commit", "merge", "push")  # and for the owner
WRITING = ("undo", "redo", *FOR_APPROVERS)

_T = TypeVar("_T")


class Work(Struct, frozen=True):
    """One command at work in a chat's folder."""

    services: Services
    chat: Chat
    event: Event
    project: Project
    on_end: Callable[[], None] = lambda: None

    @property
    def place(self) -> ChatFolder:
        return place_of(self.services, self.project)

    @property
    def projects_place(self) -> ChatFolder:
        """The project's own folder, with the chat's rights."""
        return self.place.moved_to(self.project.own_folder)

    @property
    def is_from_approver(self) -> bool:
        """The owner is one too. It reads the store."""
        return is_all_from(self.event, self.services.roster(self.chat).answerers)

    def require_writing(self) -> None:
        if self.project.workspace.level == "read":
            raise Refused(self.chat.text(Say.NOT_AT_READ))

    def require_worktree(self) -> None:
        """Raises `Refused` if the chat is on a branch whose folder has been deleted."""
        if self.project.branch and not self.place.folder.is_dir():
            raise Refused(self.chat.text(Say.WORKTREE_GONE, name=self.chat.name(self.project.branch)))

    async def checkpoints(self, step: Callable[[Checkpoints], Awaitable[_T]]) -> _T:
        """Have the folder's actor take a step. Raises `Declined`."""
        if not self.project.workflow.undo:
            raise Declined(Say.CHECKPOINTS_OFF)
        return await self.services.workspaces.ask(self.place.folder, step)

    @asynccontextmanager
    async def undoable(self) -> AsyncIterator[None]:
        """Treat the block as a turn, since the project's code runs in it and may change files."""
        changes = TurnChanges(self.services, self.chat)
        try:
            await changes.begin(self.project, self.project.workspace, lambda: True, self.event.ref.id)
            yield
        finally:
            await changes.end(has_run=True)

    async def note_moved_files(self, folder: Path) -> None:
        """Git has changed files there, which other chats' running turns would take for their own."""

        async def step(checkpoints: Checkpoints) -> None:
            checkpoints.note_outside_change(self.chat.key)

        if self.project.workflow.undo:
            await self.services.workspaces.tell(folder, step)

    def offer(self, asked: str, choices: Sequence[Choice | Button]) -> Question | Text:
        chat, shown, buttons = self.chat, Shown(new_id(), asked, self.place.folder), []
        for choice in choices:
            if isinstance(choice, Choice):
                self.services.open_choices[chat.key, code := new_id()] = choice, shown
                choice = Button(chat.text(choice.label), f"/{choice.command} ~{code}")
            buttons.append(choice)
        return chat.offer(shown.id, asked, buttons)

    def end(
        self, reply: str, asked: str = "", *choices: Choice | Button, ending: Ending = "answered"
    ) -> None:
        """End the command's message, with a question after the reply if there are choices. It never waits."""
        chat, store = self.chat, self.services.store
        self.on_end()
        if choices:
            store.save(
                chat.key, partial(chat.end_with_offer, self.event, ending, reply, self.offer(asked, choices))
            )
        else:
            store.save(chat.key, partial(chat.end, self.event, ending, reply))

    def refuse(self, why: Declined, asked: str = "", *choices: Choice | Button) -> None:
        self.end(explain(self.chat, why), asked, *choices, ending="refused")

    def show_running(self, line: str) -> None:
        """Give a long command a preview, and with it a Stop button."""
        if self.chat.abilities.preview_pause(self.chat.key) is not None and not getattr(
            self.event, "pressed", False
        ):
            self.chat.show(Progress(self.event.ref, steps=(ToolActivity("own", "command", line, "running"),)))


class WorkJob(Job):
    """Runs an action, which ends the message itself or raises to refuse it.

    An action shields the step that cannot be taken back, and ends the message without waiting again. So a
    `/stop` either comes in time, or leaves the reply that says what was done.
    """

    stop_notice = Say.STOPPED_COMMAND

    def __init__(self, call: Call, name: str, action: Action, *, at_once: bool = False) -> None:
        self.event = call.message
        self.placement = Placement.AT_ONCE if at_once else Placement.QUEUE
        self.changes_choices = name == "branch" and not at_once
        self._call = call
        self._name = name
        self._action = action
        self._is_over = False
        self._scope = trio.CancelScope()

    @property
    def is_working(self) -> bool:
        return not (self._is_over or self._scope.cancel_called)

    @property
    def has_ended(self) -> bool:
        return self._is_over

    def cancel(self) -> None:
        self._scope.cancel()

    async def run(self) -> None:
        with self._scope:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._keep_typing)
                await self._run_or_refuse()
                self._note_end()
                nursery.cancel_scope.cancel()

    def _note_end(self) -> None:
        """It may still be clearing up, but a message that comes now need not hear that it waits."""
        self._is_over = True

    async def _keep_typing(self) -> None:
        await trio.sleep(TYPING_AFTER)
        await keep_typing(self._call.chat)

    async def _run_or_refuse(self) -> None:
        chat = self._call.chat
        try:
            await trio.lowlevel.checkpoint_if_cancelled()
            work = await self._call.store.retry(self._start, after=chat.key)
            self.started_at = trio.current_time()
            await self._action(work)
        except Refused as why:
            chat.refuse(self.event, str(why))
        except FileRefused as refused:
            chat.refuse(self.event, chat.explain_file(refused))
        except (Declined, OSError) as why:
            chat.refuse(self.event, explain(chat, as_declined(why)))

    def _start(self) -> Work:
        call = self._call
        work = Work(call.services, call.chat, self.event, call.choices.require_project(), self._note_end)
        _require_rights(work, self._name)
        if self._name != "branch":
            work.require_worktree()
        if self.placement is Placement.QUEUE:
            call.chat.mark_running(self.event)
        return work


class _BriefedTurn(Turn):
    """A turn whose task claw has written, such as the one of a "Fix it" button."""

    def __init__(self, call: Call, choice: Choice, shown: Shown, briefing: Briefing) -> None:
        super().__init__(
            call.services, call.chat, Prompt.from_command(call.message, choice.label.english, "task")
        )
        self._choice, self._shown = choice, shown
        self._briefing: Briefing | None = briefing

    async def _prepare(self) -> Setup:
        setup = await super()._prepare()
        if self._briefing is None:
            return setup
        work = Work(self._services, self._chat, self.event, setup.project)
        await self._store.retry(partial(_require_rights, work, self._choice.command))
        if not (is_failed_task(self.event) and self._shown.taken is self._choice):
            _take(work, self._choice, self._shown)
        try:
            self.prompt, self._briefing = replace(self.prompt, text=await self._briefing(work)), None
        except Declined as why:
            raise Refused(explain(self._chat, why)) from None
        return await super()._prepare()


def place_of(services: Services, project: Project) -> ChatFolder:
    return ChatFolder(services.settings, project.workspace, services.profiles.all(), services.workspaces)


def code_in(argument: str) -> str:
    """The code that a button has typed, or nothing. Some apps have people type it themselves."""
    return found[1] if (found := re.fullmatch(r"~([0-9a-f-]{8,24})", tidy(argument))) else ""


def job_for_button(call: Call, name: str) -> Job:
    """The job of the choice that the command's code stands for."""
    choice, shown = call.services.open_choices.get((call.chat.key, code_in(call.argument)), (None, None))
    if choice is None or shown is None or choice.command != name:
        return refusal(call, call.chat.text(Say.BUTTON_EXPIRED, command=call.chat.as_typed(f"/{name}")))
    if choice.briefing:
        return _BriefedTurn(call, choice, shown, choice.briefing)

    async def act(work: Work) -> None:
        assert choice.action
        _take(work, choice, shown)
        await choice.action(work)

    return WorkJob(call, name, act)


def _require_rights(work: Work, name: str) -> None:
    """They may have changed while the command waited. Raises `Refused`."""
    if name in FOR_APPROVERS:
        if not work.is_from_approver:
            raise Refused(work.chat.text(Say.FOR_OWNER_AND_APPROVERS, command=work.chat.as_typed(f"/{name}")))
    elif not work.services.roster(work.chat).allows(work.event.ref.sender):
        raise Refused(work.chat.text(Say.SENDER_REVOKED))
    if name in WRITING:
        work.require_writing()


def _take(work: Work, choice: Choice, shown: Shown) -> None:
    chat = work.chat
    if shown.taken or shown.folder != work.place.folder:
        raise Refused(chat.text(Say.BUTTON_EXPIRED, command=chat.as_typed(f"/{choice.command}")))
    shown.taken = choice
    if chat.shows_offers:
        settled = Settled(shown.id, shown.text, chat.text(choice.label), optional=True)
        work.services.store.save(chat.key, partial(chat.post, settled), optional=True)
