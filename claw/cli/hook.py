"""`claw hook`: adding, listing and removing webhooks, and renewing their secrets."""

import time
from pathlib import Path

import click
import msgspec
import trio
from msgspec.structs import replace

from claw.agents.launch import resolve_command
from claw.agents.registry import Registry
from claw.chat.agent_names import agent_called, label_of
from claw.chat.chat import one_line
from claw.chat.choices import current_project, route_of
from claw.chat.offers import project_id
from claw.cli.beside_service import Installation, open_chats, open_installation
from claw.cli.common import config_option, group_config_option, warn
from claw.cli.consequences import is_project_gone, project_names
from claw.cli.editing import ConfigFile
from claw.cli.obstacles import explain
from claw.cli.scripts import read_text, to_option
from claw.config.file import folded, read_config
from claw.config.paths import Paths
from claw.config.profiles import ProfileFile, enabled_profile
from claw.config.routing import Routings
from claw.config.settings import Project
from claw.core.access import LEVELS, AccessLevel, is_wider
from claw.core.errors import ClawError, ConfigError
from claw.core.keys import ChatKey
from claw.core.turns import BUILTIN, AgentError
from claw.service.status import is_running
from claw.store.hooks import MAX_HOOKS, Hook, HookTask
from claw.store.store import Store
from claw.triggers import webhooks
from claw.triggers.addresses import address_of
from claw.web import startup

_PROJECT_GONE = "Its project has moved or is gone. Put that back, or remove the hook and add it again."

_json_option = click.option("--json", "as_json", is_flag=True, help="Print a JSON object.")


@click.group()
@group_config_option
def hook(config: Path | None) -> None:
    """Add, list and remove webhooks, which start a task.

    \b
    Examples:
      claw hook add ci --event workflow_run:failure --prompt "Find out why this CI run failed"
      claw hook list
      claw hook renew ci
      claw hook remove ci
    """


@hook.command()
@click.argument("name")
@to_option
@click.option(
    "--prompt", required=True, metavar="TEXT", help="What to do with a payload. - reads standard input."
)
@click.option("--access", default="read", metavar="LEVEL", help="read, edit or develop.  [default: read]")
@click.option("--project", "project_name", metavar="NAME", help="[default: the one that the chat is in now]")
@click.option("--agent", "agent_name", metavar="NAME", help="[default: the chat's agent, at each run]")
@click.option(
    "--event",
    "events",
    multiple=True,
    metavar="EVENT",
    help="Run only for this, such as push or workflow_run:failure. It can be repeated.",
)
@_json_option
@config_option
def add(
    paths: Paths,
    name: str,
    to: str | None,
    prompt: str,
    access: str,
    project_name: str | None,
    agent_name: str | None,
    events: tuple[str, ...],
    as_json: bool,
) -> None:
    """Make a URL that runs a prompt for each delivery, and print it with its secret."""
    name, level, filters = webhooks.hook_name(name), _level_called(access), webhooks.event_filters(events)
    if not 0 < len(prompt := read_text([prompt])) <= webhooks.MAX_PROMPT:
        raise ConfigError(f"--prompt must have 1 to {webhooks.MAX_PROMPT:,} characters.")
    with open_installation(paths) as claw:
        claw.chats.addresses.check_has_owner(chat := claw.chats.addresses.find(to))
        claw.chats.check_served(chat)
        project = _project_for(claw, chat, project_name)
        _check_ceiling(project, level)
        task = HookTask(
            prompt=prompt,
            level=level,
            project=project_id(project),
            project_label=project.label,
            agent=_checked_agent(claw, chat, project, agent_name),
            events=filters,
        )
        new = Hook(name=name, chat=chat, since=time.time(), secret=webhooks.new_secret(), task=task)
        _save(claw.store, new)
        _show_with_secret(claw, new, as_json=as_json)
        if not is_running(paths):
            warn("claw is not running. The URL works once it starts.")
        if not project.name and claw.folder is None and project.own_folder == Path.cwd():
            warn(f"The hook works in {project.own_folder}, and only while that is claw's default project.")


@hook.command("list")
@_json_option
@config_option
def list_hooks(paths: Paths, as_json: bool) -> None:
    """List the webhooks, without their secrets."""
    with open_installation(paths) as claw:
        hooks = claw.store.hooks.all()
        port = _port(claw) if hooks else 0
        knows_default = ConfigFile(paths).knows_folder(read_config(paths.config))
        described = [_facts(claw, each, port) for each in hooks]
        for each, facts in zip(hooks, described, strict=True):
            is_gone = is_project_gone(
                claw.settings, each.chat, each.task.project, knows_default=knows_default
            )
            facts["trouble"] = _PROJECT_GONE if is_gone else None
    if as_json:
        click.echo(msgspec.json.encode({"hooks": described}))
    else:
        click.echo("\n\n".join(map(_as_lines, described)) or "There are no hooks. `claw hook add` makes one.")


@hook.command()
@click.argument("name")
@_json_option
@config_option
def renew(paths: Paths, name: str, as_json: bool) -> None:
    """Give a webhook a new secret. The old one stops working at once."""
    with open_installation(paths) as claw:
        renewed = replace(_hook_called(claw.store, name), secret=webhooks.new_secret())
        claw.store.hooks.set_secret(renewed.name, renewed.secret)
        _show_with_secret(claw, renewed, as_json=as_json)


@hook.command()
@click.argument("name")
@config_option
def remove(paths: Paths, name: str) -> None:
    """Remove a webhook. Runs that it has already started go on."""
    with open_chats(paths) as claw:
        claw.store.hooks.remove(name := _hook_called(claw.store, name).name)
    click.echo(f"Removed the hook {name}.")


def _hook_called(store: Store, typed: str) -> Hook:
    hooks = {each.name: each for each in store.hooks.all()}
    if folded(typed) not in hooks:
        known = f"The hooks are: {', '.join(hooks)}." if hooks else "`claw hook add` makes one."
        raise ConfigError(f"There is no such hook. {known}")
    return hooks[folded(typed)]


def _level_called(typed: str) -> AccessLevel:
    level = next((each for each in LEVELS if each == folded(typed)), None)
    if level is None or level == "full":
        raise ConfigError("--access takes read, edit or develop. A stranger's payload never runs at full.")
    return level


def _project_for(claw: Installation, chat: ChatKey, name: str | None) -> Project:
    settings = claw.settings
    allowed = settings.projects_of(chat.account)
    if name is None:
        project = current_project(chat, settings, claw.store.chats)
    else:
        project = next((each for each in allowed if folded(each.label) == folded(name)), None)
    if project is None:
        cause = "The chat's project is gone" if name is None else f"{chat.account} has no such project"
        raise ConfigError(f"{cause}. Give --project one of: {project_names(allowed)}.")
    return project


def _check_ceiling(project: Project, level: AccessLevel) -> None:
    if is_wider(level, project.ceiling):
        raise ConfigError(
            f"The project {project.label} allows {project.ceiling} at most. "
            f"Choose that with --access, or raise the project's maxAccess to {level}."
        )


def _checked_agent(claw: Installation, chat: ChatKey, project: Project, typed: str | None) -> str | None:
    """The agent that was named, if any. That one, or else the chat's, must be one that claw can sandbox."""
    settings, profiles = claw.settings, ProfileFile(claw.settings.profiles_file)
    agents = Registry(settings, profiles, claw.environ, claw.store.thread_history)
    if typed is None:
        own, account = claw.store.chats.overrides(chat), Routings(settings).of(chat.account)
        route = route_of(own, account, profiles.all(), project.profile)
        agent = agents.main if route.mode == "ai" else route.profile
    else:
        agent = agents.main if folded(typed) == agents.main else agent_called(typed, profiles.all())
    enabled = [profile.name for profile in profiles.enabled()]
    if agent is None or agent not in (agents.main, BUILTIN, *enabled):
        names = ", ".join(dict.fromkeys(["codex", *enabled]))
        raise ConfigError(f"That agent is not enabled. Give --agent one of: {names}.")
    if agent == BUILTIN and not agents.has_codex():
        raise ConfigError("Codex is not installed. Install it, or choose another agent with --agent.")
    if obstacle := trio.run(agents.obstacle, agent):
        raise ConfigError(
            f"A hook runs only in a sandbox, and claw cannot put {label_of(agent)} in one. "
            f"{explain(obstacle)} Or choose another with --agent."
        )
    if profile := enabled_profile(profiles.all(), agent):
        try:
            resolve_command(profile, claw.environ)
        except (AgentError, ValueError):
            raise ConfigError(
                f"{agent} cannot be started. `claw doctor` says why. Or choose another agent with --agent."
            ) from None
    return None if typed is None else agent


def _save(store: Store, new: Hook) -> None:
    with store.transaction():
        names = [each.name for each in store.hooks.all()]
        if new.name in names:
            raise ConfigError(f"There is a hook {new.name} already. Remove it first, or choose another name.")
        if len(names) >= MAX_HOOKS:
            raise ConfigError(f"There are {MAX_HOOKS} hooks, which is the limit. Remove one first.")
        store.hooks.add(new)


def _port(claw: Installation) -> int:
    """A running claw has opened it by the time this returns, or else a warning says why not."""
    if is_running(claw.settings.paths):
        try:
            return startup.served_port(claw.store)
        except ClawError as error:
            warn(f"No delivery can arrive yet. {error}")
    return claw.settings.web.port


def _facts(claw: Installation, shown: Hook, port: int) -> dict[str, object]:
    web, path, task = claw.settings.web, webhooks.path_of(shown.name), shown.task
    return {
        "name": shown.name,
        "url": f"http://{startup.ADDRESS}:{port or 'PORT'}{path}",
        "tunnelUrls": [f"https://{host}{path}" for host in web.hook_hosts or web.hosts],
        "to": address_of(shown.chat),
        "project": task.project_label,
        "agent": task.agent and label_of(task.agent),
        "access": task.level,
        "events": list(task.events),
        "prompt": task.prompt,
    }


def _show_with_secret(claw: Installation, shown: Hook, *, as_json: bool) -> None:
    facts = _facts(claw, shown, _port(claw)) | {"secret": shown.secret}
    if as_json:
        click.echo(msgspec.json.encode(facts))
    else:
        click.echo(_as_lines(facts))
        click.echo("\nSend the secret as `Authorization: Bearer SECRET`, or give it to GitHub as the secret.")
        click.echo(f"It is not shown again. `claw hook renew {shown.name}` makes another.")
    if claw.settings.web.port == 0:
        warn("webPort is 0, so the port in the URL changes at each start. Set it to a number.")


def _as_lines(facts: dict[str, object]) -> str:
    labels = {"name": "Hook", "url": "URL", "tunnelUrls": "Tunnel", "to": "Chat"}
    lines = []
    for key, value in facts.items():
        text = ", ".join(value) if isinstance(value, list) else one_line(str(value or ""), 500)
        if text:
            lines.append(f"{labels.get(key, key.capitalize()) + ':':9}{text}")
    return "\n".join(lines)
