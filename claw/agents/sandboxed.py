"""What an ACP agent or a plain command needs in order to work in a sandbox that limits its writes."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import trio

from claw.agents.launch import program_of
from claw.config.profiles import Profile
from claw.core.access import SandboxPolicy
from claw.core.turns import AgentError, Failure, TurnRequest
from claw.system.sandbox.agent_homes import COPILOT_PROGRAM, agent_named_in, expand

STATE_ADVICE = (
    "In the sandbox it cannot write outside its own folders. Start it once in a terminal, and add any folder "
    'that it needs for itself to "state_dirs" in its profile.'
)

_NOT_WRITTEN = re.compile(r"read-only file system|readonly database|EROFS", re.IGNORECASE)
_OPENCODE_IGNORES = ("node_modules", "package.json", "package-lock.json", "bun.lock", ".gitignore")


async def prepare_for_sandbox(
    policy: SandboxPolicy | None, profile: Profile, environ: Mapping[str, str], project: Path | None
) -> dict[str, str]:
    """Put in place what the agent could not write itself, and return the variables to add to its `environ`.

    `project` is None if the agent will not read the project's settings.
    """
    if policy is None or policy.only_hides:
        return {}
    match agent_named_in(profile):
        case "opencode":
            return await trio.to_thread.run_sync(_prepare_opencode, policy, environ, project)
        case "gemini" | "qwen" as name:  # their own sandbox is a container, which could not be started here
            return {f"{name.upper()}_SANDBOX": "false"}
        case "copilot":
            return {"COPILOT_PKG_CACHE_HOME": str(expand(COPILOT_PROGRAM, environ))}
    return {}


def sandbox_arguments(policy: SandboxPolicy | None, profile: Profile) -> list[str]:
    """The options that go before the profile's own. Codex's sandbox cannot always be made inside claw's."""
    is_inside = policy is not None and not policy.only_hides and program_of(profile) == "codex"
    return ["-c", 'sandbox_mode="danger-full-access"'] if is_inside else []


def _prepare_opencode(
    policy: SandboxPolicy, environ: Mapping[str, str], project: Path | None
) -> dict[str, str]:
    # It puts this file in each of its config folders, and exits if it cannot.
    for folder in _opencode_config_folders(environ, project):
        with suppress(OSError), (folder / ".gitignore").open("x") as file:  # "x" follows no link
            file.write("\n".join(_OPENCODE_IGNORES))
    variables = {}
    with suppress(ValueError, TypeError):  # each snapshot has a Git config, so their folder is read-only
        config = json.loads(environ.get("OPENCODE_CONFIG_CONTENT") or "{}") | {"snapshot": False}
        variables["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    if "XDG_CACHE_HOME" in policy.variables:
        # Its cache is then the project's, which lacks the list of models and the programs that it fetched.
        cache = expand("$XDG_CACHE_HOME/opencode", environ)
        variables["PATH"] = f"{environ['PATH']}{os.pathsep}{cache / 'bin'}"
        if (models := cache / "models.json").is_file() and "OPENCODE_MODELS_PATH" not in environ:
            variables["OPENCODE_MODELS_PATH"] = str(models)
    return variables


def _opencode_config_folders(environ: Mapping[str, str], project: Path | None) -> Iterator[Path]:
    yield expand("$XDG_CONFIG_HOME/opencode", environ)
    yield expand("~/.opencode", environ)
    if named := environ.get("OPENCODE_CONFIG_DIR"):
        yield Path(named)
    for folder in (project, *project.parents) if project else ():
        if not (folder / ".opencode").is_symlink():  # or a project could have claw write anywhere
            yield folder / ".opencode"
        if os.path.lexists(folder / ".git"):
            break


@contextmanager
def advising_on_state(request: TurnRequest) -> Iterator[None]:
    """Add the cure to the failure of an agent that could not write somewhere. Some exit without a word."""
    try:
        yield
    except AgentError as error:
        may_be_why = error.failure is Failure.CANNOT_START or _NOT_WRITTEN.search(error.detail)
        if request.is_confined and may_be_why:
            error.detail += f"\n{STATE_ADVICE}"
        raise
