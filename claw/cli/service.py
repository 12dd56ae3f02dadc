"""`claw service install`, `uninstall` and `print`: claw as a systemd user service."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from claw.cli.common import config_option, group_config_option, warn
from claw.cli.run import runnable_settings
from claw.config.exposure import exposure_warning
from claw.config.load import load_settings
from claw.config.paths import Paths
from claw.config.settings import Settings
from claw.core.errors import ClawError
from claw.links.kinds import CHANNEL_KINDS
from claw.service.status import is_running, read_instance, read_status
from claw.service.systemd import UserService, carried_variables, lingers, needed_by_agents, unit_text


@click.group()
@group_config_option
def service(config: Path | None) -> None:
    """Run claw as a systemd user service, one for each config file.

    \b
    Examples:
      cd ~/code/shop && claw service install
      claw service print --config ~/claw/work.json
    """


@service.command()
@config_option
@click.option("--env", "extra", metavar="NAME", multiple=True, help="Also give the service this variable.")
def install(paths: Paths, extra: tuple[str, ...]) -> None:
    """Write the unit, enable it and start it.

    The service keeps this shell's PATH, settings, proxies and agents' keys. Install again to change them.
    """
    settings = runnable_settings(paths, os.environ)
    if warning := exposure_warning(settings):
        warn(warning, bold=True)
    install_unit(paths, settings, extra)


def install_unit(paths: Paths, settings: Settings, extra: Sequence[str] = ()) -> None:
    """Write, enable and start the unit, and say how that went. Raises `ClawError`."""
    unit = UserService(paths)
    variables = carried_variables(os.environ, [*extra, *needed_by_agents(settings, os.environ)])
    if is_running(paths) and not ((instance := read_instance(paths)) and instance.unit == unit.name):
        raise ClawError(f"claw already runs with {paths.config}, outside this unit. Run `claw stop` first.")
    dropped = unit.write(unit_text(paths, settings.workspace.folder, os.environ), variables)
    click.echo(f"Unit:       {unit.unit_file}")
    click.echo(f"Workspace:  {settings.workspace.folder}")
    click.echo(f"Variables:  {', '.join(variables) or 'none'} (in {unit.environment_file})")
    if dropped:
        warn(f"The service no longer gets {', '.join(dropped)}.")
    unit.start()
    click.echo(f"{unit.name} is running. See `claw status` and `claw logs -f`.")
    if settings.starts_with_web:
        click.echo("Run `claw web` for a link to the web chat.")
    for problem in read_status(paths)["problems"]:
        warn(problem)
    if lingers():
        click.echo("Lingering is on, so it starts at boot and outlasts a logout.")
    else:
        click.echo("To start it at boot and keep it after you log out, run: loginctl enable-linger")


@service.command()
@config_option
def uninstall(paths: Paths) -> None:
    """Stop and remove the unit. The config file, the store and the log stay."""
    unit = UserService(paths)
    click.echo(
        f"Removed {unit.name}." if unit.remove() else f"claw has installed no unit for {paths.config}."
    )


@service.command("print")
@config_option
def print_unit(paths: Paths) -> None:
    """Show the unit that install would write, and change nothing."""
    settings = load_settings(paths, os.environ, CHANNEL_KINDS)
    click.echo(unit_text(paths, settings.workspace.folder, os.environ), nl=False)
