"""Finding Codex, starting its app-server, and the first words with it."""

import os
import shutil
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path

from claw import __version__
from claw.agents.codex import wire
from claw.agents.process import Child, open_child
from claw.agents.rpc import Rpc
from claw.core.turns import AgentError, Failure


def find_codex(binary: Path | None, environ: Mapping[str, str]) -> Path:
    """The given one; else the user's own, which is likely the newer; else that of the `codex` extra."""
    if found := shutil.which(binary or "codex", path=environ.get("PATH", os.defpath)):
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


def off_path_codex(binary: Path | None, environ: Mapping[str, str]) -> str:
    """The path to type in place of `codex`, or nothing if that word will do or there is no Codex."""
    if not shutil.which("codex", path=environ.get("PATH", os.defpath)):
        with suppress(AgentError):
            return str(find_codex(binary, environ))
    return ""


def launch(binary: Path | None, environ: Mapping[str, str]) -> AbstractAsyncContextManager[Child]:
    # Each thread has its own folder. The server's is one that cannot vanish, and is no project.
    return open_child([str(find_codex(binary, environ)), "app-server"], environ, cwd="/")


async def shake_hands(rpc: Rpc) -> str:
    """Return Codex's version, or raise `AgentError` if it is signed out."""
    hello = {
        "clientInfo": {"name": wire.CLIENT, "version": __version__},
        "capabilities": wire.CAPABILITIES,
    }
    greeting = await rpc.call("initialize", hello, wire.Greeting)
    rpc.notify("initialized", {})
    status = await rpc.call("account/read", {}, wire.Account)
    if status.account is None and status.requires_openai_auth:
        raise AgentError(Failure.SIGNED_OUT)
    return greeting.user_agent.partition("/")[2].partition(" ")[0]
