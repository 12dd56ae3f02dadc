"""Signing Codex in by device code, in an app-server of its own, since the chats' one needs an account."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import trio
from msgspec import Raw

from claw.agents.codex import wire
from claw.agents.codex.failures import is_offline, start_failure
from claw.agents.decoding import decode
from claw.agents.jsonlines import UNREADABLE
from claw.agents.live import RpcProcess, open_rpc_process
from claw.agents.model_errors import error_for
from claw.agents.rpc import Future, IncomingRequest, RpcError
from claw.core.errors import ungrouped
from claw.core.features import DeviceCode
from claw.core.turns import AgentError, Failure
from claw.system.process import Child

CODE_LIFETIME = 16 * 60.0  # seconds; Codex itself gives up after 15 minutes

_EXPIRED = re.compile(r"device auth (timed out|failed with status 410)")


class _Code(wire.Wire, frozen=True):
    """The reply to `account/login/start`."""

    verification_url: str
    user_code: str


class _Ending(wire.Wire, frozen=True):
    """The parameters of `account/login/completed`."""

    success: bool = False
    error: str | None = None


class _SignInServer(RpcProcess):
    """An app-server that only signs in. It alone can redeem its code, so closing it voids the code."""

    def __init__(self, child: Child, _: trio.Nursery) -> None:
        super().__init__(child, self._on_notification, IncomingRequest.reject)
        self.ending = Future[_Ending]()

    async def request_code(self) -> DeviceCode:
        # This fails if the saved sign-in has expired, which is the very reason to sign in.
        with suppress(RpcError):
            if not (await self.rpc.call("account/read", {}, wire.AccountReply)).requires_openai_auth:
                raise AgentError(Failure.CANNOT_START, "its model provider in config.toml takes no sign-in")
        try:
            code = await self.rpc.call("account/login/start", {"type": "chatgptDeviceCode"}, _Code)
        except RpcError as error:
            raise _failure(error.message) from error
        return DeviceCode(code.verification_url, code.user_code)

    async def listen(self) -> None:
        try:
            await super().listen()
        finally:
            self.ending.set(AgentError(Failure.AGENT_DIED))

    def _on_notification(self, method: str, params: Raw) -> None:
        if method == "account/login/completed":
            try:
                self.ending.set(decode(params, _Ending))
            except UNREADABLE:
                self.ending.set(_Ending())

    async def _handshake(self) -> str:
        try:
            reply = await self.rpc.call("initialize", wire.HELLO, wire.InitializeReply)
        except RpcError as error:
            raise start_failure(error) from error
        self.rpc.notify("initialized", {})
        return reply.version


async def sign_in_by_code(
    program: Path, environ: Mapping[str, str], start_timeout: float, show: Callable[[DeviceCode], None]
) -> None:
    """Return once Codex has saved the account.

    Raises `AgentError`: `TIMED_OUT` if the code expired, `MODEL_UNREACHABLE` if the service did not answer,
    and `CANNOT_START` with the cause if the sign-in was refused.
    """
    argv = [str(program), "app-server"]
    with ungrouped(Exception):
        async with open_rpc_process(argv, environ, _SignInServer, start_timeout) as server:
            with trio.move_on_after(start_timeout) as asking:
                code = await server.request_code()
            if asking.cancelled_caught:
                raise AgentError(Failure.MODEL_UNREACHABLE, "the sign-in service did not answer")
            show(code)
            with trio.move_on_after(CODE_LIFETIME):
                if (ending := await server.ending.get()).success:
                    return
                raise _failure(ending.error or "the sign-in failed")
    raise _expired()


def _failure(message: str) -> AgentError:
    if _EXPIRED.search(message):
        return _expired()
    return error_for(Failure.MODEL_UNREACHABLE if is_offline(message) else Failure.CANNOT_START, message)


def _expired() -> AgentError:
    return AgentError(Failure.TIMED_OUT, "the code expired")
