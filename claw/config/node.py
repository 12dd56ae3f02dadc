"""The node's identity, as `claw setup` loads and saves it. An identity belongs to one server."""

from collections.abc import Mapping
from typing import TypeVar

import msgspec

from claw.config import values
from claw.config.file import folded, read_config, update_config
from claw.config.load import is_for_server, settings_from
from claw.config.paths import Paths
from claw.config.settings import ClawMessengerAccount, Settings
from claw.config.table import TABLE
from claw.core.errors import ConfigError

_Value = TypeVar("_Value")

_SERVER_VARIABLE = "CLAW_SERVER_URL"
_PAIRED_KEYS = ("credential", "machineCredential", "machineId", "ownerId")
_IDENTITY = tuple(row for row in TABLE if row.key in ("token", "accountId", "appKey", *_PAIRED_KEYS))
_SAVED = tuple(row for row in TABLE if row in _IDENTITY or row.key in ("serverUrl", "nodeName"))


def load_for_setup(paths: Paths, environ: Mapping[str, str], server: str | None) -> Settings:
    """The settings with `server` on top, less any identity that was given for another server."""
    if server is not None:
        try:
            server = values.server_url(server)
        except values.Unfit as unfit:
            raise ConfigError(f"--server (on the command line) {unfit}.") from None
        if (named := environ.get(_SERVER_VARIABLE, "").strip()) and not _same_server(named, server):
            environ = _without(environ, [row.variable or "" for row in _IDENTITY])
        environ = {**environ, _SERVER_VARIABLE: server}

    document = read_config(paths.config)
    settings = settings_from(paths, document, environ)
    if is_for_server(document, settings.clawmessenger.server_url):
        return settings
    return settings_from(paths, _without(document, [row.key for row in _IDENTITY]), environ)


def without_identity(account: ClawMessengerAccount) -> ClawMessengerAccount:
    blank = ClawMessengerAccount()
    return msgspec.structs.replace(account, **{row.field: getattr(blank, row.field) for row in _IDENTITY})


def save_node(paths: Paths, account: ClawMessengerAccount) -> None:
    """Keys that the account has no value for are removed, so nothing of an earlier node stays."""
    found = {row.key: msgspec.to_builtins(getattr(account, row.field)) for row in _SAVED}
    kept = _without(read_config(paths.config), [key for key, value in found.items() if not value])
    update_config(paths.config, {key: value for key, value in found.items() if value}, kept)


def overriding_variables(account: ClawMessengerAccount, environ: Mapping[str, str]) -> list[str]:
    """The variables that would make the next run ignore what `save_node` saved."""
    return [
        row.variable
        for row in _SAVED
        if row.variable
        and (raw := environ.get(row.variable, "").strip())
        and not _reads_as(row.parse, raw, getattr(account, row.field))
    ]


def _same_server(raw: object, server: str) -> bool:
    return _reads_as(values.server_url, raw, server)


def _reads_as(parse: values.Parser, raw: object, value: object) -> bool:
    try:
        return parse(raw) == value
    except values.Unfit:
        return False


def _without(source: Mapping[str, _Value], names: list[str]) -> dict[str, _Value]:
    return {name: value for name, value in source.items() if folded(name) not in map(folded, names)}
