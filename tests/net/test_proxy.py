"""Reading the proxy variables."""

from dataclasses import astuple

import pytest

from claw.net.errors import NetError
from claw.net.proxy import proxy_for


def chosen(host="chat.claw.test", secure=True, **environ):
    return proxy_for(host, 443, secure=secure, environ=environ)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("gate:7890", ("http", "gate", 7890, "", "")),
        ('\u3000"HTTP://Gate/"\r', ("http", "gate", 80, "", "")),
        ("socks://[::1]/", ("socks", "::1", 1080, "", "")),
        ("socks5h://me:p%40ss@gate:1", ("socks5h", "gate", 1, "me", "p@ss")),
        ("me:a#/@:b@gate:1", ("http", "gate", 1, "me", "a#/@:b")),
    ],
)
def test_spellings(value, expected):
    assert astuple(chosen(ALL_PROXY=value))[1:] == expected


@pytest.mark.parametrize(
    "value",
    ["https://me:secret@g", "me:secret@", "me:secret", "g:99999", "g：1", "[::1", "socks://我:secret@g"],
)
def test_a_malformed_value_names_only_the_variable(value):
    with pytest.raises(NetError, match="https_proxy") as error:
        chosen(https_proxy=value)
    assert "secret" not in str(error.value)


def test_precedence():
    assert chosen(https_proxy="a", HTTPS_PROXY="b", all_proxy="c").host == "a"
    assert chosen(https_proxy="", HTTPS_PROXY="b", all_proxy="c").host == "b"
    assert chosen(secure=False, HTTPS_PROXY="b", ALL_PROXY="c").host == "c"
    assert chosen(secure=False, HTTP_PROXY="b", ALL_PROXY="c").host == "b"
    assert chosen(HTTP_PROXY="b") is None


@pytest.mark.parametrize(
    ("host", "entries", "direct"),
    [
        *[(host, "", True) for host in ("LocalHost.", "127.0.0.2", "::1", "::ffff:127.0.0.1")],
        *[("a.claw.test", e, True) for e in ("*", "x, CLAW.test", "x，.claw.test", "*.claw.test:443")],
        *[("a.claw.test", e, False) for e in ("", ".", "law.test", "claw.test:80", "192.0.2.0/24")],
        ("192.0.2.7", "192.0.2.0/24", True),
        ("192.0.2.7", "192.0.2.8", False),
        ("2001:db8::1", "[2001:db8::1]:443", True),
    ],
)
def test_exceptions(host, entries, direct):
    assert (chosen(host, ALL_PROXY="gate", NO_PROXY=entries) is None) == direct
