"""Which project, agent, model, access level and thread a chat uses, and who decided that."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from claw.chat.addressing import opening_name, read_request
from claw.chat.agent_names import agent_called, how_to_enable, title_of
from claw.chat.chat import Chat, Refused
from claw.chat.levels import as_chosen, widens
from claw.chat.model_menu import ModelRules
from claw.config.profiles import Profile, ProfileFile, enabled_profile
from claw.config.routing import Routings
from claw.config.settings import Project, Routing, Settings
from claw.core.keys import ChatKey
from claw.core.turns import BUILTIN, Agents, TurnRequest
from claw.store.chats import AccessChoice, Chats, Mode, ModelPick, Overrides
from claw.store.store import Store
from claw.texts import Say, sentences

Source = Literal["chat", "project", "account", "default"]


class Route(NamedTuple):
    """The routing mode and the profile that apply to a chat, each with where it was chosen."""

    mode: Mode
    mode_from: Source
    profile: str | None  # its own name; one that has gone is kept, so that no other agent gets its work
    profile_from: Source


class ModelChoice(NamedTuple):
    """The model and the reasoning effort of a turn. None leaves either to the agent."""

    model: str | None = None
    effort: str | None = None


class Choices:
    """What one chat has chosen, over its project's and its account's settings. It only reads the store."""

    def __init__(
        self,
        chat: Chat,
        store: Store,
        settings: Callable[[], Settings],
        profiles: ProfileFile,
        routings: Routings,
        agents: Agents,
    ) -> None:
        self._chat = chat
        self._chats = store.chats
        self._folders = store.chat_folders
        self._read_settings = settings
        self._profiles = profiles
        self._routings = routings
        self._agents = agents

    @property
    def _settings(self) -> Settings:
        return self._read_settings()

    @property
    def access(self) -> AccessChoice:
        return self._chats.access(self._chat.key, shares_grant=self._chat.abilities.topics_follow_chat)

    @property
    def configured_projects(self) -> Sequence[Project]:
        """Those that the chat's account may use, each at the level where chats start."""
        return self._settings.projects_of(self._chat.key.account)

    @property
    def projects(self) -> Sequence[Project]:
        """The same, each at the level and on the branch that this chat has there."""
        choice = self.access
        return [self._on_branch(as_chosen(project, choice)) for project in self.configured_projects]

    @property
    def project(self) -> Project | None:
        """The chat's project at its level and on its branch, or None if it was removed from the config."""
        project = current_project(self._chat.key, self._settings, self._chats)
        return project and self._on_branch(as_chosen(project, self.access))

    def project_at(self, place: str) -> Project | None:
        """One of `projects`, wherever the chat is now. None if the chat can no longer use it."""
        found = (project for project in self.configured_projects if project.place == place)
        return next((self._on_branch(as_chosen(project, self.access)) for project in found), None)

    def still_permits(self, earlier: Project) -> bool:
        """Whether work that was prepared for a project has no right that the chat has lost since."""
        if (now := self.project_at(earlier.place)) is None or now.own_folder != earlier.own_folder:
            return False
        has, had = now.workspace, earlier.workspace
        lost_network = had.network and not has.network
        return not (widens(has, had) or lost_network or set(had.extra_folders) - set(has.extra_folders))

    def _on_branch(self, project: Project) -> Project:
        branch = self._folders.branch(self._chat.key, project.place)
        # The default project keeps its place when claw starts in another folder, but not its worktrees.
        if branch and branch.folder.is_relative_to(self._settings.paths.worktrees_of(project.own_folder)):
            return project.on_branch(*branch)
        return project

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
        return self._agents.main if route.mode == "ai" else route.profile

    @property
    def thread(self) -> str | None:
        """The thread that the next ordinary message goes on with."""
        return self._chats.current_threads(self._chat.key).get(self.agent or "")

    @property
    def models(self) -> tuple[str, ...]:
        """Those that the config names for the built-in Codex. Raises `Refused` if its project is missing."""
        named = (self.require_project().model, self._settings.model, *self._settings.models)
        return tuple(dict.fromkeys(filter(None, named)))

    def addressee(self, text: str, agent: str | None) -> tuple[str | None, str]:
        """The agent that a prompt names, or else `agent`, and the task. Raises `Refused`."""
        if (request := read_request(text)) is None:
            return agent, text
        profiles = self._profiles.all()
        if named := agent_called(request.name, profiles):
            return named, request.task
        if not request.may_mean_service and (cure := how_to_enable(self._chat, request.name, profiles)):
            raise Refused(sentences(cure, self._chat.text(Say.OR_REWORD)))
        return agent, text

    def model_rules(self, agent: str) -> ModelRules:
        """Raises `Refused` if the chat's project is missing."""
        shared = tuple(self._settings.models)
        if agent == BUILTIN:
            return ModelRules(named=self.models, has_list=bool(shared))
        if (profile := enabled_profile(self._profiles.all(), agent)) and profile.models:
            return ModelRules(named=profile.models, has_list=True)
        return ModelRules(shared=shared, has_list=bool(shared))

    def default_model(self, agent: str, project: Project) -> tuple[str | None, Source]:
        """The model of a chat that has chosen none. The settings name one only for the built-in Codex."""
        if agent != BUILTIN:
            return None, "default"
        return (project.model, "project") if project.model else (self._settings.model, "default")

    def model_and_source(self, agent: str, project: Project) -> tuple[str | None, Source]:
        """An agent's model in this chat, and who chose it."""
        return self._model_of(self._chats.model_pick(self._chat.key, agent), agent, project)

    def model_for(self, agent: str, project: Project) -> ModelChoice:
        """What a turn gets. An effort counts only with the model that it was chosen for."""
        pick = self._chats.model_pick(self._chat.key, agent)
        model, _ = self._model_of(pick, agent, project)
        return ModelChoice(model, pick.effort if pick.effort_for == model else None)

    def _model_of(self, pick: ModelPick, agent: str, project: Project) -> tuple[str | None, Source]:
        """The chat's choice counts only while the config allows it."""
        if pick.model:
            rules = self.model_rules(agent)
            if rules.names(pick.model) or (pick.is_unlisted and not rules.has_list):
                return pick.model, "chat"
        return self.default_model(agent, project)

    def signed(self, answer: str, agent: str, task: str, *, follows_plan: bool = False) -> str:
        """An answer with the name of its agent, if the chat has used, chosen or just named another.

        The name goes first, where no code fence that the answer leaves open can swallow it.
        """
        key = self._chat.key
        # Going back to the default is a choice too, but leaves no trace. Only a plan outlasts it.
        has_chosen = follows_plan or self._chats.overrides(key).mode is not None
        # A request may have been mistaken for a question about that agent.
        named = (name := opening_name(task)) and agent_called(name, self._profiles.all())
        expects_another = (named and named != agent) or (has_chosen and agent != self.agent)
        if expects_another or self._chats.has_used_other_than(key, agent):
            return f"**{title_of(agent)}**\n\n{answer}"
        return answer

    def next_request(self, agent: str) -> TurnRequest:
        """What the agent's next turn would have, for asking it what it offers. Raises `Refused`."""
        project = self.require_project()
        thread = self._chats.current_threads(self._chat.key).get(agent)
        model, effort = self.model_for(agent, project)
        return TurnRequest("", project.workspace, thread, model, effort=effort)

    def model_in(self, project: Project) -> tuple[str | None, Source]:
        """Codex's model at a roundtable, which takes only what the config names, and who chose it."""
        if (chosen := self._chats.model(self._chat.key)) and chosen in self.models:
            return chosen, "chat"
        return self.default_model(BUILTIN, project)


def current_project(key: ChatKey, settings: Settings, chats: Chats) -> Project | None:
    """A chat's project. None if that is gone, since no other folder may stand in for it."""
    allowed = settings.projects_of(key.account)
    if allowed and _starts_in(allowed[0], key, chats):
        return allowed[0]
    place = chats.place(key) or ""
    return next((project for project in allowed if project.place == place), None)


def save_first_project(key: ChatKey, settings: Settings, chats: Chats) -> None:
    """Record where a new chat starts, so that a later change of the config does not move it."""
    allowed = settings.projects_of(key.account)
    if allowed and _starts_in(allowed[0], key, chats):
        chats.move(key, allowed[0].place)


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
    # `/agent` stores the built-in Codex as a coder where an assistant is the main agent, which cannot hand
    # it tasks.
    coder = None if chat.coder == BUILTIN and mode == "ai" else chat.coder
    if name := coder or account.profile:
        profile = enabled_profile(profiles, name)
        return Route(mode, mode_from, profile.name if profile else name, "chat" if coder else below)
    enabled = [profile.name for profile in profiles if profile.enabled]
    return Route(mode, mode_from, enabled[0] if len(enabled) == 1 else None, "default")


def with_source(chat: Chat, value: str, source: Source) -> str:
    """A chosen value, followed by who chose it."""
    return chat.text(Say[f"FROM_{source.upper()}"], value=value)
