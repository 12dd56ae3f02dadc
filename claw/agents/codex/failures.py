"""Codex's errors, in claw's terms."""

from claw.agents.codex.wire import TurnError
from claw.agents.details import fit_for_chat
from claw.agents.rpc import RpcError
from claw.core.turns import AgentError, Failure

# Nearly all refusals share one code, so only their text tells them apart.
_REFUSALS = (
    ("no rollout found", Failure.THREAD_GONE),
    ("invalid session id", Failure.THREAD_GONE),
    ("invalid thread id", Failure.THREAD_GONE),
    ("thread not found", Failure.THREAD_GONE),
    ("thread not loaded", Failure.THREAD_GONE),  # how `thread/read` says that there is none
    ("is archived", Failure.THREAD_GONE),
    ("already has an active writer", Failure.THREAD_BUSY),
)


def from_refusal(error: RpcError) -> AgentError:
    for phrase, failure in _REFUSALS:
        if phrase in error.message:
            return AgentError(failure)
    if "configuration" in error.message or "config.toml" in error.message:
        return AgentError(Failure.CANNOT_START, "config.toml is not valid")  # Codex would quote the file
    if "unknown variant" in error.message:
        return AgentError(Failure.CANNOT_START, "this version of Codex is not supported")
    return AgentError(Failure.MODEL_ERROR, fit_for_chat(error.message))


def from_turn(error: TurnError) -> AgentError:
    match _cause(error.codex_error_info):
        case 401 | "unauthorized":
            return AgentError(Failure.SIGNED_OUT)
        case 429 | "usageLimitExceeded" | "rateLimitExceeded":
            return AgentError(Failure.RATE_LIMITED, fit_for_chat(error.message))
        case "contextWindowExceeded":
            return AgentError(Failure.CONTEXT_FULL)
    return AgentError(Failure.MODEL_ERROR, fit_for_chat(error.message))


def _cause(info: object) -> object:
    """The HTTP status if there is one, else Codex's name for the error."""
    if isinstance(info, dict):
        for name, facts in info.items():
            return (isinstance(facts, dict) and facts.get("httpStatusCode")) or name
    return info
