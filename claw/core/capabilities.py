"""What sets one agent apart from another. Code asks for these, and never tests an agent's name.

A fact about an agent is a field of `Traits`. Something more that it can do is a protocol here, which an
agent has by defining its methods:

    with agents.using(name) as agent:
        if isinstance(agent, HandsOff):
            await agent.hand_off(thread, folder)
"""

from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Literal, Protocol, runtime_checkable

from msgspec import Struct

from claw.core.access import Obstacle
from claw.core.turns import BUILTIN, Agent, AgentError, Agents, Resumption, ThreadFacts, WhyEnded


class Traits(Struct, frozen=True, kw_only=True):
    """What is known of an agent without starting it. The defaults fit a profile that is not known."""

    title: str  # what the chat calls it: "Codex", or a profile's name
    is_profile: bool = True  # it comes from the profiles file, not from the settings
    takes_model: bool = False  # the settings' models and `/model` apply to it
    delegates: bool = False  # it gets the tool that hands a task to a profile
    reports_progress: bool = True  # so a long silence means that it hangs
    lists_threads: bool = False  # it is a `ListsThreads`
    moves_threads: bool = True  # a thread goes on in whichever folder its next turn names
    # What limits it: the workspace's sandbox, its own permission rules, having no tools, or nothing.
    confinement: Literal["sandbox", "rules", "no_tools", "none"] = "rules"


CODEX_TRAITS = Traits(
    title="Codex",
    is_profile=False,
    takes_model=True,
    delegates=True,
    lists_threads=True,
    confinement="sandbox",
)
ASSISTANT_TRAITS = Traits(title="assistant", is_profile=False, delegates=True, confinement="no_tools")


class BackgroundCommand(Struct, frozen=True):
    """A command that has outlived the turn that started it."""

    label: str  # its command line, which is fit for the chat but not for a log
    seconds: float  # since it started


class StopReport(Struct, frozen=True):
    """What claw saw when it ended a thread's background commands."""

    ended: tuple[str, ...] = ()  # the labels of those that ran, and are now gone
    survivors: tuple[str, ...] = ()  # the labels of those that still run
    is_complete: bool = True  # no other process of the thread can have escaped notice


@runtime_checkable
class EndsCommands(Protocol):
    """An agent whose commands can outlive a turn."""

    async def end_commands(self, thread: str) -> StopReport | None:
        """End whatever earlier turns of an idle thread left running. None if it cannot tell what ended."""


@runtime_checkable
class EndsAllCommands(Protocol):
    """An agent, or a registry of them, that can end background commands ahead of closing."""

    async def end_all_commands(self, why: WhyEnded) -> None:
        """End those of every idle thread and tell their chats. From then on, none outlives its turn."""


@runtime_checkable
class ListsCommands(Protocol):
    """An agent that knows which background commands run."""

    def background_commands(self, thread: str) -> list[BackgroundCommand]:
        """Oldest first, as last seen, which is a few seconds ago at most. It does no I/O."""


@runtime_checkable
class ListsThreads(Protocol):
    """An agent that knows of threads which began outside claw."""

    async def describe_thread(self, thread: str) -> ThreadFacts | None:
        """Look a thread up by its full id, without taking hold of it. May raise `AgentError`."""

    async def recent_threads(self, folder: Path) -> list[ThreadFacts]:
        """Those that people began in that folder, by any program, last used first. May raise `AgentError`."""


@runtime_checkable
class HandsOff(Protocol):
    """An agent whose threads can go on in a terminal."""

    async def hand_off(self, thread: str, folder: Path) -> Resumption | None:
        """Let go of an idle thread: on return, another process can take it. May raise `AgentError`.

        None, with nothing done, if no command resumes it.
        """


class AgentRegistry(Agents, Protocol):
    """The agents, with what each of them can do."""

    def traits(self, name: str) -> Traits:
        """Never raises: a name that is not known gets the defaults."""

    def using(self, name: str) -> AbstractContextManager[Agent]:
        """The agent itself, which stays open until the block ends. Raises `AgentError`."""


@runtime_checkable
class Confines(Protocol):
    """A registry that runs its agents in sandboxes."""

    async def obstacle(self, name: str) -> Obstacle | None:
        """Why that agent cannot be sandboxed on this machine, or None if it can. It may try a sandbox out."""


async def obstacle_for(agents: AgentRegistry, name: str) -> Obstacle | None:
    """Why an agent cannot be held to an access level, or kept from what is hidden."""
    return await agents.obstacle(name) if isinstance(agents, Confines) else Obstacle.FOREIGN_AGENT


@runtime_checkable
class FindsCodex(Protocol):
    """A registry that knows where the built-in Codex would come from."""

    def has_codex(self) -> bool:
        """Whether it is installed. It starts no process."""


def has_codex(agents: AgentRegistry) -> bool:
    """A program that brings its own agents may have no Codex either."""
    try:
        agents.named(BUILTIN)
    except AgentError:
        return False
    return not isinstance(agents, FindsCodex) or agents.has_codex()


async def end_commands(agents: AgentRegistry, name: str, thread: str) -> StopReport:
    """End a thread's background commands, if its agent can have any."""
    # A profile that has gone took its processes with it.
    with suppress(AgentError), agents.using(name) as agent:
        if isinstance(agent, EndsCommands):
            return await agent.end_commands(thread) or StopReport(is_complete=False)
    return StopReport()


def background_commands(agents: AgentRegistry, name: str, thread: str) -> list[BackgroundCommand]:
    """A thread's background commands, as far as its agent knows of them."""
    with suppress(AgentError), agents.using(name) as agent:
        if isinstance(agent, ListsCommands):
            return agent.background_commands(thread)
    return []
