"""The routes behind a chat's header: its agent, model, access, project and branch, and what each could be.

They change nothing. Each option is a chat command, so choosing it takes its place in the chat's queue.
"""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

import trio
from msgspec import Struct
from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from claw.chat.agent_names import label_of, title_of
from claw.chat.chat import Chat, Refused
from claw.chat.choices import Choices
from claw.chat.commands.agent import available_agents
from claw.chat.commands.menus import key_for
from claw.chat.commands.model import SHORT_KEY, agent_key, list_method, model_key
from claw.chat.features import consult
from claw.chat.limits import describe_limits, follows_own_rules
from claw.chat.model_menu import ModelMenu
from claw.chat.services import Services
from claw.chat.workflow.branch import STATUS_WAIT, branch_key
from claw.chat.workflow.job import place_of
from claw.chat.workflow.wording import explain
from claw.config.settings import Project
from claw.core.access import LEVELS, is_wider
from claw.core.capabilities import obstacle_for
from claw.core.turns import BUILTIN, AgentError
from claw.store.chats import Overrides
from claw.texts import Say, sentences
from claw.texts.web import WebTexts
from claw.web.context import chat_of, context_of, json_response, language_of
from claw.web.entries import key_of
from claw.web.shown_patches import readable
from claw.workspace import worktrees
from claw.workspace.git import Declined
from claw.workspace.repository import open_repository

MAX_OPTIONS = 1_000  # of models or of branches; any other can still be typed
NEW_CHAT = "new"  # no chat has this id, so it has the choices that a new one starts with


class Option(Struct, frozen=True):
    """One thing to choose."""

    label: str
    command: str
    current: bool = False
    about: str = ""
    disabled: bool = False


class Menu(Struct, frozen=True):
    """The options of one choice. Only a model has `efforts`."""

    options: Sequence[Option] = ()
    efforts: Sequence[Option] = ()
    note: str = ""  # what to know before choosing, such as why options are missing


def _chat_in(request: Request) -> tuple[Services, Chat]:
    """The chat speaks the page's language here, and not its own."""
    services = context_of(request).services
    key = key_of(chat_of(request).id if "chat" in request.path_params else NEW_CHAT)
    return services, services.chat(key, language_of(request))


async def _current(request: Request) -> Response:
    services, chat = _chat_in(request)
    choices = services.choices(chat)
    agent, project = choices.agent, choices.project
    model, effort = choices.model_for(agent, project) if agent and project else (None, None)
    return json_response(
        {
            "agent": label_of(agent) if agent and agent in available_agents(services) else None,
            "model": model,
            "effort": effort,
            "access": project and _level_of(services, agent, project),
            "project": project and project.label,
            "branch": await _branch_of(services, project) if project else None,
        }
    )


def _level_of(services: Services, agent: str | None, project: Project) -> str:
    """A level, or "own" where to name one would promise limits that the agent does not have."""
    is_unheld = agent and follows_own_rules(services, agent, project.workspace)
    return "own" if is_unheld else project.workspace.level


async def _branch_of(services: Services, project: Project) -> str | None:
    with trio.move_on_after(STATUS_WAIT), suppress(Declined):
        async with open_repository(place_of(services, project), to_write=False) as repository:
            return readable(await repository.branch_or_commit())
    return project.branch or None


async def _agents(services: Services, chat: Chat, choices: Choices) -> Menu:
    names = available_agents(services)

    def label(name: str) -> str:
        return chat.text(Say.BUILT_IN_CODEX) if name == BUILTIN and "codex" in names else label_of(name)

    about = {profile.name: profile.description for profile in services.profiles.enabled()}
    options = [
        Option(label(name), f"/agent {key_for(name)}", name == choices.agent, about.get(name, ""))
        for name in names
    ]
    if services.store.chats.overrides(chat.key) != Overrides():
        options.append(Option(chat.text(Say.BACK_TO_DEFAULT), "/agent default"))
    return Menu(options, note=chat.text(WebTexts.MORE_AGENTS))


async def _models(services: Services, chat: Chat, choices: Choices) -> Menu:
    """It may have to start the agent, so the page asks only when the list is opened."""
    agent = choices.agent or BUILTIN
    request, note = choices.next_request(agent), ""
    try:
        offers = await consult(services.pool.agents, agent, replace(request, effort=None), list_method)
    except AgentError as error:
        offers, note = (), chat.explain(error, agent)
    if offers is None and agent != BUILTIN:
        return Menu(note=chat.text(WebTexts.HAS_NO_MODELS, agent=label_of(agent)))
    menu, command = ModelMenu(choices.model_rules(agent), offers or (), True), f"/model @{agent_key(agent)}"
    is_chosen = choices.model_and_source(agent, choices.require_project())[1] == "chat"
    options = [Option(chat.text(WebTexts.DEFAULT_MODEL), f"{command} default", not is_chosen)]
    for each in menu.models[:MAX_OPTIONS]:
        is_current = is_chosen and each.id == request.model
        about = each.title if each.title.lower() != each.id.lower() else ""
        options.append(Option(each.id, f"{command} {model_key(each.id)}", is_current, about))
    with_model = f"{command} {model_key(request.model) if is_chosen and request.model else 'default'}"
    efforts = [
        Option(effort, f"{with_model} {key_for(effort, SHORT_KEY)}", effort == request.effort)
        for effort in menu.efforts(request.model)
    ]
    return Menu(options, efforts, note)


async def _levels(services: Services, chat: Chat, choices: Choices) -> Menu:
    agent, project = choices.agent, choices.require_project()
    current = _level_of(services, agent, project)
    options = [
        Option(
            chat.text(Say[f"LEVEL_{level.upper()}"]),
            f"/access {level}",
            level == current,
            chat.text(Say[f"ABOUT_{level.upper()}"]),
            disabled=is_wider(level, project.ceiling),
        )
        for level in LEVELS
    ]
    if choices.access.level:
        options.append(Option(chat.text(Say.BACK_TO_DEFAULT), "/access default"))
    notes = []
    if agent and current == "own":
        limits = describe_limits(
            services, chat, agent, project, await obstacle_for(services.pool.agents, agent)
        )
        notes.append(chat.text(Say.AGENTS_LIMITS, agent=title_of(agent), limits=limits))
    if any(option.disabled for option in options):
        notes.append(chat.text(WebTexts.ACCESS_IS_CAPPED, ceiling=project.ceiling))
    return Menu(options, note=sentences(*notes))


async def _projects(services: Services, chat: Chat, choices: Choices) -> Menu:
    await services.find_projects()
    here = choices.project
    options = [
        Option(each.label, f"/project {key_for(each.label)}", each == here, readable(str(each.own_folder)))
        for each in choices.projects
    ]
    return Menu(options, note=chat.text(WebTexts.MORE_PROJECTS))


async def _branches(services: Services, chat: Chat, choices: Choices) -> Menu:
    project = choices.require_project()
    try:
        async with open_repository(
            place_of(services, project).moved_to(project.own_folder), to_write=False
        ) as repository:
            own, names = await repository.location.branch(), await worktrees.list_branches(repository)
    except Declined as why:
        return Menu(note=explain(chat, why))
    others = [name for name in names if name != own][:MAX_OPTIONS]
    in_folder = chat.text(WebTexts.IN_PROJECTS_FOLDER)
    options = [
        Option(readable(own) or "HEAD", "/branch off", not project.branch, in_folder),
        *(Option(readable(name), f"/branch {branch_key(name)}", name == project.branch) for name in others),
    ]
    return Menu(options, note=chat.text(WebTexts.BRANCHES_GET_FOLDERS))


_MENUS: dict[str, Callable[[Services, Chat, Choices], Awaitable[Menu]]] = {
    "agent": _agents,
    "model": _models,
    "access": _levels,
    "project": _projects,
    "branch": _branches,
}


async def _menu(request: Request) -> Response:
    if (make := _MENUS.get(request.path_params["choice"])) is None:
        raise HTTPException(404, f"There is no such choice. The choices are: {', '.join(_MENUS)}.")
    services, chat = _chat_in(request)
    try:
        return json_response(await make(services, chat, services.choices(chat)))
    except Refused as why:
        return json_response(Menu(note=str(why)))


ROUTES: list[BaseRoute] = [
    Route("/api/choices", _current),
    Route("/api/choices/{choice}", _menu),
    Route("/api/chats/{chat}/choices", _current),
    Route("/api/chats/{chat}/choices/{choice}", _menu),
]
