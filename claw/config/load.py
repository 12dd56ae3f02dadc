"""Settings from their sources: the environment beats the file, and the file beats the default."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from claw.config.accounts import read_channels
from claw.config.file import folded, read_config
from claw.config.paths import Paths
from claw.config.projects import read_limits, read_projects
from claw.config.sections import Problems, read_assistant, read_routings
from claw.config.settings import DEFAULT_SERVER_URL, ClawMessengerAccount, Settings, WebChat
from claw.config.table import TABLE, Row
from claw.config.values import Unfit, is_set, server_url
from claw.core.errors import ConfigError
from claw.core.turns import Workspace


class _Given(Struct, frozen=True):
    origin: str  # the name and source, as a message shows them
    raw: object


def load_settings(paths: Paths, environ: Mapping[str, str]) -> Settings:
    """Raises one `ConfigError` that lists every problem."""
    document = read_config(paths.config)
    settings = settings_from(paths, document, environ)
    account = settings.clawmessenger
    if account.credential and not is_for_server(document, account.server_url):
        raise ConfigError(
            f"CLAW_SERVER_URL (in the environment) is not the server that gave the credential "
            f"in {paths.config}. Unset it, or run `claw setup` to move to that server."
        )
    return settings


def is_for_server(document: Mapping[str, object], server: str) -> bool:
    """Whether the identity in the file belongs to `server`."""
    saved = next((raw for key, raw in document.items() if folded(key) == "serverurl" and is_set(raw)), None)
    try:
        return server_url(saved or DEFAULT_SERVER_URL) == server
    except Unfit:
        return False


def settings_from(paths: Paths, document: Mapping[str, object], environ: Mapping[str, str]) -> Settings:
    """`load_settings`, for a file that has been read already."""
    found: dict[str, object] = {}
    origins: dict[str, str] = {}
    problems: list[str] = []
    for row in TABLE:
        given = _in_environment(row, environ) or _in_file(row, document, paths.config)
        if not given:
            continue
        origins[row.key] = given[0].origin
        try:
            if any(other.raw != given[0].raw for other in given[1:]):
                raise Unfit(f"disagrees with {given[-1].origin}; keep one of them")
            found[row.key] = row.parse(given[0].raw)
        except Unfit as unfit:
            problems.append(f"{given[0].origin} {unfit}.")

    if found.get("sandbox") == "danger-full-access" and not found.get("allowDangerFullAccess"):
        problems.append(
            f"{origins['sandbox']} is danger-full-access, which lets a chat run anything as you. "
            f'Choose workspace-write or read-only, or put "allowDangerFullAccess": true in {paths.config}.'
        )
    if "codexDir" not in origins:
        try:
            found["codexDir"] = Path.cwd()
        except OSError:
            problems.append("The current folder is gone. Change to another, or set CLAW_CODEX_DIR.")
    found.setdefault("streaming", "credential" in found)
    nested: Problems = {}
    found["assistant"] = read_assistant(document, environ, nested)
    found["channels"] = channels = read_channels(document, nested)
    accounts = [channel.account for channel in channels]
    found["routings"] = read_routings(document, accounts, nested)
    found["projects"] = read_projects(document, found, nested)
    found["limits"] = read_limits(document, accounts, nested)
    problems += [f"{key} (in {paths.config}) {problem}." for key, problem in nested.items()]
    if problems:
        raise ConfigError(*problems)
    return _assemble(paths, found)


def _in_environment(row: Row, environ: Mapping[str, str]) -> list[_Given]:
    raw = environ.get(row.variable) if row.variable else None
    return [_Given(f"{row.variable} (in the environment)", raw)] if is_set(raw) else []


def _in_file(row: Row, document: Mapping[str, object], path: Path) -> list[_Given]:
    return [
        _Given(f"{key.strip()} (in {path})", raw)
        for key, raw in document.items()
        if folded(key) in row.spellings and is_set(raw)
    ]


def _assemble(paths: Paths, found: Mapping[str, Any]) -> Settings:
    def fields(owner: type) -> dict[str, Any]:
        return {row.field: found[row.key] for row in TABLE if row.owner is owner and row.key in found}

    return Settings(
        paths=paths._replace(**fields(Paths)),
        assistant=found["assistant"],
        channels=found["channels"],
        routings=found["routings"],
        projects=found["projects"],
        project_limits=found["limits"],
        workspace=Workspace(**fields(Workspace)),
        clawmessenger=ClawMessengerAccount(**fields(ClawMessengerAccount)),
        web=WebChat(**fields(WebChat)),
        **fields(Settings),
    )
