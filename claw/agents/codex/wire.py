"""The parts of the app-server's messages that claw reads and writes."""

from msgspec import Struct, field

from claw.agents.consent import approver
from claw.core.turns import Tool, ToolResult, TurnRequest, Workspace

MAX_PROMPT = 2**20  # characters; Codex's own limit
CLIENT = "claw"
READER = "claw-read-only"  # a permission profile
UNLISTED = "claw_discussion"  # a `threadSource`, which Codex saves with the thread

CAPABILITIES = {
    "experimentalApi": True,  # needed to end a thread's commands
    "optOutNotificationMethods": (  # frequent, and each would wake claw for nothing
        *("thread/status/changed", "thread/readState/changed"),
        *("account/rateLimits/updated", "turn/diff/updated", "warning"),
    ),
}

SETTINGS_UPDATED = "thread/settings/updated"
COMMAND_APPROVAL = "item/commandExecution/requestApproval"
EDIT_APPROVAL = "item/fileChange/requestApproval"
ACCEPT = {"decision": "accept"}  # never for the session: Codex would apply that to turns that may not ask
DECLINE = {"decision": "decline"}


class Wire(Struct, frozen=True, rename="camel"):
    """Unknown fields are skipped, so this also stands for a reply whose content does not matter."""


class Greeting(Wire, frozen=True):
    user_agent: str  # "claw/0.169.0 (Debian ...", where the version is Codex's


class Account(Wire, frozen=True):
    account: Wire | None = None
    requires_openai_auth: bool = False


class Config(Wire, frozen=True):
    model: str | None = None
    mcp_servers: dict[str, Wire] | None = field(default=None, name="mcp_servers")


class ConfigReply(Wire, frozen=True):
    config: Config


class Model(Wire, frozen=True):
    id: str
    is_default: bool = False


class Models(Wire, frozen=True):
    data: list[Model]


class Skill(Wire, frozen=True):
    path: str


class SkillList(Wire, frozen=True):
    skills: list[Skill]


class SkillLists(Wire, frozen=True):
    data: list[SkillList]  # one for each folder


class Terminals(Wire, frozen=True):
    data: list[Wire]


class ThreadRef(Wire, frozen=True):
    id: str


class ThreadReply(Wire, frozen=True):
    thread: ThreadRef
    model: str


class StoredThread(Wire, frozen=True):
    id: str
    cwd: str
    name: str | None = None
    preview: str = ""  # the first prompt
    updated_at: float = 0.0
    originator: str | None = None  # the client that began it
    thread_source: str | None = None


class ThreadPage(Wire, frozen=True):
    data: list[StoredThread]
    next_cursor: str | None = None


class ReadReply(Wire, frozen=True):
    thread: StoredThread


class TurnError(Wire, frozen=True):
    message: str = ""
    codex_error_info: object = None  # a name, or {name: {"httpStatusCode": ...}}


class Turn(Wire, frozen=True):
    id: str
    status: str = "inProgress"
    error: TurnError | None = None
    root_turn_id: str | None = None  # a sub-agent's turn names the turn that it works for


class TurnReply(Wire, frozen=True):
    turn: Turn


class ChangeKind(Struct, frozen=True):
    type: str = "update"
    move_path: str | None = None


class Change(Wire, frozen=True):
    path: str
    diff: str = ""
    kind: ChangeKind = ChangeKind()


class Item(Wire, frozen=True):
    """One step of a turn. Which fields it has depends on `type`."""

    type: str
    id: str
    status: str | None = None
    text: str = ""
    phase: str | None = None
    delivery: str | None = None
    command: str = ""
    aggregated_output: str | None = None
    changes: tuple[Change, ...] = ()
    query: str = ""
    tool: str = ""
    path: str = ""
    agent_thread_id: str | None = None
    receiver_thread_ids: tuple[str, ...] = ()


class Tokens(Wire, frozen=True):
    input_tokens: int = 0
    output_tokens: int = 0


class Usage(Wire, frozen=True):
    total: Tokens  # of the whole thread
    last: Tokens  # of one model call


class Notice(Wire, frozen=True):
    """The parameters of any notification about a thread."""

    thread_id: str
    turn_id: str | None = None
    turn: Turn | None = None
    item: Item | None = None
    item_id: str = ""
    delta: str = ""
    token_usage: Usage | None = None
    request_id: int | str | None = None
    thread_settings: object = None


class Petition(Wire, frozen=True):
    """A request to approve a command or an edit."""

    thread_id: str
    item_id: str
    command: str | None = None
    cwd: str | None = None
    reason: str | None = None
    grant_root: str | None = None
    network_approval_context: Wire | None = None


class ToolCall(Wire, frozen=True):
    thread_id: str
    tool: str
    arguments: object = None


def tool_reply(result: ToolResult) -> dict[str, object]:
    return {"success": result.ok, "contentItems": [{"type": "inputText", "text": result.text}]}


def refusal(method: str) -> object | None:
    """Each kind of request from Codex has its own way of saying no."""
    match method:
        case "item/permissions/requestApproval":
            return {"permissions": {}}
        case "item/tool/requestUserInput":
            return {"answers": {}}
        case "mcpServer/elicitation/request":
            return {"action": "decline"}
    return None


def is_reader(request: TurnRequest) -> bool:
    return request.workspace.sandbox == "read-only" and not request.toolless


def thread_params(request: TurnRequest, model: str | None, overrides: dict[str, object]) -> dict[str, object]:
    """Threads load read-only: a writable one would mark its folder trusted in the user's config.toml."""
    # Tools are saved with a new thread; a resume cannot add any.
    tools = [] if request.toolless else [_tool_spec(tool) for tool in request.tools]
    new = {"dynamicTools": tools, **({"threadSource": UNLISTED} if request.unlisted else {})}
    return {
        **({"threadId": request.thread, "excludeTurns": True} if request.thread else new),
        "cwd": str(request.workspace.folder),
        "model": model,
        **({"permissions": READER} if is_reader(request) else {"sandbox": "read-only"}),
        "approvalPolicy": "never",
        "config": {"thread_unload_delay_secs": 0, **overrides},
    }


def turn_input(request: TurnRequest, thread: str) -> dict[str, object]:
    images = [{"type": "localImage", "path": str(image.absolute())} for image in request.images]
    return {
        "threadId": thread,
        "input": [{"type": "text", "text": request.prompt}, *images],
        "outputSchema": request.output_schema and dict(request.output_schema),
    }


def turn_settings(request: TurnRequest, model: str) -> dict[str, object]:
    """All of them, since for any that is left out Codex keeps that of the turn before."""
    return {
        "cwd": str(request.workspace.folder),
        "model": model,
        "approvalPolicy": "on-request" if approver(request) else "never",
        "approvalsReviewer": "user",  # config.toml may name a model to decide in the user's place
        # A reader's thread is loaded for readers alone, and a policy would replace its profile.
        **({} if is_reader(request) else {"sandboxPolicy": _sandbox_policy(request.workspace)}),
        # With no environment, there is no machine for a tool to act on, whatever tools a model brings.
        **({"environments": []} if request.toolless else {}),
    }


def steer_params(thread: str, turn: str, text: str) -> dict[str, object]:
    return {"threadId": thread, "expectedTurnId": turn, "input": [{"type": "text", "text": text}]}


def _tool_spec(tool: Tool) -> dict[str, object]:
    schema = dict(tool.schema)
    return {"type": "function", "name": tool.name, "description": tool.description, "inputSchema": schema}


def _sandbox_policy(workspace: Workspace) -> dict[str, object]:
    match workspace.sandbox:
        case "read-only":
            return {"type": "readOnly", "networkAccess": workspace.network}
        case "workspace-write":
            roots = [str(folder) for folder in workspace.extra_folders]
            return {"type": "workspaceWrite", "networkAccess": workspace.network, "writableRoots": roots}
        case "danger-full-access":
            return {"type": "dangerFullAccess"}
