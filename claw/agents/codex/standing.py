"""TEMPORARY."""

from claw.agents.codex.settings import SettingsCache as Standing  # noqa: F401  # TEMPORARY
