"""A chat's background commands: those that its threads started, and that outlive their turns."""

from collections.abc import Iterable, Sequence

from claw.chat.chat import Chat
from claw.core.capabilities import (
    AgentRegistry,
    BackgroundCommand,
    StopReport,
    background_commands,
    end_commands,
)
from claw.core.keys import ChatKey
from claw.core.recent import Recent
from claw.core.turns import CommandsEnded
from claw.store.store import Store
from claw.texts import Say

COMMANDS_LISTED = 10  # in one message

# Threads that a chat answers for, though its list does not show them: delegated ones, and deleted ones. No
# command outlives claw, so they need not be stored. The key is the chat, the agent and the thread.
UnlistedThreads = Recent[tuple[ChatKey, str, str], None]


class BackgroundCommands:
    """Lists and ends the commands of all of one chat's threads, in every project."""

    def __init__(self, chat: Chat, store: Store, agents: AgentRegistry, unlisted: UnlistedThreads) -> None:
        self._chat = chat
        self._store = store
        self._agents = agents
        self._unlisted = unlisted

    def include(self, agent: str, thread: str) -> None:
        """Take in a thread that is not in the chat's list, or is about to leave it."""
        self._unlisted[self._chat.key, agent, thread] = None

    def threads(self) -> list[tuple[str, str]]:
        """Each as its agent and its id. It reads the store."""
        key = self._chat.key
        unlisted = [(agent, thread) for chat, agent, thread in self._unlisted if chat == key]
        return [*self._store.chats.threads_everywhere(key), *unlisted]

    def running(self) -> list[BackgroundCommand]:
        """The oldest first. It reads the store."""
        found = (each for thread in self.threads() for each in background_commands(self._agents, *thread))
        return sorted(found, key=lambda command: command.seconds, reverse=True)

    def describe(self) -> str:
        """Those that run, each with its age, or nothing. It reads the store."""
        return _listing(self._chat, [self._with_age(command) for command in self.running()])

    async def end(self, threads: Iterable[tuple[str, str]]) -> list[str]:
        """End these threads' commands, and return sentences that say no more than the agents verified."""
        reports = [await end_commands(self._agents, agent, thread) for agent, thread in threads]
        return _report(self._chat, reports)

    def _with_age(self, command: BackgroundCommand) -> str:
        chat = self._chat
        return chat.text(Say.COMMAND_AGE, name=chat.name(command.label), minutes=int(command.seconds // 60))


def ended_notice(chat: Chat, ended: CommandsEnded) -> str:
    """What the chat is told when commands were ended without a /stop."""
    why = chat.text(Say[f"BECAUSE_{ended.why.upper()}"])
    return chat.text(Say.COMMANDS_WERE_ENDED, commands=_names(chat, ended.labels), why=why)


def _report(chat: Chat, reports: Sequence[StopReport]) -> list[str]:
    sentences = []
    if ended := [label for report in reports for label in report.ended]:
        sentences.append(chat.text(Say.STOPPED_COMMANDS, commands=_names(chat, ended)))
    if survivors := [label for report in reports for label in report.survivors]:
        sentences.append(chat.text(Say.COMMANDS_SURVIVED, commands=_names(chat, survivors)))
    elif reports and not ended and all(report.is_complete for report in reports):
        sentences.append(chat.text(Say.NO_COMMANDS_LEFT))
    return sentences


def _names(chat: Chat, labels: Sequence[str]) -> str:
    return _listing(chat, [chat.name(label) for label in labels])


def _listing(chat: Chat, items: Sequence[str]) -> str:
    shown, more = chat.listed(items[:COMMANDS_LISTED]), len(items) - COMMANDS_LISTED
    return chat.text(Say.AND_MORE_COMMANDS, shown=shown, count=more) if more > 0 else shown
