"""Rules for a service where a mention in a channel is answered in a thread of its own."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from msgspec.structs import replace

from claw.core.inbound import Quote
from claw.core.link import Port
from claw.links.commands import command_name
from claw.links.notes import NotedTable

MAX_THREADS = 500  # past this, the one that was quiet longest needs a mention again
MAX_QUOTED, MAX_QUOTED_CHARACTERS = 30, 4000  # of a thread's earlier messages, and of each
_BEGIN_WORK = ("plan", "review", "race", "roundtable", "branch")

T = TypeVar("T")


def wants_thread(text: str) -> bool:
    """Whether a message outside threads gets one. A command such as `/listen` is for the channel itself."""
    return command_name(text) in ("", *_BEGIN_WORK)


def since_last_mention(messages: Sequence[T], is_mention: Callable[[T], bool]) -> Sequence[T]:
    """The messages of a thread that the agent has not had: those since the bot was last mentioned."""
    return messages[max((at + 1 for at, each in enumerate(messages) if is_mention(each)), default=0) :]


def as_one_quote(messages: Sequence[Quote], names: Mapping[str, str]) -> Quote | None:
    """A thread's first and latest messages, each after its author's name. The files are the first's."""
    if not messages:
        return None
    first, *rest = messages
    paragraphs = (
        (f"{names.get(each.sender) or each.sender}: " if rest else "") + each.text[:MAX_QUOTED_CHARACTERS]
        for each in (first, *rest[-MAX_QUOTED:])
    )
    return replace(first, text="\n\n".join(paragraphs))


class Threads:
    """The threads in which the bot has been addressed. They are kept in a note.

    Someone who is alone with the bot there needs no mention. Once another person has written, they may be
    talking to each other, so a task needs one again.
    """

    def __init__(self, port: Port) -> None:
        self._partners = NotedTable(port, "threads", str, MAX_THREADS)  # the one person in each, or ""

    def partner(self, channel: str, thread: str) -> str | None:
        """Who is alone with the bot there. Empty if there are several, and None if the bot is not there."""
        return self._partners.get(f"{channel}/{thread}")

    def of_channel(self, channel: str) -> list[str]:
        """Its threads, the most recently used last."""
        return [key.partition("/")[2] for key in self._partners if key.startswith(f"{channel}/")]

    def note_speaker(self, channel: str, thread: str, person: str) -> None:
        """Someone has written in a thread, to whomever."""
        if self.partner(channel, thread) not in (None, "", person):
            self.join(channel, thread, {person})

    def join(self, channel: str, thread: str, people: set[str]) -> None:
        """The bot has been addressed in a thread where these people have written."""
        known = self.partner(channel, thread)
        members = {*people} if known is None else {known, *people}
        self._partners.put(f"{channel}/{thread}", members.pop() if len(members) == 1 else "")
