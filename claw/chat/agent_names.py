"""The names that people call agents by: which agent a name means, and how a chat shows one."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from claw.chat.chat import Chat
from claw.config.file import folded
from claw.config.profiles import Profile, default_profiles, named_profile
from claw.core.capabilities import ASSISTANT_TRAITS, CODEX_TRAITS
from claw.core.turns import ASSISTANT, BUILTIN
from claw.texts import Say

# The agents that `claw agents add NAME` can set up, apart from Codex, each with its alias.
KNOWN_NAMES = {
    "claude": "claude-code",
    "opencode": "open-code",
    "gemini": "gemini-cli",
    "qwen": "qwen-code",
    "kimi": "kimi-code",
    "copilot": "copilot-cli",
}
_TITLES = {BUILTIN: CODEX_TRAITS.title, ASSISTANT: ASSISTANT_TRAITS.title}


def title_of(agent: str) -> str:
    """An agent as the chat reads it. A profile's name is shown as code, since users type it."""
    return _TITLES.get(agent) or f"`{agent.replace('`', ' ').strip() or '?'}`"


def label_of(agent: str) -> str:
    """An agent's name as plain text, for a button."""
    return _TITLES.get(agent, agent)


def agent_called(name: str, profiles: Sequence[Profile]) -> str | None:
    """The enabled agent that a name means. `codex` is the built-in one, unless an enabled profile has it."""
    profile = _profile_called(name, profiles)
    if profile and profile.enabled:
        return profile.name
    return BUILTIN if folded(name) == "codex" else None


def how_to_enable(chat: Chat, name: str, profiles: Sequence[Profile]) -> str | None:
    """What to say of an agent that is disabled, or known and not set up. None for any other name."""
    if profile := _profile_called(name, profiles):
        if profile.enabled:
            return None
        return chat.text(Say.AGENT_IS_OFF, agent=title_of(profile.name), run=enabling_commands(chat, profile))
    if known := _known_name(name):
        return chat.text(Say.AGENT_IS_NOT_SET_UP, agent=title_of(known), run=_add_and_enable(chat, known))
    return None


def enabling_commands(chat: Chat, profile: Profile) -> str:
    """What to run in a terminal. A new file's own profiles are plain commands, which `add` makes live."""
    if profile in default_profiles():
        return _add_and_enable(chat, profile.name)
    return chat.name(f"claw agents enable {shlex.quote(profile.name)}")


def _add_and_enable(chat: Chat, name: str) -> str:
    return chat.text(Say.ADD_AND_ENABLE, name=name)


def _known_name(name: str) -> str | None:
    return next((known for known, alias in KNOWN_NAMES.items() if folded(name) in (known, alias)), None)


def _profile_called(name: str, profiles: Sequence[Profile]) -> Profile | None:
    """The profile of that name or alias, or else one that runs the known agent of that name."""
    if (profile := named_profile(profiles, name)) or not (known := _known_name(name)):
        return profile
    running = [each for each in profiles if known in (each.type, Path(each.command).stem.lower())]
    return max(running, key=lambda each: each.enabled, default=None)
