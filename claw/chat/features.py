"""Asking a chat's agent what it offers, between turns or during one."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import trio

from claw.chat.chat import Chat, Refused
from claw.core.capabilities import AgentRegistry
from claw.core.features import HasOwnCommands, OwnCommands, prepared
from claw.core.turns import Agent, AgentError, Failure, TurnRequest

LOOKUP_TIMEOUT = 30.0  # seconds; the agent may have to be started first

Found = TypeVar("Found")


async def consult(
    agents: AgentRegistry,
    name: str,
    request: TurnRequest,
    look_up: Callable[[Agent], Callable[[TurnRequest], Awaitable[Found]] | None],
) -> Found | None:
    """Call the method that `look_up` picks from the agent. None if it has none. Raises `AgentError`.

    `request` is what the chat's next turn would have, without a prompt.
    """
    with trio.move_on_after(LOOKUP_TIMEOUT), agents.using(name) as agent:
        method = look_up(agent)
        return await method(await prepared(agents, name, request)) if method else None
    raise AgentError(Failure.CANNOT_START, "it did not answer")


async def own_commands(agents: AgentRegistry, chat: Chat, name: str, request: TurnRequest) -> OwnCommands:
    """The agent's own commands in the request's folder. Raises `Refused`."""
    try:
        found = await consult(
            agents, name, request, lambda a: a.own_commands if isinstance(a, HasOwnCommands) else None
        )
    except AgentError as error:
        raise Refused(chat.explain(error, name)) from error
    return found or OwnCommands()
