"""The settings, once they have been read and checked."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from claw.config.channels import Channel
from claw.config.paths import Paths
from claw.core.turns import Workspace

DEFAULT_SERVER_URL = "https://newsradar.dreamdt.cn/im"
DEFAULT_WEB_PORT = 8765
CLAWMESSENGER = "clawmessenger"  # the name of the account at the top level of the file
WEB = "web"  # the name of the web chat's account
DEFAULT_PROJECT = "default"  # what people call the project without a name


class Credential(Struct, frozen=True, rename="camel"):
    """What proves a node to the paired service, named as in the file and on the wire."""

    node_id: str  # the server's id, not an IM id; it is enough to get a token, so it is a secret too
    credential_id: str
    secret: str

    def __repr__(self) -> str:
        return "Credential(...)"


class ClawMessengerAccount(Struct, frozen=True, kw_only=True):
    """The node. `token` and `node_id` are empty until `claw setup` has run."""

    server_url: str = DEFAULT_SERVER_URL
    token: str = ""
    node_id: str = ""  # its IM id
    node_name: str = ""
    app_key: str = ""  # empty: ask the server
    allow_from: tuple[str, ...] = ()
    coordinator_id: str = "system"
    streaming: bool = False  # once loaded, on by default with the paired service
    # The rest is the paired service's.
    credential: Credential | None = None  # of the node that chats; None on the classic service
    machine_credential: Credential | None = None  # of the hidden node that stands for this machine
    machine_id: str = ""
    owner: str = ""  # the IM id that `claw setup` pinned

    def __repr__(self) -> str:
        return "ClawMessengerAccount(...)"


class WebChat(Struct, frozen=True, kw_only=True):
    chosen_port: int | None = None  # 0: any free one
    token: str = ""  # a bearer secret for scripts
    banner: str = ""

    @property
    def port(self) -> int:
        return DEFAULT_WEB_PORT if self.chosen_port is None else self.chosen_port

    def __repr__(self) -> str:
        return "WebChat(...)"


class AssistantSettings(Struct, frozen=True, kw_only=True):
    """An OpenAI-compatible chat service that is the main agent."""

    base_url: str  # without a final slash; /chat/completions goes after it
    model: str
    api_key: str = ""  # empty for a service that needs none
    api_key_env: str = ""  # the variable that the key came from, if any

    def __repr__(self) -> str:
        return "AssistantSettings(...)"


class Routing(Struct, frozen=True):
    mode: Literal["ai", "direct"] = "ai"
    profile: str = ""  # a name or an alias; empty for none


class Project(Struct, frozen=True):
    name: str  # empty for the default one, which the top-level settings describe
    workspace: Workspace
    model: str | None = None
    profile: str = ""

    @property
    def label(self) -> str:
        return self.name or DEFAULT_PROJECT

    @property
    def place(self) -> str:
        """What the store knows it by. Pointed at another folder, it is another project."""
        return f"{self.name.lower()}:{self.workspace.folder}" if self.name else ""


class Settings(Struct, frozen=True, kw_only=True):
    paths: Paths
    workspace: Workspace  # the default project's; a chat's is `Chat.workspace`
    projects: tuple[Project, ...] = ()  # the named ones
    project_limits: dict[str, tuple[str, ...]] = {}  # by account, in lower case; absent: no limit
    clawmessenger: ClawMessengerAccount = ClawMessengerAccount()
    channels: tuple[Channel, ...] = ()
    web: WebChat = WebChat()
    assistant: AssistantSettings | None = None
    routings: dict[str, Routing] = {}  # by account, as they were at start-up; ask `Routings`
    codex_bin: Path | None = None
    model: str | None = None
    models: tuple[str, ...] = ()
    max_concurrent: int = 2
    max_queued_per_chat: int = 20
    max_message_age: float = 3600
    silence_timeout: float = 1800
    log_level: Literal["debug", "info", "warn", "error"] = "info"
    lang: Literal["auto", "en", "zh"] = "auto"
    discussion_access: Literal["none", "read", "full"] = "none"
    approvals: Literal["never", "ask"] = "never"

    @property
    def all_projects(self) -> tuple[Project, ...]:
        return (Project("", self.workspace), *self.projects)

    def projects_of(self, account: str) -> list[Project]:
        """Those that the account may use. A new chat starts in the first."""
        by_name = {project.label.lower(): project for project in self.all_projects}
        names = self.project_limits.get(account, by_name)
        return [by_name[name] for name in sorted(names, key=lambda name: name != DEFAULT_PROJECT)]

    @property
    def profiles_file(self) -> Path:
        return self.paths.profiles

    @property
    def lists_clawmessenger(self) -> bool:
        """It is shown before `claw setup` too, unless the user has chosen other IMs."""
        return bool(self.clawmessenger.token) or not self.channels

    @property
    def starts_with_web(self) -> bool:
        """Otherwise the page is off until `claw web`."""
        return not (self.clawmessenger.token or self.channels) or self.web.chosen_port is not None
