from ipaddress import IPv4Address, IPv6Address

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from claw.attachments.guard import checked_url, public_addresses
from claw.core.files import FileRefused, Refusal

PUBLIC = "93.184.216.34"
PRIVATE_V4 = (
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 "
    "192.168.0.0/16 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3"
)
PRIVATE_V6 = (
    "::/96 ::ffff:0:0:0/96 64:ff9b:1::/48 100::/64 2001::/32 2001:db8::/32 2002::/16 fc00::/7 fe80::/10 "
    "fec0::/10 ff00::/8"
)


def within(networks):
    return st.one_of([st.ip_addresses(network=network) for network in networks.split()])


def carried(address):
    return [str(address), f"::ffff:{address}", str(IPv6Address(f"64:ff9b::{address}"))]


def outcome(url, *answers):
    """Nothing here connects: the resolver is a list."""

    async def resolve(_):
        return answers

    try:
        return trio.run(public_addresses, checked_url(url).raw_host.decode(), resolve)
    except FileRefused as refused:
        return refused.refusal


@given(within(PRIVATE_V4).map(carried) | within(PRIVATE_V6).map(lambda address: [str(address)]))
def test_one_private_address_refuses_the_host_however_it_is_carried(forms):
    for form in forms:
        assert outcome("https://files.test/a", PUBLIC, form) is Refusal.NOT_PUBLIC
        assert outcome(f"https://[{form}]/" if ":" in form else f"https://{form}/") is Refusal.NOT_PUBLIC


@given(within("198.18.0.0/15"))
def test_fake_ip_is_told_apart(address):
    for form in carried(address):
        assert outcome("https://files.test/a", "fc00::1", form) is Refusal.FAKE_IP


@given(within("8.0.0.0/8 101.0.0.0/8"), within("2400::/12"))
def test_public_addresses_pass_with_ipv4_first(four, six):
    for form in carried(four):
        assert outcome("https://files.test/a", form) == [form]
    assert outcome("https://files.test/a", str(six), str(four)) == [str(four), str(six)]


@given(st.integers(0, 2**32 - 1))
def test_numeric_spellings_never_reach_the_resolver(number):
    a, b, c, d = IPv4Address(number).packed
    short = f"{a}.{number & 0xFFFFFF}"
    for host in (number, hex(number), f"0X{number:X}", f"0{a:o}.{b}.{c}.{d}", short, f"{a}.{b}.{c}.{d}."):
        assert outcome(f"https://{host}/a", PUBLIC) is Refusal.BAD_URL


@pytest.mark.parametrize(
    "url",
    [
        *("", "/a.png", "http://files.test/a", "file:///a", "https:///a", "https://files.test:0/"),
        *("https://me:pw@files.test/", "https://me@files.test/", "https://files.test\\@other.test/"),
        *("https://[fe80::1%25eth0]/", "https://127。0。0。1./", "https://%31%32%37.1/", "https://a b/"),
        *("https://files.test:99999/", "https://files.test/\r\nX: y", "https://xn--/"),
        pytest.param("https://files.test/" + "a" * 9000, id="long"),
    ],
)
def test_bad_urls(url):
    assert outcome(url, PUBLIC) is Refusal.BAD_URL


@pytest.mark.parametrize("url", [" HTTPS://Files.Test./截图 1.png?a=b@c ", "https://例子.test:8443/"])
def test_ordinary_urls(url):
    assert outcome(url, PUBLIC) == [PUBLIC]
