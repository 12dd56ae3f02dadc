"""`/route` and `/coder`."""

from claw.chat.chat import Chat
from claw.chat.reading import tidy
from claw.chat.refusal import Refused
from claw.chat.routing import Source
from claw.config.profiles import enabled_profile
from claw.store.chats import Mode
from claw.texts import Phrase, Say

_MODES: dict[str, Mode | None] = {"ai": "ai", "direct": "direct", "default": None}


def route(chat: Chat, typed: str) -> str:
    usage, chats = chat.words(Say.ROUTE_USAGE), chat.store.chats
    if not (wanted := tidy(typed)):
        return _report(chat, usage)
    if wanted not in _MODES:
        raise Refused(f"{chat.words(Say.NO_SUCH_ROUTE)} {usage}")
    chats.set_overrides(chat.key, _MODES[wanted], chats.overrides(chat.key).coder)
    return _report(chat)


def coder(chat: Chat, typed: str) -> str:
    names, chats = ", ".join(f"`{profile.name}`" for profile in chat.profiles.enabled()), chat.store.chats
    usage = chat.words(Say.CODER_USAGE if names else Say.NONE_ENABLED, names=names)
    if not (wanted := tidy(typed)):
        return _report(chat, usage)
    profile = enabled_profile(chat.profiles.all(), typed) or enabled_profile(chat.profiles.all(), wanted)
    if profile is None and wanted != "default":
        raise Refused(_report(chat, f"{chat.words(Say.NO_SUCH_CODER)} {usage}"))
    chats.set_overrides(chat.key, chats.overrides(chat.key).mode, profile.name if profile else None)
    return _report(chat, chat.words(Say.STILL_AI) if profile and chat.routing.mode == "ai" else "")


def facts(chat: Chat) -> dict[Phrase, str]:
    """What is in force, and where it comes from."""
    routing, coder = chat.routing, chat.words(Say.NOT_SET)
    if routing.profile:
        coder = _sourced(chat, routing.profile, routing.profile_from)
        if (profile := enabled_profile(chat.profiles.all(), routing.profile)) is None:
            coder += chat.words(Say.UNAVAILABLE)
        elif profile.falls_back_to_history:
            coder += chat.words(Say.FALLS_BACK)
    values = {
        Say.AGENT: f"`{chat.agent}`" if chat.agent else chat.words(Say.NEEDS_CODER),
        Say.ROUTE: _sourced(chat, routing.mode, routing.mode_from),
        Say.CODER: coder,
    }
    if trouble := chat.profiles.trouble:
        values[Say.PROFILES_FILE] = chat.words(Say.PROFILES_BROKEN, trouble=trouble)
    return values


def _sourced(chat: Chat, value: str, source: Source) -> str:
    return chat.words(Say[f"FROM_{source.upper()}"], value=value)


def _report(chat: Chat, note: str = "") -> str:
    return "\n".join([*chat.rows(facts(chat)), "", note]).strip()
