"""Saying truthfully what an agent can do in a workspace, and which setting would let it do more.

It follows `claw.system.sandbox.policy` and `claw.agents.confinement`, which decide, but reads no disk.
"""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from claw.chat.chat import Chat
from claw.chat.services import Services
from claw.config.profiles import Profile, enabled_profile
from claw.config.settings import Project, Settings
from claw.core.access import AccessLevel, Obstacle, is_wider
from claw.core.turns import BUILTIN, Workspace
from claw.texts import Say, sentences

HOSTS_LISTED = 3


def is_codex(services: Services, agent: str) -> bool:
    """Whether it is the built-in Codex or a `codex` profile, which both have Codex's own sandbox."""
    profile = None if agent == BUILTIN else enabled_profile(services.profiles.all(), agent)
    return agent == BUILTIN or (profile is not None and profile.type == "codex")


def follows_own_rules(services: Services, agent: str, workspace: Workspace) -> bool:
    """Whether it is a profile that claw holds to no level, since none was chosen and it has no sandbox."""
    profile = None if is_codex(services, agent) else enabled_profile(services.profiles.all(), agent)
    return profile is not None and not (profile.sandbox or workspace.access or workspace.level == "full")


def can_commit(workspace: Workspace) -> bool:
    """Whether a sandbox lets a command write in `.git`."""
    opens_git = any(path.name == ".git" for path in workspace.extra_folders)
    return workspace.level == "full" or (opens_git and workspace.level != "read")


def where_to_set(chat: Chat, project: Project) -> str:
    """The part of the config file that has a project's keys."""
    return chat.text(Say.IN_PROJECT_ENTRY if project.name else Say.IN_CONFIG, name=project.name)


def how_to_raise_ceiling(chat: Chat, project: Project, level: AccessLevel) -> str:
    also = chat.text(Say.ALSO_ALLOW_FULL) if level == "full" else ""
    return chat.text(Say.RAISE_CEILING, level=level, where=where_to_set(chat, project), also=also)


def describe_limits(
    services: Services, chat: Chat, agent: str, project: Project, obstacle: Obstacle | None
) -> str:
    """What the agent can do there now, in a sentence or two. `obstacle` is the agent's own."""
    agents, settings, workspace = services.pool.agents, services.settings, project.workspace
    traits = agents.traits(agent)
    profile = enabled_profile(services.profiles.all(), agent) if traits.is_profile else None
    if traits.confinement == "no_tools":
        return chat.text(Say.ONLY_DELEGATES)
    if traits.is_profile and profile is None:
        return chat.text(Say.NOT_SET)
    if profile and profile.type == "codex":
        profile = None  # it has the same sandbox as the built-in Codex
    if obstacle and workspace.level != "full":
        why = chat.text(Say[obstacle.name])
        if obstacle is not Obstacle.FOREIGN_AGENT and is_codex(services, agent):
            return chat.text(Say.CODEX_HAS_NO_SANDBOX, why=why)
        return _despite(chat, why, settings, profile, workspace, reads_only=agents.reads_only(agent))
    said = _unhindered(chat, settings, profile, workspace, reads_only=agents.reads_only(agent))
    if profile and _lacks_shell_tool(settings, profile, workspace, has_sandbox=True):
        return sentences(said, chat.text(Say.NO_SHELL), "" if obstacle else _how_to_get_shell(chat, project))
    return said


def _how_to_get_shell(chat: Chat, project: Project) -> str:
    if is_wider("develop", project.ceiling):
        return how_to_raise_ceiling(chat, project, "develop")
    return chat.text(Say.DEVELOP_GIVES_SHELL)


def _unhindered(
    chat: Chat, settings: Settings, profile: Profile | None, workspace: Workspace, *, reads_only: bool
) -> str:
    """For an agent that has whatever sandbox the workspace asks for."""
    if workspace.level == "full":
        is_free = workspace.access or profile is None or profile.type == "cli" or "shell" in profile.allow
        return chat.text(Say.FULL_ACCESS if is_free else Say.OWN_LIMITS, reads=chat.text(Say.READS_ALL))
    reads = chat.text(Say.READS_UNHIDDEN if settings.hide else Say.READS_ALL_BY_CHOICE)
    if profile is None or profile.sandbox or workspace.access:
        return _in_sandbox(chat, reads, settings, profile, workspace)
    said = _by_own_rules(chat, reads, profile, workspace, reads_only=reads_only)
    if _has_shell(profile, workspace) or not reads_only:
        return sentences(said, chat.text(Say.LEVEL_WOULD_CONFINE, level=workspace.level))
    return said


def _despite(
    chat: Chat,
    why: str,
    settings: Settings,
    profile: Profile | None,
    workspace: Workspace,
    *,
    reads_only: bool,
) -> str:
    """For an agent that claw cannot put in a sandbox."""
    reads = chat.text(Say.READS_ALL)
    if profile is None:  # another program's agent, which is given the workspace to keep to
        network = chat.text(Say.NETWORK_ON if workspace.network else Say.NETWORK_OFF)
        said = chat.text(Say.LIMITS, reads=reads, writes=_writes(chat, workspace), network=network)
    elif profile.sandbox or (workspace.access == "read" and not reads_only):
        return chat.text(Say.WILL_NOT_RUN, why=why)
    else:
        said = _by_own_rules(chat, reads, profile, workspace, reads_only=reads_only)
        if _lacks_shell_tool(settings, profile, workspace, has_sandbox=False):
            said = sentences(said, chat.text(Say.NO_SHELL))
    if workspace.access:
        return sentences(said, chat.text(Say.NOT_HELD, level=workspace.access, why=why))
    return sentences(said, chat.text(Say.HAS_NO_SANDBOX, why=why)) if profile else said


def _in_sandbox(
    chat: Chat, reads: str, settings: Settings, profile: Profile | None, workspace: Workspace
) -> str:
    hosts = settings.allow_hosts if workspace.network else ()
    network = chat.text(Say.NETWORK_ON if hosts is None else Say.NETWORK_OFF)
    if hosts:
        shown = chat.listed([*map(chat.name, hosts[:HOSTS_LISTED]), *["…"] * (len(hosts) > HOSTS_LISTED)])
        network = chat.text(Say.NETWORK_LISTED, hosts=shown)
    writes = _writes(chat, workspace)
    if profile and profile.type != "cli" and workspace.access != "develop" and not profile.allow:
        writes = chat.text(Say.WRITES_NOTHING)
    return chat.text(Say.LIMITS, reads=reads, writes=writes, network=network)


def _by_own_rules(chat: Chat, reads: str, profile: Profile, workspace: Workspace, *, reads_only: bool) -> str:
    """For a profile whose writes and network only its `allow` limits, if anything does."""
    if profile.type == "cli" or _has_shell(profile, workspace):
        writes, network = chat.text(Say.WRITES_ANYWHERE), chat.text(Say.NETWORK_ON)
        return chat.text(Say.LIMITS, reads=reads, writes=writes, network=network)
    if not reads_only:  # its own settings may spare it from asking claw
        return chat.text(Say.OWN_LIMITS, reads=reads)
    writes = chat.text(Say.WRITES_NOTHING)
    if "edit" in profile.allow and workspace.level != "read":
        writes = _writes_in(chat, workspace.extra_folders, opens_git=False)
    if _is_opencode(profile):
        return chat.text(Say.FILE_LIMITS, reads=reads, writes=writes)
    return chat.text(Say.LIMITS, reads=reads, writes=writes, network=chat.text(Say.NO_COMMANDS))


def _is_opencode(profile: Profile) -> bool:
    return profile.type == "acp" and Path(profile.command).stem.lower() == "opencode"


def would_ask_about_commands(services: Services, agent: str, workspace: Workspace) -> bool:
    """Whether turning approvals on would let the agent ask to run one."""
    profile = enabled_profile(services.profiles.all(), agent)
    asking = replace(services.settings, approvals="ask")
    return profile is None or not _lacks_shell_tool(asking, profile, workspace, has_sandbox=True)


def _lacks_shell_tool(
    settings: Settings, profile: Profile, workspace: Workspace, *, has_sandbox: bool
) -> bool:
    """Whether it cannot even ask to run a command. This follows `claw.agents.acp.permissions.rights_of`."""
    if not _is_opencode(profile) or _has_shell(profile, workspace):
        return False
    if has_sandbox and workspace.access in ("develop", "full"):
        return False
    is_confined = has_sandbox and workspace.level == "edit" and (workspace.access or profile.sandbox)
    return not (is_confined and "edit" in profile.allow and settings.approvals == "ask")


def _has_shell(profile: Profile, workspace: Workspace) -> bool:
    return "shell" in profile.allow and workspace.level != "read"


def _writes(chat: Chat, workspace: Workspace) -> str:
    if workspace.level == "read":
        return chat.text(Say.WRITES_NOTHING)
    return _writes_in(chat, (*workspace.extra_folders, Path("/tmp")), opens_git=can_commit(workspace))


def _writes_in(chat: Chat, others: Sequence[Path], *, opens_git: bool) -> str:
    more = chat.text(Say.AND_FOLDERS, folders=chat.listed(f"`{path}`" for path in others)) if others else ""
    return chat.text(Say.WRITES_IN, more=more, git="" if opens_git else chat.text(Say.NOT_IN_GIT))
