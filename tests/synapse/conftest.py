"""The mock clock of the link tests."""

from tests.links.conftest import idle_clock

__all__ = ["idle_clock"]
