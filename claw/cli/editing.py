"""What the commands that read and change settings share: the settings in force, and a report on an edit."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click
from msgspec.structs import replace

from claw.chat.access import EVERYONE
from claw.chat.offers import project_id
from claw.cli.common import warn
from claw.cli.consequences import open_to_everyone, stranded_tasks
from claw.cli.reload import tell_when_it_applies
from claw.config.dotted import Document, Setting, is_in, raw_value, top_level
from claw.config.editing import Edit, Edited, Editor
from claw.config.exposure import exposure_warning
from claw.config.file import folded
from claw.config.load import settings_from
from claw.config.paths import Paths
from claw.config.settings import CLAWMESSENGER, Settings
from claw.core.errors import ConfigError
from claw.links.kinds import CHANNEL_KINDS
from claw.service.lifecycle import variables_and_folder


class ConfigFile:
    """A config file, as the claw that uses it sees it: with that claw's variables, and from its folder."""

    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self.environ, self.folder = variables_and_folder(paths)
        self.editor = Editor(paths, self.environ, CHANNEL_KINDS)

    def settings(self, document: Document) -> Settings:
        """Raises `ConfigError`."""
        settings = settings_from(self.paths, document, self.environ, CHANNEL_KINDS)
        if self.folder == "." or self.names_folder(document):
            return settings
        return replace(settings, workspace=replace(settings.workspace, folder=Path(self.folder)))

    def names_folder(self, document: Document) -> bool:
        """Whether the default project's folder is set. Otherwise it is the one in which claw starts."""
        folder = top_level("codexDir")
        return is_in(document, folder) or bool(folder.variable_in(self.environ))

    def knows_folder(self, document: Document) -> bool:
        """Whether the default project's folder is known: it is set, or claw runs or has a unit."""
        return self.folder != "." or self.names_folder(document)

    def change(self, edit: Edit, named: Sequence[Setting], done: str) -> bool:
        """Make the edit and report it, starting with `done`. False if the file said that already."""
        edited = self.editor.apply(edit, [setting.name for setting in named])
        click.echo(done if edited.has_changed else f"Nothing changed in {self.paths.config}.")
        if edited.has_changed and self.paths != Paths.beside():
            click.echo(f"Saved in {self.paths.config}.")
        self.warn_about(edited, named)
        if edited.has_changed and not edited.problems:
            tell_when_it_applies(self.paths)
        return edited.has_changed

    def warn_about(self, edited: Edited, named: Sequence[Setting]) -> None:
        """Name the variables that override these keys, the faults that remain, and what the edit brings."""
        for setting in named:
            listed = raw_value(edited.after, setting) if setting.path[-1] == "allowFrom" else None
            if isinstance(listed, list) and EVERYONE in listed:
                warn(open_to_everyone(":".join(map(folded, setting.section[1:])) or CLAWMESSENGER), bold=True)
            if variable := setting.variable_in(os.environ):
                warn(f"{variable} overrides {setting.name}. Unset it before you start claw.")
            elif variable := setting.variable_in(self.environ):
                warn(
                    f"claw was given {variable}, which overrides {setting.name}. From a shell without it, "
                    "run `claw service install` again, or `claw stop` and `claw start --daemon`."
                )
        if edited.problems:
            warn("\n".join(["claw cannot use the file until this is mended:", *edited.problems]))
            return
        before, after = self._usable(edited.before), self._usable(edited.after)
        if after is None:
            return
        pins_folder = self.names_folder(edited.after) and not self.names_folder(edited.before)
        risk = exposure_warning(after)
        if risk and (pins_folder or not before or risk != exposure_warning(before)):
            warn(risk, bold=True)
        moves_projects = pins_folder or not before or _places(before) != _places(after)
        if moves_projects and (lost := stranded_tasks(after, knows_default=self.knows_folder(edited.after))):
            warn(lost)

    def _usable(self, document: Document) -> Settings | None:
        with suppress(ConfigError):
            return self.settings(document)
        return None


def _places(settings: Settings) -> object:
    """All that decides whether a webhook or a schedule finds its project."""
    return [(each.name, project_id(each)) for each in settings.all_projects], settings.project_limits
