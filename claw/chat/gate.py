"""The one gate that every inbound event passes. It is closed by default."""

from claw.chat.chat import Chat, Work, clock, is_awaited
from claw.chat.pairing import burn_code, redeem_code
from claw.chat.reading import command_in, detect_language
from claw.core.inbound import AppRequest, Frame, Inbound, Invitation, Message, Unsupported
from claw.core.keys import ChatKey
from claw.core.outbound import Ended, JoinRoom, Receipt
from claw.core.recent import Recent
from claw.store.database import StoreError
from claw.texts import Phrase, Say

MAX_GUESSES = 5  # by one stranger in an hour
MAX_BOT_TURNS = 3  # messages from listed bots in a row, in a chat and all its topics
EXPIRY_NOTICE_GAP = 60.0  # a backlog that arrives within this many seconds gets one notice
_FOR_PEOPLE = ("pair", "allow")  # commands


class Gate:
    def __init__(self) -> None:
        self._told_of_expiry: set[ChatKey] = set()  # those of the present backlog
        self._last_expiry = 0.0
        self._bot_turns: Recent[ChatKey, int] = Recent()

    def admit(self, chat: Chat, event: Inbound) -> Work | Frame | None:
        """Record the event. Return it if it is for the conversation or a discussion, or else end it here."""
        if chat.roster.is_forged(event):
            return None  # unrecorded, or its id would shut out the real one
        turns, told = self._bot_turns.get(chat.key.whole), chat.key in self._told_of_expiry
        try:
            with chat.store.transaction():
                return self._judge(chat, event)
        except StoreError:  # it will be offered again, and must then find the gate as it was
            if event.from_bot:
                self._bot_turns[chat.key.whole] = turns or 0
            if not told:
                self._told_of_expiry.discard(chat.key)
            raise

    def _judge(self, chat: Chat, event: Inbound) -> Work | Frame | None:
        if not chat.store.messages.record(event):
            _answer_repeat(chat, event)
            return None
        if chat.key.kind != "private" and (code := _pairing_code(event)):
            burn_code(chat.store, chat.key.account, code)
        if not self._may_go_on(chat, event):
            chat.end(event, "ignored")
        elif event.barred:
            # A refusal without words still closes the preview that an allowed user's app has opened.
            waits = isinstance(event, Message | Unsupported) and is_for_us(chat, event)
            chat.end(event, "refused" if waits and not event.relayed_by else "ignored")
        elif isinstance(event, Frame):
            return _admit_frame(chat, event)
        elif isinstance(event, Invitation):
            _consider_invitation(chat, event)
        elif isinstance(event, AppRequest) and event.action == "reset":
            return _admit_reset(chat, event)
        elif not isinstance(event, AppRequest) and not event.addressed:
            chat.end(event, "ignored")
        elif not chat.roster.allows(event.ref.sender):
            _meet_stranger(chat, event)
        else:
            return self._admit_known(chat, event)
        return None

    def _may_go_on(self, chat: Chat, event: Inbound) -> bool:
        """Keeps bots from talking with claw for ever. Any word from an allowed person starts a new count."""
        turns = self._bot_turns.get(chat.key.whole) or 0
        if not event.from_bot:
            if turns and chat.roster.admits(event):
                self._bot_turns.pop(chat.key.whole, None)
            return True
        chat.roster.note_bot(event.ref.sender)
        typed = command_in(event)
        if turns >= MAX_BOT_TURNS or not is_for_us(chat, event) or (typed and typed.name in _FOR_PEOPLE):
            return False
        self._bot_turns[chat.key.whole] = turns + 1
        return True

    def _admit_known(self, chat: Chat, event: Work | Unsupported) -> Work | None:
        _note_language(chat, event)
        if event.wants_receipt:
            chat.outbox.show(chat.key, Receipt(event.ref))
        if event.age > chat.settings.max_message_age:
            chat.end(
                event, "expired", None if isinstance(event, AppRequest) else self._expiry_notice(chat, event)
            )
        elif isinstance(event, Unsupported):
            chat.end(event, "refused", chat.words(Say.UNSUPPORTED))
        elif (code := _pairing_code(event)) is not None:
            # Spend it all the same: it has been seen in a chat, and must not admit anyone else.
            redeem_code(chat.store, chat.key.account, event.ref.sender, code)
            chat.end(event, "answered", chat.words(Say.ALREADY_PAIRED))
        else:
            return event
        return None

    def _expiry_notice(self, chat: Chat, event: Inbound) -> str | None:
        arrived = event.ref.sent_at + event.age
        if abs(arrived - self._last_expiry) > EXPIRY_NOTICE_GAP:
            self._told_of_expiry.clear()
            self._last_expiry = arrived
        if chat.key in self._told_of_expiry:
            return None
        self._told_of_expiry.add(chat.key)
        minutes = f"{chat.settings.max_message_age / 60:g}"
        return chat.words(Say.EXPIRED, time=clock(event.ref.sent_at), minutes=minutes)


def _answer_repeat(chat: Chat, event: Inbound) -> None:
    """A coordinator that asks again is waiting again. The link may still have the answer."""
    messages = chat.store.messages
    if is_awaited(event) and all(other.ref.id != event.ref.id for other in messages.unfinished(chat.key)):
        chat.outbox.post(chat.key, Ended(event.ref, "ignored"))


def _admit_frame(chat: Chat, frame: Frame) -> Frame | None:
    """Even one that goes on ends here: after a restart the coordinator retries, and nobody is told."""
    if not chat.roster.may_convene(frame.ref.sender):
        chat.end(frame, "ignored")
        return None
    if frame.wants_receipt:
        chat.outbox.show(chat.key, Receipt(frame.ref))
    if frame.age > chat.settings.max_message_age:
        chat.end(frame, "expired")
        return None
    chat.store.messages.mark(chat.key, frame.ref, "answered")  # unlogged: one frame can be 1,000 chunks
    return frame


def _admit_reset(chat: Chat, order: AppRequest) -> AppRequest | None:
    if not chat.roster.is_coordinator(order.relayed_by or order.ref.sender):
        chat.end(order, "ignored")
    elif order.age > chat.settings.max_message_age:
        chat.end(order, "expired")
    else:
        return order
    return None


def _consider_invitation(chat: Chat, event: Invitation) -> None:
    if chat.roster.may_convene(event.ref.sender):
        chat.end(event, "answered", JoinRoom(event.room))
    else:
        chat.end(event, "ignored")


def _meet_stranger(chat: Chat, event: Inbound) -> None:
    """A stranger may try a pairing code in private. Anything else earns one hint an hour, at most."""
    account, sender = chat.key.account, event.ref.sender
    say: Phrase | None = None
    in_person = not (isinstance(event, AppRequest) or event.relayed_by or chat.roster.is_coordinator(sender))
    if chat.key.kind != "private" or not in_person:
        pass
    elif (code := _pairing_code(event)) is not None:
        say = _try_code(chat, sender, code)
    elif chat.store.access.tally(account, sender, "hint") == 1:
        _note_language(chat, event)
        say = Say.STRANGER
    if say is None:
        chat.end(event, "ignored")
    else:
        chat.store.messages.mark(chat.key, event.ref, "answered" if say is Say.PAIRED else "refused")
        chat.reply(event, chat.words(say, account=account))  # words alone: a stranger has no preview


def _try_code(chat: Chat, sender: str, code: str) -> Phrase | None:
    guesses = chat.store.access.tally(chat.key.account, sender, "guess")
    if guesses is None or guesses > MAX_GUESSES:
        return None
    if redeem_code(chat.store, chat.key.account, sender, code):
        return Say.PAIRED
    return Say.NO_MORE_GUESSES if guesses == MAX_GUESSES else Say.WRONG_CODE


def _pairing_code(event: Inbound) -> str | None:
    typed = command_in(event)
    return typed.argument if typed and typed.name == "pair" else None


def _note_language(chat: Chat, event: Inbound) -> None:
    if isinstance(event, Message) and (language := detect_language(event.text)):
        chat.store.chats.set_language(chat.key, language)


def worth_holding(chat: Chat, event: Inbound) -> bool:
    """Whether an event that could not be recorded is worth holding up the link for. Only reads."""
    if event.barred or chat.roster.is_forged(event) or chat.store.messages.knows(event):
        return False
    if event.from_bot:
        return is_for_us(chat, event)
    if isinstance(event, Frame):
        return chat.roster.may_convene(event.ref.sender)
    return isinstance(event, Invitation) or _pairing_code(event) is not None or is_for_us(chat, event)


def is_for_us(chat: Chat, event: Inbound) -> bool:
    addressed = not isinstance(event, Message | Unsupported) or event.addressed
    return addressed and chat.roster.admits(event)
