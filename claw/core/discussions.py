"""The seam between the router and the discussions."""

from typing import Protocol

from claw.core.inbound import Frame


class Discussions(Protocol):
    """The discussions of this node, as the router sees them."""

    @property
    def live(self) -> int:
        """How many discussions have an actor now."""

    def deliver_nowait(self, frame: Frame, *, from_coordinator: bool) -> None:
        """Take a recorded frame from the coordinator or an allowed user. It never waits, and never raises."""
