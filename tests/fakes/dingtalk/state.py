"""The fake's settings, its faults and its record of what happened.

A chat is named by the person's staff id if it is private, and by its conversation id if it is a group.
"""

import itertools
import time
from dataclasses import dataclass, field

import trio

CORP, BOT = "dingcorp0001", "$:LWCP_v1:$claw/bot+0=="
# A staff id is any text, and often a number with a leading zero.
ALICE, BOB, MALLORY = "manager1001", "012345678902", "012345678903"
OUTSIDER = "outsider"  # of another organisation, so the bot is told no staff id
STAFF = (ALICE, BOB, MALLORY)
NAMES = {ALICE: "Alice", BOB: "鲍勃", MALLORY: "Mallory", OUTSIDER: "Oscar"}
GROUP = "cidTeam/room+0001=="

SEND_PERMISSION = "qyapi_robot_sendmsg"
CARD_PERMISSION, STREAM_PERMISSION = "Card.Instance.Write", "Card.Streaming.Write"
SENDS = ("webhook", "direct", "group")  # the methods that a fault for "send" applies to


def sender_id(user):
    """The opaque id that DingTalk gives beside the staff id. No API takes it."""
    return f"$:LWCP_v1:${user[::-1]}/+=="


def conversation_of(chat):
    return f"cid{chat[::-1]}/+=" if chat in NAMES else chat


class Refusal(Exception):
    """An error. The newer API gives a word and an HTTP status; the older gives a number under HTTP 200."""

    def __init__(self, code, message="refused", status=None, **fields):
        self.code, self.message = code, message
        if isinstance(code, int):
            self.status, self.reply = status or 200, {"errcode": code, "errmsg": message}
        else:
            self.status = status or (403 if code.startswith("Forbidden") else 400)
            self.reply = {"code": code, "message": message, "requestid": "0F0F0F0F-0001", **fields}


class Violation(Refusal):
    """A request that no correct client makes."""


def require(holds, code, why):
    if not holds:
        raise Violation(code, why)


@dataclass
class Call:
    """One request of the bot's."""

    method: str  # a name from `server.ROUTES`
    params: dict
    at: float  # Trio time
    chat: str | None = None  # where it is known
    error: str | int | None = None  # None until it is answered, and empty if it worked


@dataclass(eq=False)
class Incoming:
    """A person's message, on its way to the bot."""

    chat: str
    data: dict  # as the bot gets it
    deliveries: int = 0
    acks: int = 0
    retries: int = 0
    retry_at: float | None = None  # Trio time
    emotions: list = field(default_factory=list)  # the names of the bot's marks on it

    @property
    def id(self):
        return self.data["msgId"]

    @property
    def acked(self):
        return self.acks > 0


@dataclass(eq=False)
class Sent:
    """A message of the bot's. Only a card has more than one version."""

    chat: str
    via: str  # "webhook", "api" or "card"
    kind: str  # "text", "markdown", "image", "file" or "card"
    versions: list  # how it has looked, as `markup.Shown`
    id: str = ""
    key: str = ""  # the `processQueryKey` that the bot was told; a webhook tells none
    title: str = ""  # the preview in the list of chats
    file: tuple | None = None  # its name and content
    mentions: list = field(default_factory=list)  # whom it notified: staff ids, or "all"
    is_open: bool = False  # a card that still shows that it is being written
    recalled: bool = False
    created: int = field(default_factory=lambda: int(time.time() * 1000))

    @property
    def text(self):
        """What a reader sees."""
        return self.versions[-1].text

    @property
    def taps(self):
        return self.versions[-1].taps

    @property
    def source(self):
        """The text as the bot wrote it."""
        return self.versions[-1].source


@dataclass
class Webhook:
    """The address for replies that came with one message."""

    chat: str
    expires_at: float  # Trio time


@dataclass
class Fault:
    """A failure that is planned for coming calls."""

    refusal: Refusal | str  # or "throttle", or "lose" for a call that works and gets no answer
    method: str
    chat: str | None
    times: float


@dataclass
class State:
    """The fake's settings, and its record of what happened."""

    # Settings; all may be changed while it runs.
    client_id: str = "dingfake0client0id01"
    client_secret: str = "fake0client0secret-for_the0tests"
    robot_code: str = ""  # the client id, unless it is set; an older app's differs
    permissions: set = field(default_factory=lambda: {SEND_PERMISSION, CARD_PERMISSION, STREAM_PERMISSION})
    api_quota_used_up: bool = False  # the month's API calls; tokens, the socket and webhooks still work
    message_quota_used_up: bool = False  # the month's messages: they arrive with an error and no content
    token_lifetime: int = 7200
    webhook_lifetime: float = 90 * 60
    retry_delays: tuple = (60,)  # seconds from each unacknowledged delivery to the next
    keeps_backlog: bool = False  # a new socket gets all that is unacknowledged; nobody has confirmed that
    groups: set = field(default_factory=lambda: {GROUP})  # those that the bot is in
    forgotten: set = field(default_factory=set)  # people whom the robot API cannot reach until they write
    blocked_words: list = field(default_factory=list)
    rate_limits: bool = True
    reachable: bool = True  # if not, a new connection is closed at once
    held_methods: set = field(default_factory=set)  # their calls wait, until `release`
    scan_interval: float = 1
    scan_lifetime: float = 7200

    # What happened.
    url: str = ""
    calls: list = field(default_factory=list)
    incoming: list = field(default_factory=list)
    sent: list = field(default_factory=list)  # recalled ones too
    webhooks: dict = field(default_factory=dict)  # by session
    tokens: dict = field(default_factory=dict)  # -> the Trio time of its end
    tickets: dict = field(default_factory=dict)  # the unused ones -> the Trio time of its end, and its topics
    downloads: dict = field(default_factory=dict)  # people's files: download code -> content
    media: dict = field(default_factory=dict)  # the bot's uploads: media id -> type, name and content
    cards: dict = field(default_factory=dict)  # by `outTrackId`
    scans: list = field(default_factory=list)
    connections: list = field(default_factory=list)  # the open sockets
    connects: int = 0
    pings: int = 0  # WebSocket pings from the bot
    pongs: int = 0  # its answers to `ping`
    throttled: int = 0  # how many calls were refused as too fast
    violations: list = field(default_factory=list)

    def __post_init__(self):
        self.robot_code = self.robot_code or self.client_id
        self._ids = itertools.count(1)
        self._faults = []
        self._changed = trio.Event()

    def shown(self, chat=ALICE):
        return [message for message in self.sent if message.chat == chat and not message.recalled]

    def texts(self, chat=ALICE):
        return [message.text for message in self.shown(chat)]

    def called(self, method):
        return [call for call in self.calls if covers(method, call.method)]

    def expire_webhooks(self, chat=None):
        """End them before the time that the bot was told, as users have seen happen."""
        for webhook in self.webhooks.values():
            if chat in (None, webhook.chat):
                webhook.expires_at = trio.current_time()

    def expire_tokens(self):
        self.tokens = dict.fromkeys(self.tokens, trio.current_time())

    def fail(self, method, code="ServiceUnavailable", *, status=None, chat=None, times=1):
        """Refuse the next calls of `method`. Zero the result's `times` to stop."""
        status = status or (503 if code == "ServiceUnavailable" else None)
        return self._plan(Refusal(code, status=status), method, chat, times)

    def throttle(self, method="send", *, chat=None, times=1):
        """Refuse the next calls as too fast, each in its method's own way. DingTalk names no wait."""
        return self._plan("throttle", method, chat, times)

    def lose_answer(self, method="send", *, chat=None):
        """Carry out the next call of `method`, then drop the connection without a word."""
        return self._plan("lose", method, chat, 1)

    def release(self, method):
        self.held_methods.discard(method)
        self._wake()

    async def until(self, probe, timeout=60):
        """Wait until `probe` returns something true; it is tried again after each request and frame."""
        with trio.fail_after(timeout):
            while not (found := probe()):
                await self._changed.wait()
            return found

    def _plan(self, refusal, method, chat, times):
        self._faults.append(fault := Fault(refusal, method, chat, times))
        return fault

    def _fault_for(self, call):
        for fault in self._faults:
            if fault.times > 0 and covers(fault.method, call.method) and fault.chat in (None, call.chat):
                fault.times -= 1
                return fault.refusal
        return None

    def _id(self, prefix):
        """Like DingTalk's own, it has characters that must be escaped in an address."""
        return f"{prefix}{next(self._ids):06}/a+b=="

    def _wake(self):
        self._changed.set()
        self._changed = trio.Event()


def covers(name, method):
    return name == method or (name == "send" and method in SENDS)
