"""Starting the web chat: its port, its sign-in link, and how `claw web` asks a running claw to start it.

`claw web` is another process, so it leaves its request in the store, and claw leaves its answer there.
"""

import errno
import secrets
import socket
import time

import msgspec

from claw.config.settings import WEB
from claw.core.errors import ClawError
from claw.store.store import Store

ADDRESS = "127.0.0.1"
USER = "owner"  # the sender of every message from the page
ANSWER_TIMEOUT = 20.0  # seconds for a running claw to switch its web chat on


class StartAnswer(msgspec.Struct, frozen=True):
    """claw's answer to a request to start the web chat: the port, or else what went wrong."""

    request: str
    port: int = 0
    trouble: str = ""


def listen(port: int) -> socket.socket:
    """Raises `ClawError`."""
    try:
        return socket.create_server((ADDRESS, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be opened ({error.strerror})"
        raise ClawError(
            f"The web chat's port {port} {cause}. Free it, "
            "or set webPort in the file, or CLAW_WEB_PORT, to another."
        ) from error


def sign_in_link(store: Store, port: int) -> str:
    """A new link, which works once."""
    return f"http://{ADDRESS}:{port}/#code={store.sign_ins.issue_code()}"


def served_port(store: Store) -> int:
    """Ask the running claw to serve the web chat, and wait to hear on which port. Raises `ClawError`."""
    request, deadline = request_start(store), time.monotonic() + ANSWER_TIMEOUT
    while (answer := answer_to(store, request)) is None:
        if time.monotonic() > deadline:
            withdraw_request(store)
            raise ClawError("claw did not answer. See `claw status`, or try `claw restart`.")
        time.sleep(0.05)
    if answer.trouble:
        raise ClawError(answer.trouble)
    return answer.port


def request_start(store: Store) -> str:
    """Return the request's id. Two who ask at once share one request, so that neither hides the other's."""
    with store.transaction():
        request = pending_request(store) or secrets.token_hex(8)
        store.notes.write(WEB, "request", request)
    return request


def pending_request(store: Store) -> str | None:
    return store.notes.get(WEB, "request") or None


def withdraw_request(store: Store) -> None:
    store.notes.write(WEB, "request", "")


def answer_request(store: Store, answer: StartAnswer) -> None:
    with store.transaction():
        store.notes.write(WEB, "answer", msgspec.json.encode(answer).decode())
        withdraw_request(store)


def answer_to(store: Store, request: str) -> StartAnswer | None:
    """None until claw has answered."""
    stored = store.notes.get(WEB, "answer")
    answer = msgspec.json.decode(stored, type=StartAnswer) if stored else None
    return answer if answer and answer.request == request else None
