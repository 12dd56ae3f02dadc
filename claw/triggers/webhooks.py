"""The rules of a webhook's delivery: whose it is, whether it is a repeat, and what the agent gets. No I/O."""

import hashlib
import hmac
import re
import secrets
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote_plus

from msgspec import DecodeError, json

from claw.config.file import folded
from claw.core.errors import ConfigError
from claw.store.hooks import Hook

PATH = "/hooks/"  # and then the hook's name
MAX_BODY = 2**20  # bytes
MAX_PAYLOAD = 60_000  # characters that the agent gets; GitHub's usual events have under half of that
MAX_PROMPT = 20_000  # characters
MAX_EVENTS = 50  # that one hook can name
MAX_PER_MINUTE = 30  # runs that one hook may start

SIGNATURE_HEADER = "x-hub-signature-256"
_ID_HEADERS = (
    *("x-github-delivery", "idempotency-key", "x-idempotency-key", "webhook-id", "x-delivery-id"),
    *("x-gitea-delivery", "x-forgejo-delivery", "x-gitlab-event-uuid"),
)
_EVENT_HEADERS = ("x-github-event", "x-gitea-event", "x-forgejo-event", "x-gitlab-event", "x-event")
# GitHub has several words for a run that has failed, and people have one more.
_FAILURES = ("failed", "error", "timed_out", "startup_failure")

Headers = Mapping[str, str]  # by their names in lower case


class Payload(NamedTuple):
    """A delivery's content."""

    event: str  # empty if the sender names none
    results: frozenset[str]  # its action, conclusion and state, such as "opened" or "failure"
    text: str  # for the agent

    def is_wanted(self, events: Iterable[str]) -> bool:
        """A ping only tests the URL."""
        names = {self.event, *(f"{self.event}:{result}" for result in self.results)}
        return self.event != "ping" and (not (wanted := set(events)) or bool(wanted & names))


def new_secret() -> str:
    return secrets.token_hex(32)


def path_of(name: str) -> str:
    return PATH + quote(name)


def hook_name(typed: str) -> str:
    """Raises `ConfigError`."""
    if not re.fullmatch(r"\w[\w-]{0,39}", name := folded(typed)):
        raise ConfigError("A hook's name must be 1 to 40 letters, digits, - or _, such as ci-failed.")
    return name


def event_filters(typed: Iterable[str]) -> tuple[str, ...]:
    """Each as `EVENT` or `EVENT:RESULT`. Raises `ConfigError`."""
    filters = []
    for each in filter(str.strip, re.split("[,、]", folded(",".join(typed)))):
        event, _, result = map(_word, re.sub(r"[.=]", ":", each).partition(":"))
        if not re.fullmatch(r"\w{1,64}", event) or not re.fullmatch(r"\w{0,64}", result):
            raise ConfigError("--event takes a name such as push, issues:opened or workflow_run:failure.")
        filters.append(f"{event}:{_result(result)}" if result else event)
    if len(filters) > MAX_EVENTS:
        raise ConfigError(f"A hook can name {MAX_EVENTS} events. Leave --event out to take all.")
    return tuple(dict.fromkeys(filters))


def has_secret(secret: str, bearer: str) -> bool:
    return hmac.compare_digest(bearer.encode(errors="replace"), secret.encode())


def is_signed(secret: str, headers: Headers, body: bytes) -> bool:
    expected = f"sha256={hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()}"
    return has_secret(expected, headers.get(SIGNATURE_HEADER, "").strip().lower())


def delivery_keys(hook: Hook, headers: Headers, signed_body: bytes | None) -> list[str]:
    """A delivery is a repeat if an earlier one had any of these.

    A signature does not cover the id, so whoever has seen a signed delivery could send it with a new one.
    """
    own_id = next(filter(None, (headers.get(name, "").strip() for name in _ID_HEADERS)), None)
    named = {"id": own_id.encode(errors="replace") if own_id else None, "body": signed_body}
    salt = repr(hook.since).encode()
    return [
        f"{kind}:{hmac.new(salt, value, hashlib.sha256).hexdigest()[:32]}"
        for kind, value in named.items()
        if value is not None
    ]


def read_payload(headers: Headers, body: bytes) -> Payload:
    """It can take a tenth of a second for a large form."""
    text = body.decode("utf-8-sig", errors="replace")
    # curl calls every body a form, so only GitHub's own is decoded.
    if "x-www-form-urlencoded" in headers.get("content-type", "").lower() and text.startswith("payload="):
        text = unquote_plus(text.removeprefix("payload=").partition("&")[0])
    fields: dict[str, object] = {}
    with suppress(DecodeError, RecursionError):
        fields = json.decode(text, type=dict[str, object])
    event = _word(next((headers[name] for name in _EVENT_HEADERS if name in headers), "")[:64])
    if {"zen", "hook_id"} <= fields.keys():  # which the signature covers, unlike the header
        event = "ping"
    subject = fields.get(event)
    places = (fields, subject) if isinstance(subject, dict) else (fields,)
    said = (place.get(key) for place in places for key in ("action", "conclusion", "state", "status"))
    results = frozenset(_result(_word(each[:64])) for each in said if isinstance(each, str))
    heading = f"Event: {event}\n\n" if event else ""
    return Payload(event, results, heading + _shortened(text.replace("\0", "\ufffd")))


def _word(typed: str) -> str:
    return re.sub(r"[\s-]+", "_", typed.strip().lower())


def _result(word: str) -> str:
    return "failure" if word in _FAILURES else word


def _shortened(text: str) -> str:
    """Both ends stay, since a log's cause is often in its last lines."""
    if len(text) <= MAX_PAYLOAD:
        return text
    half = MAX_PAYLOAD // 2
    return f"{text[:half]}\n[{len(text) - 2 * half} characters are left out here]\n{text[-half:]}"


class RecentRuns:
    """When each hook started its runs of the last minute. Times are in seconds, by any steady clock."""

    def __init__(self) -> None:
        self._times: dict[str, deque[float]] = {}

    def take(self, hook: str, now: float) -> float:
        """Count a run and return 0, or else return how long it has to wait."""
        self._times = {name: times for name, times in self._times.items() if times[-1] > now - 60}
        times = self._times.setdefault(hook, deque(maxlen=MAX_PER_MINUTE))
        if len(times) == MAX_PER_MINUTE and times[0] > now - 60:
            return times[0] + 60 - now
        times.append(now)
        return 0
