"""Threads between a chat and a terminal: `/sessions all`, adopting one by `/switch`, and `/handoff`.

Each function first decides what it can from the store, and then returns the coroutine that asks the agent.
"""

import re
import shlex
from collections.abc import Sequence
from functools import partial
from os.path import realpath
from typing import NamedTuple

import trio

from claw.chat.agent_names import label_of, title_of
from claw.chat.chat import MAX_BUTTONS, Refused, verbatim
from claw.chat.commands.agent import available_agents, move_to
from claw.chat.commands.job import Call, Conclusion, Result
from claw.chat.commands.menus import reply_with_menu
from claw.chat.commands.thread_titles import (
    PATIENCE,
    SHORT_ID,
    THREADS_LISTED,
    age,
    short_title,
    switch_button,
)
from claw.chat.features import LOOKUP_TIMEOUT
from claw.chat.parsing import tidy
from claw.core.capabilities import HandsOff, ListsThreads
from claw.core.turns import THREAD_UUID, AgentError, Failure, Resumption, ThreadFacts
from claw.texts import Say, sentences

_SHORT_ID = re.compile(rf"[0-9a-f]{{{SHORT_ID}}}")


class _Found(NamedTuple):
    """A thread that an agent knows of."""

    facts: ThreadFacts
    agent: str


class _Search:
    """Asks every agent that lists threads for those of the chat's folder, all at the same time."""

    def __init__(self, call: Call) -> None:
        """Raises `Refused` if no agent lists threads."""
        self._chat, self._agents = call.chat, call.services.pool.agents
        self.folder = call.choices.require_project().workspace.folder
        able = [name for name in available_agents(call.services) if self._agents.traits(name).lists_threads]
        if not able:
            raise Refused(call.chat.text(Say.NO_CODEX_HERE))
        current = call.choices.agent
        self._names = sorted(able, key=lambda name: name != current)
        self._owners = {thread.id: thread.agent for thread in call.store.chats.threads(call.chat.key)}
        self._answers: dict[str, list[ThreadFacts]] = {}
        self._errors: dict[str, AgentError] = {}

    async def run(self, full_id: str | None = None) -> list[_Found]:
        """That thread, or without an id the recent ones, last used first."""
        with trio.move_on_after(LOOKUP_TIMEOUT) as waiting:
            async with trio.open_nursery() as nursery:
                for name in self._names:
                    nursery.start_soon(self._ask, name, full_id, waiting)
        # Two profiles of one program see the same threads. The agent that has had one in this chat keeps it.
        found: dict[str, _Found] = {}
        for name in self._names:
            for thread in self._answers.get(name, ()):
                if thread.id not in found or self._owners.get(thread.id) == name:
                    found[thread.id] = _Found(thread, name)
        return sorted(found.values(), key=lambda each: -each.facts.used_at)

    async def _ask(self, name: str, full_id: str | None, waiting: trio.CancelScope) -> None:
        found: Sequence[ThreadFacts | None] = ()
        try:
            with self._agents.using(name) as agent:
                if isinstance(agent, ListsThreads) and full_id:
                    found = [await agent.describe_thread(full_id)]
                elif isinstance(agent, ListsThreads):
                    found = await agent.recent_threads(self.folder)
        except AgentError as error:
            self._errors[name] = error
            return
        self._answers[name] = [t for t in found if t and realpath(t.folder) == realpath(self.folder)]
        if self._answers[name]:  # there is something to show, so a slow agent is not waited for
            waiting.deadline = min(waiting.deadline, trio.current_time() + PATIENCE)

    def gaps(self) -> list[str]:
        """A paragraph for each agent that gave no answer."""
        chat = self._chat
        return [
            sentences(
                chat.text(Say.THREADS_UNKNOWN, agent=title_of(name)),
                chat.explain(self._errors[name], name) if name in self._errors else chat.text(Say.ASK_AGAIN),
            )
            for name in self._names
            if name not in self._answers
        ]

    def refusal(self, why: str) -> Refused:
        return Refused("\n\n".join([why] * bool(self._answers) + self.gaps()))


def list_recent(call: Call) -> Result:
    """The threads of the chat's folder, whichever program began them."""
    _require_owners_private_chat(call)
    search = _Search(call)

    async def listing() -> Conclusion:
        return partial(_show_recent, call, search, (await search.run())[:THREADS_LISTED])

    return listing()


def _show_recent(call: Call, search: _Search, recent: Sequence[_Found]) -> str | None:
    chat, agent, current = call.chat, call.choices.agent, call.choices.thread
    folder, rows, buttons = chat.name(str(search.folder)), [], []
    if not recent and search.gaps():
        raise search.refusal(chat.text(Say.NO_RECENT_THREADS, folder=folder))
    if not recent:
        return chat.text(Say.NO_RECENT_THREADS, folder=folder)
    names_agents = any(each.agent != agent for each in recent)
    for thread, owner in recent:
        title, short, is_current = short_title(thread.title), thread.id[-SHORT_ID:], thread.id == current
        row = f"- `{short}` · {chat.name(title) if title else chat.text(Say.UNTITLED)}"
        row += f" · {age(chat, thread.used_at)}" + f" · {title_of(owner)}" * names_agents
        rows.append(row + chat.text(Say.CURRENT) * is_current)
        key = thread.id if THREAD_UUID.fullmatch(thread.id) else short
        name = title or f"{label_of(owner)} {short}"
        buttons.append(switch_button(chat, key, name, thread.used_at, is_current=is_current))
    must_type = not chat.shows_offers or len(recent) > MAX_BUTTONS
    parts = [
        chat.text(Say.RECENT_THREADS, folder=folder),
        "\n".join(rows),
        chat.text(Say.HOW_TO_ADOPT, id=recent[0].facts.id[-SHORT_ID:]) * must_type,
        *search.gaps(),
    ]
    reply_with_menu(call, parts, (chat.text(Say.WHICH_TO_ADOPT), buttons[:MAX_BUTTONS]), urgent=True)
    return None


def may_adopt(call: Call) -> bool:
    """Only the owner adopts a thread, and a short id counts only where the list can be seen."""
    wanted = tidy(call.argument)
    if THREAD_UUID.fullmatch(wanted):
        return call.is_from_owner
    return bool(_SHORT_ID.fullmatch(wanted)) and call.is_from_owner_in_private


def adopt(call: Call) -> Result:
    """Make a thread that began elsewhere the chat's current one."""
    wanted = tidy(call.argument)
    full_id = wanted if THREAD_UUID.fullmatch(wanted) else None
    search = _Search(call)

    async def find() -> Conclusion:
        return partial(
            conclude, [each for each in await search.run(full_id) if each.facts.id.endswith(wanted)]
        )

    def conclude(found: list[_Found]) -> str:
        if len(found) != 1:
            raise search.refusal(call.chat.text(Say.NOT_IN_WORKSPACE if full_id else Say.NOT_A_RECENT_THREAD))
        [(thread, agent)] = found
        return switch_to(call, thread.id, agent, short_title(thread.title))

    return find()


def switch_to(call: Call, thread: str, agent: str, title: str) -> str:
    """Make a thread the current one, and its agent the chat's."""
    chat = call.chat
    call.store.chats.switch(chat.key, thread, agent)
    titled = chat.text(Say.TITLE_BEFORE_THREAD, title=chat.name(title)) if title else ""
    said = chat.text(Say.SWITCHED, title=titled, id=thread)
    if agent == call.choices.agent:
        return said
    move_to(call, agent)
    return sentences(said, chat.text(Say.NOW_ANSWERS, agent=title_of(agent)))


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
            return chat.text(Say.NO_RESUME_COMMAND, agent=title_of(name))
        return chat.text(Say.HANDED_OFF, command=verbatim(shell_line(resumption), "sh"))

    return release()


def shell_line(resumption: Resumption) -> str:
    variables = "".join(f"{name}={shlex.quote(value)} " for name, value in resumption.variables.items())
    return f"cd {shlex.quote(str(resumption.folder))} && {variables}{shlex.join(resumption.argv)}"


def _require_owners_private_chat(call: Call) -> None:
    if not call.is_from_owner_in_private:
        raise Refused(call.chat.text(Say.HANDOVER_IS_PRIVATE))
