"""`/race`, and the commands for its results: `/race diff` and `/race pick`."""

import os
import time
from functools import partial
from pathlib import Path

import msgspec
import trio
from msgspec.structs import replace

from claw.chat.agent_names import label_of, title_of
from claw.chat.chat import Chat, Refused
from claw.chat.commands.agent import available_agents, move_to
from claw.chat.commands.job import Call, CommandJob, Conclusion, Response, Result, refusal
from claw.chat.job import Activity, Job
from claw.chat.levels import rights_in
from claw.chat.race import view
from claw.chat.race.entrant import entrants_project
from claw.chat.race.job import RaceJob
from claw.chat.race.request import NONE, Request, read_request
from claw.chat.race.rules import Applied, Clear, Discarded, Event, NotApplied, Picked, Race, read_race, step
from claw.chat.workflow import diff
from claw.chat.workflow.job import Work, WorkJob
from claw.chat.workflow.wording import explain, in_a_row
from claw.config.settings import Project
from claw.core.turns import Workspace
from claw.store.chats import ModelPick
from claw.system.sandbox.disk import real
from claw.system.sandbox.protected import protected_in
from claw.texts import Say, paragraphs, sentences
from claw.workspace.checkpoints import Checkpoints
from claw.workspace.git import Declined
from claw.workspace.objects import Objects, Snapshot

_SUMMARY = (
    "You were given this task:\n{task}\n\nYou did it in a copy of the project, and reported:\n{report}\n\n"
    "The user has picked your result, and your changes are now in the project's own folder."
)


def race(call: Call) -> Job:
    request = read_request(call.argument)
    running = next((job for job in call.activity.jobs if isinstance(job, RaceJob) and job.is_working), None)
    if running:
        live = None if call.chat.abilities.shows_columns else running.live_message()
        return refusal(call, paragraphs(live.text if live else "", call.chat.text(Say.RACE_STILL_RUNS)))
    if request is None:
        return RaceJob(call)
    if request.verb == "pick":
        job = WorkJob(call, "race", partial(_pick, call, request))
        job.changes_choices = True
        return job
    answer = partial(_diff, call, request) if request.verb == "diff" else partial(_show, call, request)
    return CommandJob(call.store, call.chat, call.message, answer)


def _open_race(call: Call, request: Request) -> Race:
    """The chat's finished race. It reads the store, and raises `Refused`."""
    row = call.store.races.of(call.chat.key)
    if request.race and (row is None or row.id != request.race):
        raise Refused(call.chat.text(Say.RACE_STALE))
    if row is None or (found := read_race(row.saved)) is None:
        raise Refused(sentences(call.chat.text(Say.RACE_NONE), call.chat.text(Say.RACE_USAGE)))
    return found


def _project_of(call: Call, found: Race) -> Project:
    """Raises `Refused`."""
    if project := next((each for each in call.choices.projects if each.place == found.project), None):
        return project
    raise Refused(call.chat.text(Say.RACE_PROJECT_GONE))


def _number_in(chat: Chat, found: Race, request: Request) -> int:
    """The entrant that was named, by its number or else by an agent that entered once. Raises `Refused`."""
    names = {n: (str(n), label_of(each.agent).lower()) for n, each in enumerate(found.entrants, 1)}
    meant = [number for number, known in names.items() if request.who in known]
    if len(meant) != 1 or (request.verb == "pick" and request.rest):
        numbers = chat.listed(map(str, found.with_results))
        raise Refused(
            chat.text(Say.RACE_WHICH, verb=request.verb, numbers=numbers, number=found.with_results[0])
        )
    return meant[0]


def _show(call: Call, request: Request, _: Activity) -> None:
    found = _open_race(call, request)
    view.post_results(call.services, call.chat, call.message, call.choices.require_project(), found)


def _diff(call: Call, request: Request, _: Activity) -> Result:
    chat, found = call.chat, _open_race(call, request)
    number, project = _number_in(chat, found, request), _project_of(call, found)
    details = "" if request.rest else view.details_of(chat, found, number)
    if number not in found.with_results:
        return paragraphs(details, chat.text(Say.ENTRANT_HAS_NO_RESULT, number=number))
    work = Work(call.services, chat, call.message, _in_folder_of(call, project, found, number))

    async def answer() -> Conclusion:
        try:
            changes = await diff.of_turn(work, found.id, diff.path_in(work, request.rest))
        except Declined as why:
            raise Refused(explain(chat, why)) from None
        return partial(
            send, await diff.show(work, changes, f"/race diff {number} ~{found.id} ", above=details)
        )

    def send(shown: Response | Conclusion) -> None:
        chat.end(
            call.message, "answered", shown() if callable(shown) else shown, urgent=isinstance(shown, str)
        )
        view.offer_pick(chat, found, number)

    return answer()


def _in_folder_of(call: Call, project: Project, found: Race, number: int) -> Project:
    """An entrant's folder has checkpoints even if the project has none. Raises `Refused` if it is gone."""
    there = entrants_project(call.services.settings, project, found, number)
    if not there.workspace.folder.is_dir():
        raise Refused(call.chat.text(Say.RACE_FOLDER_GONE))
    return replace(there, workflow=replace(there.workflow, undo=True))


def _record(call: Call, event: Event, outcome: str = "") -> None:
    """Let the rules judge an event, and store what they make of it."""
    key, rows = call.chat.key, call.store.races
    if (row := rows.of(key)) and (found := read_race(row.saved)):
        found, effects = step(found, event)
        if Clear() in effects:
            call.services.races.end(call.chat, outcome)
        else:
            rows.put(key, row._replace(since=time.time(), saved=msgspec.json.encode(found)))


async def _pick(call: Call, request: Request, work: Work) -> None:
    chat, store = work.chat, work.services.store
    found = await store.retry(partial(_open_race, call, request), after=chat.key)
    if request.who in NONE and not request.rest:
        reply = chat.text(Say.RACE_DISCARDED_HALF_APPLIED if found.picked else Say.RACE_DISCARDED)
        _conclude(call, work, Discarded(), chat.text(Say.RACE_PICK_NONE), reply)
        return
    number = _number_in(chat, found, request)
    _require_pickable(work, await store.retry(partial(_project_of, call, found)), found, number)
    there = _in_folder_of(call, work.project, found, number).workspace.folder

    async def find(folder: Checkpoints) -> tuple[Objects, Snapshot, Snapshot]:
        record = folder.find_turn(chat.key, found.id)
        assert record.after
        return folder.objects, record.before, record.after

    result = await work.services.workspaces.ask(there, find)
    protected = await trio.to_thread.run_sync(_protected, work.project.workspace)
    async with work.undoable():
        # It is on record first, so that after a crash no other result can join a half-applied one.
        await store.retry(partial(_record, call, Picked(number)), after=chat.key)
        with trio.CancelScope(shield=True):
            try:
                left_out = await work.services.workspaces.ask(
                    work.place.folder, lambda folder: folder.take_over(*result, protected)
                )
            except Declined as why:
                if why.phrase is not Say.DISK_TROUBLE:  # anything else is found before a file is touched
                    store.save(chat.key, partial(_record, call, NotApplied()))
                if why.phrase is Say.REVERT_CONFLICT:
                    raise Declined(Say.RACE_CONFLICT, files=why.values["files"], number=number) from None
                raise
        work.on_end()
        store.save(chat.key, partial(_go_on_with_winner, call, work, found, number, there, left_out))


def _require_pickable(work: Work, project: Project, found: Race, number: int) -> None:
    chat = work.chat
    if project.place != work.project.place:
        raise Refused(chat.text(Say.RACE_IN_OTHER_PROJECT, command=chat.name(f"/project {project.label}")))
    if number not in found.with_results:
        raise Refused(chat.text(Say.ENTRANT_HAS_NO_RESULT, number=number))
    if not found.may_pick(number):
        raise Refused(chat.text(Say.RACE_HALF_APPLIED, number=found.picked))
    work.require_writing()


def _protected(workspace: Workspace) -> list[Path]:
    """What the sandbox keeps an agent from writing in this folder, such as a hook. It blocks.

    A worktree may have an unprotected copy of such a file, so a pick must not carry changes to it over.
    """
    if workspace.access in (None, "full"):
        return []
    return [real(path) for path in protected_in(real(workspace.folder), os.environ)]


def _go_on_with_winner(
    call: Call, work: Work, found: Race, number: int, there: Path, left_out: list[str]
) -> None:
    chat, store, winner = call.chat, call.store, found.entrant(number)
    agent, attempt, name = winner.agent, winner.attempt, view.name_of(found, number)
    said = [chat.text(Say.RACE_PICKED, name=name)]
    if agent in available_agents(call):
        if agent != call.choices.agent:
            move_to(call, agent)
        if winner.model and winner.model != call.choices.model_for(agent, work.project).model:
            store.chats.set_model_pick(chat.key, agent, ModelPick(winner.model))
        said.append(chat.text(Say.RACE_GOES_ON, agent=title_of(agent)))
    if attempt.thread:
        store.chats.count_turn(
            chat.key, attempt.thread, attempt.model, agent, rights_in(work.project.workspace)
        )
        summary = _SUMMARY.format(task=found.task, report=attempt.report)
        store.chat_folders.move_thread(chat.key, attempt.thread, there, summary)
    if found.has_minutes:
        store.roundtables.erase_minutes(chat.key)
    protected = chat.text(Say.RACE_LEFT_PROTECTED, files=in_a_row(chat, left_out)) if left_out else ""
    outcome = chat.text(Say.RACE_OUTCOME, number=number, agent=label_of(agent))
    _conclude(call, work, Applied(), outcome, paragraphs(sentences(*said), protected))


def _conclude(call: Call, work: Work, event: Event, outcome: str, reply: str) -> None:
    """End the race and the message together."""

    def write() -> None:
        _record(call, event, outcome)
        work.end(reply)

    work.on_end()
    call.store.save(call.chat.key, write)
