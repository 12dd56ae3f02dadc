"""Recommends roles for a discussion that is being set up: asks the agent, and checks its answer."""

import unicodedata
from collections.abc import Sequence
from typing import Annotated

import msgspec
import trio
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from claw.core.log import log
from claw.core.turns import AgentError
from claw.discussion.decisions import read_object
from claw.discussion.frames import Candidate, RoleRequest
from claw.discussion.prompts import prompt_for
from claw.discussion.replies import RoleResponse
from claw.discussion.seat import AgentThread, Seat
from claw.discussion.values import NONBLANK, Count, Invalid, log_tag, read, trim

RECOMMEND_TIMEOUT = 180.0  # seconds, the wait for a slot included


class _Role(Struct, frozen=True, forbid_unknown_fields=True):
    """One role, as the model must write it."""

    role_name: Annotated[str, Meta(max_length=80, pattern=NONBLANK)]
    role_prompt: Annotated[str, Meta(max_length=8000, pattern=NONBLANK)]
    speaking_order: Count
    node_id: str | UnsetType = UNSET
    model: str | UnsetType | None = UNSET


class _Answer(Struct, frozen=True, forbid_unknown_fields=True):
    """The model's whole answer."""

    roles: list[_Role]


async def recommend_roles(request: RoleRequest, seat: Seat) -> RoleResponse:
    """Run one agent turn on a new thread. A failure is not raised, but returned as an error code."""
    began = trio.current_time()
    response = await _ask(request, seat)
    ms = round((trio.current_time() - began) * 1000)
    outcome = response.error_code or "answered"
    log.info("roles recommended", msg=log_tag(request.request_id), outcome=outcome, ms=ms)
    return response


async def _ask(request: RoleRequest, seat: Seat) -> RoleResponse:
    try:
        with trio.move_on_after(RECOMMEND_TIMEOUT):
            return read_roles(await seat.ask(prompt_for(request, seat.language), AgentThread()), request)
        return RoleResponse(request.request_id, error_code="role_recommendation_timeout")
    except AgentError as error:
        log.warning("discussion agent failed", kind="roles", outcome=error.failure.value)
    except Invalid:
        pass
    except Exception:
        log.exception("role recommendation failed")
    return RoleResponse(request.request_id, error_code="role_recommendation_invalid")


def read_roles(text: str, request: RoleRequest) -> RoleResponse:
    """The roles in the model's answer, trimmed and in speaking order. Raises `Invalid`."""
    roles = [
        replace(role, role_name=trim(role.role_name), role_prompt=trim(role.role_prompt))
        for role in read(read_object(text), _Answer).roles
    ]
    roles.sort(key=lambda role: role.speaking_order)
    if not 1 <= len(roles) <= request.max_roles:
        raise Invalid("there are too few or too many roles")
    if [role.speaking_order for role in roles] != list(range(len(roles))):
        raise Invalid("the speaking order has a gap or a repeat")
    if len({unicodedata.normalize("NFKC", role.role_name).lower() for role in roles}) != len(roles):
        raise Invalid("two roles have one name")
    if request.candidates:
        _check_candidates(roles, request.candidates)
    elif any(role.node_id is not UNSET or role.model is not UNSET for role in roles):
        raise Invalid("a role has a node or a model, though there are no candidates")
    return RoleResponse(request.request_id, tuple(msgspec.to_builtins(roles)))


def _check_candidates(roles: Sequence[_Role], candidates: Sequence[Candidate]) -> None:
    free: dict[object, Candidate] = {candidate.node_id: candidate for candidate in candidates}
    for role in roles:
        candidate = free.pop(role.node_id, None)
        if candidate is None:
            raise Invalid("a role has no candidate of its own")
        if role.model not in (None, *candidate.models):
            raise Invalid("a role's model is not one of its candidate's")
