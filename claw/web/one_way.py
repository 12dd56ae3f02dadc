"""The page sends nothing over its socket, so the server neither inflates nor keeps what comes that way.

Hypercorn has no setting for that. Past its limit on a message it says goodbye, but goes on doing both.
"""

from hypercorn.protocol import ws_stream
from wsproto.events import Message
from wsproto.extensions import PerMessageDeflate


class _NoDeflate(PerMessageDeflate):
    def accept(self, offer: str) -> None:
        return None


class _ForgetfulBuffer(ws_stream.WebsocketBuffer):
    def extend(self, event: Message) -> None:  # type: ignore[type-arg]
        if self.length > self.max_length:
            self.value = None
        super().extend(event)


def bound_sockets() -> None:
    vars(ws_stream).update(PerMessageDeflate=_NoDeflate, WebsocketBuffer=_ForgetfulBuffer)
