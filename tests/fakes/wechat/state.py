"""The fake's settings, the faults that a test can order, and the record of what happened."""

import itertools
from dataclasses import dataclass

import trio

ALICE, BOB, MALLORY = (f"o9cq80_{name}@im.wechat" for name in ("Alice", "Bob", "Mallory"))
BOT = "a1b2c3d4e5f6@im.bot"
TEXT, IMAGE, VOICE, FILE, VIDEO = 1, 2, 3, 4, 5  # the types of a message's items
ITEM_NAMES = {TEXT: "text", IMAGE: "image", VOICE: "voice", FILE: "file", VIDEO: "video"}
BAD_REQUEST, BLOCKED, STALE_TOKEN = -1, -2, -14  # Policy: the first


class Refusal(Exception):
    """A request fails. Under HTTP 200 the code is in the body."""

    def __init__(self, code, why="", status=200):
        self.code, self.why, self.status = code, why, status


class Violation(Refusal):
    """A request that a correct client never makes."""

    def __init__(self, why, code=BAD_REQUEST, status=200):
        super().__init__(code, why, status)


def require(condition, why):
    if not condition:
        raise Violation(why)


@dataclass
class Call:
    """A request. `method` is its path after `/ilink/bot/`, or "upload" or "download"."""

    method: str
    params: dict
    time: float
    code: int = 0  # the error that it got, or its HTTP status if that was not 200


@dataclass
class Said:
    """A person's message. `wire` is what a poll delivers, and a test may change it before then."""

    id: int
    user: str
    wire: dict
    acked: bool = False  # a poll has come with a cursor that is past it

    @property
    def item(self):
        return self.wire["item_list"][0]


@dataclass
class Sent:
    """A message of the bot's that reached the phone."""

    id: int
    user: str
    item: dict
    client_id: str
    file: tuple[str, bytes] | None = None  # decrypted; a picture or a video has no name

    @property
    def kind(self):
        return ITEM_NAMES[self.item["type"]]

    @property
    def text(self):
        return self.item.get("text_item", {}).get("text", "")


@dataclass
class Fault:
    """What happens to one request in place of the usual."""

    method: str
    user: str | None = None
    refusal: Refusal | None = None
    loses_answer: bool = False
    drops_message: bool = False


@dataclass
class State:
    """Each setting can be given to `open_wechat`, or changed later."""

    token: str = f"{BOT}:060000f00dfeedc0ffee0123456789abcdef"
    ration: int = 10  # the bot's messages for each of the user's
    window: float = 24 * 3600  # seconds in which they may be sent
    penalty: float = 600  # Policy: seconds that each retry adds to a block, whatever the user sends
    free_retries: int = 0  # that are neither a violation nor punished, in each block
    longest_text: int = 4000  # UTF-16 units; a longer text is accepted, and vanishes
    unwanted: str = ""  # Policy: a text or a file that has these words is dropped
    poll_seconds: float = 35
    batch: int = 20  # Policy: the most messages in one poll's answer
    oldest_version: tuple[int, ...] = (2, 0, 0)  # Policy: the least `channel_version`
    full_urls: bool = True  # if not, the client must put the CDN's addresses together itself
    url: str = ""

    def __post_init__(self):
        self.calls, self.violations = [], []
        self.said, self.sent = [], []
        self.typing = {}  # user -> whether their phone shows that the bot is typing
        self._faults = []
        self._ids = itertools.count(2**63 + 1)  # too large for a double, and for a signed 64-bit number
        self._changed = trio.Event()

    @property
    def bot_id(self):
        return self.token.partition(":")[0]

    def shown(self, user=ALICE):
        return [sent for sent in self.sent if sent.user == user]

    def texts(self, user=ALICE):
        return [sent.text for sent in self.shown(user) if sent.text]

    def called(self, method):
        return [call for call in self.calls if call.method == method]

    def fail(self, method, code=BAD_REQUEST, why="system error", *, status=200, user=None, times=1):
        """Refuse the next requests with this `ret`, or with an HTTP `status`, which the CDN needs."""
        self._faults += [Fault(method, user, Refusal(code, why, status))] * times

    def lose_answer(self, method="sendmessage"):
        """The next request takes effect, and then its connection closes without an answer."""
        self._faults.append(Fault(method, loses_answer=True))

    def drop_message(self, times=1):
        """The bot's next message gets `ret: 0` and no `message_id`, and never arrives."""
        self._faults += [Fault("sendmessage", drops_message=True)] * times

    async def until(self, probe, timeout=60):
        """Wait until `probe` returns something true; it is tried again after each request."""
        with trio.fail_after(timeout):
            while not (found := probe()):
                await self._changed.wait()
            return found

    def _fault_for(self, method, user):
        for fault in self._faults:
            if fault.method == method and fault.user in (None, user):
                self._faults.remove(fault)
                return fault
        return Fault(method)

    def _wake(self):
        self._changed.set()
        self._changed = trio.Event()
