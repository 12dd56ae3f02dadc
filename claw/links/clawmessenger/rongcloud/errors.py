"""What RongCloud can answer with, besides success. Every text is safe to log."""

from claw.core.errors import ClawError


class Malformed(ClawError):
    """A frame or a record cannot be decoded."""


class Redirected(ClawError):
    """The server wants the client to ask for addresses again."""


class TokenRejected(ClawError):
    """The token is wrong or has expired."""


class Barred(ClawError):
    """The server will not have this client. The text says why."""


class Kicked(Barred):
    """Another client holds the account."""


class RequestFailed(ClawError):
    """One request was answered with an error status. The connection lives on."""

    def __init__(self, status: int) -> None:
        super().__init__(f"RongCloud answered with status {status}")
        self.status = status


_CONNECT_REASONS = {
    1: "it does not accept this protocol version",
    2: "the AppKey is wrong",
    5: "the account is not authorised",
    8: "the application is blocked or deleted",
    9: "the account is blocked",
    19: "the account was deleted",
    20: "the application's licence has expired",
}
_DISCONNECT_REASONS = {
    2: "the account is blocked",
    5: "the account is blocked",
    8: "it does not accept this protocol version",
    9: "the account was deleted",
}


def connect_error(status: int) -> ClawError:
    """The meaning of a CONNACK's status."""
    match status:
        case 6:
            return Redirected("RongCloud redirected the connection")
        case 4 | 10:
            return TokenRejected("RongCloud rejected the token")
        case 13:
            return Kicked("another client is signed in to this account")
    return Barred(f"RongCloud refused the connection: {_CONNECT_REASONS.get(status, f'status {status}')}")


def disconnect_error(status: int) -> ClawError:
    """The meaning of a DISCONNECT's status."""
    match status:
        case 6:
            return Redirected("RongCloud redirected the connection")
        case 7:
            return TokenRejected("the token has expired")
        case 1:
            return Kicked("another client signed in to this account")
    return Barred(f"RongCloud ended the connection: {_DISCONNECT_REASONS.get(status, f'status {status}')}")
