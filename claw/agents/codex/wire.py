"""The parts of the app-server's messages that claw reads and writes."""

from msgspec import Raw, Struct, field

from claw import __version__
from claw.agents.decoding import decode, scrape
from claw.agents.jsonlines import UNREADABLE
from claw.core.turns import ToolResult

MAX_PROMPT = 2**20  # characters; Codex's own limit
CLIENT = "claw"
UNLISTED = "claw_discussion"  # a `threadSource`, which Codex saves with the thread

CAPABILITIES = {
    "experimentalApi": True,  # needed to end a thread's commands
    "optOutNotificationMethods": (  # frequent, and each would wake claw for nothing
        *("thread/status/changed", "thread/readState/changed"),
        *("turn/diff/updated", "warning"),
    ),
}
HELLO = {"clientInfo": {"name": CLIENT, "version": __version__}, "capabilities": CAPABILITIES}

SETTINGS_UPDATED = "thread/settings/updated"
COMMAND_APPROVAL = "item/commandExecution/requestApproval"
EDIT_APPROVAL = "item/fileChange/requestApproval"
PERMISSIONS_APPROVAL = "item/permissions/requestApproval"
NO_PERMISSIONS: dict[str, object] = {"permissions": {}}
ACCEPT = {"decision": "accept"}  # never for the session: Codex would apply that to turns that may not ask
DECLINE = {"decision": "decline"}
ELICITATION = "mcpServer/elicitation/request"  # which is also how Codex asks about an MCP tool call
ACCEPT_TOOL = {"action": "accept", "content": {}}
DECLINE_TOOL = {"action": "decline"}
CANCEL_TOOL = {"action": "cancel"}  # nobody has made a choice
USER_INPUT = "item/tool/requestUserInput"
NO_ANSWERS: dict[str, object] = {"answers": {}}


class Wire(Struct, frozen=True, rename="camel"):
    """The base of the messages. Unknown fields are skipped, so alone it stands for any object."""


class InitializeReply(Wire, frozen=True):
    """The reply to `initialize`."""

    user_agent: str  # "claw/0.169.0 (Debian ...", where the version is Codex's

    @property
    def version(self) -> str:
        return self.user_agent.partition("/")[2].partition(" ")[0]


class AccountReply(Wire, frozen=True):
    """The reply to `account/read`."""

    account: Wire | None = None
    requires_openai_auth: bool = False


class Config(Wire, frozen=True):
    """The parts of the user's config.toml that claw needs."""

    model: str | None = None
    effort: str | None = field(default=None, name="model_reasoning_effort")
    plan_effort: str | None = field(default=None, name="plan_mode_reasoning_effort")
    mcp_servers: dict[str, Wire] | None = field(default=None, name="mcp_servers")
    developer_instructions: str | None = field(default=None, name="developer_instructions")
    features: dict[str, object] | None = None

    @property
    def proxy_hosts(self) -> list[str]:
        """Those that the settings of Codex's network proxy list."""
        match self.features:
            case {"network_proxy": {"domains": dict(domains)}}:
                return list(domains)
        return []


class LayerName(Wire, frozen=True):
    """Where some settings come from."""

    type: str


class Layer(Wire, frozen=True):
    """One of the sources that Codex merges into its settings."""

    name: LayerName
    disabled_reason: str | None = None


class ConfigReply(Wire, frozen=True):
    """The reply to `config/read`."""

    config: Config
    layers: list[Layer] | None = None

    @property
    def has_project_layer(self) -> bool:
        """Whether a project's `.codex` folder applies. If Codex does not say, it may."""
        layers = self.layers
        return layers is None or any(
            each.name.type == "project" and not each.disabled_reason for each in layers
        )


class Effort(Wire, frozen=True):
    """One of the reasoning efforts of a model."""

    reasoning_effort: str


class Model(Wire, frozen=True):
    """A model that Codex offers."""

    id: str
    is_default: bool = False
    display_name: str = ""
    hidden: bool = False
    supported_reasoning_efforts: tuple[Effort, ...] = ()


class Models(Wire, frozen=True):
    """The reply to `model/list`."""

    data: list[Model]


class Skill(Wire, frozen=True):
    """One of the user's skills."""

    path: str
    name: str = ""
    description: str = ""
    short_description: str | None = None
    enabled: bool = True
    plugin_id: str | None = None


class SkillList(Wire, frozen=True):
    """The skills that apply in one folder."""

    skills: list[Skill]


class SkillLists(Wire, frozen=True):
    """The reply to `skills/list`."""

    data: list[SkillList]  # one for each folder


class Terminals(Wire, frozen=True):
    """The reply to `thread/backgroundTerminals/list`: the commands that still run."""

    data: list[Wire]


class ThreadRef(Wire, frozen=True):
    """A thread that Codex has loaded."""

    id: str
    path: str | None = None  # of the file in which Codex records it


class ProfileRef(Wire, frozen=True):
    """A permission profile."""

    id: str


class CollaborationMode(Wire, frozen=True):
    """Whether a thread plans or works."""

    mode: str = "default"


class ThreadReply(Wire, frozen=True):
    """The reply to `thread/start` and `thread/resume`."""

    thread: ThreadRef
    model: str
    active_permission_profile: ProfileRef | None = None
    reasoning_effort: str | None = None
    collaboration_mode: CollaborationMode | None = None


class StoredThread(Wire, frozen=True):
    """A thread that Codex has saved."""

    id: str
    cwd: str
    name: str | None = None
    preview: str = ""  # the first prompt
    updated_at: float = 0.0
    originator: str | None = None  # the client that began it
    thread_source: str | None = None


class ThreadPage(Wire, frozen=True):
    """The reply to `thread/list`."""

    data: list[StoredThread]
    next_cursor: str | None = None


class ReadReply(Wire, frozen=True):
    """The reply to `thread/read`."""

    thread: StoredThread


class TurnError(Wire, frozen=True):
    """Why a turn failed."""

    message: str = ""
    codex_error_info: object = None  # a name, or {name: {"httpStatusCode": ...}}
    additional_details: str | None = None  # the cause of a retry, whose message only says that it is one


class TurnState(Wire, frozen=True):
    """A turn's id and status, as Codex reports them."""

    id: str
    status: str = "inProgress"
    error: TurnError | None = None
    root_turn_id: str | None = None  # a sub-agent's turn names the turn that it works for


class TurnReply(Wire, frozen=True):
    """The reply to `turn/start`."""

    turn: TurnState


class ChangeKind(Struct, frozen=True):
    """Whether a file is added, deleted or updated. Unlike the rest, its fields are in snake case."""

    type: str = "update"
    move_path: str | None = None


class Change(Wire, frozen=True):
    """An edit to one file."""

    path: str
    diff: str = ""
    kind: ChangeKind = ChangeKind()


class AsyncQuestion(Wire, frozen=True):
    """A question that the model asks while it goes on working."""

    title: str
    options: tuple[str, ...] | None = None


class Item(Wire, frozen=True):
    """One step of a turn. Which fields it has depends on `type`."""

    type: str
    id: str
    status: str | None = None
    text: str = ""
    phase: str | None = None
    delivery: str | None = None
    questions: tuple[AsyncQuestion, ...] | None = None
    command: str = ""
    aggregated_output: str | None = None
    changes: tuple[Change, ...] = ()
    query: str = ""
    server: str = ""
    tool: str = ""
    error: object = None
    path: str = ""
    agent_thread_id: str | None = None
    receiver_thread_ids: tuple[str, ...] = ()


class Tokens(Wire, frozen=True):
    """A count of tokens."""

    input_tokens: int = 0
    output_tokens: int = 0
    total_tokens: int = 0


class Usage(Wire, frozen=True):
    """The tokens that a thread has used."""

    total: Tokens  # of the whole thread
    last: Tokens  # of one model call
    model_context_window: int | None = None


class Step(Wire, frozen=True):
    """One item of the model's to-do list, which Codex calls a plan."""

    step: str
    status: str = "pending"


class Notification(Wire, frozen=True):
    """The parameters of any notification about a thread."""

    thread_id: str
    turn_id: str | None = None
    turn: TurnState | None = None
    item: Item | None = None
    item_id: str = ""
    delta: str = ""
    token_usage: Usage | None = None
    plan: tuple[Step, ...] | None = None
    request_id: int | str | None = None
    thread_settings: object = None
    error: TurnError | None = None
    will_retry: bool = False


class ApprovalRequest(Wire, frozen=True):
    """A request to approve a command or an edit."""

    thread_id: str
    item_id: str
    kind: str = "command"
    command: str | None = None
    cwd: str | None = None
    reason: str | None = None
    grant_root: str | None = None
    network_approval_context: Wire | None = None
    additional_permissions: Wire | None = None  # a wider sandbox, which a feature in config.toml offers


class ElicitationFacts(Struct, frozen=True):
    """What Codex adds to its own questions. Its fields are in snake case."""

    codex_approval_kind: str = ""
    tool_name: str = ""
    tool_params: object = None


class Elicitation(Wire, frozen=True):
    """A question from an MCP server, or Codex's request to approve a call to one."""

    thread_id: str
    server_name: str
    mode: str = "form"
    message: str = ""
    url: str = ""
    requested_schema: dict[str, object] | None = None
    facts: ElicitationFacts | None = field(default=None, name="_meta")

    @property
    def is_question(self) -> bool:
        """Whether an answer grants nothing. The other modes are OpenAI's own, such as proof of identity."""
        return self.mode in ("form", "url") and not (self.facts and self.facts.codex_approval_kind)

    @property
    def is_tool_approval(self) -> bool:
        facts, fields = self.facts or ElicitationFacts(), (self.requested_schema or {}).get("properties")
        return facts.codex_approval_kind == "mcp_tool_call" and bool(facts.tool_name) and not fields


class QuestionOption(Wire, frozen=True):
    """An answer that the model suggests."""

    label: str
    description: str = ""


class Question(Wire, frozen=True):
    """A question whose answer the model waits for."""

    id: str
    header: str = ""
    question: str = ""
    is_secret: bool = False
    options: tuple[QuestionOption, ...] | None = None


class UserInputRequest(Wire, frozen=True):
    """A call of the model's tool `request_user_input`."""

    thread_id: str
    questions: tuple[Question, ...]


class ToolCall(Wire, frozen=True):
    """A request to run one of claw's tools."""

    thread_id: str
    tool: str
    arguments: object = None


def read_notification(method: str, params: Raw) -> Notification | None:
    """None if it is not about a thread. A turn's end gets through even if the rest of it cannot be read."""
    try:
        return decode(params, Notification)
    except UNREADABLE:
        if method != "turn/completed":
            return None
    turn = TurnState(
        scrape(params, r'"turn": ?\{ ?"id": ?"([^"]+)"'), scrape(params, r'"status": ?"(\w+)"') or "completed"
    )
    return Notification(scrape(params, r'"threadId": ?"([^"]+)"'), turn=turn)


def tool_reply(result: ToolResult) -> dict[str, object]:
    return {"success": result.ok, "contentItems": [{"type": "inputText", "text": result.text}]}


def note_params(thread: str, text: str, role: str = "developer") -> dict[str, object]:
    """Those of `thread/inject_items`. The model reads the note at its next call, and nothing is cut short."""
    message = {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}
    return {"threadId": thread, "items": [message]}


def steer_params(thread: str, turn: str, text: str) -> dict[str, object]:
    return {"threadId": thread, "expectedTurnId": turn, "input": [{"type": "text", "text": text}]}
