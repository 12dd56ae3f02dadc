"""`/model`: which of the allowed models the built-in Codex uses in this chat."""

from claw.chat.chat import Chat
from claw.chat.routing import Source
from claw.chat.texts import Say
from claw.chat.threads import NotFound, tidy
from claw.core.turns import BUILTIN


def allowed(chat: Chat) -> tuple[str, ...]:
    named = (chat.require_project().model, chat.settings.model, *chat.settings.models)
    return tuple(dict.fromkeys(filter(None, named)))


def in_force(chat: Chat) -> str | None:
    return _decided(chat)[0]


def sourced(chat: Chat) -> str | None:
    """The model in force and who chose it, in the chat's words."""
    model, source = _decided(chat)
    return model and chat.words(Say[f"FROM_{source.upper()}"], value=model)


def _decided(chat: Chat) -> tuple[str | None, Source]:
    """A choice counts only for as long as the settings allow it."""
    if (chosen := chat.store.chats.model(chat.key)) in allowed(chat):
        return chosen, "chat"
    if model := chat.require_project().model:
        return model, "project"
    return chat.settings.model, "default"


def choose(chat: Chat, typed: str) -> str:
    if not (wanted := tidy(typed)):
        return _listing(chat)
    names = allowed(chat)
    by_number = {str(number): name for number, name in enumerate(names, start=1)}
    found = typed if typed in names else (by_number | {tidy(name): name for name in names}).get(wanted)
    if found is None and wanted != "default":
        raise NotFound(f"{chat.words(Say.NO_SUCH_MODEL)}\n\n{_listing(chat)}")
    chat.store.chats.set_model(chat.key, found)
    return _report(chat)


def _report(chat: Chat) -> str:
    said = chat.words(Say.MODEL_IS, model=sourced(chat) or chat.words(Say.DEFAULT_MODEL))
    return said if chat.agent == BUILTIN else f"{said} {chat.words(Say.MODEL_IS_FOR_CODEX)}"


def _listing(chat: Chat) -> str:
    rows = "\n".join(f"{number}. `{name}`" for number, name in enumerate(allowed(chat), start=1))
    usage = chat.words(Say.MODEL_USAGE if chat.settings.models or len(allowed(chat)) > 1 else Say.NO_MODELS)
    return "\n\n".join(filter(None, (_report(chat), rows, usage)))
