"""How Claude Code is started, so that it asks claw first, and lacks the tools that it may not have."""

import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress

import msgspec
import trio
from msgspec import Struct

from claw.agents.approvals import approver
from claw.agents.attached import attached_folders
from claw.agents.claude.permissions import EDIT_TOOLS, READ_TOOLS, SHELL_TOOLS
from claw.agents.claude.todos import TODO_TOOLS
from claw.agents.claude.tools import Listing, listing_of
from claw.agents.jsonlines import UNREADABLE
from claw.agents.launch import environment_for, grants_for, resolve_command, sandbox_for
from claw.config.profiles import Profile
from claw.core.turns import TurnRequest
from claw.system.sandbox.agent_homes import claude_mcp_servers, claude_state_file, expand
from claw.system.sandbox.bubblewrap import ProcessSandbox
from claw.system.sandbox.disk import read_text

FLAGS = (
    *("-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose"),
    *("--include-partial-messages", "--permission-prompt-tool=stdio"),
)
_SWITCHED_ON = (
    "CLAUDE_CODE_ENABLE_TODO_TOOLS",
    "CLAUDE_CODE_REPORT_FINDINGS",  # or a review would show no progress, and could ask for no permission
)
# The variables that say where the model is, and how to sign in there.
_REACHES_MODEL = re.compile(
    r"(ANTHROPIC|AWS|CLOUD_ML|VERTEX)_\w+|CLAUDE_CODE_(USE_\w+|SKIP_\w+_AUTH|OAUTH_TOKEN|DISABLE_\w+)"
    r"|API_TIMEOUT_MS|NODE_EXTRA_CA_CERTS|(?i:(https?|no)_proxy)"
)
_KEY_HELPER = "USERS_API_KEY_HELPER"  # a variable
_IN_SANDBOX = (
    "Your commands run in a sandbox. It hides the user's credentials, and limits writes and the network. "
    "Git's hooks and config are read-only, and so is the rest of .git unless it is a working directory. "
    "To commit, use the commit tool if you have one, or else ask the user to send /commit."
)
_MAY_LEAVE = (
    "If the sandbox blocks a command that the task needs, run it again with dangerouslyDisableSandbox, "
    "and the user will be asked. Credentials stay hidden even then."
)
_MAY_NOT_LEAVE = "If the sandbox blocks something that the task needs, tell the user."


class CommandLine(Struct, frozen=True):
    """What a process is started with. A turn that needs another one needs a new process."""

    argv: tuple[str, ...]
    folder: str
    sandbox: ProcessSandbox | None = None
    variables: Mapping[str, str] = {}  # besides the profile's
    tools: Listing = ()
    # Rules that are sent once it runs. Unlike those in `argv`, they can be lifted for a turn.
    permissions: Mapping[str, object] | None = None


class _UserSettings(Struct, frozen=True, rename="camel"):
    """Those of the user's settings by which Claude Code reaches its model."""

    env: dict[str, object] = {}
    model: str | None = None
    api_key_helper: str | None = None


async def command_line_for(
    profile: Profile, environ: Mapping[str, str], request: TurnRequest, *, is_lookup: bool = False
) -> CommandLine:
    """`environ` is claw's. A process for a lookup runs no hook and saves no thread. Raises `AgentError`."""
    program, theirs = str(resolve_command(profile, environ)), environment_for(profile, environ)
    args = [arg for arg in profile.args if arg != "{prompt}"]  # left from when it was a `cli`
    allow = () if is_lookup else grants_for(request, profile)
    is_restricted = request.toolless or request.workspace.sandbox == "read-only"
    if is_restricted:
        confining, variables = await trio.to_thread.run_sync(_restricted, request, theirs)
    else:
        confining, variables = await trio.to_thread.run_sync(_asking_first, request, allow, theirs), {}
    mode = f"--permission-mode={'plan' if request.purpose == 'plan' else 'default'}"
    return CommandLine(
        (program, *args, *FLAGS, mode, *confining, *(["--no-session-persistence"] if is_lookup else [])),
        str(request.workspace.folder),
        await sandbox_for(request, profile, environ),
        {**{name: "1" for name in _SWITCHED_ON if name not in theirs}, **variables},
        listing_of(request),
        {"ask": ["Bash"]} if "shell" in allow and not is_restricted else None,
    )


def _restricted(request: TurnRequest, environ: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """The arguments and variables for a turn that may only read or talk. It reads the disk."""
    # Restricted, it never asks about a file outside its folders, and it reads no settings file.
    flags = [
        "--restricted",
        "--strict-mcp-config",
        *(f"--add-dir={each}" for each in attached_folders(request)),
    ]
    if request.toolless or request.unlisted:
        return [*flags, f"--tools={'' if request.toolless else ','.join(READ_TOOLS)}"], {}
    tools = [*READ_TOOLS, *TODO_TOOLS, *(["AskUserQuestion"] if request.ask else [])]
    if request.purpose == "plan":
        tools += ["ExitPlanMode", "Write", "Edit"]  # claw lets it write the plan's file alone
    elif request.purpose == "review":
        tools += ["ReportFindings", "Bash"]  # claw lets it run `git diff` and the like alone
    user = _user_settings(environ)
    settings: dict[str, object] = {
        "permissions": {"ask": [*EDIT_TOOLS, *SHELL_TOOLS]},
        "disableSkillShellExecution": True,
        "useAutoModeDuringPlan": False,
    }
    variables = {name: str(value) for name, value in user.env.items() if _REACHES_MODEL.fullmatch(name)}
    if user.model:
        settings["model"] = user.model
    if user.api_key_helper:  # it may be `echo KEY`, and anybody on this machine can read the arguments
        settings["apiKeyHelper"], variables[_KEY_HELPER] = f'eval "${_KEY_HELPER}"', user.api_key_helper
    return [*flags, f"--tools={','.join(tools)}", f"--settings={json.dumps(settings)}"], variables


def _user_settings(environ: Mapping[str, str]) -> _UserSettings:
    with suppress(ValueError, *UNREADABLE):
        text = read_text(expand("$CLAUDE_CONFIG_DIR/settings.json", environ))
        return msgspec.json.decode(text, type=_UserSettings)
    return _UserSettings()


def _asking_first(request: TurnRequest, allow: Collection[str], environ: Mapping[str, str]) -> list[str]:
    """The arguments for any other turn. `environ` is Claude Code's. It reads the disk."""
    # An `ask` rule outranks the `allow` rules of every settings file.
    asked = [*EDIT_TOOLS, *(name for name in SHELL_TOOLS if name != "Bash" or "shell" not in allow)]
    # In "auto" mode, a model would answer in claw's place.
    settings: dict[str, object] = {"permissions": {"ask": asked}, "useAutoModeDuringPlan": False}
    flags = [f"--add-dir={extra}" for extra in request.workspace.extra_folders]
    if request.is_confined:
        asked += ["WebSearch", "mcp__*"]  # these can reach further than the sandbox does
        settings["sandbox"] = {"enabled": False}  # its own cannot start inside claw's
        flags.append(
            f"--append-system-prompt={_IN_SANDBOX} {_MAY_LEAVE if approver(request) else _MAY_NOT_LEAVE}"
        )
    if "shell" not in allow:
        # Nobody is asked about a hook, a project's MCP server, or a !`command` in the text of a skill.
        settings["disableAllHooks"] = settings["disableSkillShellExecution"] = True
        flags.append("--strict-mcp-config")
        if (request.allow_tools or approver(request)) and (servers := sorted(claude_mcp_servers(environ))):
            flags.append(f"--mcp-config={claude_state_file(environ)}")
            asked += [f"mcp__{re.sub(r'[^A-Za-z0-9_-]', '_', name)}" for name in servers]
        # Or a `cd` would move later commands out of the folder that their approval names.
        settings["env"] = {"CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1"}
    searching = "--allowedTools=Glob(./**),Grep(./**)"  # unless they are named, it searches by shell alone
    return [f"--settings={json.dumps(settings)}", searching, *flags]
