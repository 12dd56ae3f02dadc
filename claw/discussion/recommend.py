"""Role recommendation: one agent turn on a fresh thread, outside any discussion."""

import trio

from claw.core.log import log
from claw.core.turns import AgentError
from claw.discussion.frames import RoleRequest
from claw.discussion.prompts import prompt_for
from claw.discussion.replies import RoleResponse
from claw.discussion.roles import read_roles
from claw.discussion.seat import Seat, Thread
from claw.discussion.values import Invalid

RECOMMEND_SECONDS = 180.0  # the wait for a slot included


async def recommend(request: RoleRequest, seat: Seat) -> RoleResponse:
    """The roles, or an error code: a failure is an answer too."""
    try:
        with trio.move_on_after(RECOMMEND_SECONDS):
            return read_roles(await seat.ask(prompt_for(request, seat.language), Thread()), request)
        return RoleResponse(request.request_id, error_code="role_recommendation_timeout")
    except AgentError as error:
        log.warning("discussion agent failed", kind="roles", outcome=error.failure.value)
    except Invalid:
        pass
    except Exception:
        log.exception("role recommendation failed")
    return RoleResponse(request.request_id, error_code="role_recommendation_invalid")
