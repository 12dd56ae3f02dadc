"""The bot's methods: receiving, sending and typing."""

import json
import math
from base64 import b64decode, b64encode

import trio

from tests.fakes.wechat.people import People
from tests.fakes.wechat.state import FILE, IMAGE, TEXT, VIDEO, Sent, require


def ticket_for(user):
    return b64encode(f"typing:{user}".encode()).decode()


class Methods(People):
    """Each takes the request's body, and returns the answer's. A missing field is a `KeyError`."""

    def __post_init__(self):
        super().__post_init__()
        self.displaced_polls = 0  # those that a second poll ended, as when two clients share the token
        self._poller = None  # the connection whose poll is waiting
        self._confirmed = 0  # the furthest cursor that a poll has brought

    async def _getupdates(self, params, connection):
        """Policy: an old cursor replays from there, and an empty one gives all that is unconfirmed."""
        cursor = params["get_updates_buf"]
        bot, start = json.loads(b64decode(cursor)) if cursor else (self.bot_id, self._confirmed)
        require(bot == self.bot_id and start <= len(self._updates), "a cursor that this bot was never given")
        for said in self._updates[self._confirmed : start]:
            self._note_acknowledged(said)
        self._confirmed = max(self._confirmed, start)
        self._poller = connection
        self._wake()
        try:
            with trio.move_on_after(self.poll_seconds):
                await self.until(lambda: self._updates[start:] or self._poller is not connection, math.inf)
        finally:
            is_displaced = self._poller is not connection
            self._poller = self._poller if is_displaced else None
        self.displaced_polls += is_displaced
        batch = [] if is_displaced else self._updates[start : start + self.batch]
        cursor = b64encode(json.dumps([self.bot_id, start + len(batch)]).encode()).decode()
        # Success has no `ret`. Policy: with no news the cursor is empty, and the client must keep its own.
        return {
            "msgs": [said.wire for said in batch],
            "get_updates_buf": cursor if batch else "",
            "longpolling_timeout_ms": int(self.poll_seconds * 1000),
        }

    def _sendmessage(self, params, is_dropped):
        """Policy: a `client_id` that comes again is delivered again."""
        message = params["msg"]
        user, [item] = message["to_user_id"], message["item_list"]
        require(message["from_user_id"] == "", "from_user_id is not empty")
        require((message["message_type"], message["message_state"]) == (2, 2), "not a finished bot message")
        require(isinstance(message["client_id"], str) and message["client_id"], "no client_id")
        require(item["type"] in (TEXT, IMAGE, FILE, VIDEO), "an item that a bot cannot send")
        file = None if item["type"] == TEXT else self._open_on_the_phone(user, item)
        sent = Sent(next(self._ids), user, item, message["client_id"], file)
        require(file or sent.text.strip(), "an empty text")
        earlier = [each for each in self.sent if each.client_id == sent.client_id]
        require(all(each.text == sent.text for each in earlier), "the client_id of another message")
        self._spend(user, message.get("context_token"))
        if len(sent.text.encode("utf-16-le")) // 2 > self.longest_text:
            self.violations.append("sendmessage: a text so long that it vanishes")
            is_dropped = True
        content = file[1] if file else sent.text.encode()
        if is_dropped or (self.unwanted and self.unwanted.encode() in content):
            return {"ret": 0}
        self.sent.append(sent)
        return {"message_id": sent.id}

    def _getconfig(self, params):
        """Policy: the context token may be left out, as Tencent's client does when it has none."""
        if token := params.get("context_token"):
            self._allowance_for(params["ilink_user_id"], token)
        return {"ret": 0, "typing_ticket": ticket_for(params["ilink_user_id"])}

    def _sendtyping(self, params):
        """Policy: typing costs nothing of the ration."""
        user = params["ilink_user_id"]
        require(params["typing_ticket"] == ticket_for(user), "not this user's typing_ticket")
        self.typing[user] = {1: True, 2: False}[params["status"]]
        return {"ret": 0}
