"""The classic service: no switches, no heartbeat, and files in RongCloud's own storage."""

from claw.config.settings import ClawMessengerAccount
from claw.core.inbound import Inbound
from claw.core.outbound import AppResponse, File
from claw.links.clawmessenger import app_requests, classic
from claw.links.clawmessenger.events import Node, to_event
from claw.links.clawmessenger.rongcloud import sending
from claw.links.clawmessenger.rongcloud.connection import Connection
from claw.links.clawmessenger.rongcloud.records import Incoming, Outgoing
from claw.links.clawmessenger.service_switches import ALL_ON


class ClassicService:
    relay = None
    shows_activity = False
    switches = ALL_ON
    warning = None

    async def refresh(self, account: ClawMessengerAccount) -> ClawMessengerAccount:
        return await classic.refresh(account)

    async def check_in(self) -> None:
        pass

    async def keep_in_touch(self) -> None:
        pass

    def read(self, message: Incoming, node: Node, now: int) -> Inbound | None:
        return to_event(message, node, now)

    def screen(self, event: Inbound) -> Inbound:
        return event

    def reply(self, response: AppResponse, *, own_id: str, now: int) -> Outgoing:
        return sending.signal("command_result", app_requests.make_reply(response, own_id=own_id, now=now))

    async def upload(self, connection: Connection, file: File) -> Outgoing:
        from claw.links.clawmessenger.rongcloud.uploading import upload  # late, to keep idle memory low

        return await upload(connection, file)
