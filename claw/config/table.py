"""TEMPORARY: use `claw.config.keys.TOP_LEVEL_KEYS`."""

from types import SimpleNamespace

from claw.config.keys import TOP_LEVEL_KEYS

TABLE = [SimpleNamespace(key=key.name, variable=key.variable) for key in TOP_LEVEL_KEYS]  # TEMPORARY
