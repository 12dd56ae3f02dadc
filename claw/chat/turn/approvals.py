"""Asking the owner and the approvers whether the agent may take a step, and reading `/allow` and `/deny`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import trio

from claw.chat.access import Roster
from claw.chat.chat import EXCERPT, Chat, Refused, clock, one_line, verbatim
from claw.chat.limits import can_commit
from claw.chat.parsing import tidy
from claw.chat.questions import (
    TIMED_OUT,
    WITHDRAWN,
    Answer,
    Copy,
    Form,
    OpenQuestion,
    Questions,
    TooManyQuestions,
    new_id,
)
from claw.chat.turn.prompt import Prompt
from claw.core.inbound import Message
from claw.core.keys import ChatKey
from claw.core.log import log
from claw.core.outbound import Button
from claw.core.pool import Slot
from claw.core.triggers import Triggered
from claw.core.turns import UNANSWERED, Consent, Permission, Workspace
from claw.store.store import Store
from claw.texts import Phrase, Say

MAX_OPEN_IN_TURN = 16  # a further request is denied
REASON_SHOWN = 300  # characters; unlike the subject, the model's reason may be cut

_SCOPES: dict[str, Consent] = {"once": "once", "thread": "thread", "线程": "thread"}


class _Answerers(NamedTuple):
    """Who may answer, as the roster had it when the question was asked."""

    owner: str | None
    everyone: Sequence[str]

    @property
    def only_owner(self) -> bool:
        return list(self.everyone) == [self.owner]


class Approvals:
    """The approvals of one turn. The turn gives up its slot while any is open.

    If the prompt's sender may answer, the question is shown in the turn's own chat. Otherwise the owner and
    every approver get a copy in private, which says whose task it is.
    """

    def __init__(
        self,
        prompt: Prompt,
        chat: Chat,
        roster: Roster,
        store: Store,
        questions: Questions,
        chat_of: Callable[[ChatKey], Chat],
        timeout: float,
        entrant: str = "",
    ) -> None:
        self._entrant = entrant
        self._prompt = prompt
        self._chat = chat
        self._roster = roster
        self._store = store
        self._questions = questions
        self._names = questions.names
        self._chat_of = chat_of
        self._timeout = timeout
        self._subjects: dict[OpenQuestion, str] = {}  # of those that the turn's own chat has seen
        self._open: dict[OpenQuestion, trio.CancelScope] = {}
        self._closed = False

    @property
    def is_waiting(self) -> bool:
        return bool(self._open)

    def describe(self) -> str:
        """The oldest request that the turn waits for, for `/status`."""
        chat = self._chat
        if (question := next((each for each in self._open if each.is_open), None)) is None:
            return ""
        subject, until = self._subjects.get(question), clock(question.deadline_unix)
        if subject is None:
            return chat.text(Say.AN_APPROVAL, time=until)
        shown = chat.name(one_line(subject, EXCERPT))
        return chat.text(Say.AN_APPROVAL_OF, subject=shown, time=until)

    def close(self) -> None:
        """Withdraw every question at once, so that no answer counts while a stopped agent still unwinds."""
        self._closed = True
        for question, scope in self._open.items():
            self._questions.close(question, WITHDRAWN)
            scope.cancel()

    async def approve(self, slot: Slot, workspace: Workspace, permission: Permission) -> Consent:
        await trio.lowlevel.checkpoint()
        who = await self._store.retry(lambda: _Answerers(self._roster.owner, self._roster.answerers))
        if who.everyone and not self._asks_here(who):
            await self._names.look_up(self._prompt.user, self._chat.key)
        if self._closed:
            return "deny"
        try:
            question = self._open_question(who, permission, _asking(permission, workspace))
        except Refused as why:
            self._chat.notify(self._prompt.event, str(why))
            return "deny"
        if self._asks_here(who):
            self._subjects[question] = permission.subject
        try:
            with trio.CancelScope() as self._open[question]:
                async with slot.paused():
                    await self._wait(question, who)
        finally:
            del self._open[question]
            self._subjects.pop(question, None)
            outcome = self._questions.close(question, WITHDRAWN)
            log.info("approval settled", chat=self._chat.key.tag, kind=permission.kind, outcome=outcome)
        if self._closed:
            return "deny"
        return UNANSWERED if outcome == TIMED_OUT else _SCOPES.get(outcome, "deny")

    def _asks_here(self, who: _Answerers) -> bool:
        return self._prompt.user in who.everyone and self._prompt.origin != "coordinator"

    async def _wait(self, question: OpenQuestion, who: _Answerers) -> None:
        """If the question is shown elsewhere, the turn's own chat hears of it and of its outcome."""
        chat, is_elsewhere = self._chat, not self._asks_here(who)
        describe = partial(self._describe_outcome, question, who)
        if is_elsewhere:
            waits = Say.WAITS_FOR_OWNER if who.only_owner else Say.WAITS_FOR_APPROVER
            chat.notify(self._prompt.event, chat.text(waits), goes_stale=True)
        with self._questions.showing(question, describe):
            outcome = await self._questions.wait(question)
            if (answer := question.answer) and (is_elsewhere or not _is_obvious(answer, who, chat)):
                await self._look_up_answerer(answer, who)
        if is_elsewhere and outcome != WITHDRAWN:
            chat.notify(self._prompt.event, describe(chat))

    async def _look_up_answerer(self, answer: Answer, who: _Answerers) -> None:
        if not who.only_owner:
            await self._names.look_up(answer.sender, self._private_chat(answer.sender))

    def _describe_outcome(self, question: OpenQuestion, who: _Answerers, reader: Chat) -> str:
        outcome, answer = reader.text(_describe(question.outcome or WITHDRAWN)), question.answer
        if answer is None or _is_obvious(answer, who, reader):
            return outcome
        by = Say.ANSWERED_BY_OWNER if answer.sender == who.owner else Say.ANSWERED_BY_APPROVER
        return reader.text(by, outcome=outcome, name=self._names.person(reader, answer.sender))

    def _private_chat(self, user: str) -> ChatKey:
        return ChatKey(self._chat.key.account, "private", user)

    def _open_question(self, who: _Answerers, permission: Permission, asks: Phrase) -> OpenQuestion:
        """Raises `Refused`."""
        if not who.everyone:
            raise Refused(self._chat.text(Say.NO_OWNER))
        if self._asks_here(who):
            copies = [_copy(self._chat, self._request(self._chat, permission, asks))]
        else:
            copies = [
                _copy(there, f"{self._request(there, permission, asks)}\n\n{self._origin(there, who)}")
                for there in (self._chat_of(self._private_chat(user)) for user in who.everyone)
            ]
        try:
            if len(self._open) >= MAX_OPEN_IN_TURN:
                raise TooManyQuestions
            return self._questions.open(copies, self._timeout)
        except TooManyQuestions:
            raise Refused(self._chat.text(Say.TOO_MANY_QUESTIONS)) from None

    def _origin(self, there: Chat, who: _Answerers) -> str:
        """Whose task it is. Anyone can take the owner's name, so claw adds what their id shows them to be."""
        user = self._prompt.user
        if user == who.owner:
            role = Say.IS_OWNER
        elif user in who.everyone:
            role = Say.IS_APPROVER
        else:
            role = Say.IS_NOT_OWNER if who.only_owner else Say.IS_NEITHER
        sender, place = self._names.person(there, user), self._names.place(there, self._chat.key)
        return there.text(Say.ON_BEHALF, sender=sender, chat=place, role=there.text(role))

    def _request(self, there: Chat, permission: Permission, asks: Phrase) -> str:
        subject = verbatim(permission.subject, "diff" if permission.kind == "file" else "")
        folder = verbatim(permission.folder)
        if subject is None or folder is None or not permission.subject.strip():
            raise Refused(self._chat.text(Say.CANNOT_SHOW))
        parts = [there.text(Say.ENTRANT_ASKS, name=self._entrant)] if self._entrant else []
        if isinstance(self._prompt.event, Triggered):
            parts.append(there.origin_of(self._prompt.event))
        parts += [there.text(asks), subject]
        if permission.folder:
            parts += [there.text(Say.IN_FOLDER), folder]
        if (reason := permission.reason.strip()) and (quoted := verbatim(reason[:REASON_SHOWN])):
            parts += [there.text(Say.ITS_REASON), quoted]
        return "\n\n".join(parts)


def _asking(permission: Permission, workspace: Workspace) -> Phrase:
    """A question's first line. It warns of what a command cannot do even if it is approved."""
    if permission.kind != "command" or not permission.in_sandbox:
        return Say[f"ASK_{permission.kind.upper()}"]
    if can_commit(workspace):
        return Say.ASK_COMMAND_IN_SANDBOX if workspace.network else Say.ASK_COMMAND_OFFLINE
    return Say.ASK_COMMAND_NO_COMMIT if workspace.network else Say.ASK_COMMAND_OFFLINE_NO_COMMIT


def _copy(there: Chat, markdown: str) -> Copy:
    name = new_id()
    buttons = (
        Button(there.text(Say.ALLOW_ONCE), f"/allow {name}", "once"),
        Button(there.text(Say.ALLOW_THREAD), f"/allow {name} thread", "thread"),
        Button(there.text(Say.DENY), f"/deny {name}", "deny"),
    )
    return Copy(there, Form(name, markdown, buttons, there.text(Say.HOW_TO_ANSWER, id=name)))


def _is_obvious(answer: Answer, who: _Answerers, reader: Chat) -> bool:
    """Whether the reader knows who answered: nobody else could have, or it was the reader."""
    return who.only_owner or (reader.key.kind == "private" and reader.key.peer == answer.sender)


def answer_approval(
    questions: Questions, chat: Chat, roster: Roster, message: Message, argument: str, *, allow: bool
) -> str | None:
    """The reply to `/allow` or `/deny`. None where the question is shown, as the outcome is too."""
    words = [tidy(word) for word in argument.split(maxsplit=2)]
    scope = _SCOPES[words.pop()] if words and words[-1] in _SCOPES else "once"
    if len(words) > 1 or "" in words:
        raise Refused(chat.text(Say.ANSWER_USAGE))
    answer = Answer(
        message_id=message.ref.id,
        chat=chat.key,
        sender=message.ref.sender,
        value=scope if allow else "deny",
        question="".join(words),
        is_harmless=not allow,
        typed_at=trio.current_time() - message.age,
        typed_at_unix=message.ref.sent_at,
    )
    answerers = roster.answerers
    result = questions.answer(answer, () if message.from_bot else answerers)
    if result == "not_owner" and any(map(roster.is_approver, answerers)):
        raise Refused(chat.text(Say.ANSWER_NOT_APPROVER))
    if not isinstance(result, OpenQuestion):
        raise Refused(chat.text(Say[f"ANSWER_{result.upper()}"]))
    return None if result.is_shown_in(chat.key) else chat.text(_describe(answer.value))


def _describe(outcome: str) -> Phrase:
    return Say[f"OUTCOME_{outcome.upper()}"]
