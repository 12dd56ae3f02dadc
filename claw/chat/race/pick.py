"""`/race pick`: applying one result to the chat's folder, and going on with its agent."""

import os
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path

import trio

from claw.chat.agent_names import label_of, title_of
from claw.chat.chat import Refused
from claw.chat.commands.agent import available_agents, move_to
from claw.chat.commands.job import Call
from claw.chat.levels import rights_in
from claw.chat.plans import ChatPlan
from claw.chat.race import view
from claw.chat.race.entrant import setup_turn
from claw.chat.race.lookup import in_folder_of, number_in, open_race, project_of
from claw.chat.race.request import NONE, Request
from claw.chat.race.rules import (
    Applied,
    Attempt,
    Clear,
    Discarded,
    Effect,
    Event,
    NotApplied,
    Picked,
    Race,
    Task,
    read_race,
    step,
)
from claw.chat.workflow.job import Work
from claw.chat.workflow.wording import in_a_row
from claw.config.settings import Project
from claw.core.turns import Workspace
from claw.delivery.markdown_blocks import encodable
from claw.store.chats import ModelPick
from claw.system.sandbox.disk import real
from claw.system.sandbox.protected import protected_in
from claw.texts import Phrase, Say, paragraphs, sentences
from claw.workspace.checkpoints import Checkpoints
from claw.workspace.git import Declined
from claw.workspace.objects import Objects, Snapshot, names_in

_SUMMARY = (
    "You were given this task:\n{task}\n\nYou did it in a copy of the project, and reported:\n{report}\n\n"
    "The user has picked your result, and your changes are now in the project's own folder."
)


def _record(call: Call, event: Event, outcome: str = "") -> list[Effect]:
    """Let the rules judge an event, and store what they make of it."""
    if not ((row := call.store.races.of(call.chat.key)) and (found := read_race(row.saved))):
        return []
    found, effects = step(found, event)
    if Clear() in effects:
        call.services.races.end(call.chat, outcome)
    else:
        view.save_results(call.store, call.chat, found, row.question)
    return effects


async def pick(call: Call, request: Request, work: Work) -> None:
    chat, store = work.chat, work.services.store
    found = await store.retry(partial(open_race, call, request), after=chat.key)
    if request.who in NONE and not request.rest:
        reply = chat.text(Say.RACE_DISCARDED_HALF_APPLIED if found.picked else Say.RACE_DISCARDED)
        _conclude(call, work, Discarded(), chat.text(Say.RACE_PICK_NONE), reply)
        return
    number = number_in(chat, found, request)
    _require_pickable(work, await store.retry(partial(project_of, call, found)), found, number)
    there = in_folder_of(call, work.project, found, number).workspace.folder
    source, before, after, names = await work.services.workspaces.ask(there, partial(_changes_in, found))
    names, notes = await trio.to_thread.run_sync(
        _leave_out, work.project, found.entrant(number).attempt, names
    )
    async with work.undoable():
        has_changed = await _apply(
            call, work, number, lambda folder: folder.take_over(source, before, after, names)
        )

        def write() -> None:
            done = Say.RACE_PICKED if has_changed or found.picked else Say.RACE_PICK_CHANGED_NOTHING
            said = sentences(
                chat.text(done, name=view.name_of(found, number)), _go_on_with(call, found, number, there)
            )
            left_out = (
                chat.text(phrase, files=in_a_row(chat, files)) for phrase, files in notes.items() if files
            )
            outcome = chat.text(Say.RACE_OUTCOME, number=number, agent=label_of(found.entrant(number).agent))
            _conclude(call, work, Applied(), outcome, paragraphs(said, *left_out))

        work.on_end()
        store.save(chat.key, write)


async def _apply(
    call: Call, work: Work, number: int, merge: Callable[[Checkpoints], Awaitable[bool]]
) -> bool:
    """Put the pick on record first, so that after a crash no other result can join a half-applied one."""
    chat, store = call.chat, call.store
    effects = await store.retry(partial(_record, call, Picked(number)), after=chat.key)
    if Task("apply", number) not in effects:
        raise Refused(chat.text(Say.RACE_STALE))
    try:
        with trio.CancelScope(shield=True):
            has_changed = await work.services.workspaces.ask(work.place.folder, merge)
    except Declined as why:
        if why.phrase is not Say.DISK_TROUBLE:  # anything else is found before a file is touched
            store.save(chat.key, partial(_record, call, NotApplied()))
        if why.phrase is Say.REVERT_CONFLICT:
            raise Declined(Say.RACE_CONFLICT, files=why.values["files"], number=number) from None
        raise
    return has_changed


def _require_pickable(work: Work, project: Project, found: Race, number: int) -> None:
    chat = work.chat
    if project.place != work.project.place:
        raise Refused(chat.text(Say.RACE_RAN_ELSEWHERE, command=chat.command(f"/project {project.label}")))
    if found.branch != work.project.branch:
        raise Refused(
            chat.text(Say.RACE_RAN_ELSEWHERE, command=chat.command(f"/branch {found.branch or 'off'}"))
        )
    if number not in found.with_results:
        raise Refused(chat.text(Say.ENTRANT_HAS_NO_RESULT, number=number))
    if not found.may_pick(number):
        raise Refused(chat.text(Say.RACE_HALF_APPLIED, number=found.picked))
    work.require_writing()


async def _changes_in(found: Race, folder: Checkpoints) -> tuple[Objects, Snapshot, Snapshot, list[str]]:
    """The files that an entrant has changed, and the snapshots between which to take their changes.

    The first is from before `setup`, since the user's folder lacks what that did to, say, a lock file.
    """
    if (turn := folder.changes_of(found.id)) is None:
        raise Declined(Say.RACE_FOLDER_GONE)
    start, _ = folder.changes_of(setup_turn(found)) or turn
    return folder.objects, start, turn[1], names_in(await folder.objects.changes(*turn))


def _leave_out(
    project: Project, attempt: Attempt, names: list[str]
) -> tuple[list[str], dict[Phrase, Sequence[str]]]:
    """The changes that a pick applies, and by reason those that it does not. It blocks."""
    folder, guarded, moved = real(project.workspace.folder), _protected(project.workspace), set(attempt.moved)
    protected = {name for name in names if any(map((folder / name).is_relative_to, guarded))}
    notes: dict[Phrase, Sequence[str]] = {
        Say.RACE_LEFT_PROTECTED: sorted(protected),
        Say.ENTRANT_LEFT_UNSAVED: attempt.unsaved,
        Say.RACE_KEPT_MOVED: attempt.moved,
    }
    return [name for name in names if name not in protected and encodable(name) not in moved], notes


def _protected(workspace: Workspace) -> list[Path]:
    """What the sandbox keeps an agent from writing in this folder, such as a hook. It blocks.

    A worktree may have an unprotected copy of such a file, so a pick must not carry changes to it over.
    """
    if workspace.access in (None, "full"):
        return []
    return [real(path) for path in protected_in(real(workspace.folder), os.environ)]


def _go_on_with(call: Call, found: Race, number: int, there: Path) -> str:
    """Give the chat the winner's agent, model and thread. Return the sentence that says so, if any."""
    chat, store, winner = call.chat, call.store, found.entrant(number)
    agent, attempt, project = winner.agent, winner.attempt, project_of(call, found)
    if found.has_minutes:
        store.roundtables.erase_minutes(chat.key)
    ChatPlan(chat, store).pass_over(found.summarised)  # the race may have carried that plan out
    if agent not in available_agents(call.services):
        return ""
    if agent != call.choices.agent:
        move_to(call, agent)
    if winner.model and winner.model != call.choices.model_for(agent, project).model:
        store.chats.set_model_pick(chat.key, agent, ModelPick(winner.model))
    if attempt.thread:
        store.chats.count_turn(chat.key, attempt.thread, attempt.model, agent, rights_in(project.workspace))
        summary = _SUMMARY.format(task=found.task, report=attempt.report)
        store.chat_folders.move_thread(chat.key, attempt.thread, there, summary)
    return chat.text(Say.RACE_GOES_ON, agent=title_of(agent))


def _conclude(call: Call, work: Work, event: Event, outcome: str, reply: str) -> None:
    """End the race and the message together."""

    def write() -> None:
        _record(call, event, outcome)
        work.end(reply)

    work.on_end()
    call.store.save(call.chat.key, write)
