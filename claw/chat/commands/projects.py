"""`/project`: listing the projects, and moving a chat to one by its name."""

from claw.chat import models
from claw.chat.chat import Chat
from claw.chat.commands import choosing
from claw.chat.reading import tidy
from claw.chat.refusal import Refused
from claw.config.file import folded
from claw.config.settings import DEFAULT_PROJECT, Project
from claw.core.turns import BUILTIN
from claw.texts import Say


def choose(chat: Chat, typed: str) -> str:
    if not typed.strip():
        return _listing(chat)
    wanted = tidy(typed).strip("\"'“”‘’「」《》 ")
    by_name = {folded(project.label): project for project in chat.settings.projects_of(chat.key.account)}
    if (project := by_name.get(DEFAULT_PROJECT if wanted == "默认" else wanted)) is None:
        raise Refused(f"{chat.words(Say.NO_SUCH_PROJECT)}\n\n{_listing(chat)}")
    chat.store.chats.move(chat.key, project.place)
    return _arrival(chat, project)


def _arrival(chat: Chat, project: Project) -> str:
    said = [chat.words(Say.MOVED, project=_described(project))]
    said.append(chat.words(Say.GOES_ON, id=chat.thread) if chat.thread else chat.words(Say.STARTS_ANEW))
    if held := chat.store.pending_files.files(chat.key):
        said.append(chat.words(Say.STILL_HELD, names=chat.names(held)))
    facts = {Say.AGENT: choosing.facts(chat)[Say.AGENT]}
    if chat.agent == BUILTIN and (model := models.sourced(chat)):
        facts[Say.MODEL] = model
    return "\n".join([" ".join(said), "", *chat.rows(facts)])


def _listing(chat: Chat) -> str:
    here = chat.whereabouts
    rows = "\n".join(
        f"- {_described(project)}{chat.words(Say.CURRENT) if project == here else ''}"
        for project in chat.settings.projects_of(chat.key.account)
    )
    heading = chat.words(Say.PROJECTS if here else Say.ADRIFT)
    return "\n\n".join(
        [heading, rows, chat.words(Say.PROJECT_USAGE if chat.settings.projects else Say.NO_PROJECTS)]
    )


def _described(project: Project) -> str:
    return f"`{project.label}` · `{project.workspace.folder}` · {project.workspace.sandbox}"
