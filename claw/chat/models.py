"""Which of the allowed models the built-in Codex uses in this chat."""

from claw.chat.chat import Chat
from claw.chat.routing import Source
from claw.config.settings import Project
from claw.texts import Say


def allowed(chat: Chat) -> tuple[str, ...]:
    named = (chat.require_project().model, chat.settings.model, *chat.settings.models)
    return tuple(dict.fromkeys(filter(None, named)))


def in_force(chat: Chat, project: Project) -> str | None:
    return _decided(chat, project)[0]


def sourced(chat: Chat) -> str | None:
    """The model in force and who chose it, in the chat's words."""
    model, source = _decided(chat, chat.require_project())
    return model and chat.words(Say[f"FROM_{source.upper()}"], value=model)


def _decided(chat: Chat, project: Project) -> tuple[str | None, Source]:
    """A choice counts only for as long as the settings allow it."""
    if (chosen := chat.store.chats.model(chat.key)) and chosen in allowed(chat):
        return chosen, "chat"
    if project.model:
        return project.model, "project"
    return chat.settings.model, "default"
