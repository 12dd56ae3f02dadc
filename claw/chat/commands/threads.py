"""Listing a chat's threads, and finding the one that a person means."""

import re

from claw.chat.chat import Chat, clock
from claw.chat.reading import tidy
from claw.chat.refusal import Refused
from claw.store.chats import ThreadRow
from claw.texts import Say

LISTED = 20
_LIST_NUMBER = re.compile(r"[1-9][0-9]{0,3}")  # an id that starts like this needs a fifth character


def listing(chat: Chat) -> str:
    if not (threads := chat.store.chats.threads(chat.key)):
        return chat.words(Say.NO_THREADS)
    lines, agent = [chat.words(Say.THREADS), ""], chat.agent
    for number, thread in enumerate(threads[:LISTED], start=1):
        row = chat.words(
            Say.THREAD_ROW, number=number, id=thread.id, turns=thread.turns, time=clock(thread.used_at)
        )
        if thread.agent != agent:
            row += f" · `{thread.agent}`"
        elif thread.is_current:
            row += chat.words(Say.CURRENT)
        lines.append(row)
    if len(threads) > LISTED:
        lines += ["", chat.words(Say.OLDER_THREADS, count=len(threads) - LISTED)]
    return "\n".join(lines)


def find(chat: Chat, typed: str) -> ThreadRow:
    """By list number, id or the start of an id, among this chat's own threads. Raises `Refused`."""
    wanted = tidy(typed)
    if not wanted:
        raise Refused(chat.words(Say.WHICH_THREAD))
    threads = chat.store.chats.threads(chat.key)
    if _LIST_NUMBER.fullmatch(wanted):
        found = threads[int(wanted) - 1 : int(wanted)]
    else:
        found = [
            thread for thread in threads if thread.id.lower().startswith(wanted) or thread.alias == wanted
        ]
    if len(found) != 1:
        raise Refused(chat.words(Say.AMBIGUOUS_THREAD if found else Say.NO_SUCH_THREAD, count=len(found)))
    return found[0]


def switch_to(chat: Chat, thread: str, agent: str) -> str:
    chat.store.chats.switch(chat.key, thread, agent)
    said = chat.words(Say.SWITCHED, id=thread)
    return said if agent == chat.agent else f"{said} {chat.words(Say.OTHERS_THREAD, agent=agent)}"
