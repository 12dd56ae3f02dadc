"""Threads between a chat and a terminal: `/sessions all`, adopting one by `/switch`, and `/handoff`.

Each function first decides what it can from the store, and then returns the coroutine that asks the agent.
"""

import re
import shlex
import time
from os.path import realpath
from pathlib import Path

from claw.chat.chat import Chat, Refused, verbatim
from claw.chat.commands.job import Call, Conclusion, Result
from claw.chat.limits import agent_title
from claw.chat.parsing import tidy
from claw.core.capabilities import HandsOff, ListsThreads
from claw.core.turns import AgentError, Failure, Resumption, ThreadFacts
from claw.texts import Say

THREADS_LISTED = 20
SHORT_ID = 8  # characters, from the end: the start of an id is a time, which neighbours share
TITLE_SHOWN = 60  # characters
_SHORT_ID = re.compile(rf"[0-9a-f]{{{SHORT_ID}}}")
_FULL_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_AGES = ((86_400, Say.DAYS_AGO), (3_600, Say.HOURS_AGO), (60, Say.MINUTES_AGO))


def list_recent(call: Call) -> Result:
    """The threads of the chat's folder, whichever program began them."""
    _require_owners_private_chat(call)
    chat, agent, folder = call.chat, _agent_that_lists(call), call.choices.require_project().workspace.folder
    current = call.store.chats.current_threads(chat.key).get(agent)

    async def listing() -> str:
        shown = chat.name(str(folder))
        if not (recent := await _look_up(call, agent, folder)):
            return chat.text(Say.NO_RECENT_THREADS, folder=shown)
        rows = [_row(chat, thread, current) for thread in recent[:THREADS_LISTED]]
        how = chat.text(Say.HOW_TO_ADOPT, id=recent[0].id[-SHORT_ID:])
        return "\n".join([chat.text(Say.RECENT_THREADS, folder=shown), "", *rows, "", how])

    return listing()


def may_adopt(call: Call) -> bool:
    """Only the owner adopts a thread, and a short id counts only where the list can be seen."""
    wanted = tidy(call.argument)
    if _FULL_ID.fullmatch(wanted):
        return _is_owner(call)
    return bool(_SHORT_ID.fullmatch(wanted)) and _is_owner(call) and call.chat.key.kind == "private"


def adopt(call: Call) -> Result:
    """Make a thread that began elsewhere the chat's current one."""
    wanted = tidy(call.argument)
    full_id = wanted if _FULL_ID.fullmatch(wanted) else None
    agent, folder = _agent_that_lists(call), call.choices.require_project().workspace.folder

    async def find() -> Conclusion:
        found = [each for each in await _look_up(call, agent, folder, full_id) if each.id.endswith(wanted)]
        if len(found) != 1:
            raise Refused(call.chat.text(Say.NOT_IN_WORKSPACE if full_id else Say.NOT_A_RECENT_THREAD))
        return lambda: switch_to(call, found[0].id, agent)

    return find()


def switch_to(call: Call, thread: str, agent: str) -> str:
    chat = call.chat
    call.store.chats.switch(chat.key, thread, agent)
    said = chat.text(Say.SWITCHED, id=thread)
    if agent == call.choices.agent:
        return said
    return f"{said} {chat.text(Say.OTHERS_THREAD, agent=agent_title(call.services, agent))}"


def hand_off(call: Call) -> Result:
    """Release the current thread to a terminal. It stays current, so the next prompt takes it back."""
    _require_owners_private_chat(call)
    chat, name, thread = call.chat, call.choices.agent, call.choices.thread
    if name is None or thread is None:
        return chat.text(Say.NOTHING_TO_HAND_OFF)
    folder = call.choices.require_project().workspace.folder

    async def release() -> str:
        try:
            with call.services.pool.agents.using(name) as agent:
                resumption = await agent.hand_off(thread, folder) if isinstance(agent, HandsOff) else None
        except AgentError as error:
            busy = error.failure is Failure.THREAD_BUSY
            raise Refused(chat.text(Say.NOT_RELEASED) if busy else chat.explain(error, name)) from error
        if resumption is None:
            return chat.text(Say.NO_RESUME_COMMAND, agent=agent_title(call.services, name))
        return chat.text(Say.HANDED_OFF, command=verbatim(shell_line(resumption), "sh"))

    return release()


def shell_line(resumption: Resumption) -> str:
    variables = "".join(f"{name}={shlex.quote(value)} " for name, value in resumption.variables.items())
    return f"cd {shlex.quote(str(resumption.folder))} && {variables}{shlex.join(resumption.argv)}"


def _is_owner(call: Call) -> bool:
    return call.services.roster(call.chat).is_owner(call.message.ref.sender)


def _require_owners_private_chat(call: Call) -> None:
    if call.chat.key.kind != "private" or not _is_owner(call):
        raise Refused(call.chat.text(Say.HANDOVER_IS_PRIVATE))


def _agent_that_lists(call: Call) -> str:
    """The chat's own agent if it can list threads, or else the first that can."""
    agents = call.services.pool.agents
    enabled = (agents.main, *(profile.name for profile in call.services.profiles.enabled()))
    if not (able := [name for name in enabled if agents.traits(name).lists_threads]):
        raise Refused(call.chat.text(Say.NO_CODEX_HERE))
    return next((name for name in able if name == call.choices.agent), able[0])


async def _look_up(call: Call, name: str, folder: Path, full_id: str | None = None) -> list[ThreadFacts]:
    """That thread, or without an id the agent's recent ones, as far as they belong to the folder."""
    try:
        with call.services.pool.agents.using(name) as agent:
            if not isinstance(agent, ListsThreads):
                return []
            found = [await agent.describe_thread(full_id)] if full_id else await agent.recent_threads(folder)
    except AgentError as error:
        raise Refused(call.chat.explain(error, name)) from error
    return [thread for thread in found if thread and realpath(thread.folder) == realpath(folder)]


def _row(chat: Chat, thread: ThreadFacts, current: str | None) -> str:
    title = " ".join(thread.title.replace("`", " ").split())
    if len(title) > TITLE_SHOWN:
        title = title[: TITLE_SHOWN - 1] + "…"
    shown = chat.name(title) if title else chat.text(Say.UNTITLED)
    row = f"- `{thread.id[-SHORT_ID:]}` · {shown} · {_age(chat, time.time() - thread.used_at)}"
    return row + (chat.text(Say.CURRENT) if thread.id == current else "")


def _age(chat: Chat, seconds: float) -> str:
    for unit, phrase in _AGES:
        if seconds >= unit:
            return chat.text(phrase, count=int(seconds // unit))
    return chat.text(Say.JUST_NOW)
