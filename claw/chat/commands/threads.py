"""`/new`, `/sessions`, `/switch` and `/delete`: a chat's own threads."""

import re
from collections.abc import Mapping, Sequence
from functools import partial

from claw.chat.agent_names import how_to_enable, label_of, title_of
from claw.chat.chat import MAX_BUTTONS, Chat, Refused
from claw.chat.commands import handover
from claw.chat.commands.agent import available_agents
from claw.chat.commands.handover import switch_to
from claw.chat.commands.job import Call, Conclusion, Result
from claw.chat.commands.menus import digest, is_key_for, key_for, reply_with_menu
from claw.chat.commands.thread_titles import THREADS_LISTED, TitleLookup, age, switch_button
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
    lookup = TitleLookup(call, threads[:THREADS_LISTED])

    async def find_titles() -> Conclusion:
        return partial(_show, call, threads, await lookup.titles())

    return find_titles()


def _show(call: Call, threads: Sequence[ThreadRow], titles: Mapping[str, str]) -> None:
    chat, agent = call.chat, call.choices.agent
    listed, rows, buttons = threads[:THREADS_LISTED], [], []
    names_agents = any(thread.agent != agent for thread in listed)
    for number, thread in enumerate(listed, start=1):
        title, is_current = titles[thread.id], thread.agent == agent and thread.is_current
        row = chat.name(title) if title else _untitled(chat, thread, title_of(thread.agent))
        row += f" · {age(chat, thread.used_at)}" + f" · {title_of(thread.agent)}" * bool(
            title and names_agents
        )
        row += chat.text(Say.CURRENT) * is_current
        rows.append(f"{number}. {row}\n    `{thread.id}`")  # scripts read the whole id
        key = digest(thread.id) if _LIST_NUMBER.fullmatch(thread.id) else key_for(thread.id)
        name = f"{number}. {title or _untitled(chat, thread, label_of(thread.agent))}"
        buttons.append(switch_button(chat, key, name, thread.used_at, is_current=is_current))
    can_switch = len(threads) > 1 or threads[0].id != call.choices.thread
    must_type = not chat.shows_offers or len(threads) > MAX_BUTTONS
    parts = [
        sentences(chat.text(Say.HOW_TO_SWITCH) * (can_switch and must_type), chat.text(Say.THREADS)),
        "\n".join(rows),
        chat.text(Say.OLDER_THREADS, count=len(threads) - len(listed)) * (len(threads) > len(listed)),
    ]
    menu = (chat.text(Say.WHICH_TO_CONTINUE), buttons[:MAX_BUTTONS] if can_switch else [])
    reply_with_menu(call, parts, menu, urgent=True)


def _untitled(chat: Chat, thread: ThreadRow, agent: str) -> str:
    """What stands in for a title."""
    phrase = Say.THREAD_OF_ONE_TASK if thread.turns == 1 else Say.THREAD_OF_TASKS
    return chat.text(phrase, agent=agent, turns=thread.turns)


def switch(call: Call) -> Result:
    chat = call.chat
    try:
        thread = _find(call)
    except Refused:
        if handover.may_adopt(call):
            return handover.adopt(call)
        raise
    if thread.agent not in available_agents(call.services):
        cure = how_to_enable(chat, thread.agent, call.services.profiles.all())
        raise Refused(
            sentences(chat.text(Say.THREADS_AGENT_IS_GONE, agent=title_of(thread.agent)), cure or "")
        )
    lookup = TitleLookup(call, [thread])

    async def find_title() -> Conclusion:
        return partial(switch_to, call, thread.id, thread.agent, (await lookup.titles())[thread.id])

    return find_title()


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
        found = [each for each in threads if is_key_for(call.argument, each.id)]
    if not found and not _LIST_NUMBER.fullmatch(wanted) and not call.message.pressed:
        found = [each for each in threads if each.id.lower().startswith(wanted) or each.alias == wanted]
    if len(found) != 1:
        raise Refused(chat.text(Say.AMBIGUOUS_THREAD if found else Say.NO_SUCH_THREAD, count=len(found)))
    return found[0]
