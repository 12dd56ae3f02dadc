"""Network errors. They leave out the library's own text, which may quote a URL and the token in it."""

import socket
import ssl
from collections.abc import Mapping

from claw.core.errors import ClawError

_REASONS: tuple[tuple[type[BaseException], str], ...] = (
    (ssl.SSLCertVerificationError, "the server's certificate is not trusted"),
    (ssl.SSLError, "the TLS handshake failed"),
    (socket.gaierror, "the host name could not be resolved"),
    (ConnectionRefusedError, "the connection was refused"),
)


class NetError(ClawError):
    """A request or a connection failed. The text is a clause that is safe to log."""


class NotConnected(NetError):
    """No connection could be opened, so the server has surely seen nothing of the request."""


class ReplyTooLarge(NetError):
    """A response's body is over the limit that the caller set."""


class UpgradeRefused(NetError):
    """The server answered a WebSocket's opening request with an ordinary response."""

    def __init__(self, status: int, headers: Mapping[str, str]) -> None:
        super().__init__(f"the server refused the connection with status {status}")
        self.status = status
        self.headers = headers  # with lower-case names


class SocketClosed(NetError):
    """A WebSocket has ended."""

    def __init__(self, code: int = 1006) -> None:
        super().__init__("the connection was closed")
        self.code = code  # the server's close code; 1006 if it sent none


def translate(error: BaseException) -> NetError:
    """Name the root cause of a library's error. Raise the result `from None`."""
    cause: BaseException | None = error
    while cause is not None:
        for kind, reason in _REASONS:
            if isinstance(cause, kind):
                return NetError(reason)
        if isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        else:
            cause = cause.__cause__ or cause.__context__
    return NetError("the connection failed")
