"""The fake's settings, its faults and its record of what happened."""

import base64
import time
from dataclasses import dataclass, field
from enum import IntFlag

import trio

BOT = "1300000000000000001"  # its application has the same id
ALICE, BOB, MALLORY = "200000000000000001", "200000000000000002", "200000000000000666"
NAMES = {BOT: "Claw", ALICE: "Alice", BOB: "Bob", MALLORY: "Mallory"}
SERVER = "900000000000000001"
GENERAL, RANDOM, FORUM = "900000000000000011", "900000000000000012", "900000000000000013"
BOT_ROLE, TEAM_ROLE = "900000000000000021", "900000000000000022"  # the bot has both; Discord made the first

TEXT, DIRECT, PUBLIC_THREAD, PRIVATE_THREAD, FORUM_TYPE = 0, 1, 11, 12, 15  # types of channel
EPOCH = 1_420_070_400_000  # of ids, in Unix milliseconds
MIB = 1 << 20


class Permission(IntFlag):
    """What the bot may do in a server's channel."""

    VIEW = 1 << 10
    SEND = 1 << 11
    ATTACH = 1 << 15
    READ_HISTORY = 1 << 16
    CREATE_THREADS = 1 << 35
    SEND_IN_THREADS = 1 << 38


EVERY_PERMISSION = Permission(sum(Permission))


class Refusal(Exception):
    """An error that the API answers with."""

    def __init__(self, status, code, message, headers=(), **more):
        self.status, self.headers = status, dict(headers)
        self.body = {"message": message, "code": code, **more}


class Violation(Refusal):
    """A request that no correct client makes."""

    def __init__(self, why, status=400, code=50035):
        super().__init__(status, code, "Invalid Form Body" if code == 50035 else why)
        self.why = why


def too_fast(seconds, scope):
    headers = {"retry-after": str(int(seconds) + 1), "x-ratelimit-scope": scope}
    if scope == "global":
        headers["x-ratelimit-global"] = "true"
    more = {"retry_after": seconds, "global": scope == "global"}
    refusal = Refusal(429, 0, "You are being rate limited.", headers, **more)
    del refusal.body["code"]
    return refusal


@dataclass
class Channel:
    """A direct chat, a server's channel, or a thread."""

    id: str
    type: int
    name: str = ""
    parent: str | None = None  # of a thread
    person: str | None = None  # the other side of a direct chat, or whoever began a thread
    archived: bool = False
    locked: bool = False


@dataclass
class Attachment:
    """A message's file."""

    id: str
    name: str  # as it was uploaded
    content: bytes
    details: dict = field(default_factory=dict)  # further fields of its JSON


@dataclass(eq=False)
class Message:
    """Anybody's message, as it looks now."""

    id: str
    channel: str
    author: str
    content: str = ""
    type: int = 0
    flags: int = 0
    reply_to: str | None = None
    mentions: list = field(default_factory=list)  # users, with the author of `reply_to` if it pings them
    files: list = field(default_factory=list)
    components: list = field(default_factory=list)
    forwarded: "Message | None" = None
    nonce: str | int | None = None
    extra: dict = field(default_factory=dict)  # further fields of its JSON
    edited: float | None = None  # Unix time
    earlier: list = field(default_factory=list)  # the contents that edits replaced
    deleted: bool = False

    @property
    def rows(self):
        return [[button["label"] for button in row["components"]] for row in self.components]

    @property
    def buttons(self):
        """Each label's custom id."""
        buttons = (button for row in self.components for button in row["components"])
        return {button["label"]: button["custom_id"] for button in buttons if not button.get("disabled")}


@dataclass(eq=False)
class Press:
    """A press of a button. Unless it is answered in three seconds, the app says that it failed."""

    id: str
    token: str
    message: Message
    sender: str
    custom_id: str
    at: float  # Trio time
    answer: dict | None = None


@dataclass
class Call:
    """One request of the bot's."""

    route: str  # a name from `api.ROUTES`, or "download"
    channel: str | None
    params: dict  # its query, or its JSON
    at: float  # Trio time
    status: int | None = None  # None until it is answered


@dataclass
class Fault:
    """A failure that is planned for coming calls."""

    refusal: Refusal | None  # None: the call works, and the connection drops before the answer
    route: str
    channel: str | None
    times: float


@dataclass
class State:
    """The fake's settings, and its record of what happened."""

    # Settings; all may be changed while it runs.
    token: str = (
        base64.b64encode(BOT.encode()).decode().rstrip("=") + ".Gfake0." + "for-the-tests_" * 2 + "0" * 10
    )
    content_intent: bool = True  # the Message Content switch; a real bot starts with it off
    interactions_url: str | None = None  # if there is one, presses go there and not to the gateway
    in_server: bool = True
    permissions: int = EVERY_PERMISSION  # of the bot's role
    denied: dict = field(default_factory=dict)  # a channel -> the permissions that it takes away
    closed_dms: set = field(default_factory=set)  # the people whom the bot cannot write to
    blocked_words: list = field(default_factory=list)  # by the server's moderation
    heartbeat_interval: float = 41.25
    resume_window: float = 120  # Policy: the documentation says "a few minutes"
    identify_gap: float = 5  # an identify that comes sooner after another gets op 9
    starts_left: int = 1000  # today's identifies; one more resets the token
    starts_reset_after: float = 14_400
    rate_limit: tuple | None = (5, 5)  # calls in so many seconds, for each route and channel
    max_file_bytes: int = 10 * MIB
    held_routes: set = field(default_factory=set)  # their calls wait, until `release`
    reachable: bool = True  # if not, a new connection is closed at once

    # What happened.
    url: str = ""  # the API is under /api/v10
    gateway_url: str = ""
    resume_url: str = ""
    files_url: str = ""
    calls: list = field(default_factory=list)
    messages: dict = field(default_factory=dict)  # everybody's, by id
    presses: list = field(default_factory=list)
    pings: list = field(default_factory=list)  # whom the bot notified: a user, a role, "everyone" or "here"
    identifies: list = field(default_factory=list)  # the intents that each asked for, refused or not
    resumes: int = 0  # that worked
    heartbeats: int = 0
    violations: list = field(default_factory=list)

    def __post_init__(self):
        self.channels = {
            GENERAL: Channel(GENERAL, TEXT, "general"),
            RANDOM: Channel(RANDOM, TEXT, "random"),
            FORUM: Channel(FORUM, FORUM_TYPE, "help"),
        }
        self.bots = {BOT}
        self._count = 0
        self._signature = 1  # of the addresses of attachments
        self._faults = []
        self._changed = trio.Event()

    @property
    def sent(self):
        """Every message of the bot's, even a deleted one."""
        return [message for message in self.messages.values() if message.author == BOT]

    def dm(self, person=ALICE):
        """The id of a person's direct chat with the bot, which is not the person's own."""
        channel = str(int(person) + 5 * 10**17)
        self.channels.setdefault(channel, Channel(channel, DIRECT, person=person))
        return channel

    def shown(self, channel=None):
        """The bot's messages in a channel, by default Alice's direct chat."""
        channel = channel or self.dm()
        return [message for message in self.sent if message.channel == channel and not message.deleted]

    def texts(self, channel=None):
        return [message.content for message in self.shown(channel)]

    def called(self, route):
        return [call for call in self.calls if call.route == route]

    def fail(self, route, status, code=0, *, channel=None, times=1):
        """Refuse the next calls of a route. Zero the result's `times` to stop."""
        return self._plan(Refusal(status, code, "Refused"), route, channel, times)

    def throttle(self, seconds, route="send", *, channel=None, times=1, scope="user"):
        """Answer the next calls with 429. The scope is "user", "shared" or "global"."""
        return self._plan(too_fast(seconds, scope), route, channel, times)

    def lose_reply(self, route="send", *, channel=None):
        """Carry out the next call of a route, then drop the connection without a word."""
        return self._plan(None, route, channel, 1)

    def release(self, route):
        self.held_routes.discard(route)
        self._wake()

    def expire_links(self):
        """The addresses of attachments that were given out stop working. A message read anew has new ones."""
        self._signature += 1

    async def until(self, probe, timeout=30):
        """Wait until `probe` returns something true; it is tried again after each request or frame."""
        with trio.fail_after(timeout):
            while not (found := probe()):
                await self._changed.wait()
            return found

    def _plan(self, *details):
        self._faults.append(fault := Fault(*details))
        return fault

    def _fault_for(self, call):
        for fault in self._faults:
            if fault.times > 0 and call.route == fault.route and fault.channel in (None, call.channel):
                fault.times -= 1
                return fault
        return None

    def _wake(self):
        self._changed.set()
        self._changed = trio.Event()

    def _new_id(self, age=0):
        self._count += 1
        return str((int((time.time() - age) * 1000) - EPOCH << 22) + self._count)

    def _may(self, permission, channel):
        """A thread has its parent's permissions, and a direct chat needs none."""
        channel = self.channels[channel]
        if channel.type == DIRECT:
            return True
        granted = self.permissions & ~int(self.denied.get(channel.parent or channel.id, 0))
        return self.in_server and permission & granted == permission and bool(granted & Permission.VIEW)
