"""`/status`: what a chat is doing, and with which thread, folder, model and agent."""

import trio

from claw.chat.chat import Chat
from claw.chat.commands.choices import model_with_source, routing_facts
from claw.chat.commands.job import Call
from claw.chat.job import Activity, Job
from claw.chat.roundtable.checkpoints import Checkpoints
from claw.chat.services import Services
from claw.core.capabilities import AgentRegistry
from claw.core.turns import AgentError, Workspace
from claw.texts import Phrase, Say


def status(call: Call) -> str:
    return "\n".join(call.chat.rows(facts(call.services, call.chat, call.activity)))


def facts(services: Services, chat: Chat, activity: Activity) -> dict[Phrase, str]:
    """What `/status` and an app's status screen show, by label."""
    choices, agents = services.choices(chat), services.pool.agents
    if (project := choices.project) is None:
        return {Say.PROJECT: chat.text(Say.PROJECT_MISSING)}
    agent, thread = choices.agent or "", choices.thread
    last_model = next((row.model for row in services.store.chats.threads(chat.key) if row.id == thread), None)
    model = last_model or chat.text(Say.NOT_SET)
    if agents.traits(agent).takes_model:
        model = model_with_source(chat, choices) or last_model or chat.text(Say.DEFAULT_MODEL)
    commands = services.background(chat).describe()
    return {
        Say.STATE: _state(chat, agents, agent, activity.working),
        Say.QUEUE: str(len(activity.waiting)),
        **({Say.IN_BACKGROUND: commands} if commands else {}),
        Say.THREAD: f"`{thread}`" if thread else chat.text(Say.NO_THREAD),
        **({Say.PROJECT: f"`{project.label}`"} if services.settings.projects else {}),
        Say.FOLDER: f"`{project.workspace.folder}`",
        Say.MODEL: model,
        Say.SANDBOX: _sandbox(chat, agents, agent, project.workspace),
        **routing_facts(services, chat),
        **Checkpoints(chat, services.store, services.questions).facts(),
    }


def _state(chat: Chat, agents: AgentRegistry, agent: str, working: Job | None) -> str:
    if working and working.started_at is not None:
        return chat.text(Say.RUNNING, seconds=round(trio.current_time() - working.started_at))
    if trouble := agents.troubles().get(agent):
        return chat.explain(AgentError(trouble), agent)
    return chat.text(Say.WAITING if working else Say.IDLE)


def _sandbox(chat: Chat, agents: AgentRegistry, agent: str, workspace: Workspace) -> str:
    match agents.traits(agent).confinement, workspace.sandbox:
        case "none", _:
            return chat.text(Say.NO_SANDBOX)
        case "no_tools", _:
            return chat.text(Say.ONLY_DELEGATES)
        case confinement, "read-only" if confinement == "sandbox" or agents.reads_only(agent):
            return chat.text(Say.READ_ONLY)
        case "rules", _:
            return chat.text(Say.OWN_LIMITS)
        case _, "danger-full-access":
            return chat.text(Say.FULL_ACCESS)
    folders = ", ".join(f"`{path}`" for path in (workspace.folder, *workspace.extra_folders, "/tmp"))
    network = chat.text(Say.NETWORK_ON if workspace.network else Say.NETWORK_OFF)
    opens_git = any(path.name == ".git" for path in workspace.extra_folders)
    git = "" if opens_git else chat.text(Say.NOT_IN_GIT)
    return chat.text(Say.WORKSPACE_WRITE, folders=folders, git=git, network=network)
