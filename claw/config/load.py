"""Loading the settings. The environment beats the config file, and the file beats the default.

Each function takes `kinds`, the kinds of channel that exist: pass `claw.links.kinds.CHANNEL_KINDS`.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from claw.config import keys, values
from claw.config.access import settle_access
from claw.config.accounts import read_channels
from claw.config.channels import ChannelFormat
from claw.config.file import read_config
from claw.config.paths import Paths
from claw.config.project_roots import found_projects
from claw.config.projects import read_project_limit, read_projects
from claw.config.reader import Problem, Section, UnknownKey
from claw.config.settings import (
    CLAWMESSENGER,
    DEFAULT_SERVER_URL,
    WEB,
    AssistantSettings,
    ClawMessengerAccount,
    Routing,
    Settings,
    TranscriptionSettings,
    WebChat,
    Workflow,
)
from claw.core.errors import ConfigError
from claw.core.turns import Workspace


def load_settings(paths: Paths, environ: Mapping[str, str], kinds: Sequence[ChannelFormat]) -> Settings:
    """Read the config file and the environment. Raises one `ConfigError` that lists every problem."""
    return checked_settings(paths, read_config(paths.config), environ, kinds)


def checked_settings(
    paths: Paths, document: Mapping[str, object], environ: Mapping[str, str], kinds: Sequence[ChannelFormat]
) -> Settings:
    """As `load_settings`, for a file that has been read."""
    settings = settings_from(paths, document, environ, kinds)
    account = settings.clawmessenger
    if account.credential and not is_for_server(document, account.server_url):
        raise ConfigError(
            f"CLAW_SERVER_URL (in the environment) is not the server that gave the credential "
            f"in {paths.config}. Unset it, or run `claw setup` to move to that server."
        )
    return settings


def settings_from(
    paths: Paths, document: Mapping[str, object], environ: Mapping[str, str], kinds: Sequence[ChannelFormat]
) -> Settings:
    """The settings for a file's content, which need not have been saved. Raises `ConfigError`."""
    top = Section(document)
    fields = _read_fields(top, environ, kinds)
    problems = [problem.sentence(paths.config) for problem in top.problems]
    workspace, account = fields.pop("workspace", {}), fields.pop("clawmessenger", {})
    try:
        workspace["folder"] = workspace.get("folder") or Path.cwd()
    except OSError:
        problems.append("The current folder is gone. Change to another, or set CLAW_CODEX_DIR.")
    if problems:
        raise ConfigError(*problems)
    account.setdefault("streaming", "credential" in account)  # only the paired service has a credential
    settings = Settings(
        paths=paths._replace(**fields.pop("paths", {})),
        workspace=Workspace(**workspace),
        clawmessenger=ClawMessengerAccount(**account),
        web=WebChat(**fields.pop("web", {})),
        workflow=Workflow(**fields.pop("workflow", {})),
        **fields,
    )
    return replace(settings, found_projects=tuple(found_projects(settings)))


def is_for_server(document: Mapping[str, object], server: str) -> bool:
    """Whether the ClawMessenger identity in the file belongs to `server`."""
    saved = next((raw for _, raw in keys.SERVER_URL.entries_in(document)), None)
    return values.parses_as(values.server_url, saved or DEFAULT_SERVER_URL, server)


def unknown_keys(document: Mapping[str, object], kinds: Sequence[ChannelFormat]) -> list[UnknownKey]:
    """The keys that claw does not read, whether or not the rest of the file is right."""
    top = Section(document)
    _read_fields(top, {}, kinds)
    return top.unknown_keys


def problems_in(
    document: Mapping[str, object], environ: Mapping[str, str], kinds: Sequence[ChannelFormat]
) -> list[Problem]:
    """What `settings_from` would refuse, key by key, so that a form can point at its fields."""
    top = Section(document)
    _read_fields(top, environ, kinds)
    return top.problems


def unknown_key_warning(key: UnknownKey, kinds: Sequence[ChannelFormat]) -> str:
    """What to tell the user about an unknown key. Its value is never shown, since it may be a secret."""
    if key.suggestion:
        advice = f"If it means {key.suggestion}, rename it."
    else:
        advice = "Remove it if no other program needs it."
    if key.prefix == f"{keys.CHANNELS}.":
        names = ", ".join(kind.name for kind in kinds)
        return f"{key.path!r} is not a kind of account ({names}), so it is not served. {advice}"
    return f"{key.path!r} is not a setting of claw's: it is kept, and has no effect. {advice}"


def channel_warnings(document: Mapping[str, object], kinds: Sequence[ChannelFormat]) -> list[str]:
    """Warnings about the unknown keys that are worth one at every start.

    A typing mistake under `channels` would leave a bot silent, and one in a limit would leave an agent free.
    """
    return [
        unknown_key_warning(key, kinds)
        for key in unknown_keys(document, kinds)
        if key.path.startswith(f"{keys.CHANNELS}.") or key.suggestion in keys.LIMITING_KEYS
    ]


def _read_fields(top: Section, environ: Mapping[str, str], kinds: Sequence[ChannelFormat]) -> dict[str, Any]:
    """Read the whole file into the fields of `Settings`. They are only usable if `top` has no problems."""
    top.expect([keys.VERSION])
    fields = top.read(keys.TOP_LEVEL_KEYS, environ)
    allow_full_access = fields.pop("allow_full_access", False)
    settle_access(top, fields, {}, allow_full_access=allow_full_access)
    fields["assistant"] = _read_assistant(top.child(keys.ASSISTANT), environ)
    fields["transcription"] = _read_transcription(top.child(keys.TRANSCRIPTION), environ)
    fields["projects"], project_names = read_projects(top, fields, allow_full_access=allow_full_access)

    under_channels = top.child(keys.CHANNELS)
    accounts = {CLAWMESSENGER: top, WEB: under_channels.child(WEB)}
    channels = read_channels(under_channels, kinds)
    accounts |= {channel.account: section for channel, section in channels.items()}
    fields |= {"channels": tuple(channels), "routings": {}, "project_limits": {}}
    fields |= {"attachments": {}, "approvers": {}}
    for account, section in accounts.items():
        if (routing := Routing(**section.read(keys.ROUTING_KEYS))) != Routing():
            fields["routings"][account] = routing
        if limit := read_project_limit(section, None if fields.get("project_roots") else project_names):
            fields["project_limits"][account] = limit
        if chosen := section.read([keys.ATTACHMENTS]).get("attachments"):
            fields["attachments"][account] = chosen
        if approvers := section.read([keys.APPROVERS]).get("approvers"):
            fields["approvers"][account] = approvers
            if "*" in approvers:
                section.reject(
                    "approvers", "cannot hold *, which would let a stranger approve; list user ids"
                )
        if section is not top and section.has(keys.PROJECTS):
            section.reject(keys.PROJECTS, "belongs at the top level; to limit an account, use allowProjects")
    return fields


def _read_assistant(section: Section, environ: Mapping[str, str]) -> AssistantSettings | None:
    if section.is_empty:
        return None
    fields = section.read(keys.ASSISTANT_KEYS)
    _fill_in_key(section, fields, environ)
    return None if section.problems else AssistantSettings(**fields)


def _read_transcription(section: Section, environ: Mapping[str, str]) -> TranscriptionSettings:
    fields = section.read(keys.TRANSCRIPTION_KEYS)
    if section.problems:  # a wrong value is left out, and would look like a missing one below
        return TranscriptionSettings()
    if "base_url" in fields:
        _fill_in_key(section, fields, environ)
        if "model" not in fields:
            section.reject("model", "is missing; a service needs baseUrl and model")
        if "folder" in fields:
            section.reject("folder", "is given beside baseUrl; keep one of them")
    elif "api_key" in fields or "api_key_env" in fields:
        section.reject("baseUrl", "is missing; a key is only for a service, which needs baseUrl and model")
    elif "model" in fields:
        if "folder" in fields:
            section.reject("folder", "is given beside model; keep one of them")
        try:
            fields["model"] = values.whisper_model(fields["model"])
        except values.InvalidValue as error:
            section.reject("model", str(error))
    return TranscriptionSettings(**fields)


def _fill_in_key(section: Section, fields: dict[str, Any], environ: Mapping[str, str]) -> None:
    """Take a service's key from the variable that `apiKeyEnv` names, if it names one."""
    if variable := fields.get("api_key_env"):
        if "api_key" in fields:
            section.reject("apiKey", "is given beside apiKeyEnv; keep one of them")
        try:
            if not values.is_set(environ.get(variable)):
                raise values.InvalidValue("is not set; export it, or remove apiKeyEnv")
            fields["api_key"] = values.api_key(environ[variable])
        except values.InvalidValue as error:
            section.reject("apiKeyEnv", f"names a variable whose value {error}")
