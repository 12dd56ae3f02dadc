"""Every key of the config file. A new setting is a line here and a field in `claw.config.settings`.

The keys that belong to one chat service are declared in its description, `claw/links/<kind>/kind.py`.
"""

from functools import partial
from typing import get_args

import msgspec

from claw.config import values
from claw.config.channels import previews_key
from claw.config.reader import Key
from claw.config.settings import Credential
from claw.core.access import LEVELS
from claw.core.turns import Sandbox

# The keys that hold objects.
ASSISTANT = "assistant"
CHANNELS = "channels"
PROJECTS = "projects"
TRANSCRIPTION = "transcription"


def _credential(raw: object) -> Credential:
    try:
        return msgspec.convert(raw, Credential)
    except (msgspec.ValidationError, UnicodeError):
        raise values.InvalidValue(
            "is not as `claw setup` wrote it; remove it and run `claw setup` again"
        ) from None


# Other programs keep keys of their own at the top level, so a snake_case name there is not taken for ours.
_setting = partial(Key, snake_case=False)
_sandbox = values.one_of(*get_args(Sandbox))
_access = values.one_of(*LEVELS)
_log_level = values.one_of("debug", "info", "warn", "error", warning="warn")

VERSION = _setting("version", "", values.text)  # `read_config` checks it, before anything else is read
SERVER_URL = _setting("serverUrl", "clawmessenger.server_url", values.server_url, "CLAW_SERVER_URL")
NODE_NAME = _setting("nodeName", "clawmessenger.node_name", values.text)

# Who the ClawMessenger node is. `claw setup` saves these, and they are valid on one server only.
IDENTITY_KEYS = (
    _setting("token", "clawmessenger.token", values.word, "CLAW_TOKEN"),
    _setting("accountId", "clawmessenger.node_id", values.word, "CLAW_ACCOUNT_ID"),
    _setting("appKey", "clawmessenger.app_key", values.word, "DM_APP_KEY"),
    _setting("credential", "clawmessenger.credential", _credential),
    _setting("machineCredential", "clawmessenger.machine_credential", _credential),
    _setting("machineId", "clawmessenger.machine_id", values.word),
    _setting("ownerId", "clawmessenger.owner", values.word),
)

# A project has these, and so has the top level, for the default project.
_WORKFLOW_KEYS = (
    _setting("undo", "workflow.undo", values.flag),
    _setting("check", "workflow.check", values.shell_line),
    _setting("setup", "workflow.setup", values.shell_line),
    _setting("copy", "workflow.copy", values.project_paths),
)

# Their fields are those of `Settings`. A key that can widen what an agent may do without asking
# (such as access, hide, approvals and discussionAccess) has no variable on purpose.
TOP_LEVEL_KEYS = (
    SERVER_URL,
    NODE_NAME,
    *IDENTITY_KEYS,
    _setting("allowFrom", "clawmessenger.allow_from", values.user_ids, "CLAW_ALLOW_FROM", ("allow_from",)),
    _setting("coordinatorId", "clawmessenger.coordinator_id", values.word, "CLAW_COORDINATOR_ID"),
    previews_key("clawmessenger.streaming"),
    _setting("nodeDisabled", "clawmessenger.disabled", values.flag),
    _setting("codexDir", "workspace.folder", values.folder, "CLAW_CODEX_DIR"),
    _setting("access", "workspace.access", _access, misnomers=("accessLevel",)),
    _setting("maxAccess", "max_access", _access),
    _setting("hide", "hide", values.path_patterns, misnomers=("hidden", "hied", "hidePaths")),
    _setting("allowHosts", "allow_hosts", values.host_patterns, misnomers=("allowedDomains", "allowDomains")),
    _setting("allowTools", "allow_tools", values.tool_patterns),
    _setting("sandbox", "workspace.sandbox", _sandbox, "CLAW_CODEX_SANDBOX"),
    _setting("allowDangerFullAccess", "allow_full_access", values.flag),  # only the loader needs this one
    _setting("approvals", "approvals", values.one_of("never", "ask")),
    _setting("network", "workspace.network", values.flag, "CLAW_CODEX_NETWORK"),
    _setting("additionalDirs", "workspace.extra_folders", values.folders, "CLAW_CODEX_ADDITIONAL_DIRS"),
    *_WORKFLOW_KEYS,
    _setting("projectRoots", "project_roots", values.folders),
    _setting("codexBin", "codex_bin", values.program, "CLAW_CODEX_BIN"),
    _setting("profilesFile", "paths.moved_profiles", values.file, "CLAW_PROFILES"),
    _setting("model", "model", values.word, "CLAW_CODEX_MODEL"),
    _setting("models", "models", values.words, "CLAW_CODEX_MODELS"),
    _setting("maxConcurrent", "max_concurrent", values.whole_number(1, 256), "CLAW_MAX_CONCURRENT"),
    _setting(
        "maxQueuedPerChat", "max_queued_per_chat", values.whole_number(1, 10_000), "CLAW_MAX_QUEUED_PER_CHAT"
    ),
    _setting("maxMessageAge", "max_message_age", values.seconds),
    _setting("silenceTimeout", "silence_timeout", values.seconds),
    _setting("questionTimeout", "question_timeout", values.seconds),
    _setting("discussionAccess", "discussion_access", values.one_of("none", "read", "full")),
    _setting("logLevel", "log_level", _log_level, "CLAW_LOG_LEVEL"),
    _setting("lang", "lang", values.one_of("auto", "en", "zh"), "CLAW_LANG"),
    _setting("webPort", "web.chosen_port", values.whole_number(0, 65535), "CLAW_WEB_PORT"),
    _setting("webToken", "web.token", values.bearer_secret, "CLAW_WEB_TOKEN"),
    _setting("webBanner", "web.banner", values.text, "CLAW_WEB_BANNER"),
    _setting("webHosts", "web.hosts", values.host_names),
    _setting("hookHosts", "web.hook_hosts", values.hook_host_names),
    _setting("timeZone", "time_zone", values.time_zone),
    _setting("maxDailyRuns", "max_daily_runs", values.whole_number(0, 100_000)),
)

# If one of these is misspelt, an agent may do more than the user thinks.
LIMITING_KEYS = ("access", "maxAccess", "hide", "allowHosts", "sandbox")

# Every account has these: ClawMessenger at the top level, and the others in their objects under `channels`.
MODE_KEY = "routingMode"
PROFILE_KEY = "externalCodingProfile"
ROUTING_MODE = Key(MODE_KEY, "mode", values.one_of("ai", "direct"))
ROUTING_KEYS = (ROUTING_MODE, Key(PROFILE_KEY, "profile", values.text))
ALLOW_PROJECTS = Key("allowProjects", "projects", values.words)
ATTACHMENTS = Key("attachments", "attachments", values.one_of("any", "safe"))
APPROVERS = Key("approvers", "approvers", values.user_ids)
ACCOUNT_KEYS = (*ROUTING_KEYS, ALLOW_PROJECTS, ATTACHMENTS, APPROVERS)

_API_KEY_KEYS = (
    Key("apiKey", "api_key", values.api_key),
    Key("apiKeyEnv", "api_key_env", values.variable_name),
)

_NEEDED_BY_ASSISTANT = "is missing; an assistant needs baseUrl and model"
ASSISTANT_KEYS = (
    Key("baseUrl", "base_url", values.service_url, if_missing=_NEEDED_BY_ASSISTANT),
    Key("model", "model", values.text, if_missing=_NEEDED_BY_ASSISTANT),
    *_API_KEY_KEYS,
)

TRANSCRIPTION_KEYS = (
    Key("baseUrl", "base_url", values.transcription_url),
    Key("model", "model", values.text),
    Key("folder", "folder", values.folder),
    *_API_KEY_KEYS,
)

_NEEDED_BY_PROJECT = "is missing; give the project's folder, starting with / or ~"
PROJECT_KEYS = (
    Key("folder", "workspace.folder", values.folder, if_missing=_NEEDED_BY_PROJECT),
    Key("access", "workspace.access", _access),
    Key("maxAccess", "max_access", _access),
    Key("sandbox", "workspace.sandbox", _sandbox),
    Key("additionalDirs", "workspace.extra_folders", values.folders),
    Key("model", "model", values.word),
    Key("profile", "profile", values.text),
    *_WORKFLOW_KEYS,
)
