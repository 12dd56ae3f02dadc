"""`/queue`. Of other chats it gives a count, and never a word."""

import trio

from claw.chat.chat import Chat, Work
from claw.chat.errand import Activity
from claw.chat.roundtable import checkpoints
from claw.core.inbound import Message
from claw.texts import Say

LISTED = 20
EXCERPT = 60  # characters


def listing(chat: Chat, activity: Activity) -> str:
    parts = chat.rows(checkpoints.facts(chat))
    if activity.current and activity.running_since is not None:
        seconds = round(trio.current_time() - activity.running_since)
        parts.append(chat.words(Say.QUEUE_RUNNING, seconds=seconds, what=_excerpt(chat, activity.current)))
    elif activity.current:
        parts.append(chat.words(Say.QUEUE_NEXT, what=_excerpt(chat, activity.current)))
    rows = [f"{place}. {_excerpt(chat, work)}" for place, work in enumerate(activity.waiting[:LISTED], 1)]
    parts.append("\n".join(rows) or chat.words(Say.QUEUE_EMPTY))
    if len(activity.waiting) > LISTED:
        parts.append(chat.words(Say.QUEUE_MORE, count=len(activity.waiting) - LISTED))
    if elsewhere := sum(message.chat != chat.key for message in chat.store.messages.unfinished()):
        parts.append(chat.words(Say.QUEUE_ELSEWHERE, count=elsewhere))
    return "\n\n".join(parts)


def _excerpt(chat: Chat, work: Work) -> str:
    if not isinstance(work, Message):
        return chat.words(Say.FROM_THE_APP)
    if not (text := work.text.strip()):
        return chat.names(work.attachments)
    return chat.name(text[:EXCERPT] + "…" * (len(text) > EXCERPT))
