"""The kinds of agent. A new kind is a folder beside this file, and an entry in `KINDS`.

If profiles can have the kind as their `type`, its name also goes into `claw.config.profiles.TYPES`.
The imports are inside the functions, so that a kind that is not used is never imported.
"""

from collections.abc import Awaitable, Callable, Mapping
from typing import Literal

from msgspec import Struct

from claw.agents.launch import environment_for, resolve_command
from claw.config.profiles import Profile
from claw.config.settings import Settings
from claw.core.capabilities import ASSISTANT_TRAITS, CODEX_TRAITS, Traits
from claw.core.files import Changes
from claw.core.turns import ASSISTANT, BUILTIN, Agent, TurnRequest, Workspace
from claw.store.thread_history import ThreadHistory
from claw.texts import Language

# A workspace's uncommitted changes, without what is hidden. It raises `FileRefused`.
ReadChanges = Callable[[Workspace], Awaitable[Changes]]


class AgentContext(Struct, frozen=True):
    """What an agent is made from, apart from its profile."""

    settings: Settings
    environ: Mapping[str, str]
    history: ThreadHistory
    read_changes: ReadChanges | None = None


class AgentKind(Struct, frozen=True, kw_only=True):
    """All that the rest of claw has to know about one kind of agent."""

    make: Callable[[Profile, AgentContext], Agent]  # it starts no process, and may raise `AgentError`
    traits: Traits  # a profile's name takes the place of the title
    reads_only: Callable[[Profile], bool] = lambda _: False  # whether a read-only workspace is enforced
    # What enforces a policy: the agent's own sandbox, bubblewrap around it, or nothing since it has no tools.
    sandbox: Literal["own", "bubblewrap", "not_needed"] = "bubblewrap"
    reads_anywhere: bool = False  # otherwise `TurnRequest.files` has those of the thread's earlier turns too
    # What `make` takes from the settings. When that changes, the agent is made anew.
    made_from: Callable[[Profile, Settings], object] = lambda _, __: None
    warnings: Callable[[Profile, Language], list[str]] = lambda _, __: []  # for `claw agents check`
    # Starts the process as that request would, sends it no prompt, and closes it. Raises `AgentError`.
    try_start: Callable[[Profile, Mapping[str, str], TurnRequest], Awaitable[None]] | None = None


def _always(_: Profile) -> bool:
    return True


def _is_always_sandboxed(profile: Profile) -> bool:
    return bool(profile.sandbox)


def _make_builtin(_: Profile, context: AgentContext) -> Agent:
    from claw.agents.codex.agent import CodexAgent

    is_main = context.settings.assistant is None
    return CodexAgent(context.settings.codex_bin, context.environ, eager=is_main)


def _make_assistant(_: Profile, context: AgentContext) -> Agent:
    from claw.agents.assistant.agent import AssistantAgent

    assert context.settings.assistant
    return AssistantAgent(context.settings.assistant, context.history)


def _make_codex(profile: Profile, context: AgentContext) -> Agent:
    from claw.agents.codex.agent import CodexAgent

    binary = resolve_command(profile, context.environ)
    return CodexAgent(binary, environment_for(profile, context.environ), profile=profile, eager=False)


async def _try_codex(profile: Profile, environ: Mapping[str, str], _: TurnRequest) -> None:
    from claw.agents.codex.server import CodexTimeouts, open_app_server

    program = resolve_command(profile, environ)
    async with open_app_server(program, environment_for(profile, environ), CodexTimeouts()):
        pass


def _make_claude(profile: Profile, context: AgentContext) -> Agent:
    from claw.agents.claude.agent import ClaudeAgent

    return ClaudeAgent(profile, context.environ, models=profile.models or context.settings.models)


async def _try_claude(profile: Profile, environ: Mapping[str, str], request: TurnRequest) -> None:
    from claw.agents.claude.agent import try_start

    await try_start(profile, environ, request)


def _make_acp(profile: Profile, context: AgentContext) -> Agent:
    from claw.agents.acp.agent import AcpAgent

    return AcpAgent(profile, context.environ, read_changes=context.read_changes)


async def _try_acp(profile: Profile, environ: Mapping[str, str], request: TurnRequest) -> None:
    from claw.agents.acp.server import AcpTimeouts, open_acp_server
    from claw.agents.acp.setup import setup_for

    async with open_acp_server(profile, environ, AcpTimeouts(), await setup_for(request, profile, environ)):
        pass


def _acp_reads_only(profile: Profile) -> bool:
    from claw.agents.acp.permissions import can_confine

    return can_confine(profile) or _is_always_sandboxed(profile)


def _acp_warnings(profile: Profile, language: Language) -> list[str]:
    from claw.agents.acp.permissions import warnings_about

    return warnings_about(profile, language)


def _make_command(profile: Profile, context: AgentContext) -> Agent:
    from claw.agents.command.agent import CommandAgent

    return CommandAgent(profile, context.environ, context.history)


def _command_warnings(profile: Profile, language: Language) -> list[str]:
    from claw.agents.command.invocation import warnings_about

    return warnings_about(profile, language)


# By a profile's `type`. The two agents that come from the settings are each a kind of their own.
KINDS = {
    BUILTIN: AgentKind(
        make=_make_builtin,
        made_from=lambda _, settings: settings.codex_bin,
        traits=CODEX_TRAITS,
        reads_only=_always,
        sandbox="own",
        reads_anywhere=True,
    ),
    ASSISTANT: AgentKind(
        make=_make_assistant,
        made_from=lambda _, settings: settings.assistant,
        traits=ASSISTANT_TRAITS,
        reads_only=_always,
        sandbox="not_needed",
    ),
    "codex": AgentKind(
        make=_make_codex,
        traits=Traits(title="Codex", lists_threads=True),
        reads_only=_always,
        sandbox="own",
        reads_anywhere=True,
        try_start=_try_codex,
    ),
    "claude": AgentKind(
        make=_make_claude,
        made_from=lambda profile, settings: profile.models or settings.models,
        traits=Traits(title="Claude Code", lists_threads=True),
        reads_only=_always,
        try_start=_try_claude,
    ),
    "acp": AgentKind(
        make=_make_acp,
        traits=Traits(title="ACP", moves_threads=False),  # OpenCode takes another folder, and ignores it
        reads_only=_acp_reads_only,
        warnings=_acp_warnings,
        try_start=_try_acp,
    ),
    "cli": AgentKind(
        make=_make_command,
        traits=Traits(title="command", reports_progress=False, confinement="none"),
        reads_only=_is_always_sandboxed,
        warnings=_command_warnings,
    ),
}
