"""Finding the race, the entrant and the folder that a command means."""

from msgspec.structs import replace

from claw.chat.agent_names import label_of
from claw.chat.chat import Chat, Refused
from claw.chat.commands.job import Call
from claw.chat.race.entrant import entrants_project
from claw.chat.race.request import Request
from claw.chat.race.rules import Race, read_race
from claw.config.settings import Project
from claw.texts import Say, sentences


def open_race(call: Call, request: Request) -> Race:
    """The chat's finished race. It reads the store, and raises `Refused`."""
    row = call.store.races.of(call.chat.key)
    if request.race and (row is None or row.id != request.race):
        raise Refused(call.chat.text(Say.RACE_STALE))
    if row is None or (found := read_race(row.saved)) is None:
        raise Refused(sentences(call.chat.text(Say.RACE_NONE), call.chat.text(Say.RACE_USAGE)))
    return found


def project_of(call: Call, found: Race) -> Project:
    """Raises `Refused`."""
    if project := call.choices.project_at(found.project):
        return project
    raise Refused(call.chat.text(Say.RACE_PROJECT_GONE))


def number_in(chat: Chat, found: Race, request: Request) -> int:
    """The entrant that was named, by its number or else by an agent that entered once. Raises `Refused`."""
    names = {n: (str(n), label_of(each.agent).lower()) for n, each in enumerate(found.entrants, 1)}
    meant = [number for number, known in names.items() if request.who in known]
    if len(meant) != 1 or (request.verb == "pick" and request.rest):
        numbers = chat.listed(map(str, found.with_results))
        raise Refused(
            chat.text(Say.RACE_WHICH, verb=request.verb, numbers=numbers, number=found.with_results[0])
        )
    return meant[0]


def in_folder_of(call: Call, project: Project, found: Race, number: int) -> Project:
    """The project in an entrant's folder, which has checkpoints even with `undo` off. Raises `Refused`."""
    there = entrants_project(call.services.settings, project, found, number)
    if not there.workspace.folder.is_dir():
        raise Refused(call.chat.text(Say.RACE_FOLDER_GONE))
    return replace(there, workflow=replace(there.workflow, undo=True))
