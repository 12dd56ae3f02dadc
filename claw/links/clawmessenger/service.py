"""All that the link needs to know about which of the vendor's two services it is on."""

from typing import Protocol

from claw.config.settings import ClawMessengerAccount
from claw.core.inbound import Inbound
from claw.core.outbound import AppResponse, File
from claw.links.clawmessenger.events import Node
from claw.links.clawmessenger.relay import Relay
from claw.links.clawmessenger.rongcloud.connection import Connection
from claw.links.clawmessenger.rongcloud.records import Incoming, Outgoing
from claw.links.clawmessenger.service_switches import Switches


class Service(Protocol):
    """A call to the service's server raises `ServiceUnavailable` or `ServiceRefused`."""

    @property
    def relay(self) -> Relay | None:
        """None if the server hands out no turns."""

    @property
    def shows_activity(self) -> bool:
        """Whether a stream's frames may list the tools at work."""

    @property
    def switches(self) -> Switches:
        """What the owner allows in the app, as last heard."""

    @property
    def warning(self) -> str | None:
        """What `claw status` should say although the link is connected."""

    async def refresh(self, account: ClawMessengerAccount) -> ClawMessengerAccount:
        """Return the account with a new token."""

    async def check_in(self) -> None:
        """Learn what must be known before the first message of a connection is read."""

    async def keep_in_touch(self) -> None:
        """Run beside a connection, for as long as there is something to do."""

    def read(self, message: Incoming, node: Node, now: int) -> Inbound | None:
        """None for what claw has no use for."""

    def screen(self, event: Inbound) -> Inbound:
        """Mark the event as `barred` if the switches shut it out. Every event passes here."""

    def reply(self, response: AppResponse, *, own_id: str, now: int) -> Outgoing: ...

    async def upload(self, connection: Connection, file: File) -> Outgoing:
        """Store a file, and return the message that points to it. Raises `SendLater` or `SendRefused`."""


def service_for(account: ClawMessengerAccount) -> Service:
    """Only the one in use is imported."""
    if account.credential is None:
        from claw.links.clawmessenger.service_classic import ClassicService

        return ClassicService()
    from claw.links.clawmessenger.service_paired import PairedService

    return PairedService(account)
