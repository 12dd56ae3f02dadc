"""What the services' set-ups by a QR code share: choosing the host, waiting, and checking what comes back."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import suppress
from typing import TypeVar
from urllib.parse import urlsplit

import trio

from claw.config.channels import Channel
from claw.config.values import InvalidValue
from claw.links.description import ChannelKind, ScanFailed, Scanned, ScanScreen
from claw.net.errors import NetError
from claw.texts import scanning as say

MAX_LIFETIME = 600.0  # seconds for which one code is polled, whatever the service offers
MIN_GAP, MAX_GAP = 1.0, 30.0  # seconds between polls
MAX_OUTAGE = 120.0  # seconds for which every poll may fail
MAX_LINK = 2000  # bytes, which is about what a QR code holds
MAX_FIELD = 1000  # characters of a credential or a user id

T = TypeVar("T")


def scan_server(kind: ChannelKind, channel: Channel, usual: str) -> str:
    """Where a scan's requests go: to the `usual` host, unless the account has a server of its own."""
    official = (kind.default_url, *(url for _, url in kind.other_servers))
    return usual if channel.api_url in official else channel.api_url


def is_trusted(url: str, channel: Channel, domains: Collection[str]) -> bool:
    """Whether an address that a service has named is on the account's server, or HTTPS under `domains`."""
    try:
        given, own = urlsplit(url), urlsplit(channel.api_url)
        host, _ = given.hostname or "", given.port
    except ValueError:
        return False
    # Parsers disagree about where the host is in an address with any of these.
    if "@" in given.netloc or "\\" in url or " " in url or not url.isprintable():
        return False
    is_makers = given.scheme == "https" and any(f".{host}".endswith(f".{each}") for each in domains)
    return is_makers or (given.scheme, given.netloc) == (own.scheme, own.netloc)


def show_code(screen: ScanScreen, url: str) -> None:
    """Show the service's link, if it is safe to print and to click, and fits a QR code. Else `ScanFailed`."""
    is_plain = url.isprintable() and " " not in url and len(url.encode()) <= MAX_LINK
    if not (is_plain and url.startswith(("https://", "http://"))):
        raise ScanFailed(say.UNUSABLE)
    screen.show_code(url)


class Poller:
    """Asks a service about one QR code until there is an outcome. `gap` may be changed meanwhile."""

    def __init__(self, *, gap: float, lifetime: float) -> None:
        self.gap = gap
        self._lifetime = min(lifetime, MAX_LIFETIME)

    async def until(self, poll: Callable[[], Awaitable[T | None]]) -> T:
        """The first result of `poll` that is not None. Raises `ScanFailed` when the code's time is up.

        A `NetError` counts as no news, since the bot may already exist, until it has lasted `MAX_OUTAGE`.
        """
        with trio.move_on_after(self._lifetime):
            answered_at = trio.current_time()
            while True:
                try:
                    if (outcome := await poll()) is not None:
                        return outcome
                    answered_at = trio.current_time()
                except NetError:
                    if trio.current_time() - answered_at >= MAX_OUTAGE:
                        raise
                await trio.sleep(min(max(self.gap, MIN_GAP), MAX_GAP))
        raise ScanFailed(say.EXPIRED)


def refusal(why: object) -> ScanFailed:
    """For an error code or a reason of the service's own, which is made safe to print."""
    return ScanFailed(say.REFUSED.filled(why="".join(filter(str.isprintable, str(why)[:200])) or "?"))


def scanned(
    kind: ChannelKind, channel: Channel, credentials: Mapping[str, str], *, owner: str = "", api_url: str = ""
) -> Scanned:
    """The account with the credentials that a scan gave, by `CredentialFormat.name`.

    Raises `ScanFailed` for any that the config file would not take. An odd `owner` is left to pair.
    """
    if len(owner) > MAX_FIELD or not owner.isprintable() or owner == "*":
        owner = ""
    with suppress(InvalidValue):
        parsed = {each.name: each.parse(credentials.get(each.name, "")) for each in kind.credentials}
        if all(len(value) <= MAX_FIELD for value in parsed.values()):
            new = kind.channel(channel.name, parsed, api_url or channel.api_url)
            return Scanned(new.with_settings_of(channel), owner)
    raise ScanFailed(say.UNUSABLE)
