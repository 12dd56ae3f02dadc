"""`claw init`'s first step: find the installed agents, enable those chosen, and make one the default."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

import click
from msgspec.structs import replace

from claw.agents.codex.probe import find_codex
from claw.agents.launch import find_program, resolve_command
from claw.cli.agents import candidates, caution_about, with_chosen_type
from claw.cli.common import claw_command, config_flag, warn
from claw.cli.init.plan import Plan
from claw.cli.init.questions import Questions, pick
from claw.config import values
from claw.config.accounts import account_names, default_routing, with_routing
from claw.config.dotted import Document
from claw.config.file import folded
from claw.config.profiles import Profile, default_profiles, enabled_profile
from claw.config.settings import CLAWMESSENGER, WEB, Routing
from claw.core.errors import ClawError
from claw.core.turns import ASSISTANT, AgentError
from claw.links.kinds import CHANNEL_KINDS
from claw.system.sandbox.agent_homes import agent_named_in

CODEX = "codex"  # the main agent, unless there is an assistant

# A profile gets only the variables that it lists. These make an agent work as it does in this shell.
_NETWORK = ("HTTP*_PROXY", "ALL_PROXY", "NO_PROXY", "NODE_EXTRA_CA_CERTS", "SSL_CERT_*")
_VARIABLES = {
    "claude": (
        *("ANTHROPIC_*", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN"),
        *("CLAUDE_CODE_USE_*", "CLAUDE_CODE_DISABLE_*"),
    ),
    "opencode": ("OPENCODE_CONFIG*", "OPENCODE_DISABLE_*", "XDG_*_HOME"),
}
# Signs that an agent is signed in: a file in the home folder, or a variable. They only choose the default.
_SIGN_INS = {
    CODEX: (".codex/auth.json", "CODEX_HOME", "OPENAI_API_KEY"),
    "claude": (".claude/.credentials.json", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CONFIG_DIR"),
    "opencode": (".local/share/opencode/auth.json",),
}

Agents = Mapping[str, Profile | None]  # by name; None for the main agent, which has no profile


def choose(plan: Plan, questions: Questions, given: str | None, given_default: str | None) -> Agents:
    """Return the agents that will be in use, the default one first."""
    if not (found := _find(plan)):
        raise ClawError(
            "Found no coding agent on PATH. Install one, such as Codex (npm install -g @openai/codex) or "
            "Claude Code (npm install -g @anthropic-ai/claude-code), and run `claw init` again."
        )
    click.echo(f"Found: {', '.join(found)}.")
    names = [name for name, each in found.items() if each is None or _is_offered_as_enabled(plan, each)]
    names = names or list(found)
    if len(found) > 1 or given is not None:
        names = questions.ask(
            "Agents to use", "--agents", given, ", ".join(names), lambda typed: _listed(typed, found)
        )
    current = _current_default(plan)
    default = (
        current if current in names and not _is_open(plan) else min(names, key=lambda name: _rank(plan, name))
    )
    if len(names) > 1 or given_default is not None:
        choices = list(found) if given is None and given_default else names
        default = questions.ask(
            "Default agent",
            "--default-agent",
            given_default,
            default,
            lambda typed: _named(typed, found, choices),
        )
    chosen = {name: found[name] for name in (default, *names)}
    for name, profile in found.items():
        if profile:
            plan.switch(profile, enabled=name in chosen)
    _route(plan, Routing("direct", default) if found[default] else Routing(), is_new=default != current)
    return chosen


def tell_about(plan: Plan, chosen: Agents) -> None:
    """After the save: how to sign the default agent in, and what to know about those that are new."""
    settings, (default, profile) = plan.saved_settings(), next(iter(chosen.items()))
    for new in (each for each in plan.profiles.values() if each.enabled):
        if passed := [name for name in new.inherit_env if name in os.environ]:
            click.echo(f"{new.name} gets these variables from claw's environment: {', '.join(passed)}.")
        if caution := caution_about(new, settings, plan.profile_file):
            warn(f"{new.name}: {caution}", bold=True)
    others = ", ".join(list(chosen)[1:])
    click.echo(f"Tasks go to {default}." + (f" In a chat, /agent switches to {others}." if others else ""))
    for name, profile in chosen.items():
        if name == default or name in plan.profiles:
            click.echo(hint := _how_to_sign_in(plan, name, profile), nl=bool(hint))


def _find(plan: Plan) -> Agents:
    """The main agent if it is there, then each profile that is enabled or installed, saved or not."""
    found: dict[str, Profile | None] = {}
    if plan.settings.assistant:
        found[ASSISTANT] = None
    else:
        with suppress(AgentError):
            find_codex(plan.settings.codex_bin, os.environ)
            found[CODEX] = None
    own = [each for each in plan.profile_file.all() if each not in default_profiles()]
    taken = {folded(word) for each in own for word in (each.name, *each.aliases)}
    known = [_for_this_shell(each, taken) for each in candidates(None, None) if each.name not in taken]
    for profile in (*own, *known):
        if profile.name not in found and (profile.enabled or _is_installed(profile)):
            found[profile.name] = profile
    return found


def _for_this_shell(known: Profile, taken: set[str]) -> Profile:
    """A new live profile, which passes on the variables that its agent has here."""
    patterns = (*_VARIABLES.get(known.name, ()), *_NETWORK)
    used = [name for name in sorted(os.environ) if any(fnmatchcase(name.upper(), each) for each in patterns)]
    return replace(
        with_chosen_type(known, None, yes=True),
        aliases=tuple(alias for alias in known.aliases if alias not in taken),
        inherit_env=tuple(dict.fromkeys((*known.inherit_env, *used))),
    )


def _is_installed(profile: Profile) -> bool:
    with suppress(AgentError, ValueError):
        return bool(resolve_command(profile, os.environ))
    return False


def _is_open(plan: Plan) -> bool:
    """Whether no choice of agents has been made yet, be it here or with `claw agents`."""
    return plan.is_first and not plan.profile_file.enabled()


def _is_offered_as_enabled(plan: Plan, profile: Profile) -> bool:
    """A disabled profile for a program of the user's own stays so, unless they name it."""
    is_known = any(each.name == profile.name for each in candidates(None, None))
    return profile.enabled or (_is_open(plan) and is_known)


def _current_default(plan: Plan) -> str:
    if profile := enabled_profile(plan.profile_file.all(), default_routing(plan.document).profile):
        return profile.name
    return ASSISTANT if plan.settings.assistant else CODEX


def _rank(plan: Plan, name: str) -> tuple[bool, bool]:
    """Lower for a better default. A Codex that only came with claw is less likely to be the user's agent."""
    signs = _SIGN_INS.get(name, ())
    is_signed_in = any(os.environ.get(sign) or os.access(Path.home() / sign, os.F_OK) for sign in signs)
    came_with_claw = name == CODEX and not (plan.settings.codex_bin or find_program(CODEX, os.environ))
    return not (is_signed_in or name == ASSISTANT), came_with_claw


def _named(typed: str, found: Agents, choices: Sequence[str]) -> str:
    by_alias = (name for name in choices if (profile := found[name]) and profile.is_called(typed))
    return next(by_alias, None) or pick(typed, choices)


def _listed(typed: str, found: Agents) -> list[str]:
    if folded(typed) == "all":
        return list(found)
    if typed == ", ".join(names := [name for name in found if name in typed.split(", ")]) and names:
        return names  # a name may have a space in it
    if not (words := values.words(typed)):
        raise values.InvalidValue("must name at least one agent")
    try:
        return list(dict.fromkeys(_named(word, found, list(found)) for word in words))
    except values.InvalidValue:
        raise values.InvalidValue(f"must list some of those found: {', '.join(found)}") from None


def _route(plan: Plan, routing: Routing, *, is_new: bool) -> None:
    """A new default goes to every account. Otherwise only those move whose profile is being disabled."""
    disabled = [each for each in plan.profiles.values() if not each.enabled]
    routings = plan.settings.routings

    def edit(document: Document) -> Document:
        for account in (CLAWMESSENGER, WEB, *account_names(document, CHANNEL_KINDS)):
            own = routings.get(account, Routing())
            if own != routing and (is_new or any(each.is_called(own.profile) for each in disabled)):
                document = with_routing(document, account, routing)
        return document

    plan.edit(edit)


def _how_to_sign_in(plan: Plan, name: str, profile: Profile | None) -> str:
    if name == ASSISTANT:
        return ""
    if profile and agent_named_in(profile) not in _SIGN_INS:
        return f"If {name} is not signed in yet, run `{profile.command}` in a terminal, and sign in there."
    command = f"{claw_command()} login{f' {name}' if profile else ''}{config_flag(plan.paths)}"
    return f"If {name} is not signed in yet, run: {command}"
