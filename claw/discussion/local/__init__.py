"""A roundtable of the user's own agents, in which claw itself is the coordinator.

`rules` decides who is next, `coordinator` runs those turns, and `record` is what is known between rounds.
"""

from claw.discussion.local.coordinator import LocalRoundtables

__all__ = ["LocalRoundtables"]
