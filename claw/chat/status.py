"""What `/status` and an app's status screen show."""

import trio
from msgspec import Struct

from claw.chat.chat import Chat
from claw.chat.texts import Say
from claw.core.turns import Workspace


class Activity(Struct, frozen=True):
    """What a conversation is doing at this moment."""

    queued: int
    busy: bool = False
    running_since: float | None = None  # Trio time; None while a busy chat waits for a slot


def facts(chat: Chat, activity: Activity) -> tuple[tuple[str, str], ...]:
    """Labels and values, in the chat's language."""
    workspace, current = chat.settings.workspace, chat.thread
    last_model = next((t.model for t in chat.store.chats.threads(chat.key) if t.id == current), None)
    values = {
        Say.STATE: _state(chat, activity),
        Say.QUEUE: str(activity.queued),
        Say.THREAD: f"`{current}`" if current else chat.words(Say.NO_THREAD),
        Say.FOLDER: f"`{workspace.folder}`",
        Say.MODEL: chat.settings.model or last_model or chat.words(Say.DEFAULT_MODEL),
        Say.SANDBOX: _sandbox(chat, workspace),
    }
    return tuple((chat.words(label), value) for label, value in values.items())


def _state(chat: Chat, activity: Activity) -> str:
    if activity.running_since is not None:
        return chat.words(Say.RUNNING, seconds=round(trio.current_time() - activity.running_since))
    if trouble := chat.main_agent.trouble:
        return chat.words(Say[trouble.name], detail="")
    return chat.words(Say.WAITING if activity.busy else Say.IDLE)


def _sandbox(chat: Chat, workspace: Workspace) -> str:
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
