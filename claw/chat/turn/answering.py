"""A person's answer to an agent's question: an ordinary message, a press, or `/answer`."""

import re

from claw.chat.chat import Chat, Refused
from claw.chat.commands.job import Call
from claw.chat.job import Activity, Job, Lane
from claw.chat.questions import INQUIRY_ID
from claw.chat.services import Services
from claw.chat.turn.inquiries import Inquiries, OpenInquiry
from claw.chat.turn.job import CheckedTurn, Turn
from claw.chat.turn.prompt import Prompt
from claw.chat.turn.voice import NotHeard, without_labels
from claw.core.inbound import Message
from claw.texts import Say, sentences

_NAMED = re.compile(rf"({INQUIRY_ID.pattern})\b\s*(.*)", re.DOTALL | re.IGNORECASE)


class Answering(CheckedTurn):
    """The job of a message that answers a question. If that closes first, the message is a task instead."""

    lane = Lane.ANSWERS

    def __init__(
        self, services: Services, chat: Chat, message: Message, inquiries: Inquiries, asked: OpenInquiry
    ) -> None:
        super().__init__(services, chat, Prompt.from_message(message))
        self._message = message
        self._inquiries = inquiries
        self._asked = asked

    def with_message(self, message: Message) -> Job:
        """The job for the same answer, after an edit or with more pieces of a long paste."""
        if not _is_only_words(Prompt.from_message(message)):
            return Turn(self._services, self._chat, Prompt.from_message(message))
        return Answering(self._services, self._chat, message, self._inquiries, self._asked)

    async def _check(self) -> None:
        if self._message.may_be_cut:
            await self._companions.wait()
        await self._put_into_words()
        await self._store.retry(self._answer, after=self._chat.key)

    def _answer(self) -> None:
        """The answer counts in the transaction that ends its message."""
        if not self.is_working:
            return
        with self._store.transaction():
            if not self._roster.allows(self.prompt.user):
                raise Refused(self._chat.text(Say.SENDER_REVOKED))
            if not self._inquiries.respond(self._asked, self._message, without_labels(self.prompt.text)):
                return
            self._chat.end(self.event, "answered")
        self._ended = True

    def _may_run_later(self, why: Refused) -> bool:
        """A retry would be a task, and leave the question open."""
        return not self._asked.question.is_open and super()._may_run_later(why)

    def _refusal(self, why: Refused) -> str:
        if isinstance(why, NotHeard) and self._asked.question.is_open:
            return sentences(str(why), self._chat.text(Say.ANSWER_AGAIN))
        return str(why)


def answering(services: Services, chat: Chat, message: Message, activity: Activity) -> Job | None:
    """The job for a message that has just arrived, if it answers the running turn's question."""
    prompt, turn = Prompt.from_message(message), activity.current
    if not (isinstance(turn, Turn) and (asked := turn.inquiries.current) and asked.user == prompt.user):
        return None
    if prompt.origin != "person" or message.pressed or not prompt.has_words:
        return None
    if asked.came_before(message):
        turn.share_purpose(message)
        if _is_only_words(prompt):
            return Answering(services, chat, message, turn.inquiries, asked)
    chat.notify(message, chat.text(Say.QUESTION_STILL_OPEN), goes_stale=True)
    return None


def answer(call: Call) -> None:
    """`/answer [id] <words>`. The question shows its outcome, so there is no reply."""
    turn, message = call.activity.current, call.message
    inquiries = turn.inquiries if isinstance(turn, Turn) else None
    if named := _NAMED.fullmatch(call.argument):
        asked, typed = inquiries and inquiries.named(named[1].lower()), named[2]
    else:
        asked, typed = inquiries and inquiries.latest_before(message), call.argument
    if not (inquiries and asked and inquiries.respond(asked, message, typed)):
        raise Refused(call.chat.text(Say.NO_OPEN_QUESTION))


def _is_only_words(prompt: Prompt) -> bool:
    """An agent cannot take files or forwards as an answer. Those of a quoted message are left out."""
    has_own_words = bool(prompt.text.strip() or prompt.attachments)
    return has_own_words and not prompt.forwards and all(file.is_voice for file in prompt.attachments)
