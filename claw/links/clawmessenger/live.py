"""The messages of a live turn: which ones an item takes, and how RongCloud is to keep each."""

from collections.abc import Callable

import msgspec

from claw.core.keys import ChatKey
from claw.core.outbound import Ended, Progress, Question, Settled, Slice
from claw.delivery.chunks import MAX_FRAME_BYTES
from claw.links.clawmessenger import cards, streams
from claw.links.clawmessenger.rongcloud import sending
from claw.links.clawmessenger.rongcloud.records import Outgoing

PREVIEW_EVERY = 0.4  # seconds, which keeps one stream within the rate that answers leave
_STORED, _COUNTED = 1, 2

LiveItem = Progress | Ended | Question | Settled


class Live:
    def __init__(self, split: Callable[[str], list[str]], *, streaming: bool, activity: bool) -> None:
        self._split = split
        self._streams = streams.Streams(with_activity=activity) if streaming else None

    def slices(self, chat: ChatKey, item: LiveItem, *, own_id: str, now: int) -> list[Slice]:
        """A card goes only to a private chat. Elsewhere, or if it is too large, words say what to type."""
        if isinstance(item, Progress | Ended):
            return self._streams.encode(chat, item, own_id=own_id, now=now) if self._streams else []
        if isinstance(item, Question):
            card = Slice(cards.CARD, msgspec.json.encode(cards.make_card(item, now)))
        else:
            card = Slice(cards.UPDATE, msgspec.json.encode(cards.make_update(item, now)))
        if chat.kind == "private" and len(card.body) <= MAX_FRAME_BYTES:
            return [card]
        parts = self._split(cards.as_text(item))
        return [Slice(sending.TEXT, sending.text_message(part).content) for part in parts]


def to_message(piece: Slice) -> Outgoing:
    """A frame stays in the history, but only the text that follows it counts as unread."""
    is_frame = piece.kind in (streams.FRAME, streams.CHUNK)
    return Outgoing(_STORED if is_frame else _STORED | _COUNTED, piece.kind, piece.body)
