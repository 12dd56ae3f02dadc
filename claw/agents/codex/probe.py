"""Finding Codex, and checking with no model call that it is ready for claw."""

from collections.abc import Mapping
from pathlib import Path

import trio

from claw.agents.codex.server import CodexTimeouts, open_app_server
from claw.agents.launch import find_program
from claw.agents.rpc import Rpc, RpcError
from claw.core.errors import ClawError
from claw.core.turns import AgentError, Failure

NEEDED = (
    "config/read",
    "model/list",
    "skills/list",
    "thread/start",
    "thread/resume",
    "thread/unsubscribe",
    "thread/backgroundTerminals/clean",
    "thread/backgroundTerminals/list",
    "turn/start",
    "turn/interrupt",
)
_INSTALL = "`npm install -g @openai/codex`"


def find_codex(binary: Path | None, environ: Mapping[str, str]) -> Path:
    """The given Codex; else the one on PATH, which is likely the newer; else that of the `codex` extra."""
    if found := find_program(binary or "codex", environ):
        return Path(found).absolute()
    if binary is None:
        try:
            from codex_cli_bin import bundled_codex_path

            return Path(bundled_codex_path())
        except (ImportError, FileNotFoundError):
            pass
    elif binary.exists():
        raise AgentError(Failure.CANNOT_START, "not an executable file")
    raise AgentError(Failure.NOT_INSTALLED)


async def probe(binary: Path | None, environ: Mapping[str, str]) -> str:
    """Return Codex's version, or raise `ClawError`."""
    timeouts = CodexTimeouts()
    try:
        async with open_app_server(find_codex(binary, environ), environ, timeouts) as server:
            with trio.move_on_after(timeouts.start) as asking:
                missing = [method for method in NEEDED if not await _knows(server.rpc, method)]
            if asking.cancelled_caught:
                raise AgentError(Failure.CANNOT_START, "it did not answer")
    except AgentError as error:
        raise ClawError(_explain(error, binary)) from error
    if missing:
        raise ClawError(f"Codex {server.version} lacks {', '.join(missing)}. Update it with {_INSTALL}.")
    return server.version


async def _knows(rpc: Rpc, method: str) -> bool:
    """Whether Codex has the method. It checks that before the parameters, and these let nothing run."""
    try:
        await rpc.request(method, {"threadId": 0, "cwd": 0, "cursor": 0}).get()
    except RpcError as error:
        return "unknown variant" not in error.message
    return True


def _explain(error: AgentError, binary: Path | None) -> str:
    match error.failure:
        case Failure.NOT_INSTALLED if binary:
            return f"There is no Codex at {binary}. Correct or remove CLAW_CODEX_BIN (codexBin in the file)."
        case Failure.NOT_INSTALLED:
            return f"Codex was not found. Install it with {_INSTALL}, or set CLAW_CODEX_BIN to its path."
        case Failure.SIGNED_OUT:
            return "Codex is signed out. Run `claw login`, then try again."
        case Failure.MODEL_UNREACHABLE:
            return f"Codex cannot reach its service: {error.detail}. Check the network and the proxy."
    cause = error.detail or "it exited"
    return f"Codex cannot start: {cause}. Run `{binary or 'codex'} app-server` in a terminal to see why."
