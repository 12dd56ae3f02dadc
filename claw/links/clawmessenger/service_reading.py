"""Where the paired service's messages read differently from the classic one's. No I/O."""

import re

from msgspec.structs import replace

from claw.config.settings import ClawMessengerAccount
from claw.core.files import Attachment
from claw.core.inbound import Inbound, Invitation, Message, Unsupported
from claw.links.clawmessenger.events import Node, to_event
from claw.links.clawmessenger.media import FILE_MESSAGE
from claw.links.clawmessenger.paired import resolve
from claw.links.clawmessenger.rongcloud.records import Conversation, Incoming

_LITERAL = ("RC:TxtMsg", "RC:ReferenceMsg", FILE_MESSAGE)
_USE_MODEL = re.compile(r"\s*[/／]use-model(?:\s+(?:[^\s/]+/)?(.*))?", re.IGNORECASE | re.DOTALL)


def read(message: Incoming, node: Node, now: int, account: ClawMessengerAccount) -> Inbound | None:
    match event := to_event(message, node, now, literal=_LITERAL):
        case Invitation():
            return None  # a room is joined when the coordinator hands out a turn in it
        case Message() | Unsupported() if message.conversation != Conversation.PRIVATE:
            # The server picks who speaks. This goes on so that a pairing code in it is spent.
            return replace(event, addressed=False)
        case Message() if event.chat.kind != "private":
            return None  # the classic service's way to relay a room
        case Message():
            quote = event.quote and replace(event.quote, attachments=_whole(event.quote.attachments, account))
            files = _whole(event.attachments, account)
            return replace(event, text=_as_command(event.text), attachments=files, quote=quote)
    return event


def _as_command(text: str) -> str:
    found = _USE_MODEL.fullmatch(text)
    return f"/model {found[1] or ''}".strip() if found else text


def _whole(files: tuple[Attachment, ...], account: ClawMessengerAccount) -> tuple[Attachment, ...]:
    return tuple(replace(file, url=resolve(account, file.url)) for file in files)
