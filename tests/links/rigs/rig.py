"""What every rig offers."""

from dataclasses import dataclass
from types import MappingProxyType

# Each has a private chat with the bot. The config lets the first two in.
OWNER, FRIEND, STRANGER = "alice", "bob", "mallory"


@dataclass(frozen=True)
class Arrival:
    """A message of the bot's, as it looks now."""

    text: str = ""
    buttons: tuple[str, ...] = ()
    file: tuple[str, bytes] | None = None  # its name and content
    source: object = None  # the rig's own record of it


class Rig:
    """What a person sends comes back as a handle for `redeliver` and `acknowledged`.

    The rig of an IM that rations replies also has `close_reply_window()`. After that, the IM refuses every
    send to the owner's chat until the owner writes.
    """

    # What this IM cannot have -> why: the name of a method, "backlog" or "long_throttle".
    lacks = MappingProxyType({})
    violations = ()  # where claw strayed from the protocol

    @classmethod
    def open(cls):
        """An async context manager that serves the IM on loopback, and gives its rig."""
        raise NotImplementedError

    def config(self):
        """The keys of a config file that lead claw here."""
        raise NotImplementedError

    async def wait_online(self):
        raise NotImplementedError

    async def say(self, text, by=OWNER):
        raise NotImplementedError

    async def send_file(self, name, content, by=OWNER):
        raise NotImplementedError

    async def send_unreadable(self, by=OWNER):
        raise NotImplementedError

    async def press(self, arrival, label, by=OWNER):
        raise NotImplementedError

    async def redeliver(self, handle):
        raise NotImplementedError

    def acknowledged(self, handle):
        """Whether claw has told the IM that it need not deliver this again."""
        raise NotImplementedError

    async def cut(self):
        raise NotImplementedError

    def go_silent(self):
        """The open connection stays open and carries nothing. A new one works."""
        raise NotImplementedError

    def throttle(self, seconds, chat=OWNER):
        """Refuse the next send to this chat, and ask for that long a wait."""
        raise NotImplementedError

    def throttled(self):
        """How many sends were refused as too fast."""
        raise NotImplementedError

    def withhold_acknowledgement(self):
        """The bot's next message arrives, but claw is never told so."""
        raise NotImplementedError

    def refuse_buttons(self):
        """Refuse the next question for good, in each form that has its buttons."""
        raise NotImplementedError

    def block_word(self, word):
        """From now on, refuse each message of the bot's that has this word."""
        raise NotImplementedError

    async def arrived(self, chat=OWNER):
        """The `Arrival`s that the chat shows now, oldest first."""
        raise NotImplementedError

    def previews(self, chat=OWNER):
        """Every text that the chat has shown of answers in the making."""
        raise NotImplementedError

    async def texts(self, chat=OWNER):
        return [arrival.text for arrival in await self.arrived(chat) if arrival.text]
