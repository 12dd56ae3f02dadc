"""The assistant's turn: ask the model, run the tools that it calls, and ask again."""

import base64
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NoReturn

import msgspec
import trio

from claw.agents.assistant.reading import READING_TOOL, reading_tools
from claw.agents.assistant.service import complete
from claw.agents.assistant.wire import Json, ToolCall
from claw.agents.reporting import FinishedMessages
from claw.agents.steps import with_output
from claw.config.settings import AssistantSettings
from claw.core.surrogates import SurrogateMender
from claw.core.turns import (
    AgentError,
    Emit,
    Failure,
    Remark,
    TokenUsage,
    Tool,
    ToolActivity,
    ToolResult,
    TurnRequest,
    TurnStarted,
)
from claw.store.thread_history import Said, ThreadHistory

MAX_ROUNDS = 25  # model calls in one turn
HISTORY_MESSAGES = 40  # the most of a thread that the model sees
HISTORY_CHARACTERS = 60_000

INSTRUCTIONS = """\
You are claw, an assistant that the user reaches from a chat. Answer briefly, in the user's language. \
You cannot run commands, or read any file but one that the user attached. If a tool for coding agents is \
on offer, hand such work to it, and always when the user names an agent. It has not seen this conversation, \
so describe the task in full. Report what it did, and never repeat a task that may have run. \
The workspace is {folder}."""


class AssistantAgent:
    """An agent that is only a chat model with claw's tools. A request's model is Codex's, and is ignored."""

    def __init__(self, settings: AssistantSettings, history: ThreadHistory) -> None:
        self._history = history
        self._settings = settings
        self.trouble: Failure | None = None

    async def serve(self) -> NoReturn:
        """It has no process, so there is nothing to keep running."""
        await trio.sleep_forever()

    async def run_turn(self, request: TurnRequest, emit: Emit) -> str:
        thread = request.thread or str(uuid.uuid4())
        prompt = request.prompt.encode(errors="replace").decode()  # half an emoji
        parts = [{"type": "text", "text": prompt}, *[await _image_part(path) for path in request.images]]
        messages: list[Json] = [
            {"role": "system", "content": INSTRUCTIONS.format(folder=request.workspace.folder)},
            *_fitting(await self._history.recall(thread, HISTORY_MESSAGES)),
            {"role": "user", "content": parts if request.images else prompt},
        ]
        emit(TurnStarted(thread, self._settings.model))
        said = FinishedMessages(emit)
        tools = () if request.toolless else (*request.tools, *reading_tools(request))
        try:
            answer = await self._converse(messages, tools, said, emit)
        except AgentError as error:
            said.release()
            self.trouble = error.failure if error.failure is Failure.SIGNED_OUT else None
            if _ends_in_report(messages):  # the work is done, so its report must not be lost
                self._remember_exchange(thread, prompt, messages[-1]["content"])
                emit(Remark(messages[-1]["content"]))
            raise
        self.trouble = None
        if not answer.strip() and _ends_in_report(messages):  # else nobody would see the report
            answer = messages[-1]["content"]
        said.release(but=answer)
        self._remember_exchange(thread, prompt, answer)
        return answer

    def _remember_exchange(self, thread: str, prompt: str, answer: str) -> None:
        """A prompt is stored only with its answer. Otherwise a later turn would take up a stopped task."""
        self._history.remember(thread, "user", prompt.strip() or "…")
        self._history.remember(thread, "assistant", answer.strip() or "…")

    async def _converse(
        self, messages: list[Json], tools: Sequence[Tool], said: FinishedMessages, emit: Emit
    ) -> str:
        read = written = 0
        for _ in range(MAX_ROUNDS):
            reply = await complete(self._settings, messages, tools, emit)
            read += reply.usage.prompt_tokens or 0
            written += reply.usage.completion_tokens or 0
            if read or written:
                emit(TokenUsage(read, written))
            if not reply.calls:
                return reply.text
            said.add(reply.text)
            messages.append(reply.as_message())
            for call in reply.calls:
                item = uuid.uuid4().hex  # some services give every round the same call ids
                emit(ToolActivity(item, "tool", call.name, "running"))
                result = await _run(call, tools)
                status: Literal["done", "failed"] = "done" if result.ok else "failed"
                emit(with_output(ToolActivity(item, "tool", call.name, status), result.text))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result.text})
        raise AgentError(Failure.MODEL_ERROR, f"the model was still calling tools after {MAX_ROUNDS} rounds")


def _ends_in_report(messages: Sequence[Json]) -> bool:
    """Whether the last message is a tool's result. A page of the user's own file is no report."""
    calls = next((each["tool_calls"] for each in reversed(messages) if "tool_calls" in each), None)
    return messages[-1]["role"] == "tool" and bool(calls and calls[-1]["function"].name != READING_TOOL)


def _fitting(history: Sequence[Said]) -> list[Json]:
    """The latest messages that fit, beginning with one of the user's, as some services demand."""
    kept = list(history)
    while kept and (kept[0].role != "user" or sum(len(said.text) for said in kept) > HISTORY_CHARACTERS):
        del kept[0]
    return [{"role": said.role, "content": said.text} for said in kept]


async def _image_part(path: Path) -> Json:
    """An image for the prompt. An attachment's suffix already matches its content."""
    try:
        data = base64.b64encode(await trio.Path(path).read_bytes()).decode()
    except OSError:
        return {"type": "text", "text": f"(The image {path.name} could not be read.)"}
    kind = path.suffix[1:].lower().replace("jpg", "jpeg")
    return {"type": "image_url", "image_url": {"url": f"data:image/{kind};base64,{data}"}}


async def _run(call: ToolCall, tools: Sequence[Tool]) -> ToolResult:
    tool = next((tool for tool in tools if tool.name == call.name), None)
    if tool is None:
        return ToolResult("There is no tool of that name.", ok=False)
    mended = SurrogateMender().mend(call.arguments.encode())
    try:
        arguments = msgspec.json.decode(mended or b"{}", type=dict[str, object])
    except (msgspec.DecodeError, RecursionError):
        return ToolResult("The arguments must be one JSON object.", ok=False)
    return await tool.call(arguments)
