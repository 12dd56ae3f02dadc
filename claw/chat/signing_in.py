"""The one sign-in that may be under way, which any chat can see and cancel."""

from dataclasses import dataclass, field

import msgspec
import trio

from claw.core.keys import ChatKey, MessageRef
from claw.core.recent import Recent
from claw.store.store import Store

MAX_FAILED_TASKS = 16  # only an owner's private chats have one
_NOTE = "account.signing_in"  # its value is the chat, and never the code


@dataclass
class Attempt:
    """One use of `/login`."""

    chat: ChatKey
    id: str  # for its Cancel button, which must not end a later one
    scope: trio.CancelScope = field(default_factory=trio.CancelScope)


class SignIn:
    """Holds the attempt, and notes its chat in the store, so that the chat hears of it if claw crashes."""

    def __init__(self, store: Store) -> None:
        self.attempt: Attempt | None = None
        # By chat, the latest task that failed for want of a sign-in. It is offered again afterwards.
        self.failed_tasks = Recent[ChatKey, MessageRef](MAX_FAILED_TASKS)
        self._notes = store.notes

    def cancel_in(self, chat: ChatKey) -> bool:
        """False if that chat has no attempt. Otherwise the caller tells it."""
        if self.attempt is None or self.attempt.chat != chat:
            return False
        self.attempt.scope.cancel()
        return True

    def note_open(self, chat: ChatKey) -> None:
        self._notes.write(chat.account, _NOTE, msgspec.json.encode(chat).decode())

    def take_open(self, account: str) -> ChatKey | None:
        """The chat that has been shown a code and no ending. Call it in the transaction that tells it."""
        if not (noted := self._notes.get(account, _NOTE)):
            return None
        self._notes.write(account, _NOTE, "")
        return msgspec.json.decode(noted, type=ChatKey)
