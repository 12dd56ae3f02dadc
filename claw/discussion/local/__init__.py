"""A roundtable of the user's own agents, in which claw plays the coordinator's part."""

from claw.discussion.local.coordinator import LocalRoundtables

__all__ = ["LocalRoundtables"]
