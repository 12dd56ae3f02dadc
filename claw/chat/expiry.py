"""Ending the messages that came too late to run, with an offer to run each one now."""

from claw.chat.chat import Chat, clock
from claw.chat.offers import MAX_NOTICES, Offers, may_retry
from claw.core.inbound import AppRequest, Message, Unsupported
from claw.core.keys import ChatKey
from claw.core.outbound import Question, Text
from claw.texts import Say

BATCH_GAP = 60.0  # old messages that arrive within this many seconds are one batch


class Expiries:
    """Gives the first few old messages of a batch a notice each. `/retry` lists the rest."""

    def __init__(self, offers: Offers) -> None:
        self._offers = offers
        self._batch_began = 0.0
        self._firsts: dict[ChatKey, list[str]] = {}  # ids, so that a write that is repeated counts once

    def end(self, chat: Chat, event: Message | Unsupported | AppRequest, max_age: float) -> None:
        if isinstance(event, AppRequest):
            chat.end(event, "expired")
            return
        notice, place = self._notice(chat, event, max_age), self._place_in_batch(event)
        chat.name_in(notice, event)
        if place == MAX_NOTICES:
            notice = Text(chat.text(Say.MORE_EXPIRED))
        chat.end(event, "expired", None if place is None else notice)

    def _notice(self, chat: Chat, event: Message | Unsupported, max_age: float) -> Question | Text:
        text = chat.text(Say.EXPIRED, time=clock(event.ref.sent_at), minutes=f"{round(max_age / 60, 2):g}")
        if not (isinstance(event, Message) and may_retry(event)):
            return Text(f"{text} {chat.text(Say.SEND_AGAIN)}", None if event.relayed_by else event.ref)
        return self._offers.make(chat, event, text, Say.RUN_NOW)

    def _place_in_batch(self, event: Message | Unsupported) -> int | None:
        """From 0. None past the message that says that there are more."""
        arrived = event.ref.sent_at + event.age
        if abs(arrived - self._batch_began) > BATCH_GAP:
            self._firsts.clear()
            self._batch_began = arrived
        firsts = self._firsts.setdefault(event.chat, [])
        if event.ref.id not in firsts and len(firsts) <= MAX_NOTICES:
            firsts.append(event.ref.id)
        return firsts.index(event.ref.id) if event.ref.id in firsts else None
