"""Codex's errors in claw's terms."""

import re

from claw.agents.codex.wire import TurnError
from claw.agents.model_errors import classify, error_for
from claw.agents.reporting import fit_for_chat
from claw.agents.rpc import RpcError
from claw.core.turns import AgentError, Failure, Retrying

# Nearly all refusals share one code, so only their text tells them apart.
_REFUSALS = (
    ("no rollout found", Failure.THREAD_GONE),
    ("invalid session id", Failure.THREAD_GONE),
    ("invalid thread id", Failure.THREAD_GONE),
    ("thread not found", Failure.THREAD_GONE),
    ("thread not loaded", Failure.THREAD_GONE),  # how `thread/read` says that there is none
    ("is archived", Failure.THREAD_GONE),
    ("already has an active writer", Failure.THREAD_BUSY),
    ("discovery unauthorized", Failure.SIGNED_OUT),
)
_NO_NETWORK = re.compile(r"routing discovery (failed|timed out)")  # of a ChatGPT account

# The values of `codexErrorInfo` that have a cure of their own.
_ERRORS = {
    "unauthorized": Failure.SIGNED_OUT,
    "contextWindowExceeded": Failure.CONTEXT_FULL,
    "sessionBudgetExceeded": Failure.THREAD_BUDGET,
    "apiKeySpendLimitExceeded": Failure.SPEND_LIMIT,
    "projectSpendLimitExceeded": Failure.SPEND_LIMIT,
    "organizationSpendLimitExceeded": Failure.SPEND_LIMIT,
    "usageLimitExceeded": Failure.RATE_LIMITED,
    "rateLimitExceeded": Failure.RATE_LIMITED,
    "modelNotFound": Failure.MODEL_NOT_FOUND,
    "serverOverloaded": Failure.MODEL_BUSY,
    "flexUnavailable": Failure.MODEL_BUSY,
    "policyCapacityUnavailable": Failure.MODEL_BUSY,
    "cyberPolicy": Failure.MODEL_REFUSED,
    "bioPolicy": Failure.MODEL_REFUSED,
    "misalignmentPolicyViolation": Failure.MODEL_REFUSED,
    "inferenceHookDenied": Failure.MODEL_REFUSED,
    "tooManyDenials": Failure.MODEL_REFUSED,
    "httpConnectionFailed": Failure.MODEL_UNREACHABLE,
    "responseStreamConnectionFailed": Failure.MODEL_UNREACHABLE,
}


def request_failure(error: RpcError) -> AgentError:
    """Why Codex refused a request."""
    for phrase, failure in _REFUSALS:
        if phrase in error.message:
            return AgentError(failure)
    if _NO_NETWORK.search(error.message):
        return error_for(Failure.MODEL_UNREACHABLE, error.message)
    if "configuration" in error.message or "config.toml" in error.message:
        return AgentError(Failure.CANNOT_START, "config.toml is not valid")  # Codex would quote the file
    if "unknown variant" in error.message:
        return AgentError(Failure.CANNOT_START, "this version of Codex is not supported")
    return error_for(Failure.MODEL_ERROR, error.message)


def start_failure(error: RpcError) -> AgentError:
    """Why Codex refused the handshake. With a ChatGPT account, that needs the network."""
    cause = request_failure(error)
    if cause.failure in (Failure.MODEL_UNREACHABLE, Failure.SIGNED_OUT):
        return cause
    return AgentError(Failure.CANNOT_START, cause.detail)


def turn_failure(error: TurnError) -> AgentError:
    """Why a turn that had begun failed."""
    name, status = _name_and_status(error.codex_error_info)
    failure = classify(status, error.message)
    if name == "usageLimitExceeded" and "billing" in error.message:  # a plan's hourly limit has this name too
        failure = Failure.SPEND_LIMIT
    elif failure is Failure.MODEL_ERROR and status is None:
        failure = _ERRORS.get(name, Failure.MODEL_UNREACHABLE if is_offline(error.message) else failure)
    return error_for(failure, error.message)


def is_offline(message: str) -> bool:
    """Whether an error's message says that no service answered."""
    return bool(_NO_NETWORK.search(message)) or classify(None, message) is Failure.MODEL_UNREACHABLE


def retry_after(error: TurnError) -> Retrying:
    """The event for an error that Codex will retry."""
    name, status = _name_and_status(error.codex_error_info)
    cause = fit_for_chat(error.additional_details or error.message)
    return Retrying(cause, is_rate_limit=status == 429 or name == "rateLimitExceeded")


def _name_and_status(info: object) -> tuple[str, int | None]:
    """Codex's name for an error, and its HTTP status if the service answered."""
    if isinstance(info, dict):
        for name, facts in info.items():
            status = facts.get("httpStatusCode") if isinstance(facts, dict) else None
            return name, status if isinstance(status, int) else None
    return str(info), None
