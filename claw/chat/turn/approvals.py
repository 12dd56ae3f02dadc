"""Asking the owner whether the agent may take a step, and reading `/allow` and `/deny`."""

from collections.abc import Callable

import trio

from claw.chat.access import Roster
from claw.chat.chat import Chat, Refused, verbatim
from claw.chat.parsing import tidy
from claw.chat.questions import WITHDRAWN, Answer, Form, OpenQuestion, Questions, TooManyQuestions, new_id
from claw.chat.turn.prompt import Prompt
from claw.core.inbound import Message
from claw.core.keys import ChatKey
from claw.core.log import log
from claw.core.outbound import Button
from claw.core.pool import Slot
from claw.core.turns import Consent, Permission
from claw.store.store import Store
from claw.texts import Phrase, Say

MAX_OPEN_IN_TURN = 16  # a further request is denied
REASON_SHOWN = 300  # characters; unlike the subject, the model's reason may be cut

_SCOPES: dict[str, Consent] = {"once": "once", "thread": "thread", "线程": "thread"}


class Approvals:
    """The approvals of one turn. The turn gives up its slot while any is open."""

    def __init__(
        self,
        prompt: Prompt,
        chat: Chat,
        roster: Roster,
        store: Store,
        questions: Questions,
        chat_of: Callable[[ChatKey], Chat],
    ) -> None:
        self._prompt = prompt
        self._chat = chat
        self._roster = roster
        self._store = store
        self._questions = questions
        self._chat_of = chat_of
        self._open: dict[OpenQuestion, trio.CancelScope] = {}
        self._closed = False

    @property
    def is_waiting(self) -> bool:
        return bool(self._open)

    def close(self) -> None:
        """Withdraw every question at once, so that no answer counts while a stopped agent still unwinds."""
        self._closed = True
        for question, scope in self._open.items():
            self._questions.close(question, WITHDRAWN)
            scope.cancel()

    async def approve(self, slot: Slot, permission: Permission) -> Consent:
        await trio.lowlevel.checkpoint()
        owner = await self._store.retry(lambda: self._roster.owner)
        if self._closed:
            return "deny"
        try:
            question = self._open_question(self._chat_with(owner), permission)
        except Refused as why:
            self._chat.notify(self._prompt.event, str(why))
            return "deny"
        try:
            with trio.CancelScope() as self._open[question]:
                async with slot.paused():
                    await self._wait(question)
        finally:
            del self._open[question]
            outcome = self._questions.close(question, WITHDRAWN)
            log.info("approval settled", chat=self._chat.key.tag, kind=permission.kind, outcome=outcome)
        return "deny" if self._closed else _SCOPES.get(outcome, "deny")

    async def _wait(self, question: OpenQuestion) -> None:
        """If the question is shown elsewhere, the turn's own chat hears of it and of its outcome."""
        chat, is_elsewhere = self._chat, question.chat is not self._chat
        if is_elsewhere:
            chat.notify(self._prompt.event, chat.text(Say.WAITS_FOR_OWNER), goes_stale=True)
        outcome = await self._questions.wait(question, _describe)
        if is_elsewhere and outcome != WITHDRAWN:
            chat.notify(self._prompt.event, chat.text(_describe(outcome)))

    def _chat_with(self, owner: str | None) -> Chat:
        """The turn's own chat if the owner sent the prompt, or else the owner's private one."""
        if owner is None:
            raise Refused(self._chat.text(Say.NO_OWNER))
        if self._prompt.user == owner and self._prompt.origin == "person":
            return self._chat
        return self._chat_of(ChatKey(self._chat.key.account, "private", owner))

    def _open_question(self, there: Chat, permission: Permission) -> OpenQuestion:
        name, markdown = new_id(), self._markdown(there, permission)
        buttons = (
            Button(there.text(Say.ALLOW_ONCE), f"/allow {name}", "once"),
            Button(there.text(Say.ALLOW_THREAD), f"/allow {name} thread", "thread"),
            Button(there.text(Say.DENY), f"/deny {name}", "deny"),
        )
        try:
            if len(self._open) >= MAX_OPEN_IN_TURN:
                raise TooManyQuestions
            return self._questions.open(
                there, Form(name, markdown, buttons, there.text(Say.HOW_TO_ANSWER, id=name))
            )
        except TooManyQuestions:
            raise Refused(self._chat.text(Say.TOO_MANY_QUESTIONS)) from None

    def _markdown(self, there: Chat, permission: Permission) -> str:
        subject = verbatim(permission.subject, "diff" if permission.kind == "file" else "")
        folder = verbatim(permission.folder)
        if subject is None or folder is None or not permission.subject.strip():
            raise Refused(self._chat.text(Say.CANNOT_SHOW))
        parts = [there.text(Say[f"ASK_{permission.kind.upper()}"]), subject]
        if permission.folder:
            parts += [there.text(Say.IN_FOLDER), folder]
        if (reason := permission.reason.strip()) and (quoted := verbatim(reason[:REASON_SHOWN])):
            parts += [there.text(Say.ITS_REASON), quoted]
        if there is not self._chat:
            sender, peer = there.name(self._prompt.user), there.name(self._chat.key.peer)
            parts.append(there.text(Say.ON_BEHALF, sender=sender, chat=peer))
        return "\n\n".join(parts)


def answer_approval(
    questions: Questions, chat: Chat, roster: Roster, message: Message, argument: str, *, allow: bool
) -> str | None:
    """The reply to `/allow` or `/deny`. None in the question's own chat, which hears the outcome anyway."""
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
    result = questions.answer(answer, roster.owner)
    if not isinstance(result, OpenQuestion):
        raise Refused(chat.text(Say[f"ANSWER_{result.upper()}"]))
    return None if result.chat.key == chat.key else chat.text(_describe(answer.value))


def _describe(outcome: str) -> Phrase:
    return Say[f"OUTCOME_{outcome.upper()}"]
