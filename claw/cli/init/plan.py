"""What `claw init` is going to change, and the one step that writes it all."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path

import click
from msgspec.structs import replace

from claw.cli.channel import prepare_account
from claw.cli.editing import ConfigFile
from claw.config import dotted
from claw.config.dotted import Document, Setting
from claw.config.editing import Edit, Edited
from claw.config.file import read_config
from claw.config.node import save_node
from claw.config.paths import Paths
from claw.config.profiles import Profile, ProfileFile
from claw.config.settings import ClawMessengerAccount, Settings
from claw.core.errors import ClawError, ConfigError
from claw.links.bots import VerifiedBot
from claw.store.store import open_store


class Plan:
    """The changes so far. They are edits, so that what a running claw saves meanwhile is kept."""

    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self.file = ConfigFile(paths)
        self.document = read_config(paths.config)  # as it was at the start, like `settings`
        if problems := self.file.editor.problems(self.document):
            raise ConfigError(*problems, "Mend that first, in the file or with `claw config set` or `unset`.")
        self.settings = self.file.settings(self.document)
        self.profile_file = ProfileFile(self.settings.profiles_file)
        if self.profile_file.trouble:
            raise ConfigError(self.profile_file.trouble)
        self.is_first = not dotted.is_in(self.document, dotted.top_level("codexDir"))
        self.profiles: dict[str, Profile] = {}  # by name, those that are new or changed
        self.new_folder: Path | None = None
        self.bot: VerifiedBot | None = None
        self.node: ClawMessengerAccount | None = None
        self.needs_restart = False  # before the new bot can be served
        self._edits: list[Edit] = []
        self._named: list[Setting] = []

    def edit(self, edit: Edit) -> None:
        self._edits.append(edit)

    def set(self, setting: Setting, value: object) -> None:
        """None takes the key out."""
        self._named.append(setting)
        if value is None:
            self.edit(lambda document: dotted.without(document, setting))
        else:
            self.edit(lambda document: dotted.with_value(document, setting, value))

    def switch(self, profile: Profile, *, enabled: bool) -> None:
        if profile.enabled != enabled:
            self.profiles[profile.name] = replace(profile, enabled=enabled)

    def saved_settings(self) -> Settings:
        return self.file.settings(read_config(self.paths.config))

    def check(self) -> None:
        """Raises `ConfigError` if claw could not start after the changes so far."""
        folder = dotted.top_level("codexDir")

        def edit(document: Document) -> Document:
            edited = self._apply(document)
            return dotted.without(edited, folder) if self.new_folder else edited  # it is made later

        self.file.editor.preview(edit, profiles=self._all_profiles())

    def save(self) -> bool:
        """Write it all, and say so. False if the config file stays as it was. Raises `ClawError`."""
        self.check()
        with _finishing_despite_ctrl_c():
            edited = self._write()
        has_changed = edited.has_changed or self.node is not None
        if has_changed or self.profiles:
            click.echo(f"\nSaved in {self.paths.config if has_changed else self.profile_file.path}.")
        else:
            click.echo("\nNothing changed in the settings.")
        self.file.warn_about(edited, self._named)
        return has_changed

    def _write(self) -> Edited:
        """The files are usable after each step: a profile is enabled for as long as an account names it."""
        if self.new_folder:
            _make_folder(self.new_folder)
        if self.bot:
            with open_store(self.paths.store) as store:
                self.needs_restart = not prepare_account(self.paths, store, self.bot)
        if any(each.enabled for each in self.profiles.values()):
            self.profile_file.save(self._all_profiles(disabling=False))
        edited = self.file.editor.apply(self._apply)
        if self.node:
            save_node(self.paths, self.node)
        if not all(each.enabled for each in self.profiles.values()):
            self.profile_file.save(self._all_profiles())
        return edited

    def _apply(self, document: Document) -> Document:
        return reduce(lambda edited, edit: edit(edited), self._edits, document)

    def _all_profiles(self, *, disabling: bool = True) -> list[Profile]:
        changed = {name: each for name, each in self.profiles.items() if each.enabled or disabling}
        return list(({each.name: each for each in self.profile_file.all()} | changed).values())


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise ClawError(f"Cannot make {folder}: {error.strerror}. Name another with --folder.") from None


@contextmanager
def _finishing_despite_ctrl_c() -> Iterator[None]:
    """A signal that would end the command waits until the block is over."""
    caught: list[int] = []
    ending = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    handlers = {each: signal.signal(each, lambda number, _: caught.append(number)) for each in ending}
    try:
        yield
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)
    if caught:
        signal.raise_signal(caught[0])
