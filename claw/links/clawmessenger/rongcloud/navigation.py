"""Navigation: asking RongCloud which servers a token should connect to."""

from urllib.parse import urlencode

import msgspec
from msgspec import Struct, field

from claw.links.clawmessenger.rongcloud.errors import ClientRefused, TokenRejected
from claw.net import http
from claw.net.errors import NetError

SDK_VERSION = "5.38.0"  # the web SDK whose wire format this client speaks
_DEFAULT_HOSTS = ("dualstack-nav.rong-edge.com", "nav-b.rong-edge.com")
_PLAIN, _SECURE = 5, 6
_MAX_HOSTS = 8


class Navigation(Struct, frozen=True):
    """What navigation says about a token: its servers, its user, and the protocol variants to use."""

    servers: tuple[str, ...]  # such as "wss://host:port", best first
    user: str
    protocol: int
    receipt_scheme: int
    storage_providers: str = ""  # for uploads, as JSON text
    upload_server: str = ""


class _Server(Struct):
    """One server in a `_Response`."""

    addr: str
    protocol: int = _SECURE
    weight: float = 0


class _Response(Struct):
    """The JSON of `navi.json`. An older form has `server` and its backups in place of `servers`."""

    code: int = 200
    user: str | None = field(name="userId", default=None)
    servers: list[_Server] | None = field(name="serverAddr", default=None)
    server: str | None = None
    backups: str | None = field(name="backupServer", default=None)
    bs: str | None = None
    anti_replay: int | None = field(name="openAnti", default=None)
    receipt_scheme: int | None = field(name="grpRRVer", default=None)
    providers: object = field(name="ossConfig", default=None)
    upload_server: str | None = field(name="uploadServer", default=None)


def _navigation_urls(token: str) -> list[str]:
    """Where to ask: the hosts after the token's `@`, then the public ones."""
    hosts = [host.strip() for host in token.partition("@")[2].split(";") if host.strip()]
    if not any("://" in host for host in hosts):  # a full URL is a private server: its token stays there
        hosts += _DEFAULT_HOSTS
    urls = (host.rstrip("/") if "://" in host else f"https://{host}" for host in hosts)
    return list(dict.fromkeys(urls))[:_MAX_HOSTS]


async def navigate(app_key: str, token: str) -> Navigation:
    """Ask each host in turn. Raises `TokenRejected`, `ClientRefused` or `NetError`."""
    failure = None
    for url in _navigation_urls(token):
        try:
            return await _ask(url, app_key, token)
        except NetError as error:
            failure = error
    raise NetError(f"RongCloud's navigation failed: {failure}")


async def _ask(url: str, app_key: str, token: str) -> Navigation:
    transport = _PLAIN if url.startswith("http://") else _SECURE
    response = await http.request(
        "POST",
        f"{url}/v2/navi.json?cloud=0",
        headers={
            "RC-Appkey": app_key,
            "RC-Negotiate": f"conn={transport};rtc=4;log=2;iptype=v4,v6",
            "Content-Type": "Application/x-www-form-urlencoded",
        },
        body=urlencode({"token": token, "v": SDK_VERSION, "platfrom": "browser"}).encode(),  # sic
    )
    _raise_for_status(response.status)
    try:
        reply = msgspec.json.decode(response.body, type=_Response, strict=False)
    except (ValueError, RecursionError):
        raise NetError("the reply cannot be read") from None
    _raise_for_status(reply.code)
    if not (servers := _servers(reply, transport)):
        raise NetError("the reply names no server")
    protocol = 4 if reply.anti_replay == 1 else 3
    providers = reply.providers if isinstance(reply.providers, str) else ""
    return Navigation(
        servers, reply.user or "", protocol, reply.receipt_scheme or 0, providers, reply.upload_server or ""
    )


def _raise_for_status(status: int) -> None:
    if status in (401, 403):
        raise TokenRejected("RongCloud rejected the token")
    if status == 416:
        raise ClientRefused("RongCloud refused the connection: the application's licence has expired")
    if status != 200:
        raise NetError(f"the server answered with status {status}")


def _servers(reply: _Response, transport: int) -> tuple[str, ...]:
    older_form = f"{reply.server or ''},{reply.backups or reply.bs or ''}".split(",")
    servers = reply.servers or [_Server(addr.strip(), transport) for addr in older_form if addr.strip()]
    best = sorted(servers, key=lambda server: -server.weight)[:_MAX_HOSTS]
    return tuple(f"{'ws' if server.protocol == _PLAIN else 'wss'}://{server.addr}" for server in best)
