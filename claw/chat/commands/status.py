"""What `/status` and an app's status screen show."""

import trio

from claw.chat import models
from claw.chat.chat import Chat
from claw.chat.commands import choosing
from claw.chat.errand import Activity
from claw.chat.roundtable import checkpoints
from claw.core.turns import ASSISTANT, BUILTIN, Workspace
from claw.texts import Say, failure_text


def facts(chat: Chat, activity: Activity) -> tuple[tuple[str, str], ...]:
    """Labels and values, in the chat's language."""
    if (project := chat.whereabouts) is None:
        return ((chat.words(Say.PROJECT), chat.words(Say.ADRIFT)),)
    workspace, current = project.workspace, chat.thread
    last_model = next((t.model for t in chat.store.chats.threads(chat.key) if t.id == current), None)
    model = last_model or chat.words(Say.NOT_SET)
    if chat.agent == BUILTIN:
        model = models.sourced(chat) or last_model or chat.words(Say.DEFAULT_MODEL)
    values = {
        Say.STATE: _state(chat, activity),
        Say.QUEUE: str(len(activity.waiting)),
        Say.THREAD: f"`{current}`" if current else chat.words(Say.NO_THREAD),
        **({Say.PROJECT: f"`{project.label}`"} if chat.settings.projects else {}),
        Say.FOLDER: f"`{workspace.folder}`",
        Say.MODEL: model,
        Say.SANDBOX: _sandbox(chat, workspace),
        **choosing.facts(chat),
        **checkpoints.facts(chat),
    }
    return tuple((chat.words(label), value) for label, value in values.items())


def _state(chat: Chat, activity: Activity) -> str:
    if activity.running_since is not None:
        return chat.words(Say.RUNNING, seconds=round(trio.current_time() - activity.running_since))
    if (agent := chat.agent) and (trouble := chat.runner.agents.troubles().get(agent)):
        return failure_text(trouble, agent, chat.language)
    return chat.words(Say.WAITING if activity.busy else Say.IDLE)


def _sandbox(chat: Chat, workspace: Workspace) -> str:
    if chat.is_cli(chat.agent or ""):
        return chat.words(Say.NO_SANDBOX)
    if chat.agent == ASSISTANT:
        return chat.words(Say.ONLY_DELEGATES)
    is_confined = workspace.sandbox == "read-only" and chat.runner.agents.reads_only(chat.agent or "")
    if chat.agent != BUILTIN and not is_confined:
        return chat.words(Say.OWN_LIMITS)
    match workspace.sandbox:
        case "read-only":
            return chat.words(Say.READ_ONLY)
        case "danger-full-access":
            return chat.words(Say.FULL_ACCESS)
        case "workspace-write":
            folders = ", ".join(f"`{path}`" for path in (workspace.folder, *workspace.extra_folders, "/tmp"))
            network = chat.words(Say.NETWORK_ON if workspace.network else Say.NETWORK_OFF)
            opens_git = any(path.name == ".git" for path in workspace.extra_folders)
            git = "" if opens_git else chat.words(Say.NOT_IN_GIT)
            return chat.words(Say.WORKSPACE_WRITE, folders=folders, git=git, network=network)
