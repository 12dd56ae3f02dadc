"""The ClawMessenger node's identity, as `claw setup` loads and saves it.

An identity belongs to one server. None of it may be sent to another, or stay in the file after a move.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import msgspec

from claw.config import values
from claw.config.channels import ChannelFormat
from claw.config.file import edit_config, folded, read_config, with_keys
from claw.config.keys import IDENTITY_KEYS, NODE_NAME, SERVER_URL
from claw.config.load import is_for_server, settings_from
from claw.config.paths import Paths
from claw.config.reader import Key
from claw.config.settings import ClawMessengerAccount, Settings
from claw.core.errors import ConfigError

_Value = TypeVar("_Value")

_SERVER_VARIABLE = "CLAW_SERVER_URL"
_SAVED_KEYS = (SERVER_URL, NODE_NAME, *IDENTITY_KEYS)


def load_for_setup(
    paths: Paths, environ: Mapping[str, str], kinds: Sequence[ChannelFormat], server: str | None
) -> Settings:
    """The settings with `--server` applied, and without any identity that belongs to another server."""
    if server is not None:
        try:
            server = values.server_url(server)
        except values.InvalidValue as error:
            raise ConfigError(f"--server (on the command line) {error}.") from None
        exported = environ.get(_SERVER_VARIABLE)
        if values.is_set(exported) and not values.parses_as(values.server_url, exported, server):
            environ = _without(environ, (key.variable for key in IDENTITY_KEYS if key.variable))
        environ = {**environ, _SERVER_VARIABLE: server}

    document = read_config(paths.config)
    settings = settings_from(paths, document, environ, kinds)
    if is_for_server(document, settings.clawmessenger.server_url):
        return settings
    return settings_from(paths, _without(document, (key.name for key in IDENTITY_KEYS)), environ, kinds)


def without_identity(account: ClawMessengerAccount) -> ClawMessengerAccount:
    """A copy without the token, ids and credentials that its server gave it."""
    blank = ClawMessengerAccount()
    return msgspec.structs.replace(account, **{_field(key): _value(blank, key) for key in IDENTITY_KEYS})


def save_node(paths: Paths, account: ClawMessengerAccount) -> None:
    edit_config(paths.config, lambda document: with_node(document, account))


def with_node(document: Mapping[str, object], account: ClawMessengerAccount) -> dict[str, object]:
    """Keys that the node has no value for are removed, so nothing of an earlier node stays."""
    every = {key.name: msgspec.to_builtins(_value(account, key)) for key in _SAVED_KEYS}
    changes = {name: value for name, value in every.items() if value}
    empty = every.keys() - changes.keys()
    return with_keys(_without(document, empty), changes, folded)


def without_node(document: Mapping[str, object]) -> dict[str, object]:
    """Without the node and its users, whose ids may be other people's on the next server."""
    users = ("allowFrom", "allow_from", "approvers")
    return _without(document, (*(key.name for key in _SAVED_KEYS), *users, "nodeDisabled"))


def overriding_variables(account: ClawMessengerAccount, environ: Mapping[str, str]) -> list[str]:
    """The variables that would make the next run ignore what `save_node` saved."""
    return [
        key.variable
        for key in _SAVED_KEYS
        if key.variable
        and values.is_set(raw := environ.get(key.variable))
        and not values.parses_as(key.parse, raw, _value(account, key))
    ]


def _field(key: Key) -> str:
    return key.field.removeprefix("clawmessenger.")


def _value(account: ClawMessengerAccount, key: Key) -> object:
    return getattr(account, _field(key))


def _without(source: Mapping[str, _Value], names: Iterable[str]) -> dict[str, _Value]:
    unwanted = set(map(folded, names))
    return {name: value for name, value in source.items() if folded(name) not in unwanted}
