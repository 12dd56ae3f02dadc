"""Which project, agent, model, access level and thread a chat uses, and who decided that."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from claw.chat.chat import Chat, Refused
from claw.chat.levels import as_chosen
from claw.config.file import folded
from claw.config.profiles import Profile, ProfileFile, enabled_profile
from claw.config.routing import Routings
from claw.config.settings import Project, Routing, Settings
from claw.core.keys import ChatKey
from claw.core.turns import BUILTIN
from claw.store.chats import AccessChoice, Chats, Mode, Overrides
from claw.texts import Say

Source = Literal["chat", "project", "account", "default"]

# "use claude to …", "with codex: …" or "请用 claude …"
_REQUEST = re.compile(
    r"""[\s\ufeff\u200b]*+ (?:请帮我|请你|请|帮我|麻烦你|麻烦|能否帮我|可以帮我)? \s*+
    (?: (?:使用|调用|用|走)\s*+ | (?:please\s++)?(?:use|with)\s++ )
    (?P<name> [a-zａ-ｚ][a-zａ-ｚ0-9０-９_]*+ (?:-[a-zａ-ｚ0-9０-９_]++)*+ )
    (?: \s*+[:：,，]++ | \s*+-++\s | \s++(?:to(?:\s|$))?+ | (?=[\u3400-\u9fff]) )
    \s*+ (?P<task>.+)""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)


class Route(NamedTuple):
    """The routing mode and the profile that apply to a chat, each with where it was chosen."""

    mode: Mode
    mode_from: Source
    profile: str | None  # its own name; one that has gone is kept, so that no other agent gets its work
    profile_from: Source


class Choices:
    """What one chat has chosen, over its project's and its account's settings. It only reads the store."""

    def __init__(
        self,
        chat: Chat,
        chats: Chats,
        settings: Settings,
        profiles: ProfileFile,
        routings: Routings,
        main_agent: str,
    ) -> None:
        self._chat = chat
        self._chats = chats
        self._settings = settings
        self._profiles = profiles
        self._routings = routings
        self._main_agent = main_agent

    @property
    def access(self) -> AccessChoice:
        return self._chats.access(self._chat.key)

    @property
    def configured_projects(self) -> Sequence[Project]:
        """Those that the chat's account may use, each at the level where chats start."""
        return self._settings.projects_of(self._chat.key.account)

    @property
    def projects(self) -> Sequence[Project]:
        """The same, each at the level that this chat has there."""
        choice = self.access
        return [as_chosen(project, choice) for project in self.configured_projects]

    @property
    def project(self) -> Project | None:
        """The chat's project at the chat's level, or None if it was removed from the config."""
        project = current_project(self._chat.key, self._settings, self._chats)
        return project and as_chosen(project, self.access)

    def require_project(self) -> Project:
        """The chat's project. Raises `Refused` if it is missing."""
        if (project := self.project) is None:
            raise Refused(self._chat.text(Say.PROJECT_MISSING))
        return project

    @property
    def route(self) -> Route:
        return self._route_in(self.project)

    def _route_in(self, project: Project | None) -> Route:
        key = self._chat.key
        own, account = self._chats.overrides(key), self._routings.of(key.account)
        return route_of(own, account, self._profiles.all(), project.profile if project else "")

    @property
    def agent(self) -> str | None:
        """The agent that takes ordinary messages. None if the route is direct, and names no profile."""
        return self.agent_in(self.project)

    def agent_in(self, project: Project | None) -> str | None:
        route = self._route_in(project)
        return self._main_agent if route.mode == "ai" else route.profile

    @property
    def thread(self) -> str | None:
        """The thread that the next ordinary message goes on with."""
        return self._chats.current_threads(self._chat.key).get(self.agent or "")

    @property
    def models(self) -> tuple[str, ...]:
        """Those that the chat may choose from. Raises `Refused` if its project is missing."""
        named = (self.require_project().model, self._settings.model, *self._settings.models)
        return tuple(dict.fromkeys(filter(None, named)))

    def model_in(self, project: Project) -> tuple[str | None, Source]:
        """The model, and who chose it. The chat's choice counts only while the settings allow it."""
        if (chosen := self._chats.model(self._chat.key)) and chosen in self.models:
            return chosen, "chat"
        if project.model:
            return project.model, "project"
        return self._settings.model, "default"


def current_project(key: ChatKey, settings: Settings, chats: Chats) -> Project | None:
    """A chat's project. None if that is gone, since no other folder may stand in for it."""
    allowed = settings.projects_of(key.account)
    if _starts_in(allowed[0], key, chats):
        return allowed[0]
    place = chats.place(key) or ""
    return next((project for project in allowed if project.place == place), None)


def save_first_project(key: ChatKey, settings: Settings, chats: Chats) -> None:
    """Record where a new chat starts, so that a later change of the config does not move it."""
    first = settings.projects_of(key.account)[0]
    if _starts_in(first, key, chats):
        chats.move(key, first.place)


def _starts_in(first: Project, key: ChatKey, chats: Chats) -> bool:
    """Whether this is a new chat of an account that may not use the default project."""
    return bool(first.name) and chats.place(key) is None and not chats.has_past(key)


def route_of(chat: Overrides, account: Routing, profiles: Sequence[Profile], of_project: str = "") -> Route:
    """The chat's choice, else the project's profile, else the account's, else `ai` and the only profile."""
    below: Source = "account"
    if of_project:
        account, below = Routing("direct", of_project), "project"
    mode = chat.mode or account.mode
    mode_from: Source = "chat" if chat.mode else "default" if account == Routing() else below
    if name := chat.coder or account.profile:
        profile = enabled_profile(profiles, name)
        return Route(mode, mode_from, profile.name if profile else name, "chat" if chat.coder else below)
    enabled = [profile.name for profile in profiles if profile.enabled]
    return Route(mode, mode_from, enabled[0] if len(enabled) == 1 else None, "default")


def agent_named_in(text: str, profiles: Sequence[Profile]) -> tuple[str, str] | None:
    """The agent and the task of a message such as "use claude to …"."""
    if not (found := _REQUEST.fullmatch(text)):
        return None
    if profile := enabled_profile(profiles, found["name"]):
        return profile.name, found["task"]
    return (BUILTIN, found["task"]) if folded(found["name"]) == "codex" else None
