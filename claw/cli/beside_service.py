"""Opening claw's settings and store from a script, which may have another folder and other variables."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from msgspec.structs import fields

from claw.chat.access import Policy, Roster
from claw.cli.common import config_flag, warn
from claw.cli.reload import wait_until_examined
from claw.cli.shell_lines import is_another_programs
from claw.config import keys
from claw.config.accounts import read_channels
from claw.config.file import read_config
from claw.config.load import load_settings
from claw.config.paths import Paths
from claw.config.reader import Section
from claw.config.settings import CLAWMESSENGER, WEB, Settings
from claw.core.errors import ClawError, ConfigError
from claw.core.keys import ChatKey
from claw.links.kinds import CHANNEL_KINDS, bot_of
from claw.service.status import is_running, read_instance, read_status
from claw.service.systemd import UserService
from claw.store.store import Store, open_store
from claw.system.signals import MARK_VARIABLE
from claw.triggers.addresses import AddressBook

_NOT_FOR_AGENTS = (
    "A sandboxed agent cannot use this command. To tell the chat something, put it in your answer."
)
_NODE_KEYS = [key for key in keys.TOP_LEVEL_KEYS if key.name in ("token", "ownerId", "allowFrom")]
_AGE_KEYS = [key for key in keys.TOP_LEVEL_KEYS if key.name == "maxMessageAge"]
_USUAL_AGE: float = next(each.default for each in fields(Settings) if each.name == "max_message_age")


class Chats:
    """The way to one claw's chats. It needs only the accounts, so an alert outlives a fault in the file."""

    def __init__(self, paths: Paths, environ: Mapping[str, str], store: Store) -> None:
        self.store = store
        self.max_message_age: float | None = None  # None if the file cannot be read
        self._paths = paths
        self._bots: dict[str, str] = {}
        self._has_started = is_running(paths) and read_status(paths)["state"] != "starting"
        if self._has_started:  # otherwise the store lists the accounts of the last run
            wait_until_examined(paths)
        self._served = store.script_requests.served()
        in_force = {name: Policy(each.allow_from, owner=each.owner) for name, each in self._served.items()}
        try:
            policies = self._with_users_in_force(self._read_policies(environ), in_force)
        except ConfigError as error:
            if not self._served:
                raise
            warn(f"{error}\nMeanwhile this uses the accounts that claw last had.")
            policies = in_force
        self.addresses = AddressBook(store, {name: Roster(name, policies, store) for name in policies})

    def _with_users_in_force(
        self, saved: dict[str, Policy], in_force: dict[str, Policy]
    ) -> dict[str, Policy]:
        """The file may wait for `claw reload`, and claw drops a request for someone it does not allow."""
        if not self._has_started:
            return saved
        if behind := [name for name, policy in saved.items() if _differ(policy, in_force.get(name, policy))]:
            warn(
                f"The running claw has not applied the config file's users of {', '.join(behind)}, so this "
                f"uses those that it has. To apply them, run: claw reload{config_flag(self._paths)}"
            )
        return saved | {name: in_force[name] for name in behind}

    def _read_policies(self, environ: Mapping[str, str]) -> dict[str, Policy]:
        config = self._paths.config
        top = Section(document := read_config(config))
        node = top.read(_NODE_KEYS, environ).get("clawmessenger", {})
        channels = read_channels(top.child(keys.CHANNELS), CHANNEL_KINDS)
        if top.problems:
            raise ConfigError(*(problem.sentence(config) for problem in top.problems))
        policies = {channel.account: Policy(channel.allow_from) for channel in channels}
        if node.get("token"):
            policies = {CLAWMESSENGER: Policy(node.get("allow_from", ()), owner=node.get("owner"))} | policies
        if not document and self._served.keys() - {WEB, *policies}:  # a running claw keeps its accounts then
            raise ConfigError(f"{config} is empty or gone.")
        self._bots = {channel.account: bot_of(channel) for channel in channels}
        self.max_message_age = top.read(_AGE_KEYS).get("max_message_age", _USUAL_AGE)
        return policies

    def check_served(self, chat: ChatKey) -> None:
        """Raises `ClawError` if what is left for the chat would be erased, and warns if it has to wait."""
        account = chat.account
        if account == WEB or (is_running(self._paths) and account in self._served):
            return
        flag = config_flag(self._paths)
        if account in self._bots and not self.store.accounts.claim(account, self._bots[account]):
            raise ClawError(
                f"Nothing was done: claw still holds the chats and pairings of an earlier bot under the name "
                f"{account}. Put that bot back, or run `claw restart --when-idle{flag}`, which erases them."
            )
        if self._has_started:
            warn(
                f"The running claw does not serve {account}, so this waits until it does. See `claw status`."
            )


def _differ(one: Policy, other: Policy) -> bool:
    return (one.allow_from, one.owner or None) != (other.allow_from, other.owner or None)


class Installation(NamedTuple):
    """One claw with all its settings, as it runs or would start."""

    settings: Settings
    environ: Mapping[str, str]
    folder: Path | None  # in which it runs, or systemd would start it; None if nothing says
    store: Store
    chats: Chats


@contextmanager
def open_chats(paths: Paths) -> Iterator[Chats]:
    """Raises `ClawError`, also inside an agent's sandbox."""
    environ, _ = _surroundings(paths)
    with open_store(paths.store) as store:
        yield Chats(paths, environ, store)


@contextmanager
def open_installation(paths: Paths) -> Iterator[Installation]:
    """Like `open_chats`, but any fault in the settings is an error."""
    environ, folder = _surroundings(paths)
    with _working_in(folder) if folder else nullcontext():  # the default project's folder
        settings = load_settings(paths, environ, CHANNEL_KINDS)
    with open_store(paths.store) as store:
        yield Installation(settings, environ, folder, store, Chats(paths, environ, store))


def _surroundings(paths: Paths) -> tuple[Mapping[str, str], Path | None]:
    """claw's variables and folder. Raises `ClawError` if this command may not reach it."""
    running = _running_claw(paths)
    # What really keeps an agent out is that its sandbox hides the store. This says so, and also holds where
    # `hide` leaves the store open. A sandbox shows no process outside it, but at `full` claw can be seen.
    if MARK_VARIABLE in os.environ and (running is None or "CODEX_SANDBOX" in os.environ):
        raise ClawError(_NOT_FOR_AGENTS)
    _check_store(paths)
    service = UserService(paths)
    environ, folder = running or (service.variables() or os.environ, service.folder())
    return environ, Path(folder) if folder and os.path.isdir(folder) else None  # noqa: PTH112 - it never raises


@contextmanager
def _working_in(folder: Path) -> Iterator[None]:
    """Unlike `contextlib.chdir`, it copes with a folder that is gone or closed, as after `sudo -u`."""
    before = Path("/")
    with suppress(OSError):
        before = Path.cwd() if os.access(Path.cwd(), os.X_OK) else before
    with suppress(OSError):
        os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(before)


def _running_claw(paths: Paths) -> tuple[Mapping[str, str], str] | None:
    """Its variables and its folder. None if it does not run, or cannot be seen from here."""
    with suppress(psutil.Error, ClawError):
        if (instance := read_instance(paths)) and is_running(paths):
            process = psutil.Process(instance.pid)
            if process.cmdline() == instance.command:
                return process.environ(), instance.folder
    return None


def _check_store(paths: Paths) -> None:
    """Without it, a misspelt `--config` would leave the request where no claw looks."""
    if not (os.path.lexists(paths.store) or os.path.lexists(paths.config)):
        raise ClawError(
            f"claw has not been set up at {paths.config}. Run `claw init`, or pass --config. "
            "If it has, run this outside any sandbox."
        )
    if is_another_programs(paths):
        raise ConfigError(
            f"{paths.config} does not look like a config file of claw's, and no claw has run with it. "
            "If --config is part of your text, put the whole text in quotes."
        )
    is_usable = os.path.isfile(paths.store) and os.access(paths.store, os.R_OK | os.W_OK)  # noqa: PTH113
    if os.path.lexists(paths.store) and not is_usable:
        raise ClawError(f"{paths.store} cannot be written. Run this as claw's user, and outside any sandbox.")
