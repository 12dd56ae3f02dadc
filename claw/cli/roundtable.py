"""`claw roundtable`: a discussion among the user's agents, in the terminal. It needs no running claw."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import click
import trio
from msgspec.structs import replace

from claw.agents.steps import plain
from claw.app.roundtable import Signalled, TerminalApp
from claw.chat.parsing import detect_language
from claw.cli.common import config_option
from claw.cli.consequences import project_names
from claw.cli.progress import RoundtableProgress
from claw.config.file import folded
from claw.config.load import load_settings
from claw.config.paths import Paths
from claw.config.profiles import ProfileFile
from claw.config.seats import Candidates, CannotSeat, checked_topic
from claw.config.settings import Settings
from claw.core.clock import AwakeClock
from claw.core.errors import ClawError, ConfigError
from claw.core.roundtable import MAX_ROUNDS, Roundtable, RoundtableFailed
from claw.links.kinds import CHANNEL_KINDS
from claw.texts.phrase import Language
from claw.texts.roundtable import TerminalTexts

STDOUT = 1


@click.command()
@click.argument("words", metavar="TOPIC", nargs=-1, required=True)
@click.option("--agents", multiple=True, metavar="LIST", help="Who takes part.  [default: all who can]")
@click.option(
    "--rounds",
    type=click.IntRange(1, MAX_ROUNDS),
    default=2,
    show_default=True,
    metavar="N",
    help="How many rounds.",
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
    settings = _in_project(load_settings(paths, os.environ, CHANNEL_KINDS), project)
    topic, seat_list = " ".join(words), ",".join(agents)
    _check_utf8(topic + seat_list)
    language = _language(settings, topic)
    profiles = ProfileFile(settings.profiles_file)
    if profiles.trouble:
        raise ConfigError(profiles.trouble)
    app = TerminalApp(settings, profiles)
    try:
        topic = checked_topic(topic)
        candidates = Candidates(settings, profiles.all(), app.agents.reads_only, app.agents.has_codex())
        seats = candidates.read_seats(seat_list)
    except CannotSeat as refusal:
        raise ConfigError(refusal.text(language)) from None
    path = None if output == "-" else Path(os.path.expanduser(output))  # noqa: PTH111 (that one may raise)
    check_destination(path)
    progress = RoundtableProgress(language, rounds)

    async def discuss_and_write() -> None:
        discussion = app.roundtables.convene(topic, seats, settings.workspace, language, rounds)
        write_minutes(await _discuss(discussion, rounds, progress), path)

    try:
        trio.run(app.run, discuss_and_write, clock=AwakeClock())
    except Signalled as signalled:
        progress.say(TerminalTexts.STOPPED)
        sys.exit(128 + signalled.number)
    except RoundtableFailed:
        raise ClawError(TerminalTexts.ALL_FAILED.text(language)) from None
    if path:
        progress.say(TerminalTexts.SAVED, path=path)


def _in_project(settings: Settings, name: str | None) -> Settings:
    """The settings with a project's folder and model as the defaults."""
    if name is None:
        return settings
    for project in settings.all_projects:
        if folded(project.label) == folded(name):
            model = project.model or settings.model
            models = tuple(filter(None, (settings.model, *settings.models)))
            return replace(settings, workspace=project.workspace, model=model, models=models)
    known = project_names(settings.all_projects)
    raise ConfigError(f"There is no project {name!r} in {settings.paths.config}. Choose from: {known}.")


def _check_utf8(typed: str) -> None:
    try:
        typed.encode()
    except UnicodeEncodeError:
        raise ConfigError("The topic or --agents is not valid UTF-8. Set the terminal to UTF-8.") from None


def _language(settings: Settings, topic: str) -> Language:
    if settings.lang != "auto":
        return settings.lang
    return detect_language(topic.lstrip("/ ")) or "en"  # a leading slash would pass for a chat command


async def _discuss(discussion: Roundtable, rounds: int, progress: RoundtableProgress) -> str:
    """Play the rounds, and return the minutes."""
    progress.introduce(discussion.speakers)
    for _ in range(rounds):
        checkpoint = await discussion.play_round(progress.show)
        progress.show(checkpoint)
        if not checkpoint.may_continue:
            break
    progress.say(TerminalTexts.WRITING)
    return plain((await discussion.finish(progress.show)).markdown).rstrip() + "\n"


def check_destination(path: Path | None) -> None:
    """Raise `ConfigError` now, before any model is called, if the minutes could not be written there.

    None is standard output. No empty file is left behind, since the agents might find it.
    """
    try:
        if path is None:
            os.write(STDOUT, b"")
        else:
            path.touch(exist_ok=False)
            path.unlink()
    except FileExistsError:
        raise ConfigError(
            f"{path} exists already. Move it away, or give -o the name of a new file."
        ) from None
    except OSError as error:
        raise ConfigError(f"{_cannot_write(path, error)} Choose another place with -o.") from None


def write_minutes(markdown: str, path: Path | None) -> None:
    """Write the minutes. If that fails, keep them somewhere else, and raise a `ClawError` that says where."""
    data = markdown.encode(errors="replace")
    try:
        # "x": a file that has appeared since the check is somebody else's.
        with open(STDOUT, "wb", closefd=False) if path is None else path.open("xb") as file:
            file.write(data)
    except OSError as error:
        where = _write_elsewhere(data)
        raise ClawError(f"{_cannot_write(path, error)} The minutes are {where} instead.") from None


def _write_elsewhere(data: bytes) -> str:
    with suppress(OSError):
        with NamedTemporaryFile(prefix="claw-minutes-", suffix=".md", delete=False) as file:
            file.write(data)
        return f"in {file.name}"
    click.echo(data, err=True)
    return "printed above"


def _cannot_write(path: Path | None, error: OSError) -> str:
    return f"Cannot write to {path or 'standard output'}: {error.strerror}."
