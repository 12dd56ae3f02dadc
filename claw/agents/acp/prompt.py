"""One `session/prompt` while it runs: its events, and the decisions on what the agent asks in it."""

from contextlib import suppress
from pathlib import Path

import msgspec
import trio

from claw.agents.acp import files, wire
from claw.agents.acp.limits import block_of, fails_by_itself, only_looks
from claw.agents.acp.permissions import permits, real_path
from claw.agents.acp.quirks import Quirks
from claw.agents.acp.tool_calls import ToolCall, read_call
from claw.agents.acp.turn import TurnMachine
from claw.agents.approvals import OpenRequests, approver, is_approved
from claw.agents.attached import is_attached
from claw.agents.launch import grants_for
from claw.agents.line_buffer import is_cut
from claw.agents.rpc import Future, RpcError
from claw.config.profiles import Profile
from claw.core.access import lists_tool
from claw.core.recent import Recent
from claw.core.supervision import Wakeup
from claw.core.turns import AgentError, Blocked, Emit, TurnRequest
from claw.delivery.offload import offload

WRITE_REFUSED = RpcError(wire.INTERNAL_ERROR, "The user has not permitted this. Do not try it another way.")
TOO_LONG = RpcError(wire.INTERNAL_ERROR, "The file is too large to write with this tool, and is unchanged.")
ARGUMENTS_WAIT = 5.0  # seconds for the update that a request has overtaken


class RunningPrompt:
    """A `session/prompt` that has no reply yet, with its events and its open requests."""

    def __init__(self, request: TurnRequest, profile: Profile, quirks: Quirks, nursery: trio.Nursery) -> None:
        self.machine = TurnMachine(quirks)
        self.approvals = OpenRequests(nursery)  # keyed by the tool call that each is about
        self._request = request
        self._profile = profile
        self._quirks = quirks
        self._nursery = nursery
        self._changed = Wakeup()
        self._updated = trio.Event()  # replaced once it is set
        self._granted = Recent[Path | None, bool]()  # the files of permitted edits, until they are written

    def receive(self, update: wire.Update) -> None:
        if self._request.policy and _has_failed_exit(update):  # some blocks count only for a failed call
            update = msgspec.structs.replace(update, status="failed")
        command = self.machine.command_without_shell(update)
        self.machine.receive(update)
        if command:
            self._report(Blocked("command", command))
        self._changed.ring()
        self._updated.set()
        self._updated = trio.Event()
        if update.status in ("completed", "failed"):
            self.approvals.withdraw(update.tool_call_id)

    async def follow(self, reply: Future[msgspec.Raw], emit: Emit) -> None:
        """Pass on the turn's events until the prompt has its reply."""
        following = trio.CancelScope()

        async def wait_for_reply() -> None:
            with suppress(AgentError, RpcError):
                await reply.get()
            following.cancel()

        self._nursery.start_soon(wait_for_reply)
        with following:
            while True:
                await self._changed.wait()
                for event in self.machine.take_events():
                    emit(event)
        self._nursery.cancel_scope.cancel()

    async def decide(self, approval: wire.ApprovalRequest) -> object:
        """The answer to a request for permission."""
        asked = approval.tool_call
        call = await self._read(asked)
        self.machine.note_request(asked)
        self._changed.ring()
        if call.kind == "other" and approval.offers_several_answers:
            return approval.reply(granted=False)  # a question for the user, where "yes" would pick an answer
        granted = await self._is_granted(call)
        if granted and call.kind == "edit":
            self._granted.update(
                (real_path(name, self._request.workspace.folder), True) for name in call.paths
            )
        return approval.reply(granted=granted)

    async def _read(self, asked: wire.Update) -> ToolCall:
        """OpenCode may ask about a command just before it says in which folder that is to run."""
        with trio.move_on_after(ARGUMENTS_WAIT):
            while True:
                call = read_call(asked, self.machine.known_call(asked.tool_call_id), self._quirks)
                if call.folder is not None or "shell" in self._grants:
                    break
                await self._updated.wait()
        return call

    def is_attached(self, path: Path) -> bool:
        return is_attached(path, self._request)

    async def write(self, request: wire.FileRequest) -> RpcError | None:
        """Write a file for the agent, which is an edit like any other, or return why not."""
        path, text = real_path(request.path, self._request.workspace.folder), request.content
        if path is None or text is None:
            return WRITE_REFUSED
        if is_cut(text):
            return TOO_LONG
        if not self._granted.pop(path, False):
            old = await files.read(path, self._request.policy)
            diff = wire.ToolOutput(
                path=str(path), old_text=old if isinstance(old, str) else "", new_text=text
            )
            if not await self._is_granted(ToolCall("edit", f"Writing {request.path}", diffs=[diff])):
                return WRITE_REFUSED
        return await files.write(path, text, self._request.policy)

    async def _is_granted(self, call: ToolCall) -> bool:
        """Every permission is decided here: by the sandbox, by the settings, or else by a person."""
        request = self._request
        if blocked := block_of(call, request):
            # Several agents end the turn at a refusal, but go on after an error.
            if fails_by_itself(call, request) and permits("edit", call.edited, request, self._grants):
                self._report(blocked)
                return True
        elif self._needs_no_consent(call):
            return True
        elif approve := approver(request):
            folder, in_sandbox = request.workspace.folder, request.is_confined
            permission = await offload(lambda _: call.describe(folder, in_sandbox=in_sandbox), "")
            return await is_approved(approve, permission)
        elif call.kind == "execute":
            blocked = Blocked("command", call.command or call.title)
        elif call.mcp_names:
            blocked = Blocked("tool", "/".join(call.mcp_names[0]))
        self.machine.note_refusal(call.title, is_reported=blocked is not None and self._report(blocked))
        return False

    @property
    def _grants(self) -> tuple[str, ...]:
        return grants_for(self._request, self._profile)

    def _needs_no_consent(self, call: ToolCall) -> bool:
        request = self._request
        if call.mcp_names:  # `develop` frees commands, but a tool may act on a service far from the sandbox
            is_listed = any(lists_tool(request.allow_tools, *names) for names in call.mcp_names)
            is_free = is_listed or request.workspace.access == "full"
            return permits(call.kind, (), request, ("shell",) if is_free else self._profile.allow)
        if call.opens_folder_for and request.is_confined:
            return permits("read", (), request, ())
        if approver(request) and only_looks(call, request):
            return True
        return permits(call.kind, call.paths, request, self._grants)

    def _report(self, blocked: Blocked) -> bool:
        """Tell the chat, if this is a turn whose blocks it hears of. Return whether it is."""
        if self._request.policy is None or self._request.toolless:
            return False
        self.machine.note_block(blocked)
        self._changed.ring()
        return True


def _has_failed_exit(update: wire.Update) -> bool:
    """OpenCode calls a command completed whatever its exit status."""
    match update.status, update.raw_output:
        case "completed", {"metadata": {"exit": int(status)}}:
            return status != 0
    return False
