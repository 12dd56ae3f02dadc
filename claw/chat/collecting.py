"""The word that a person sends only to collect held replies. It must not reach the agent as a task.

The bot asks for "any word", and "yes" or "go" could mean anything to an agent. A task is seldom so short.
"""

from claw.chat.parsing import parse_command
from claw.core.inbound import Inbound, Message, Unsupported
from claw.texts.phrase import HAN

MAX_LENGTH = 40  # characters, with punctuation and emoji
MAX_LETTERS = 12
MAX_CHINESE = 3  # characters; Chinese has no spaces by which to tell one word from several


def is_any_word(event: Inbound) -> bool:
    """Whether it is one word, an emoji or a sticker, and no command."""
    if not isinstance(event, Message):
        return isinstance(event, Unsupported)
    if event.pressed or event.attachments or event.forwards or event.quote:
        return False
    text = event.text.strip()
    if len(text) > MAX_LENGTH or len(text.split()) > 1 or parse_command(text):
        return False
    return sum(map(str.isalnum, text)) <= (MAX_CHINESE if HAN.search(text) else MAX_LETTERS)
