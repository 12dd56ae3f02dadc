"""What an agent offers besides plain tasks: its models, its own commands, its limits and its sign-in.

These are capabilities, like those of `claw.core.capabilities`. A method that takes a `TurnRequest` gets the
one that the chat's next turn would have, without a prompt, so that any process which it starts is sandboxed
alike. It calls no model and disturbs no thread, even during a turn. It may raise `AgentError`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, runtime_checkable

from msgspec import Struct

from claw.core.capabilities import AgentRegistry
from claw.core.turns import TurnRequest
from claw.core.usage import RateWindow


class ModelOffer(Struct, frozen=True):
    """A model that the agent can use."""

    id: str  # for `TurnRequest.model`
    title: str = ""
    efforts: tuple[str, ...] = ()  # for `TurnRequest.effort`, the lowest first
    is_default: bool = False


class OwnCommand(Struct, frozen=True):
    """A command, skill or custom command of the agent's. Its text is anybody's."""

    name: str  # without a slash, for `TurnRequest.command`
    about: str = ""
    argument: str = ""  # a hint such as "[file]"


class OwnCommands(Struct, frozen=True):
    """What an agent can be told to do by name."""

    offered: tuple[OwnCommand, ...] = ()
    withheld: tuple[str, ...] = ()  # those that need a terminal, or that would change its access or settings
    can_compact: bool = False
    can_review: bool = False
    needs_edit: tuple[str, ...] = ()  # those that it does not load while it may only read


@runtime_checkable
class ListsModels(Protocol):
    """An agent that can say which models it has."""

    async def list_models(self, request: TurnRequest) -> Sequence[ModelOffer]:
        """An agent that knows only the efforts of one model at a time gives those of `request.model`."""


@runtime_checkable
class HasOwnCommands(Protocol):
    """An agent that can run turns whose purpose is "compact", "review" or "command"."""

    async def own_commands(self, request: TurnRequest) -> OwnCommands:
        """Those that it has in the request's folder."""


@runtime_checkable
class NamesThreads(Protocol):
    """An agent that keeps a title or the first words of its threads, which claw itself does not store."""

    async def thread_titles(self, request: TurnRequest, threads: Sequence[str]) -> Mapping[str, str]:
        """By id, for those that it knows. A title is anybody's words, of any length."""


@runtime_checkable
class ReadsRateLimits(Protocol):
    """An agent that can look up its subscription's limits between turns."""

    async def rate_limits(self, request: TurnRequest) -> Sequence[RateWindow]:
        """Empty if it is not signed in with a subscription."""


@runtime_checkable
class MayUndercount(Protocol):
    """An agent that may report fewer tokens than a turn has used."""

    @property
    def undercounts_tokens(self) -> bool:
        """Whether that has happened, so that a sum is only a lower bound. It starts no process."""


class DeviceCode(Struct, frozen=True):
    """What a person needs to sign an agent in. Whoever enters the code chooses the account."""

    url: str
    code: str


@runtime_checkable
class SignsIn(Protocol):
    """An agent that can be signed in from another device."""

    async def sign_in(self, show: Callable[[DeviceCode], None]) -> None:
        """Return once the next turn will be signed in, or raise `AgentError`. Cancelling voids the code."""


@runtime_checkable
class PreparesRequests(Protocol):
    """A registry that adds a sandbox policy to each turn's request."""

    async def prepare(self, name: str, request: TurnRequest) -> TurnRequest:
        """The request as that agent would get it for a turn. Raises `AgentError`."""


async def prepared(agents: AgentRegistry, name: str, request: TurnRequest) -> TurnRequest:
    """The request to give to one of the methods above. Raises `AgentError`."""
    return await agents.prepare(name, request) if isinstance(agents, PreparesRequests) else request
