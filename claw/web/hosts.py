"""Which names may reach the page, and which only the webhooks. It judges headers, and does no I/O.

claw listens on loopback alone. A tunnel or a proxy passes on the name that it was asked for either as `Host`,
or else in `X-Forwarded-Host` or `Forwarded`, with a loopback address as `Host`.
"""

import re

from starlette.datastructures import Headers

from claw.config.settings import WebChat

# Any port, since a tunnel may end on another. No other name, since anyone's DNS could point one here.
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d{1,5})?")
_SIGNS_OF_PROXY = (
    "forwarded",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-proto",
    "x-real-ip",
    "via",
)

_UNLISTED = (
    "Open this page as 127.0.0.1 or localhost, or through an SSH tunnel. "
    "For an HTTPS tunnel, list its name in webHosts, or in hookHosts for webhooks alone."
)
_ONLY_HOOKS = "This name serves only webhooks."
_UNNAMED = (
    "Since hookHosts is set, a proxy must pass on the name that it was asked for, "
    "as Host or X-Forwarded-Host. Otherwise only webhooks are served."
)


def why_no_hooks(headers: Headers, web: WebChat) -> str | None:
    """Why a request may not reach the webhooks, or None if it may."""
    is_listed = _name_in(headers.get("host", "")) in (*_LOOPBACK, *web.hosts, *web.hook_hosts)
    return None if is_listed else _UNLISTED


def why_no_page(headers: Headers, web: WebChat) -> str | None:
    """Why a request may not reach the page and its API, or None if it may. `hookHosts` beats `webHosts`."""
    if refusal := why_no_hooks(headers, web):
        return refusal
    hosts = [headers["host"].lower(), *_forwarded_hosts(headers)]
    names = set(map(_name_in, hosts))
    if names & set(web.hook_hosts):
        return _ONLY_HOOKS
    if web.hook_hosts and names <= {*_LOOPBACK, ""} and any(sign in headers for sign in _SIGNS_OF_PROXY):
        return _UNNAMED  # it may well have come by a name in `hookHosts`
    if "origin" in headers and not _is_own_origin(headers["origin"].lower(), hosts, web):
        return "Requests from other pages are refused."
    return None


def _is_own_origin(origin: str, hosts: list[str], web: WebChat) -> bool:
    """`hosts` begins with `Host`. Under a name of `webHosts`, only a page that came by HTTPS counts."""
    if origin == f"http://{hosts[0]}":
        return _name_in(hosts[0]) in _LOOPBACK
    scheme, _, host = origin.partition("://")
    if scheme != "https" or (name := _name_in(host)) not in web.hosts or name in web.hook_hosts:
        return False
    asked_for = [each.removesuffix(":443") for each in hosts if _name_in(each) in web.hosts]
    return not asked_for or host.removesuffix(":443") in asked_for


def _forwarded_hosts(headers: Headers) -> list[str]:
    """All of them: each proxy may add one, and so may the client."""
    listed = ",".join(headers.getlist("x-forwarded-host")).lower().split(",")
    standard = re.findall(r'\bhost="?([^";,\s]+)', ",".join(headers.getlist("forwarded")).lower())
    return [host for each in (*listed, *standard) if (host := each.strip())]


def _name_in(host: str) -> str:
    """Without its port, as the settings spell it. Empty for what is no host."""
    found = _HOST.fullmatch(host[:300].lower())
    return found[1] or found[2] if found else ""
