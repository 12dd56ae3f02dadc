"""Long pastes, on a service whose app sends each as a text file. They are the prompt, and not material."""

from contextlib import suppress

import trio
from msgspec.structs import replace

from claw.core.errors import ClawError
from claw.core.files import Download
from claw.core.inbound import Message

MAX_PASTE_BYTES = 200_000  # a longer one is of more use to an agent as a file
TIMEOUT = 20.0  # seconds


async def with_paste(message: Message, name: str, download: Download) -> Message:
    """The message with its file of this name as text. One that cannot be read now stays a file."""
    paste = next((file for file in message.attachments if file.name == name), None)
    if paste is None or paste.size > MAX_PASTE_BYTES:
        return message
    with trio.move_on_after(TIMEOUT), suppress(ClawError, UnicodeError):
        content = bytearray()
        async with download(paste.handle) as chunks:
            async for chunk in chunks:
                content += chunk
                if len(content) > MAX_PASTE_BYTES:
                    return message
        text = "\n\n".join(filter(None, (message.text, content.decode("utf-8-sig"))))
        others = tuple(file for file in message.attachments if file is not paste)
        return replace(message, text=text, attachments=others)
    return message
