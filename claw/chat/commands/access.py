"""`/access`: showing what a chat's agent may do, and changing that. `claw.chat.levels` has the rules."""

from collections.abc import Callable
from functools import partial

from claw.chat.agent_names import title_of
from claw.chat.chat import Chat, Refused
from claw.chat.choices import Choices
from claw.chat.commands.job import Call, Conclusion, Response, Result
from claw.chat.levels import rights_in, takes_away, widens, workspace_in
from claw.chat.limits import describe_limits, how_to_raise_ceiling, is_codex
from claw.chat.parsing import tidy
from claw.chat.questions import new_id
from claw.chat.services import Services
from claw.core.access import LEVELS, AccessLevel, Obstacle, is_wider
from claw.core.capabilities import Confines, obstacle_for
from claw.core.outbound import Button
from claw.core.turns import Workspace
from claw.store.chats import AccessChoice
from claw.texts import Say, sentences

_NAMES: dict[AccessLevel | None, tuple[str, ...]] = {
    "read": ("read", "read-only", "readonly", "只读", "读取", "读"),
    "edit": ("edit", "编辑", "修改"),
    "develop": ("develop", "dev", "开发"),
    "full": ("full", "完全", "完全访问", "完整"),
    None: ("default", "默认"),
}
_LEVEL_NAMED = {name: level for level, names in _NAMES.items() for name in names}


def access(call: Call) -> Result:
    if not call.argument:
        return _after_trial(call.services, call.choices.agent, partial(_show, call))
    # A button's Chinese label has the level under both of its names, and people copy it.
    words = tidy(call.argument).strip("\"'“”‘’「」 ").split()
    if not set(words) <= _LEVEL_NAMED.keys() or len(levels := {_LEVEL_NAMED[word] for word in words}) != 1:
        raise Refused(call.chat.text(Say.NO_SUCH_LEVEL))
    return _change(call, _permitted_choice(call, levels.pop()))


def with_obstacle(
    services: Services, choices: Choices, reply: Callable[[Obstacle | None], Response]
) -> Result:
    """Reply with what keeps the chat's agent from being sandboxed.

    Trying Codex's sandbox takes a moment. So, as for a turn, that is left out unless a level was chosen or a
    command could be approved.
    """
    agent, project = choices.agent, choices.project
    matters = services.settings.approvals == "ask" or (project and project.workspace.access)
    is_skipped = agent and is_codex(services, agent) and not matters
    return _after_trial(services, None if is_skipped else agent, reply)


def _after_trial(
    services: Services, agent: str | None, reply: Callable[[Obstacle | None], Response]
) -> Result:
    """Reply once it is known whether the agent can be sandboxed, or at once if there is none to try."""
    if not isinstance(services.pool.agents, Confines):
        return reply(Obstacle.FOREIGN_AGENT)
    if agent is None:
        return reply(None)

    async def find() -> Conclusion:
        return partial(reply, await obstacle_for(services.pool.agents, agent))

    return find()


def level_with_source(chat: Chat, choices: Choices) -> str:
    """The chat's level and who chose it. Raises `Refused` if its project is missing."""
    project, choice = choices.require_project(), choices.access
    workspace, chosen = project.workspace, choice.level
    configured = next(each for each in choices.configured_projects if each.place == project.place)
    if rights_in(workspace) != rights_in(workspace_in(configured, choice._replace(inherited=None))):
        return chat.text(Say.FROM_WHOLE_CHAT, value=workspace.level)
    if chosen:
        phrase = Say.FROM_CHAT if chosen == workspace.level else Say.CHOICE_CAPPED
        return chat.text(phrase, value=workspace.level, chosen=chosen)
    is_default = workspace == Workspace(workspace.folder, extra_folders=workspace.extra_folders)
    return chat.text(Say.FROM_DEFAULT if is_default else Say.FROM_CONFIG, value=workspace.level)


def _summary(call: Call, obstacle: Obstacle | None) -> list[str]:
    """The paragraphs that give the chat's level, and what it means for the chat's agent."""
    chat, choices = call.chat, call.choices
    said = [chat.text(Say.ACCESS_IS, level=level_with_source(chat, choices))]
    if agent := choices.agent:
        limits = describe_limits(call.services, chat, agent, choices.require_project(), obstacle)
        said.append(chat.text(Say.AGENTS_LIMITS, agent=title_of(agent), limits=limits))
    return said


def _show(call: Call, obstacle: Obstacle | None) -> None:
    """The buttons follow the text, so that a script which reads the answer gets all of it."""
    chat, project = call.chat, call.choices.require_project()
    ceiling = project.ceiling
    default = ["default"] if call.choices.access.level else []
    offered = [*(level for level in LEVELS if not is_wider(level, ceiling)), *default]
    rows = []
    for name in (*LEVELS, *default):
        label = f"`/access {name}`" if name in offered and not chat.abilities.buttons else f"`{name}`"
        rows.append(chat.text(Say.FACT, label=label, value=chat.text(Say[f"ABOUT_{name.upper()}"])))
    parts = [*_summary(call, obstacle), "\n".join(rows)]
    if ceiling != "full":
        parts.append(chat.text(Say.CEILING_IS, ceiling=ceiling))
    if chat.end(call.message, "answered", "\n\n".join(parts), urgent=True) and chat.abilities.buttons:
        buttons = [Button(chat.text(Say[f"LEVEL_{name.upper()}"]), f"/access {name}") for name in offered]
        asked = chat.text(Say.CHANGE_ACCESS, level=project.workspace.level)
        chat.post(chat.offer(new_id(), asked, buttons), urgent=True)


def _permitted_choice(call: Call, level: AccessLevel | None) -> AccessChoice:
    """What to store if the sender may choose that level, or with None the default. Raises `Refused`."""
    chat, choices = call.chat, call.choices
    project, old = choices.require_project(), choices.access
    if level and is_wider(level, project.ceiling):
        cure = how_to_raise_ceiling(chat, project, level)
        raise Refused(chat.text(Say.ABOVE_CEILING, ceiling=project.ceiling, cure=cure))
    default = old._replace(level=None, granted_in=None)
    if call.is_from_owner:
        return old._replace(level=level, granted_in=project.place) if level else default
    if level:
        if widens(project.workspace, project.workspace.at(level)):
            raise Refused(chat.text(Say.WIDENING_IS_FOR_OWNER))
        return old._replace(level=level)
    projects = choices.configured_projects
    if any(widens(workspace_in(each, old), workspace_in(each, default)) for each in projects):
        raise Refused(chat.text(Say.DEFAULT_IS_FOR_OWNER))
    return default


def _change(call: Call, choice: AccessChoice) -> Result:
    """It is the chat's current job, so no turn can start between the commands' end and the write."""
    chat, services, agent = call.chat, call.services, call.choices.agent
    workspace = call.choices.require_project().workspace
    widens_to_develop = choice.level == "develop" and widens(workspace, workspace.at("develop"))
    too_wide = _threads_wider_than(call, choice)

    async def prepare() -> Conclusion:
        obstacle = await obstacle_for(services.pool.agents, agent) if agent else None
        if agent and obstacle and widens_to_develop:
            title, why = title_of(agent), chat.text(Say[obstacle.name])
            raise Refused(chat.text(Say.DEVELOP_NEEDS_SANDBOX, agent=title, why=why))
        return partial(conclude, obstacle, await services.background(chat).end(too_wide))

    def conclude(obstacle: Obstacle | None, about_commands: list[str]) -> str:
        call.store.chats.set_access(chat.key, choice)
        said = _summary(call, obstacle)
        # Commands with no more rights than the chat's are left running, so "none is left" could be untrue.
        if news := [each for each in about_commands if each not in Say.NO_COMMANDS_LEFT]:
            said.append(sentences(chat.text(Say.WIDER_COMMANDS), *news))
        return "\n\n".join(said)

    return prepare()


def _threads_wider_than(call: Call, choice: AccessChoice) -> list[tuple[str, str]]:
    """The chat's threads, each with its agent, whose commands may have rights that this choice takes away."""
    projects, old = call.choices.configured_projects, call.choices.access
    allowed = {each.place: rights_in(workspace_in(each, choice)) for each in projects}
    narrows = any(takes_away(rights_in(workspace_in(each, old)), allowed[each.place]) for each in projects)
    listed = call.store.chats.last_rights(call.chat.key)

    def is_too_wide(thread: str) -> bool:
        if thread not in listed:  # such as a delegated or a deleted one, of which nothing is recorded
            return narrows
        place, last = listed[thread]
        return place not in allowed or takes_away(last, allowed[place])

    threads = call.services.background(call.chat).threads()
    return [(agent, thread) for agent, thread in threads if is_too_wide(thread)]
