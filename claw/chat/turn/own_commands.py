"""An agent's own commands: `/compact`, `/review`, and any `/word` that is not one of claw's.

Such a word is one of the agent's commands, a mistyped command, or else the start of an ordinary prompt.
"""

from contextlib import suppress

from msgspec.structs import replace

from claw.chat.agent_names import title_of
from claw.chat.chat import Chat, Refused
from claw.chat.commands.job import Call
from claw.chat.features import own_commands
from claw.chat.foreign_commands import COUNTERPARTS, is_well_known, why_unavailable
from claw.chat.job import Activity, Job, Lane, Placement
from claw.chat.offers import Retried
from claw.chat.parsing import SlashWord, nearest
from claw.chat.questions import new_id
from claw.chat.services import Services
from claw.chat.turn.job import CheckedTurn, Turn
from claw.chat.turn.pending import files_on_their_way
from claw.chat.turn.prompt import Prompt, Setup
from claw.core.features import OwnCommands
from claw.core.inbound import Message
from claw.core.outbound import Button
from claw.core.turns import TurnRequest
from claw.texts import Say, paragraphs
from claw.texts.help import COMMAND_HELP, HELP_BY_ANY_NAME


def compact(call: Call) -> Job:
    return _CommonCommand(
        call.services, call.chat, Prompt.from_command(call.message, call.argument, "compact")
    )


def review(call: Call) -> Job:
    prompt = Prompt.from_command(call.message, call.argument, "review")
    return _CommonCommand(call.services, call.chat, prompt, files_on_their_way(call.activity))


class _CommonCommand(Turn):
    """A command that claw has a name for, and that each agent carries out in its own way."""

    async def _prepare(self) -> Setup:
        chat, setup = self._chat, await super()._prepare()
        commands = await own_commands(self._services.pool.agents, chat, setup.agent, setup.lookup_request)
        if not (commands.can_compact if setup.purpose == "compact" else commands.can_review):
            lacks = Say.CANNOT_COMPACT if setup.purpose == "compact" else Say.CANNOT_REVIEW
            raise Refused(chat.text(lacks, agent=title_of(setup.agent)))
        if setup.purpose == "compact" and setup.thread is None:
            raise Refused(chat.text(Say.NOTHING_TO_COMPACT))
        return setup


class _NotACommand(Refused):
    """A `/word` looks like a command that cannot run. `meant` is one that could."""

    def __init__(self, text: str, meant: str = "") -> None:
        super().__init__(text)
        self.meant = meant


class SlashTurn(CheckedTurn):
    """The job of a message that starts with a `/word` that is not one of claw's commands."""

    lane = Lane.LOOKUPS

    def __init__(
        self, services: Services, chat: Chat, message: Message, word: SlashWord, activity: Activity
    ) -> None:
        super().__init__(services, chat, Prompt.from_message(message), files_on_their_way(activity))
        self._message = message
        self._word = word
        self._is_prompt = False
        if not activity.jobs:  # it is next anyway, so one lookup is enough
            self.placement = Placement.QUEUE

    @property
    def can_steer(self) -> bool:
        return self._is_prompt and super().can_steer

    async def _check(self) -> None:
        """A mistyped `/stop` must not wait for the task that it was meant to stop."""
        if not (agent := self._agent):
            return  # a command ahead of it has yet to decide that
        request = await self._store.retry(lambda: self._choices.next_request(agent))
        with suppress(_LookupFailed):
            self._is_prompt = await self._identify(agent, request) is None

    async def _prepare(self) -> Setup:
        setup = await super()._prepare()
        if self.prompt.purpose == "command":
            return setup
        if (name := await self._identify(setup.agent, setup.lookup_request)) is None:
            return setup
        spoken = self.prompt.text.removeprefix(self._message.text).strip()
        argument = paragraphs(self._word.argument, spoken)
        self.prompt = replace(self.prompt, text=argument, purpose="command", command=name)
        return await super()._prepare()

    async def _identify(self, agent: str, request: TurnRequest) -> str | None:
        """The agent's command that the word names, or None if it starts a prompt. Raises `Refused`."""
        chat, word = self._chat, self._word
        try:
            commands = await own_commands(self._services.pool.agents, chat, agent, request)
        except Refused as why:
            self._refuse_if_mistyped(OwnCommands())
            raise _LookupFailed(str(why)) from why
        names = {each.name.lower(): each.name for each in commands.offered}
        if word.name in names:
            return names[word.name]
        needs_edit, command = word.name in map(str.lower, commands.needs_edit), chat.command(f"/{word.name}")
        not_loaded = Say.COMMAND_NEEDS_EDIT if needs_edit else Say.NO_SUCH_OWN_COMMAND
        if await self._store.retry(lambda: self._has_run_on(agent)):  # so its retry is no prompt
            raise Refused(chat.text(not_loaded, agent=title_of(agent), command=command))
        if needs_edit and not self._is_sent_as_task:
            raise _NotACommand(chat.text(not_loaded, agent=title_of(agent), command=command))
        is_withheld = word.name in map(str.lower, commands.withheld)
        is_lacking = is_well_known(word) or (word.is_doubled and word.name in HELP_BY_ANY_NAME)
        if (is_withheld or is_lacking) and not self._is_sent_as_task:
            why_not = why_unavailable(chat, word.name, title_of(agent), is_withheld=is_withheld)
            raise _NotACommand(why_not, COUNTERPARTS.get(word.name, ""))
        self._refuse_if_mistyped(commands)
        return None

    def _has_run_on(self, agent: str) -> bool:
        """Whether it is the retry of what ran as one of this agent's commands."""
        target = self._store.messages.target(self._chat.key, self.event.ref)
        return target is not None and target.agent == agent

    @property
    def _is_sent_as_task(self) -> bool:
        """Whether the person has taken the offer to send it as a task."""
        return isinstance(self._message, Retried) and bool(self._word.argument)

    def _refuse_if_mistyped(self, commands: OwnCommands) -> None:
        chat, word = self._chat, self._word
        if word.is_doubled or self._is_sent_as_task:  # two slashes also start a comment in code
            return
        is_sentence = word.starts_sentence
        names = [name for name, each in COMMAND_HELP.items() if each.takes == "words" or not is_sentence]
        own = [*(each.name for each in commands.offered), *commands.needs_edit]
        names += (name for name in own if name.lower() not in HELP_BY_ANY_NAME)
        if meant := nearest(word.name, names):
            said = chat.text(
                Say.DID_YOU_MEAN, command=chat.command(f"/{word.name}"), meant=chat.command(f"/{meant}")
            )
            raise _NotACommand(said, meant)

    def _end_refused(self, why: Refused) -> None:
        chat = self._chat
        if not isinstance(why, _NotACommand):
            super()._end_refused(why)
        elif self._word.argument:  # such as "/plans returns 404"
            asked = chat.text(Say.ASK_SEND_AS_TASK)
            offer = self._services.offers.make(chat, self._message, asked, Say.SEND_AS_TASK)
            chat.end_with_offer(self.event, "refused", str(why), offer)
        elif chat.shows_offers and why.meant in COMMAND_HELP:
            command = f"/{why.meant}"
            asked = chat.text(Say.ASK_RUN_MEANT, meant=chat.command(command))
            offer = chat.offer(new_id(), asked, [Button(chat.as_typed(command), command)])
            chat.end_with_offer(self.event, "refused", str(why), offer)
        else:
            chat.end(self.event, "refused", str(why))


class _LookupFailed(Refused):
    """The agent could not be asked for its commands."""
