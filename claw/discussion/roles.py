"""Reads the roles that a model recommends for a discussion."""

import unicodedata
from collections.abc import Sequence
from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from claw.discussion.decisions import read_object
from claw.discussion.frames import Candidate, RoleRequest
from claw.discussion.replies import RoleResponse
from claw.discussion.values import NONBLANK, Count, Invalid, read, trim


class _Role(Struct, frozen=True, forbid_unknown_fields=True):
    role_name: Annotated[str, Meta(max_length=80, pattern=NONBLANK)]
    role_prompt: Annotated[str, Meta(max_length=8000, pattern=NONBLANK)]
    speaking_order: Count
    node_id: str | UnsetType = UNSET
    model: str | UnsetType | None = UNSET


class _Answer(Struct, frozen=True, forbid_unknown_fields=True):
    roles: list[_Role]


def read_roles(text: str, request: RoleRequest) -> RoleResponse:
    """The recommended roles, trimmed and in speaking order, or `Invalid`."""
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
        _check_seats(roles, request.candidates)
    elif any(role.node_id is not UNSET or role.model is not UNSET for role in roles):
        raise Invalid("a role has a node or a model, though there are no candidates")
    return RoleResponse(request.request_id, tuple(msgspec.to_builtins(roles)))


def _check_seats(roles: Sequence[_Role], candidates: Sequence[Candidate]) -> None:
    free: dict[object, Candidate] = {candidate.node_id: candidate for candidate in candidates}
    for role in roles:
        candidate = free.pop(role.node_id, None)
        if candidate is None:
            raise Invalid("a role has no candidate of its own")
        if role.model not in (None, *candidate.models):
            raise Invalid("a role's model is not one of its candidate's")
