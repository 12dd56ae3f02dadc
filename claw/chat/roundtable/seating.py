"""Getting a `Roundtable`, new or saved. Whatever prevents it is raised as `Refused`, in the chat's words."""

from msgspec.structs import replace

from claw.chat import models
from claw.chat.chat import Chat
from claw.chat.reading import detect_language
from claw.chat.refusal import Refused
from claw.config.seats import Candidates, CannotSeat
from claw.core.roundtable import MAX_ROUNDS, MAX_TOPIC, Roundtable, RoundtableFailed
from claw.core.turns import BUILTIN
from claw.store.roundtables import OpenRoundtable
from claw.texts import Say


def convene(chat: Chat, typed: str) -> tuple[Roundtable, list[str]]:
    """The table, and what the chat should know about who has no seat."""
    if language := detect_language(typed):
        chat.store.chats.set_language(chat.key, language)
    if (project := chat.whereabouts) is None:
        raise Refused(chat.words(Say.ADRIFT))
    reads_only = chat.runner.agents.reads_only
    settings = replace(chat.settings, models=tuple(models.allowed(chat)))
    try:
        wishes, topic = Candidates(settings, chat.profiles.all(), reads_only).read_request(typed)
    except CannotSeat as why:
        words = chat.words(Say.TABLE_USAGE) if why.problem == "no_topic" else why.words(chat.language)
        raise Refused(words) from why
    usual = models.in_force(chat, chat.require_project())
    seats = [replace(wish, model=wish.model or usual) if wish.agent == BUILTIN else wish for wish in wishes]
    notes = []
    unseated = ", ".join(f"`{each.name}`" for each in chat.profiles.enabled() if not reads_only(each.name))
    if unseated and topic == typed:  # with a list, the user has left them out already
        notes.append(chat.words(Say.TABLE_UNSEATED, names=unseated))
    return chat.roundtables.convene(topic, seats, project.workspace, chat.language, MAX_ROUNDS), notes


def resume(chat: Chat, row: OpenRoundtable) -> Roundtable:
    """In the project where it began, wherever the chat is now."""
    projects = chat.settings.projects_of(chat.key.account)
    if (project := next((each for each in projects if each.place == row.project), None)) is None:
        raise Refused(chat.words(Say.TABLE_PROJECT_GONE))
    try:
        return chat.roundtables.resume(row.saved, project.workspace)
    except RoundtableFailed as error:
        raise Refused(chat.words(Say.TABLE_UNREADABLE)) from error


def check_focus(chat: Chat, focus: str) -> None:
    if len(focus) > MAX_TOPIC:
        raise Refused(chat.words(Say.TABLE_TOO_LONG, limit=MAX_TOPIC))
