"""One streamed call to the chat service, and its failures in claw's terms."""

import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, suppress

import httpx
from httpx_sse import EventSource

from claw.agents.assistant.wire import Chunk, Completion, ErrorBody, Json, encode_request
from claw.agents.decoding import decode
from claw.agents.jsonlines import UNREADABLE
from claw.agents.model_errors import classify
from claw.agents.reporting import fit_for_chat
from claw.config.settings import AssistantSettings
from claw.core.surrogates import SurrogateMender
from claw.core.turns import AgentError, Emit, Failure, TextDelta, Tool, Working
from claw.net.errors import NetError
from claw.net.http import open_client

CONNECT_TIMEOUT = 15  # seconds
SILENCE_TIMEOUT = 600  # seconds; a local model may take minutes over a long prompt
MAX_REPLY = 64 * 1024 * 1024  # bytes on the wire, where each token costs some 300


async def complete(
    settings: AssistantSettings, messages: Sequence[Json], tools: Sequence[Tool], emit: Emit
) -> Completion:
    """A whole reply, or `AgentError`: the calls of one that was cut short must not run."""
    url = settings.base_url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
    headers = {"Content-Type": "application/json"}
    if settings.api_key:
        headers["Authorization"] = f"Bearer {settings.api_key}"
    body = encode_request(settings.model, messages, tools)
    timeout = httpx.Timeout(SILENCE_TIMEOUT, connect=CONNECT_TIMEOUT)
    net_failure = Failure.MODEL_UNREACHABLE
    try:
        async with (
            open_client() as client,
            client.stream("POST", url, headers=headers, content=body, timeout=timeout) as response,
        ):
            net_failure = Failure.MODEL_ERROR  # the service has answered
            capped = httpx.Response(response.status_code, headers=response.headers, content=_capped(response))
            return await _read(capped, emit)
    except NetError as error:
        raise AgentError(net_failure, str(error)) from None
    except UNREADABLE:
        raise AgentError(Failure.MODEL_ERROR, "the reply is not a chat completion; check baseUrl") from None
    except AgentError as error:
        detail = error.detail.replace(settings.api_key, "…") if settings.api_key else error.detail
        raise AgentError(error.failure, fit_for_chat(detail)) from None


async def _capped(response: httpx.Response) -> AsyncIterator[bytes]:
    if response.headers.get("content-encoding", "").strip().lower() not in ("", "identity"):
        raise NetError("the reply is compressed, which claw did not ask for")  # and httpx would not bound it
    async for data in response.aiter_raw():
        if response.num_bytes_downloaded > MAX_REPLY:
            raise NetError(f"the reply is larger than {MAX_REPLY} bytes")
        yield data


async def _read(response: httpx.Response, emit: Emit) -> Completion:
    mender = SurrogateMender()
    if not response.is_success:
        body, problem = mender.mend(await _utf8_body(response)), None
        with suppress(*UNREADABLE):
            wrapped = decode(body, Chunk).error
            problem = wrapped or decode(body, ErrorBody)
        raise _failure(problem or "", response.status_code)
    reply, item = Completion(), uuid.uuid4().hex

    def take(data: bytes) -> None:
        chunk = decode(mender.mend(data), Chunk)
        if chunk.error:
            raise _failure(chunk.error)
        text = reply.take(chunk)
        emit(TextDelta(item, text) if text else Working())

    if "text/event-stream" in response.headers.get("content-type", "").partition(";")[0]:
        async with aclosing(EventSource(response).aiter_sse()) as events:
            async for event in events:
                if event.data.strip() == "[DONE]":
                    return reply
                if event.data.strip() and event.event in ("message", "error"):
                    take(event.data.encode())
    else:
        take(await _utf8_body(response))
    if not reply.finished:
        raise AgentError(Failure.MODEL_ERROR, "the reply was cut short")
    return reply


async def _utf8_body(response: httpx.Response) -> bytes:
    return (await response.aread()).decode(errors="replace").encode()


def _failure(problem: ErrorBody | str, status: int | None = None) -> AgentError:
    code, message = (None, problem) if isinstance(problem, str) else (problem.code, problem.message or "")
    detail = f"HTTP {status} {message}".strip() if status else message
    failure = classify(status, f"{code} {message}")
    if failure is Failure.MODEL_ERROR and status == httpx.codes.NOT_FOUND:
        detail = f"check baseUrl and model: {detail}"
    return AgentError(failure, "" if failure is Failure.SIGNED_OUT else detail)
