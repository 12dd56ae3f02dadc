"""Where the well-known agents keep their sign-ins, threads and settings, and which hosts they need.

A sandbox hides the homes of all the other agents. The agent's own stays writable, apart from whatever in it
would change the agent's rules, or run a command the next time that the user starts it in a terminal.
"""

import json
import os
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from claw.config.profiles import Profile
from claw.core.turns import BUILTIN
from claw.system.sandbox.disk import read_text, real

_MAX_STATE_FILE = 2**25  # bytes; it grows with each project that Claude Code has seen

# The variables that paths may start with, and where each points if it is not set.
_PLACES = {
    "XDG_CONFIG_HOME": "~/.config",
    "XDG_DATA_HOME": "~/.local/share",
    "XDG_STATE_HOME": "~/.local/state",
    "XDG_CACHE_HOME": "~/.cache",
    "CODEX_HOME": "~/.codex",
    "CLAUDE_CONFIG_DIR": "~/.claude",
    "GEMINI_CLI_HOME": "~",
    "QWEN_HOME": "~/.qwen",
    "KIMI_CODE_HOME": "~/.kimi-code",
    "COPILOT_HOME": "~/.copilot",
    "CARGO_HOME": "~/.cargo",
}

# Copilot unpacks its program at each update. In a sandbox it does so here, so no terminal runs that copy.
COPILOT_PROGRAM = "$XDG_CACHE_HOME/claw/copilot/"


class AgentHome(Struct, frozen=True, kw_only=True):
    """One agent's files, as paths for `expand`. One that ends in a slash is a folder."""

    sign_in: tuple[str, ...] = ()  # hidden from every other agent
    state: tuple[str, ...] = ()  # folders that it has to write in
    settings: tuple[str, ...] = ()  # read-only; the addresses of model services are looked for in the files
    # Read-only folders that `make_home` makes, or the agent or its user would make them during a turn.
    made: tuple[str, ...] = ()
    # Folders through which its processes affect each other. Each sandbox gets empty ones of its own.
    private: tuple[str, ...] = ()
    borrowed: tuple[str, ...] = ()  # what it reads in the homes of other agents
    hidden_from_commands: tuple[str, ...] = ()  # for an agent that itself runs outside the sandbox
    hosts: tuple[str, ...] = ()  # of its makers' services


def _under(folder: str, names: str) -> tuple[str, ...]:
    return tuple(f"{folder}/{name}" for name in names.split())


_CLAUDE_FOLDERS = _under(
    "$CLAUDE_CONFIG_DIR",
    "agents/ commands/ hooks/ output-styles/ plugins/ rules/ scripts/ skills/ workflows/",
)

HOMES = {
    "codex": AgentHome(
        sign_in=("$CODEX_HOME/",),
        settings=_under("$CODEX_HOME", "config.toml AGENTS.md hooks.json rules/"),
        hidden_from_commands=("$CODEX_HOME/auth.json",),
        hosts=("api.openai.com", "auth.openai.com", "chatgpt.com"),
    ),
    "claude": AgentHome(
        sign_in=("$CLAUDE_CONFIG_DIR/", "~/.claude.json", "~/.claude.json.backup"),
        state=("$CLAUDE_CONFIG_DIR/",),
        settings=(
            "~/.claude.json",
            *_under("$CLAUDE_CONFIG_DIR", "settings.json settings.local.json .claude.json .config.json"),
            *_under("$CLAUDE_CONFIG_DIR", "CLAUDE.md statusline.sh statusline-command.sh local/"),
            *_CLAUDE_FOLDERS,
        ),
        made=_CLAUDE_FOLDERS,
        private=_under("$CLAUDE_CONFIG_DIR", "shell-snapshots/ session-env/ sessions/ ide/ jobs/ daemon/"),
        hosts=("api.anthropic.com", "console.anthropic.com", "platform.claude.com", "claude.ai"),
    ),
    "opencode": AgentHome(
        sign_in=("$XDG_DATA_HOME/opencode/", "$XDG_CONFIG_HOME/opencode/"),
        state=("$XDG_DATA_HOME/opencode/", "$XDG_STATE_HOME/opencode/"),
        settings=(
            *("$XDG_CONFIG_HOME/opencode/", "~/.opencode/"),
            *_under("$XDG_CONFIG_HOME/opencode", "opencode.json opencode.jsonc config.json"),
            "$XDG_CACHE_HOME/opencode/",  # plugins, fetched programs, and the addresses of all providers
            *_under("$XDG_DATA_HOME/opencode", "bin/ snapshot/"),  # each snapshot has a Git config
        ),
        made=(
            "$XDG_CONFIG_HOME/opencode/",
            "$XDG_CACHE_HOME/opencode/bin/",
            "$XDG_DATA_HOME/opencode/snapshot/",
        ),
        borrowed=("~/.claude/CLAUDE.md", "~/.claude/skills/"),
        hosts=("opencode.ai", "models.opencode.ai", "models.dev"),
    ),
    "gemini": AgentHome(
        sign_in=("$GEMINI_CLI_HOME/.gemini/",),
        state=("$GEMINI_CLI_HOME/.gemini/",),
        settings=_under(
            "$GEMINI_CLI_HOME/.gemini",
            "settings.json .env trustedFolders.json trusted_hooks.json GEMINI.md system.md "
            "acknowledgments/ agents/ bin/ commands/ extensions/ policies/ skills/ tmp/bin/",
        ),
        hosts=(
            *("generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com"),
            *("oauth2.googleapis.com", "www.googleapis.com"),
        ),
    ),
    "qwen": AgentHome(
        sign_in=("$QWEN_HOME/",),
        state=("$QWEN_HOME/",),
        settings=_under(
            "$QWEN_HOME",
            "settings.json .env trustedFolders.json mcpApprovals.json QWEN.md "
            "agents/ bin/ commands/ extensions/ locales/ rules/ skills/ updates/ workflows/",
        ),
        made=_under("$QWEN_HOME", "extensions/ skills/"),
        hosts=("chat.qwen.ai", "portal.qwen.ai", "dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com"),
    ),
    "kimi": AgentHome(
        sign_in=("$KIMI_CODE_HOME/",),
        state=("$KIMI_CODE_HOME/",),
        settings=_under(
            "$KIMI_CODE_HOME", "config.toml tui.toml mcp.json AGENTS.md agents/ bin/ plugins/ skills/"
        ),
        hosts=(
            *("api.kimi.com", "auth.kimi.com", "api.kimi.ai", "auth.kimi.ai"),
            *("api.moonshot.cn", "api.moonshot.ai"),
        ),
    ),
    "copilot": AgentHome(
        sign_in=("$COPILOT_HOME/",),
        state=("$COPILOT_HOME/", COPILOT_PROGRAM),
        settings=(
            *_under(
                "$COPILOT_HOME",
                "settings.json config.json mcp-config.json lsp-config.json permissions-config.json "
                "copilot-instructions.md agents/ extensions/ hooks/ installed-plugins/ pkg/ skills/",
            ),
            "$XDG_CACHE_HOME/copilot/",
        ),
        made=("$COPILOT_HOME/installed-plugins/",),
        hosts=("api.github.com", "*.githubcopilot.com"),
    ),
}

# These run what their arguments name, as in `npx @google/gemini-cli`, and their own folders are no agent's.
_LAUNCHER = re.compile(r"env|node|np[mx]|pnp[mx]|yarn|bunx?|deno|uvx?|pipx|python[\d.]*|(ba|da|z|k|fi)?sh")
# Nor are the folders of these, which hold the user's tools or keys.
_NO_AGENTS = ("cargo", "go", "git", "gh", "java", "dotnet", "ruby", "mise", "nix", "conda", "aws", "claw")
_USUAL_HOMES = ("~/.{}/", "$XDG_DATA_HOME/{}/", "$XDG_STATE_HOME/{}/", "$XDG_CACHE_HOME/{}/")
_USUAL_SETTINGS = (
    "config.json config.toml config.yaml config.yml settings.json mcp.json .env "
    "bin/ extensions/ hooks/ plugins/"
)


def agent_named_in(profile: Profile) -> str:
    """The profile's key in `HOMES`, or nothing if its agent is not known."""
    kind, program = "codex" if profile.type == BUILTIN else profile.type, Path(profile.command).name
    launched = profile.args[:3] if _LAUNCHER.fullmatch(program) else ()  # otherwise one may name a model
    words = (kind, program, *(Path(arg).name for arg in launched))
    return next((name for word in words for name in HOMES if re.search(rf"\b{name}\b", word.lower())), "")


def home_of(profile: Profile | None) -> AgentHome:
    """The files of a profile's agent, or with None, of a plain command, which has no sign-in of its own.

    For an agent that is not known it looks at the disk.
    """
    if profile is None:
        return AgentHome()
    known = HOMES.get(agent_named_in(profile)) or _guessed_home(profile)
    own = tuple(f"{folder.rstrip('/')}/" for folder in profile.state_dirs)
    is_wrapped = profile.type not in (BUILTIN, "codex")  # Codex sandboxes its commands, unless it is a `cli`
    return AgentHome(
        sign_in=(*known.sign_in, *own),
        state=(*(known.state or (known.sign_in if is_wrapped else ())), *own),
        settings=known.settings,
        made=known.made,
        private=known.private,
        borrowed=known.borrowed,
        hidden_from_commands=() if is_wrapped else known.hidden_from_commands,
        hosts=(*known.hosts, *profile.hosts),
    )


def _guessed_home(profile: Profile) -> AgentHome:
    """Those of the usual folders with the command's name that exist, unless the profile names its own.

    A guess may be wrong, so it neither hides nor uncovers anything, and leaves a config folder read-only.
    """
    name = Path(profile.command).name.lower()
    is_fit = re.fullmatch(r"\w[\w-]*", name) and not _LAUNCHER.fullmatch(name) and name not in _NO_AGENTS
    if profile.state_dirs or not is_fit:
        return AgentHome()
    environ = {each: os.environ[each] for each in ("HOME", *profile.inherit_env) if each in os.environ}

    def existing(paths: Iterable[str]) -> tuple[str, ...]:
        return tuple(path for path in paths if os.access(expand(path, environ | profile.env), os.F_OK))

    state = existing(home.format(name) for home in _USUAL_HOMES)
    folders = (*state, *existing([f"$XDG_CONFIG_HOME/{name}/"]))
    settings = existing(path for folder in folders for path in _under(folder[:-1], _USUAL_SETTINGS))
    return AgentHome(state=state, settings=settings)


def make_home(profile: Profile, environ: Mapping[str, str]) -> None:
    """Make what the agent must find in place, before a policy is made for it. `environ` is the agent's."""
    agent = agent_named_in(profile)
    home = HOMES.get(agent, AgentHome())
    for folder in (*home.made, *home.private):
        with suppress(OSError):  # the agent then says what it lacks
            path = expand(folder, environ)
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # mostly the one with its sign-in
            path.mkdir(mode=0o700, exist_ok=True)
    # Each notes its first start in a file that also holds rules, and Copilot exits if it cannot.
    if agent == "copilot":
        first_start = time.strftime('{"firstLaunchAt": "%Y-%m-%dT%H:%M:%S.000Z"}\n', time.gmtime())
        _make_file(expand("$COPILOT_HOME/config.json", environ), first_start)
    elif agent == "claude":
        _make_file(claude_state_file(environ), "{}\n")


def _make_file(path: Path, text: str) -> None:
    with suppress(OSError), path.open("x") as file:
        os.fchmod(file.fileno(), 0o600)  # a sign-in may go there
        file.write(text)


def claude_state_file(environ: Mapping[str, str]) -> Path:
    return expand(
        "$CLAUDE_CONFIG_DIR/.claude.json" if environ.get("CLAUDE_CONFIG_DIR") else "~/.claude.json", environ
    )


def claude_mcp_servers(environ: Mapping[str, str]) -> dict[str, object]:
    """The MCP servers that the user has added to Claude Code for all projects, by name."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return dict(json.loads(read_text(claude_state_file(environ), _MAX_STATE_FILE))["mcpServers"])
    return {}


def expand(path: str, environ: Mapping[str, str]) -> Path:
    """The path that a program with this environment means by `~/…` or `$VARIABLE/…`."""
    first, slash, rest = path.partition("/")
    if first.startswith("$"):
        moved = environ.get(first[1:], "")
        return expand((moved if moved.startswith(("/", "~")) else _PLACES[first[1:]]) + slash + rest, environ)
    return Path(environ.get("HOME") or Path.home(), rest) if first == "~" else Path(path)


def real_paths(paths: Iterable[str], environ: Mapping[str, str]) -> list[Path]:
    return [real(expand(path, environ)) for path in paths]
