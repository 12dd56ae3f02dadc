"""Which agent takes a chat's messages, and who decided that."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from claw.config.file import folded
from claw.config.profiles import Profile, enabled_profile
from claw.config.settings import Routing
from claw.core.turns import BUILTIN
from claw.store.chats import Mode, Overrides

Source = Literal["chat", "project", "account", "default"]

_REQUEST = re.compile(
    r"""[\s\ufeff\u200b]*+ (?:请帮我|请你|请|帮我|麻烦你|麻烦|能否帮我|可以帮我)? \s*+
    (?: (?:使用|调用|用|走)\s*+ | (?:please\s++)?(?:use|with)\s++ )
    (?P<name> [a-zａ-ｚ][a-zａ-ｚ0-9０-９_]*+ (?:-[a-zａ-ｚ0-9０-９_]++)*+ )
    (?: \s*+[:：,，]++ | \s*+-++\s | \s++(?:to(?:\s|$))?+ | (?=[\u3400-\u9fff]) )
    \s*+ (?P<task>.+)""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)


class InForce(NamedTuple):
    mode: Mode
    mode_from: Source
    profile: str | None  # its own name; one that has gone is kept, so that no other agent gets its work
    profile_from: Source

    def agent(self, main: str) -> str | None:
        """None if the route is direct, and there is no profile to take it."""
        return main if self.mode == "ai" else self.profile


def in_force(chat: Overrides, account: Routing, profiles: Sequence[Profile], of_project: str = "") -> InForce:
    """The chat's choice, else the project's profile, else the account's, else `ai` and the only profile."""
    below: Source = "account"
    if of_project:
        account, below = Routing("direct", of_project), "project"
    mode = chat.mode or account.mode
    mode_from: Source = "chat" if chat.mode else "default" if account == Routing() else below
    if name := chat.coder or account.profile:
        profile = enabled_profile(profiles, name)
        return InForce(mode, mode_from, profile.name if profile else name, "chat" if chat.coder else below)
    enabled = [profile.name for profile in profiles if profile.enabled]
    return InForce(mode, mode_from, enabled[0] if len(enabled) == 1 else None, "default")


def asked_for(text: str, profiles: Sequence[Profile]) -> tuple[str, str] | None:
    """The agent and the task of a message such as "use claude to …"."""
    if not (found := _REQUEST.fullmatch(text)):
        return None
    if profile := enabled_profile(profiles, found["name"]):
        return profile.name, found["task"]
    return (BUILTIN, found["task"]) if folded(found["name"]) == "codex" else None
