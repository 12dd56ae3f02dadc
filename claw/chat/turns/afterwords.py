"""What a thread says after its turn."""

from claw.chat.chat import Chat
from claw.core.keys import MessageRef
from claw.core.log import log
from claw.core.outbound import Text
from claw.store.database import StoreError
from claw.texts import Say

MAX_AFTERWORDS = 100  # for one turn; further ones are dropped


class Afterwords:
    """The agent keeps this long after the turn, so it holds on to nothing of the prompt but its name."""

    def __init__(self, chat: Chat, prompt: MessageRef) -> None:
        self._chat = chat
        self._prompt = prompt
        self._count = 0
        self._unsent: list[str] = []
        self._released = False

    def hear(self, text: str) -> None:
        if text.strip() and self._count < MAX_AFTERWORDS:
            self._count += 1
            self._unsent.append(text)
            if self._released:
                self.release()

    def release(self) -> None:
        """Call it once the turn's answer is stored, which none of them may overtake."""
        chat, self._released = self._chat, True
        try:
            while self._unsent and chat.roster.allows(self._prompt.sender):
                said = f"{chat.words(Say.AFTERWORD)}\n\n{self._unsent[0]}"
                chat.outbox.post(chat.key, Text(said, self._prompt))
                del self._unsent[0]
        except StoreError:
            log.warning("afterword held, since the store failed", chat=chat.key.tag)
