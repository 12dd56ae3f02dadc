"""Putting an agent's questions to the person who sent its task, and matching their replies to them."""

import time
from dataclasses import dataclass

import trio

from claw.chat.chat import EXCERPT, Chat, Refused, clock, one_line
from claw.chat.questions import (
    TIMED_OUT,
    WITHDRAWN,
    Copy,
    OpenQuestion,
    Questions,
    TooManyQuestions,
    new_inquiry_id,
)
from claw.chat.turn.prompt import Prompt
from claw.chat.turn.responses import describe_response, form_for, read_response
from claw.core.inbound import Message
from claw.core.inquiries import Inquiry, NoResponse, Response
from claw.core.log import log
from claw.core.pool import Slot
from claw.texts import Say

MAX_IN_TURN = 100  # further questions get no answer
CLOCK_SLACK = 1.0  # seconds; Telegram dates a message in whole ones
RECOGNISED_BY = 40  # letters and digits, from the start of a question

_ANSWERED = "answered"


@dataclass(eq=False)
class OpenInquiry:
    """An inquiry that has been put to a chat."""

    inquiry: Inquiry
    question: OpenQuestion
    user: str  # the only one who may answer
    response: Response | NoResponse | None = None
    answered_by: str = ""  # the id of that message

    @property
    def id(self) -> str:
        return self.question.copies[0].form.id

    def came_before(self, message: Message) -> bool:
        """Whether the question could be seen when a message that has just arrived was sent."""
        [copy] = self.question.copies
        if (shown_at := copy.shown_at) is None or copy.chat.missed_question(message.ref.id):
            return False
        # If the store has been failing, the message was held too, and its age leaves that time out.
        was_delayed = shown_at > self.question.asked_at + CLOCK_SLACK
        if was_delayed and message.ref.sent_at + CLOCK_SLACK < time.time() - (trio.current_time() - shown_at):
            return False
        return trio.current_time() - message.age + CLOCK_SLACK >= shown_at


class Inquiries:
    """The questions of one turn. One is shown at a time, so that a reply in words can mean no other.

    The turn gives up its slot while it waits.
    """

    def __init__(self, prompt: Prompt, chat: Chat, questions: Questions, timeout: float) -> None:
        self._prompt = prompt
        self._chat = chat
        self._questions = questions
        self._timeout = timeout
        self._one_at_a_time = trio.StrictFIFOLock()
        self._asked: list[OpenInquiry] = []
        self._timeouts = 0
        self._told_of_secret = False
        self._closed = False

    @property
    def current(self) -> OpenInquiry | None:
        """The question that takes an answer now."""
        return self._asked[-1] if self._asked and self._asked[-1].question.is_open else None

    def describe(self) -> str:
        """What the turn waits for, for `/status`."""
        if (current := self.current) is None:
            return ""
        chat = self._chat
        shown = chat.name(one_line(current.inquiry.text, EXCERPT))
        return chat.text(Say.AN_ANSWER_TO, question=shown, time=clock(current.question.deadline_unix))

    def close(self) -> None:
        """Withdraw the question at once, so that no answer counts while a stopped agent still unwinds."""
        self._closed = True
        for asked in self._asked[-1:]:
            self._questions.close(asked.question, WITHDRAWN)

    async def ask(self, slot: Slot, agent: str, inquiry: Inquiry) -> Response | NoResponse:
        """`agent` is the title of the one that asks."""
        await trio.lowlevel.checkpoint()
        if inquiry.is_secret:
            self._refuse_secret()
            return "secret"
        timeouts, result = self._timeouts, None
        async with slot.paused(), self._one_at_a_time:
            # One that waited behind a question that timed out would only wait as long again.
            result = await self._put(inquiry, agent) if self._timeouts == timeouts else "timed_out"
        return "nobody" if self._closed or result is None else result

    def respond(self, asked: OpenInquiry, message: Message, typed: str) -> bool:
        """Answer with a message's words. False if the question has closed. Raises `Refused`.

        Offered again after a failed write, the same message gives the same result.
        """
        chat = self._chat
        if message.ref.sender != asked.user:
            raise Refused(chat.text(Say.NOT_YOUR_QUESTION))
        if asked.answered_by == message.ref.id:
            return True
        if asked is not self.current:
            return False
        if self._quotes_an_earlier_one(message):
            raise Refused(chat.text(Say.NO_OPEN_QUESTION))
        asked.response, asked.answered_by = read_response(chat, asked.inquiry, typed), message.ref.id
        self._questions.close(asked.question, _ANSWERED)
        return True

    def latest_before(self, message: Message) -> OpenInquiry | None:
        """The question that a message which has just arrived means, if it names none."""
        repeated = (asked for asked in self._asked if asked.answered_by == message.ref.id)
        seen = (asked for asked in reversed(self._asked) if asked.came_before(message))
        return next(repeated, None) or next(seen, None)

    def named(self, question_id: str) -> OpenInquiry | None:
        return next((asked for asked in self._asked if asked.id == question_id), None)

    async def _put(self, inquiry: Inquiry, agent: str) -> Response | NoResponse | None:
        chat = self._chat
        if self._closed or len(self._asked) >= MAX_IN_TURN:
            return None
        try:
            copy = Copy(chat, form_for(chat, new_inquiry_id(), inquiry, agent))
            asked = OpenInquiry(inquiry, self._questions.open([copy], self._timeout), self._prompt.user)
        except TooManyQuestions:
            chat.notify(self._prompt.event, chat.text(Say.TOO_MANY_QUESTIONS))
            return None
        self._asked.append(asked)
        with self._questions.showing(asked.question, lambda _: self._describe_outcome(asked)):
            outcome = await self._questions.wait(asked.question)
        log.info("question settled", chat=chat.key.tag, outcome=outcome)
        if outcome == TIMED_OUT:
            self._timeouts += 1
            return "timed_out"
        return asked.response

    def _describe_outcome(self, asked: OpenInquiry) -> str:
        if isinstance(asked.response, Response):
            return describe_response(self._chat, asked.inquiry, asked.response)
        return self._chat.text(Say[f"QUESTION_{(asked.response or asked.question.outcome or '').upper()}"])

    def _refuse_secret(self) -> None:
        if not self._told_of_secret:
            self._told_of_secret = True
            self._chat.notify(self._prompt.event, self._chat.text(Say.SECRET_REFUSED))

    def _quotes_an_earlier_one(self, message: Message) -> bool:
        """A quote has no id, and its markup is lost, so a question is recognised by its first letters."""
        if not (message.quote and message.quote.is_ours):
            return False
        quoted = _letters(message.quote.text)
        starts = (_letters(asked.inquiry.text)[:RECOGNISED_BY] for asked in self._asked)
        *earlier, current = (bool(start) and start in quoted for start in starts)
        return any(earlier) and not current


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text[:1000]))
