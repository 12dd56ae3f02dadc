"""Reading from a command's output which hosts its sandbox kept it from."""

import re
from collections.abc import Iterable, Sequence

from claw.core.access import lists_host
from claw.core.turns import ToolActivity

MAX_LINES = 8  # of one output, the last that show an error

# No name could be looked up, or no connection begun.
_CUT_OFF = re.compile(
    r"(could not|couldn't|unable to) resolve (host|proxy)|failure in name resolution"
    r"|name or service not known|nodename nor servname|failed to lookup address|no such host"
    r"|network is unreachable|trouble with your network connection|EAI_AGAIN|ENETUNREACH|\bENOTFOUND\b"
    r"|connect EPERM (?!/)|error \(EPERM\)"
    r"|(new connection|urlopen error|tcp connect error|dial (tcp|udp)|connect to host).{0,200}not permitted",
    re.IGNORECASE,
)
# The next two also have everyday causes, and tests that pass often print them.
_REFUSED = re.compile(
    r"ECONNREFUSED|connection refused|failed to connect to \S+ port|拒绝连接", re.IGNORECASE
)
_FORBIDDEN = re.compile(
    r"(tunnel|proxy).{0,80}\b403\b|\b403 (forbidden|from proxy)|FETCH_403|returned error: 403"
    r'|unsuccessful tunnel|": Forbidden',
    re.IGNORECASE,
)
# pip and uv give the address on one line, and the error on another.
_ADDRESS_LINE = re.compile(r"looking in indexes|failed to (fetch|download)|error sending request", re.I)
_HOST = re.compile(
    r"(?:resolve host(?:name| address)?:? ['‘]?|host='|lookup |connect to (?:host )?|dial tcp "
    r"|(?:EAI_AGAIN|ENOTFOUND|ENETUNREACH|EPERM|ECONNREFUSED) |https?://(?:[^\s/@]{1,500}@)?)"
    r"([a-z0-9][a-z0-9.-]{0,250}\.[a-z]{2,}|\d{1,3}(?:\.\d{1,3}){3})",
    re.IGNORECASE,
)
_LOOPBACK = re.compile(r"(?<![\w.:-])(?:localhost|127(?:\.\d{1,3}){3}|::1)(?![\w-]|\.\w)", re.IGNORECASE)


def unreached_hosts(call: ToolActivity, allowed: Sequence[str] | None) -> list[str]:
    """For a sandbox with a loopback of its own, or with none. `allowed` is None if it reaches any other host.

    An empty name stands for a host that neither the output nor the command gives.
    """
    lines, has_failed = call.detail.splitlines(), call.status == "failed"
    errors = (_CUT_OFF, _REFUSED, _FORBIDDEN) if has_failed else (_CUT_OFF,)
    failures = [line for line in lines if any(error.search(line) for error in errors)][-MAX_LINES:]
    if not failures:
        return []
    context = [*failures, *filter(_ADDRESS_LINE.search, lines), call.label]
    found = []
    for line in failures:
        # With no network, an address on loopback is often just that of the user's own proxy.
        host = _remote_in(context) if allowed == () else ""
        host = _remote_in([line]) or host or _loopback_in([line])
        if _CUT_OFF.search(line):
            host = host or _remote_in(context) or _loopback_in(context)
        elif _REFUSED.search(line):
            if ".sock" in line:
                continue
            host = host or _loopback_in(context) or _unnamed_loopback(allowed)
            if not host:
                continue
        elif not (host := host or _remote_in(context)) or _LOOPBACK.fullmatch(host):
            continue  # the 403 may be a test server's
        is_open = allowed is None and not _LOOPBACK.fullmatch(host)
        if not is_open and not lists_host(allowed or (), host):
            found.append(host)
    return list(dict.fromkeys(found))


def _remote_in(texts: Iterable[str]) -> str:
    hosts = (host.lower() for text in texts for host in _HOST.findall(text))
    return next((host for host in hosts if not _LOOPBACK.fullmatch(host)), "")


def _loopback_in(texts: Iterable[str]) -> str:
    """As it is written, except that `::1` is what programs make of `localhost`."""
    names = (name.lower() for text in texts for name in _LOOPBACK.findall(text))
    return next(names, "").replace("::1", "localhost")


def _unnamed_loopback(allowed: Sequence[str] | None) -> str:
    """Only loopback can refuse a connection in such a sandbox. But a listed name may have been used."""
    return "" if any(map(_LOOPBACK.fullmatch, allowed or ())) else "127.0.0.1"
