"""A table that waits for its user: its buttons, and the ways in which the wait ends."""

import secrets
import time

from claw.chat.chat import Chat
from claw.core.outbound import Button, Question, Settled, Text
from claw.store.roundtables import OpenRoundtable
from claw.texts import Phrase, Say

PATIENCE = 3600.0  # seconds at a checkpoint, after which text is a prompt again


def choices(chat: Chat, row: OpenRoundtable) -> str:
    return chat.words(Say.TABLE_CHOICES if row.may_continue else Say.TABLE_AT_CAP)


def preface(chat: Chat, row: OpenRoundtable, news: str) -> str:
    """What to say before `wait_at`. Where there are no buttons, it has to name the commands."""
    return news if chat.outbox.abilities.buttons else f"{news} {choices(chat, row)}"


def wait_at(chat: Chat, row: OpenRoundtable) -> None:
    question = secrets.token_hex(4)
    chat.store.roundtables.put(chat.key, row._replace(question=question, since=time.time(), set_aside=False))
    if chat.outbox.abilities.buttons:
        go_on = Button(chat.words(Say.TABLE_CONTINUE), f"/continue {question}")
        finish = Button(chat.words(Say.TABLE_FINISH), f"/finish {question}")
        buttons = (go_on, finish) if row.may_continue else (finish,)
        chat.outbox.post(chat.key, Question(question, choices(chat, row), buttons))


def settle(chat: Chat, row: OpenRoundtable, outcome: str) -> bool:
    """Take the buttons away. False if there were none."""
    if shown := bool(row.question) and chat.outbox.abilities.buttons:
        chat.outbox.post(chat.key, Settled(row.question, choices(chat, row), outcome))
    return shown


def abandon(chat: Chat) -> bool:
    """For `/stop`. False if no table was open."""
    if row := chat.store.roundtables.of(chat.key):
        settle(chat, row, chat.words(Say.TABLE_STOPPED))
        chat.store.roundtables.erase(chat.key)
    return row is not None


def recover(chat: Chat) -> None:
    """Once nothing runs in the chat: a table that was in session goes back to its checkpoint, or ends."""
    if (row := chat.store.roundtables.of(chat.key)) is None or row.question:
        return
    if row.round:
        news = chat.words(Say.TABLE_FELL_BACK, round=row.round)
        chat.outbox.post(chat.key, Text(preface(chat, row, news)))
        wait_at(chat, row)
    else:
        chat.store.roundtables.erase(chat.key)
        chat.outbox.post(chat.key, Text(chat.words(Say.TABLE_CUT_SHORT)))


def is_listening(chat: Chat) -> bool:
    """Whether a table takes the chat's text. The first time that it has waited too long, the chat is told."""
    if (row := chat.store.roundtables.of(chat.key)) is None or row.set_aside:
        return False
    if not row.question or time.time() < row.since + PATIENCE:
        return True
    with chat.store.transaction():
        chat.store.roundtables.put(chat.key, row._replace(set_aside=True))
        chat.outbox.post(chat.key, Text(chat.words(Say.TABLE_SET_ASIDE, choices=choices(chat, row))))
    return False


def facts(chat: Chat) -> dict[Phrase, str]:
    if (row := chat.store.roundtables.of(chat.key)) is None:
        return {}
    say = Say.TABLE_WAITING if row.question else Say.TABLE_SPEAKING
    return {Say.TABLE: chat.words(say, round=row.round, choices=choices(chat, row))}
