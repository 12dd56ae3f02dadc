"""Which proxy, if any, the environment names for a connection."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from urllib.parse import unquote, urlsplit

from claw.net.errors import NetError

_SCHEMES = ("http", "socks", "socks4", "socks4a", "socks5", "socks5h")
_PADDING = "\ufeff\"' \t\r\n\u00a0\u3000"  # what copying and pasting leaves around a value
_ENTRY_WITH_PORT = re.compile(r"(\[.*\]|[^:]*):([0-9]{1,5})")


@dataclass(frozen=True)
class Proxy:
    """A proxy's address, and the environment variable that named it."""

    variable: str
    scheme: str
    host: str
    port: int
    username: str = field(repr=False)
    password: str = field(repr=False)


def proxy_for(host: str, port: int, *, secure: bool, environ: Mapping[str, str] = os.environ) -> Proxy | None:
    """The proxy to reach `host` through. A malformed variable is a `NetError`, if it is the one to use."""
    host = host.lower().rstrip(".")
    variable, value = _first_set(environ, "https_proxy" if secure else "http_proxy", "all_proxy")
    if not value or is_loopback(host):
        return None
    exceptions = re.findall(r"[^\s,;，；]+", _first_set(environ, "no_proxy")[1].lower())
    if any(_covers(entry, host, port) for entry in exceptions):
        return None
    return _parse(variable, value)


def is_loopback(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return _is_within(host, "localhost")
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _first_set(environ: Mapping[str, str], *names: str) -> tuple[str, str]:
    """The name and value of the first variable that is set, in lower or upper case."""
    for name in names:
        for variable in (name, name.upper()):
            if value := environ.get(variable, "").strip(_PADDING):
                return variable, value
    return "", ""


def _covers(entry: str, host: str, port: int) -> bool:
    """Whether an entry of `NO_PROXY` applies to this host and port."""
    if with_port := _ENTRY_WITH_PORT.fullmatch(entry):
        if int(with_port[2]) != port:
            return False
        entry = with_port[1]
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry.strip("[]"), strict=False)
    return entry == "*" or _is_within(host, entry.lstrip("*").strip("."))


def _is_within(host: str, domain: str) -> bool:
    return f".{host}".endswith(f".{domain}")


def _parse(variable: str, value: str) -> Proxy:
    scheme, rest = value.split("://", 1) if "://" in value else ("http", value)
    scheme = scheme.lower()
    if scheme not in _SCHEMES:
        raise NetError(f"{variable} names an unsupported kind of proxy; begin it with http:// or socks5://")
    # Split by hand, since people leave the `#`, `/` or `@` of a password unescaped.
    credentials, _, host_and_port = rest.rpartition("@")
    # Latin-1 keeps each byte as it is, and is what the library sends to an HTTP proxy.
    username, _, password = (
        unquote(os.fsencode(part).decode("latin-1"), "latin-1") for part in credentials.partition(":")
    )
    if scheme != "http" and not all(part.isascii() and len(part) < 256 for part in (username, password)):
        raise NetError(f"the SOCKS user name and password in {variable} must be ASCII, up to 255 characters")
    with suppress(ValueError):
        address = urlsplit(f"//{host_and_port}")
        host = address.hostname or ""
        if re.fullmatch(r"[\w.:%-]+", host) and address.path in ("", "/") and address.port != 0:
            port = address.port or (80 if scheme == "http" else 1080)
            return Proxy(variable, scheme, host, port, username, password)
    raise NetError(f"{variable} is not a proxy address; write it as http://host:port or socks5://host:port")
