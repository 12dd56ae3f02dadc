"""A turn's two checkpoints, and the line that tells its chat what it has changed."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from claw.chat.chat import Chat
from claw.chat.questions import new_id
from claw.chat.services import Services
from claw.chat.workflow.wording import count_changes, explain
from claw.config.settings import Project
from claw.core.files import listing
from claw.core.outbound import Button, Question, Text
from claw.core.turns import Workspace
from claw.delivery.markdown_blocks import encodable
from claw.texts import Say, paragraphs
from claw.workspace.checkpoints import Checkpoints, Summary
from claw.workspace.git import Declined, as_declined

_UNDO_LABEL = (
    "Since your last turn, the user has undone or redone changes in these files. They may not be as you "
    "left them, so read them again, and do not bring back what was undone unless you are asked to."
)


class TurnChanges:
    """The checkpoints of one turn. The second is taken after the turn has ended, so it delays no answer."""

    def __init__(self, services: Services, chat: Chat, *, reports: bool = True) -> None:
        self.has_checkpoint = False
        self._services = services
        self._chat = chat
        self._reports = reports
        self._id = new_id()
        self._folder: Path | None = None
        self._is_held = False
        self._unsent: list[Callable[[], None]] = []

    async def begin(
        self, project: Project, workspace: Workspace, may_have_written: Callable[[], bool], message: str = ""
    ) -> None:
        """Where there can be no checkpoint, the turn runs without. `message` is the id of its message."""
        if not (project.workflow.undo and workspace.level != "read" and workspace.folder.is_dir()):
            return
        chat, self._folder = self._chat, workspace.folder
        try:
            self.has_checkpoint, trouble = await self._services.workspaces.ask(
                self._folder,
                lambda folder: folder.begin(self._id, chat.key, may_have_written, message=message),
            )
        except Declined as why:  # not even its store could be opened
            self._folder, trouble = None, why if self._services.workspaces.is_news(chat.key, why) else None
        if trouble:
            self._post(
                lambda: Text(paragraphs(chat.text(Say.RUNS_WITHOUT_CHECKPOINTS), explain(chat, trouble)))
            )

    async def end(self, *, has_run: bool) -> None:
        """Call it however the turn ended, even in a cancelled scope. It does not wait for the checkpoint."""
        chat = self._chat

        async def step(folder: Checkpoints) -> None:
            try:
                summary = await folder.end(self._id, has_run=has_run)
            except (Declined, OSError) as error:
                said = paragraphs(chat.text(Say.TURN_NOT_SAVED), explain(chat, as_declined(error)))
                self._unsent.append(partial(self._post, lambda: Text(said)))
            else:
                self._unsent += [partial(post_summary, self._services, summary)] if summary else []
            if not self._is_held:
                self.release_summary()

        if self._folder:
            await self._services.workspaces.tell(self._folder, step)

    def hold_summary(self) -> None:
        """A stop has come, whose own reply goes first."""
        self._is_held = True

    def release_summary(self) -> None:
        self._is_held = False
        while self._unsent and self._reports:
            self._unsent.pop()()

    def _post(self, item: Callable[[], Text]) -> None:
        if self._reports:
            self._services.store.save(self._chat.key, lambda: self._chat.post_answer(item()), optional=True)


def post_summary(services: Services, summary: Summary) -> None:
    """It never raises."""
    chat = services.chat(summary.chat)
    services.store.save(
        chat.key, lambda: chat.post_answer(_summary_line(services, chat, summary)), optional=True
    )


def summary_buttons(chat: Chat, project: Project | None, summary: Summary) -> list[Button]:
    """Each names the turn or the state that it was shown with."""
    buttons = [
        Button(chat.text(Say.DIFF), f"/diff ~{summary.turn}"),
        Button(chat.text(Say.UNDO), f"/undo ~{summary.turn}"),
    ]
    if project and project.workflow.check:
        buttons.append(Button(chat.text(Say.CHECK), "/check"))
    if summary.state:
        buttons.append(Button(chat.text(Say.COMMIT), f"/commit ~{summary.state}"))
    return buttons


def undo_note(names: Sequence[str]) -> str:
    """A paragraph for the next prompt, or nothing."""
    return encodable(listing(_UNDO_LABEL, names))


def _summary_line(services: Services, chat: Chat, summary: Summary) -> Question | Text:
    line = count_changes(chat, summary.files, summary.added, summary.removed)
    buttons, warning = summary_buttons(chat, services.choices(chat).project, summary), ""
    own_branch = f"/branch chat-{chat.key.tag}"
    if summary.is_shared:
        warning = chat.text(Say.SHARED_FOLDER)
    if chat.shows_offers:
        buttons += [Button(chat.text(Say.OWN_BRANCH), own_branch)] if warning and summary.state else []
        return chat.offer(f"changes{summary.turn}", paragraphs(line, warning), buttons)
    commands = " ".join(f"`{button.command.split()[0]}`" for button in buttons).replace("/diff", "/diff last")
    cure = chat.text(Say.HOW_TO_GET_BRANCH, command=own_branch) if warning and summary.state else ""
    return Text(paragraphs(f"{line} · {commands}", warning, cure))
