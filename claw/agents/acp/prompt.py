"""One turn while it runs: its events, and the decisions on what the agent asks in it.

A turn is usually one `session/prompt`. But ACP's replies have no room for words, such as that nobody has
answered. To say those, claw cancels the prompt and sends them as a further one, in the same turn. The user's
own prompt is never sent again.
"""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
import trio

from claw.agents.acp import files, wire
from claw.agents.acp.limits import block_of, fails_by_itself, only_looks
from claw.agents.acp.patches import patch_for
from claw.agents.acp.permissions import permits, real_path
from claw.agents.acp.plans import is_plan_file, presented_plan
from claw.agents.acp.questions import answers_by_place, fill_in, tools_of
from claw.agents.acp.quirks import Quirks
from claw.agents.acp.tool_calls import ToolCall, read_call
from claw.agents.acp.turn import TurnMachine
from claw.agents.approvals import NOBODY_ANSWERED, OpenRequests, approver, seek_approval, tool_permission
from claw.agents.attached import is_attached
from claw.agents.inquiries import for_model
from claw.agents.launch import grants_for
from claw.agents.line_buffer import is_cut
from claw.agents.rpc import Future, RpcError
from claw.agents.tools import MCP_SERVER, run_tool
from claw.config.profiles import Profile
from claw.core.access import lists_tool
from claw.core.recent import Recent
from claw.core.supervision import Wakeup
from claw.core.turns import (
    AgentError,
    Blocked,
    Emit,
    Permission,
    Planned,
    Tool,
    ToolResult,
    TurnEvent,
    TurnRequest,
)
from claw.delivery.offload import offload

WRITE_REFUSED = RpcError(wire.INTERNAL_ERROR, "The user has not permitted this. Do not try it another way.")
TOO_LONG = RpcError(wire.INTERNAL_ERROR, "The file is too large to write with this tool, and is unchanged.")
ARGUMENTS_WAIT = 5.0  # seconds for the update that a request has overtaken
CANCEL_WAIT = 5.0  # seconds for which an answer is held back after a cancel, so that the model never reads it
TOOL_PATIENCE = 40.0  # seconds; most agents give up on an MCP tool after a fixed time, of a minute or more
MAX_FOLLOW_UPS = 50  # further prompts in one turn
NO_TURN = ToolResult("This tool cannot be used now.", ok=False)
MAX_REFUSALS_IN_PLAN = 3  # after which the model is told to go on
KEEP_PLANNING = "That step is not permitted while you plan. Do without it, and end with the plan."
FOLLOW_UP = "[From the chat app, not the user: your last step was interrupted only to tell you this.]\n\n"


class RunningPrompt:
    """A turn whose prompt has no reply yet, with its events and its open requests."""

    def __init__(
        self,
        request: TurnRequest,
        profile: Profile,
        quirks: Quirks,
        nursery: trio.Nursery,
        session: str = "",
        cancel: Callable[[], None] = lambda: None,
    ) -> None:
        self.machine = TurnMachine(quirks)
        self.approvals = OpenRequests(nursery)  # keyed by the tool call that each is about
        self._request = request
        self._profile = profile
        self._quirks = quirks
        self._nursery = nursery
        self._changed = Wakeup()
        self._updated = trio.Event()  # replaced once it is set
        self._granted = Recent[Path | None, bool]()  # the files of permitted edits, until they are written
        self._session = session
        self._cancel = cancel  # asks the agent to end the prompt
        self._tools = {tool.name: tool for tool in tools_of(request, self._quirks.ask_tool)}
        self._untold: list[Future[ToolResult]] = []  # for the next prompt; one for each open request at most
        self._follow_ups = self._refusals = 0
        self._nobody_answers = False
        self._takes_plans = request.purpose == "plan" or request.ask is not None  # somebody can approve one
        self._plan_file = ""  # its text

    def receive(self, update: wire.Update) -> None:
        if self._request.policy and _has_failed_exit(update):  # some blocks count only for a failed call
            update = msgspec.structs.replace(update, status="failed")
        command = self.machine.command_without_shell(update)
        self.machine.receive(update)
        if command:
            self._report(Blocked("command", command))
        for output in update.content if isinstance(update.content, list) else ():
            if is_plan_file(output.path, self._session):
                self._plan_file = output.new_text
        self._changed.ring()
        self._updated.set()
        self._updated = trio.Event()
        if update.status in ("completed", "failed"):
            self.approvals.withdraw(update.tool_call_id)

    def note(self, event: TurnEvent) -> None:
        self.machine.note(event)
        self._changed.ring()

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

    @property
    def has_more_to_say(self) -> bool:
        return bool(self._untold) and not self.machine.has_plan

    def note_ending(self, ending: wire.PromptReply | AgentError) -> None:
        """Several agents end a prompt at a refusal, but a plan can do without the step."""
        is_cut_short = self.machine.has_ended_at_refusal and isinstance(ending, wire.PromptReply)
        if is_cut_short and self._request.purpose == "plan" and self._refusals < MAX_REFUSALS_IN_PLAN:
            self._refusals += 1
            self._untold.append(_known(KEEP_PLANNING))

    async def follow_up(self) -> str:
        """The text of the turn's next prompt. It may have to wait for a person's answer."""
        self.approvals.close()
        untold, self._untold = self._untold, []
        texts = [(await each.get()).text for each in untold]
        self.approvals = OpenRequests(self._nursery)
        self._follow_ups += 1
        return FOLLOW_UP + "\n\n".join(dict.fromkeys(texts))

    async def _tell(self, words: str | Future[ToolResult]) -> None:
        """End the prompt, and have another bring these words. The caller is usually cancelled meanwhile."""
        if self._follow_ups >= MAX_FOLLOW_UPS:
            return
        self._untold.append(_known(words) if isinstance(words, str) else words)
        await self._end_prompt()

    async def _end_prompt(self) -> None:
        self._cancel()
        await trio.sleep(CANCEL_WAIT)

    async def call_tool(self, name: str, arguments: Mapping[str, object]) -> ToolResult:
        """Run one of claw's tools inside the turn, for a caller outside it. Either can cancel it."""
        if (tool := self._tools.get(name)) is None:
            return ToolResult(for_model("nobody")) if name == self._quirks.ask_tool else NO_TURN
        result, requests = Future[object](), self.approvals
        requests.start(result, partial(self._run_tool, tool, arguments), result.set, NO_TURN)
        try:
            outcome = await result.get()
        finally:
            requests.withdraw(result, refuse=False)
        assert isinstance(outcome, ToolResult)
        return outcome

    async def _run_tool(self, tool: Tool, arguments: Mapping[str, object]) -> ToolResult:
        """A question that outlasts the agent's patience stays open, and a further prompt has its answer."""
        result, running = Future[ToolResult](), trio.CancelScope()

        async def run() -> None:
            with running:
                result.set(await run_tool(tool, arguments))

        self._nursery.start_soon(run)
        may_time_out = tool.name == self._quirks.ask_tool and not self._quirks.waits_for_tools
        try:
            with trio.move_on_after(TOOL_PATIENCE if may_time_out else math.inf):
                return await result.get()
        except trio.Cancelled:
            running.cancel()
            raise
        await self._tell(result)
        return await result.get()

    async def fill_in(self, form: wire.Elicitation) -> object:
        """The answer to a form. One that Codex marks as an approval needs consent, like any other."""
        if form.mode != "form":
            return wire.NOT_FILLED_IN
        if "codex_approval_kind" in (form.meta or {}):
            details = (form.meta or {}).get("tool_params", {})
            is_approved = await self._is_approved(tool_permission(form.message, details))
            return {"action": "accept", "content": {}} if is_approved else {"action": "decline"}
        arguments = self.machine.known_call(form.tool_call_id or "").raw_input
        is_models = isinstance(arguments, dict) and "questions" in arguments
        reply, untold = await fill_in(self._request.ask, form, is_models=is_models)
        if untold:
            await self._tell(untold)
        return reply

    async def decide(self, approval: wire.ApprovalRequest) -> object:
        """The answer to a request for permission."""
        asked, request = approval.tool_call, self._request
        if request.ask and asked.meta and asked.meta.qwen_interaction_kind == "user_question":
            answers = await answers_by_place(request.ask, asked.raw_input)
            return {**approval.reply(granted=bool(answers)), "answers": answers}
        plan = presented_plan(asked, self._plan_file)
        if plan is not None and self._takes_plans:
            # The chat approves it with a later turn. After a refusal, the model would revise it unasked.
            if request.purpose != "plan" and not self.machine.has_plan:
                self.note(Planned())
            self.machine.note_plan(plan)
            await self._end_prompt()
            return wire.CANCELLED
        call = await self._read(asked)
        self.machine.note_request(asked)
        self._changed.ring()
        if call.kind == "other" and approval.offers_several_answers:
            return approval.reply(granted=False)  # a question for the user, where "yes" would pick an answer
        granted = await self._is_granted(call)
        if not granted:
            self._deny(call.id)
        elif call.kind == "edit":
            self.machine.note_patch(call.id, await patch_for(call, request))
            self._granted.update(
                (real_path(name, self._request.workspace.folder), True) for name in call.paths
            )
        return approval.reply(granted=granted)

    def _deny(self, call: str) -> None:
        self.machine.note_denial(call)
        self._changed.ring()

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

    async def write_plan(self, request: wire.FileRequest) -> RpcError | None:
        """Kimi Code cannot end its planning without this file of its own, even in a turn that only reads."""
        if not self._takes_plans or request.content is None:
            return await self.write(request)
        self._plan_file = request.content
        return await files.write(Path(request.path), request.content, self._request.policy)

    async def _is_granted(self, call: ToolCall) -> bool:
        """Every permission is decided here: by the sandbox, by the settings, or else by a person."""
        request = self._request
        if any((MCP_SERVER, name) in call.mcp_names for name in self._tools):
            return True
        if blocked := block_of(call, request):
            # Several agents end the turn at a refusal, but go on after an error.
            if fails_by_itself(call, request) and permits("edit", call.edited, request, self._grants):
                self._report(blocked)
                return True
        elif self._needs_no_consent(call):
            return True
        elif approver(request):
            folder, in_sandbox = request.workspace.folder, request.is_confined
            permission = await offload(lambda _: call.describe(folder, in_sandbox=in_sandbox), "")
            is_approved = await self._is_approved(permission, call.id)
            if not is_approved and self._nobody_answers:
                self.machine.note_refusal(call.title)
            return is_approved
        elif call.kind == "execute":
            blocked = Blocked("command", call.command or call.title)
        elif call.mcp_names:
            blocked = Blocked("tool", "/".join(call.mcp_names[0]))
        self.machine.note_refusal(call.title, is_reported=blocked is not None and self._report(blocked))
        return False

    async def _is_approved(self, permission: Permission, call: str = "") -> bool:
        """Once nobody has answered, a further request in the turn would only wait as long again."""
        if self._nobody_answers or (approve := approver(self._request)) is None:
            return False
        verdict = await seek_approval(approve, permission)
        if verdict == "unanswered":
            self._nobody_answers = True
            self.machine.note_unanswered()
            self._deny(call)  # now, since the agent ends the call before it has the reply
            await self._tell(NOBODY_ANSWERED)
        return verdict == "yes"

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
        self.note(blocked)
        return True


def _known(words: str) -> Future[ToolResult]:
    result = Future[ToolResult]()
    result.set(ToolResult(words))
    return result


def _has_failed_exit(update: wire.Update) -> bool:
    """OpenCode calls a command completed whatever its exit status."""
    match update.status, update.raw_output:
        case "completed", {"metadata": {"exit": int(status)}}:
            return status != 0
    return False
