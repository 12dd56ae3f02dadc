"""`claw login`: signing in the Codex that claw uses, or a profile's agent, with that agent's own command."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import chdir
from pathlib import Path

import click
from msgspec.structs import replace

from claw.agents.codex.probe import find_codex
from claw.agents.launch import environment_for, resolve_command
from claw.cli.common import config_option, warn
from claw.config.file import folded
from claw.config.load import load_settings
from claw.config.paths import Paths
from claw.config.profiles import Profile, ProfileFile, enabled_profile, find_profile
from claw.config.settings import Settings
from claw.core.errors import ClawError, ConfigError
from claw.core.turns import ASSISTANT, BUILTIN, AgentError
from claw.links.kinds import CHANNEL_KINDS
from claw.service.lifecycle import variables_and_folder
from claw.system.process import without_secrets
from claw.system.sandbox.agent_homes import agent_named_in
from claw.system.sandbox.disk import real
from claw.system.signals import MARK_VARIABLE
from claw.texts import Say, failure_text

# What signs each agent in. Claude Code and OpenCode offer a way without a browser by themselves.
_ARGUMENTS = {"codex": ("login",), "claude": ("auth", "login"), "opencode": ("auth", "login")}
# These come from this shell: they reach its terminal, its browser and its keyring.
_SESSION = (
    *("TERM", "COLORTERM", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "BROWSER", "WSL_DISTRO_NAME"),
    *("WSL_INTEROP", "SSH_CONNECTION", "XDG_RUNTIME_DIR", "XDG_CURRENT_DESKTOP", "DBUS_SESSION_BUS_ADDRESS"),
)
_CLAUDE_KEY = "ANTHROPIC_API_KEY"
_CODEX_WORDS = ("status", "help")  # which `codex login` takes, and so are no profile's name here


@click.command(context_settings={"ignore_unknown_options": True})
@config_option
@click.option(
    "--device-code",
    "--device-auth",
    is_flag=True,
    help="Show a code to enter on any device. This is the default where there is no browser.",
)
@click.option("--browser", is_flag=True, help="Use this machine's browser, even if none was found.")
@click.option("--api-key", "--with-api-key", is_flag=True, help="Ask for an API key, or read it from a pipe.")
@click.argument("words", metavar="[PROFILE] [ARGUMENTS]...", nargs=-1, type=click.UNPROCESSED)
def login(paths: Paths, device_code: bool, browser: bool, api_key: bool, words: tuple[str, ...]) -> None:
    """Sign in the Codex that claw uses, or a profile's Codex, Claude Code or OpenCode.

    A running claw needs no restart. Other arguments go to the agent's own sign-in command.

    \b
    Examples:
      claw login
      claw login --device-code
      printenv OPENAI_API_KEY | claw login --api-key
      claw login status
      claw login claude
    """
    if device_code + browser + api_key > 1:
        raise click.UsageError("Give only one of --device-code, --browser and --api-key.")
    if any(word.startswith("sk-") for word in words):
        raise click.UsageError("Others can see a key on the command line. Use --api-key alone, or a pipe.")
    is_named = bool(words) and not words[0].startswith("-") and words[0] not in _CODEX_WORDS
    name, passed_on = (words[0], words[1:]) if is_named else (None, words)
    # Another shell may have another PATH or CODEX_HOME, and would sign in a Codex that claw does not use.
    environ, folder = variables_and_folder(paths)
    with chdir(folder):  # the settings and profiles may hold relative paths
        settings = load_settings(paths, environ, CHANNEL_KINDS)
        file = ProfileFile(settings.profiles_file)
        profile = _profile_named(name, file)
        agent, argv, theirs = _program(profile, settings, environ)
    key = None
    if agent == "codex" and api_key:
        argv, key = [*argv, "--with-api-key"], _read_key()
    elif agent == "codex" and (device_code or not (browser or passed_on or _has_browser())):
        argv.append("--device-auth")
    elif agent == "claude" and profile and api_key:
        _save_claude_key(profile, file)
        return
    elif api_key:
        click.echo("Choose your provider below. It then asks for the key.")
    status = _run([*argv, *passed_on], theirs, key)
    if passed_on:  # it may have been no sign-in, so the agent's word is the last
        sys.exit(status)
    if status:
        raise ClawError("The sign-in did not finish. Try again, or see `claw login --help` for other ways.")
    if agent == "claude" and theirs.get(_CLAUDE_KEY):
        warn(f"The profile also has {_CLAUDE_KEY}, which Claude Code prefers. Remove it to use this sign-in.")
    click.echo("Done. Send claw a task; it needs no restart.")


def _profile_named(name: str | None, file: ProfileFile) -> Profile | None:
    """None for the built-in Codex. A profile can be signed in before it is enabled."""
    if name is None or folded(name) == BUILTIN:
        return None
    if folded(name) == ASSISTANT:
        raise ConfigError(Say.SIGN_IN_NOT_NEEDED.english)
    if file.trouble:
        raise ConfigError(file.trouble)
    if folded(name) == "codex" and not enabled_profile(file.all(), name):
        return None
    return find_profile(file.all(), name, disabled_too=True)


def _program(
    profile: Profile | None, settings: Settings, environ: Mapping[str, str]
) -> tuple[str, list[str], dict[str, str]]:
    """Which agent it is, the command that signs it in, and the environment in which claw runs it.

    It will run outside any sandbox, so nothing is taken from a project, where a turn could have planted it.
    """
    withheld, projects = (*settings.key_variables, MARK_VARIABLE), _project_folders(settings)
    environ = _with_safe_path({name: environ[name] for name in environ if name not in withheld}, projects)
    try:
        if profile is None:
            codex = find_codex(settings.codex_bin, environ)
            return "codex", [str(codex), *_ARGUMENTS["codex"]], without_secrets(environ)
        program = resolve_command(profile, environ)
    except AgentError as error:
        name = profile.name if profile else BUILTIN
        raise ClawError(failure_text(error.failure, name, "en", error.detail)) from None
    agent = agent_named_in(profile)
    is_adapter = profile.type == "acp" and agent != "opencode"  # such a program only speaks the protocol
    if agent not in _ARGUMENTS or is_adapter:
        raise ClawError(
            f"claw can sign in only Codex, Claude Code and OpenCode. Sign {profile.name} in with its own "
            f"command ({program}), as the user who runs claw, or name its key in the profile's inherit_env."
        )
    argv = [str(program), *_launcher_arguments(profile, agent), *_ARGUMENTS[agent]]
    if planted := next((each for each in argv if _is_inside(each, projects)), None):
        raise ClawError(
            f"{planted} is in a project, where an agent could have changed it. Install {profile.name} "
            "outside your projects, or check that file and sign in with it yourself."
        )
    return agent, argv, _with_safe_path(environment_for(profile, environ), projects)


def _project_folders(settings: Settings) -> list[Path]:
    """The home folder does not count. It holds the user's tools, and is often just the current folder."""
    workspaces = (project.workspace for project in settings.all_projects)
    named = [folder for each in workspaces for folder in (each.folder, *each.extra_folders)]
    folders = {*named, *map(real, named)}
    return [folder for folder in folders if not real(Path.home()).is_relative_to(real(folder))]


def _is_inside(word: str, folders: Sequence[Path]) -> bool:
    """Whether it is a full path into one of them, as written or once its links are followed."""
    paths = (Path(word), real(word)) if word.startswith("/") else ()
    return any(path.is_relative_to(folder) for path in paths for folder in folders)


def _with_safe_path(environ: Mapping[str, str], projects: Sequence[Path]) -> dict[str, str]:
    listed = environ.get("PATH", "").split(os.pathsep)
    safe = (folder for folder in listed if folder.startswith("/") and not _is_inside(folder, projects))
    return {**environ, "PATH": os.pathsep.join(safe) or os.defpath}


def _launcher_arguments(profile: Profile, agent: str) -> tuple[str, ...]:
    """For a command such as `npx -y opencode-ai acp`, the arguments up to the agent's own name."""
    starts = (profile.args[:count] for count in range(len(profile.args) + 1))
    return next(
        (args for args in starts if agent_named_in(replace(profile, type="cli", args=args)) == agent), ()
    )


def _has_browser() -> bool:
    """Over SSH, a browser could not call back to the port on which Codex waits."""
    has_desktop = sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
    return has_desktop and not os.environ.get("SSH_CONNECTION")


def _read_key() -> str:
    """Never from the command line, which other users and the shell's history would see."""
    typed: str = click.prompt("API key", hide_input=True) if sys.stdin.isatty() else sys.stdin.read(10_000)
    if len(typed.split()) != 1 or not typed.isascii():
        raise ConfigError("The key is empty, or has spaces or special characters. Paste the key alone.")
    return typed.strip()


def _save_claude_key(profile: Profile, file: ProfileFile) -> None:
    """Claude Code has no command that stores a key, and reads it only from its environment."""
    key = _read_key()
    before = file.all()  # the profile may have been edited while the key was typed
    profile = find_profile(before, profile.name, disabled_too=True)
    with_key = replace(profile, env={**profile.env, _CLAUDE_KEY: key})
    file.save([with_key if each is profile else each for each in before], replacing=before)
    click.echo(f"Saved the key as {_CLAUDE_KEY} in the env of {profile.name}, in {file.path}.")


def _run(argv: list[str], environ: Mapping[str, str], key: str | None) -> int:
    """Run it as claw runs an agent: outside any project, whose settings and plugins it must not load."""
    session = {name: os.environ[name] for name in _SESSION if name in os.environ}
    proxies = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
    try:
        done = subprocess.run(argv, env={**proxies, **environ, **session}, cwd="/", input=key, text=True)
    except OSError as error:
        raise ClawError(f"{argv[0]} cannot be started: {error.strerror}. Install it again.") from None
    return done.returncode
