"""What the bot sends: replies, streams, messages of its own and cards, with their windows and limits."""

from collections import defaultdict

import trio

from tests.fakes.wecom.cards import check_card, text_on
from tests.fakes.wecom.media import MAX_SIZES, Media
from tests.fakes.wecom.state import Code, Refusal, Sent, Violation, age_of, is_group, require

MAX_CONTENT = 20480  # bytes


def checked(content):
    require(len(content.encode()) <= MAX_CONTENT, f"a text of {len(content.encode())} bytes", Code.TOO_LONG)
    return content


class Messages(Media):
    """Each command is a method of its own name, which returns the answer's body or raises `Refusal`."""

    def __post_init__(self):
        super().__post_init__()
        self._streams = {}  # each `Sent`, by its stream's id
        self._task_ids = set()
        self._counted = defaultdict(list)  # by chat: when each message that counts was sent
        self._throttles, self._closed_until = {}, defaultdict(float)  # by chat

    def forget(self, chat):
        """As if the chat had never written: no reply to it works, nor any other message, until it writes."""
        self.known_chats.discard(chat)
        self.pushes[:] = [push for push in self.pushes if push.chat != chat]

    def use_up(self, chat, leaving=0):
        """As if so much had just been sent to the chat that only `leaving` messages fit in this minute."""
        self._counted[chat] += [trio.current_time()] * (self.per_minute - leaving - self._count(chat, 60))

    def throttle(self, chat, seconds):
        """Take nothing for the chat for so long, from its next message on."""
        self._throttles[chat] = seconds

    def _chat_of(self, request):
        push = self._push_for(request)
        return push.chat if push else request.body.get("chatid")

    def _push_for(self, request):
        return next((push for push in reversed(self.pushes) if push.req_id == request.req_id), None)

    def _answered(self, request, event, window):
        """The push that a request answers, if it is of the right kind and its `req_id` still works."""
        push = self._push_for(request)
        is_known = push and (self.req_ids_survive or push.socket in self.connections)
        if not is_known or age_of(push) > window:
            raise Refusal(Code.BAD_REQ_ID, "invalid req_id")
        require(push.event == event, f"the req_id is of a {push.event or 'message'}", Code.BAD_REQ_ID)
        return push

    def _aibot_respond_msg(self, request):
        push = self._answered(request, None, self.reply_window)
        if request.body["msgtype"] == "stream":
            self._stream(push, request.body["stream"])
        else:
            self._post(push.chat, request.body, push)

    def _aibot_send_msg(self, request):
        chat = request.body["chatid"]
        require(not self._push_for(request), "a message of the bot's own needs a new req_id")
        # WeCom's SDK leaves `chat_type` out.
        require(request.body.get("chat_type", 0) in (0, 2 if is_group(chat) else 1), "the wrong chat_type")
        if chat not in self.known_chats:
            raise Refusal(Code.THROTTLED, "aibot send msg frequency limit exceeded")
        self._post(chat, request.body)

    def _aibot_respond_welcome_msg(self, request):
        push = self._answered(request, "enter_chat", self.event_window)
        text = checked(request.body["text"]["content"])
        self.sent.append(Sent(push.chat, "text", trio.current_time(), push, [text]))

    def _aibot_respond_update_msg(self, request):
        sent = self._answered(request, "template_card_event", self.event_window).card
        require(request.body["response_type"] == "update_template_card", "an unknown response_type")
        check_card(card := request.body["template_card"])
        require(card.get("task_id") == sent.cards[0]["task_id"], "another card's task_id", Code.BAD_TASK_ID)
        sent.cards.append(card)
        sent.versions.append(text_on(card))

    def _post(self, chat, body, reply_to=None):
        kind = body["msgtype"]
        sent = Sent(chat, kind, trio.current_time(), reply_to)
        if kind == "markdown":
            require(body[kind]["content"].strip(), "an empty message")
            sent.versions.append(checked(body[kind]["content"]))
        elif kind == "template_card":
            check_card(card := body[kind])
            require(card.get("task_id") not in self._task_ids, "a task_id is used twice", Code.BAD_TASK_ID)
            if is_group(chat) and not self.cards_in_groups:
                raise Refusal(Code.BAD_MESSAGE_TYPE, "invalid message type")
            sent.cards.append(card)
            sent.versions.append(text_on(card))
        elif kind in MAX_SIZES:
            sent.file = self._uploaded(kind, body[kind]["media_id"])
        else:
            raise Violation(Code.BAD_MESSAGE_TYPE, f"there is no {kind} message here")
        self._admit(chat)
        self._task_ids |= {card["task_id"] for card in sent.cards if "task_id" in card}
        self.sent.append(sent)
        self.completed.append(sent)

    def _stream(self, push, stream):
        require(stream["id"] and "msg_item" not in stream, "a stream needs an id, and can hold no pictures")
        content, finish = checked(stream.get("content", "")), stream.get("finish", False)
        require(isinstance(finish, bool), "`finish` is true or false")
        if sent := self._streams.get(stream["id"]):
            require(sent.reply_to is push, "a stream goes on under another req_id")
            # A client that missed the answer to its last frame may send it again, so this is no violation.
            if sent.finished or age_of(sent) > self.stream_life:
                raise Refusal(Code.STREAM_EXPIRED, "stream message update expired")
            if self.counts_refreshes:
                self._admit(push.chat)
        else:
            if not finish and self._open_streams(push.body["from"]) >= self.max_open_streams:
                raise Refusal(Code.TOO_FREQUENT, "too many messages in progress")  # Policy: the code
            self._admit(push.chat)
            sent = self._streams[stream["id"]] = Sent(push.chat, "stream", trio.current_time(), push)
            self.sent.append(sent)
        sent.versions.append(content)
        sent.finished = finish
        self.completed += [sent] * finish

    def _open_streams(self, user):
        theirs = [sent for sent in self._streams.values() if sent.reply_to.body["from"] == user]
        return sum(not sent.finished and age_of(sent) <= self.stream_life for sent in theirs)

    def _admit(self, chat):
        if chat in self._throttles:
            self._closed_until[chat] = trio.current_time() + self._throttles.pop(chat)
        is_full = self._count(chat, 60) >= self.per_minute or self._count(chat, 3600) >= self.per_hour
        if is_full or trio.current_time() < self._closed_until[chat]:
            self.throttled += 1
            raise Refusal(Code.THROTTLED, "aibot send msg frequency limit exceeded")
        self._counted[chat].append(trio.current_time())

    def _count(self, chat, seconds):
        return sum(trio.current_time() - at < seconds for at in self._counted[chat])
