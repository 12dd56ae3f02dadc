"""The fake's settings, its faults and its record of what happened."""

import itertools
import time
from dataclasses import dataclass, field

import trio

BOT, ALICE, BOB = 7000000001, 1001, 1002
GROUP, FORUM = -1001000000001, -1001000000002
DRAFT_LIFETIME = 30  # seconds


def units(text):
    return len(text.encode("utf-16-le")) // 2


class Refusal(Exception):
    """An error that the API answers with."""

    def __init__(self, status, description, **parameters):
        self.status = status
        self.reply = {"ok": False, "error_code": status, "description": description}
        if parameters:
            self.reply["parameters"] = parameters


class Violation(Refusal):
    """A request that no correct client makes."""

    def __init__(self, description, status=400):
        super().__init__(status, f"Bad Request: {description}")


@dataclass
class Upload:
    """A file that the bot has sent."""

    name: str
    content: bytes


@dataclass
class Call:
    """One request of the bot's."""

    method: str
    params: dict
    at: float  # Trio time
    status: int | None = None  # None until it is answered


@dataclass
class Sent:
    """A message of the bot's, as it looks now."""

    id: int
    chat: int
    method: str
    at: float
    topic: int | None = None
    reply_to: int | None = None
    text: str = ""  # or the caption
    entities: list = field(default_factory=list)
    buttons: dict = field(default_factory=dict)  # label -> callback data
    rows: list = field(default_factory=list)  # the labels, as they were first laid out
    file: Upload | None = None
    converted: bool = False  # the server took the file for a sticker, animation or video
    earlier: list = field(default_factory=list)  # the texts that edits replaced
    deleted: bool = False
    confirmed: bool = True  # False if the reply to its call was lost


@dataclass
class Draft:
    """One state of a native draft."""

    id: int
    chat: int
    topic: int | None
    at: float
    can_stop: bool
    text: str = ""
    entities: list = field(default_factory=list)


@dataclass
class Fault:
    """A failure that is planned for coming calls."""

    refusal: Refusal | None  # None: the call works, and the connection drops before the answer
    method: str
    chat: int | None
    times: float


@dataclass
class State:
    """The fake's settings, and its record of what happened."""

    # Settings; all may be changed while it runs.
    token: str = f"{BOT}:AAfake-token_for-the-tests0123456789"
    username: str = "claw_test_bot"
    webhook: str = ""
    privacy_mode: bool = False  # a real bot starts with it on
    admin_of: set = field(default_factory=set)  # groups where the bot is an admin, and so sees everything
    unknown_methods: set = field(default_factory=set)  # as on an older server
    held_methods: set = field(default_factory=set)  # their calls wait, until `release`
    reject_markup: bool = False  # whatever has entities "can't be parsed"
    longest_poll: float = 50
    batch_bytes: int = 4 * 2**20  # a poll's answer ends before the update that would pass this
    next_update_id: int = 500_001
    first_message_id: int = 1  # read only when it opens
    blocked: set = field(default_factory=set)  # chats that answer 403
    migrated: dict = field(default_factory=dict)  # a group's old id -> its new one

    # What happened.
    url: str = ""
    calls: list = field(default_factory=list)
    sent: list = field(default_factory=list)
    drafts: list = field(default_factory=list)
    menus: dict = field(default_factory=dict)  # language code -> command -> description
    pending: list = field(default_factory=list)  # updates that no offset has confirmed
    presses: dict = field(default_factory=dict)  # callback query id -> its answer's text; None: unanswered
    files: dict = field(default_factory=dict)  # file id -> content
    violations: list = field(default_factory=list)

    def __post_init__(self):
        self._ids = itertools.count(self.first_message_id)
        self._messages = {}  # (chat, message id) -> what a person sent
        self._live_drafts = {}  # (chat, topic) -> the last one, unless a message or its Stop has removed it
        self._again = []
        self._faults = []
        self._throttled = {}  # chat, or None for all -> until when
        self._changed = trio.Event()

    @property
    def me(self):
        number = int(self.token.partition(":")[0])
        return {"id": number, "is_bot": True, "first_name": "Claw", "username": self.username}

    def shown(self, chat=ALICE):
        return [sent for sent in self.sent if sent.chat == chat and not sent.deleted]

    def texts(self, chat=ALICE):
        return [sent.text for sent in self.shown(chat)]

    def draft(self, chat=ALICE, topic=None):
        """The draft that the chat shows now, if any."""
        draft = self._live_drafts.get((chat, topic))
        return draft if draft and trio.current_time() < draft.at + DRAFT_LIFETIME else None

    def release(self, method):
        self.held_methods.discard(method)
        self._wake()

    def called(self, method):
        return [call for call in self.calls if call.method == method]

    def fail(self, method, status, description="Failed", *, chat=None, times=1, **parameters):
        """Refuse the next calls of `method`."""
        self._faults.append(Fault(Refusal(status, description, **parameters), method, chat, times))

    def lose_reply(self, method="sendMessage", *, chat=None):
        """Carry out the next call of `method`, then drop the connection without a word."""
        self._faults.append(Fault(None, method, chat, 1))

    def throttle(self, seconds, chat=None):
        """From now on and for `seconds`, answer 429 to whatever writes to `chat`, or to any chat."""
        self._throttled[chat] = trio.current_time() + seconds

    async def until(self, probe, timeout=10):
        """Wait until `probe` returns something true; it is tried again after each request."""
        with trio.fail_after(timeout):
            while not (found := probe()):
                await self._changed.wait()
            return found

    def _wake(self):
        self._changed.set()
        self._changed = trio.Event()

    def _fault_for(self, method, chat):
        for fault in self._faults:
            if fault.times > 0 and method == fault.method and fault.chat in (None, chat):
                fault.times -= 1
                return fault
        return None

    def _message(self, number, sender, chat, topic):
        message = {"message_id": number, "date": int(time.time()), "from": sender}
        if chat > 0:
            message["chat"] = {"id": chat, "type": "private", "first_name": f"User {chat}"}
        else:
            message["chat"] = {"id": chat, "type": "supergroup", "title": "Team"}
        if chat == FORUM:
            message["chat"]["is_forum"] = True
        if topic:
            message |= {"message_thread_id": topic, "is_topic_message": True}
        return message

    def as_message(self, sent):
        message = self._message(sent.id, self.me, sent.chat, sent.topic)
        if sent.text:
            message["caption" if sent.file else "text"] = sent.text
        if sent.entities:
            message["caption_entities" if sent.file else "entities"] = sent.entities
        if sent.buttons:
            row = [{"text": label, "callback_data": data} for label, data in sent.buttons.items()]
            message["reply_markup"] = {"inline_keyboard": [row]}
        if sent.file:
            self.files[f"sent{sent.id}"] = sent.file.content
            file = {"file_id": f"sent{sent.id}", "file_unique_id": f"u{sent.id}"}
            if sent.method == "sendPhoto":
                message["photo"] = [file | {"width": 800, "height": 600}]
            else:
                message["document"] = file | {"file_name": sent.file.name}
        return message
