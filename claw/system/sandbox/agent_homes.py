"""Where the well-known agents keep their sign-ins, threads and settings, and which hosts they need.

A sandbox hides the homes of all the other agents. The agent's own stays writable, apart from whatever in it
would change the agent's rules, or run a command the next time that the user starts it in a terminal.
"""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from claw.config.profiles import Profile
from claw.core.turns import BUILTIN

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


class AgentHome(Struct, frozen=True, kw_only=True):
    """One agent's files, as paths for `expand`. One that ends in a slash is a folder."""

    sign_in: tuple[str, ...] = ()  # hidden from every other agent
    state: tuple[str, ...] = ()  # folders that it has to write in
    settings: tuple[str, ...] = ()  # read-only; the addresses of model services are looked for in the files
    # Read-only folders that it makes at its first start. In a sandbox it could not, so `make_home` does.
    made: tuple[str, ...] = ()
    borrowed: tuple[str, ...] = ()  # what it reads in the homes of other agents
    hidden_from_commands: tuple[str, ...] = ()  # for an agent that itself runs outside the sandbox
    hosts: tuple[str, ...] = ()  # of its makers' services


def _under(folder: str, names: str) -> tuple[str, ...]:
    return tuple(f"{folder}/{name}" for name in names.split())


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
        settings=_under(
            "$CLAUDE_CONFIG_DIR",
            "settings.json settings.local.json CLAUDE.md agents/ commands/ hooks/ local/ plugins/ skills/",
        ),
        hosts=("api.anthropic.com", "console.anthropic.com", "platform.claude.com", "claude.ai"),
    ),
    "opencode": AgentHome(
        sign_in=("$XDG_DATA_HOME/opencode/", "$XDG_CONFIG_HOME/opencode/"),
        state=("$XDG_DATA_HOME/opencode/", "$XDG_STATE_HOME/opencode/", "$XDG_CACHE_HOME/opencode/"),
        settings=(
            "$XDG_CONFIG_HOME/opencode/",
            *_under("$XDG_CONFIG_HOME/opencode", "opencode.json opencode.jsonc"),
        ),
        made=("$XDG_CONFIG_HOME/opencode/",),
        borrowed=("~/.claude/CLAUDE.md", "~/.claude/skills/"),
        hosts=("opencode.ai", "models.dev"),
    ),
    "gemini": AgentHome(
        sign_in=("$GEMINI_CLI_HOME/.gemini/",),
        state=("$GEMINI_CLI_HOME/.gemini/",),
        settings=_under("$GEMINI_CLI_HOME/.gemini", "settings.json GEMINI.md extensions/ policies/"),
        hosts=("generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"),
    ),
    "qwen": AgentHome(
        sign_in=("$QWEN_HOME/",),
        state=("$QWEN_HOME/",),
        settings=_under("$QWEN_HOME", "settings.json QWEN.md extensions/"),
        hosts=("chat.qwen.ai", "portal.qwen.ai", "dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com"),
    ),
    "kimi": AgentHome(
        sign_in=("$KIMI_CODE_HOME/",),
        state=("$KIMI_CODE_HOME/",),
        settings=_under("$KIMI_CODE_HOME", "config.toml mcp.json"),
        hosts=("api.kimi.com", "auth.kimi.com", "api.moonshot.cn", "api.moonshot.ai"),
    ),
    "copilot": AgentHome(
        sign_in=("$COPILOT_HOME/",),
        state=("$COPILOT_HOME/", "$XDG_CACHE_HOME/copilot/"),
        settings=_under("$COPILOT_HOME", "settings.json mcp-config.json hooks/"),
        hosts=("api.github.com", "*.githubcopilot.com"),
    ),
}


def home_of(profile: Profile | None) -> AgentHome:
    """The files of a profile's agent, or with None, of a plain command, which has no sign-in of its own."""
    if profile is None:
        return AgentHome()
    # A launcher names the agent in an argument, as in `npx @google/gemini-cli`.
    kind = "codex" if profile.type == BUILTIN else profile.type
    words = (kind, Path(profile.command).name, *(Path(arg).name for arg in profile.args[:3]))
    names = (name for word in words for name in HOMES if re.search(rf"\b{name}\b", word.lower()))
    known = HOMES.get(next(names, ""), AgentHome())
    own = tuple(f"{folder.rstrip('/')}/" for folder in profile.state_dirs)
    is_wrapped = kind != "codex"  # Codex sandboxes its commands, unless claw runs it as a `cli`
    return AgentHome(
        sign_in=(*known.sign_in, *own),
        state=(*(known.state or (known.sign_in if is_wrapped else ())), *own),
        settings=known.settings,
        made=known.made,
        borrowed=known.borrowed,
        hidden_from_commands=() if is_wrapped else known.hidden_from_commands,
        hosts=(*known.hosts, *profile.hosts),
    )


def make_home(profile: Profile, environ: Mapping[str, str]) -> None:
    """Make what the agent must find in place, before a policy is made for it. `environ` is the agent's."""
    for folder in home_of(profile).made:
        with suppress(OSError):  # the agent then says what it lacks
            expand(folder, environ).mkdir(mode=0o700, parents=True, exist_ok=True)


def expand(path: str, environ: Mapping[str, str]) -> Path:
    """The path that a program with this environment means by `~/…` or `$VARIABLE/…`."""
    first, slash, rest = path.partition("/")
    if first.startswith("$"):
        moved = environ.get(first[1:], "")
        return expand((moved if moved.startswith(("/", "~")) else _PLACES[first[1:]]) + slash + rest, environ)
    return Path(environ.get("HOME") or Path.home(), rest) if first == "~" else Path(path)


def real_paths(paths: Iterable[str], environ: Mapping[str, str]) -> list[Path]:
    return [Path(os.path.realpath(expand(path, environ))) for path in paths]
