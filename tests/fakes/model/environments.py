"""Environments that point the real agents at the scripted model."""

from __future__ import annotations

import json
import os
from pathlib import Path

from tests.fakes.model.script import MODEL, Json

DUMMY_KEY = "dummy-key"


_CODEX_FEATURES_OFF = (
    "api_key_model_discovery",
    "apps",
    "browser_use",
    "computer_use",
    "daemon_auto_start",
    "daemon_updates",
    "image_generation",
    "in_app_updates",
    "plugins",
    "remote_plugin",
    "skill_mcp_dependency_install",
    "tool_suggest",
    "unbounded_connection_retries",
)


def _base_env(scratch: Path) -> dict[str, str]:
    home = scratch.resolve() / "home"
    home.mkdir(parents=True, exist_ok=True)
    return {"HOME": str(home), "PATH": os.defpath, "LANG": "C.UTF-8"}


def codex_env(scratch: Path, url: str, *, retries: int | None = 0, extra: str = "") -> dict[str, str]:
    """Write a CODEX_HOME under `scratch` and return the environment that uses it.

    `retries=None` keeps Codex's own retry counts; `extra` is TOML that goes
    between the top-level keys and the first table.
    """
    env = _base_env(scratch)
    home = Path(env["HOME"], ".codex")
    home.mkdir(exist_ok=True)
    limits = [f"request_max_retries = {retries}", f"stream_max_retries = {retries}"]
    lines = [
        f'model = "{MODEL}"',
        'model_provider = "mock"',
        "check_for_update_on_startup = false",
        'web_search = "disabled"',
        'cli_auth_credentials_store = "file"',
        extra,
        "[analytics]\nenabled = false",
        "[feedback]\nenabled = false",
        '[otel]\nexporter = "none"\ntrace_exporter = "none"\nmetrics_exporter = "none"',
        "[features]",
        *(f"{name} = false" for name in _CODEX_FEATURES_OFF),
        "[model_providers.mock]",
        'name = "mock"',
        f'base_url = "{url}/v1"',
        'wire_api = "responses"',
        'env_key = "MOCK_API_KEY"',
        *(limits if retries is not None else []),
    ]
    (home / "config.toml").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return {**env, "CODEX_HOME": str(home), "MOCK_API_KEY": DUMMY_KEY}


def claude_env(scratch: Path, url: str, *, retries: int | None = 0) -> dict[str, str]:
    """Return the environment for Claude Code, its state kept under `scratch`."""
    env = _base_env(scratch)
    return {
        **env,
        "CLAUDE_CONFIG_DIR": str(Path(env["HOME"], ".claude")),
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": DUMMY_KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_TELEMETRY": "1",
        **({} if retries is None else {"CLAUDE_CODE_MAX_RETRIES": str(retries)}),
    }


def opencode_env(scratch: Path, url: str, *, extra: Json | None = None) -> dict[str, str]:
    """Return the environment for OpenCode; `extra` adds top-level configuration keys."""
    provider = {
        "npm": "@ai-sdk/openai-compatible",  # built into the binary
        "options": {"baseURL": f"{url}/v1", "apiKey": DUMMY_KEY},
        "models": {MODEL: {"modalities": {"input": ["text", "image"], "output": ["text"]}}},
    }
    config = {
        "model": f"mock/{MODEL}",
        "small_model": f"mock/{MODEL}",
        "enabled_providers": ["mock"],
        "provider": {"mock": provider},
        "autoupdate": False,
        "share": "disabled",
        "agent": {"title": {"disable": True}},  # or each new session costs a second model call
        **(extra or {}),
    }
    off = ("AUTOUPDATE", "CLAUDE_CODE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH")
    return {
        **_base_env(scratch),
        **{f"OPENCODE_DISABLE_{name}": "1" for name in off},
        "OPENCODE_CONFIG_CONTENT": json.dumps(config),
        "OPENCODE_PURE": "1",
        "npm_config_offline": "true",  # it installs its plugin SDK in the background
    }
