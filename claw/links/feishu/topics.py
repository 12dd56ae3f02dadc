"""Feishu posts into a topic only by replying to one of its messages, so those are kept on disk."""

import msgspec

from claw.core.link import Port

MAX_TOPICS = 500  # past this, the one that was quiet longest is forgotten until someone writes in it again
_NOTE = "topics"


class Topics:
    def __init__(self) -> None:
        self._anchors: dict[str, tuple[str, ...]] = {}

    def load(self, port: Port) -> None:
        self._anchors = msgspec.json.decode(port.recall(_NOTE) or "{}", type=dict[str, tuple[str, ...]])

    def anchors(self, topic: str) -> tuple[str, ...]:
        """Messages to reply to, the best first. There are two, since either may be recalled."""
        return self._anchors.get(topic, ())

    def note(self, port: Port, topic: str, *, root: str, latest: str) -> None:
        self._anchors.pop(topic, None)
        self._anchors[topic] = tuple(dict.fromkeys((latest, root)))
        if len(self._anchors) > MAX_TOPICS:
            del self._anchors[next(iter(self._anchors))]
        port.remember(_NOTE, msgspec.json.encode(self._anchors).decode())
