"""`/sessions all`, adopting a thread from a terminal, and `/handoff`, which gives one back."""

import re
import shlex
import time
from os.path import realpath

from claw.chat.chat import Chat
from claw.chat.commands.threads import LISTED, switch_to
from claw.chat.errand import Conclusion
from claw.chat.reading import tidy
from claw.chat.refusal import Refused
from claw.chat.verbatim import fenced
from claw.core.inbound import Message
from claw.core.turns import BUILTIN, AgentError, Failure, Resumption, ThreadFacts
from claw.store.database import persist
from claw.texts import Say

SHORT_ID = 8  # characters, from the end: the start of an id is a time, which neighbours share
TITLE_SHOWN = 60  # characters
_SHORT_ID = re.compile(rf"[0-9a-f]{{{SHORT_ID}}}")
_FULL_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_AGES = ((86_400, Say.DAYS_AGO), (3_600, Say.HOURS_AGO), (60, Say.MINUTES_AGO))


def asks_for_all(typed: str) -> bool:
    return tidy(typed) in ("all", "--all", "全部", "所有")


def may_adopt(chat: Chat, message: Message, typed: str) -> bool:
    """A short id is of use only where the list can be seen."""
    if _FULL_ID.fullmatch(tidy(typed)):
        return chat.roster.is_owner(message.ref.sender)
    return bool(_SHORT_ID.fullmatch(tidy(typed))) and _is_owners_own(chat, message)


async def listing(chat: Chat, message: Message) -> Conclusion:
    await persist(lambda: _require_owners_own(chat, message))
    agent, recent = await _look_up(chat)

    def conclude() -> str:
        folder = chat.name(str(chat.workspace.folder))
        if not recent:
            return chat.words(Say.NO_RECENT_THREADS, folder=folder)
        current = chat.store.chats.current_threads(chat.key).get(agent)
        rows = [_row(chat, thread, current) for thread in recent[:LISTED]]
        how = chat.words(Say.HOW_TO_ADOPT, id=recent[0].id[-SHORT_ID:])
        return "\n".join([chat.words(Say.RECENT_THREADS, folder=folder), "", *rows, "", how])

    return conclude


async def adopt(chat: Chat, typed: str) -> Conclusion:
    wanted = tidy(typed)
    full_id = wanted if _FULL_ID.fullmatch(wanted) else None
    agent, threads = await _look_up(chat, full_id)
    found = [thread for thread in threads if thread.id.endswith(wanted)]

    def conclude() -> str:
        if len(found) != 1:
            raise Refused(chat.words(Say.NOT_IN_WORKSPACE if full_id else Say.NOT_A_RECENT_THREAD))
        return switch_to(chat, found[0].id, agent)

    return conclude


async def hand_off(chat: Chat, message: Message) -> Conclusion:
    """The thread stays the chat's current one, so the next prompt resumes it."""
    await persist(lambda: _require_owners_own(chat, message))
    agent, thread, workspace = await persist(lambda: (chat.agent, chat.thread, chat.workspace))
    if agent is None or thread is None:
        return lambda: chat.words(Say.NOTHING_TO_HAND_OFF)
    try:
        resumption = await chat.runner.agents.named(agent).hand_off(thread, workspace.folder)
    except AgentError as error:
        busy = error.failure is Failure.THREAD_BUSY
        raise Refused(chat.words(Say.NOT_RELEASED) if busy else chat.explain(error, agent)) from error
    if resumption is None:
        return lambda: chat.words(Say.NO_RESUME_COMMAND, agent=agent)
    return lambda: chat.words(Say.HANDED_OFF, command=fenced(shell_line(resumption), "sh"))


def shell_line(resumption: Resumption) -> str:
    variables = "".join(f"{name}={shlex.quote(value)} " for name, value in resumption.variables.items())
    return f"cd {shlex.quote(str(resumption.folder))} && {variables}{shlex.join(resumption.argv)}"


def _is_owners_own(chat: Chat, message: Message) -> bool:
    return chat.key.kind == "private" and chat.roster.is_owner(message.ref.sender)


def _require_owners_own(chat: Chat, message: Message) -> None:
    if not _is_owners_own(chat, message):
        raise Refused(chat.words(Say.HANDOVER_IS_PRIVATE))


async def _look_up(chat: Chat, full_id: str | None = None) -> tuple[str, list[ThreadFacts]]:
    """A Codex, and that thread or else its recent ones, as far as they are of the chat's folder."""
    name, folder = await persist(lambda: (_codex_of(chat), chat.workspace.folder))
    try:
        agent = chat.runner.agents.named(name)
        found = [await agent.describe_thread(full_id)] if full_id else await agent.recent_threads(folder)
    except AgentError as error:
        raise Refused(chat.explain(error, name)) from error
    return name, [thread for thread in found if thread and _is_in(thread, str(folder))]


def _is_in(thread: ThreadFacts, folder: str) -> bool:
    return realpath(thread.folder) == realpath(folder)


def _codex_of(chat: Chat) -> str:
    """The one that the chat talks to, or else one that it can turn to."""
    names = [profile.name for profile in chat.profiles.enabled() if profile.type == "codex"]
    if chat.runner.agents.main == BUILTIN:
        names.insert(0, BUILTIN)
    if not names:
        raise Refused(chat.words(Say.NO_CODEX_HERE))
    return next((name for name in names if name == chat.agent), names[0])


def _row(chat: Chat, thread: ThreadFacts, current: str | None) -> str:
    title = " ".join(thread.title.replace("`", " ").split())
    if len(title) > TITLE_SHOWN:
        title = title[: TITLE_SHOWN - 1] + "…"
    shown = chat.name(title) if title else chat.words(Say.UNTITLED)
    row = f"- `{thread.id[-SHORT_ID:]}` · {shown} · {_age(chat, time.time() - thread.used_at)}"
    return row + (chat.words(Say.CURRENT) if thread.id == current else "")


def _age(chat: Chat, seconds: float) -> str:
    for unit, phrase in _AGES:
        if seconds >= unit:
            return chat.words(phrase, count=int(seconds // unit))
    return chat.words(Say.JUST_NOW)
