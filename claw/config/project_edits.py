"""The named projects as the config file has them, even broken ones, and taking one out."""

from collections.abc import Sequence
from pathlib import Path

from claw.config import dotted, values
from claw.config.channels import ChannelFormat
from claw.config.dotted import Document, Setting
from claw.config.file import folded
from claw.config.keys import ALLOW_PROJECTS, PROJECTS
from claw.config.settings import CLAWMESSENGER
from claw.core.errors import ConfigError


class OnlyAllowedProject(ConfigError):
    """A project cannot be removed, because it is the only one that an account may use."""

    def __init__(self, limit: Setting, project: str) -> None:
        super().__init__(
            f"{limit.name} allows only {project}, and with no limit the account could use every project. "
            "First set it to another, or unset it. Nothing was saved."
        )
        self.setting = limit.name
        self.account = ":".join(limit.section[1:]) or CLAWMESSENGER


def saved_names(document: Document) -> list[str]:
    """Broken projects have a name too, so that they can be mended or removed."""
    saved = dotted.raw_value(document, Setting((PROJECTS,)))
    return list(saved) if isinstance(saved, dict) else []


def names_of_folder(document: Document, folder: Path) -> list[str]:
    return [
        name
        for name in saved_names(document)
        if values.parses_as(
            values.folder, dotted.raw_value(document, dotted.of_project(name, "folder")), folder
        )
    ]


def without_project(document: Document, name: str, kinds: Sequence[ChannelFormat]) -> Document:
    """It also leaves each `allowProjects`, which may name none that is gone. Raises `OnlyAllowedProject`."""
    document = dotted.without(document, Setting((PROJECTS, name)))
    for setting in list(dotted.all_settings(document, kinds)):
        if setting.key != ALLOW_PROJECTS or not values.is_set(raw := dotted.raw_value(document, setting)):
            continue
        try:
            listed = values.words(raw)
        except values.InvalidValue:
            continue
        if (kept := [each for each in listed if folded(each) != folded(name)]) == list(listed):
            continue
        if not kept:
            raise OnlyAllowedProject(setting, name)
        document = dotted.with_value(document, setting, kept)
    return document
