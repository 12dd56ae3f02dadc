"""`/model`: which of the allowed models the built-in Codex uses in this chat."""

from claw.chat.chat import Chat
from claw.chat.texts import Say
from claw.chat.threads import NotFound, tidy
from claw.core.turns import BUILTIN


def allowed(chat: Chat) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (chat.settings.model, *chat.settings.models))))


def in_force(chat: Chat) -> str | None:
    """A choice counts only for as long as the settings allow it."""
    chosen = chat.store.chats.model(chat.key)
    return chosen if chosen in allowed(chat) else chat.settings.model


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
    model = in_force(chat)
    said = chat.words(Say.MODEL_IS, model=f"`{model}`" if model else chat.words(Say.DEFAULT_MODEL))
    return said if chat.agent == BUILTIN else f"{said} {chat.words(Say.MODEL_IS_FOR_CODEX)}"


def _listing(chat: Chat) -> str:
    rows = "\n".join(f"{number}. `{name}`" for number, name in enumerate(allowed(chat), start=1))
    usage = chat.words(Say.MODEL_USAGE if chat.settings.models else Say.NO_MODELS)
    return "\n\n".join(filter(None, (_report(chat), rows, usage)))
