"""`claw status`. Scripts poll it, so this module imports none of the runtime."""

import json
from collections.abc import Mapping
from typing import Any

import click

from claw.cli.common import config_option
from claw.config.paths import Paths
from claw.service.status import LIVE_STATES, heartbeat_age, read_status

NOT_RUNNING = 3
COUNTS = {"activeTasks": "Active tasks", "queuedTasks": "Queued tasks", "discussions": "Live discussions"}


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, for scripts.")
@config_option
def status(paths: Paths, as_json: bool) -> None:
    """Show how claw is doing. Exits with 3 if it is not running.

    \b
    Examples:
      claw status
      claw status --json | jq .activeTasks
    """
    found = read_status(paths)
    click.echo(json.dumps(found) if as_json else describe(found))
    if found["state"] not in LIVE_STATES:
        raise SystemExit(NOT_RUNNING)


def describe(found: Mapping[str, Any]) -> str:
    """A status, as lines for people."""
    lines = [f"claw is {found['state']}" + (f" (pid {found['pid']})." if found["pid"] else ".")]
    for name, link in found["links"].items():
        lines.append(f"  Link {name}: {'connected' if link['connected'] else 'not connected'}")
        if link.get("held"):
            lines.append(f"    Replies held until their chat's user writes again: {link['held']}")
    for name, agent in found["agents"].items():
        lines.append(f"  Agent {name}: {'healthy' if agent['healthy'] else 'not healthy'}")
        if not agent["healthy"] and f"{name}: {agent['trouble']}" not in found["problems"]:
            lines.append(f"    {agent['trouble']}")
    if found["state"] in LIVE_STATES:
        lines += [f"  {label}: {found[key]}" for key, label in COUNTS.items() if key in found]
    if (config := found.get("config")) and config["waitsForReload"]:
        lines.append(
            f"  The config file has changed. It waits for `claw reload`, since {config['manualBecause']}."
        )
    if (age := heartbeat_age(found)) is not None:
        lines.append(f"  Last heartbeat: {found['heartbeatAt']} ({age:.0f} s ago)")
    return "\n".join([*lines, *found["problems"]])
