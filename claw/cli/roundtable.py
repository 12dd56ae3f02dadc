"""`claw roundtable`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from claw.cli.options import config_option
from claw.config.paths import Paths
from claw.core.errors import ClawError, ConfigError
from claw.core.roundtable import MAX_ROUNDS, Roundtable, RoundtableFailed

if TYPE_CHECKING:
    from claw.cli.progress import Progress
    from claw.config.settings import Settings
    from claw.texts import Language


@click.command()
@click.argument("words", metavar="TOPIC", nargs=-1, required=True)
@click.option("--agents", multiple=True, metavar="LIST", help="Who sits.  [default: all who can]")
@click.option(
    "--rounds",
    type=click.IntRange(1, MAX_ROUNDS),
    default=2,
    show_default=True,
    metavar="N",
    help="How many.",
)
@click.option("--project", metavar="NAME", help="A project of the config file to discuss.")
@click.option("-o", "--output", metavar="FILE", default="-", help="A new file for the minutes.")
@config_option
def roundtable(
    paths: Paths,
    words: tuple[str, ...],
    agents: tuple[str, ...],
    rounds: int,
    project: str | None,
    output: str,
) -> None:
    """Let your agents discuss a topic, and print the minutes.

    They can read the workspace, but not change it. Progress goes to standard error.

    \b
    Examples:
      claw roundtable "Should the cache move to SQLite?" -o minutes.md
      claw roundtable "Review the last commit" --agents codex,claude=skeptic --rounds 1
    """
    import trio

    from claw.app.roundtable import Room, Signalled
    from claw.cli import minutes, progress
    from claw.config.load import load_settings
    from claw.config.profiles import ProfileFile
    from claw.config.seats import Candidates, CannotSeat, checked_topic

    settings = _in_project(load_settings(paths, os.environ), project)
    topic, seats = " ".join(words), ",".join(agents)
    _check_text(topic + seats)
    language = _language(settings, topic)
    profiles = ProfileFile(settings.profiles_file)
    if profiles.trouble:
        raise ConfigError(profiles.trouble)
    room = Room(settings, profiles)
    try:
        topic = checked_topic(topic)
        wishes = Candidates(settings, profiles.all(), room.agents.reads_only).read_seats(seats)
    except CannotSeat as refusal:
        raise ConfigError(refusal.words(language)) from None
    path = None if output == "-" else Path(os.path.expanduser(output))  # noqa: PTH111 (that one may raise)
    minutes.check_destination(path)
    shown = progress.Progress(language, rounds)

    async def meeting() -> None:
        table = room.roundtables.convene(topic, wishes, settings.workspace, language, rounds)
        minutes.deliver(await _discuss(table, rounds, shown), path)

    try:
        trio.run(room.hold, meeting)
    except Signalled as signalled:
        shown.say(progress.STOPPED)
        sys.exit(128 + signalled.number)
    except RoundtableFailed:
        raise ClawError(progress.NOBODY_SPOKE.text(language)) from None
    if path:
        shown.say(progress.SAVED, path=path)


def _in_project(settings: "Settings", name: str | None) -> "Settings":
    from msgspec.structs import replace

    from claw.config.file import folded

    if name is None:
        return settings
    for project in settings.all_projects:
        if folded(project.label) == folded(name):
            model = project.model or settings.model
            models = tuple(filter(None, (settings.model, *settings.models)))
            return replace(settings, workspace=project.workspace, model=model, models=models)
    known = ", ".join(project.label for project in settings.all_projects)
    raise ConfigError(f"There is no project {name!r} in {settings.paths.config}. Choose from: {known}.")


def _check_text(typed: str) -> None:
    try:
        typed.encode()
    except UnicodeEncodeError:
        raise ConfigError("The topic or the seats are not valid UTF-8. Set the terminal to UTF-8.") from None


def _language(settings: "Settings", topic: str) -> "Language":
    from claw.chat.reading import detect_language

    if settings.lang != "auto":
        return settings.lang
    return detect_language(topic.lstrip("/ ")) or "en"  # a leading slash would pass for a chat command


async def _discuss(table: Roundtable, rounds: int, shown: "Progress") -> str:
    from claw.agents.command.output import plain
    from claw.cli.progress import WRITING

    shown.seat(table.speakers)
    for _ in range(rounds):
        checkpoint = await table.play_round(shown.show)
        shown.show(checkpoint)
        if not checkpoint.may_continue:
            break
    shown.say(WRITING)
    return plain((await table.finish(shown.show)).markdown).rstrip() + "\n"
