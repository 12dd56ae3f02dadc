"""Which URLs from a message may be fetched, and from which addresses."""

import re
from collections.abc import Awaitable, Callable, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx
import trio

from claw.core.files import FileRefused, Refusal
from claw.net.errors import translate

MAX_URL_LENGTH = 8192

Resolve = Callable[[str], Awaitable[Sequence[str]]]  # a host name to all its addresses

_FAKE_IP = ip_network("198.18.0.0/15")
_CARRIERS_OF_IPV4 = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"))  # mapped, and NAT64
_IPV6_UNICAST = ip_network("2000::/3")
# Special ranges, 6to4 and Teredo among them, that some versions of Python call global.
_SPECIAL = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20")))
_HOST_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?")
_ENDS_IN_NUMBER = re.compile(r"(.*\.)?([0-9]+|0x[0-9a-f]*)\.?")  # as in 127.1, 0x7f000001 or 2130706433


def checked_url(text: str) -> httpx.URL:
    """Parse with the client's own parser, so that the host that is checked is the host that is asked."""
    try:
        url = httpx.URL(text.strip())
        host = url.raw_host.decode("ascii")
        is_plain = bool(url.host) and not url.userinfo and (url.port is None or 0 < url.port < 2**16)
    except (httpx.InvalidURL, ValueError):
        raise FileRefused(Refusal.BAD_URL) from None
    is_name = _HOST_NAME.fullmatch(host) and not _ENDS_IN_NUMBER.fullmatch(host)
    if url.scheme != "https" or len(text) > MAX_URL_LENGTH or not is_plain or not (is_name or _is_ip(host)):
        raise FileRefused(Refusal.BAD_URL)
    return url


async def public_addresses(host: str, resolve: Resolve) -> list[str]:
    """The addresses of `host`, IPv4 first. A single one that is not public refuses them all."""
    addresses = [host] if _is_ip(host) else await resolve(host)
    judged = [_destination(address) for address in addresses]
    if any(address in _FAKE_IP for address in judged):
        raise FileRefused(Refusal.FAKE_IP, detail=host)
    if not judged or not all(map(_is_public, judged)):
        raise FileRefused(Refusal.NOT_PUBLIC, detail=host)
    return sorted(dict.fromkeys(addresses), key=lambda address: ":" in address)


async def system_resolve(host: str) -> list[str]:
    try:
        found = await trio.socket.getaddrinfo(host, None, type=trio.socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise translate(error) from None
    return [str(entry[4][0]) for entry in found]


def _is_ip(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return "%" not in host  # a zone names one of this machine's interfaces


def _destination(text: str) -> IPv4Address | IPv6Address:
    address = ip_address(text)
    if any(address in carrier for carrier in _CARRIERS_OF_IPV4):
        return IPv4Address(address.packed[-4:])
    return address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if address.version == 6 and address not in _IPV6_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in net for net in _SPECIAL)
