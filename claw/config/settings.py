"""The settings, once they have been read and checked. A struct that holds a secret hides it from `repr`."""

from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from claw.config.channels import Channel
from claw.config.file import folded
from claw.config.paths import Paths
from claw.core.access import AccessLevel
from claw.core.turns import Workspace

DEFAULT_SERVER_URL = "https://newsradar.dreamdt.cn/im"
NEWER_SERVER_URL = "https://agents.quukk.com"  # the same vendor's paired service
DEFAULT_WEB_PORT = 8765
DEFAULT_WHISPER = "openai/whisper-small"  # the smallest that is of use for Chinese
CLAWMESSENGER = "clawmessenger"  # the name of the account at the top level of the file
WEB = "web"  # the name of the web chat's account
DEFAULT_PROJECT = "default"  # what people call the project without a name
DEFAULT_HIDDEN = "default"  # the entry of `hide` that stands for claw's files and the usual credentials


class Credential(Struct, frozen=True, rename="camel"):
    """A node's secrets on ClawMessenger's paired service. The file and the wire use the same field names."""

    node_id: str  # the server's id, not an IM id; it is enough to get a token, so it is a secret too
    credential_id: str
    secret: str

    def __repr__(self) -> str:
        return "Credential(...)"


class ClawMessengerAccount(Struct, frozen=True, kw_only=True):
    """This machine's account on ClawMessenger, its "node". It has no token until `claw setup` has run."""

    server_url: str = DEFAULT_SERVER_URL
    token: str = ""
    node_id: str = ""  # its IM id
    node_name: str = ""
    app_key: str = ""  # empty: ask the server
    allow_from: tuple[str, ...] = ()
    coordinator_id: str = "system"
    streaming: bool = False  # once loaded, on by default with the paired service
    disabled: bool = False  # it keeps its settings and its data, but is not connected
    # Only the paired service uses the rest.
    credential: Credential | None = None  # of the node that chats; None on the classic service
    machine_credential: Credential | None = None  # of the hidden node that stands for this machine
    machine_id: str = ""
    owner: str = ""  # the IM id of the user who approved the node

    @property
    def is_served(self) -> bool:
        return bool(self.token) and not self.disabled

    def __repr__(self) -> str:
        return "ClawMessengerAccount(...)"


class WebChat(Struct, frozen=True, kw_only=True):
    """The settings of the web chat."""

    chosen_port: int | None = None  # 0: any free one
    token: str = ""  # a bearer secret for scripts
    banner: str = ""
    hosts: tuple[str, ...] = ()  # the names under which a tunnel may reach the page
    hook_hosts: tuple[str, ...] = ()  # those that serve only webhooks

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


class TranscriptionSettings(Struct, frozen=True, kw_only=True):
    """What turns voice notes into text: an OpenAI-compatible service, or else Whisper on this machine."""

    base_url: str = ""  # of the service, without a final slash; /audio/transcriptions goes after it
    model: str = DEFAULT_WHISPER  # the service's name for it, or else its id on the Hugging Face Hub
    folder: Path | None = None  # of a local model, instead of `model`
    api_key: str = ""
    api_key_env: str = ""  # the variable that the key came from, if any

    @property
    def local_model(self) -> str:
        return str(self.folder or self.model)

    def __repr__(self) -> str:
        return "TranscriptionSettings(...)"


class Routing(Struct, frozen=True):
    """Which agent takes an account's messages: the main agent ("ai"), or the profile ("direct")."""

    mode: Literal["ai", "direct"] = "ai"
    profile: str = ""  # a name or an alias; empty for none


class Workflow(Struct, frozen=True, kw_only=True):
    """How a project's work is checkpointed, set up and checked. It never comes from the project's files."""

    undo: bool = True  # whether turns take checkpoints
    check: str = ""  # a line of shell
    setup: str = ""  # likewise, for a new worktree
    copy: tuple[str, ...] = ()  # the paths or glob patterns that a new worktree gets from the project


class Project(Struct, frozen=True):
    """A folder that chats can work in, with the model and profile that they use there by default."""

    name: str  # empty for the default one, which the top-level settings describe
    workspace: Workspace
    model: str | None = None
    profile: str = ""
    max_access: AccessLevel | None = None
    workflow: Workflow = Workflow()
    # For a chat that has gone to a `/branch`. The workspace's folder is then in that branch's worktree.
    branch: str = ""
    left_folder: Path | None = None
    is_found: bool = False  # it lies under `projectRoots`, and the config file does not name it

    @property
    def own_folder(self) -> Path:
        """The folder that the config names, wherever the chat works."""
        return self.left_folder or self.workspace.folder

    def on_branch(self, branch: str, folder: Path) -> "Project":
        workspace = replace(self.workspace, folder=folder)
        return replace(self, workspace=workspace, branch=branch, left_folder=self.own_folder)

    @property
    def ceiling(self) -> AccessLevel:
        """The widest level that the owner may give a chat here."""
        return self.max_access or self.workspace.level

    @property
    def label(self) -> str:
        """The name that people see and type."""
        return self.name or DEFAULT_PROJECT

    @property
    def place(self) -> str:
        """Its id in the store. It includes the folder, so a project that moves starts with new threads."""
        if self.is_found:
            return self.found_place
        return f"{self.name.lower()}:{self.own_folder}" if self.name else ""

    @property
    def found_place(self) -> str:
        """Its `place` while it is only found. That leaves out the name, which a new repository can change."""
        return f"*:{self.own_folder}"


class Settings(Struct, frozen=True, kw_only=True):
    """Everything that the config file and the environment say. `claw.config.keys` names each field's key."""

    paths: Paths
    workspace: Workspace  # the default project's; a chat may be in another project
    projects: tuple[Project, ...] = ()  # the named ones
    project_limits: dict[str, tuple[str, ...]] = {}  # by account, the lower-case names that it may use
    clawmessenger: ClawMessengerAccount = ClawMessengerAccount()
    channels: tuple[Channel, ...] = ()
    web: WebChat = WebChat()
    assistant: AssistantSettings | None = None
    transcription: TranscriptionSettings = TranscriptionSettings()
    routings: dict[str, Routing] = {}  # by account, as the file was read; `Routings` has the current ones
    codex_bin: Path | None = None
    model: str | None = None
    models: tuple[str, ...] = ()
    max_concurrent: int = 2
    max_queued_per_chat: int = 20
    max_message_age: float = 3600
    silence_timeout: float = 1800
    question_timeout: float = 3600
    log_level: Literal["debug", "info", "warn", "error"] = "info"
    lang: Literal["auto", "en", "zh"] = "auto"
    discussion_access: Literal["none", "read", "full"] = "none"
    approvals: Literal["never", "ask"] = "never"
    attachments: dict[str, Literal["any", "safe"]] = {}  # by account, where the file says it
    max_access: AccessLevel | None = None  # the default project's
    # Paths or glob patterns: from /, from ~, or else from the project's folder.
    hide: tuple[str, ...] = (DEFAULT_HIDDEN,)
    allow_hosts: tuple[str, ...] | None = None  # all that `develop` may reach; None is the whole network
    allow_tools: tuple[str, ...] = ()  # as `SERVER/TOOL`
    approvers: dict[str, tuple[str, ...]] = {}  # by account, who besides the owner may answer an approval
    workflow: Workflow = Workflow()  # the default project's
    project_roots: tuple[Path, ...] = ()  # the folders in which the owner may pick any repository
    found_projects: tuple[Project, ...] = ()  # the repositories there, at the last look
    time_zone: str = ""  # of new schedules; empty for the machine's
    max_daily_runs: int = 200  # turns that schedules and webhooks may start in a day, all together

    @property
    def all_projects(self) -> tuple[Project, ...]:
        default = Project("", self.workspace, max_access=self.max_access, workflow=self.workflow)
        return (default, *self.projects, *self.found_projects)

    def projects_of(self, account: str) -> list[Project]:
        """The projects that an account may use (all, by default). A new chat starts in the first.

        It is empty if the account is limited to repositories that have gone since the file was read.
        """
        if account not in self.project_limits:
            return list(self.all_projects)
        by_name = {folded(project.label): project for project in self.all_projects}
        names = (name for name in self.project_limits[account] if name in by_name)
        return [by_name[name] for name in sorted(names, key=lambda name: name != DEFAULT_PROJECT)]

    def attachments_of(self, account: str) -> Literal["any", "safe"]:
        """Which files an account takes. ClawMessenger's default is that of the tool that claw replaces."""
        return self.attachments.get(account, "safe" if account == CLAWMESSENGER else "any")

    @property
    def key_variables(self) -> list[str]:
        """The variables that `apiKeyEnv` names. claw needs them, and agents must not inherit them."""
        services = (self.assistant, self.transcription)
        return [service.api_key_env for service in services if service and service.api_key_env]

    @property
    def profiles_file(self) -> Path:
        return self.paths.profiles

    @property
    def lists_clawmessenger(self) -> bool:
        """Whether lists of accounts show it. They do before `claw setup` too, unless there are channels."""
        return bool(self.clawmessenger.token) or not self.channels

    @property
    def starts_with_web(self) -> bool:
        """Whether the web chat is served from the start. Otherwise it is off until `claw web`."""
        has_account = self.clawmessenger.is_served or any(not each.disabled for each in self.channels)
        return not has_account or self.web.chosen_port is not None
