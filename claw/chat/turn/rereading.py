"""Finding the edits of a waiting prompt, on a service that does not report them."""

import trio
from msgspec.structs import replace

from claw.chat.chat import Chat, Refused
from claw.chat.joining import join, parts_of
from claw.chat.offers import Retried
from claw.chat.parsing import command_in, slash_word_in
from claw.chat.services import Services
from claw.core.errors import ClawError
from claw.core.inbound import Event, Message
from claw.core.log import log
from claw.texts import Say

REREAD_AFTER = 2.0  # seconds of waiting; nobody edits sooner, and each look costs a call
TIMEOUT = 5.0  # seconds; the turn holds a slot meanwhile


async def reread(services: Services, chat: Chat, event: Event, arrived_at: float) -> Message | None:
    """The message as it reads now. None if it is unchanged, or the service cannot say. Raises `Refused`."""
    link = services.copies.get(chat.key.account)
    has_waited = isinstance(event, Retried) or trio.current_time() - arrived_at >= REREAD_AFTER
    if not (link and chat.abilities.hides_edits and has_waited and isinstance(event, Message)):
        return None
    parts = list(parts_of(event))
    try:
        with trio.fail_after(TIMEOUT):
            for place, part in enumerate(parts):
                if not (part.text and part.source):
                    continue  # only words can be edited
                if (copy := await link.fetch_copy(chat.key, part.ref, part.source)) is None:
                    raise Refused(chat.text(Say.MESSAGE_DELETED))
                parts[place] = replace(part, text=copy.text, attachments=copy.attachments)
    except (ClawError, trio.TooSlowError):
        log.warning("waiting message not read again", chat=chat.key.tag, msg=event.ref.id)
    if tuple(parts) == parts_of(event):
        return None
    edited = join(parts, under=event)
    if any(command_in(each) or slash_word_in(each) for each in (event, edited)):
        raise Refused(chat.text(Say.EDITED_UNREAD))
    chat.notify(event, chat.text(Say.EDITED))
    return edited
