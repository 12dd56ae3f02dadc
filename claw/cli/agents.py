"""`claw agents list`, `add`, `enable`, `disable` and `check`: the profiles of coding agents."""

import os
import shlex
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click
import trio
from msgspec.structs import replace

from claw.agents.acp.known import KNOWN_AGENTS
from claw.agents.check import CheckResult, check_profile
from claw.agents.confinement import Confinement
from claw.cli.common import config_option, group_config_option, print_table, warn
from claw.cli.obstacles import explain
from claw.config.file import folded
from claw.config.load import load_settings
from claw.config.paths import Paths
from claw.config.profiles import (
    TYPES,
    Profile,
    ProfileFile,
    default_profiles,
    find_profile,
    parse_profile,
)
from claw.config.routing import Routings, check_projects_keep_profiles
from claw.config.settings import Settings
from claw.core.errors import ClawError, ConfigError
from claw.core.turns import ASSISTANT, BUILTIN
from claw.links.kinds import CHANNEL_KINDS

# A live agent keeps running between turns, where type `cli` starts a command for each turn.
# For each default profile: the type that makes it live, and the arguments that it then needs.
_LIVE_TYPES = {"claude": ("claude", ()), "codex": ("codex", ()), "opencode": ("acp", ("acp",))}


@click.group()
@group_config_option
def agents(config: Path | None) -> None:
    """Manage the profiles of coding agents. Changes apply at once to a running claw.

    \b
    Examples:
      claw agents add
      claw agents check claude
      claw agents enable claude
      claw agents add mine -- ~/bin/mine --ask {prompt}
    """


@agents.command("list")
@config_option
def list_profiles(paths: Paths) -> None:
    """Show the profiles, and each account's routing."""
    settings, file = _open(paths)
    rows = [("NAME", "TYPE", "STATE", "ALIASES", "COMMAND")]
    for each in file.all():
        state = "enabled" if each.enabled else "disabled"
        rows.append((each.name, each.type, state, ",".join(each.aliases), each.command))
    print_table(rows)
    click.echo(f"\nFile: {file.path}\nMain agent: {ASSISTANT if settings.assistant else BUILTIN}")
    for account, routing in Routings(settings).all().items():
        click.echo(f"Account {account}: {routing.mode}, profile {routing.profile or 'not set'}")


@agents.command()
@config_option
@click.option("--type", "kind", type=click.Choice(TYPES, case_sensitive=False), help="How to drive it.")
@click.option("-y", "--yes", is_flag=True, help="Take the live type without asking.")
@click.argument("name", required=False)
@click.argument("command", nargs=-1)
def add(paths: Paths, kind: str | None, yes: bool, name: str | None, command: tuple[str, ...]) -> None:
    """Add profiles, which start disabled.

    With no NAME, it adds a profile for each agent that is installed: Claude Code, Codex, OpenCode,
    Gemini CLI, Qwen Code, Kimi Code and Copilot CLI. With a COMMAND after --, it adds one that runs
    that command.
    """
    _, file = _open(paths)
    if name is not None and command:
        new = [_profile_for_command(name, command, kind)]
    else:
        found = _still_to_add(file.all(), candidates(name, kind))
        new = [with_chosen_type(known, kind, yes=yes) for known in found]
    # A new profile replaces an unchanged default of the same name.
    names = {folded(profile.name) for profile in new}
    before = file.all()
    kept = [old for old in before if old not in default_profiles() or old.name not in names]
    if new:
        file.save([*kept, *new], replacing=before)
    for profile in new:
        quoted = shlex.quote(profile.name)
        click.echo(
            f"Added {profile.name} (type {profile.type}), disabled. "
            f"Next: `claw agents check {quoted}`, then `claw agents enable {quoted}`."
        )
        if profile.inherit_env:
            click.echo(f"It gets these variables from claw's environment: {', '.join(profile.inherit_env)}.")


@agents.command()
@config_option
@click.argument("name")
def enable(paths: Paths, name: str) -> None:
    """Let chats use a profile, and say what limits it."""
    settings, file = _open(paths)
    profile = _set_enabled(file, name, enabled=True)
    click.echo(f"Enabled {profile.name}. To use it in a chat, send `/agent {profile.name}`.")
    if caution := caution_about(profile, settings, file):
        click.secho(caution, fg="yellow", bold=True)
    if not (result := _check(profile, settings, start=False)).success:
        warn(result.message)


@agents.command()
@config_option
@click.argument("name")
def disable(paths: Paths, name: str) -> None:
    """Stop offering a profile. Refused while an account or a project names it."""
    settings, file = _open(paths)
    profile = find_profile(file.all(), name, disabled_too=True)
    for account, routing in Routings(settings).all().items():
        if profile.enabled and profile.is_called(routing.profile):
            raise ConfigError(
                f'The account "{account}" depends on "{profile.name}". First change its '
                f"externalCodingProfile, with `claw init`, on the settings page or in {paths.config}."
            )
    check_projects_keep_profiles(settings, file.all(), [each for each in file.all() if each != profile])
    click.echo(f"Disabled {_set_enabled(file, name, enabled=False).name}.")


@agents.command()
@config_option
@click.argument("name", required=False)
def check(paths: Paths, name: str | None) -> None:
    """Find a profile's command and start it as a task would. Without a name, check every enabled one."""
    settings, file = _open(paths)
    chosen = file.enabled() if name is None else [find_profile(file.all(), name, disabled_too=True)]
    if not chosen:
        click.echo("No profile is enabled. Name one to check it; `claw agents list` shows them.")
    failed = False
    for profile in chosen:
        result = _check(profile, settings, start=True)
        state = "" if profile.enabled else " (disabled)"
        click.echo(f"{'ok  ' if result.success else 'FAIL'}  {profile.name}{state}  {result.message}")
        failed |= not result.success
    click.get_current_context().exit(int(failed))


def caution_about(profile: Profile, settings: Settings, file: ProfileFile) -> str | None:
    """What to know before letting chats use the profile, unless a sandbox confines it."""
    if profile.type == "codex":
        return None
    if obstacle := trio.run(Confinement(settings, file, os.environ).obstacle, profile):
        return (
            "It runs outside the sandbox, as you. Only the agent's own permission rules limit what "
            f"anyone who may use the bot can read, change and run through it. {explain(obstacle)}"
        )
    if profile.sandbox or all(project.workspace.access for project in settings.all_projects):
        return None
    return (
        "Without an access level, the sandbox only keeps it from what hide lists, and its own rules limit "
        f'the rest. To confine it, put "access": "edit" or "develop" in {settings.paths.config}.'
    )


def _check(profile: Profile, settings: Settings, *, start: bool) -> CheckResult:
    """Check a profile in the environment that it would get. With `start`, its command is run too."""
    secret = settings.assistant and settings.assistant.api_key_env
    environ = {name: value for name, value in os.environ.items() if name != secret}
    confinement = Confinement(settings, ProfileFile(settings.profiles_file), environ)
    checking = partial(
        check_profile,
        saved=start,
        workspace=settings.workspace,
        projects=settings.projects,
        confinement=confinement,
    )
    result = trio.run(checking, profile, environ)
    if secret in result.missing_env:
        note = f"{secret} is the assistant's key, which no agent gets. Give apiKeyEnv another variable."
        return replace(result, message=f"{result.message} {note}")
    return result


def _open(paths: Paths) -> tuple[Settings, ProfileFile]:
    """The settings and the profiles file. A broken file is refused, since a save would overwrite it."""
    settings = load_settings(paths, os.environ, CHANNEL_KINDS)
    file = ProfileFile(settings.profiles_file)
    if file.trouble:
        raise ConfigError(file.trouble)
    file.create()
    return settings, file


def _set_enabled(file: ProfileFile, name: str, *, enabled: bool) -> Profile:
    profiles = file.all()
    old = find_profile(profiles, name, disabled_too=True)
    if old.enabled != enabled:
        changed = [replace(each, enabled=enabled) if each is old else each for each in profiles]
        file.save(changed, replacing=profiles)
    return old


def _profile_for_command(name: str, command: Sequence[str], kind: str | None) -> Profile:
    program, *args = command
    if os.sep in program and not program.startswith("~"):
        program = str(Path(program).absolute())  # claw may run in another folder
    profile = parse_profile(
        {"name": name, "type": kind or "cli", "command": program, "args": args, "timeout": 900}
    )
    known = next((each for each in KNOWN_AGENTS if each.command == Path(program).name), None)
    if known and (kind == "acp" or (kind is None and set(known.args) <= set(args))):
        args = args or list(known.args)
        return replace(
            known.profile(os.environ), name=profile.name, aliases=(), command=program, args=tuple(args)
        )
    if profile.type == "cli" and not any("{prompt}" in arg or "{task}" in arg for arg in args):
        click.echo("No argument holds {prompt} or {task}, so the prompt goes to its standard input.")
        return replace(profile, stdin_template="{prompt}")
    return profile


def candidates(name: str | None, kind: str | None) -> list[Profile]:
    """The profile of the agent with that name, or those of all that claw knows how to run as that type."""
    everything = [*default_profiles(), *(known.profile(os.environ) for known in KNOWN_AGENTS)]
    if not name:
        return [known for known in everything if kind is None or kind in _types_of(known)]
    if wanted := [known for known in everything if known.is_called(name)]:
        return wanted
    names = ", ".join(known.name for known in everything)
    raise ConfigError(f"claw knows {names}. For another: claw agents add NAME -- COMMAND")


def _types_of(known: Profile) -> tuple[str, ...]:
    return (_LIVE_TYPES[known.name][0], "cli") if known.name in _LIVE_TYPES else (known.type,)


def _still_to_add(saved: Sequence[Profile], wanted: Sequence[Profile]) -> list[Profile]:
    """The profiles whose program is installed, and whose name the user has not given to another."""
    installed = [known for known in wanted if shutil.which(known.command)]
    if not installed:
        option = " --type acp" if wanted[0].type == "acp" else ""
        raise ClawError(
            f"Found no {' or '.join(known.command for known in wanted)} on PATH. "
            f"Install it, or give its path: claw agents add NAME{option} -- COMMAND"
        )
    own = [each for each in saved if each not in default_profiles()]
    taken = {folded(word) for each in own for word in (each.name, *each.aliases)}
    for known in installed:
        state = "It has a profile already, which stays as it is." if known.name in taken else ""
        click.echo(f"Found {shutil.which(known.command)}. {state}".rstrip())
    return [
        replace(known, aliases=tuple(alias for alias in known.aliases if alias not in taken))
        for known in installed
        if known.name not in taken
    ]


def with_chosen_type(known: Profile, kind: str | None, *, yes: bool) -> Profile:
    """A default profile, made live if the options or the user's answer say so."""
    if kind and kind not in (types := _types_of(known)):
        raise ConfigError(f"{known.name} takes --type {' or --type '.join(types)}.")
    if known.name not in _LIVE_TYPES:
        return known
    live, args = _LIVE_TYPES[known.name]
    question = f"Keep {known.name} running as a live agent (type {live}), with sessions and tool activity?"
    if kind == "cli" or not (kind or yes or click.confirm(question, default=True)):
        return known
    return replace(known, type=live, args=args, stdin_template=None, session_mode="native", timeout=None)
