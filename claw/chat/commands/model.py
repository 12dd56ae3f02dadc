"""`/model`."""

from claw.chat.chat import Chat
from claw.chat.models import allowed, sourced
from claw.chat.reading import tidy
from claw.chat.refusal import Refused
from claw.core.turns import BUILTIN
from claw.texts import Say


def choose(chat: Chat, typed: str) -> str:
    if not (wanted := tidy(typed)):
        return _listing(chat)
    names = allowed(chat)
    by_number = {str(number): name for number, name in enumerate(names, start=1)}
    found = typed if typed in names else (by_number | {tidy(name): name for name in names}).get(wanted)
    if found is None and wanted != "default":
        raise Refused(f"{chat.words(Say.NO_SUCH_MODEL)}\n\n{_listing(chat)}")
    chat.store.chats.set_model(chat.key, found)
    return _report(chat)


def _report(chat: Chat) -> str:
    said = chat.words(Say.MODEL_IS, model=sourced(chat) or chat.words(Say.DEFAULT_MODEL))
    return said if chat.agent == BUILTIN else f"{said} {chat.words(Say.MODEL_IS_FOR_CODEX)}"


def _listing(chat: Chat) -> str:
    rows = "\n".join(f"{number}. `{name}`" for number, name in enumerate(allowed(chat), start=1))
    usage = chat.words(Say.MODEL_USAGE if chat.settings.models or len(allowed(chat)) > 1 else Say.NO_MODELS)
    return "\n\n".join(filter(None, (_report(chat), rows, usage)))
