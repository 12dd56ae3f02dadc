"""`/new`, `/sessions`, `/switch` and `/delete`: a chat's own threads."""

import re

from claw.chat.chat import Refused, clock
from claw.chat.commands import handover
from claw.chat.commands.handover import THREADS_LISTED, switch_to
from claw.chat.commands.job import Call, Result
from claw.chat.limits import agent_title
from claw.chat.parsing import tidy
from claw.chat.turn.pending import drop_pending_files
from claw.store.chats import ThreadRow
from claw.texts import Say, sentences

_LIST_NUMBER = re.compile(r"[1-9][0-9]{0,3}")  # an id that starts like this needs a fifth character


def new(call: Call) -> str:
    chat = call.chat
    if call.argument:
        return chat.text(Say.NEW_TAKES_NOTHING)
    call.store.chats.start_afresh(chat.key)
    return sentences(chat.text(Say.NEW_THREAD), *drop_pending_files(chat, call.store, call.services.files))


def sessions(call: Call) -> Result:
    chat = call.chat
    if tidy(call.argument) in ("all", "--all", "全部", "所有"):
        return handover.list_recent(call)
    if not (threads := call.store.chats.threads(chat.key)):
        return chat.text(Say.NO_THREADS)
    lines, agent = [chat.text(Say.THREADS), ""], call.choices.agent
    for number, thread in enumerate(threads[:THREADS_LISTED], start=1):
        row = chat.text(
            Say.THREAD_ROW, number=number, id=thread.id, turns=thread.turns, time=clock(thread.used_at)
        )
        if thread.agent != agent:
            row += f" · {agent_title(call.services, thread.agent)}"
        elif thread.is_current:
            row += chat.text(Say.CURRENT)
        lines.append(row)
    if len(threads) > THREADS_LISTED:
        lines += ["", chat.text(Say.OLDER_THREADS, count=len(threads) - THREADS_LISTED)]
    return "\n".join(lines)


def switch(call: Call) -> Result:
    try:
        thread = _find(call)
    except Refused:
        if handover.may_adopt(call):
            return handover.adopt(call)
        raise
    return switch_to(call, thread.id, thread.agent)


def delete(call: Call) -> str:
    thread = _find(call)
    call.services.background(call.chat).include(thread.agent, thread.id)
    call.store.chats.forget_thread(call.chat.key, thread.id)
    return call.chat.text(Say.DELETED, id=thread.id)


def _find(call: Call) -> ThreadRow:
    """The chat's own thread that has this list number, id or start of an id. Raises `Refused`."""
    chat = call.chat
    if not (wanted := tidy(call.argument)):
        raise Refused(chat.text(Say.WHICH_THREAD))
    threads = call.store.chats.threads(chat.key)
    if _LIST_NUMBER.fullmatch(wanted):
        found = threads[int(wanted) - 1 : int(wanted)]
    else:
        found = [each for each in threads if each.id.lower().startswith(wanted) or each.alias == wanted]
    if len(found) != 1:
        raise Refused(chat.text(Say.AMBIGUOUS_THREAD if found else Say.NO_SUCH_THREAD, count=len(found)))
    return found[0]
