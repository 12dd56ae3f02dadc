"""The fake's settings, its faults and its record of what happened."""

import itertools
import mimetypes
import time
from dataclasses import dataclass, field
from urllib.parse import quote

import trio

TEAM, APP, BOT, BOT_ID = "T0TEAM0001", "A0CLAW0001", "U0CLAW0001", "B0CLAW0001"
ALICE, BOB, MALLORY = "U0ALICE001", "U0BOB00001", "U0MALLORY1"
NAMES = {BOT: "claw", ALICE: "alice", BOB: "bob", MALLORY: "mallory"}
GENERAL, PRIVATE, GROUP_DM = "C0GENERAL1", "C0PRIVATE1", "C0GROUPDM1"
CHANNELS = {
    GENERAL: ("channel", "general"),
    PRIVATE: ("group", "plans"),
    GROUP_DM: ("mpim", "mpdm-alice--bob-1"),
}
# A type of channel -> its word in the names of scopes and events.
FAMILIES = {"im": "im", "channel": "channels", "group": "groups", "mpim": "mpim"}
SCOPES = {"app_mentions:read", "chat:write", "files:read", "files:write", "im:write", "reactions:write"}
SCOPES |= {"users:read", *(f"{each}:{right}" for each in FAMILIES.values() for right in ("history", "read"))}
EVENTS = {"app_mention", *(f"message.{each}" for each in FAMILIES.values())}


def direct(user):
    """The id of a person's private chat with the bot."""
    return "D" + user[1:]


def type_of(channel):
    """None if there is no such channel."""
    return "im" if channel in map(direct, NAMES) else CHANNELS.get(channel, [None])[0]


class Refusal(Exception):
    """An error that the API answers with, as a rule under HTTP 200."""

    def __init__(self, error, status=200, retry_after=None, **fields):
        self.status, self.reply = status, {"ok": False, "error": error, **fields}
        self.headers = {} if retry_after is None else {"retry-after": str(retry_after)}


class Violation(Refusal):
    """A request that no correct client makes."""

    def __init__(self, error, why):
        super().__init__(error, response_metadata={"messages": [f"[ERROR] {why}"]})
        self.why = why


@dataclass
class Call:
    """One request of the bot's."""

    method: str  # of the API, or "upload" or "download"
    params: dict
    at: float  # Trio time
    error: str | None = None  # None until it is answered, and empty if it worked


@dataclass
class File:
    """A file of a person's or of the bot's."""

    id: str
    name: str
    content: bytes | None  # None until it is uploaded
    size: int
    extra: dict = field(default_factory=dict)  # what its description has beyond a plain file's
    shared: bool = False


@dataclass(eq=False)
class Envelope:
    """One event or press on its way to the app."""

    type: str
    payload: dict
    deliveries: int = 0
    acks: int = 0
    retry_at: float | None = None  # Trio time
    retries: int = 0

    @property
    def acked(self):
        return self.acks > 0


@dataclass(eq=False)
class Message:
    """Anyone's message, as it is now."""

    channel: str
    ts: str
    user: str
    fields: dict  # what Slack says of its content: text, blocks, subtype and so on
    thread: str | None = None  # the `ts` of the message that it is a reply to
    files: list = field(default_factory=list)
    reactions: list = field(default_factory=list)  # the names of the bot's
    deleted: bool = False
    envelopes: list = field(default_factory=list)  # the events that announced it
    versions: list = field(default_factory=list)  # of the bot's: how it has looked, as `blocks.Shown`

    @property
    def acked(self):
        return bool(self.envelopes) and all(envelope.acked for envelope in self.envelopes)

    @property
    def text(self):
        """What a reader sees of a message of the bot's."""
        return self.versions[-1].text

    @property
    def buttons(self):
        return self.versions[-1].buttons

    @property
    def file(self):
        """The name and content of its first file, if it has one."""
        return (self.files[0].name, self.files[0].content) if self.files else None


@dataclass
class Fault:
    """A failure that is planned for coming calls."""

    refusal: Refusal | None  # None: the call works, and the connection drops before the answer
    method: str
    channel: str | None
    times: float


@dataclass
class State:
    """The fake's settings, and its record of what happened."""

    # Settings; all may be changed while it runs.
    app_token: str = f"xapp-1-{APP}-1000000000001-fake0app0token0for0the0tests"
    bot_token: str = "xoxb-1000000000001-1000000000002-fake0bot0token0for0tests"
    token_app: str = APP  # the app that the app-level token belongs to
    scopes: set = field(default_factory=SCOPES.copy)
    events: set = field(default_factory=EVENTS.copy)  # what the app subscribes to
    member_of: set = field(default_factory=lambda: set(CHANNELS))
    archived: set = field(default_factory=set)
    rate_limits: bool = True
    page_size: int = 999  # a page of history has at most so many messages, whatever was asked for
    retry_delays: tuple = (3, 60, 300)  # seconds from each unacknowledged delivery to the next
    reachable: bool = True  # if not, a new connection is closed at once
    held_methods: set = field(default_factory=set)  # their calls wait, until `release`

    # What happened.
    url: str = ""
    calls: list = field(default_factory=list)
    messages: list = field(default_factory=list)  # everyone's, oldest first
    envelopes: list = field(default_factory=list)
    files: dict = field(default_factory=dict)  # by id
    tickets: dict = field(default_factory=dict)  # of socket addresses -> whether it is still unused
    connections: list = field(default_factory=list)  # the open sockets
    connects: int = 0
    pings: int = 0  # WebSocket pings from the app
    pinged: list = field(default_factory=list)  # whom the bot's messages notified: ids, "channel", "here"
    violations: list = field(default_factory=list)

    def __post_init__(self):
        self._ids = itertools.count(1)
        self._last_microsecond = 0
        self._faults = []
        self._changed = trio.Event()

    @property
    def sent(self):
        """The bot's messages, deleted ones too."""
        return [message for message in self.messages if message.user == BOT]

    def shown(self, channel=ALICE):
        """The bot's messages in a channel and its threads. A person's id stands for their private chat."""
        channel = direct(channel) if channel in NAMES else channel
        return [message for message in self.sent if message.channel == channel and not message.deleted]

    def texts(self, channel=ALICE):
        return [message.text for message in self.shown(channel)]

    def called(self, method):
        return [call for call in self.calls if call.method == method]

    def install(self, manifest):
        """Grant just what an app's manifest asks for."""
        settings, home = manifest["settings"], manifest["features"]["app_home"]
        self.scopes = set(manifest["oauth_config"]["scopes"]["bot"])
        self.events = set(settings["event_subscriptions"]["bot_events"])
        assert manifest["display_information"]["name"] and manifest["features"]["bot_user"]["display_name"]
        assert settings["socket_mode_enabled"] and settings["interactivity"]["is_enabled"]
        assert home["messages_tab_enabled"] and not home["messages_tab_read_only_enabled"]
        assert {scope_for(event) for event in self.events & EVENTS} <= self.scopes

    def fail(self, method, error="internal_error", *, status=200, channel=None, times=1):
        """Refuse the next calls of `method`. Zero the result's `times` to stop."""
        return self._plan(Refusal(error, status), method, channel, times)

    def throttle(self, seconds, method="chat.postMessage", *, channel=None, times=1):
        return self._plan(Refusal("ratelimited", 429, seconds), method, channel, times)

    def lose_answer(self, method="chat.postMessage", *, channel=None):
        """Carry out the next call of `method`, then drop the connection without a word."""
        return self._plan(None, method, channel, 1)

    def release(self, method):
        self.held_methods.discard(method)
        self._wake()

    async def until(self, probe, timeout=60):
        """Wait until `probe` returns something true; it is tried again after each request and frame."""
        with trio.fail_after(timeout):
            while not (found := probe()):
                await self._changed.wait()
            return found

    def as_json(self, message):
        """A message as history shows it, which is without its channel."""
        found = {"type": "message", "user": message.user, "ts": message.ts, "team": TEAM, **message.fields}
        if message.files:
            found |= {"files": [self._describe(file) for file in message.files], "upload": False}
        if message.thread:
            root = next(each for each in self.messages if each.ts == message.thread)
            found |= {"thread_ts": root.ts, "parent_user_id": root.user}
        if replies := self._replies(message):
            found |= {"thread_ts": message.ts, "reply_count": len(replies), "latest_reply": replies[-1].ts}
        if message.deleted:  # it is still listed, as the head of its thread
            found = {name: found[name] for name in found.keys() - {*message.fields, "files", "upload"}}
            found |= {"subtype": "tombstone", "user": "USLACKBOT", "text": "This message was deleted."}
        return found

    def _replies(self, root):
        place = root.channel, root.ts
        return [each for each in self.messages if (each.channel, each.thread) == place and not each.deleted]

    def _describe(self, file):
        path = f"{self.url}/files-pri/{TEAM}-{file.id}"
        fields = {
            "id": file.id,
            "name": file.name,
            "title": file.name,
            "mimetype": mimetypes.guess_type(file.name)[0] or "application/octet-stream",
            "size": file.size,
            "mode": "hosted",
            "is_external": False,
            "file_access": "visible",
            "url_private": f"{path}/{quote(file.name, safe='')}",
            "url_private_download": f"{path}/download/{quote(file.name, safe='')}",
            **file.extra,
        }
        return {name: value for name, value in fields.items() if value is not None}

    def _plan(self, refusal, method, channel, times):
        self._faults.append(fault := Fault(refusal, method, channel, times))
        return fault

    def _fault_for(self, method, channel):
        for fault in self._faults:
            is_here = fault.channel is None or (channel and fault.channel[1:] == channel[1:])
            if fault.times > 0 and method == fault.method and is_here:
                fault.times -= 1
                return fault
        return None

    def _id(self, letter):
        return f"{letter}{next(self._ids):010}"

    def _ts(self):
        self._last_microsecond = max(self._last_microsecond + 1, time.time_ns() // 1000)
        return "{}.{:06}".format(*divmod(self._last_microsecond, 10**6))

    def _wake(self):
        self._changed.set()
        self._changed = trio.Event()


def scope_for(event):
    return "app_mentions:read" if event == "app_mention" else f"{event.removeprefix('message.')}:history"
