"""Switching the page on: its port, its link, and how `claw web` asks a running service through the store."""

import errno
import secrets
import socket

import msgspec

from claw.config.settings import WEB
from claw.core.errors import ClawError
from claw.store.store import Store

ADDRESS = "127.0.0.1"
USER = "owner"


class Answer(msgspec.Struct, frozen=True):
    request: str
    port: int = 0
    trouble: str = ""


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((ADDRESS, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be opened ({error.strerror})"
        raise ClawError(
            f"The web chat's port {port} {cause}. Free it, "
            "or set CLAW_WEB_PORT (webPort in the file) to another and start claw again."
        ) from error


def sign_in_link(store: Store, port: int) -> str:
    return f"http://{ADDRESS}:{port}/#code={store.sign_ins.issue_code()}"


def ask(store: Store) -> str:
    """Two who ask at once share one request, so that neither hides the other's."""
    with store.transaction():
        request = pending(store) or secrets.token_hex(8)
        _put(store, "request", request)
    return request


def pending(store: Store) -> str | None:
    return store.notes.get(WEB, "request") or None


def answer(store: Store, reply: Answer) -> None:
    with store.transaction():
        _put(store, "answer", msgspec.json.encode(reply).decode())
        withdraw(store)


def withdraw(store: Store) -> None:
    _put(store, "request", "")


def answer_to(store: Store, request: str) -> Answer | None:
    stored = store.notes.get(WEB, "answer")
    reply = msgspec.json.decode(stored, type=Answer) if stored else None
    return reply if reply and reply.request == request else None


def _put(store: Store, name: str, value: str) -> None:
    store.notes.write(WEB, name, value)
