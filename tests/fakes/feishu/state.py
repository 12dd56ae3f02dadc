"""What the fake remembers, and the records that tests read."""

import json
import math
from dataclasses import dataclass, field
from itertools import count

import trio

from tests.fakes.feishu.content import buttons, words


def private_chat(user):
    """The id of the chat between the bot and `user`."""
    return f"oc_with_{user}"


def name_of(user):
    """What a person or a group is called: "ou_alice" is Alice."""
    return user.removeprefix("ou_").removeprefix("oc_").title()


class Refusal(Exception):
    """An error that the API answers with."""

    def __init__(self, code, message="refused", status=400, headers=()):
        self.code, self.message, self.status, self.headers = code, message, status, dict(headers)


@dataclass
class Message:
    """A message in a chat. `versions` holds its content, parsed, before and after each edit."""

    id: str
    chat: str
    sender: str
    type: str
    versions: list[dict]
    parent: str = ""
    root: str = ""
    thread: str = ""
    uuid: str = ""
    recalled: bool = False
    reply_fault: int = 0  # the code with which every reply to it is refused
    mentions: list[dict] = field(default_factory=list)
    children: list["Message"] = field(default_factory=list)  # of a merged forward

    @property
    def content(self):
        return self.versions[-1]

    @property
    def text(self):
        """The words of a text, post or card, without its buttons."""
        return words(self.content)

    @property
    def buttons(self):
        """Label -> callback value."""
        return buttons(self.content)


@dataclass
class Event:
    """Something pushed to the app. `acks` holds the payload of each acknowledgement."""

    message: Message
    payload: dict
    pieces: int = 1
    frame_type: str = "event"
    acks: list[dict] = field(default_factory=list)

    @property
    def acked(self):
        return any(ack.get("code") == 200 for ack in self.acks)


@dataclass
class Call:
    """One HTTP request. `name` is its route's, such as "send" or "edit"; `code` is the answer's."""

    name: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: bytes
    time: float
    chat: str = ""
    code: int = 0

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Fault:
    """With no `refusal`, the call takes effect but its answer is lost."""

    names: tuple[str, ...]
    chat: str
    times: float
    refusal: Refusal | None


class State:
    """The fake's settings, and its record of what happened."""

    def __init__(self, app_id, app_secret, bot_name, ping_interval, rate_limit):
        self.app_id, self.app_secret = app_id, app_secret
        self.bot_id, self.bot_name = f"ou_bot_{app_id}", bot_name
        self.ping_interval, self.rate_limit = ping_interval, rate_limit
        self.url = self.socket_url = ""
        self.token_life = 7200
        self.reject_markup = False  # refuse every card, and every post with Markdown
        self.audits = True  # the organisation refuses messages with an email address or a phone number
        self.gives_names = True  # a fetched message names its sender, if asked to
        self.serves_forwarded_files = True  # as users report; the documentation says that it does not
        self.blocked_words = []  # that make a message "sensitive"
        self.quota = math.inf  # the calls that are left this month; tokens and the socket cost none
        self.press_frames = "card"  # the type of a press's frames: "event" once the callback is published
        self.refuse_upgrade = None  # the headers of a refused handshake
        self.tokens = {}  # every tenant token ever issued -> its expiry
        self.tickets = {}  # every socket ticket ever issued -> whether it is unused
        self.messages = {}
        self.sent = []
        self.events = []
        self.scans = []
        self.calls = []
        self.files = {}  # key -> (name, bytes)
        self.connections = []
        self.connects = self.pings = 0
        self.violations = []
        self._faults = []
        self._ids = count(1)
        self._pushing = trio.StrictFIFOLock()  # no new event overtakes a backlog
        self._changed = trio.Event()

    async def until(self, probe, timeout=20):
        """Wait for `probe` to return something true. Each call, frame and connection retries it."""
        with trio.fail_after(timeout):
            while not (found := probe()):
                await self._changed.wait()
        return found

    def _wake(self):
        self._changed.set()
        self._changed = trio.Event()

    def _id(self, prefix):
        return f"{prefix}_{next(self._ids):08x}"

    def _add_message(self, chat, sender, kind, content, parent=None, thread="", **rest):
        if parent:
            rest |= {"parent": parent.id, "root": parent.root or parent.id}
            thread = thread or parent.thread
        message = Message(self._id("om"), chat, sender, kind, [content], thread=thread, **rest)
        self.messages[message.id] = message
        return message

    def _client_config(self):
        return {
            "PingInterval": self.ping_interval,
            "ReconnectCount": -1,
            "ReconnectInterval": 120,
            "ReconnectNonce": 30,
        }
