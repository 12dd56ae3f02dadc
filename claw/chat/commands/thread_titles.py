"""How a chat shows a thread: by its title, which comes from its agent, and by its age."""

import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress

import trio

from claw.chat.chat import Chat, one_line
from claw.chat.commands.job import Call
from claw.chat.commands.menus import button
from claw.chat.features import consult
from claw.core.features import NamesThreads
from claw.core.outbound import Button
from claw.core.turns import Agent, AgentError, TurnRequest
from claw.store.chats import ThreadRow
from claw.texts import Say

PATIENCE = 3.0  # seconds that one agent may hold up a list
TITLE_SHOWN = 60  # characters
TITLE_ON_BUTTON = 28  # characters, which leave room for the age
THREADS_LISTED = 20
SHORT_ID = 8  # characters, from the end: the start of an id is a time, which neighbours share
_AGES = ((86_400, Say.DAYS_AGO), (3_600, Say.HOURS_AGO), (60, Say.MINUTES_AGO))


class TitleLookup:
    """Finds the titles of a chat's own threads. It reads the store when it is made."""

    def __init__(self, call: Call, threads: Sequence[ThreadRow]) -> None:
        self._agents = call.services.pool.agents
        self._titles = {each.id: short_title(call.store.chats.opening_words(each.id)) for each in threads}
        self._untitled = [each for each in threads if not self._titles[each.id]]
        agents = {each.agent for each in self._untitled}
        self._requests = {agent: call.choices.next_request(agent) for agent in agents}

    async def titles(self) -> dict[str, str]:
        """By id. A title is empty if the thread's agent has none, fails or is slow."""
        with trio.move_on_after(PATIENCE):
            async with trio.open_nursery() as nursery:
                for name in self._requests:
                    nursery.start_soon(self._ask, name)
        return self._titles

    async def _ask(self, name: str) -> None:
        ids = [each.id for each in self._untitled if each.agent == name]

        def method(agent: Agent) -> Callable[[TurnRequest], Awaitable[Mapping[str, str]]] | None:
            if isinstance(agent, NamesThreads):
                return lambda request: agent.thread_titles(request, ids)
            return None

        with suppress(AgentError):
            found = await consult(self._agents, name, self._requests[name], method) or {}
            self._titles |= {thread: short_title(found.get(thread, "")) for thread in ids}


def short_title(words: str) -> str:
    """Only the first paragraph: claw's notes about files, quotes and speakers follow a prompt's own words."""
    return one_line(words.lstrip().partition("\n\n")[0].replace("`", " "), TITLE_SHOWN)


def age(chat: Chat, used_at: float) -> str:
    seconds = time.time() - used_at
    for unit, phrase in _AGES:
        if seconds >= unit:
            return chat.text(phrase, count=int(seconds // unit))
    return chat.text(Say.JUST_NOW)


def switch_button(chat: Chat, key: str, name: str, used_at: float, *, is_current: bool) -> Button:
    label = f"{one_line(name, TITLE_ON_BUTTON)} · {age(chat, used_at)}"
    return button(label, f"/switch {key}", is_current=is_current)
