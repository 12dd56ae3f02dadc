"""Asking the owner for consent, and reading the answer."""

import secrets
import time
from functools import partial

import trio

from claw.chat.backlog import Save
from claw.chat.chat import Chat
from claw.chat.ledger import Approval, Outcome, Vote
from claw.chat.reading import tidy
from claw.chat.refusal import Refused
from claw.chat.verbatim import fenced
from claw.core.inbound import Message
from claw.core.keys import ChatKey
from claw.core.log import log
from claw.core.outbound import MAX_QUESTION_BYTES, Button, Question, Settled, Text
from claw.core.turns import Consent, Permission
from claw.store.database import StoreError
from claw.texts import Phrase, Say

MAX_OPEN_IN_TURN = 16  # a further request is denied
REASON_SHOWN = 300  # characters; unlike the subject, the model's reason may be cut

_SCOPES: dict[str, Consent] = {"once": "once", "thread": "thread", "线程": "thread"}


class _Unaskable(Exception):
    def __init__(self, why: Phrase) -> None:
        self.why = why


class Asker:
    """Bound to one turn."""

    def __init__(self, chat: Chat, work: Message, save: Save) -> None:
        self._chat = chat
        self._work = work
        self._save = save
        self._open: list[Approval] = []
        self._closed = False

    @property
    def is_waiting(self) -> bool:
        return bool(self._open)

    def close(self) -> None:
        """At once, so that no answer counts while a stopped agent is still unwinding."""
        self._closed = True
        for approval in self._open:
            self._chat.ledger.settle(approval, "withdrawn", trio.current_time())

    async def approve(self, permission: Permission) -> Consent:
        await trio.lowlevel.checkpoint()
        if self._closed:
            return "deny"
        try:
            return await self._ask(permission)
        except _Unaskable as error:
            self._save(partial(self._tell, error.why))
        except StoreError:
            log.warning("approval denied, since the store failed", chat=self._chat.key.tag)
        return "deny"

    async def _ask(self, permission: Permission) -> Consent:
        there, ledger, settled = self._owners_chat(), self._chat.ledger, trio.Event()
        markdown = self._describe(there, permission)
        approval = Approval(secrets.token_hex(4), there.key, trio.current_time(), time.time(), settled.set)
        # Open before it is sent, since the answer can overtake the send's confirmation.
        if len(self._open) >= MAX_OPEN_IN_TURN or not ledger.open(approval):
            raise _Unaskable(Say.TOO_MANY_QUESTIONS)
        self._open.append(approval)
        shown = None
        try:
            with there.store.transaction():
                posted = _post(there, approval.id, markdown)
                if there is not self._chat:
                    self._tell(Say.WAITS_FOR_OWNER)
            shown = posted
            with trio.move_on_at(approval.deadline):
                await settled.wait()
            ledger.settle(approval, "lapsed", trio.current_time())
        finally:
            self._open.remove(approval)
            outcome = ledger.settle(approval, "withdrawn", trio.current_time())
            log.info("approval settled", chat=self._chat.key.tag, kind=permission.kind, outcome=outcome)
            if shown is not None:
                self._save(partial(self._announce, there, approval.id, shown, outcome))
        return "deny" if self._closed else approval.consent

    def _owners_chat(self) -> Chat:
        chat, work = self._chat, self._work
        if (owner := chat.roster.owner) is None:
            raise _Unaskable(Say.NO_OWNER)
        if work.ref.sender == owner and not work.relayed_by:
            return chat
        return chat.beside(ChatKey(chat.key.account, "private", owner))

    def _describe(self, there: Chat, permission: Permission) -> str:
        subject = fenced(permission.subject, "diff" if permission.kind == "file" else "")
        folder = fenced(permission.folder)
        if subject is None or folder is None or not permission.subject.strip():
            raise _Unaskable(Say.CANNOT_SHOW)
        parts = [there.words(Say[f"ASK_{permission.kind.upper()}"]), subject]
        if permission.folder:
            parts += [there.words(Say.IN_FOLDER), folder]
        if (reason := permission.reason.strip()) and (quoted := fenced(reason[:REASON_SHOWN])):
            parts += [there.words(Say.ITS_REASON), quoted]
        if there is not self._chat:
            sender, peer = there.name(self._work.ref.sender), there.name(self._chat.key.peer)
            parts.append(there.words(Say.ON_BEHALF, sender=sender, chat=peer))
        return "\n\n".join(parts)

    def _tell(self, say: Phrase) -> None:
        self._chat.reply(self._work, self._chat.words(say))

    def _announce(self, there: Chat, question: str, shown: str, outcome: Outcome) -> None:
        with there.store.transaction():
            take_down(there, question, _phrase(outcome), shown)
            if there is not self._chat and outcome != "withdrawn":
                self._tell(_phrase(outcome))


def _post(chat: Chat, question: str, markdown: str) -> str:
    """Returns the words that the buttons go with."""
    chat.store.questions.add(chat.key, question)
    how = chat.words(Say.HOW_TO_ANSWER, id=question)
    whole = f"{markdown}\n\n{how}"
    if not chat.outbox.abilities.buttons:
        chat.outbox.post(chat.key, Text(whole))
        return ""
    if len(whole.encode()) > MAX_QUESTION_BYTES:
        chat.outbox.post(chat.key, Text(f"{chat.words(Say.REQUEST, id=question)}\n\n{markdown}"))
        whole = f"{chat.words(Say.SEE_ABOVE, id=question)}\n\n{how}"
    buttons = (
        Button(chat.words(Say.ALLOW_ONCE), f"/allow {question}", "once"),
        Button(chat.words(Say.ALLOW_THREAD), f"/allow {question} thread", "thread"),
        Button(chat.words(Say.DENY), f"/deny {question}", "deny"),
    )
    chat.outbox.post(chat.key, Question(question, whole, buttons))
    return whole


def take_down(chat: Chat, question: str, outcome: Phrase, shown: str = "") -> None:
    line = f"{chat.words(Say.REQUEST, id=question)} {chat.words(outcome)}"
    with chat.store.transaction():
        chat.store.questions.remove(question)
        buttons = chat.outbox.abilities.buttons
        chat.outbox.post(chat.key, Settled(question, shown, line) if buttons else Text(line))


def answer(chat: Chat, message: Message, argument: str, *, allow: bool) -> str | None:
    """Says nothing in the question's own chat, which is about to hear the outcome."""
    words = [tidy(word) for word in argument.split()]
    scope = _SCOPES[words.pop()] if words and words[-1] in _SCOPES else "once"
    if len(words) > 1 or "" in words:
        raise Refused(chat.words(Say.ANSWER_USAGE))
    ref, now = message.ref, trio.current_time()
    by_owner, consent = chat.roster.is_owner(ref.sender), scope if allow else "deny"
    vote = Vote(ref.id, chat.key, by_owner, consent, "".join(words), now - message.age, ref.sent_at)
    result = chat.ledger.answer(vote, now)
    if not isinstance(result, Approval):
        raise Refused(chat.words(Say[f"ANSWER_{result.upper()}"]))
    return None if result.chat == chat.key else chat.words(_phrase(result.consent))


def _phrase(outcome: Outcome) -> Phrase:
    return Say[f"OUTCOME_{outcome.upper()}"]
