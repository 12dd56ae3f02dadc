"""The fake's settings, the faults that a test can plan, and the record of what happened."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum

import trio

ALICE, BOB, MALLORY = "alice", "bob", "mallory"
GROUP = "wrkSFfCgAAteam"  # every group's id starts with "wr"
BOT_NAME = "claw"
SENDS = ("aibot_respond_msg", "aibot_send_msg")


class Code(IntEnum):
    BUSY = -1
    BAD_CREDENTIALS = 853000
    BAD_REQ_ID = 846605
    THROTTLED = 846607  # also for a chat that has never written to the bot
    STREAM_EXPIRED = 846608
    NOT_SUBSCRIBED = 846609
    TOO_FREQUENT = 45009
    BAD_CARD_ACTION = 42045
    # Policy: these are the codes of WeCom's HTTP API for the same faults.
    BAD_MEDIA_SIZE = 40006
    BAD_MEDIA_ID = 40007
    BAD_MESSAGE_TYPE = 40008
    BAD_PARAMETER = 40058
    BAD_TASK_ID = 42014
    TOO_LONG = 45002


class Refusal(Exception):
    """An error that a correct client can meet too."""

    def __init__(self, code, why="refused"):
        self.code, self.why = code, why


class Violation(Refusal):
    """An error that is the client's own fault."""


def require(holds, why, code=Code.BAD_PARAMETER):
    if not holds:
        raise Violation(code, why)


@dataclass(eq=False)
class Push:
    """A message or an event for the bot."""

    frame: dict
    chat: str  # a user's id or a group's
    at: float
    card: "Sent | None" = None  # whose button was pressed
    deliveries: int = 0
    socket: object = None  # the one that it last went over

    @property
    def req_id(self):
        return self.frame["headers"]["req_id"]

    @property
    def body(self):
        return self.frame["body"]

    @property
    def msgid(self):
        return self.body["msgid"]

    @property
    def event(self):
        return self.body.get("event", {}).get("eventtype")


@dataclass(eq=False)
class Sent:
    """A message of the bot's, as it looks now."""

    chat: str
    kind: str  # its `msgtype`
    at: float
    reply_to: Push | None = None  # None if it was sent with `aibot_send_msg`
    versions: list = field(default_factory=list)  # every text that it has shown
    cards: list = field(default_factory=list)  # every form that a card has had
    file: tuple[str, bytes] | None = None  # its name and content
    finished: bool = True  # an open stream is not

    @property
    def text(self):
        return self.versions[-1] if self.versions else ""

    @property
    def buttons(self):
        """Each label, with its key."""
        return buttons_on(self.cards[-1]) if self.cards else {}


def buttons_on(card):
    return {button["text"]: button["key"] for button in card.get("button_list", ())}


@dataclass
class Request:
    """A frame from the client."""

    cmd: str
    req_id: str
    body: dict
    at: float
    errcode: int = 0


@dataclass
class Fault:
    code: int | None  # None: the request is carried out, and never answered
    commands: tuple
    chat: str | None
    msgtype: str | None
    times: float


@dataclass(eq=False)
class State:
    # Settings. Times are seconds on Trio's clock.
    bot_id: str = "aibTestBot-0001"
    secret: str = "s3cr3tOfTheWeComBot0123456789abcdefghijklmn"
    reply_window: float = 24 * 3600  # how long a message's `req_id` works
    stream_life: float = 6 * 60
    event_window: float = 5  # for a card's update, and for a welcome
    url_life: float = 5 * 60
    media_life: float = 3 * 24 * 3600
    scan_life: float = 5 * 60
    per_minute: int = 30  # messages to one chat
    per_hour: int = 1000
    max_open_streams: int = 3  # for one user
    max_image: int = 10 * 2**20  # bytes; some copies of the documentation say 2 MB
    # Nobody knows these. A client must work either way.
    counts_refreshes: bool = False  # whether a stream's later frames count against the rate limits
    req_ids_survive: bool = True  # whether a `req_id` works on a later socket
    keeps_backlog: bool = False  # whether what people send while the bot is offline comes later
    cards_in_groups: bool = True
    gives_create_time: bool = True  # in messages; events always have it
    repeats: Callable = list  # gives the pushes that each new socket gets again
    reachable: bool = True  # if not, a new connection is closed at once
    held_commands: set = field(default_factory=set)  # their requests wait, until `release`

    # What happened.
    url: str = ""
    known_chats: set = field(default_factory=set)  # those that have written, so that the bot may too
    pushes: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    sent: list = field(default_factory=list)
    completed: list = field(default_factory=list)  # the same, in the order in which they were finished
    downloads: list = field(default_factory=list)  # the HTTP status of each
    scans: dict = field(default_factory=dict)  # by `scode`
    connections: list = field(default_factory=list)  # the open sockets
    connects: int = 0
    pings: int = 0  # WebSocket's own, not the command
    evictions: int = 0
    throttled: int = 0  # messages that a rate limit refused
    violations: list = field(default_factory=list)

    def __post_init__(self):
        self._ids = itertools.count(1)
        self._faults = []
        self._changed = trio.Event()

    @property
    def socket_url(self):
        """Any path on this port works."""
        return self.url.replace("http", "ws", 1)

    def shown(self, chat=ALICE):
        return [sent for sent in self.sent if sent.chat == chat]

    def texts(self, chat=ALICE):
        return [sent.text for sent in self.shown(chat) if sent.text]

    def called(self, cmd):
        return [request for request in self.requests if request.cmd == cmd]

    def fail(self, code=Code.BUSY, cmd=SENDS, *, chat=None, msgtype=None, times=1):
        """Refuse the next requests. `cmd` may also be "download", "generate" or "query_result", with an HTTP
        status as `code`. Zero the result's `times` to stop."""
        self._faults.append(
            fault := Fault(code, (cmd,) if isinstance(cmd, str) else cmd, chat, msgtype, times)
        )
        return fault

    def lose_answer(self, cmd=SENDS, **which):
        """Carry out the next request, and never answer it."""
        return self.fail(None, cmd, **which)

    async def until(self, probe, timeout=600):
        """Wait until `probe` returns something true; it is tried again after each request and frame."""
        with trio.fail_after(timeout):
            while not (found := probe()):
                await self._changed.wait()
            return found

    def _fault_for(self, cmd, chat=None, msgtype=None):
        for fault in self._faults:
            fits = cmd in fault.commands and fault.chat in (None, chat) and fault.msgtype in (None, msgtype)
            if fits and fault.times > 0:
                fault.times -= 1
                return fault
        return None

    def _id(self, prefix):
        return f"{prefix}{next(self._ids):08}"

    def _wake(self):
        self._changed.set()
        self._changed = trio.Event()


def is_group(chat):
    return chat.startswith("wr")


def age_of(record):
    return trio.current_time() - record.at
