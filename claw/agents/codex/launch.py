"""TEMPORARY."""

from claw.agents.codex.probe import find_codex, off_path_codex  # TEMPORARY

__all__ = ["find_codex", "off_path_codex"]
