"""Every setting, one row each. Its default is that of the field that the row fills."""

from typing import get_args

from msgspec import Struct

from claw.config import values
from claw.config.file import folded
from claw.config.paths import Paths
from claw.config.settings import ClawMessengerAccount as Account
from claw.config.settings import Settings, WebChat
from claw.core.turns import Sandbox, Workspace


class Row(Struct, frozen=True):
    key: str
    variable: str | None
    owner: type | None  # None: it only guards another setting
    field: str
    parse: values.Parser
    alias: str | None = None  # another spelling of the key

    @property
    def spellings(self) -> set[str]:
        return {folded(name) for name in (self.key, self.alias) if name}


_log_level = values.one_of("debug", "info", "warn", "error", warning="warn")

TABLE = (
    Row("serverUrl", "CLAW_SERVER_URL", Account, "server_url", values.server_url),
    Row("token", "CLAW_TOKEN", Account, "token", values.word),
    Row("accountId", "CLAW_ACCOUNT_ID", Account, "node_id", values.word),
    Row("nodeName", None, Account, "node_name", values.text),
    Row("appKey", "DM_APP_KEY", Account, "app_key", values.word),
    Row("allowFrom", "CLAW_ALLOW_FROM", Account, "allow_from", values.user_ids, alias="allow_from"),
    Row("coordinatorId", "CLAW_COORDINATOR_ID", Account, "coordinator_id", values.word),
    Row("streaming", None, Account, "streaming", values.flag),
    Row("credential", None, Account, "credential", values.credential),
    Row("machineCredential", None, Account, "machine_credential", values.credential),
    Row("machineId", None, Account, "machine_id", values.word),
    Row("ownerId", None, Account, "owner", values.word),
    Row("codexDir", "CLAW_CODEX_DIR", Workspace, "folder", values.folder),
    Row("sandbox", "CLAW_CODEX_SANDBOX", Workspace, "sandbox", values.one_of(*get_args(Sandbox))),
    Row("allowDangerFullAccess", None, None, "", values.flag),
    Row("approvals", None, Settings, "approvals", values.one_of("never", "ask")),
    Row("network", "CLAW_CODEX_NETWORK", Workspace, "network", values.flag),
    Row("additionalDirs", "CLAW_CODEX_ADDITIONAL_DIRS", Workspace, "extra_folders", values.folders),
    Row("codexBin", "CLAW_CODEX_BIN", Settings, "codex_bin", values.program),
    Row("profilesFile", "CLAW_PROFILES", Paths, "moved_profiles", values.file),
    Row("model", "CLAW_CODEX_MODEL", Settings, "model", values.word),
    Row("models", "CLAW_CODEX_MODELS", Settings, "models", values.words),
    Row("maxConcurrent", "CLAW_MAX_CONCURRENT", Settings, "max_concurrent", values.whole_number(1, 256)),
    Row(
        "maxQueuedPerChat",
        "CLAW_MAX_QUEUED_PER_CHAT",
        Settings,
        "max_queued_per_chat",
        values.whole_number(1, 10_000),
    ),
    Row("maxMessageAge", None, Settings, "max_message_age", values.seconds),
    Row("silenceTimeout", None, Settings, "silence_timeout", values.seconds),
    Row("discussionAccess", None, Settings, "discussion_access", values.one_of("none", "read", "full")),
    Row("logLevel", "CLAW_LOG_LEVEL", Settings, "log_level", _log_level),
    Row("lang", "CLAW_LANG", Settings, "lang", values.one_of("auto", "en", "zh")),
    Row("webPort", "CLAW_WEB_PORT", WebChat, "chosen_port", values.whole_number(0, 65535)),
    Row("webToken", "CLAW_WEB_TOKEN", WebChat, "token", values.bearer_secret),
    Row("webBanner", "CLAW_WEB_BANNER", WebChat, "banner", values.text),
)
