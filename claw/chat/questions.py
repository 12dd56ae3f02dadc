"""The broker of every question that claw puts to a person: approvals, inquiries and checkpoints.

A question has an id and some options. Each option is a chat command, shown as a button where the link has
them. A question is closed once, by an answer, a timeout, a stop or a restart, and its buttons then go away.
One that several people may answer has a copy in each one's chat. The first answer closes them all.
"""

import re
import secrets
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

import trio
from msgspec import Struct

from claw.chat.chat import Chat
from claw.chat.names import Names
from claw.core.keys import ChatKey
from claw.core.outbound import MAX_QUESTION_BYTES, Button, Question, Settled, Text
from claw.store.store import Store
from claw.texts import Say

MIX_UP = 3.0  # seconds after a question closes, in which an answer without an id may still have meant it
MIX_UP_WITH_ANOTHER = 60.0  # the same if someone else answered it, which is easily missed while typing
MAX_OPEN = 256  # that a task waits for, in all chats

INQUIRY_ID = re.compile(r"q[0-9a-f]{8}")  # no approval's id looks like this

TIMED_OUT, WITHDRAWN = "timed_out", "withdrawn"  # the outcomes that are no answer

Objection = Literal["not_owner", "not_open", "unclear"]


class TooManyQuestions(Exception):
    """There is no room for another open question."""


class Form(Struct, frozen=True):
    """A question as the chat sees it."""

    id: str
    markdown: str
    buttons: Sequence[Button]
    typed: str  # how to answer where there are no buttons
    preface: str = ""  # a message of its own before it, for what is too long to go with buttons


class Answer(NamedTuple):
    """A command that answers a request for approval: `/allow` or `/deny`."""

    message_id: str
    chat: ChatKey
    sender: str
    value: str
    question: str  # its id; empty if none was named
    is_harmless: bool  # so it may count even if it was meant for an earlier question
    typed_at: float  # by Trio's clock
    typed_at_unix: float  # by the IM's


@dataclass(eq=False)
class Copy:
    """A question in one chat. Each copy has an id of its own, by which the link and the store know it."""

    chat: Chat
    form: Form
    shown: str | None = None  # the text that its buttons went with, once it is posted
    shown_at: float | None = None  # by Trio's clock


@dataclass(eq=False)
class OpenQuestion:
    """A question that a task waits for."""

    copies: Sequence[Copy]
    asked_at: float  # by Trio's clock
    asked_at_unix: float
    timeout: float  # seconds
    outcome: str | None = None  # an answer's value, `TIMED_OUT` or `WITHDRAWN`
    answer: Answer | None = None  # the one that closed it
    closed: trio.Event = field(default_factory=trio.Event)

    @property
    def deadline(self) -> float:
        return self.asked_at + self.timeout

    @property
    def deadline_unix(self) -> float:
        return time.time() + self.deadline - trio.current_time()

    @property
    def is_open(self) -> bool:
        return self.outcome is None and trio.current_time() < self.deadline

    @property
    def is_approval(self) -> bool:
        return not INQUIRY_ID.fullmatch(self.copies[0].form.id)

    def is_shown_in(self, chat: ChatKey) -> bool:
        return any(copy.chat.key == chat for copy in self.copies)


def new_id() -> str:
    return secrets.token_hex(4)


def new_inquiry_id() -> str:
    return f"q{new_id()}"


class Questions:
    """Shows questions, matches answers to them, and takes them down.

    It is no actor, because an answer must count in the very transaction that ends its message. A question
    that outlasts a restart, such as a checkpoint, is kept by its asker, who uses only `show` and `take_down`.
    """

    def __init__(self, store: Store, names: Names) -> None:
        self.names = names  # of the people and chats that questions speak of
        self._store = store
        self._open: set[OpenQuestion] = set()
        self._closed: deque[tuple[float, OpenQuestion]] = deque(maxlen=MAX_OPEN)  # each with when it closed

    def show(self, chat: Chat, form: Form) -> str:
        """Post a question. Returns the text that its buttons go with, which `take_down` needs."""
        if not _has_buttons(chat, form.id):
            chat.post_whole(f"{form.markdown}\n\n{form.typed}")
            return ""
        markdown = form.markdown
        if form.preface:
            chat.post_whole(form.preface)
        if len(markdown.encode()) > MAX_QUESTION_BYTES:
            chat.post_whole(f"{chat.text(Say.REQUEST, id=form.id)}\n\n{markdown}")
            markdown = chat.text(Say.SEE_ABOVE, id=form.id)
        chat.post(Question(form.id, markdown, tuple(form.buttons)))
        return markdown

    def take_down(self, chat: Chat, question: str, shown: str, outcome: str) -> None:
        """Replace a question's buttons by its outcome, or where there were none, say the outcome."""
        if _has_buttons(chat, question):
            chat.post(Settled(question, shown, outcome))
        else:
            chat.post_answer(Text(outcome))  # not whole, or a rationed chat would take it for a question

    def open(self, copies: Sequence[Copy], timeout: float) -> OpenQuestion:
        """Take answers from now on, since one can overtake the confirmation of the send. Then `showing`."""
        taken = {copy.form.id for question in self._open for copy in question.copies}
        if len(self._open) >= MAX_OPEN or any(copy.form.id in taken for copy in copies):
            raise TooManyQuestions
        question = OpenQuestion(copies, trio.current_time(), time.time(), timeout)
        self._open.add(question)
        return question

    @contextmanager
    def showing(self, question: OpenQuestion, describe: Callable[[Chat], str]) -> Iterator[None]:
        """Show an open question while the block runs, and then withdraw it unless it has closed.

        Every copy is taken down with the outcome, which `describe` words for its chat.
        """

        def post(copy: Copy) -> None:
            if question.outcome is None:
                self._store.questions.add(copy.chat.key, copy.form.id)  # so that a restart can close it
                copy.shown, copy.shown_at = self.show(copy.chat, copy.form), trio.current_time()
            else:
                copy.shown = None  # it closed while the store failed

        def announce(copy: Copy) -> None:
            if copy.shown is not None:
                self._announce(copy.chat, copy.form.id, copy.shown, describe(copy.chat))

        try:
            for copy in question.copies:
                self._store.save(copy.chat.key, partial(post, copy))
            yield
        finally:
            self.close(question, WITHDRAWN)
            for copy in question.copies:
                self._store.save(copy.chat.key, partial(announce, copy))

    async def wait(self, question: OpenQuestion) -> str:
        """Return the outcome, once there is an answer or the time is up."""
        with trio.move_on_at(question.deadline):
            await question.closed.wait()
        return self.close(question, TIMED_OUT)

    def close(self, question: OpenQuestion, outcome: str) -> str:
        """The first outcome stands, and is returned."""
        if question.outcome is None:
            self._open.remove(question)
            question.outcome = outcome
            self._closed.append((trio.current_time(), question))
            question.closed.set()
        return question.outcome

    def answer(self, answer: Answer, answerers: Collection[str]) -> OpenQuestion | Objection:
        """Close the approval that an answer means. Offered again after a failed write, it gives the same."""
        if answer.sender not in answerers:
            return "not_owner"
        for _, done in self._closed:
            if done.answer and _is_same_message(done.answer, answer):
                return done
        meant = [each for each in self._open if each.is_open and each.is_approval and _may_mean(answer, each)]
        if not meant:
            return "not_open"
        question, *others = meant
        if others or not (answer.question or answer.is_harmless or self._surely_means(answer, question)):
            return "unclear"
        question.answer = answer
        self.close(question, answer.value)
        return question

    def close_stale(self, account: str, chat_of: Callable[[ChatKey], Chat]) -> None:
        """Take down the questions that a task of an earlier run of claw was waiting for."""
        for key, question in self._store.questions.all():
            if key.account == account:
                chat = chat_of(key)
                outcome = Say.QUESTION_RESTARTED if INQUIRY_ID.fullmatch(question) else Say.OUTCOME_RESTARTED
                self._announce(chat, question, "", chat.text(outcome))

    def _announce(self, chat: Chat, question: str, shown: str, outcome: str) -> None:
        self._store.questions.remove(question)
        # It needs no id under the question itself, nor for an inquiry, of which a chat has one at a time.
        if not (shown or INQUIRY_ID.fullmatch(question)):
            outcome = f"{chat.text(Say.REQUEST, id=question)} {outcome}"
        self.take_down(chat, question, shown, outcome)

    def _surely_means(self, answer: Answer, question: OpenQuestion) -> bool:
        """Both clocks must agree that it came later: one misses time spent held, and the other can be off."""
        if answer.typed_at < question.asked_at or answer.typed_at_unix < question.asked_at_unix:
            return False
        if any(copy.chat.missed_question(answer.message_id) for copy in question.copies):
            return False
        closed_here = (
            (at, done) for at, done in self._closed if done.is_approval and done.is_shown_in(answer.chat)
        )
        return all(answer.typed_at >= at + _mix_up(answer, done) for at, done in closed_here)


def _has_buttons(chat: Chat, question: str) -> bool:
    """The next message answers an inquiry, so that goes as text unless its buttons are sure to be seen."""
    return chat.shows_offers if INQUIRY_ID.fullmatch(question) else chat.abilities.buttons


def _mix_up(answer: Answer, done: OpenQuestion) -> float:
    return MIX_UP_WITH_ANOTHER if done.answer and done.answer.sender != answer.sender else MIX_UP


def _is_same_message(one: Answer, other: Answer) -> bool:
    return (one.chat.account, one.message_id) == (other.chat.account, other.message_id)


def _may_mean(answer: Answer, question: OpenQuestion) -> bool:
    if not answer.question:
        return question.is_shown_in(answer.chat)
    named = (answer.chat.account, answer.question)
    return any((copy.chat.key.account, copy.form.id) == named for copy in question.copies)
