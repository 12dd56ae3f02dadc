"""What the gate does for someone who is not allowed: a hint on how to pair, and a few tries at a code."""

from msgspec import Struct

from claw.chat.access import Roster, redeem_code
from claw.chat.chat import Chat
from claw.chat.parsing import command_in, detect_language
from claw.core.inbound import AppRequest, Inbound, Message
from claw.core.keys import ChatKey
from claw.core.recent import Recent
from claw.store.store import Store
from claw.texts import Language, Phrase, Say

MAX_GUESSES = 5  # at a pairing code, by one stranger in an hour


class Unpaired(Struct, frozen=True):
    """The sender is still a stranger, and gets this reply if the account has rate to spare."""

    reply: str


class Strangers:
    """Hints at pairing, and pairs. A stranger's chat gets no row in the store until they have paired."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._languages: Recent[ChatKey, Language] = Recent()  # of the latest chats that got a hint

    def meet(self, chat: Chat, roster: Roster, event: Inbound) -> Unpaired | None:
        """End a stranger's message. Call it in the transaction that records the message."""
        say = self._choose_reply(roster, event)
        if say is None:
            chat.end(event, "ignored")
            return None
        language = self._languages.get(chat.key) if chat.detects_language else None
        # `mark` and not `chat.end`, because a stranger has no preview to close.
        self._store.messages.mark(chat.key, event.ref, "answered" if say is Say.PAIRED else "refused")
        if say is not Say.PAIRED:
            say = say.with_prefix(chat.abilities.command_prefix)
            return Unpaired(say.text(language or chat.language, account=chat.key.account))
        if language:
            self._store.chats.set_language(chat.key, language)
        chat.reply(event, chat.text(say))  # to a user now, so it is stored, and waits for no stranger
        return None

    def _choose_reply(self, roster: Roster, event: Inbound) -> Phrase | None:
        """A stranger may try a pairing code in private. Anything else earns one hint an hour, at most."""
        account, sender = event.chat.account, event.ref.sender
        in_person = not (isinstance(event, AppRequest) or event.relayed_by or roster.is_coordinator(sender))
        if event.chat.kind != "private" or not in_person:
            return None
        if (code := pairing_code(event)) is not None:
            return self._try_code(account, sender, code)
        if self._store.access.tally(account, sender, "hint") != 1:
            return None
        if isinstance(event, Message) and (found := detect_language(event.text)):
            self._languages[event.chat] = found
        return Say.STRANGER

    def _try_code(self, account: str, sender: str, code: str) -> Phrase | None:
        guesses = self._store.access.tally(account, sender, "guess")
        if guesses is None or guesses > MAX_GUESSES:
            return None
        if redeem_code(self._store, account, sender, code):
            return Say.PAIRED
        return Say.NO_MORE_GUESSES if guesses == MAX_GUESSES else Say.WRONG_CODE


def pairing_code(event: Inbound) -> str | None:
    """What follows `/pair`, or None for any other event."""
    typed = command_in(event)
    return typed.argument if typed and typed.name == "pair" else None
