"""TEMPORARY: use `claw.config.keys`."""

from claw.config.keys import MODE_KEY, PROFILE_KEY

__all__ = ["MODE_KEY", "PROFILE_KEY", "ROUTING"]
ROUTING = (MODE_KEY, PROFILE_KEY)  # TEMPORARY
