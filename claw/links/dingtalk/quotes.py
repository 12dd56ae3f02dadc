"""Filling in what a quote leaves out: the words of the robot's own message, and the author's staff id."""

from msgspec.structs import replace

from claw.core.inbound import Inbound, Message, Quote
from claw.core.keys import ChatKey
from claw.core.recent import Recent
from claw.links.dingtalk.events import MAX_ID, quoted_in, seconds_at
from claw.links.quotable import FORGOTTEN, QuotableMessages
from claw.links.rest import Json, field

_LAG = range(-1, 3)  # seconds from DingTalk's time of a message to ours


class Quotes:
    """It is all in memory. A webhook tells no message's id, so ours are known by the second of their send."""

    def __init__(self) -> None:
        self._ours = QuotableMessages()
        self._users = Recent[str, str]()  # by the opaque id that a quote gives

    def note_sent(self, chat: ChatKey, markdown: str, now: float) -> None:
        earlier = self._ours.find(chat, second := str(int(now)))
        self._ours.note(chat, second, Quote("", f"{earlier.text}\n\n{markdown}" if earlier else markdown))

    def completed(self, event: Inbound, data: Json) -> Inbound:
        """For an allowed user's event. Messages that were sent together are quoted together."""
        if opaque_id := field(data, "senderId", kind=str)[:MAX_ID]:
            self._users[opaque_id] = event.ref.sender
        if not (isinstance(event, Message) and (quote := event.quote)):
            return event
        if quote.is_ours and quote.text == FORGOTTEN:
            second = int(seconds_at(quoted_in(data), "createdAt"))
            found = (self._ours.find(event.chat, str(second + lag)) for lag in _LAG)
            quote = replace(quote, text="\n\n".join(each.text for each in found if each) or FORGOTTEN)
        return replace(event, quote=replace(quote, sender=self._users.get(quote.sender, quote.sender)))
